"""Permutation tests: their level, their power, and agreement with classical tests."""

import numpy as np
import pytest
from geomstats.geometry.nfold_manifold import NFoldManifold
from geomstats.geometry.spd_matrices import SPDMatrices
from numpy.testing import assert_allclose
from scipy import stats

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import association_test, atom_changes, block_test, two_sample_test
from tests import shapes
from tests.learning import simulations
from tests.learning.spaces import kendall, points_on, with_normals


@pytest.mark.parametrize("design", simulations.DESIGNS)
def test_false_positives_are_as_rare_as_stated(design):
    rng = np.random.default_rng(2)  # the first runs of benchmarks/accuracy/group_tests.py
    results = [simulations.null_study(design, rng) for _ in range(300)]
    low, high = stats.binom.interval(0.99, 300, 0.05)
    assert low <= sum(result.pvalue <= 0.05 for result in results) <= high
    assert low <= sum(result.local_pvalues.min() <= 0.05 for result in results) <= high


def test_one_wide_atom_is_found_in_its_place():
    rng = np.random.default_rng(0)
    results = [simulations.wide_atom_study(rng) for _ in range(20)]
    found = [r.pvalue <= 0.05 and r.part_pvalues["width"][4] <= 0.05 for r in results]
    assert sum(found) >= 16
    assert sum(result.local_pvalues.argmin() == 4 for result in results) >= 16
    widths = [atom_changes(*result.means).width for result in results]
    assert_allclose(np.mean(widths, axis=0), [0, 0, 0, 0, 30, 0], atol=4)


def test_a_diffuse_difference_is_found_where_no_atom_shows_it():
    rng = np.random.default_rng(0)
    results = [simulations.diffuse_study(rng) for _ in range(20)]
    assert sum(result.pvalue <= 0.05 for result in results) >= 16
    assert sum(result.local_pvalues.min() <= 0.05 for result in results) < 16


@pytest.mark.parametrize("paired", [False, True])
def test_identical_groups_give_one_and_no_p_is_zero(paired):
    models = shapes.cohort(20)
    same = two_sample_test(MReps(24), models, models, paired=paired, n_resamples=99, rng=0)
    assert same.pvalue == 1
    assert (same.local_pvalues == 1).all()
    rounded = shapes.in_units(models, 1 + 1e-14)
    assert two_sample_test(MReps(24), models, rounded, paired=paired, n_resamples=99).pvalue == 1
    far = shapes.in_units(shapes.cohort(20, seed=1), 3)
    apart = two_sample_test(MReps(24), models, far, paired=paired, n_resamples=99, rng=0)
    assert apart.pvalue == apart.local_pvalues.min() == 0.01


def test_units_poses_and_weights_of_the_metric_do_not_matter():
    models, ages = shapes.cohort(24), np.arange(24.0) % 7

    def pvalues(space, X, covariates):
        result = two_sample_test(
            space, X[:12], X[12:], covariates=covariates, n_resamples=199, rng=0
        )
        return np.r_[result.statistic, result.pvalue, result.local_pvalues]

    expected = pvalues(MReps(24), models, ages)
    assert_allclose(pvalues(MReps(24, 1.0), shapes.in_units(models, 1e-3), 1e9 + ages), expected)
    turned = np.array([shapes.scatter(model[None])[0] for model in models])
    assert_allclose(pvalues(MReps(24), turned, np.c_[ages, -ages, 0 * ages]), expected)


def test_one_number_gives_the_classical_p_values():
    rng = np.random.default_rng(1)
    x, y, age = rng.normal(size=30), rng.normal(0.4, size=30), rng.normal(size=60)
    assert block_test(x, y, rng=0).pvalue == pytest.approx(stats.ttest_ind(x, y).pvalue, abs=0.015)
    paired = block_test(x, y, paired=True, rng=0)
    assert paired.pvalue == pytest.approx(stats.ttest_rel(x, y).pvalue, abs=0.015)
    slope, line = association_test(y, x, rng=0), stats.linregress(x, y)
    assert slope.pvalue == pytest.approx(line.pvalue, abs=0.015)
    assert_allclose([slope.difference.item(), slope.statistic], [line.slope, line.rvalue**2])

    age[30:] += 1
    values, matrix = np.r_[x, y] + age, np.c_[np.arange(60) >= 30, np.ones(60), age]
    beta, (squares,), *_ = np.linalg.lstsq(matrix, values)
    t = beta[0] / np.sqrt(squares / 57 * np.linalg.inv(matrix.T @ matrix)[0, 0])
    adjusted = block_test(values[:30], values[30:], covariates=age, rng=0)
    assert adjusted.difference.item() == pytest.approx(beta[0])
    assert adjusted.pvalue == pytest.approx(2 * stats.t.sf(abs(t), 57), abs=0.015)


def test_the_statistic_of_one_block_is_hotellings():
    x, y = np.random.default_rng(0).normal(size=(2, 15, 3))
    gap, pooled = y.mean(axis=0) - x.mean(axis=0), (np.cov(x.T) + np.cov(y.T)) / 2
    t2 = 7.5 * gap @ np.linalg.solve(pooled, gap)
    assert block_test(x[:, None], y[:, None], n_resamples=9).statistic == pytest.approx(
        t2 / (t2 + 28) / 3
    )


def test_the_factors_of_other_spaces_are_the_sites():
    space = NFoldManifold(SPDMatrices(3), 5)
    points = points_on(space, 30)
    points[15:, 2] *= 1.5
    result = two_sample_test(space, points[:15], points[15:], n_resamples=199, rng=0)
    assert np.flatnonzero(result.local_pvalues <= 0.05).tolist() == [2]

    points = points_on(with_normals(), 30)
    points[15:, 1, 0] += 1
    result = two_sample_test(with_normals(), points[:15], points[15:], n_resamples=199, rng=0)
    assert (np.array(list(result.part_pvalues.values())) <= 0.05).nonzero() == ([0], [1])

    space = kendall(12)  # more dimensions than points
    points = points_on(space, 20, radius=0.1)
    points[10:, 0] += 0.1
    result = two_sample_test(space, points[:10], space.projection(points[10:]), rng=0)
    assert result.local_pvalues.tolist() == [result.pvalue]
    assert result.pvalue < 0.01


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([1, 2, np.nan], {}, "row 2.*NaN"),
        ([1, 2], {"paired": True}, "do not match"),
        ([1, 2, 4], {"covariates": [1, 2]}, "6 rows"),
        ([1, 2, 4], {"covariates": [5, 5, 5, 7, 7, 7]}, "covariates determine"),
        ([1, 2, 4], {"covariates": np.eye(6)[:, :4]}, "too few"),
        ([1, 2, 4], {"n_resamples": 0}, "n_resamples"),
    ],
)
def test_bad_input_is_named(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        block_test([1, 2, 3], y, **options)
