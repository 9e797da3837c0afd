import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry import MReps, SimilarityAction
from mrep_geomstats.learning import PGA, MRepAlignment
from tests import reference, shapes


def gain_left(models, scaling=True):
    """Share of (16) that a general optimiser can still remove, with the mean radii fixed."""
    radii = models[..., 3].mean(axis=0)
    start = reference.objective(models, radii)

    def cost(parameters):
        parameters = parameters.reshape(-1, 7) * [0.1 * scaling, 0.1, 0.1, 0.1, 1, 1, 1]
        parameters[:, 0] -= parameters[:, 0].mean()
        moved = [reference.move(*pair) for pair in zip(parameters, models, strict=True)]
        return reference.objective(np.array(moved), radii) / start

    return 1 - minimize(cost, np.zeros(7 * len(models)), options={"gtol": 1e-6}).fun


@pytest.mark.parametrize(("spread", "scaling"), [(0.1, True), (0.6, True), (0.3, False)])
def test_no_change_of_the_transforms_lowers_equation_16(spread, scaling):
    models = shapes.scatter(shapes.cohort(8, (2, 3), spread), scale=0.3 * scaling)
    aligned = MRepAlignment(MReps(6), scaling=scaling).fit_transform(models)
    assert gain_left(aligned, scaling) < 2e-5


def test_procrustes_alone_is_far_from_the_minimum():
    assert gain_left(reference.procrustes(shapes.cohort(8, (2, 3), 0.3))) > 2e-3


def test_it_is_as_low_as_the_literal_algorithm_3():
    models = shapes.scatter(shapes.cohort(8))
    ours, literal = MRepAlignment(MReps(24)).fit_transform(models), reference.align(models)
    radii = ours[..., 3].mean(axis=0)
    ratio = reference.objective(ours, radii) / reference.objective(literal, radii)
    # The literal sweeps ignore the constraint on the scales, so they stop a little higher.
    assert 0.99 < ratio <= 1


@pytest.mark.parametrize("unit", [1.0, 1e-3])
def test_variances_do_not_depend_on_the_pose_of_the_input(unit):
    models = shapes.cohort(30, spread=0.3)

    def variances(points):
        aligned = MRepAlignment(MReps(24)).fit_transform(points)
        return PGA(MReps(24)).fit(aligned).explained_variance_

    moved = shapes.in_units(shapes.scatter(models), unit)
    assert_allclose(variances(moved) / unit**2, variances(models), rtol=1e-8)


@pytest.mark.parametrize("scaling", [True, False])
def test_transform_repeats_the_fit_and_the_attributes_describe_it(scaling):
    models = shapes.scatter(shapes.cohort(12, spread=0.3))
    alignment = MRepAlignment(MReps(24), scaling=scaling)
    aligned = alignment.fit_transform(models)
    assert_allclose(alignment.transform(models), aligned, atol=1e-8)
    moved = shapes.scatter(models, seed=5, scale=0.5 * scaling)
    assert_allclose(alignment.transform(moved[3]), aligned[3], atol=1e-8)
    similarities = alignment.scales_, alignment.rotations_, alignment.translations_
    assert_allclose(SimilarityAction(MReps(24))(similarities, models), aligned)
    assert np.log(alignment.scales_).mean() == pytest.approx(0, abs=1e-12)
    assert scaling or (alignment.scales_ == 1).all()
    assert_allclose(alignment.mean_, reference.mean(aligned), atol=1e-8)
    assert_allclose(alignment.space_.mean_radii, aligned[..., 3].mean(axis=0))


def test_aligned_models_stay_where_they_are():
    aligned = MRepAlignment(MReps(24)).fit_transform(shapes.scatter(shapes.cohort(6)))
    assert_allclose(MRepAlignment(MReps(24)).fit_transform(aligned), aligned, atol=1e-8)


def test_too_few_iterations_warn():
    with pytest.warns(ConvergenceWarning):
        MRepAlignment(MReps(24), max_iter=1).fit(shapes.cohort(6))
