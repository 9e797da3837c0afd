"""Diffusion tensors beside pyRiemann; volumes and tracts, all simulated."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import log_map_riemann

from benchmarks.harness import Row, call, command
from mrep_geomstats.geometry import fractional_anisotropy, geodesic_anisotropy
from mrep_geomstats.geometry.diffusion_tensors import DiffusionTensors
from mrep_geomstats.learning import IntrinsicMean
from mrep_geomstats.tracts import (
    Fibres,
    TensorVolume,
    match_profiles,
    tract_profile,
    voxelwise_statistics,
)
from tests import bundles

SPACE = DiffusionTensors()


def _metric_rows(n: int) -> Iterator[Row]:
    X, Y = bundles.random_tensors(n), bundles.random_tensors(n, seed=1)
    for feature, ours, theirs in [
        ("distance", lambda: SPACE.metric.dist(X, Y), lambda: distance_riemann(X, Y)),
        ("log", lambda: SPACE.metric.log(X, Y[0]), lambda: log_map_riemann(X, Y[0], C12=True)),
        ("metric.weighted_mean", lambda: SPACE.metric.weighted_mean(X), lambda: mean_riemann(X)),
        ("IntrinsicMean", lambda: IntrinsicMean(SPACE).fit(X), lambda: mean_riemann(X)),
    ]:
        yield Row(feature, f"{n:,} tensors", call(ours), "pyRiemann", call(theirs, memory=False))
    theirs = call(lambda: np.linalg.eigvalsh(X), memory=False)
    for scalar in fractional_anisotropy, geodesic_anisotropy:
        ours = call(partial(scalar, X), 0.3)
        yield Row(scalar.__name__, f"{n:,} tensors", ours, "NumPy, the eigenvalues alone", theirs)


def _volume_rows() -> Iterator[Row]:
    sets = bundles.random_tensors(8000).reshape(-1, 8, 3, 3)
    ours = call(lambda: SPACE.metric.weighted_mean(sets))
    theirs = call(lambda: mean_riemann(sets), memory=False)
    yield Row("many means", "1,000 sets of 8", ours, "pyRiemann", theirs)
    volume = bundles.volume()
    points = Fibres.from_lines(bundles.lines(1200)).points[:100_000]
    yield Row("interpolation", "100,000 points", call(lambda: volume.interpolate(points)))
    noise = bundles.random_tensors(10 * 40**3, 0.2).reshape(10, 40, 40, 40, 3, 3)
    subjects = [TensorVolume(tensors, volume.affine) for tensors in noise]
    timing = call(lambda: voxelwise_statistics(subjects))
    yield Row("voxel-wise statistics", "10 subjects, 64,000 voxels", timing)


def _tract_rows(n: int, folder: Path) -> Iterator[Row]:
    lines, volume, size = bundles.lines(n), bundles.volume(), f"{n:,} fibres"
    yield Row("tract_profile", size, call(lambda: tract_profile(Fibres.from_lines(lines), volume)))
    fibres = bundles.write_streamlines(folder / "fibres.tck", lines)
    tensors = bundles.write_nifti(folder / "tensors.nii.gz", volume, "mrtrix", "world")
    yield Row(
        "mrep tract", size, command("tract", fibres, "--tensors", tensors, "--order", "mrtrix")
    )


def rows() -> Iterator[Row]:
    """Yield the rows of the table."""
    for n in (100, 100_000):
        yield from _metric_rows(n)
    yield from _volume_rows()
    with tempfile.TemporaryDirectory() as folder:
        for n in (50, 5000):
            yield from _tract_rows(n, Path(folder))
    profiles = [tract_profile(bundles.bundle(n=10, seed=seed)) for seed in range(40)]
    timing = call(lambda: match_profiles(profiles).compare(range(20), range(20, 40), rng=0))
    yield Row("matching and group test", "40 subjects, 9,999 permutations", timing)
