"""The smooth boundary of a mask, traced the same way however the mask was stored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import polar
from skimage.measure import block_reduce, marching_cubes

from mrep_geomstats.surface import Mesh

# Width, in voxels, of the Gaussian that takes the staircase off a mask.
SMOOTHING = 0.6
# A mask with many more voxels than this is traced on blocks of them.
ENOUGH_VOXELS = 40_000
# Voxels repeated into blocks show their grid only if it is still fine beside the object.
MIN_BLOCKS = 200


class Outline(NamedTuple):
    """A boundary in a frame of its own. A point p is at ``origin + scale * axes @ p`` in the world.

    The mesh and the volume are equal, to the last digit, for any order of the mask's axes and
    after any similarity or reflection of the world. So a fit cannot depend on those.
    """

    mesh: Mesh  # wound outward
    volume: float  # of the voxels
    origin: NDArray
    axes: NDArray  # orthogonal, and possibly a reflection
    scale: float

    def in_world(self) -> Mesh:
        """Return the mesh in world coordinates, wound outward."""
        faces = self.mesh.faces if np.linalg.det(self.axes) > 0 else self.mesh.faces[:, ::-1]
        return Mesh(self.origin + self.scale * self.mesh.vertices @ self.axes.T, faces)


def _in_standard_order(mask: NDArray, affine: NDArray) -> tuple[NDArray, NDArray]:
    """Crop a mask, undo any repetition of its slices, and order its axes by its content."""
    affine, ranks = affine.copy(), []
    for axis in range(3):
        slices = np.moveaxis(mask, axis, 0)
        changes = 1 + np.flatnonzero((slices[1:] != slices[:-1]).any(axis=(1, 2)))
        step = int(np.gcd.reduce(np.diff(changes)))
        if len(changes) < 6 or np.count_nonzero(mask) < MIN_BLOCKS * step:
            step = 1
        slices = slices[changes[0] : changes[-1] : step]
        affine[:, 3] += (changes[0] + (step - 1) / 2) * affine[:, axis]
        affine[:, axis] *= step
        profile = slices.sum(axis=(1, 2)).tolist()
        if profile < profile[::-1]:
            affine[:, 3] += (len(slices) - 1) * affine[:, axis]
            affine[:, axis] *= -1
            slices, profile = slices[::-1], profile[::-1]
        mask = np.moveaxis(slices, 0, axis)
        ranks.append(np.divide(profile, sum(profile)).tolist())
    order = sorted(range(3), key=ranks.__getitem__)
    return np.ascontiguousarray(mask.transpose(order)), affine[:, [*order, 3]]


def trace(mask: NDArray, affine: NDArray) -> Outline:
    """Find the half level set of a lightly smoothed mask.

    Parameters
    ----------
    mask : array-like of bool, shape=[i, j, k]
        An object that does not touch the border.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to world coordinates.

    Returns
    -------
    outline : Outline
        Its boundary.
    """
    mask, affine = _in_standard_order(mask, affine)
    axes, voxel = polar(affine[:3, :3])
    scale = voxel.max()
    # Files hold the matrix in single precision, whose errors must not pass for a shape.
    voxel = np.rint(voxel / scale * 2**16) / 2**16 + 0.0
    volume = np.count_nonzero(mask) * float(np.linalg.det(voxel))

    sides = np.linalg.norm(voxel, axis=0)
    blocks = ((volume / ENOUGH_VOXELS) ** (1 / 3) / sides).astype(int).clip(1)
    shares = block_reduce(mask, tuple(blocks), np.mean, func_kwargs={"dtype": np.float32})
    # Along finely sampled axes the width grows towards that of the coarsest one, so that
    # resampling changes little, but it stays small beside the object.
    common = min(SMOOTHING * sides.max(), 0.045 * volume ** (1 / 3))
    widths = np.maximum(SMOOTHING, common / (sides * blocks))
    smooth = ndimage.gaussian_filter(np.pad(shares, 1), widths, mode="constant")
    if smooth.max() <= 0.55:
        raise ValueError("the object is too thin for its voxels to show its shape")
    vertices, faces, _, _ = marching_cubes(smooth, 0.5)
    mesh = Mesh(((vertices - 1) * blocks + (blocks - 1) / 2) @ voxel.T, faces)
    return Outline(mesh.wound_outward(), volume, affine[:3, 3], axes, scale)
