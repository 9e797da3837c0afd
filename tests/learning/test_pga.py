import geomstats.backend as gs
import numpy as np
import pytest
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.minkowski import Minkowski
from geomstats.geometry.spd_matrices import SPDMatrices
from geomstats.geometry.special_orthogonal import SpecialOrthogonal
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from mrep_geomstats.geometry import MedialAtoms, MReps
from mrep_geomstats.learning import PGA, IntrinsicMean, TangentCoordinates
from tests import reference, shapes


@pytest.mark.parametrize("unit", [1.0, 1e-3, 1e-6], ids=["mm", "m", "km"])
@pytest.mark.parametrize("spread", [0.02, 0.6], ids=["narrow", "wide"])
@pytest.mark.parametrize("n_models", [20, 120], ids=["below_dim", "above_dim"])
def test_mean_and_variances_are_algorithms_4_and_5(n_models, spread, unit):
    models = shapes.in_units(shapes.cohort(n_models, (2, 3), spread), unit)
    mean, variances = reference.pga(models)
    for space in (MReps(6), MReps.from_data(models)):
        pga = PGA(space).fit(models)
        assert_allclose(shapes.in_units(pga.base_point_ - mean, 1 / unit), 0, atol=1e-9)
        assert pga.n_components_ == min(n_models - 1, 48)
        assert_allclose(pga.explained_variance_, variances[: pga.n_components_], rtol=1e-9)


def test_modes_are_orthonormal_and_generate_by_equation_17():
    models = shapes.cohort(15, spread=0.3)
    pga = PGA(MReps(24)).fit(models)
    metric, modes, mean = pga.space_.metric, pga.components_, pga.base_point_
    assert_allclose(metric.inner_product(modes[:, None], modes, mean), np.eye(14), atol=1e-12)
    scores = pga.transform(models)
    assert_allclose(scores.var(axis=0), pga.explained_variance_)
    assert_allclose(pga.inverse_transform(scores), models, atol=1e-9)
    assert_allclose(pga.inverse_transform(2 * np.eye(14)[3]), metric.exp(2 * modes[3], mean))


def test_a_share_keeps_the_fewest_modes_that_hold_it():
    models = shapes.cohort(30)
    ratios = PGA(MReps(24), n_components=0.8).fit(models).explained_variance_ratio_
    assert ratios[:-1].sum() < 0.8 <= ratios.sum()


@pytest.mark.parametrize("n_components", [0, 5, 1.5, -1, "all"])
def test_impossible_numbers_of_modes_are_refused(n_components):
    with pytest.raises(ValueError, match="n_components"):
        PGA(MReps(24), n_components).fit(shapes.cohort(5))


def test_euclidean_data_give_pca():
    points = np.random.default_rng(0).normal(size=(30, 4)) * [3, 2, 1, 0.5]
    pga = PGA(Euclidean(4), ddof=1).fit(points)
    assert_allclose(pga.explained_variance_, PCA().fit(points).explained_variance_)


@pytest.mark.parametrize(
    "space",
    [Hypersphere(1), Hypersphere(3), Hyperboloid(2), SPDMatrices(3), SpecialOrthogonal(3)],
    ids=lambda space: f"{type(space).__name__}{space.dim}",
)
def test_coordinates_are_true_to_other_metrics(space):
    gs.random.seed(0)
    base = space.random_point()
    vectors = space.metric.normalize(space.random_tangent_vec(base, 12), base)
    points = space.metric.exp(np.einsum("n,n...->n...", np.linspace(0.2, 0.7, 12), vectors), base)
    chart = TangentCoordinates(space)
    coordinates = chart.fit_transform(points)
    assert_allclose(coordinates.mean(axis=0), 0, atol=1e-8)
    distances = space.metric.dist(points, chart.base_point_)
    assert_allclose(np.linalg.norm(coordinates, axis=1), distances, rtol=1e-6)
    assert_allclose(chart.inverse_transform(coordinates), points, atol=1e-7)


def test_an_indefinite_metric_is_refused():
    with pytest.raises(ValueError, match="positive definite"):
        PGA(Minkowski(3)).fit(np.random.default_rng(0).normal(size=(5, 3)))


def test_given_mean_radii_are_kept_and_missing_ones_come_from_the_data():
    atoms = shapes.cohort(9)[:, 0]
    assert PGA(MedialAtoms(1.0)).fit(atoms).space_.mean_radius == 1
    bare = MedialAtoms()
    assert PGA(bare).fit(atoms).space_.mean_radius == pytest.approx(atoms[:, 3].mean())
    assert bare.mean_radius == 1


def test_weights_count_as_repeats():
    models = shapes.cohort(3, spread=0.5)
    weighted = IntrinsicMean(MReps(24)).fit(models, weights=[3, 1, 2]).estimate_
    assert_allclose(weighted, reference.mean(models.repeat([3, 1, 2], axis=0)), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-3, 1.0, 1e3])
def test_equal_models_have_themselves_as_mean_and_no_variance(unit):
    models = shapes.in_units(shapes.cohort(1).repeat(3, axis=0), unit)
    pga = PGA(MReps(24)).fit(models)
    assert_allclose(pga.base_point_, models[0])
    assert_allclose(pga.explained_variance_, 0, atol=1e-20)
    assert np.isfinite(pga.explained_variance_ratio_).all()
