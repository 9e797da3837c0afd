"""Diffusion tensors: PD(3) with its affine-invariant metric."""

import math

import geomstats.backend as gs
from geomstats.geometry.spd_matrices import SPDAffineMetric, SPDMatrices

from mrep_geomstats.geometry import _symmetric as sym
from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry._symmetric import Entries
from mrep_geomstats.geometry._tensor_means import descend
from mrep_geomstats.geometry.tensor_scalars import finite_or_zero, is_positive_definite


class DiffusionTensors(SPDMatrices):
    """Symmetric positive definite 3 x 3 matrices, with a fast metric.

    Parameters
    ----------
    equip : bool
        Whether to equip the space with :class:`DiffusionTensorMetric`.
        Optional, default: True.

    Examples
    --------
    >>> metric = DiffusionTensors().metric
    >>> metric.weighted_mean(gs.stack([gs.eye(3), 4 * gs.eye(3)])).diagonal().round(12)
    array([2., 2., 2.])
    """

    def __init__(self, equip: bool = True) -> None:
        super().__init__(3, equip=equip)

    def __repr__(self) -> str:
        """Name the space."""
        return "DiffusionTensors()"

    @staticmethod
    def default_metric() -> type:
        """Return the class of the metric.

        Returns
        -------
        metric : type
            Its class.
        """
        return DiffusionTensorMetric

    def belongs(self, point: Array, atol: float = gs.atol) -> Array:
        """Tell which matrices are finite, symmetric and positive definite.

        Parameters
        ----------
        point : array-like, shape=[..., 3, 3]
            Matrices.
        atol : float
            Largest asymmetry, as a fraction of the trace, so that the unit does not matter.
            Optional, default: gs.atol.

        Returns
        -------
        belongs : array-like, shape=[...]
            The answer for each.
        """
        point = gs.array(point)
        if tuple(point.shape[-2:]) != self.shape:
            return gs.zeros(point.shape[:-2], dtype=bool)
        point = finite_or_zero(point)
        skew = sum(gs.abs(point[..., i, i - 1] - point[..., i - 1, i]) for i in range(3))
        return is_positive_definite(point) & (skew <= atol * gs.einsum("...ii->...", point))


def _whiten(base_point: Entries, *matrices: Entries) -> list[Entries]:
    """Return L, where the base point is L L^T, and each matrix A as L^-1 A L^-T."""
    factor = sym.cholesky(base_point)
    whitener = sym.inverse_lower(factor)
    return [factor, *(sym.congruent(matrix, whitener) for matrix in matrices)]


