"""Implied surfaces, stored files, figures and example data, all simulated."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import igl
import numpy as np

from benchmarks.harness import Row, call
from benchmarks.statistics import simulated
from mrep_geomstats import datasets, io, surface, visualization
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA
from mrep_geomstats.surface.boundary import Cage
from mrep_geomstats.surface.grids import transform
from tests import shapes


def _surface_rows() -> Iterator[Row]:
    for lattice in "3x8", "12x20":
        model = shapes.slab(*surface.as_lattice(lattice), bend=3)
        cage = partial(Cage, surface.as_lattice(lattice))
        yield Row("the operator of a lattice, once a process", lattice, call(cage))
        surface.implied_surface(model, lattice)
        for function in surface.implied_surface, surface.find_faults:
            yield Row(function.__name__, lattice, call(partial(function, model, lattice)))
    model = datasets.make_hippocampi(1, rng=0)[0]
    mesh = surface.implied_surface(model, "3x8")
    for side in 1.0, 0.25:
        mask, affine = datasets.make_label_map(model, "3x8", side)
        centres = transform(affine, np.indices(mask.shape).reshape(3, -1).T)
        ours = call(partial(surface.rasterise, mesh, mask.shape, affine))
        winding = partial(igl.fast_winding_number, mesh.vertices, mesh.faces, centres)
        yield Row("rasterise", f"{mask.size:,} voxels", ours, "libigl", call(winding, memory=False))


def _cohort_rows(n_models: int, path: Path) -> Iterator[Row]:
    X, size = simulated(n_models), f"{n_models:,} x 24"
    cohort = io.Cohort(list(map(str, range(n_models))), "3x8", X)
    model = io.ShapeModel.from_pga(PGA(MReps(24)).fit(X), "3x8")
    for feature, function in {
        "make_hippocampi": partial(datasets.make_hippocampi, n_models, 0),
        "save a cohort": partial(io.save, cohort, path),
        "load a cohort": partial(io.load, path),
        "plot_surfaces, as PNG": lambda: visualization.plot_surfaces(X, "3x8")._repr_png_(),
        "plot_hubs, as PNG": lambda: visualization.plot_hubs(X)._repr_png_(),
        "plot_modes, as PNG": lambda: visualization.plot_modes(model)._repr_png_(),
        "view_modes, as HTML": lambda: visualization.view_modes(model).to_html(),
    }.items():
        yield Row(feature, size, call(function, 0.5))


def rows() -> Iterator[Row]:
    """Yield the rows of the table."""
    yield from _surface_rows()
    with tempfile.TemporaryDirectory() as folder:
        for n_models in 86, 1000:
            yield from _cohort_rows(n_models, Path(folder, "cohort.npz"))
