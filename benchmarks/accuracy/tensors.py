"""Print the figures of docs/tensors.md on simulated data: python -m benchmarks.accuracy.tensors."""

import logging

import numpy as np
from numpy.typing import NDArray
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import log_map_riemann
from sklearn.decomposition import PCA

from mrep_geomstats.geometry.diffusion_tensors import DiffusionTensors
from mrep_geomstats.learning import PGA, IntrinsicMean
from mrep_geomstats.tracts import Fibres, TractProfile, match_profiles, tract_profile
from tests import bundles

SPACE = DiffusionTensors()
METRIC = SPACE.metric
N_STUDIES = 200


def against_pyriemann() -> None:
    """Print the largest differences, in the metric's norm."""
    for values in (None, [1.7, 0.3, 0.3], [1, 1, 0.2], [1, 1, 1], [1, 1 + 1e-8, 3]):
        X = bundles.random_tensors(10_000, eigenvalues=values)
        bases = np.r_[bundles.random_tensors(5000, seed=1), np.tile(np.eye(3), (5000, 1, 1))]
        dist = np.abs(METRIC.dist(X, bases) - distance_riemann(X, bases)).max()
        log = METRIC.norm(METRIC.log(X, bases) - log_map_riemann(X, bases, C12=True), bases).max()
        mean = METRIC.dist(IntrinsicMean(SPACE).fit(X).estimate_, mean_riemann(X, tol=1e-13))
        print(f"eigenvalues {values}: distance {dist:.0e}, log {log:.0e}, mean {mean:.0e}")


def properties() -> None:
    """Print the invariance of PGA, the definiteness of its modes, and the mean's determinant."""
    X, steps = bundles.random_tensors(200, 0.8), 3 * np.r_[np.eye(6), -np.eye(6)]
    pga, pca = PGA(SPACE).fit(X), PCA(6).fit(X.reshape(-1, 9))
    frames = np.random.default_rng(0).normal(size=(20, 3, 3))
    moved = np.array([PGA(SPACE).fit(m @ X @ m.T).explained_variance_ for m in frames])
    print(f"PGA variances in 20 frames: {np.abs(moved / pga.explained_variance_ - 1).max():.0e}")
    for model in (pga, pca):
        made = model.inverse_transform(steps * np.sqrt(model.explained_variance_))
        n_indefinite = np.sum(np.linalg.eigvalsh(made.reshape(-1, 3, 3))[:, 0] <= 0)
        print(f"{type(model).__name__} at 3 standard deviations: {n_indefinite} of 12 indefinite")
    error = np.linalg.slogdet(pga.base_point_)[1] - np.linalg.slogdet(X)[1].mean()
    print(f"determinant of the mean: {abs(error):.0e}")


def noisy(tensors: NDArray, deviation: float, rng: np.random.Generator) -> NDArray:
    """Move each tensor at random, by this deviation along each orthonormal direction."""
    steps, factors = rng.normal(0, deviation, tensors.shape), np.linalg.cholesky(tensors)
    return METRIC.exp(factors @ (steps + steps.mT) @ factors.mT / 2, tensors)


def bent_bundle() -> None:
    """Print the errors of the profile of 200 fibres of unequal length, half of them reversed."""
    lines, rng = bundles.lines(200, ragged=0.7), np.random.default_rng(0)
    measured = Fibres.from_lines(lines, [noisy(bundles.field(line), 0.05, rng) for line in lines])
    for name, volume in (("volume", bundles.volume()), ("noisy tensors on the fibres", None)):
        profile = tract_profile(measured, volume)
        errors, dense = np.abs(profile.fa - bundles.TRUE_FA), profile.n_fibres >= 50
        slope = np.polyfit(profile.arc_length, profile.md, 1, w=np.sqrt(profile.n_fibres))[0]
        truth = bundles.true_md(1) - bundles.true_md(0)
        print(
            f"{name}: FA within {errors.max():.4f} ({errors[dense].max():.4f} where 50 fibres "
            f"reach), slope of MD off by {slope / truth - 1:.1%}"
        )


def family_wise_error() -> None:
    """Print how often 8 and 8 subjects that do not differ are found to, at any cross-section."""
    rng = np.random.default_rng(0)

    def subject() -> TractProfile:
        span, size = rng.normal([-1, 1], 0.1), np.exp(rng.normal(0, 0.05))
        fibres = bundles.bundle(n=4, seed=rng, span=span)
        tensors = noisy(size * fibres.tensors, 0.1, rng)
        return tract_profile(Fibres(fibres.points, fibres.counts, tensors), step=3)

    alarms = 0
    for _ in range(N_STUDIES):
        cohort = match_profiles([subject() for _ in range(16)])
        test = cohort.compare(range(8), range(8, 16), n_resamples=499, rng=rng)
        alarms += test.local_pvalues.min() <= 0.05
    print(f"false alarms at 0.05: {alarms} of {N_STUDIES} studies")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    against_pyriemann()
    properties()
    bent_bundle()
    family_wise_error()
