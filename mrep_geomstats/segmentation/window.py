"""The grid, fixed to the model, through which images are seen."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.fitting.cloud import Samples
from mrep_geomstats.segmentation.image import Image
from mrep_geomstats.segmentation.network import STRIDE
from mrep_geomstats.surface import Mesh, rasterise
from mrep_geomstats.surface.grids import affine_of, scale_of, transform

N_VOXELS = 40_000
# For an object of unit volume: the window's margin, the depth of the surroundings that count as
# the object's appearance, and how far the window may move within a crop.
MARGIN, COLLAR, PLAY = 0.36, 0.27, 0.3
DEPTHS = np.linspace(-0.2, 0.2, 7)  # of the profiles across the boundary
BRIGHTEST = 3.0  # standard intensities are clipped to this, on both sides


class Window:
    """A box of about 40,000 voxels around the mean shape.

    A pose is a matrix [4, 4] that takes the model's frame to the world.

    Parameters
    ----------
    near : array-like of bool, shape=[i, j, k]
        The voxels of the mean shape and of its close surroundings.
    affine : array-like, shape=[4, 4]
        Takes their indices to the model's frame.

    Attributes
    ----------
    shape : tuple of 3 ints
        Size of the grid.
    spacing : float
        Mean side of its voxels.
    """

    def __init__(self, near: NDArray, affine: NDArray) -> None:
        self.near, self.affine = near, affine
        self.shape, self.spacing = near.shape, scale_of(affine)

    @classmethod
    def around(cls, surface: Mesh) -> Self:
        """Make the window of a mean shape, which is given in the model's frame."""
        low, high = surface.vertices.min(axis=0) - MARGIN, surface.vertices.max(axis=0) + MARGIN
        counts = (high - low) * (N_VOXELS / np.prod(high - low)) ** (1 / 3)
        shape = tuple(STRIDE * max(1, round(count / STRIDE)) for count in counts)
        sides = (high - low) / shape
        affine = affine_of(np.diag(sides), low + sides / 2)
        outside = ~rasterise(surface, shape, affine)
        return cls(ndimage.distance_transform_edt(outside, sides) < COLLAR, affine)

    def crop(self, image: Image, pose: NDArray) -> Image:
        """Keep what the window can see from near a pose, at no more detail than it can hold."""
        corners = Image(self.near, self.affine).corners
        corners = transform(pose, corners + PLAY * np.sign(corners))
        return image.around(corners).coarsened(scale_of(pose) * self.spacing)

    def view(self, image: Image, pose: NDArray) -> NDArray:
        """Resample an image in the window, at a pose, in standard intensities."""
        return self.standardise(image.resample(self.shape, pose @ self.affine))

    def standardise(self, patch: NDArray) -> NDArray:
        """Take the unit and the zero of intensity from the object's surroundings in a view."""
        low, middle, high = np.percentile(patch[self.near][::3], [10, 50, 90]).tolist()
        spread = (high - low) / 2.5 or float(patch.std(dtype=float)) or 1.0
        return np.clip((patch - middle) / spread, -BRIGHTEST, BRIGHTEST)

    def profiles(self, patch: NDArray, surface: Samples) -> NDArray:
        """Read a view along the normals of a surface, shape [n_depths, n_samples]."""
        smooth = Image(ndimage.gaussian_filter(patch, 0.8), self.affine)
        return smooth.at(surface.points + DEPTHS[:, None, None] * surface.normals)
