"""The mean of medial atoms, which is found factor by factor.

Arrays have their samples on the *last* axis here, so that every operation runs over long rows.
"""

import math

import geomstats.backend as gs
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import SpreadError

# Spokes that only just fit in a hemisphere have a mean that the least noise would move far.
_WIDEST_CAP = math.radians(80)
_BLOCK = 2**16  # numbers that are handled at once: few enough to stay in the cache
_EYE = np.eye(3)


def _by_atom(X: Array) -> NDArray:
    """Copy points [n_samples, ..., size] into rows [n_atoms, size, n_samples]."""
    points = gs.to_numpy(X)
    return points.reshape(len(points), -1).T.copy().reshape(-1, points.shape[-1], len(points))


def _spokes_of(rows: NDArray) -> NDArray:
    """View the spokes of rows, shape [n_atoms, n_spokes, 3, n_samples]."""
    return rows[:, 4:].reshape(len(rows), -1, 3, rows.shape[-1])


def _check_localised(spokes: NDArray, of_models: bool) -> None:
    ones = np.ones(spokes.shape[-1])
    cosines = ((spokes @ ones / len(ones))[..., None, :] @ spokes)[..., 0, :]
    if cosines.min() > 1e-9:
        return
    for atom, spoke in np.argwhere(cosines.min(axis=-1) <= 1e-9):
        weights, _ = nnls(np.vstack([spokes[atom, spoke], ones]), [0, 0, 0, 1])
        if np.linalg.norm(spokes[atom, spoke] @ weights) / weights.sum() < math.cos(_WIDEST_CAP):
            model = int(cosines[atom, spoke].argmin())
            place = f"model {model}, atom {atom}" if of_models else f"atom {model}"
            raise SpreadError(
                f"In {place}: spoke {spoke} points away from its counterparts. They do not "
                "lie well inside one hemisphere, so their mean is not unique. Check that the "
                "models are aligned and that their atoms correspond.",
                model,
            )


def check_spokes_are_localised(X: Array) -> None:
    """Check that corresponding spokes lie in an open hemisphere, so that their mean is unique.

    They do if they are all within a right angle of their average direction. If not, the
    smallest cap around them decides: the cosine of its radius is the distance from the
    origin to their convex hull.
    """
    _check_localised(_spokes_of(_by_atom(X)), X.ndim == 3)


def _mean_directions(spokes: NDArray, weights: NDArray) -> NDArray:
    r"""Average unit vectors [..., 3, n_samples] by Newton's method. They become their logarithms.

    At an angle t from the mean, half the squared distance has the curvature 1 towards the
    vector, and :math:`t \cot t` across.
    """
    mean, last = (spokes @ weights)[..., None], False
    for steps_left in range(8, -1, -1):
        mean /= np.sqrt(mean.mT @ mean)
        along = mean.mT @ spokes
        cos = along.clip(-1 + 1e-12, 1 - 1e-15)
        squared_sin = (1 - cos) * (1 + cos)
        stretch = np.arccos(cos) / np.sqrt(squared_sin)
        if last or not steps_left:
            break
        across, plane = stretch * cos, _EYE - mean * mean.mT
        extra = (1 - across) / squared_sin * weights
        hessian = plane @ ((spokes * extra) @ spokes.mT) @ plane
        hessian += np.maximum(across @ weights, 0.1)[..., None] * _EYE
        step = np.linalg.solve(hessian, plane @ (spokes @ (stretch * weights).mT))
        mean, last = mean + step, np.abs(step).max() < 1e-4
    spokes -= mean * along
    spokes *= stretch
    return mean[..., 0]


def medial_mean(X: Array, weights: Array) -> tuple[Array, Array]:
    """Average atoms or models, and return the logarithms of the points there too.

    Hubs have their arithmetic mean and radii their geometric one. Newton's method for the spokes
    has their angles at hand, so the logarithms come at almost no cost.
    """
    rows, shares = _by_atom(X), gs.to_numpy(weights)
    _check_localised(_spokes_of(rows), X.ndim == 3)
    mean, step = np.empty(rows.shape[:2]), max(1, _BLOCK // rows[0].size)
    for start in range(0, len(rows), step):
        block, atoms = rows[start : start + step], mean[start : start + step]
        flat, radii = block[:, :4], atoms[:, 3:4]
        flat[:, 3] = np.log(flat[:, 3])
        atoms[:, :4] = flat @ shares
        flat -= atoms[:, :4, None]
        flat[:, 3] *= np.exp(radii, out=radii)
        atoms[:, 4:] = _mean_directions(_spokes_of(block), shares).reshape(len(block), -1)
    logs = rows.reshape(-1, len(X)).T.reshape(X.shape)
    return gs.from_numpy(mean.reshape(X.shape[1:])), gs.from_numpy(logs)
