"""What every learner shares: scikit-learn's conventions, and messages that name the fault."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import (
    PGA,
    IntrinsicMean,
    MRepAlignment,
    TangentCoordinates,
    TangentGaussian,
    model_curves,
)
from tests import shapes

TRANSFORMERS = [PGA, TangentCoordinates, MRepAlignment]
LEARNERS = [IntrinsicMean, *TRANSFORMERS]


@pytest.mark.parametrize("learner", TRANSFORMERS)
def test_clones_and_pickles_give_the_same_for_a_batch_and_for_one_model(learner):
    models = shapes.cohort(10)
    original = models.copy()
    estimator = learner(MReps.from_data(models))
    with pytest.raises(NotFittedError):
        estimator.transform(models)
    expected = estimator.fit_transform(models)
    copy = pickle.loads(pickle.dumps(clone(estimator).fit(list(models))))
    assert_allclose(copy.transform(models), expected, atol=1e-8)
    assert_allclose(copy.transform(models[2]), expected[2], atol=1e-8)
    assert_allclose(copy.transform(models.astype(np.float32)), expected, atol=1e-5)
    assert (models == original).all()


def test_the_mean_clones_pickles_and_takes_one_model():
    model = shapes.cohort(1)[0]
    copy = pickle.loads(pickle.dumps(clone(IntrinsicMean(MReps(24), tol=1e-5)).fit(model)))
    assert copy.tol == 1e-5
    assert_allclose(copy.estimate_, model)


def test_a_pipeline_finds_a_widened_atom():
    models, groups = shapes.cohort(40), np.arange(40) % 2
    models[groups == 1, 9:13, 3] *= 1.8
    pipeline = make_pipeline(MRepAlignment(MReps(24)), PGA(MReps(24), 5), LogisticRegression())
    assert cross_val_score(pipeline, shapes.scatter(models), groups, cv=4).mean() > 0.9


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("columns", "factor", "cause"),
    [
        (1, np.nan, "NaN"),
        (3, np.inf, "infinite"),
        (3, 0, "radius is not positive"),
        (3, -1, "radius is not positive"),
        (slice(7, 10), 2, "unit vector"),
        (slice(4, 7), -1, "not unique"),
    ],
)
def test_faults_name_the_model_and_the_atom(learner, columns, factor, cause):
    models = shapes.cohort(10)
    models[7, 13, columns] *= factor
    with pytest.raises(ValueError, match=f"model 7, atom 13.*{cause}"):
        learner(MReps(24)).fit(models)


@pytest.mark.parametrize("learner", LEARNERS)
def test_wrong_shapes_are_named(learner):
    models = shapes.cohort(4)
    with pytest.raises(ValueError, match=r"24 atoms.*\(4, 23, 10\)"):
        learner(MReps(24)).fit(models[:, 1:])
    with pytest.raises(ValueError, match="model 2"):
        learner(MReps(24)).fit([models[0], models[1], models[2, 1:]])


def test_one_spoke_past_a_right_angle_still_has_a_unique_mean():
    models = shapes.cohort(30)
    models[0, 11, 4:7] = [np.sin(1.9), 0, np.cos(1.9)]
    assert MReps(24).belongs(IntrinsicMean(MReps(24)).fit(models).estimate_)


def test_scores_can_be_data_frames_and_nothing_else_minds():
    X, space = shapes.cohort(8), MReps(24)
    pga = PGA(space, 2).fit(X)
    expected = pga.transform(X), model_curves(space, X, rng=0), TangentGaussian(space).fit(X)
    with config_context(transform_output="pandas"):
        assert list(pga.transform(X).columns) == ["pga0", "pga1"]
        np.testing.assert_allclose(pga.transform(X), expected[0])
        np.testing.assert_allclose(model_curves(space, X, rng=0), expected[1])
        found = TangentGaussian(space).fit(X).outlier_scores_
        np.testing.assert_allclose(found, expected[2].outlier_scores_)
