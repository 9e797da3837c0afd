"""Orthonormal coordinates in the tangent space at the mean."""

import math
from typing import Self

import geomstats.backend as gs
from geomstats.geometry.manifold import Manifold
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry import RadiusScaledMetric
from mrep_geomstats.geometry._typing import Array
from mrep_geomstats.learning._validation import check_points
from mrep_geomstats.learning.intrinsic_mean import IntrinsicMean


def _atom_bases(space: Manifold, base_point: Array) -> tuple[Array, Array]:
    """Return each atom's orthonormal basis and its dual, both [n_atoms, 8, 10]."""
    basis = space.metric.orthonormal_basis(base_point)
    basis = gs.reshape(basis, (-1, *basis.shape[-2:]))
    # The vectors are orthogonal in the ambient space too.
    return basis, basis / gs.sum(basis**2, axis=-1)[..., None]


def _generic_bases(space: Manifold, base_point: Array) -> tuple[Array, Array]:
    """Return an orthonormal basis and its dual, both [1, dim, ambient size].

    The ambient axes are projected on the tangent space and orthonormalised in the metric.
    """
    size = math.prod(space.shape)
    axes = gs.reshape(
        space.to_tangent(gs.reshape(gs.eye(size), (size, *space.shape)), base_point), (size, size)
    )
    _, singular_values, span = gs.linalg.svd(axes)
    rank = int(gs.sum(singular_values > 1e-8 * singular_values[0]))
    if rank != space.dim:
        raise ValueError(
            f"Cannot build coordinates on {type(space).__name__}: its `to_tangent` spans "
            f"{rank} dimensions, but the space has {space.dim}."
        )
    span = span[:rank]
    vectors = gs.reshape(span, (rank, *space.shape))
    gram = gs.stack([space.metric.inner_product(vectors, vec, base_point) for vec in vectors])
    values, rotation = gs.linalg.eigh(gram)
    if not values[0] > 0:
        raise ValueError(f"The metric of {type(space).__name__} is not positive definite.")
    basis, dual = (
        gs.einsum("ik,k,jk->ij", rotation, values**power, rotation) @ span for power in (-0.5, 0.5)
    )
    return basis[None], dual[None]


def _apply_blocks(blocks: Array, rows: Array) -> Array:
    """Multiply rows [n, n_blocks * a] by a block-diagonal matrix [n_blocks, a, b]."""
    by_block = gs.moveaxis(gs.reshape(rows, (len(rows), *blocks.shape[:2])), 0, 1)
    return gs.reshape(gs.moveaxis(gs.matmul(by_block, blocks), 0, 1), (len(rows), -1))


def check_rows(X: Array, n_columns: int, what: str) -> tuple[Array, bool]:
    """Return a finite matrix with that many columns, and whether a single row was given."""
    X = gs.cast(gs.array(X), gs.float64)
    if X.ndim not in (1, 2) or X.shape[-1] != n_columns:
        raise ValueError(f"Expected {what} of shape [n, {n_columns}], got {tuple(X.shape)}.")
    if not gs.all(gs.abs(X) < float("inf")):
        raise ValueError(f"The {what} hold a value that is NaN or infinite.")
    return gs.to_ndarray(X, to_ndim=2), X.ndim == 1


class TangentCoordinates(TransformerMixin, BaseEstimator):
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

    def fit(self, X: Array, y: None = None) -> Self:
        """Find the mean, and a basis of its tangent space.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points.
        y : None
            Ignored.

        Returns
        -------
        self : TangentCoordinates
            The fitted transformer.
        """
        mean = IntrinsicMean(self.space).fit(X)
        self.space_, self.base_point_ = mean.space_, mean.estimate_
        by_atom = isinstance(self.space_.metric, RadiusScaledMetric)
        bases = _atom_bases if by_atom else _generic_bases
        self._basis, self._dual = bases(self.space_, self.base_point_)
        return self

    def transform(self, X: Array) -> Array:
        """Compute the coordinates of points.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        coordinates : array-like, shape=[n_samples, space.dim]
            Coordinates, without the first axis for a single point.
        """
        check_is_fitted(self)
        X, single = check_points(self.space_, X)
        logs = self.space_.metric.log(X, self.base_point_)
        coordinates = _apply_blocks(gs.moveaxis(self._dual, 1, 2), logs)
        return coordinates[0] if single else coordinates

    def tangent_vectors(self, X: Array) -> Array:
        r"""Compute the tangent vectors :math:`\sum_k u_k e_k` that have given coordinates.

        Parameters
        ----------
        X : array-like, shape=[n_samples, space.dim]
            Coordinates, or a single row of them.

        Returns
        -------
        tangent_vecs : array-like, shape=[n_samples, *space.shape]
            Tangent vectors at the mean, without the first axis for a single row.
        """
        check_is_fitted(self)
        X, single = check_rows(X, self.space_.dim, "coordinates")
        vectors = gs.reshape(_apply_blocks(self._basis, X), (len(X), *self.space_.shape))
        return vectors[0] if single else vectors

    def inverse_transform(self, X: Array) -> Array:
        r"""Compute the points :math:`Exp_\mu(\sum_k u_k e_k)` that have given coordinates.

        Parameters
        ----------
        X : array-like, shape=[n_samples, space.dim]
            Coordinates, or a single row of them.

        Returns
        -------
        points : array-like, shape=[n_samples, *space.shape]
            Points, without the first axis for a single row.
        """
        vectors = self.tangent_vectors(X)
        return self.space_.metric.exp(vectors, self.base_point_)
