"""The curve through a path's frames, and the proof that it is valid at every time.

Each piece of the curve is a Bezier curve, which stays in the hull of its control points. So
is the volume of a cell. A piece that its control points do not clear is halved and tried again.
"""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from mrep_geomstats.geometry._solids.contacts import Contacts, clearances, nearest_points
from mrep_geomstats.geometry._solids.mesh import SolidMesh, determinants
from mrep_geomstats.geometry.crossings import gather

_MAX_HALVINGS = 12
_MAX_PIECES = 200_000


def spline(frames: NDArray) -> CubicSpline:
    """Return the cubic spline through frames at equal times from 0 to 1."""
    return CubicSpline(np.linspace(0, 1, len(frames)), frames)


def control_points(frames: NDArray) -> NDArray:
    """Return those of each piece of the spline, shape [n_frames - 1, 4, n_vertices, dim]."""
    leads = spline(frames)(np.linspace(0, 1, len(frames)), 1) / (3 * (len(frames) - 1))
    return np.stack([frames[:-1], (frames + leads)[:-1], (frames - leads)[1:], frames[1:]], axis=1)


@cache
def _bernstein(degree: int, n_times: int) -> NDArray:
    """Return the matrix that takes control points to values at equal times."""
    t, k = np.linspace(0, 1, n_times)[:, None], np.arange(degree + 1)
    return np.array([comb(degree, i) for i in k]) * t**k * (1 - t) ** (degree - k)


def _stays_clear(
    controls: NDArray, labels: NDArray, is_clear: Callable[[NDArray, NDArray], NDArray]
) -> bool:
    """Tell whether Bezier curves [degree + 1, ..., n] can be cut into pieces that are clear."""
    for _ in range(_MAX_HALVINGS):
        unsure = ~is_clear(controls, labels) if len(labels) else labels.astype(bool)
        if not unsure.any():
            return True
        controls, labels = controls[..., unsure], labels[unsure]
        if len(labels) > _MAX_PIECES:
            break
        left, right = [], []
        while len(controls):  # de Casteljau
            left.append(controls[0])
            right.append(controls[-1])
            controls = (controls[:-1] + controls[1:]) / 2
        controls, labels = np.concatenate([left, right[::-1]], axis=-1), np.tile(labels, 2)
    return False


def keeps_cells(mesh: SolidMesh, piece: NDArray) -> bool:
    """Tell whether all volumes stay positive along a piece [degree + 1, n_vertices, dim]."""
    if mesh.hollow:  # a triangle cannot go flat without bringing elements into contact
        return True
    degree = mesh.dim * (len(piece) - 1)
    shapes = np.tensordot(_bernstein(len(piece) - 1, degree + 1), piece, 1)
    volumes = np.array([determinants(gather(shape, mesh.cells)) for shape in shapes])
    controls = np.linalg.inv(_bernstein(degree, degree + 1)) @ volumes
    cells = np.arange(len(mesh.cells))
    return bool(volumes.min() > 0) and _stays_clear(controls, cells, lambda c, _: c.min(0) > 0)


def keeps_apart(contacts: Contacts, piece: NDArray, keys: NDArray) -> bool:
    """Tell whether pairs stay out of contact along a piece [degree + 1, n_vertices, dim]."""

    def is_clear(controls: NDArray, are_edges: NDArray) -> NDArray:
        directions = nearest_points(controls.mean(axis=0), are_edges)
        return clearances(controls.swapaxes(0, 1), directions) > 1e-12 * contacts.mesh.size

    pairs = contacts.pairs(keys)
    return _stays_clear(np.array([pairs.polygons(x) for x in piece]), pairs.are_edges, is_clear)


def is_valid(contacts: Contacts, pieces: NDArray) -> bool:
    """Tell whether a curve that starts at a valid shape stays valid."""
    return all(keeps_cells(contacts.mesh, piece) for piece in pieces) and all(
        keeps_apart(contacts, piece, contacts.near(piece, 0)) for piece in pieces
    )


def survey(contacts: Contacts, frames: NDArray, slack: float) -> tuple[bool, NDArray]:
    """Tell whether the spline is valid, and find the keys of the pairs that come near.

    A pair that comes within `slack` times its reach between two frames is listed in both.
    """
    valid, keys = True, []
    for index, piece in enumerate(control_points(frames)):
        near = contacts.near(piece, slack)
        valid = valid and keeps_cells(contacts.mesh, piece) and keeps_apart(contacts, piece, near)
        keys.append(contacts.in_frames(near, index, index + 1))
    return valid, np.unique(np.concatenate(keys))
