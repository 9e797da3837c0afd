"""The extrinsic mean, section III-A."""

from typing import Self

import geomstats.backend as gs
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.manifold import Manifold
from geomstats.geometry.quotient_metric import QuotientMetric
from sklearn.base import BaseEstimator

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points, check_weights, space_for


class ExtrinsicMean(BaseEstimator):
    r"""The average of the points' arrays, projected back on the space.

    .. math:: \mu_\Phi = \pi\left(\sum_i w_i\, \Phi(x_i)\right)

    On m-reps it has the arithmetic mean radius, where the intrinsic mean has the geometric one.
    On the hyperboloid the ambient metric is Minkowski's.

    Parameters
    ----------
    space : Manifold
        Space with a metric and a `projection`. It is no quotient.

    Attributes
    ----------
    estimate_ : array-like, shape=[*space.shape]
        The mean.
    variance_ : float
        Mean squared geodesic distance to it, never below the intrinsic mean's.
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.hypersphere import Hypersphere
    >>> ExtrinsicMean(Hypersphere(1)).fit(gs.eye(2), weights=[3, 4]).estimate_.round(6)
    array([0.6, 0.8])
    """

    def __init__(self, space: Manifold) -> None:
        self.space = space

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
        self : ExtrinsicMean
            The fitted estimator.

        Raises
        ------
        ValueError
            If the space has no embedding, or the average no single nearest point.
        """
        X, _ = check_points(self.space, X)
        weights, space = check_weights(weights, len(X)), space_for(self.space, X)
        name = type(space).__name__
        if isinstance(space.metric, QuotientMetric) or not hasattr(space, "projection"):
            raise ValueError(f"This {name} has no embedding to average in: use IntrinsicMean.")
        average, size = gs.einsum("n,n...->...", weights, X), gs.amax(gs.abs(X))
        nearest = space.regularize if isinstance(space, Hyperboloid) else space.projection
        # A nearest point that is not unique jumps when the average is nudged.
        mean, nudged = (nearest(average + 1e-9 * (X[index] - average)) for index in (0, -1))
        if not gs.amax(gs.abs(nudged - mean)) <= 1e-3 * size:
            raise ValueError(f"The average has no single nearest point on {name}.")
        mean = nearest(average)
        if gs.amax(gs.abs(space.to_tangent(average - mean, mean))) > 1e-6 * size:
            raise ValueError(f"The `projection` of {name} does not give the nearest point.")
        self.space_, self.estimate_ = space, mean
        self.variance_ = float(gs.sum(weights * space.metric.squared_dist(X, mean)))
        return self
