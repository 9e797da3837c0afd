"""A normal distribution in the tangent space at the mean."""

import numbers
from typing import Self

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning.pga import PGA


def oracle_shrinkage(variances: NDArray, n_samples: int, dim: int) -> float:
    """Compute scikit-learn's oracle approximating shrinkage, from eigenvalues."""
    squares, total = np.sum(variances**2), np.sum(variances) ** 2
    anisotropy = (n_samples + 1) * (squares - total / dim)
    return float((squares + total) / max(anisotropy, squares + total))


class TangentGaussian(DensityMixin, BaseEstimator):
    r"""The probability model of Fletcher's 2005 slides, with a shrunk covariance.

    .. math:: p(x) \propto \exp\left(-\tfrac12 Log_\mu(x)^T C^{-1} Log_\mu(x)\right), \qquad
        C = (1 - \rho) S + \rho \frac{tr\, S}{dim} I

    S is the covariance of :class:`PGA`, which is singular with fewer points than dimensions.
    The density is that of the logarithm, in orthonormal coordinates.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    shrinkage : float or "auto"
        The weight :math:`\rho`, from 0 to 1. By default the oracle approximating one.
        Optional, default: "auto".
    ddof : int
        0 divides S by N, as the paper does; 1 by N - 1, as the slides do.
        Optional, default: 0.

    Attributes
    ----------
    base_point_ : array-like, shape=[*space.shape]
        The intrinsic mean.
    components_ : array-like, shape=[n_modes, *space.shape]
        Orthonormal tangent vectors that span the data.
    variances_ : array-like, shape=[n_modes]
        Eigenvalues of C along them.
    residual_variance_ : float
        Eigenvalue of C in every other direction.
    shrinkage_ : float
        The weight that was used.
    outlier_scores_ : array-like, shape=[n_samples]
        Mahalanobis distance of each training point from the others. Its distance under the
        model that it shaped itself would be far too small.
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.euclidean import Euclidean
    >>> model = TangentGaussian(Euclidean(1)).fit(gs.array([[-2.0], [2.0]]))
    >>> round(float(model.mahalanobis(gs.array([6.0]))), 6)
    3.0
    """

    def __init__(self, space: Manifold, shrinkage: float | str = "auto", ddof: int = 0) -> None:
        self.space = space
        self.shrinkage = shrinkage
        self.ddof = ddof

    def fit(self, X: Array, y: None = None) -> Self:
        """Estimate the mean and the covariance.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            At least two points that differ. M-reps should be aligned first.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        self : TangentGaussian
            The fitted estimator.
        """
        rho = self.shrinkage
        if rho != "auto" and not (isinstance(rho, numbers.Real) and 0 <= float(rho) <= 1):
            raise ValueError(f"shrinkage must be 'auto' or from 0 to 1, got {rho!r}.")
        pga = PGA(self.space, ddof=self.ddof)
        scores = np.asarray(pga.fit_transform(X))
        variances, n, dim = gs.to_numpy(pga.explained_variance_), len(scores), pga.chart_.dim_
        if not scores.var(axis=0).sum() > 1e-6 * np.sum(scores**2) / n or not variances.any():
            raise ValueError("The points are all equal, so they have no covariance.")
        rho = oracle_shrinkage(variances, n, dim) if rho == "auto" else float(rho)
        if rho == 0 and (len(variances) < dim or variances[-1] < 1e-14 * variances[0]):
            raise ValueError(f"The points do not span all {dim} dimensions: use some shrinkage.")

        self._chart, self._axes = pga.chart_, gs.to_numpy(pga.axes_)
        self.space_, self.base_point_ = pga.space_, pga.base_point_
        self.components_, self.shrinkage_ = pga.components_, rho
        self.residual_variance_ = float(rho * variances.sum() / dim)
        self.variances_ = (1 - rho) * variances + self.residual_variance_
        self.outlier_scores_ = self._left_out_distances(scores)
        return self

    def _left_out_distances(self, scores: NDArray) -> NDArray:
        """Take each point out of the mean and the covariance, by Sherman and Morrison's formula."""
        n = len(scores)
        weight, lever = (1 - self.shrinkage_) / max(n - 1 - self.ddof, 1), n / (n - 1)
        spread = weight * np.sum(scores**2, axis=0) + self.residual_variance_
        own = np.sum(scores**2 / spread, axis=1)
        return lever * np.sqrt(own / np.maximum(1 - weight * lever * own, 1e-300))

    def _power(self, rows: NDArray, power: float) -> NDArray:
        """Multiply coordinates by a power of the covariance."""
        rest = self.residual_variance_**power if len(self._axes) < self._chart.dim_ else 0.0
        return rest * rows + (rows @ self._axes.T * (self.variances_**power - rest)) @ self._axes

    def mahalanobis(self, X: Array) -> Array:
        r"""Compute the Mahalanobis distance. scikit-learn's is its square.

        .. math:: \sqrt{Log_\mu(x)^T C^{-1} Log_\mu(x)}

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        distances : array-like, shape=[n_samples]
            Distances from the mean, in standard deviations.
        """
        check_is_fitted(self)
        whitened = self._power(gs.to_numpy(self._chart.transform(X)), -0.5)
        return gs.linalg.norm(gs.from_numpy(whitened), axis=-1)

    def score_samples(self, X: Array) -> Array:
        """Compute the logarithm of the density.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        log_density : array-like, shape=[n_samples]
            Log density of each point's logarithm.
        """
        distances, n_other = self.mahalanobis(X), self._chart.dim_ - len(self._axes)
        variances = np.r_[self.variances_, np.full(n_other, self.residual_variance_)]
        return -(distances**2 + float(np.log(2 * np.pi * variances).sum())) / 2

    def score(self, X: Array, y: None = None) -> float:
        """Compute the mean of :meth:`score_samples`, for scikit-learn's model selection.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        score : float
            Mean log density.
        """
        return float(gs.mean(self.score_samples(X)))

    def outlier_pvalues(self, X: Array) -> Array:
        """Rank new points among `outlier_scores_`, without assuming normal data.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points that were not fitted, or a single one.

        Returns
        -------
        pvalues : array-like, shape=[n_samples]
            Share of the training points and the new one that lie at least as far out.
        """
        distances, n = gs.to_numpy(self.mahalanobis(X)), len(self.outlier_scores_)
        return gs.array(
            (n + 1 - np.searchsorted(np.sort(self.outlier_scores_), distances)) / (n + 1)
        )

    def sample(self, n_samples: int = 1, rng: np.random.Generator | int | None = None) -> Array:
        r"""Draw :math:`Exp_\mu(C^{1/2} z)`, with z standard normal.

        Parameters
        ----------
        n_samples : int
            Number of points.
            Optional, default: 1.
        rng : numpy.random.Generator or int
            Source of randomness, or its seed.
            Optional, default: None.

        Returns
        -------
        points : array-like, shape=[n_samples, *space.shape]
            The points.
        """
        check_is_fitted(self)
        normal = np.random.default_rng(rng).normal(size=(n_samples, self._chart.dim_))
        return self._chart.inverse_transform(self._power(normal, 0.5))
