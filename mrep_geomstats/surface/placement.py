"""How a shape lies in space, and moving a model elsewhere."""

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry import MedialAtoms, SimilarityAction

_ACTION = SimilarityAction(MedialAtoms())


def move(model: NDArray, rotation: NDArray, shift: NDArray, scale: float = 1.0) -> NDArray:
    """Apply a similarity, or one with a reflection, to atoms [n, 10] or spokes [n, 7]."""
    return _ACTION((float(scale), rotation, shift), model)


def principal_axes(
    points: NDArray, weights: NDArray | None = None, behind: NDArray | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Find the directions in which points spread.

    Parameters
    ----------
    points : array-like, shape=[n_points, 3]
        Points.
    weights : array-like, shape=[n_points]
        Their weights, equal by default.
    behind : array-like, shape=[3]
        A point that fixes the signs: the first two axes point away from it.

    Returns
    -------
    centre : array-like, shape=[3]
        The mean.
    axes : array-like, shape=[3, 3]
        A rotation whose columns are the axes, the longest first.
    spreads : array-like, shape=[3]
        Standard deviations along them.
    """
    centre = np.average(points, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=weights, bias=True))
    axes = axes[:, ::-1] * np.sign(np.linalg.det(axes[:, ::-1]))
    if behind is not None:
        axes *= np.where((behind - centre) @ axes > 0, -1, 1)
        axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return centre, axes, np.sqrt(variances[::-1].clip(0))
