"""The matrices [4, 4] that take the indices of a grid of voxels to the world."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: The corners of the unit cube, shape [8, 3].
CORNERS = np.array(list(product((0, 1), repeat=3)))


def affine_of(linear: NDArray, shift: NDArray | float = 0.0) -> NDArray:
    """Build the matrix [4, 4] that takes p to ``linear @ p + shift``."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix


def transform(matrix: NDArray, points: NDArray) -> NDArray:
    """Apply an affine matrix [4, 4] to points [..., 3]."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def indices_of(affine: NDArray, points: NDArray) -> NDArray:
    """Compute the fractional indices of world points [..., 3]."""
    return (points - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T


def voxel_volume(affine: NDArray) -> float:
    """Return the factor by which an affine matrix changes volumes."""
    return abs(float(np.linalg.det(affine[:3, :3])))


def scale_of(matrix: NDArray) -> float:
    """Return the cube root of :func:`voxel_volume`."""
    return voxel_volume(matrix) ** (1 / 3)


def check_affine(affine: ArrayLike | None) -> NDArray:
    """Return a matrix that can be inverted. None stands for the identity."""
    affine = np.eye(4) if affine is None else np.asarray(affine, dtype=float)
    finite = affine.shape == (4, 4) and np.isfinite(affine).all()
    if not finite or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise ValueError("the voxel-to-world matrix is not an invertible 4 x 4 matrix")
    return affine


def as_pair(image: Any) -> tuple[Any, Any]:
    """Return the values and the matrix of a nibabel image or a pair. A bare array has none."""
    if hasattr(image, "dataobj"):
        return np.asanyarray(image.dataobj), image.affine
    is_pair = isinstance(image, tuple | list) and len(image) == 2
    return (image[0], image[1]) if is_pair else (image, None)
