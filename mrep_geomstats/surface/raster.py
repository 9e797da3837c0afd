"""From closed surfaces to voxels."""

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.surface.grids import indices_of
from mrep_geomstats.surface.mesh import Mesh

# Rays are shifted by a hair, so that none passes exactly through an edge of a gridded mesh.
_NUDGE = np.array([1.1e-7, 2.3e-7, 3.7e-7]) * np.pi


def rasterise(mesh: Mesh, shape: tuple[int, ...], affine: NDArray, axis: int = 2) -> NDArray:
    """Mark the voxels whose centres lie inside a closed surface.

    A centre is inside if the surface crosses a ray from it an odd number of times, so the
    winding of the triangles does not matter.

    Parameters
    ----------
    mesh : Mesh
        Closed surface, in world coordinates. It may reach beyond the grid.
    shape : tuple of 3 ints
        Size of the grid.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to world coordinates.
    axis : int
        Grid axis along which the rays run.

    Returns
    -------
    mask : array-like of bool, shape=`shape`
        The inside.
    """
    order = [*(other for other in range(3) if other != axis), axis]
    size = np.array(shape)[order]
    vertices = indices_of(affine, mesh.vertices)[:, order]
    corners = (vertices + _NUDGE).take(mesh.faces.T, axis=0)

    # List the rays that pass through each triangle's bounding box.
    first = np.ceil(corners[..., :2].min(axis=0)).clip(0, size[:2]).astype(int)
    counts = np.ceil(corners[..., :2].max(axis=0)).clip(0, size[:2]).astype(int) - first
    n_rays = counts[:, 0] * counts[:, 1]
    face = np.arange(len(n_rays)).repeat(n_rays)
    rank = np.arange(len(face)) - (n_rays.cumsum() - n_rays)[face]
    rays = first[face] + np.stack(np.divmod(rank, counts[face, 1]), axis=1)

    x, y = np.moveaxis(corners[:, face, :2] - rays, -1, 0)
    weights = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
    hit = (weights > 0).all(axis=0) | (weights < 0).all(axis=0)
    depths = (weights * corners[:, face, 2]).sum(axis=0)[hit] / weights.sum(axis=0)[hit]

    toggles = np.zeros((size[0], size[1], size[2] + 1), dtype=np.uint8)
    np.add.at(toggles, (*rays[hit].T, np.ceil(depths).clip(0, size[2]).astype(int)), 1)
    inside = toggles.cumsum(axis=2, dtype=np.uint8)[..., :-1] & 1
    return np.moveaxis(inside.view(bool), 2, axis)
