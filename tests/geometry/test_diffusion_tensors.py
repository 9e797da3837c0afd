import geomstats.backend as gs
import numpy as np
import pytest
from geomstats.geometry.spd_matrices import SPDMatrices
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats import geometry as dt
from mrep_geomstats.geometry import _tensor_means
from mrep_geomstats.learning import IntrinsicMean
from tests.bundles import random_frame, random_tensors
from tests.geometry.peers import on_numpy

SPACE = dt.DiffusionTensors()
METRIC, STOCK = on_numpy(SPACE.metric), on_numpy(SPDMatrices(3).metric)
SPECTRA = {
    "distinct": None,
    "prolate": [1.7, 0.3, 0.3],
    "oblate": [1.0, 1.0, 0.2],
    "isotropic": [0.7, 0.7, 0.7],
    "nearly prolate": [1.7, 0.3, 0.3 + 1e-8],
    "nearly isotropic": [1, 1 + 1e-8, 1 - 1e-7],
    "thin": [1, 1e-3, 1e-3],
}
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("base", [np.eye(3), random_tensors(60, seed=1)], ids=["identity", "many"])
def test_the_metric_and_the_mean_agree_with_pyriemann(spectrum, base):
    X = random_tensors(60, eigenvalues=SPECTRA[spectrum])
    logs = log_map_riemann(X, base, C12=True)
    assert METRIC.dist(X, base) == pytest.approx(distance_riemann(X, base), abs=1e-10)
    assert STOCK.norm(METRIC.log(X, base) - logs, base).max() < 1e-10
    ends = exp_map_riemann(logs, base, Cm12=True)
    assert distance_riemann(METRIC.exp(logs, base), ends).max() < 1e-10
    peer = mean_riemann(X, tol=1e-13, maxiter=500)
    assert distance_riemann(METRIC.weighted_mean(X), peer) < 1e-10
    assert distance_riemann(gs.to_numpy(IntrinsicMean(SPACE).fit(X).estimate_), peer) < 1e-10


@given(seeds, st.integers(-17, 0), st.integers(-17, 0), st.integers(-12, 12))
def test_the_logarithm_is_exact_for_any_gaps_and_unit(seed, first, second, unit):
    values = np.cumsum([1, 10.0**first, 10.0**second])
    base = 10.0**unit * np.eye(3)
    X = 10.0**unit * random_tensors(5, seed=seed, eigenvalues=values)
    expected = random_tensors(5, seed=seed, eigenvalues=np.log(values))
    assert METRIC.log(X, base) / 10.0**unit == pytest.approx(expected, abs=1e-14)
    assert METRIC.dist(X, base) == pytest.approx(np.linalg.norm(np.log(values)), abs=1e-14)
    assert METRIC.exp(10.0**unit * expected, base) / 10.0**unit == pytest.approx(X / 10.0**unit)


@given(seeds)
def test_distances_survive_any_change_of_frame(seed):
    X, frame = random_tensors(12, seed=seed), random_frame(seed)
    expected = STOCK.dist(X[:, None], X)
    assert METRIC.dist_pairwise(frame @ X @ frame.T) == pytest.approx(expected, abs=1e-9)


@given(seeds, st.floats(0, 2.5))
def test_weighted_means_are_stationary_and_keep_the_determinant(seed, spread):
    X = random_tensors(24, spread, seed).reshape(2, 3, 4, 3, 3)
    weights = np.random.default_rng(seed).dirichlet(np.ones(4), (2, 3))
    means = METRIC.weighted_mean(X, 7 * weights)
    pull = np.einsum("abn,abnij->abij", weights, STOCK.log(X, means[:, :, None]))
    assert STOCK.norm(pull, means).max() < 1e-8
    expected = np.sum(weights * np.linalg.slogdet(X)[1], axis=-1)
    assert np.linalg.slogdet(means)[1] == pytest.approx(expected, abs=1e-9)


