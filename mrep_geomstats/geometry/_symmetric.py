"""Symmetric 3 x 3 matrices in closed form, entry by entry, for large batches.

A batch is a list of six arrays: xx, yy, zz, xy, xz, yz. A lower triangular matrix is listed in the
same way. Every step is then an operation on whole arrays, with no loop over matrices.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import geomstats.backend as gs

from mrep_geomstats.geometry._arrays import Array, as_array

Entries = Sequence[Array]

#: Matrices worked on at a time, so that the intermediate arrays stay in the processor's cache.
BLOCK = 8192
# Eigenvalues are held this far apart, relative to the scale on which a function of them bends.
# That changes its value by the square, a rounding error, and keeps its derivative right.
_GAP = 1e-8


def entries_of(matrix: Array) -> Entries:
    """List the entries of the symmetric part of matrices of shape [..., 3, 3]."""
    diagonal = [1.0 * matrix[..., i, i] for i in range(3)]
    return diagonal + [
        0.5 * (matrix[..., i, j] + matrix[..., j, i]) for i, j in ((0, 1), (0, 2), (1, 2))
    ]


def matrix_of(a: Entries) -> Array:
    """Assemble matrices of shape [..., 3, 3]."""
    rows = gs.stack([a[k] for k in (0, 3, 4, 3, 1, 5, 4, 5, 2)])
    return gs.reshape(gs.moveaxis(rows, 0, -1), (*rows.shape[1:], 3, 3))


def blockwise(function: Callable[..., Array], *matrices: Array) -> Array:
    """Apply a function of entries to matrices of shape [..., 3, 3], which are broadcast."""
    matrices = tuple(map(as_array, matrices))
    for matrix in matrices:
        if tuple(matrix.shape[-2:]) != (3, 3):
            raise ValueError(f"Expected tensors of shape [..., 3, 3], got {tuple(matrix.shape)}.")
    batch = gs.broadcast_arrays(*(gs.empty((*m.shape[:-2], 0)) for m in matrices))[0].shape[:-1]

    def flat(matrix: Array) -> Array:
        if matrix.ndim > 2 and matrix.shape[:-2] != batch:
            matrix = matrix + gs.zeros((*batch, 1, 1))
        return matrix if matrix.ndim == 2 else gs.reshape(matrix, (-1, 3, 3))

    def block(matrix: Array, start: int) -> Entries:
        matrix = matrix if matrix.ndim == 2 else matrix[start : start + BLOCK]
        return entries_of(matrix if matrix.dtype == gs.float64 else gs.cast(matrix, gs.float64))

    flats = [flat(matrix) for matrix in matrices]
    parts = [
        function(*(block(matrix, start) for matrix in flats))
        for start in range(0, max(math.prod(batch), 1), BLOCK)
    ]
    if not batch:
        return parts[0]
    return gs.reshape(gs.concatenate(parts), (*batch, *parts[0].shape[1:]))


def trace(a: Entries) -> Array:
    """Compute tr(A)."""
    return a[0] + a[1] + a[2]


def inner(a: Entries, b: Entries) -> Array:
    """Compute tr(A B)."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + 2 * (a[3] * b[3] + a[4] * b[4] + a[5] * b[5])


def deviator(a: Entries) -> Entries:
    """Compute A - tr(A) I / 3, from differences, so that its trace is zero however small it is."""
    x, y = (a[0] - a[2]) * (1 / 3), (a[1] - a[2]) * (1 / 3)
    return [2 * x - y, 2 * y - x, -(x + y), *a[3:]]


def plus_identity(a: Entries, factor: Array) -> Entries:
    """Compute A + factor I."""
    return [a[0] + factor, a[1] + factor, a[2] + factor, *a[3:]]


def positive(value: Array) -> Array:
    """Pass on a pivot or an eigenvalue, if it shows a positive definite matrix."""
    if not (value > 0).all():
        raise ValueError("A tensor is not finite and positive definite, to working precision.")
    return value


def cholesky(a: Entries) -> Entries:
    """Find the lower triangular L with A = L L^T."""
    xx = gs.sqrt(positive(a[0]))
    yx, zx = a[3] / xx, a[4] / xx
    yy = gs.sqrt(positive(a[1] - yx * yx))
    zy = (a[5] - zx * yx) / yy
    return [xx, yy, gs.sqrt(positive(a[2] - zx * zx - zy * zy)), yx, zx, zy]


