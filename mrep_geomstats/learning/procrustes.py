"""Least-squares motions between sets of corresponding points."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray


def nearest_rotation(matrix: NDArray) -> NDArray:
    r"""Find the rotation R that maximises :math:`tr(R^T M)`.

    With :math:`M = \sum_k y_k x_k^T`, it is the one that best takes each x to its y.

    Parameters
    ----------
    matrix : array-like, shape=[..., dim, dim]
        The matrix M.

    Returns
    -------
    rotation : array-like, shape=[..., dim, dim]
        A rotation, never a reflection.
    """
    left, _, right = np.linalg.svd(matrix)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rigid_motion(
    points: NDArray,
    targets: NDArray,
    weights: NDArray | None = None,
    rotation_of: Callable[[NDArray], NDArray] = nearest_rotation,
) -> tuple[NDArray, NDArray]:
    r"""Find the R and t that minimise :math:`\sum_k w_k |R x_k + t - y_k|^2`.

    Parameters
    ----------
    points, targets : array-like, shape=[n_points, dim]
        The x and the y.
    weights : array-like, shape=[n_points]
        The w, equal by default.
    rotation_of : callable
        Takes the matrix of :func:`nearest_rotation` to the rotation.

    Returns
    -------
    rotation : array-like, shape=[dim, dim]
        R.
    translation : array-like, shape=[dim]
        t.
    """
    weights = np.ones(len(points)) if weights is None else weights
    centre, goal = (np.average(each, axis=0, weights=weights) for each in (points, targets))
    rotation = rotation_of((targets - goal).T * weights @ (points - centre))
    return rotation, goal - rotation @ centre


def similarity(points: NDArray, targets: NDArray) -> tuple[NDArray, NDArray]:
    """Scale points to the size of their targets, and move them rigidly there.

    Parameters
    ----------
    points, targets : array-like, shape=[n_points, dim]
        Corresponding points.

    Returns
    -------
    linear : array-like, shape=[dim, dim]
        The rotation times the scale.
    translation : array-like, shape=[dim]
        What is added after it.
    """
    scale = np.sqrt(targets.var(axis=0).sum() / points.var(axis=0).sum())
    rotation, translation = rigid_motion(scale * points, targets)
    return scale * rotation, translation


def generalised_procrustes(points: NDArray, max_iter: int = 20) -> NDArray:
    """Find the rotations that bring centred sets of points closest to their mean.

    Parameters
    ----------
    points : array-like, shape=[n_sets, n_points, 3]
        Corresponding points.
    max_iter : int
        Most updates of the mean.

    Returns
    -------
    rotations : array-like, shape=[n_sets, 3, 3]
        Rotation of each set.
    """
    mean = points[0]
    for _ in range(max_iter):
        rotations = nearest_rotation(mean.T @ points)
        previous, mean = mean, np.mean(points @ rotations.mT, axis=0)
        if np.linalg.norm(mean - previous) <= 1e-2 * np.linalg.norm(mean):
            break
    return rotations
