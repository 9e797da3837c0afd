"""One closed surface around figures that overlap."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import marching_cubes

from mrep_geomstats.surface.grids import affine_of, transform
from mrep_geomstats.surface.mesh import Mesh
from mrep_geomstats.surface.raster import rasterise

MAX_VOXELS = 4_000_000


def _distances(mesh: Mesh, shape: tuple[int, ...], affine: NDArray, reach: int) -> NDArray:
    """Sample the signed distance to a surface, in voxels, cut off at `reach` of them."""
    inside = rasterise(mesh, shape, affine)
    window = 2 * reach + 1
    near = ndimage.maximum_filter(inside, window) & ~ndimage.minimum_filter(inside, window)
    distances = np.full(shape, float(reach))
    points = transform(affine, np.argwhere(near))
    distances[near] = np.minimum(np.abs(mesh.signed_distance(points)) / affine[0, 0], reach)
    return np.where(inside, -distances, distances)


def _smooth_minimum(a: NDArray, b: NDArray, width: float) -> NDArray:
    return np.minimum(a, b) - np.maximum(width - np.abs(a - b), 0) ** 2 / (4 * width)


def blend(meshes: Sequence[Mesh], indentations: Sequence[bool], width: float) -> Mesh:
    r"""Add each solid to those before it, or cut it out of them, and round the seams.

    The result is the zero level of a smooth minimum of signed distances,

    .. math:: \min(a, b) - \max(w - |a - b|, 0)^2 / (4 w),

    which differs from the plain one only where both surfaces are within about w.

    Parameters
    ----------
    meshes : sequence of Mesh
        Closed surfaces, parents before their children.
    indentations : sequence of bool
        Whether each is cut out. The first is not.
    width : float
        Width w of the seams. The grid's step is half of it.

    Returns
    -------
    surface : Mesh
        Closed and wound outward.
    """
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    step = max(width / 2, ((high - low + 4 * width).prod() / MAX_VOXELS) ** (1 / 3))
    shape = tuple(np.ceil((high - low) / step).astype(int) + 7)
    affine = affine_of(step * np.eye(3), low - 3 * step)
    total, *others = (_distances(mesh, shape, affine, reach=3) for mesh in meshes)
    for distances, cut in zip(others, indentations[1:], strict=True):
        sign = -1 if cut else 1
        total = sign * _smooth_minimum(sign * total, distances, width / step)
    if total.min() >= 0:
        raise ValueError("The indentations leave nothing of the object.")
    # A value of almost zero would put several vertices in one place.
    total = np.where(np.abs(total) < 1e-3, 1e-3, total)
    points, faces, _, _ = marching_cubes(total, 0.0)
    return Mesh(transform(affine, points), faces).wound_outward()
