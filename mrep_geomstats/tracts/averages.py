"""Averages of measured tensors, among which some cannot be used."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry.diffusion_tensors import DiffusionTensors
from mrep_geomstats.geometry.tensor_scalars import is_positive_definite

METRIC = DiffusionTensors().metric
#: Least ratio of eigenvalues. No tissue comes near it: below lie zeros that were rounded, or
#: negative values that a fit clipped, and their logarithms would swamp any mean.
THINNEST = 1e-5
#: Least share of an interpolation's weight that must fall on usable tensors.
LEAST_WEIGHT = 1e-3
#: Tensors that are gathered at a time.
BATCH = 2**17
UNIT_GAP = 30
OTHER_UNIT = f"has its tensors in another unit than the others: they differ over {UNIT_GAP}-fold"


class Exclusions(NamedTuple):
    """How many tensors there are, and how many of them are left out, by cause."""

    total: int
    zero: int
    not_finite: int
    not_positive: int

    def __str__(self) -> str:
        return (
            f"{sum(self[1:]):,} of {self.total:,} tensors are left out ({self.zero:,} zero, "
            f"{self.not_finite:,} NaN or infinite, {self.not_positive:,} not positive definite)"
        )


def is_usable(tensors: NDArray) -> NDArray:
    """Tell which tensors [..., 3, 3] are finite, and positive definite beyond rounding."""
    usable = np.array(tensors[..., 0, 0] > 0)
    usable[usable] = is_positive_definite(tensors[usable], THINNEST)
    return usable


def count_exclusions(tensors: NDArray, usable: NDArray) -> Exclusions:
    """Count the tensors [..., 3, 3] that are not `usable` [...], by cause."""
    zero = int(usable.size - tensors.any(axis=(-2, -1)).sum())
    not_finite = int(usable.size - np.isfinite(tensors).all(axis=(-2, -1)).sum())
    return Exclusions(usable.size, zero, not_finite, int((~usable).sum()) - zero - not_finite)


def turn(tensors: NDArray, matrices: NDArray) -> NDArray:
    """Compute M D M^T, for tensors D and matrices M of shape [..., 3, 3]."""
    with np.errstate(invalid="ignore"):
        turned = matrices @ tensors @ np.ascontiguousarray(matrices.mT)
        return (turned + turned.mT) / 2


def blend(tensors: NDArray, weights: NDArray, tol: float = 1e-10) -> tuple[NDArray, NDArray]:
    """Average each set of tensors, where enough weight is left.

    Parameters
    ----------
    tensors : array-like, shape=[n_sets, n, 3, 3]
        Tensors.
    weights : array-like, shape=[n_sets, n]
        Weights, zero for the tensors to leave out.
    tol : float
        Geodesic distance allowed from the exact mean.

    Returns
    -------
    means : array-like, shape=[n_sets, 3, 3]
        Intrinsic means, and zero where there is none.
    found : array-like, shape=[n_sets]
        Where there is one.
    """
    found = weights.sum(axis=1) >= LEAST_WEIGHT
    means = np.zeros((len(tensors), 3, 3))
    means[found] = METRIC.weighted_mean(tensors[found], weights[found], tol)
    return means, found


def modes_of(tensors: NDArray, present: NDArray, means: NDArray) -> tuple[NDArray, NDArray]:
    r"""Do a principal geodesic analysis of each set of tensors.

    The modes are the eigenvectors of :math:`\frac1N \sum_i u_i u_i^T`, where u holds the
    orthonormal coordinates of a tensor's logarithm at the mean.

    Parameters
    ----------
    tensors : array-like, shape=[n_sets, n, 3, 3]
        Tensors.
    present : array-like, shape=[n_sets, n]
        Which of them count. Each set has at least one.
    means : array-like, shape=[n_sets, 3, 3]
        Their means.

    Returns
    -------
    variances : array-like, shape=[n_sets, 6]
        Variance of each mode, in falling order.
    modes : array-like, shape=[n_sets, 6, 3, 3]
        Unit tangent vectors at the means, each with its largest entry positive.
    """
    rows, columns = np.triu_indices(3)
    axes = np.zeros((6, 3, 3))
    axes[range(6), rows, columns] = axes[range(6), columns, rows] = 1
    axes /= np.linalg.norm(axes, axis=(1, 2), keepdims=True)
    factors = np.linalg.cholesky(means)[:, None]
    basis, dual = (turn(axes, m).reshape(-1, 6, 9) for m in (factors, np.linalg.inv(factors).mT))

    tensors = np.where(present[..., None, None], tensors, means[:, None])
    u = METRIC.log(tensors, means[:, None]).reshape(*present.shape, 9) @ dual.mT
    variances, vectors = np.linalg.eigh(u.mT @ u / present.sum(axis=1)[:, None, None])
    modes = vectors.mT[:, ::-1] @ basis
    modes *= np.sign(np.take_along_axis(modes, np.abs(modes).argmax(axis=2, keepdims=True), 2))
    return variances[:, ::-1].clip(0), modes.reshape(-1, 6, 3, 3)
