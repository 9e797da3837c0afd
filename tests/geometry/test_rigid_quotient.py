import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from mrep_geomstats.geometry import MReps
from tests import reference, shapes
from tests.geometry.peers import on_numpy

MODELS = shapes.cohort(4, (2, 3), spread=0.4)
SPACE = MReps.from_data(MODELS).equip_with_group_action("rigid_motions")
METRIC = on_numpy(SPACE.equip_with_quotient().metric)


def test_the_distance_is_the_least_over_rigid_motions():
    def cost(motion):
        moved = reference.move(np.r_[0, motion], MODELS[0])
        return reference.squared_dist(moved, MODELS[1], np.asarray(SPACE.mean_radii))

    least = minimize(cost, np.zeros(6)).fun
    assert METRIC.squared_dist(*MODELS[:2]) == pytest.approx(least, rel=1e-8)
    assert least < cost(np.zeros(6))


@given(st.integers(0, 1000))
def test_distances_ignore_rigid_motions_and_exp_undoes_log(seed):
    metric, moved = METRIC, shapes.scatter(MODELS, seed, scale=0)
    assert_allclose(metric.dist(moved[1:], moved[0]), metric.dist(MODELS[1:], MODELS[0]))
    logs = metric.log(moved[1:], moved[0])
    assert_allclose(metric.norm(logs, moved[0]), metric.dist(moved[1:], moved[0]))
    assert_allclose(metric.dist(metric.exp(logs, moved[0]), moved[1:]), 0, atol=1e-8)


def test_the_velocity_of_a_rigid_motion_is_vertical():
    ahead, behind = (reference.move(h * np.arange(7.0), MODELS[0]) for h in (1e-6, -1e-6))
    velocity = (ahead - behind) / 2e-6
    assert_allclose(
        SPACE.fiber_bundle.vertical_projection(velocity, MODELS[0]), velocity, atol=1e-7
    )
