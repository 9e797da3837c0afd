"""geomstats fixes its backend on import, so autograd gets a process of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import geomstats.backend as gs
import numpy as np
import pytest

from mrep_geomstats.geometry import MReps, SimilarityAction, implied_boundary_points
from tests import shapes

AUTOGRAD = gs.__name__.endswith("autograd")
needs_autograd = pytest.mark.skipif(not AUTOGRAD, reason="runs in the autograd process")


def run_under(backend, *files):
    paths = [Path(__file__).parents[1] / file for file in files]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rs", "-k", "not pass_under", *paths],
        env={**os.environ, "GEOMSTATS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:]
    return run.stdout


def test_geometry_and_learning_pass_under_autograd():
    names = "actions atoms backends geomstats_cases medial_spaces radius_scaled_metric sreps"
    files = [f"geometry/test_{name}.py" for name in names.split()]
    assert "skipped" not in run_under("autograd", *files, "learning/test_pga.py")


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_geomstats_cases_pass_under_pytorch():
    assert "skipped" not in run_under("pytorch", "geometry/test_geomstats_cases.py")


MODEL, OTHER = shapes.cohort(2, (2, 2), spread=0.4)
SPACE = MReps.from_data([MODEL, OTHER])
METRIC = SPACE.metric
VECTOR = METRIC.log(OTHER, MODEL)
FUNCTIONS = {
    "squared_dist": lambda x: METRIC.squared_dist(x, MODEL),
    "dist": lambda x: METRIC.dist(x, MODEL),
    "log": lambda x: METRIC.log(x, MODEL),
    "log_base": lambda x: METRIC.log(gs.stack([MODEL, OTHER]), x),
    "exp": lambda x: METRIC.exp(x - MODEL, MODEL),
    "norm": lambda x: METRIC.norm(x - MODEL, MODEL),
    "transport": lambda x: METRIC.parallel_transport(VECTOR, MODEL, end_point=x),
    "geodesic": lambda x: METRIC.geodesic(MODEL, x)([0.3, 0.6]),
    "pairwise": lambda x: METRIC.dist_pairwise(gs.stack([x, MODEL, 1.0 * MODEL])),
    "boundary": implied_boundary_points,
    "similarity": lambda x: SimilarityAction(SPACE)((x[0, 3], x[:3, :3], x[1, :3]), x),
    "to_tangent": lambda x: SPACE.to_tangent(x, gs.stack([MODEL, OTHER])),
}


@needs_autograd
@pytest.mark.parametrize("point", [MODEL, OTHER], ids=["at_zero_distance", "apart"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_match_central_differences(name, point):
    def scalar(x):
        return gs.sum(gs.sin(FUNCTIONS[name](x)))

    _, gradient = gs.autodiff.value_and_grad(scalar, point_ndims=2)(point)
    direction = SPACE.to_tangent(np.random.default_rng(0).normal(size=point.shape), point)
    slope = (scalar(point + 1e-7 * direction) - scalar(point - 1e-7 * direction)) / 2e-7
    assert np.isfinite(gradient).all()
    assert np.sum(gradient * direction) == pytest.approx(slope, abs=1e-5)
