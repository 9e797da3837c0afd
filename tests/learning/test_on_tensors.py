import pickle

import numpy as np
import pytest
from geomstats.geometry.spd_matrices import SPDMatrices
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from mrep_geomstats.geometry import DiffusionTensors
from mrep_geomstats.learning import PGA, TangentGaussian, two_sample_test
from tests.bundles import random_frame, random_tensors

SPACE = DiffusionTensors()


def test_generated_tensors_stay_positive_definite_where_linear_ones_do_not():
    X, steps = random_tensors(200, 0.8), 3 * np.r_[np.eye(6), -np.eye(6)]
    pga, pca = PGA(SPACE).fit(X), PCA(6).fit(X.reshape(-1, 9))
    curved = pga.inverse_transform(steps * np.sqrt(pga.explained_variance_))
    linear = pca.inverse_transform(steps * np.sqrt(pca.explained_variance_)).reshape(-1, 3, 3)
    assert np.linalg.eigvalsh(curved).min() > 0
    assert (np.linalg.eigvalsh(linear)[:, 0] < 0).sum() >= 6


def test_the_learners_give_what_they_give_on_the_stock_space():
    X, Y = random_tensors(15), 1.5 * random_tensors(15, seed=1)

    def results(space):
        test = two_sample_test(space, X, Y, n_resamples=199, rng=0)
        distances = TangentGaussian(space).fit(X).mahalanobis(Y)
        return np.r_[PGA(space).fit(X).explained_variance_, distances, test.statistic, test.pvalue]

    assert results(pickle.loads(pickle.dumps(SPACE))) == pytest.approx(results(SPDMatrices(3)))


@given(st.integers(0, 10**6))
def test_pga_variances_survive_any_change_of_frame(seed):
    X, frame = random_tensors(12, seed=seed), random_frame(seed)
    before, after = (PGA(SPACE).fit(Y).explained_variance_ for Y in (X, frame @ X @ frame.T))
    assert after == pytest.approx(before, rel=1e-9)
