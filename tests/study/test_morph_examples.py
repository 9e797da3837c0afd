"""One example of each failure. `benchmarks/accuracy/solids.py` prints their figures."""

import numpy as np
import pytest

from mrep_geomstats.study.morphing import STRAIGHT, morph
from tests import solids


@pytest.fixture(scope="module", params=[solids.rolled_bar, solids.twisted_bar, solids.spiral])
def example(request):
    _, cells, start, end = request.param()
    return solids.EXAMPLES[request.param], start, end, morph((start, cells), (end, cells))


def test_the_straight_path_fails_and_the_geodesic_never_does(example):
    kind, start, end, result = example
    assert kind in {failure.kind for found in result.view.failures[STRAIGHT] for failure in found}
    shapes = result.geodesic(np.linspace(0, 1, 200))
    assert all(solids.is_valid(result.space, shape) for shape in shapes)
    assert np.array_equal(shapes[[0, -1]], [start, end])
    volumes = np.array([solids.volumes(shape, result.space.simplices) for shape in shapes])
    assert (volumes / volumes[0]).min() > 0.2


def test_the_speed_is_constant(example):
    path, metric = example[3].geodesic, example[3].space.metric
    times = np.linspace(0.01, 0.99, 20)
    speeds = metric.norm((path(times + 1e-5) - path(times - 1e-5)) / 2e-5, path(times))
    assert speeds == pytest.approx(path.length, rel=0.01)


def test_exp_undoes_log(example):
    _, start, end, result = example
    reached = result.space.metric.exp(result.geodesic.velocities[0], start)
    assert reached == pytest.approx(end, abs=2e-3)
