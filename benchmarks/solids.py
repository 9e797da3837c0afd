"""Solid shapes, all simulated. The crossing test has a peer; the geodesics have none."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import igl.predicates
import numpy as np

from benchmarks.harness import Row, call, command
from mrep_geomstats import datasets, io
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.solid import implied_solid
from tests import solids


def _geodesic_rows(
    size: str, cells: np.ndarray, start: np.ndarray, end: np.ndarray
) -> Iterator[Row]:
    space = SolidShapes(start, cells)
    found = []
    yield Row("solid check", size, call(lambda: space.find_failures(end), 0.2))
    timing = call(lambda: found.append(space.metric.connect(start, end)), memory=False)
    yield Row("solid geodesic", size, timing)
    timing = call(lambda: space.metric.exp(found[0].velocities[0], start), memory=False)
    yield Row("solid exp", size, timing)


def rows() -> Iterator[Row]:
    """Time a bar in 2-D and two hippocampi, in Python and through ``mrep morph``."""
    cohort = io.Cohort(["a", "b"], "3x8", datasets.make_hippocampi(2, rng=0))
    surface = cohort.surface()
    theirs = call(lambda: igl.predicates.find_self_intersections(surface.vertices, surface.faces))
    yield Row("crossing test", "8,192 triangles", call(surface.crossing_faces), "libigl", theirs)
    _, triangles, *bars = solids.rolled_bar()
    yield from _geodesic_rows("rolled bar, 504 triangles", triangles, *bars)
    size = "hippocampi, 4,416 tetrahedra"
    yield Row("solids of two m-reps", size, call(lambda: implied_solid(cohort.points, "3x8"), 0.2))
    ends, cells = implied_solid(cohort.points, "3x8")
    yield from _geodesic_rows(size, cells, *ends)

    with tempfile.TemporaryDirectory() as folder:
        meshes, models = ([Path(folder, name + end) for name in "ab"] for end in (".ply", ".npz"))
        for index, bar in enumerate(bars):
            io.save(Mesh(np.pad(bar, ((0, 0), (0, 1))), triangles), meshes[index])
            io.save(cohort[index], models[index])
        yield Row("mrep morph", "rolled bar, 504 triangles", command("morph", *meshes))
        yield Row("mrep morph", size, command("morph", *models))
