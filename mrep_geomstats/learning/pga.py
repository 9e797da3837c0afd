"""Principal geodesic analysis in the tangent space, Algorithms 2 and 5."""

import contextlib
import numbers
from typing import Self

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.manifold import Manifold
from geomstats.learning.pca import TangentPCA
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_rows
from mrep_geomstats.learning.tangent_coordinates import TangentCoordinates


def n_modes_for(share: float, variance_ratios: Array) -> int:
    """Count the leading modes that together hold a share of the variance.

    Parameters
    ----------
    share : float
        Fraction of the total variance, between 0 and 1.
    variance_ratios : array-like, shape=[n_modes]
        Fraction that each mode holds, largest first.

    Returns
    -------
    n_modes : int
        Smallest number of modes that reach the share, or all of them.
    """
    return min(int(np.searchsorted(np.cumsum(variance_ratios), share)) + 1, len(variance_ratios))


def _span_of(rows: NDArray) -> NDArray:
    """Find n - 1 orthonormal rows that span n centred ones.

    Two rounds of Cholesky's method are matrix products, and so far quicker than Householder's
    reflections. Those are left for rows that are nearly dependent.
    """
    span = rows[1:]
    with contextlib.suppress(np.linalg.LinAlgError):
        for _ in range(2):
            factor = np.linalg.cholesky(span @ span.T)
            span = np.linalg.inv(factor) @ span
        if np.abs(factor - np.eye(len(factor))).max() < 1e-9:
            return span
    return np.linalg.qr(rows[1:].T)[0].T


