"""Single curves: projection onto them, rigid matching, and the names of their ends."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mrep_geomstats.learning import procrustes
from mrep_geomstats.learning.procrustes import nearest_rotation
from mrep_geomstats.surface.mesh import unit

_SIDES = ("left", "right"), ("posterior", "anterior"), ("inferior", "superior")
# Breaks the tie on a diagonal, which rounding would otherwise decide.
_PREFERENCE = np.array([1.06, 1.03, 1.0])
# Ratio of the second moment of two curves to the first, below which they are too straight
# to show a turn about their length. It is that of an arc of about 25 degrees.
_STRAIGHT = 3e-3


def project(points: NDArray, curve: NDArray, arc_length: NDArray) -> tuple[NDArray, NDArray]:
    """Find the plane normal to a curve in which each point lies.

    Parameters
    ----------
    points : array-like, shape=[..., 3]
        Points.
    curve : array-like, shape=[n, 3]
        At least two points along the curve, which goes straight on beyond its ends.
    arc_length : array-like, shape=[n]
        Their arc lengths, rising.

    Returns
    -------
    arc_length : array-like, shape=[...]
        Arc length of each point's plane.
    distance : array-like, shape=[...]
        Distance to the curve within that plane.
    """
    nearest = KDTree(curve).query(points)[1]
    offsets, tangents = points - curve[nearest], tangents_of(curve)[nearest]
    along = np.vecdot(offsets, tangents)
    across = np.linalg.norm(offsets - along[..., None] * tangents, axis=-1)
    return arc_length[nearest] + along, across


def tangents_of(curve: NDArray) -> NDArray:
    """Return the unit tangents [n, 3] of a curve [n, 3]."""
    return unit(np.gradient(curve, axis=0))


def best_rotation(moments: NDArray) -> NDArray:
    r"""Find the rotation that best takes one centred curve x to another, y.

    This is the Procrustes rotation, except that between nearly straight curves, where noise
    would decide the turn about their length, it is the smallest rotation that makes them parallel.

    Parameters
    ----------
    moments : array-like, shape=[..., 3, 3]
        The matrix :math:`\sum_k y_k x_k^T`. If it is zero, the rotation is the identity.

    Returns
    -------
    rotation : array-like, shape=[..., 3, 3]
        The rotation.
    """
    left, sizes, right = np.linalg.svd(moments + 1e-12 * np.eye(3))
    y, x = left[..., :, :1], right[..., :1, :].mT
    halfway = unit((x + y).mT).mT
    smallest = np.eye(3) - 2 * halfway @ halfway.mT + 2 * y @ x.mT
    doubt = (_STRAIGHT * sizes[..., 0] - sizes[..., 1]).clip(0) + 1e-12
    return nearest_rotation(moments + doubt[..., None, None] * smallest)


def rigid_motion(curve: NDArray, target: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Return the R and t for which R x + t best takes points [n, 3] to targets, by weights [n]."""
    return procrustes.rigid_motion(curve, target, weights, best_rotation)


def main_axis(chord: NDArray) -> int:
    """Return the world axis along which the ends of a curve differ most."""
    return int((_PREFERENCE * np.abs(chord)).argmax())


def end_names(curve: NDArray) -> tuple[str, str]:
    """Name the first and the last point of a curve [n, 3] in RAS, such as left and right."""
    chord = curve[-1] - curve[0]
    low, high = _SIDES[axis := main_axis(chord)]
    return (low, high) if chord[axis] >= 0 else (high, low)


def core(counts: NDArray) -> slice:
    """Return the stretch of a bundle that a quarter of its fibres reach, from counts [n]."""
    dense = np.flatnonzero(counts >= counts.max() / 4)
    return slice(dense[0], dense[-1] + 1) if len(dense) > 1 else slice(0, len(counts))
