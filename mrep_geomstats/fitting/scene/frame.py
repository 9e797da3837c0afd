"""How a whole scene lies in the world, and whether it is a mirror image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.learning.procrustes import nearest_rotation
from mrep_geomstats.surface.placement import principal_axes

N_POINTS = 48  # that stand for each figure
N_ROLLS, N_STEPS = 8, 8
# The factors by which a match must beat the others if it is a mirror image, and if it turns the
# scene by more than 45 degrees.
MIRROR_DOUBT, TURN_DOUBT = 1.2, 1.1


def sketch(solids: Sequence[Segmentation]) -> NDArray:
    """Spread points over each boundary, shape [n_figures, 48, 3]: centred, and of unit size."""
    spread = []
    for solid in solids:
        points = solid.boundary.vertices
        chosen, gaps = [], np.linalg.norm(points - points.mean(axis=0), axis=1)
        for _ in range(N_POINTS):
            chosen.append(points[gaps.argmax()])
            ahead = np.linalg.norm(points - chosen[-1], axis=1)
            gaps = np.minimum(gaps, ahead) if chosen[1:] else ahead
        spread.append(chosen)
    centred = spread - np.mean(spread, axis=(0, 1))
    return centred / np.sqrt(np.vecdot(centred, centred).mean())


def _starts(guide: NDArray, other: NDArray) -> NDArray:
    """List turns and reflections that may take one sketch to another."""
    first, second = (principal_axes(x.reshape(-1, 3))[1] for x in (guide, other))
    angles = np.arange(N_ROLLS) * 2 * np.pi / N_ROLLS
    rolls = Rotation.from_rotvec(np.outer(angles, [1, 0, 0])).as_matrix()
    signs = np.array([[1, 1, 1], [-1, -1, 1], [1, 1, -1], [-1, 1, 1]])[:, None, None]
    turns = second @ (rolls * signs).reshape(-1, 3, 3) @ first.T
    moments = other.mean(axis=1).T @ guide.mean(axis=1)
    flip = np.array([-1, 1, 1])
    by_centres = nearest_rotation(moments), nearest_rotation(moments * flip) * flip
    return np.concatenate([[np.eye(3), np.diag(flip), *by_centres], turns])


def find_frame(guide: NDArray, other: NDArray, mirror: bool | None = None) -> NDArray:
    """Match two sketches, figure to figure, by iterating closest points from many starts.

    Parameters
    ----------
    guide, other : array-like, shape=[n_figures, n_points, 3]
        See :func:`sketch`.
    mirror : bool or None
        Whether `other` is a mirror image of `guide`. None leaves that to their shapes.

    Returns
    -------
    frame : array-like, shape=[3, 3]
        The orthogonal matrix that takes directions in `guide` to those in `other`.
    """
    frames = _starts(guide, other)
    mirrored = np.linalg.det(frames) < 0
    if mirror is not None:
        frames, mirrored = frames[mirrored == mirror], mirrored[mirrored == mirror]
    flips = np.where(mirrored[:, None, None], [-1, 1, 1], 1)
    figure = np.arange(len(guide))[:, None]
    for _ in range(N_STEPS):
        moved = guide @ frames.mT[:, None]
        squared = np.vecdot(moved, moved)[..., None] - 2 * moved @ other.mT
        squared += np.vecdot(other, other)[:, None]
        ahead, back = other[figure, squared.argmin(axis=3)], guide[figure, squared.argmin(axis=2)]
        moments = np.sum(ahead.mT @ guide + other.mT @ back, axis=1)
        frames = nearest_rotation(moments * flips) * flips
    costs = squared.min(axis=2).mean(axis=(1, 2)) + squared.min(axis=3).mean(axis=(1, 2))
    turned = np.trace(flips.mT * frames, axis1=1, axis2=2) < 1 + np.sqrt(2)
    return frames[np.argmin(costs * MIRROR_DOUBT**mirrored * TURN_DOUBT**turned)]