def test_weights_broadcast_and_a_zero_hides_anything():
    a, b = random_tensors(2)
    t = np.linspace(0, 1, 5)
    means = METRIC.weighted_mean([a, np.full((3, 3), np.nan), b], np.c_[1 - t, 0 * t, t])
    assert means == pytest.approx(STOCK.geodesic(a, b)(t), abs=1e-15)


def test_batches_larger_than_a_block_broadcast_like_small_ones():
    X, Y = random_tensors(3000), random_tensors(3, seed=1)[:, None]
    assert METRIC.dist(X, Y)[2] == pytest.approx(distance_riemann(X, Y[2, 0]), abs=1e-12)
    assert METRIC.log(X[:0], X[0]).shape == (0, 3, 3)
    assert METRIC.inner_product(X, Y, X[0]) == pytest.approx(STOCK.inner_product(X, Y, X[0]))


@pytest.mark.parametrize("spectrum", SPECTRA)
def test_scalars_are_their_formulas_in_the_eigenvalues(spectrum):
    X = random_tensors(20, eigenvalues=SPECTRA[spectrum])
    values = np.linalg.eigvalsh(X)
    for function, expected in {
        dt.mean_diffusivity: values.mean(axis=1),
        dt.axial_diffusivity: values[:, 2],
        dt.radial_diffusivity: values[:, :2].mean(axis=1),
        dt.fractional_anisotropy: np.sqrt(1.5 * values.var(axis=1) / (values**2).mean(axis=1)),
        dt.geodesic_anisotropy: np.sqrt(3 * np.log(values).var(axis=1)),
    }.items():
        assert function(X) == pytest.approx(expected, rel=1e-11, abs=1e-14)
    assert dt.fractional_anisotropy(np.zeros((3, 3))) == 0


@pytest.mark.parametrize("diagonal", [(0, 0, 0), (1, 1, -1), (1, -1, -1), (1, 1, np.nan)])
def test_what_is_no_tensor_is_refused_and_never_becomes_nan(diagonal):
    good, bad = np.eye(3), np.diag(np.array(diagonal, dtype=float))
    assert SPACE.belongs([good, bad, good + np.eye(3, k=1) / 9]).tolist() == [True, False, False]
    for function in (METRIC.dist, METRIC.log, lambda a, b: METRIC.weighted_mean([a, b])):
        for pair in ((good, bad), (bad, good)):
            with pytest.raises(ValueError, match="positive definite"):
                function(*pair)


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, np.nan], [1, 1, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        METRIC.weighted_mean(random_tensors(2), weights)


def test_a_mean_that_does_not_converge_warns(monkeypatch):
    monkeypatch.setattr(_tensor_means, "MAX_ITER", 1)
    with pytest.warns(ConvergenceWarning):
        METRIC.weighted_mean(random_tensors(5))


@pytest.mark.skipif(not gs.has_autodiff(), reason="needs a backend that differentiates")
@pytest.mark.parametrize("spectrum", ["distinct", "prolate", "oblate", "isotropic"])
@pytest.mark.parametrize("name", ["log", "exp", "squared_dist"])
def test_gradients_match_central_differences(name, spectrum):
    point = random_tensors(1, eigenvalues=SPECTRA[spectrum] or [1, 2, 3])[0]
    direction = 1e3 * random_tensors(1, seed=1)[0]

    def scalar(x, metric=SPACE.metric):
        return gs.sum(gs.sin(getattr(metric, name)(x, 2 * gs.eye(3))))

    _, gradient = gs.autodiff.value_and_grad(scalar, point_ndims=2)(gs.array(point))
    ahead, behind = (
        scalar(gs.array(point + h * direction), SPDMatrices(3).metric) for h in (1e-6, -1e-6)
    )
    slope = float(ahead - behind) / 2e-6
    assert np.sum(gs.to_numpy(gradient) * direction) == pytest.approx(slope, rel=1e-5)
