"""Grey-level images, read in world coordinates."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.surface.grids import (
    CORNERS,
    affine_of,
    as_pair,
    check_affine,
    indices_of,
    transform,
)


def _interpolation(fill: float | None) -> dict[str, Any]:
    mode = "nearest" if fill is None else "constant"
    return {"output": np.float32, "order": 1, "mode": mode, "cval": fill or 0.0}


def overlap(a: NDArray, b: NDArray) -> float:
    """Compute the Dice of two masks, or of chances and a mask. Two empty ones give 0."""
    return float(2 * np.sum(a * b) / max(a.sum() + b.sum(), 1))


class Image(NamedTuple):
    """Values on a grid [i, j, k], and the matrix that takes its indices to the world."""

    values: NDArray
    affine: NDArray

    @property
    def sides(self) -> NDArray:
        """Sides of a voxel, shape [3]."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def corners(self) -> NDArray:
        """Outer corners of the image in the world, shape [8, 3]."""
        return transform(self.affine, CORNERS * self.values.shape - 0.5)

    @property
    def centres(self) -> NDArray:
        """Centres of the voxels in the world, shape [i, j, k, 3]."""
        return transform(self.affine, np.moveaxis(np.indices(self.values.shape), 0, -1))

    def contains(self, points: NDArray) -> NDArray:
        """Tell which world points [..., 3] lie in a voxel."""
        shape = np.array(self.values.shape)
        return (np.abs(indices_of(self.affine, points) - (shape - 1) / 2) <= shape / 2 + 1e-6).all(
            axis=-1
        )

    def at(self, points: NDArray, fill: float | None = None) -> NDArray:
        """Interpolate at world points [..., 3]. Beyond the border is `fill`, or else its value."""
        indices = np.moveaxis(indices_of(self.affine, points), -1, 0)
        return ndimage.map_coordinates(self.values, indices, **_interpolation(fill))

    def resample(
        self, shape: tuple[int, ...], affine: NDArray, fill: float | None = None
    ) -> NDArray:
        """Do the same at the voxels of another grid."""
        mapping = np.linalg.solve(self.affine, affine)
        return ndimage.affine_transform(self.values, mapping, 0, shape, **_interpolation(fill))

    def around(self, points: NDArray) -> "Image":
        """Crop to the box that holds world points [n_points, 3]. At least one voxel is left."""
        indices, last = indices_of(self.affine, points), np.array(self.values.shape) - 1
        low = np.floor(indices.min(axis=0)).clip(0, last).astype(int)
        high = np.ceil(indices.max(axis=0)).clip(0, last).astype(int) + 1
        values = self.values[tuple(map(slice, low, high))]
        return Image(values, self.affine @ affine_of(np.eye(3), low))

    def coarsened(self, spacing: float) -> "Image":
        """Take out the detail that a grid of this spacing would alias, and darken any NaN."""
        values = np.array(self.values, np.float32, order="C")
        if not (finite := np.isfinite(values)).all():
            values[~finite] = values[finite].min() if finite.any() else 0
        ratios = np.minimum(spacing / self.sides, values.shape)
        widths, strides = 0.3 * np.sqrt(np.maximum(ratios**2 - 1, 0)), (ratios // 2).clip(1)
        values = ndimage.gaussian_filter(values, widths, mode="nearest")
        kept = values[tuple(slice(None, None, int(stride)) for stride in strides)]
        return Image(np.ascontiguousarray(kept), self.affine @ affine_of(np.diag(strides)))


def as_image(case: Any) -> Image:
    """Turn an array, a pair ``(array, affine)``, a nibabel image or a function for one into one."""
    case = case() if callable(case) else case
    if isinstance(case, str | os.PathLike):
        raise TypeError("The segmenter opens no files: use io.load, or study.segment.")
    values, affine = as_pair(case)
    values = np.asarray(values)
    if values.ndim < 3 or values.size != np.prod(values.shape[:3]) or min(values.shape[:3]) < 2:
        raise ValueError(f"an image has three dimensions, but its shape is {values.shape}")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"an image holds one real number a voxel, but its type is {values.dtype}")
    return Image(values.reshape(values.shape[:3]), check_affine(affine))


def check_match(image: Image, labels: Image) -> None:
    """Refuse a label map whose voxels are not the image's. The order of their axes may differ."""
    shapes = [" x ".join(map(str, each.values.shape)) for each in (image, labels)]
    if sorted(image.values.shape) != sorted(labels.values.shape):
        raise ValueError(
            f"the image and the label map do not match: {shapes[0]} against {shapes[1]} voxels"
        )
    gaps = np.linalg.norm(image.corners[:, None] - labels.corners, axis=-1).min(axis=1)
    if gaps.max() > 0.1 * image.sides.min():
        raise ValueError(
            "the image and the label map do not match: their headers put them in different "
            f"places, with corners up to {gaps.max():.3g} mm apart"
        )
