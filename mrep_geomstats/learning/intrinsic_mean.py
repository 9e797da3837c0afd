"""The intrinsic mean, Algorithms 1 and 4."""

import math
import warnings
from functools import cached_property
from typing import Self

import geomstats.backend as gs
from geomstats.exceptions import AutodiffNotImplementedError
from geomstats.geometry.hypersphere import HypersphereMetric
from geomstats.geometry.manifold import Manifold
from geomstats.learning.frechet_mean import CircleMean, FrechetMean
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry import RadiusScaledMetric
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._medial_mean import medial_mean
from mrep_geomstats.learning._validation import (
    SpreadError,
    check_points,
    check_weights,
    space_for,
)

# Numbers that a metric is given at once: its intermediate arrays then stay in the cache.
_BATCH = 2**16


def batches(space: Manifold, X: Array) -> list[Array]:
    """Cut points, or their coordinates, into batches that take little memory."""
    step = max(_BATCH // math.prod(space.shape), 16)
    return [X[start : start + step] for start in range(0, len(X), step)]


def logs_of(space: Manifold, X: Array, base_point: Array) -> list[Array]:
    """Take logarithms, batch by batch, or say why the space has none."""
    name = type(space).__name__
    try:
        logs = [space.metric.log(batch, base_point) for batch in batches(space, X)]
    except (NotImplementedError, AutodiffNotImplementedError) as error:
        raise ValueError(f"The metric of {name} has no logarithm here. {error}") from error
    if not all(gs.abs(gs.sum(batch)) < math.inf for batch in logs):
        raise ValueError(f"A logarithm on {name} is not finite: the points are too spread.")
    return [gs.reshape(batch, (-1, *space.shape)) for batch in logs]


def _start(space: Manifold, X: Array, weights: Array) -> Array:
    """Find the best first estimate that the space allows."""
    if hasattr(space.metric, "weighted_mean"):
        return space.metric.weighted_mean(X, weights)
    if hasattr(space, "approximate_mean"):
        return space.approximate_mean(X, weights)
    if isinstance(space.metric, HypersphereMetric) and not space.intrinsic:
        if (length := gs.linalg.norm(weights @ X)) < 1e-8:
            raise SpreadError("The points are spread evenly round the sphere: no mean is unique.")
        if space.dim == 1 and gs.all(weights == weights[0]):  # the global minimum is known
            return gs.reshape(CircleMean(space).fit(X).estimate_, space.shape)
        return weights @ X / length
    return gs.copy(X[gs.argmax(weights)])


def _number(value: Array) -> float:
    return float(gs.sum(gs.real(value)))


class _Estimate:
    """A candidate for the mean, and the data as seen from it.

    It is also the space and the metric that ``FrechetMean`` is given for one step from here.
    That metric remembers the logarithms and their norms, so that none is computed twice.
    """

    def __init__(
        self, space: Manifold, X: Array, weights: Array, point: Array, known_logs: Array = None
    ) -> None:
        self.point, self.space, self.X, self.weights = point, space, X, weights
        self.dim, self.exp = space.dim, space.metric.exp
        logs = logs_of(space, X, point) if known_logs is None else batches(space, known_logs)
        squared_norm = space.metric.squared_norm
        squares = [gs.reshape(gs.real(squared_norm(batch, point)), (-1,)) for batch in logs]
        self.logs = gs.concatenate(logs) if known_logs is None else known_logs
        self.squares = gs.concatenate(squares)
        self.variance = _number(weights * self.squares)

    @property
    def metric(self) -> Self:
        return self

    def log(self, point: Array, base_point: Array) -> Array:
        return self.logs

    def squared_norm(self, vector: Array, base_point: Array) -> Array:
        return self.squares if vector is self.logs else gs.array(self.squared_pull)

    def step(self, size: float) -> Array:
        """Let geomstats take one step. This is the one place that configures it."""
        # It logs a warning when its count of steps equals max_iter, which a half never does.
        estimator = FrechetMean(self).set(init_point=self.point, init_step_size=size, max_iter=0.5)
        return estimator.fit(self.X, weights=self.weights).estimate_

    @cached_property
    def pull(self) -> Array:
        """The mean logarithm: minus half the gradient of the variance."""
        return gs.einsum("n,n...->...", self.weights, self.logs)

    @cached_property
    def squared_pull(self) -> float:
        return _number(self.space.metric.squared_norm(self.pull, self.point))

    def is_within(self, tol: float) -> bool:
        """Tell whether a step would be that share of the spread, or only a rounding error."""
        if self.squared_pull <= tol**2 * self.variance:
            return True
        own = self.space.to_tangent(self.point, self.point)
        size = abs(_number(self.space.metric.squared_norm(own, self.point)))
        return self.squared_pull <= 1e-28 * (size if size > 1e-20 * self.variance else 1)


def _next_step_size(space: Manifold, step: float, old: _Estimate, new: _Estimate) -> float:
    """Estimate the inverse curvature along the last step, as Barzilai and Borwein do."""
    carried = space.to_tangent(old.pull, new.point)
    left = _number(space.metric.inner_product(carried, new.pull, new.point)) / old.squared_pull
    return min(step / max(1 - left, 0.5), 4.0)


class IntrinsicMean(BaseEstimator):
    r"""Point that minimises the sum of squared geodesic distances, equation (5).

    .. math:: \mu = \arg\min_x \sum_i w_i\, d(x, x_i)^2

    geomstats' ``FrechetMean`` takes the steps of Algorithm 1, from a good start and with the size
    that the last change of gradient suggests. It is stopped at a tolerance that is relative to the
    spread of the data, so that the result does not depend on the unit of length. Each step takes
    one logarithm of each point.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    tol : float
        Largest norm of the mean logarithm, as a fraction of the data's standard deviation.
        A metric whose logarithm is numerical sets a floor to it with ``log_tolerance``.
        Optional, default: 1e-11.
    max_iter : int
        Most gradient steps. A ``ConvergenceWarning`` says when they were not enough.
        Optional, default: 256.

    Attributes
    ----------
    estimate_ : array-like, shape=[*space.shape]
        The mean.
    variance_ : float
        Mean squared distance to it, equation (8).
    n_iter_ : int
        Number of steps taken before the tolerance was met.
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
            Optional, default: None.
        weights : array-like, shape=[n_samples]
            Weight of each point. Equal by default.
            Optional, default: None.

        Returns
        -------
        self : IntrinsicMean
            The fitted estimator.

        Raises
        ------
        ValueError
            If a point is not valid, or if spokes are so spread that the mean is not unique.
        """
        self._fit(X, weights)
        return self

    def _fit(self, X: Array, weights: Array | None = None) -> list[Array]:
        """Fit, and return the logarithms of the points at the mean, in batches."""
        if not hasattr(self.space, "metric"):
            raise ValueError(f"{type(self.space).__name__} is not equipped with a metric.")
        X, _ = check_points(self.space, X)
        weights = check_weights(weights, len(X))
        self.space_ = space = space_for(self.space, X)
        if space.metric.signature[1]:
            raise ValueError("A mean needs distances, and so a positive definite metric.")
        accuracy = getattr(space.metric, "log_tolerance", 0.0)
        if isinstance(space.metric, RadiusScaledMetric):
            best = _Estimate(space, X, weights, *medial_mean(X, weights))
        else:
            best = _Estimate(space, X, weights, _start(space, X, weights))
        step, self.n_iter_ = 1.0, 0
        while not (converged := best.is_within(max(self.tol, accuracy))):
            if self.n_iter_ >= self.max_iter:
                warnings.warn(
                    f"The mean did not converge in {self.max_iter} steps. "
                    "Raise max_iter, or check how far the points are spread.",
                    ConvergenceWarning,
                    stacklevel=3,
                )
                break
            self.n_iter_ += 1
            new = _Estimate(space, X, weights, best.step(step))
            # Near the end the variance is too flat to judge a step by, and the gradient does.
            if new.variance < best.variance or new.squared_pull < best.squared_pull:
                step, best = _next_step_size(space, step, best, new), new
            elif best.squared_pull < 1e-14 * best.variance:
                break  # the metric's own rounding allows no better
            else:
                step /= 3

        # The last step is within the tolerance, so the logarithms still hold after it. A numerical
        # metric is spared it: it is costly, and no more accurate than they are.
        self.estimate_ = best.step(step) if converged and not accuracy else best.point
        self.variance_ = best.variance
        return batches(space, best.logs)