class DiffusionTensorMetric(SPDAffineMetric):
    r"""The affine-invariant metric on 3 x 3 tensors, in closed form.

    .. math:: \langle U, V \rangle_P = tr(P^{-1} U P^{-1} V)

    No eigenvector is computed, so repeated eigenvalues are no special case, for values or for
    gradients. A point that is not positive definite raises a ValueError. Below, :math:`P = L L^T`.

    Parameters
    ----------
    space : DiffusionTensors
        Space to equip.
    signature : tuple of int
        Signature of the metric. None means that it is positive definite.
        Optional, default: None.
    """

    def inner_product(self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Array) -> Array:
        """Compute the inner product.

        Parameters
        ----------
        tangent_vec_a, tangent_vec_b : array-like, shape=[..., 3, 3]
            Symmetric matrices.
        base_point : array-like, shape=[..., 3, 3]
            Tensor.

        Returns
        -------
        inner_product : array-like, shape=[...]
            Inner product.
        """
        if tangent_vec_a is tangent_vec_b:  # a squared norm needs half of the work
            return sym.blockwise(
                lambda *arguments: sym.inner(*_whiten(*arguments)[1:] * 2),
                base_point,
                tangent_vec_a,
            )
        return sym.blockwise(
            lambda *arguments: sym.inner(*_whiten(*arguments)[1:]),
            base_point,
            tangent_vec_a,
            tangent_vec_b,
        )

    def exp(self, tangent_vec: Array, base_point: Array) -> Array:
        r"""Compute :math:`Exp_P(V) = L \exp(L^{-1} V L^{-T}) L^T`.

        Parameters
        ----------
        tangent_vec : array-like, shape=[..., 3, 3]
            Symmetric matrix V.
        base_point : array-like, shape=[..., 3, 3]
            Tensor P.

        Returns
        -------
        point : array-like, shape=[..., 3, 3]
            End of the geodesic.
        """

        def exp(base: Entries, vector: Entries) -> Array:
            factor, vector = _whiten(base, vector)
            return sym.matrix_of(sym.congruent(sym.expm(vector), factor))

        return sym.blockwise(exp, base_point, tangent_vec)

    def log(self, point: Array, base_point: Array) -> Array:
        r"""Compute :math:`Log_P(Q) = L \log(L^{-1} Q L^{-T}) L^T`.

        Parameters
        ----------
        point, base_point : array-like, shape=[..., 3, 3]
            Tensors Q and P.

        Returns
        -------
        tangent_vec : array-like, shape=[..., 3, 3]
            Velocity of the geodesic from P to Q.
        """

        def log(base: Entries, end: Entries) -> Array:
            factor, end = _whiten(base, end)
            return sym.matrix_of(sym.congruent(sym.logm(end), factor))

        return sym.blockwise(log, base_point, point)

    def squared_dist(self, point_a: Array, point_b: Array) -> Array:
        r"""Compute :math:`d(P, Q)^2 = \sum_i \log^2 \lambda_i(P^{-1} Q)`.

        Parameters
        ----------
        point_a, point_b : array-like, shape=[..., 3, 3]
            Tensors P and Q.

        Returns
        -------
        squared_dist : array-like, shape=[...]
            Squared geodesic distance.
        """

        def squared_dist(a: Entries, b: Entries) -> Array:
            return sum(gs.log(sym.positive(x)) ** 2 for x in sym.eigenvalues(_whiten(b, a)[1]))

        return sym.blockwise(squared_dist, point_a, point_b)

    def dist_pairwise(self, points: Array, n_jobs: int = 1, **joblib_kwargs: object) -> Array:
        """Compute the distance between every two tensors.

        Parameters
        ----------
        points : array-like, shape=[n_samples, 3, 3]
            Tensors.
        n_jobs : int
            Ignored.
            Optional, default: 1.
        **joblib_kwargs : dict
            Ignored.

        Returns
        -------
        dist : array-like, shape=[n_samples, n_samples]
            Symmetric, with zeros on the diagonal.
        """
        n_rows = max(1, 4 * sym.BLOCK // len(points))
        starts = range(0, len(points), n_rows)
        rows = [self.dist(points[start : start + n_rows, None], points) for start in starts]
        upper = gs.triu(gs.concatenate(rows), k=1)
        return upper + gs.moveaxis(upper, 0, 1)

    def weighted_mean(
        self, points: Array, weights: Array | None = None, tol: float = 1e-12
    ) -> Array:
        r"""Compute any number of weighted intrinsic means.

        .. math:: \mu = \arg\min_P \sum_i w_i\, d(P, P_i)^2

        Parameters
        ----------
        points : array-like, shape=[..., n_samples, 3, 3]
            Sets of tensors. One of weight zero is ignored, whatever it holds.
        weights : array-like, shape=[..., n_samples]
            Weights, equal by default. The leading axes are broadcast with those of `points`.
            Optional, default: None.
        tol : float
            Geodesic distance allowed from the exact mean, where rounding permits.
            Optional, default: 1e-12.

        Returns
        -------
        means : array-like, shape=[..., 3, 3]
            The mean of each set.
        """
        points = as_array(points)
        if points.ndim < 3 or tuple(points.shape[-2:]) != (3, 3) or not points.shape[-3]:
            raise ValueError(f"Expected shape [..., n_samples, 3, 3], got {tuple(points.shape)}.")
        n_samples = points.shape[-3]
        weights = gs.ones(n_samples) if weights is None else gs.array(weights)
        if tuple(weights.shape[-1:]) != (n_samples,):
            raise ValueError(f"Expected {n_samples} weights a set, got {tuple(weights.shape)}.")
        totals = gs.sum(weights, axis=-1)[..., None]
        if not (gs.all(weights >= 0) and gs.all((totals > 0) & (totals < math.inf))):
            raise ValueError("The weights of a set must be finite, not negative, and not all zero.")
        weights = gs.broadcast_arrays(weights, points[..., 0, 0])[0]
        batch = weights.shape[:-1]
        weights = gs.reshape(weights, (-1, n_samples))
        points = gs.reshape(
            gs.broadcast_to(points, (*batch, n_samples, 3, 3)), (-1, n_samples, 3, 3)
        )

        means = gs.zeros((len(points), 3, 3))
        n_sets = max(1, min(sym.BLOCK, 16 * sym.BLOCK // n_samples))
        for start in range(0, len(points), n_sets):
            sets = slice(start, start + n_sets)
            shares = gs.cast(weights[sets], gs.float64)
            shares = shares / gs.sum(shares, axis=1)[:, None]
            means[sets] = descend(gs.cast(points[sets], gs.float64), shares, tol)
        return gs.reshape(means, (*batch, 3, 3))
