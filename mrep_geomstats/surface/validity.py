"""The conditions under which an m-rep describes a solid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.surface.boundary import check_model
from mrep_geomstats.surface.lattice import Lattice, LatticeLike
from mrep_geomstats.surface.layout import implied_surface
from mrep_geomstats.surface.mesh import Mesh, unit

# A lattice samples a continuous sheet, so the equalities of a medial model hold only roughly.
MIN_DEPTH = 0.6
MAX_SLOPE_ERROR = 0.6

_MESSAGES = {
    "depth": "its hub lies {:.2f} r inside the surface, so its sphere is not inscribed",
    "slope": "its radius and spokes disagree with a neighbour's: dr + n.dx is off by {:.2f}",
    "fold": "the medial sheet folds over beside it",
    "curvature": "its spoke crosses its neighbours' (r k = {:.2f})",
    "crossing": "the surface crosses itself near its spokes",
}


class Fault(NamedTuple):
    """A condition that an atom breaks.

    Attributes
    ----------
    atom : int
        Index of the atom, counted row by row from 0.
    condition : {"depth", "slope", "fold", "curvature", "crossing"}
        See :func:`find_faults`.
    value : float
        The quantity that the condition bounds; for a crossing, the number of triangles.
    """

    atom: int
    condition: str
    value: float

    def __str__(self) -> str:
        return f"atom {self.atom}: {_MESSAGES[self.condition].format(self.value)}"


def hub_depths(model: NDArray, surface: Mesh) -> NDArray:
    """Measure how far inside a surface each hub lies, in units of its radius.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        An m-rep.
    surface : Mesh
        A closed surface, wound outward.

    Returns
    -------
    depths : array-like, shape=[n_atoms]
        1 for an inscribed sphere, and negative for a hub outside.
    """
    return -surface.signed_distance(model[:, :3]) / model[:, 3]


def _slope_errors(model: NDArray, lattice: Lattice) -> NDArray:
    """Return the larger |dr + n . dx| / max(|dx|, r) of the two sides, for each edge."""
    start, end = model[lattice.edges.T]
    step, middle = end - start, (start + end) / 2
    errors = step[:, 3:4] + np.vecdot(middle[:, 4:].reshape(-1, 2, 3), step[:, None, :3])
    lengths = np.linalg.norm(step[:, :3], axis=1)
    return np.abs(errors).max(axis=1) / np.maximum(lengths, middle[:, 3])


def _diagonals(values: NDArray, lattice: Lattice) -> NDArray:
    """Return the differences along both diagonals of each cell, shape [2, n_cells, ...]."""
    corners = values[lattice.quads.T]
    return corners[2:] - corners[:2]


def sheet_orientations(model: NDArray, lattice: Lattice) -> NDArray:
    """Return the area of each cell of the sheet, signed as seen from the side of the spokes 0."""
    up = unit((model[:, 4:7] - model[:, 7:])[lattice.quads].sum(axis=1))
    return np.vecdot(np.cross(*_diagonals(model[:, :3], lattice)), up) / 2


def _radial_curvatures(model: NDArray, lattice: Lattice, handedness: float) -> NDArray:
    """Return the largest r k of the two sides, for each cell.

    A cell that is carried a share t of the way along its spokes has an area proportional to
    (1 - t r k1) (1 - t r k2). So the r k are the roots of a quadratic. Complex ones are harmless.
    """
    spokes = model[:, 4:].reshape(-1, 2, 3)
    normals = handedness * unit(spokes[lattice.quads].sum(axis=1)) * [[1], [-1]]
    hub_1, hub_2 = _diagonals(model[:, None, :3], lattice)
    spoke_1, spoke_2 = _diagonals(model[:, 3, None, None] * spokes, lattice)
    a = np.vecdot(np.cross(hub_1, hub_2), normals)
    b = np.vecdot(np.cross(hub_1, spoke_2) + np.cross(spoke_1, hub_2), normals)
    c = np.vecdot(np.cross(spoke_1, spoke_2), normals)
    discriminant = b**2 - 4 * a * c
    real = (discriminant >= 0) & (a > 0)
    roots = (np.sqrt(np.abs(discriminant)) - b) / np.where(real, 2 * a, 1)
    return np.where(real, roots, 0).max(axis=1)


def _worst_by_atom(groups: NDArray, values: NDArray, n_atoms: int) -> NDArray:
    worst = np.full(n_atoms, -np.inf)
    np.maximum.at(worst, groups, values[:, None])
    return worst


def find_faults(model: NDArray, lattice: LatticeLike, surface: Mesh | None = None) -> list[Fault]:
    r"""Say which atoms of a model break which conditions. A valid model has no faults.

    ``"depth"``
        The hub lies inside the implied surface, at least 0.6 r from it.
    ``"slope"``
        Between neighbours, on each side, :math:`|dr + n \cdot dx| \le 0.6 \max(|dx|, r)`.
        It is zero on a continuous medial sheet.
    ``"fold"``
        All cells of the sheet face the same way, seen along :math:`n_0 - n_1`.
    ``"curvature"``
        :math:`r k < 1` for the real eigenvalues k of the radial shape operator in each cell,
        so that spokes do not cross.
    ``"crossing"``
        No two triangles of the implied surface cross. It is blamed on the nearest spoke.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        An m-rep.
    lattice : Lattice, pair of int or str
        Its lattice.
    surface : Mesh
        Its implied surface, if that is at hand.

    Returns
    -------
    faults : list of Fault
        By condition, then by atom. A fault of an edge or a cell is listed for each of its atoms.
    """
    model, lattice = check_model(model, lattice)
    surface = implied_surface(model, lattice) if surface is None else surface
    n_atoms = lattice.n_atoms
    areas = sheet_orientations(model, lattice)
    handedness = np.copysign(1, areas.sum())

    depths = hub_depths(model, surface)
    slopes = _worst_by_atom(lattice.edges, _slope_errors(model, lattice), n_atoms)
    folds = _worst_by_atom(lattice.quads, -handedness * areas, n_atoms)
    bends = _worst_by_atom(lattice.quads, _radial_curvatures(model, lattice, handedness), n_atoms)
    crossing = surface.vertices[surface.faces[surface.crossing_faces(), 0]]
    to_tips = np.linalg.norm(crossing[:, None] - surface.vertices[: 2 * n_atoms], axis=-1)
    crossings = np.bincount(to_tips.argmin(axis=1) % n_atoms, minlength=n_atoms)
    return [
        Fault(int(atom), condition, float(values[atom]))
        for condition, values, broken in (
            ("depth", depths, depths < MIN_DEPTH),
            ("slope", slopes, slopes > MAX_SLOPE_ERROR),
            ("fold", -folds, folds >= 0),
            ("curvature", bends, bends >= 1),
            ("crossing", crossings, crossings > 0),
        )
        for atom in np.flatnonzero(broken)
    ]
