import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.covariance import OAS

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import TangentGaussian
from tests import shapes


def flat(n_points, seed=0):
    return np.random.default_rng(seed).normal(size=(n_points, 12)) * np.geomspace(5, 0.1, 12)


@pytest.mark.parametrize("n_points", [6, 60])
def test_euclidean_data_give_scikit_learns_shrunk_normal(n_points):
    points, new = flat(n_points), flat(4, seed=1)
    model, peer = TangentGaussian(Euclidean(12)).fit(points), OAS().fit(points)
    assert model.shrinkage_ == pytest.approx(peer.shrinkage_)
    assert_allclose(model.mahalanobis(new) ** 2, peer.mahalanobis(new))
    normal = multivariate_normal(peer.location_, peer.covariance_)
    assert_allclose(model.score_samples(new), normal.logpdf(new))
    assert_allclose(np.cov(model.sample(20000, rng=0).T), peer.covariance_, atol=0.05 * 25)


def test_without_shrinkage_the_outlier_scores_are_those_of_refitting():
    points, model = flat(30), TangentGaussian(Euclidean(12), shrinkage=0, ddof=1)
    refitted = [model.fit(np.delete(points, i, 0)).mahalanobis(points[i]) for i in range(30)]
    assert_allclose(model.fit(points).outlier_scores_, refitted)


def test_outliers_stand_out_among_fewer_models_than_dimensions():
    models = shapes.cohort(240)
    model = TangentGaussian(MReps(24)).fit(models[:40])
    assert np.mean(model.outlier_pvalues(models[40:])) == pytest.approx(0.5, abs=0.12)
    models[7, 9:13, 3] *= 3
    assert model.outlier_pvalues(models[7]) == 1 / 41
    assert TangentGaussian(MReps(24)).fit(models[:40]).outlier_scores_.argmax() == 7


def test_samples_are_mreps_at_the_expected_distance_in_any_unit():
    models = shapes.cohort(20)
    model = TangentGaussian(MReps(24)).fit(models)
    draws = model.sample(300, rng=0)
    assert MReps(24).belongs(draws).all()
    assert np.mean(model.mahalanobis(draws) ** 2) == pytest.approx(192, rel=0.02)
    in_metres = TangentGaussian(MReps(24)).fit(shapes.in_units(models, 1e-3))
    assert_allclose(in_metres.outlier_scores_, model.outlier_scores_)


@pytest.mark.parametrize(
    ("shrinkage", "rows", "cause"),
    [(0, [0, 1, 2], "do not span"), (2, [0, 1], "from 0 to 1"), ("auto", [0, 0, 0], "all equal")],
)
def test_a_singular_model_is_refused(shrinkage, rows, cause):
    with pytest.raises(ValueError, match=cause):
        TangentGaussian(MReps(24), shrinkage).fit(shapes.cohort(3)[rows])