def inverse_lower(lower: Entries) -> Entries:
    """Invert a lower triangular matrix."""
    xx, yy, zz = 1 / lower[0], 1 / lower[1], 1 / lower[2]
    yx = -lower[3] * xx * yy
    return [xx, yy, zz, yx, -(lower[4] * xx + lower[5] * yx) * zz, -lower[5] * yy * zz]


def congruent(a: Entries, lower: Entries) -> Entries:
    """Compute L A L^T for a lower triangular L."""
    xx, yy, zz, yx, zx, zy = lower
    p, q = yx * a[0] + yy * a[3], yx * a[3] + yy * a[1]
    u = zx * a[0] + zy * a[3] + zz * a[4]
    v = zx * a[3] + zy * a[1] + zz * a[5]
    w = zx * a[4] + zy * a[5] + zz * a[2]
    return [
        xx * xx * a[0],
        p * yx + q * yy,
        u * zx + v * zy + w * zz,
        p * xx,
        u * xx,
        u * yx + v * yy,
    ]


class _Split(NamedTuple):
    """A = lone P + middle (I - P) + C, where C has the eigenvalues 0, half_gap and -half_gap."""

    lone: Array
    middle: Array
    half_gap: Array
    projector: Entries
    rest: Entries


def _split(a: Entries, least_gap: Callable[[Array], Array]) -> _Split:
    """Split off the eigenvalue that is farthest from the other two.

    It is a simple root of the characteristic polynomial, so it and its projector are found to
    full precision. The gap between the other two is then a norm, and not the root of a
    difference, which would lose half of the digits where they meet.
    """
    centre, b = trace(a) * (1 / 3), deviator(a)
    x, y, z, xy, xz, yz = b
    xy2, xz2, yz2 = xy * xy, xz * xz, yz * yz
    adjugate = [y * z - yz2, x * z - xz2, x * y - xy2]
    adjugate += [xz * yz - xy * z, xy * yz - xz * y, xy * xz - yz * x]
    # The eigenvalues of B are `size` times the roots of t^3 - 3 t - 2 r, with |r| <= 1.
    size2 = least_gap(centre) ** 2 - trace(adjugate) * (1 / 3)
    size = gs.sqrt(size2)
    r = (x * adjugate[0] + xy * adjugate[3] + xz * adjugate[4]) / (2 * size * size2)
    sign = 1.0 - 2.0 * (r < 0)
    r = sign * r
    t = math.sqrt(3) + r * (0.3206 - 0.0527 * r)
    for _ in range(3):  # Newton's steps, from three digits
        t2 = t * t
        t = (t * t2 + r) / (1.5 * t2 - 1.5)
    root = sign * size * t

    # P is the adjugate of B - root I, over its trace.
    p = plus_identity([c + root * e for c, e in zip(adjugate, b, strict=True)], root * root)
    scale = 1 / trace(p)
    p = [scale * e for e in p]
    half, excess = 0.5 * root, 1.5 * root
    rest = plus_identity([e - excess * c for e, c in zip(b, p, strict=True)], half)
    middle = centre - half
    half_gap = gs.sqrt(0.5 * inner(rest, rest) + least_gap(middle) ** 2)
    return _Split(centre + root, middle, half_gap, p, rest)


def eigenvalues(a: Entries) -> Entries:
    """List the three eigenvalues, in no order."""
    lone, middle, half_gap, _, _ = _split(a, lambda _: 1e-60)
    return [lone, middle + half_gap, middle - half_gap]


def _apply(function: Callable[[Array], Array], split: _Split) -> Entries:
    """Compute f(A) = f(lone) P + (mean of f on the pair) (I - P) + (its slope there) C."""
    lone, middle, half_gap, projector, rest = split
    upper, lower = function(middle + half_gap), function(middle - half_gap)
    level, slope = 0.5 * (upper + lower), (upper - lower) / (2 * half_gap)
    jump = function(lone) - level
    return plus_identity(
        [jump * p + slope * c for p, c in zip(projector, rest, strict=True)], level
    )


def logm(a: Entries) -> Entries:
    """Compute the logarithm of positive definite matrices."""
    return _apply(lambda x: gs.log(positive(x)), _split(a, lambda x: _GAP * x + 1e-60))


def expm(a: Entries) -> Entries:
    """Compute the exponential."""
    return _apply(gs.exp, _split(a, lambda _: _GAP))