def principal_axes(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Decompose ``rows.T @ rows``, by ``TangentPCA`` of a smaller matrix.

    Parameters
    ----------
    rows : array-like, shape=[n, dim]
        Centred coordinates.

    Returns
    -------
    sums_of_squares : array-like, shape=[min(n - 1, dim)]
        Eigenvalues, largest first.
    axes : array-like, shape=[min(n - 1, dim), dim]
        Orthonormal eigenvectors, of either sign.
    """
    (n, dim), span = rows.shape, None
    if n < dim:
        span = _span_of(rows)
        rows = rows @ span.T
    elif n > 2 * dim:  # fewer rows with the same covariance, and the mean of 0 that it expects
        triangle = np.linalg.qr(rows, mode="r") / np.sqrt(2)
        rows = np.vstack([triangle, -triangle])
    k = rows.shape[1]
    with np.errstate(invalid="ignore"):  # equal points have no shares of variance
        pca = TangentPCA(Euclidean(k)).fit(gs.from_numpy(rows), base_point=gs.zeros(k))
    values, axes = gs.to_numpy(pca.singular_values_)[: n - 1], gs.to_numpy(pca.components_)[: n - 1]
    return values**2, axes if span is None else axes @ span


def signs_of(scores: NDArray) -> NDArray:
    """Return the sign of each column's entry of largest magnitude."""
    return np.where(scores.max(axis=0) >= -scores.min(axis=0), 1.0, -1.0)


class PGA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    r"""Principal geodesic analysis: the modes of variation about the intrinsic mean.

    The modes :math:`v_k` and variances :math:`\lambda_k` are the eigenvectors and
    eigenvalues, in the space's own metric, of

    .. math:: S = \frac{1}{N - ddof} \sum_i Log_\mu(x_i)\, Log_\mu(x_i)^T.

    geomstats' ``TangentPCA`` does the decomposition, on orthonormal coordinates. The sign of
    a mode is such that the score of largest magnitude is positive.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    n_components : int or float
        Number of modes to keep or, between 0 and 1, the share of the variance that they must
        hold. By default all ``min(n_samples - 1, dim)`` are kept.
        Optional, default: None.
    ddof : int
        0 divides by N, as the paper does; 1 by N - 1, as Fletcher's 2005 slides do.
        Optional, default: 0.

    Attributes
    ----------
    base_point_ : array-like, shape=[*space.shape]
        The intrinsic mean.
    components_ : array-like, shape=[n_components_, *space.shape]
        The modes: orthonormal tangent vectors at the mean.
    explained_variance_ : array-like, shape=[n_components_]
        Variance along each mode.
    explained_variance_ratio_ : array-like, shape=[n_components_]
        The same, as a share of the total.
    axes_ : array-like, shape=[n_components_, dim]
        The modes in the coordinates of `chart_`.
    chart_ : TangentCoordinates
        Orthonormal coordinates at the mean.
    n_components_ : int
        Number of modes kept.
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.hypersphere import Hypersphere
    >>> points = gs.array([[0.6, 0, 0.8], [-0.6, 0, 0.8], [0, 0, 1]])
    >>> pga = PGA(Hypersphere(2), n_components=1).fit(points)
    >>> gs.allclose(pga.inverse_transform(pga.transform(points)), points)
    True
    """

    def __init__(self, space: Manifold, n_components: float | None = None, ddof: int = 0) -> None:
        self.space = space
        self.n_components = n_components
        self.ddof = ddof

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def fit(self, X: Array, y: None = None) -> Self:
        """Find the mean and the modes.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            At least two points. M-reps should be aligned first.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        self : PGA
            The fitted estimator.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Array, y: None = None) -> Array:
        """Fit, and return the scores without taking the logarithms again.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            At least two points.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        scores : array-like, shape=[n_samples, n_components_]
            See :meth:`transform`.
        """
        if self.ddof not in (0, 1):
            raise ValueError(f"ddof must be 0 or 1, got {self.ddof!r}.")
        chart = TangentCoordinates(self.space).set_output(transform="default")
        coordinates = np.atleast_2d(gs.to_numpy(chart.fit_transform(X)))
        if len(coordinates) < 2:
            raise ValueError("PGA needs at least two points, got one.")
        self.chart_, self.space_, self.base_point_ = chart, chart.space_, chart.base_point_
        axes, scores, sums_of_squares = self._decompose(coordinates)

        signs, total = signs_of(scores), np.vdot(coordinates, coordinates) or 1.0
        self.axes_, self.n_components_ = gs.from_numpy(signs[:, None] * axes), len(axes)
        self.components_ = chart.frame_.vectors(self.axes_)
        self.explained_variance_ = gs.from_numpy(sums_of_squares / (len(scores) - self.ddof))
        self.explained_variance_ratio_ = gs.from_numpy(sums_of_squares / total)
        scores *= signs
        return gs.from_numpy(scores)

    def _decompose(self, coordinates: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return the axes that are kept, the scores, and the sum of squares that each adds."""
        sums_of_squares, axes = principal_axes(coordinates)
        kept = self._n_kept(sums_of_squares / (sums_of_squares.sum() or 1.0))
        return axes[:kept], coordinates @ axes[:kept].T, sums_of_squares[:kept]

    def _n_kept(self, ratios: Array) -> int:
        wanted = self.n_components
        if wanted is None:
            return len(ratios)
        if isinstance(wanted, numbers.Integral) and 1 <= wanted <= len(ratios):
            return int(wanted)
        if isinstance(wanted, numbers.Real) and 0 < wanted < 1:
            return n_modes_for(wanted, ratios)
        raise ValueError(
            f"n_components must be a share between 0 and 1, or a whole number from 1 to "
            f"min(n_samples - 1, dim) = {len(ratios)}; got {wanted!r}."
        )

    def transform(self, X: Array) -> Array:
        r"""Compute the scores, equation (9).

        .. math:: \alpha_k = \langle v_k, Log_\mu(x) \rangle

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        scores : array-like, shape=[n_samples, n_components_]
            Scores in units of distance, without the first axis for a single point.
        """
        check_is_fitted(self)
        return self.chart_.transform(X) @ gs.moveaxis(self.axes_, 0, 1)

    def inverse_transform(self, X: Array) -> Array:
        r"""Generate the points :math:`Exp_\mu(\sum_k \alpha_k v_k)`, equation (17).

        Parameters
        ----------
        X : array-like, shape=[n_samples, n_components_]
            Scores, or a single row of them. Typical ones are within
            :math:`\pm 3 \sqrt{\lambda_k}`.

        Returns
        -------
        points : array-like, shape=[n_samples, *space.shape]
            Points, without the first axis for a single row.
        """
        check_is_fitted(self)
        scores, single = check_rows(X, self.n_components_, "scores")
        points = self.chart_.inverse_transform(scores @ self.axes_)
        return points[0] if single else points
