"""Many weighted intrinsic means of 3 x 3 tensors at once."""

import warnings

import geomstats.backend as gs
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry import _symmetric as sym
from mrep_geomstats.geometry._symmetric import Entries
from mrep_geomstats.geometry._typing import Array

MAX_ITER = 500
# Below this, a gradient that has stopped shrinking is the rounding error of thin tensors.
_ROUNDING = 1e-5


def _moments(points: Array, weights: Array, whitener: Entries) -> tuple[Entries, Array]:
    """Average the logarithms of whitened points [6, n, m], and their squared norms."""
    n_rows = max(1, 2 * sym.BLOCK // weights.shape[1])
    sums = 0.0
    for start in range(0, len(weights), n_rows):
        rows = slice(start, start + n_rows)
        logs = sym.logm(sym.congruent(points[:, rows], whitener))
        terms = gs.stack([*logs, sym.inner(logs, logs)])
        sums = sums + gs.einsum("knm,nm->km", terms, weights[rows])
    *gradient, variance = sums  # type: ignore[misc]
    return gradient, variance


def _step(gradient: Entries, variance: Array) -> Entries:
    """Scale the gradient by a step that cannot overshoot.

    The determinant is a flat factor of the space, and takes a whole step. On the rest, the
    Hessian lies between 1 and the mean of x coth x <= sqrt(1 + x^2), where 2 x^2 is at most a
    point's squared distance.
    """
    size = 2 / (1 + gs.sqrt(1 + variance / 2))
    return sym.plus_identity([size * e for e in gradient], (1 - size) * sym.trace(gradient) / 3)


def descend(points: Array, weights: Array, tol: float) -> Array:
    """Find the means [m, 3, 3] of points [m, n, 3, 3], with weights [m, n] that sum to one."""
    weights = gs.copy(gs.moveaxis(weights, 0, 1))
    points = gs.stack(sym.entries_of(gs.moveaxis(points, 0, 1)))
    if not gs.all(weights > 0):
        identity = gs.array([1.0, 1, 1, 0, 0, 0])[:, None, None]
        points = gs.where(weights > 0, points, identity)
    means = gs.einsum("knm,nm->km", points, weights)
    active, previous = gs.arange(means.shape[1]), float("inf")
    for _ in range(MAX_ITER):
        factor = sym.cholesky(means[:, active])
        gradient, variance = _moments(points, weights, sym.inverse_lower(factor))
        means[:, active] = gs.stack(sym.congruent(sym.expm(_step(gradient, variance)), factor))
        norm = gs.sqrt(sym.inner(gradient, gradient))
        # The step just taken has shrunk the error by a factor of at most the variance.
        going = (norm * gs.minimum(variance, 1.0) > tol) & ((norm < previous) | (norm > _ROUNDING))
        if not gs.any(going):
            break
        active, previous = active[going], norm[going]
        if not gs.all(going):
            kept = gs.where(going)[0]
            points, weights = gs.take(points, kept, axis=2), gs.take(weights, kept, axis=1)
    else:
        message = f"{len(active)} mean(s) did not converge in {MAX_ITER} steps."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return sym.matrix_of(means)
