import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import (
    PGA,
    atom_changes,
    compare_with_linear,
    mode_shares,
    model_curves,
)
from tests import shapes


def test_euclidean_curves_are_those_of_pca():
    points = np.random.default_rng(0).normal(size=(12, 4)) * [3, 2, 1, 0.5]
    curves = model_curves(Euclidean(4), points, n_folds=12, n_draws=4000, rng=0)
    assert_allclose(curves.compactness, PCA().fit(points).explained_variance_ratio_.cumsum())
    errors = []
    for index, point in enumerate(points):
        pca = PCA(2).fit(np.delete(points, index, axis=0))
        errors.append(np.linalg.norm(pca.inverse_transform(pca.transform([point])) - point))
    assert curves.generalisation[1] == pytest.approx(np.mean(errors))
    normal = points.mean(axis=0), np.cov(points.T, ddof=0)
    draws = np.random.default_rng(1).multivariate_normal(*normal, 4000)
    nearest = np.linalg.norm(draws[:, None] - points, axis=-1).min(axis=1)
    assert curves.specificity[-1] == pytest.approx(nearest.mean(), rel=0.04)


def test_one_geodesic_takes_one_mode_where_linear_pca_needs_more():
    a, b = shapes.cohort(2, spread=0.6)
    models = MReps(24).metric.geodesic(a, b)(np.random.default_rng(0).uniform(size=20))
    curves = compare_with_linear(MReps(24), models, max_modes=2, rng=0)
    assert curves["PGA"].generalisation[0] < 1e-8
    assert curves["linear PCA"].generalisation[0] > 0.05


def test_changes_and_shares_name_what_was_changed():
    before = shapes.slab()
    after = before.copy()
    before[2, 7:], after[2, 7:] = [0, 0, -1], [0.5, 0, -np.sqrt(0.75)]
    after[0, :2] += [3, 4]
    after[1, 3] *= 1.3
    assert_allclose(atom_changes(before, after), np.eye(3, 24) * [[5], [30], [30]], atol=1e-9)
    space = MReps(24, 2.0)
    squares = np.array([5, 2 * np.log(1.3), 2 * np.pi / 6]) ** 2
    shares = mode_shares(PGA(space).fit([before, after]))
    assert_allclose(
        [shares[key][0] for key in ("position", "width", "direction")], squares / squares.sum()
    )
