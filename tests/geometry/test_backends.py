"""geomstats fixes its backend on import, so each other one gets a process of its own."""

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
    assert "skipped" not in run_under("autograd", "geometry", "learning/test_pga.py")


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_the_geometry_tests_pass_under_pytorch():
    assert "skipped" not in run_under("pytorch", "geometry")


MODEL, OTHER = gs.array(shapes.cohort(2, (2, 2), spread=0.4))
SPACE = MReps.from_data(gs.stack([MODEL, OTHER]))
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


@pytest.mark.skipif(not gs.has_autodiff(), reason="needs a backend that differentiates")
@pytest.mark.parametrize("point", [MODEL, OTHER], ids=["at_zero_distance", "apart"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_match_central_differences(name, point):
    def scalar(x):
        return gs.sum(gs.sin(FUNCTIONS[name](x)))

    _, gradient = gs.autodiff.value_and_grad(scalar, point_ndims=2)(point)
    direction = SPACE.to_tangent(np.random.default_rng(0).normal(size=point.shape), point)
    slope = (scalar(point + 1e-7 * direction) - scalar(point - 1e-7 * direction)) / 2e-7
    assert float(gs.sum(gradient * direction)) == pytest.approx(float(slope), abs=1e-5)
