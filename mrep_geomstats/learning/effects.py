"""Changes of medial models, in units that a reader knows."""

from typing import NamedTuple

import geomstats.backend as gs

from mrep_geomstats.geometry import _sphere, split_atoms
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning.pga import PGA


class AtomChanges(NamedTuple):
    """How each atom differs between two models. All have the shape [..., n_atoms].

    Attributes
    ----------
    position : array-like
        Distance between the hubs, in the models' unit of length.
    width : array-like
        Change of the radius, in per cent.
    direction : array-like
        Largest turn of a spoke, in degrees.
    """

    position: Array
    width: Array
    direction: Array


def atom_changes(before: Array, after: Array) -> AtomChanges:
    """Measure how each atom changes from one model to another.

    Parameters
    ----------
    before, after : array-like, shape=[..., n_atoms, 10]
        Aligned m-reps, or s-reps.

    Returns
    -------
    changes : AtomChanges
        In millimetres, per cent and degrees.
    """
    (hubs_a, radii_a, spokes_a), (hubs_b, radii_b, spokes_b) = map(
        split_atoms, gs.broadcast_arrays(before, after)
    )
    turns = _sphere.squared_dist(gs.moveaxis(spokes_a, -1, 0), gs.moveaxis(spokes_b, -1, 0))
    return AtomChanges(
        gs.linalg.norm(hubs_b - hubs_a, axis=-1),
        100 * (radii_b / radii_a - 1),
        gs.sqrt(gs.amax(turns, axis=-1)) * 180 / gs.pi,
    )


def mode_shares(pga: PGA) -> dict[str, Array]:
    """Split the squared length of each mode among the parts of the space.

    On medial models ``"position"`` is translation, ``"width"`` widening and ``"direction"``
    bending.

    Parameters
    ----------
    pga : PGA
        Fitted.

    Returns
    -------
    shares : dict of array-like, each of shape [n_components_]
        By part. They sum to 1.
    """
    parts = getattr(pga.chart_.frame_, "parts", None)
    if not parts:
        raise ValueError(f"The points of {type(pga.space_).__name__} have no named parts.")
    return {name: gs.sum(pga.axes_[:, mask] ** 2, axis=1) for name, mask in parts.items()}
