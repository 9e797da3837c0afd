"""S-reps, their files, scenes and branched objects, all simulated."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from geomstats.geometry.nfold_manifold import NFoldManifold
from geomstats.learning.frechet_mean import FrechetMean

from benchmarks.harness import Row, call, command
from mrep_geomstats import io
from mrep_geomstats.fitting import SceneFitter
from mrep_geomstats.geometry import MReps, SReps
from mrep_geomstats.learning import IntrinsicMean, MRepAlignment, PoseShapePGA
from mrep_geomstats.surface import Hinges
from tests import shapes, skeletons


def _srep_rows(n: int) -> Iterator[Row]:
    X, size = skeletons.sreps(n), f"{n:,} x 66 spokes"
    space = SReps.from_data(X)
    stock = NFoldManifold(space.base_manifold, 66)
    mean = FrechetMean(stock).set(epsilon=1e-20, max_iter=200)
    for feature, ours, theirs in [
        ("s-rep log", partial(space.metric.log, X, X[0]), partial(stock.metric.log, X, X[0])),
        ("s-rep mean", partial(IntrinsicMean(space).fit, X), partial(mean.fit, X)),
    ]:
        yield Row(feature, size, call(ours), "geomstats", call(theirs, memory=False))
    yield Row("s-rep alignment", size, call(partial(MRepAlignment(space).fit, X)))


def _file_rows(folder: Path) -> Iterator[Row]:
    for lattice in (3, 8), (12, 20):
        case = io.Cohort.from_sreps(["a"], lattice, skeletons.sreps(1, lattice))
        for name in "a.m3d", "header.xml", "a.srep.json":
            path, size = folder / name, str(case.lattice)
            yield Row(f"write {name}", size, call(partial(io.save, case, path), 0.2))
            yield Row(f"read {name}", size, call(partial(io.load, path), 0.2))
    yield Row("mrep convert", "12x20", command("convert", folder / "a.m3d", "header.xml"))
    (folder / "cohort").mkdir()
    cohort = io.Cohort.from_sreps(list(map(str, range(50))), "3x8", skeletons.sreps(50))
    for name in cohort.names:
        io.save(cohort[name], folder / "cohort" / f"{name}.m3d")
    yield Row("mrep analyze", "50 s-rep files", command("analyze", folder / "cohort", "-q"))


def _scene_rows(folder: Path) -> Iterator[Row]:
    layout, rng = skeletons.BRANCHED, np.random.default_rng(0)
    models = np.array([skeletons.branched(*row) for row in rng.normal(0, [2, 8], (50, 2))])
    yield Row("blended surface", "2 figures", call(partial(layout.surfaces, models[0])))
    yield Row("hinges", "50 x 2 figures", call(partial(Hinges(layout).fit, models), memory=False))
    scenes = np.concatenate([shapes.cohort(200, seed=seed) for seed in range(6)], axis=1)
    split = PoseShapePGA(MReps(144), {str(k): slice(24 * k, 24 * k + 24) for k in range(6)})
    yield Row("pose and shape", "200 x 6 objects", call(partial(split.fit, scenes)))

    maps = [skeletons.label_map(model) for model in models[:6]]
    fitter = SceneFitter([1, 2]).fit(maps[:2])
    yield Row("fit a scene", "2 objects", call(partial(fitter.transform, maps[2:3]), memory=False))
    for index, image in enumerate(maps):
        io.save(image, folder / f"{index}.nii.gz")
    timing = command("analyze", folder, "--label", 1, "--label", 2, "-q")
    yield Row("mrep analyze", "6 scenes of 2 objects", timing)


def rows() -> Iterator[Row]:
    """Yield the rows of the table. Only stock geomstats is a peer that installs."""
    yield from _srep_rows(70)
    yield from _srep_rows(1000)
    for each in _file_rows, _scene_rows:
        with tempfile.TemporaryDirectory() as folder:
            yield from each(Path(folder))
