import numpy as np
import pytest
from numpy.testing import assert_allclose

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import TangentRegression, regression_test
from tests import shapes


def test_a_geodesic_is_recovered_beside_an_idle_covariate_of_any_size():
    path, rng = MReps(24).metric.geodesic(*shapes.cohort(2, spread=0.5)), np.random.default_rng(0)
    covariates = rng.uniform(size=(12, 2)) * [1, 1e12]
    models = path(covariates[:, 0])
    fit = TangentRegression(MReps(24)).fit(covariates, models)
    assert_allclose(fit.predict([[1.2, 0]]), path([1.2]), atol=1e-8)
    assert_allclose(fit.coef_[1], 0, atol=1e-18)
    assert fit.score(covariates, models) == pytest.approx(1)
    with pytest.raises(ValueError, match="others determine it"):
        fit.fit(covariates[:, [0, 0]], models)


def test_a_trend_is_found_at_its_atom_and_not_for_its_proxy():
    models, rng = shapes.cohort(40), np.random.default_rng(0)
    ages = rng.normal(size=40)
    models[:, 7, 3] *= np.exp(0.3 * ages)
    found = regression_test(MReps(24), models, ages, n_resamples=199, rng=0)
    assert np.flatnonzero(found.part_pvalues["width"] <= 0.05).tolist() == [7]
    proxy = ages + 0.3 * rng.normal(size=40)
    alone, adjusted = (
        regression_test(MReps(24), models, proxy, covariates=covariates, n_resamples=199, rng=0)
        for covariates in (None, ages)
    )
    assert alone.local_pvalues[7] <= 0.05 < adjusted.local_pvalues[7]
