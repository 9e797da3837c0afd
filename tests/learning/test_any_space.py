"""The mean, the coordinates and PGA are true to the metric on geomstats' spaces."""

import pickle

import geomstats.backend as gs
import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean, EuclideanMetric
from geomstats.geometry.hermitian import Hermitian
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.riemannian_metric import RiemannianMetric
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.learning import PGA, IntrinsicMean, TangentCoordinates
from tests.learning.spaces import SPACES, equipped, kendall, points_on


@pytest.mark.parametrize("name", SPACES)
def test_variances_sum_to_frechets_and_survive_an_isometry(name):
    make, isometry = SPACES[name]
    space = make()
    points = points_on(space)
    pga = PGA(space)
    scores = pga.fit_transform(points)
    frechet = np.mean([space.metric.squared_dist(point, pga.base_point_) for point in points])
    assert_allclose(pga.explained_variance_.sum(), frechet, rtol=1e-9)
    assert_allclose(IntrinsicMean(space).fit(points).variance_, frechet, rtol=1e-9)
    assert_allclose(scores.mean(axis=0), 0, atol=1e-8)
    moved = PGA(space).fit(isometry(points))
    assert_allclose(moved.explained_variance_, pga.explained_variance_, rtol=1e-7)
    assert_allclose(space.metric.squared_dist(pga.inverse_transform(scores), points), 0, atol=1e-10)
    assert_allclose(pickle.loads(pickle.dumps(pga)).transform(points), scores, atol=1e-10)


def test_kendalls_space_has_no_coordinates_for_rotation():
    assert TangentCoordinates(kendall(5)).fit(points_on(kendall(5))).dim_ == 3 * 5 - 7


def test_a_weighted_mean_of_two_points_lies_on_their_geodesic():
    space = Hyperboloid(2)
    a, b = points_on(space, 2)
    mean = IntrinsicMean(space).fit([a, b], weights=[1, 3]).estimate_
    assert_allclose(mean, space.metric.exp(0.75 * space.metric.log(b, a), a), atol=1e-9)


def test_the_mean_converges_where_whole_steps_overshoot():
    space, turns = Hyperboloid(2), np.arange(3) * 2 * np.pi / 3
    points = np.c_[np.full(3, np.cosh(4)), np.sinh(4) * np.c_[np.cos(turns), np.sin(turns)]]
    assert_allclose(IntrinsicMean(space).fit(points).estimate_, [1, 0, 0], atol=1e-7)


def test_a_mean_that_has_not_converged_warns():
    with pytest.warns(ConvergenceWarning):
        IntrinsicMean(Hyperboloid(2), max_iter=1).fit(points_on(Hyperboloid(2)))


def test_antipodes_have_no_mean():
    with pytest.raises(ValueError, match="no mean is unique"):
        IntrinsicMean(Hypersphere(2)).fit(np.array([[0, 0, 1.0], [0, 0, -1]]))


class Doubled:
    def coordinates(self, tangent_vecs):
        return 2 * tangent_vecs

    def vectors(self, coordinates):
        return coordinates / 2


class NumericalMetric(RiemannianMetric):
    """Twice the Euclidean lengths, with an inexact logarithm that counts its calls."""

    log_tolerance, n_logs = 1e-3, 0

    def inner_product(self, a, b, base_point=None):
        return 4 * gs.dot(a, b)

    def exp(self, tangent_vec, base_point):
        return base_point + tangent_vec

    def log(self, point, base_point):
        self.n_logs += 1
        return point - base_point + 1e-4 * (-1) ** self.n_logs

    def tangent_frame(self, base_point):
        return Doubled()


def test_a_numerical_logarithm_is_called_once_a_step():
    space = equipped(Euclidean(3, equip=False), NumericalMetric)
    points = np.random.default_rng(0).normal(size=(9, 3))
    pga = PGA(space).fit(points)
    assert space.metric.n_logs == 2
    assert isinstance(pga.chart_.frame_, Doubled)
    assert_allclose(pga.explained_variance_.sum(), 4 * points.var(axis=0).sum(), rtol=1e-3)


class NoLogarithm(EuclideanMetric):
    def log(self, point, base_point):
        raise NotImplementedError


class WrongFrame(EuclideanMetric):
    def tangent_frame(self, base_point):
        return Doubled()


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        (Hypersphere(2, equip=False), "not equipped"),
        (Hermitian(2), "complex"),
        (equipped(Euclidean(2, equip=False), NoLogarithm), "no logarithm"),
        (equipped(Euclidean(2, equip=False), WrongFrame), "do not agree"),
    ],
)
def test_a_space_that_cannot_be_served_is_refused(space, cause):
    gs.random.seed(0)
    with pytest.raises(ValueError, match=cause):
        PGA(space).fit(space.random_point(5))
