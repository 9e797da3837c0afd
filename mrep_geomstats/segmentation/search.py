"""Finding the object in an image, by its mean appearance."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from mrep_geomstats.segmentation.image import Image
from mrep_geomstats.segmentation.window import Window
from mrep_geomstats.surface.grids import CORNERS, affine_of, scale_of, transform

COARSENESS = 2  # side of a cell of the search, in voxels of the window
MAX_CELLS = 2**24
FLAT = 1e-4  # share of the image's variance under which a region counts as blank

#: The usual orientation, and turns of 20 degrees about each axis.
TILTS = Rotation.from_rotvec(0.35 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)]).as_matrix()
#: Turns of 35 degrees about the diagonals, and of 40 about each axis.
LEANS = np.r_[Rotation.from_rotvec(0.35 * (2 * CORNERS - 1)).as_matrix(), TILTS[1:] @ TILTS[1:]]
#: Turns that come within about 25 degrees of any orientation.
TURNS = (Rotation.create_group("O").as_matrix()[:, None] @ TILTS).reshape(-1, 3, 3)


class Candidate(NamedTuple):
    """A pose [4, 4], and the correlation with the mean appearance there."""

    correlation: float
    pose: NDArray


class Search:
    """Normalised cross-correlation with the mean appearance, at every place of one image.

    The grid follows the world's axes, so the way in which the image is stored does not matter.

    Parameters
    ----------
    image : Image
        Where to search.
    atlas : array-like, shape=`window.shape`
        The mean appearance.
    window : Window
        Its grid.
    scale : float
        The object's usual size: the cube root of its volume.
    point : array-like, shape=[3]
        A point of the object, if one is known.
    """

    def __init__(
        self, image: Image, atlas: NDArray, window: Window, scale: float, point: NDArray | None
    ) -> None:
        self._step = step = COARSENESS * window.spacing * scale
        self._atlas = Image(ndimage.gaussian_filter(atlas, 0.4 * COARSENESS), window.affine)
        self._near, self._point = Image(window.near.view(np.uint8), window.affine), point
        reach = scale * np.linalg.norm(transform(window.affine, np.argwhere(window.near)), axis=1)
        self._half = half = int(np.ceil(reach.max() / step))
        low, high = image.corners.min(axis=0), image.corners.max(axis=0)
        if point is not None:
            low, high = np.maximum(low, point - reach.max()), np.minimum(high, point + reach.max())
            image = image.around(point + 2 * reach.max() * (2 * CORNERS - 1))
        counts = np.maximum(np.ceil((high - low) / step - 1e-3), 1)
        if np.prod(counts + 2 * half) > MAX_CELLS:
            size = " x ".join(f"{side:.4g}" for side in high - low)
            raise ValueError(
                f"the image spans {size} mm, too much to search: check its voxel size, or give a "
                "point in the object"
            )
        self._counts = tuple(counts.astype(int).tolist())
        self.n_cells = int(counts.prod())
        self._grid = affine_of(step * np.eye(3), (low + high - step * (counts - 1)) / 2)
        self._allowed = image.contains(Image(np.empty(self._counts, bool), self._grid).centres)

        padded = tuple(count + 2 * half for count in self._counts)
        values = image.coarsened(step).resample(padded, self._grid @ affine_of(np.eye(3), -half))
        values = values.astype(float) - np.median(values)
        if not values.any():
            raise ValueError("no object was found: the image is blank where it was searched")
        values /= values.std()
        self._shape = [fft.next_fast_len(side, real=True) for side in padded]
        self._spectra = [fft.rfftn(np.float32(values**power), self._shape) for power in (1, 2)]

    def _sums(self, spectrum: NDArray) -> NDArray:
        return fft.irfftn(spectrum, self._shape)[tuple(map(slice, self._counts))]

    def _correlations(self, linear: NDArray) -> NDArray:
        """Correlate with the atlas at one orientation and size, centred on each cell."""
        side, inverse = 2 * self._half + 1, np.linalg.inv(linear) * self._step
        grid = affine_of(inverse, -self._half * inverse.sum(axis=1))
        mask = self._near.resample((side,) * 3, grid, 0.0)
        atlas, size = self._atlas.resample((side,) * 3, grid), mask.sum()
        atlas -= np.vdot(mask, atlas) / size
        on_mask, on_atlas = (fft.rfftn(x, self._shape).conj() for x in (mask, mask * atlas))
        first, second = (self._sums(spectrum * on_mask) for spectrum in self._spectra)
        spread = np.maximum(second - first**2 / size, FLAT * size) * np.vdot(mask, atlas**2)
        correlations = self._sums(self._spectra[0] * on_atlas) / np.sqrt(spread + 1e-9)
        allowed = self._allowed
        if self._point is not None:  # the atlas, centred on a cell, must cover the point
            offsets = np.linalg.solve(self._grid, [*self._point, 1])[:3] + self._half
            covers = Image(mask, np.eye(4)).resample(
                allowed.shape, affine_of(-np.eye(3), offsets), 0
            )
            allowed = allowed & (covers > 0)
        return np.where(allowed, correlations, -1)

    def best(self, linears: Iterable[NDArray], n_candidates: int) -> list[Candidate]:
        """List the best poses that differ in place or by a wide turn, the best first.

        Parameters
        ----------
        linears : iterable of array-like, each of shape [3, 3]
            The orientations to try, times the scale.
        n_candidates : int
            The most poses to list.

        Returns
        -------
        candidates : list of Candidate
            Those with a positive correlation.
        """
        peaks = []
        for linear in linears:
            correlations, clear = self._correlations(linear), self._half // 2
            for _ in range(n_candidates):
                cell = np.array(np.unravel_index(correlations.argmax(), correlations.shape))
                pose = affine_of(linear, transform(self._grid, cell))
                peaks.append(Candidate(float(correlations.max()), pose))
                correlations[tuple(map(slice, (cell - clear).clip(0), cell + clear + 1))] = -1
        kept: list[Candidate] = []
        for peak in sorted(peaks, key=lambda peak: -peak.correlation):
            if peak.correlation > 0 and not any(_alike(peak.pose, other.pose) for other in kept):
                kept.append(peak)
            if len(kept) == n_candidates:
                break
        return kept


def same_place(pose_a: NDArray, pose_b: NDArray) -> bool:
    """Tell whether two poses are nearer to each other than the object's size."""
    return bool(np.linalg.norm(pose_a[:3, 3] - pose_b[:3, 3]) < scale_of(pose_a))


def same_way(linear_a: NDArray, linear_b: NDArray) -> bool:
    """Tell whether two scaled rotations [3, 3] are under 45 degrees apart."""
    return bool(
        np.vdot(linear_a, linear_b) > (1 + 2**0.5) * scale_of(linear_a) * scale_of(linear_b)
    )


def _alike(pose_a: NDArray, pose_b: NDArray) -> bool:
    return same_place(pose_a, pose_b) and same_way(pose_a[:3, :3], pose_b[:3, :3])
