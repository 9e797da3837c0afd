"""Orthonormal coordinates in the tangent space at the mean."""

from typing import Self

import geomstats.backend as gs
from geomstats.geometry.manifold import Manifold
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points, check_rows
from mrep_geomstats.learning.frames import tangent_frame
from mrep_geomstats.learning.intrinsic_mean import IntrinsicMean, batches, logs_of


class TangentCoordinates(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    r"""Orthonormal coordinates at the intrinsic mean: the bridge to scikit-learn.

    .. math:: u_k = \langle e_k, Log_\mu(x) \rangle_\mu

    The Euclidean norm of the coordinates is the geodesic distance to the mean. On m-reps
    they come atom by atom, eight each, all in units of length: three of position, one of
    width, and two for each spoke.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.

    Attributes
    ----------
    base_point_ : array-like, shape=[*space.shape]
        The intrinsic mean.
    dim_ : int
        Number of coordinates: the dimension of the space or, in a quotient, of the quotient.
    frame_ : Frame
        The basis, see :mod:`mrep_geomstats.learning.frames`.
    space_ : Manifold
        `space`, with the mean radii of the data if it had none.

    Examples
    --------
    >>> from geomstats.geometry.spd_matrices import SPDMatrices
    >>> space = SPDMatrices(3)
    >>> TangentCoordinates(space).fit_transform(space.random_point(5)).shape
    (5, 6)
    """

    def __init__(self, space: Manifold) -> None:
        self.space = space

    @property
    def _n_features_out(self) -> int:
        return self.dim_

    def fit(self, X: Array, y: None = None) -> Self:
        """Find the mean, and a basis of its tangent space.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        self : TangentCoordinates
            The fitted transformer.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Array, y: None = None) -> Array:
        """Fit, and return the coordinates without taking the logarithms again.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        coordinates : array-like, shape=[n_samples, dim_]
            Coordinates, without the first axis for a single point.

        Raises
        ------
        ValueError
            If the space does not allow coordinates that are true to its metric.
        """
        mean = IntrinsicMean(self.space)
        logs = mean._fit(X)
        self.space_, self.base_point_ = mean.space_, mean.estimate_
        self.frame_ = tangent_frame(self.space_, self.base_point_)
        coordinates = gs.concatenate([self.frame_.coordinates(batch) for batch in logs])
        self.dim_ = coordinates.shape[1]
        variance = gs.einsum("ij,ij->", coordinates, coordinates) / len(coordinates)
        if abs(variance - mean.variance_) > 1e-5 * mean.variance_ + 1e-20:
            raise ValueError(
                f"Cannot build coordinates on {type(self.space).__name__}: its logarithms, its "
                "`to_tangent` and its inner product do not agree."
            )
        single = len(coordinates) == 1 and check_points(self.space_, X)[1]
        return coordinates[0] if single else coordinates

    def transform(self, X: Array) -> Array:
        """Compute the coordinates of points.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        coordinates : array-like, shape=[n_samples, dim_]
            Coordinates, without the first axis for a single point.
        """
        check_is_fitted(self)
        X, single = check_points(self.space_, X)
        logs = logs_of(self.space_, X, self.base_point_)
        coordinates = gs.concatenate([self.frame_.coordinates(batch) for batch in logs])
        return coordinates[0] if single else coordinates

    def tangent_vectors(self, X: Array) -> Array:
        r"""Compute the tangent vectors :math:`\sum_k u_k e_k` of coordinates u.

        Parameters
        ----------
        X : array-like, shape=[n_samples, dim_]
            Coordinates, or a single row of them.

        Returns
        -------
        tangent_vecs : array-like, shape=[n_samples, *space.shape]
            Tangent vectors at the mean, without the first axis for a single row.
        """
        check_is_fitted(self)
        X, single = check_rows(X, self.dim_, "coordinates")
        vectors = self.frame_.vectors(X)
        return vectors[0] if single else vectors

    def inverse_transform(self, X: Array) -> Array:
        r"""Compute the points :math:`Exp_\mu(\sum_k u_k e_k)` of coordinates u.

        Parameters
        ----------
        X : array-like, shape=[n_samples, dim_]
            Coordinates, or a single row of them.

        Returns
        -------
        points : array-like, shape=[n_samples, *space.shape]
            Points, without the first axis for a single row.
        """
        check_is_fitted(self)
        X, single = check_rows(X, self.dim_, "coordinates")
        space, exp = self.space_, self.space_.metric.exp
        each = (exp(self.frame_.vectors(rows), self.base_point_) for rows in batches(space, X))
        points = gs.concatenate([gs.reshape(batch, (-1, *space.shape)) for batch in each])
        return points[0] if single else points
