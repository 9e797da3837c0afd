"""Projection and exact PGA, against spherical trigonometry and brute force."""

import os
import subprocess
import sys

import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hypersphere import Hypersphere
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from sklearn.decomposition import PCA

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, ExactPGA, project
from tests import shapes
from tests.learning.spaces import SPACES, points_on

SPHERE, POLE, EAST = Hypersphere(2), np.array([0.0, 0, 1]), np.array([1.0, 0, 0])


def skewed(seed):
    rng = np.random.default_rng(seed)
    flat = np.c_[rng.exponential(0.4, 40), rng.normal(0, 0.3, 40), np.zeros(40)]
    flat[:, 1] += 0.6 * flat[:, 0] ** 2
    flat -= flat.mean(axis=0)
    return SPHERE.metric.exp(
        flat / np.maximum(np.linalg.norm(flat, axis=1) / 1.3, 1)[:, None], POLE
    )


def brute_force(points, mean):
    """The largest projected variance on any great circle, with the projections in closed form."""
    plane = np.linalg.svd(mean[None])[2][1:]

    def loss(angle):
        axis = np.array([np.cos(angle), np.sin(angle)]) @ plane
        return -np.mean(np.arctan2(points @ axis, points @ mean) ** 2)

    best = min(np.linspace(0, np.pi, 1000), key=loss)
    return -minimize_scalar(loss, bracket=(best - 0.01, best + 0.01), tol=1e-12).fun


@pytest.mark.parametrize("seed", range(5))
def test_the_sphere_matches_brute_force_where_the_tangent_falls_short(seed):
    points = skewed(seed)
    pga = ExactPGA(SPHERE).fit(points)
    best = brute_force(points, pga.base_point_)
    assert pga.explained_variance_[0] == pytest.approx(best, abs=1e-8)
    assert pga.tangent_variance_[0] < best - 1e-6
    assert pga.explained_variance_ratio_.sum() == pytest.approx(1)


def test_euclidean_data_give_pca():
    points = np.random.default_rng(0).normal(size=(30, 4)) * [3, 2, 1, 0.5]
    pca, exact = PCA().fit(points), ExactPGA(Euclidean(4), ddof=1).fit(points)
    assert_allclose(exact.explained_variance_, pca.explained_variance_, rtol=1e-10)
    assert_allclose(np.abs(exact.components_ @ pca.components_.T), np.eye(4), atol=1e-7)
    assert_allclose(exact.components_, PGA(Euclidean(4)).fit(points).components_, atol=1e-7)
    assert_allclose(exact.tangent_errors_, 0, atol=1e-10)


def test_the_largest_error_of_equation_9_is_the_papers():
    c, theta = (
        a.ravel() for a in np.meshgrid(np.linspace(0, np.pi / 4, 20), np.linspace(0, 3, 200))
    )
    points = np.c_[np.sin(c) * np.cos(theta), np.sin(c) * np.sin(theta), np.cos(c)]
    exact, rough = (project(SPHERE, points, POLE, 3 * EAST, exact) for exact in (True, False))
    a, approximation = (np.arctan2(each[:, 0], each[:, 2]) for each in (exact, rough))
    assert_allclose(np.tan(a), np.tan(c) * np.cos(theta), atol=1e-7)
    assert_allclose(approximation, c * np.cos(theta), atol=1e-9)
    assert np.abs(a - approximation).max() == pytest.approx(0.07, abs=0.005)


def test_projections_of_mreps_are_nearest_points():
    models = shapes.cohort(8, (2, 2), spread=0.6)
    pga = ExactPGA(MReps(4), 2).fit(models)
    scores, metric = pga.transform(models[0]), pga.space_.metric
    found = minimize(lambda a: metric.squared_dist(pga.inverse_transform(a), models[0]), [0, 0])
    assert_allclose(scores, found.x, atol=1e-4)
    projected = project(pga.space_, models[0], pga.base_point_, pga.components_)
    assert_allclose(projected, pga.inverse_transform(scores), atol=1e-8)


@pytest.mark.parametrize(
    "name", ["mreps", "hyperboloid", "spd", "so3_vectors", "kendall", "product"]
)
def test_no_turn_of_the_last_mode_adds_variance(name):
    space = MReps(4) if name == "mreps" else SPACES[name][0]()
    points = (
        shapes.cohort(12, (2, 2), 0.6) if name == "mreps" else points_on(space, 10, radius=0.25)
    )
    pga = ExactPGA(space, 1 if name in ("hyperboloid", "so3_vectors") else 2).fit(points)
    space, mean = pga.space_, pga.base_point_

    def variance(axes):
        projected = project(space, points, mean, pga.chart_.tangent_vectors(axes))
        return np.mean(space.metric.squared_dist(projected, mean))

    best = variance(pga.axes_)
    assert best == pytest.approx(pga.explained_variance_.sum(), rel=1e-6)
    assert pga.explained_variance_[0] > pga.tangent_variance_[0]
    turn = np.zeros_like(pga.axes_)
    turn[-1] = 1e-3 * np.random.default_rng(0).normal(size=turn.shape[1])
    assert max(variance(pga.axes_ + turn), variance(pga.axes_ - turn)) < best


def test_shares_units_and_degenerate_data():
    models = shapes.cohort(9, (2, 2), 0.4)
    pga = ExactPGA(MReps(4), 0.7).fit(models)
    assert pga.explained_variance_ratio_[:-1].sum() < 0.7 <= pga.explained_variance_ratio_.sum()
    in_metres = ExactPGA(MReps(4), 0.7).fit(shapes.in_units(models, 1e-3))
    assert_allclose(1e6 * in_metres.explained_variance_, pga.explained_variance_, rtol=1e-6)
    assert_allclose(ExactPGA(MReps(4)).fit(models[[0, 0, 0]]).explained_variance_, 0, atol=1e-20)
    repeated = ExactPGA(MReps(4)).fit(models[[0, 1, 1]])
    assert_allclose(repeated.explained_variance_ratio_, [1, 0], atol=1e-9)
    with pytest.raises(ValueError, match="not independent"):
        project(SPHERE, POLE, POLE, [EAST, 2 * EAST])


def test_the_autograd_backend_gives_the_same():
    code = """
from tests.learning.test_exact_pga import *
print(ExactPGA(SPHERE).fit(skewed(0)).explained_variance_[0])
print(ExactPGA(MReps(24), 1).fit(shapes.cohort(9)).explained_variance_[0])
"""
    environment = os.environ | {"GEOMSTATS_BACKEND": "autograd"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    fits = ExactPGA(SPHERE).fit(skewed(0)), ExactPGA(MReps(24), 1).fit(shapes.cohort(9))
    assert_allclose(list(map(float, output.split())), [fit.explained_variance_[0] for fit in fits])
