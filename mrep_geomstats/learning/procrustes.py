"""Least-squares rotations between sets of corresponding points."""

import numpy as np
from numpy.typing import NDArray


def nearest_rotation(matrix: NDArray) -> NDArray:
    r"""Find the rotation R that maximises :math:`tr(R^T M)`.

    With :math:`M = \sum_k y_k x_k^T`, it is the one that best takes each x to its y.

    Parameters
    ----------
    matrix : array-like, shape=[..., 3, 3]
        The matrix M.

    Returns
    -------
    rotation : array-like, shape=[..., 3, 3]
        A rotation, never a reflection.
    """
    left, _, right = np.linalg.svd(matrix)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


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
