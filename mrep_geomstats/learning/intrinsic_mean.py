"""The intrinsic mean, Algorithms 1 and 4."""

import warnings
from typing import Self

import geomstats.backend as gs
from geomstats.geometry.manifold import Manifold
from geomstats.learning.frechet_mean import CircleMean, FrechetMean, GradientDescent
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry import join_atoms, split_atoms
from mrep_geomstats.geometry._typing import Array
from mrep_geomstats.learning._validation import (
    check_points,
    check_spokes_are_localised,
    is_medial,
    space_for,
)

# Steps of one run of FrechetMean. It halves its step size for good whenever the ambient
# norm of the gradient grows, so it is restarted rather than left to crawl.
_STEPS_PER_RUN = 16


def approximate_medial_mean(X: Array, weights: Array) -> Array:
    """Average atoms in closed form: exactly for hubs and radii, to third order for spokes."""
    hubs, _, spokes = split_atoms(gs.einsum("n,n...->...", weights, X))
    radii = gs.exp(gs.einsum("n,n...->...", weights, gs.log(X[..., 3])))
    return join_atoms(hubs, radii, spokes / gs.linalg.norm(spokes, axis=-1)[..., None])


def _check_weights(weights: Array | None, n_samples: int) -> Array:
    weights = gs.ones(n_samples) if weights is None else gs.cast(gs.array(weights), gs.float64)
    if tuple(weights.shape) != (n_samples,):
        raise ValueError(f"Expected {n_samples} weights, got shape {tuple(weights.shape)}.")
    if not (gs.all(weights >= 0) and 0 < gs.sum(weights) < float("inf")):
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    return weights / gs.sum(weights)


class IntrinsicMean(BaseEstimator):
    r"""Point that minimises the sum of squared geodesic distances, equation (5).

    .. math:: \mu = \arg\min_x \sum_i w_i\, d(x, x_i)^2

    This drives geomstats' ``FrechetMean`` from a good start, to a tolerance that is relative
    to the spread of the data, so that the result does not depend on the unit of length.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    tol : float
        Largest norm of the mean logarithm, as a fraction of the data's standard deviation.
    max_iter : int
        Most gradient steps. A ``ConvergenceWarning`` says when they were not enough.

    Attributes
    ----------
    estimate_ : array-like, shape=[*space.shape]
        The mean.
    variance_ : float
        Mean squared distance to it, equation (8).
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.hypersphere import Hypersphere
    >>> points = gs.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]])
    >>> IntrinsicMean(Hypersphere(2)).fit(points).estimate_.round(4)
    array([0.5774, 0.5774, 0.5774])
    """

    def __init__(self, space: Manifold, tol: float = 1e-11, max_iter: int = 256) -> None:
        self.space = space
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Array, y: None = None, weights: Array | None = None) -> Self:
        """Compute the mean.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.
        y : None
            Ignored.
        weights : array-like, shape=[n_samples]
            Weight of each point. Equal by default.

        Returns
        -------
        self : IntrinsicMean
            The fitted estimator.

        Raises
        ------
        ValueError
            If a point is not valid, or if spokes are so spread that the mean is not unique.
        """
        X, _ = check_points(self.space, X)
        weights = _check_weights(weights, len(X))
        self.space_ = space_for(self.space, X)
        metric = self.space_.metric
        if metric.signature[1]:
            raise ValueError("A mean needs distances, and so a positive definite metric.")
        if is_medial(self.space_):
            check_spokes_are_localised(X)
            mean = approximate_medial_mean(X, weights)
        else:
            mean = gs.copy(X[gs.argmax(weights)])

        # No step can be resolved below the rounding error of the coordinates.
        floor = 1e-28 * abs(metric.squared_norm(self.space_.to_tangent(mean, mean), mean)) or 1e-28
        steps_left = self.max_iter
        while True:
            logs = metric.log(X, mean)
            variance = gs.sum(weights * metric.squared_norm(logs, mean))
            threshold = self.tol**2 * variance + floor
            if metric.squared_norm(gs.einsum("n,n...->...", weights, logs), mean) <= threshold:
                break
            if steps_left <= 0:
                warnings.warn(
                    f"The mean did not converge in {self.max_iter} steps. "
                    "Raise max_iter, or check how far the points are spread.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
                break
            n_steps = min(steps_left, _STEPS_PER_RUN)
            mean = self._descend(X, weights, mean, threshold, n_steps)
            steps_left -= n_steps

        self.estimate_ = mean
        self.variance_ = float(variance)
        return self

    def _descend(
        self, X: Array, weights: Array, start: Array, threshold: float, n_steps: int
    ) -> Array:
        """Run geomstats' estimator. This is the one place that configures it."""
        estimator = FrechetMean(self.space_)
        if isinstance(estimator, CircleMean):  # takes no weights: find the global minimum without
            start = estimator.fit(X).estimate_ if gs.all(weights == weights[0]) else start
            return GradientDescent(n_steps - 0.5, 0.0, start).minimize(self.space_, X, weights)
        if not isinstance(estimator, FrechetMean):  # a closed form, which needs no settings
            return estimator.fit(X, weights=weights).estimate_
        # It logs a warning when its count of steps equals max_iter, which a half never does.
        estimator.set(init_point=start, epsilon=threshold / self.space_.dim, max_iter=n_steps - 0.5)
        return estimator.fit(X, weights=weights).estimate_
