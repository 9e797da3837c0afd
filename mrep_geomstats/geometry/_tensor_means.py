"""Many weighted intrinsic means of 3 x 3 tensors at once."""

import warnings

import geomstats.backend as gs
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry import _symmetric as sym
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry._symmetric import Entries

MAX_ITER = 500
# Below this, a gradient that has stopped shrinking is the rounding error of thin tensors.
_ROUNDING = 1e-5


def _moments(points: Array, weights: Array, whitener: Entries) -> tuple[Entries, Array]:
    """Average the logarithms of whitened points [6, n, m], and their squared norms."""
    n_rows = max(1, sym.BLOCK // weights.shape[1])
    sums = gs.zeros((7, weights.shape[1]))
    for start in range(0, len(weights), n_rows):
        rows = slice(start, start + n_rows)
        logs = sym.logm(sym.congruent(points[:, rows], whitener))
        terms = gs.stack([*logs, sym.inner(logs, logs)])
        sums = sums + gs.einsum("knm,nm->km", terms, weights[rows])
    return sums[:6], sums[6]


def _by_sample(array: Array) -> Array:
    """Swap the last two axes, in memory too."""
    swapped = gs.moveaxis(array, -1, -2)
    return gs.reshape(gs.flatten(swapped), swapped.shape)


def _columns(array: Array, kept: Array) -> Array:
    """Select along the last axis, which stays last in memory too, unlike with an index."""
    return gs.take(array, kept, axis=array.ndim - 1).reshape((*array.shape[:-1], len(kept)))


def _quick(entries: Entries) -> Entries:
    """Turn the entries of a single matrix into scalars, whose arithmetic is far quicker."""
    return [entry[0] for entry in entries] if len(entries[0]) == 1 else entries


def descend(points: Array, weights: Array, tol: float) -> Array:
    """Find the means [m, 3, 3] of points [m, n, 3, 3], with weights [m, n] that sum to one.

    The determinant is a flat factor of the space, which one whole step gets right. On the rest,
    the Hessian lies between 1 and the mean of x coth x <= sqrt(1 + x^2), where 2 x^2 is at most
    a point's squared distance. Within what that allows, the step is Barzilai and Borwein's.
    """
    points, weights = _by_sample(gs.stack(sym.entries_of(points))), _by_sample(weights)
    if not gs.all(weights > 0):
        identity = gs.array([1.0, 1, 1, 0, 0, 0])[:, None, None]
        points = gs.where(weights > 0, points, identity)
    means = gs.einsum("knm,nm->km", points, weights)
    active, size, last_norm = gs.arange(means.shape[1]), 1.0, float("inf")
    last = gs.zeros_like(means)
    for _ in range(MAX_ITER):
        factor = sym.cholesky(_quick(_columns(means, active)))
        gradient, variance = _moments(points, weights, sym.inverse_lower(factor))
        shape, steepest = sym.deviator(gradient), gs.sqrt(1 + variance / 2)
        curvature = (1 - sym.inner(shape, last) / (sym.inner(last, last) + 1e-60)) / size
        size = 1 / gs.clip(curvature, gs.maximum(steepest / 1.8, 1.0), steepest)
        step = sym.plus_identity([size * e for e in shape], sym.trace(gradient) / 3)
        moved = sym.congruent(sym.expm(_quick(step)), factor)
        means[:, active] = gs.stack(moved).reshape((6, -1))

        norm = gs.sqrt(sym.inner(gradient, gradient))
        error = norm * gs.minimum(steepest - 1, 1.0)
        (kept,) = gs.where((error > tol) & ((norm < last_norm) | (norm > _ROUNDING)))
        if not len(kept):
            break
        if len(kept) < len(active):
            points, weights = _columns(points, kept), _columns(weights, kept)
        active, size, last_norm = active[kept], size[kept], norm[kept]
        last = _columns(gs.stack(shape), kept)
    else:
        message = f"{len(active)} mean(s) did not converge in {MAX_ITER} steps."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return sym.matrix_of(means)
