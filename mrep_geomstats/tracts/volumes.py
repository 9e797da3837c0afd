"""Volumes of tensors: geodesic interpolation, and statistics across subjects voxel by voxel."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry.tensor_scalars import mean_diffusivity
from mrep_geomstats.learning._validation import in_another_unit
from mrep_geomstats.surface.grids import CORNERS, check_affine, indices_of
from mrep_geomstats.tracts import averages
from mrep_geomstats.tracts.averages import BATCH, METRIC, Exclusions


class TensorVolume:
    """A tensor at each voxel. Those that are zero, NaN or not positive definite are never used.

    Parameters
    ----------
    tensors : array-like, shape=[i, j, k, 3, 3]
        Tensors in world axes. A contiguous array is not copied, so it may be memory-mapped.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to RAS millimetres.
    """

    def __init__(self, tensors: ArrayLike, affine: ArrayLike) -> None:
        self.tensors, self.affine = np.ascontiguousarray(tensors), check_affine(affine)
        if self.tensors.shape[3:] != (3, 3) or not self.tensors.size:
            raise ValueError(f"Expected tensors of shape [i, j, k, 3, 3], got {np.shape(tensors)}.")

    def __repr__(self) -> str:
        return f"TensorVolume({' x '.join(map(str, self.shape))} voxels)"

    @property
    def shape(self) -> tuple[int, ...]:
        """Number of voxels along each axis."""
        return self.tensors.shape[:3]

    @cached_property
    def usable(self) -> NDArray:
        """Which voxels hold a positive definite tensor, shape [i, j, k]."""
        return np.stack([averages.is_usable(layer) for layer in self.tensors])

    @cached_property
    def exclusions(self) -> Exclusions:
        """How many voxels are left out, by cause."""
        layers = map(averages.count_exclusions, self.tensors, self.usable)
        return Exclusions(*map(sum, zip(*layers, strict=True)))

    def _neighbours(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Return the flat indices of the eight voxels around points, and their weights."""
        last = np.array(self.shape) - 1
        indices = indices_of(self.affine, points)
        inside = ((indices >= -0.5) & (indices <= last + 0.5)).all(axis=1)
        fractions, low = np.modf(indices.clip(0, last))
        corners = np.moveaxis(low.astype(int)[:, None] + CORNERS, -1, 0)
        voxels = np.ravel_multi_index(tuple(corners), self.shape, mode="clip")
        x, y, z = np.stack([1 - fractions.T, fractions.T], axis=-1)
        weights = np.einsum("ni,nj,nk->nijk", x, y, z).reshape(-1, 8)
        return voxels, weights * (inside[:, None] & self.usable.ravel()[voxels])

    def interpolate(self, points: ArrayLike) -> tuple[NDArray, NDArray]:
        r"""Interpolate geodesically: the intrinsic mean of eight voxels, with trilinear weights.

        .. math:: D(x) = \arg\min_P \sum_v w_v(x)\, d(P, D_v)^2

        Voxels that cannot be used are left out of the sum.

        Parameters
        ----------
        points : array-like, shape=[..., 3]
            Places in RAS millimetres.

        Returns
        -------
        tensors : array-like, shape=[..., 3, 3]
            Positive definite tensors, and zero where there is none.
        found : array-like, shape=[...]
            False outside the volume's voxels, and where no usable voxel is near.
        """
        points = np.asarray(points, dtype=float)
        if points.shape[-1:] != (3,) or not np.isfinite(points).all():
            raise ValueError(f"Expected finite points of shape [..., 3], got shape {points.shape}.")
        flat = points.reshape(-1, 3)
        tensors, found = np.empty((len(flat), 3, 3)), np.empty(len(flat), dtype=bool)
        for start in range(0, len(flat), BATCH // 8):
            batch = slice(start, start + BATCH // 8)
            voxels, weights = self._neighbours(flat[batch])
            around = self.tensors.reshape(-1, 3, 3).take(voxels, axis=0)
            tensors[batch], found[batch] = averages.blend(around, weights)
        return tensors.reshape(*points.shape, 3), found.reshape(points.shape[:-1])


class VoxelStatistics(NamedTuple):
    """Statistics across subjects. All three are zero where no subject has a usable tensor.

    Attributes
    ----------
    mean : TensorVolume
        The intrinsic mean at each voxel.
    variance : array-like, shape=[i, j, k]
        Mean squared geodesic distance to it.
    n_subjects : array-like, shape=[i, j, k]
        How many subjects count at each voxel.
    """

    mean: TensorVolume
    variance: NDArray
    n_subjects: NDArray


def check_same_grid(volume: TensorVolume, first: TensorVolume, name: str) -> None:
    """Refuse a volume whose voxels are not those of the first."""
    if volume.shape != first.shape or not np.allclose(volume.affine, first.affine, 0, 1e-3):
        raise ValueError(f"{name} is not on the grid of the first volume: register them first.")


def _typical_size(tensors: NDArray) -> float:
    """Return the median diffusivity of a sample of tensors [n, 3, 3], or 0 if none is usable."""
    sample = tensors[:: len(tensors) // 10_000 + 1]
    sample = sample[averages.is_usable(sample)]
    return float(np.median(mean_diffusivity(sample))) if len(sample) else 0.0


def voxelwise_statistics(volumes: Sequence[TensorVolume]) -> VoxelStatistics:
    """Compute the intrinsic mean and the variance of registered subjects, at each voxel.

    The volumes are read a batch of voxels at a time: beyond the result, the memory needed
    depends neither on their size nor on their number.

    Parameters
    ----------
    volumes : sequence of TensorVolume
        One a subject, on one grid, with the tensors turned as the registration turned the tissue.

    Returns
    -------
    statistics : VoxelStatistics
        The mean, the variance and the number of subjects.
    """
    if not len(volumes):
        raise ValueError("There is no volume to average.")
    for index, volume in enumerate(volumes):
        check_same_grid(volume, volumes[0], f"Volume {index}")
    shape, flats = volumes[0].shape, [volume.tensors.reshape(-1, 3, 3) for volume in volumes]
    if (odd := in_another_unit(list(map(_typical_size, flats)), averages.UNIT_GAP)).any():
        raise ValueError(f"Volume {odd.argmax()} {averages.OTHER_UNIT}.")
    size, n_voxels = len(flats[0]), max(1, BATCH // len(flats))
    means, variance, counts = np.empty((size, 3, 3)), np.empty(size), np.empty(size, dtype=np.int32)
    for start in range(0, size, n_voxels):
        batch = slice(start, start + n_voxels)
        tensors = np.stack([flat[batch] for flat in flats], axis=1)
        usable = averages.is_usable(tensors)
        means[batch], _ = averages.blend(tensors, usable)
        voxels, counts[batch] = usable.nonzero()[0], usable.sum(axis=1)
        squares = METRIC.squared_dist(tensors[usable], means[batch][voxels])
        variance[batch] = np.bincount(voxels, squares, len(tensors)) / counts[batch].clip(1)
    mean = TensorVolume(means.reshape(*shape, 3, 3), volumes[0].affine)
    return VoxelStatistics(mean, variance.reshape(shape), counts.reshape(shape))
