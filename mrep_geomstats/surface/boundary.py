"""The smooth boundary that an m-rep implies."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from mrep_geomstats.geometry.atoms import check_atoms
from mrep_geomstats.surface import subdivision
from mrep_geomstats.surface.lattice import Lattice, LatticeLike, as_lattice
from mrep_geomstats.surface.mesh import Mesh, unit

# The normals are met at the second subdivision: the first has too little freedom.
BASE_LEVEL = 2
MAX_LEVEL = 6


class Level(NamedTuple):
    """One subdivision of a cage. The matrices act on the control points of the base level."""

    quads: NDArray
    position: sparse.csr_array
    tangent_1: sparse.csr_array
    tangent_2: sparse.csr_array


class Cage:
    """The coarse mesh of a lattice's boundary, and the linear maps that refine it.

    Its vertices, the *knots*, are the tips of the spokes 0, the tips of the spokes 1, and a
    crest point for each rim atom. Get one from :func:`cage_of`, which keeps it.

    The Catmull-Clark limit is made to pass through the knots. Its two tangents at each knot
    are then tilted into the plane that the spoke prescribes, by the displacement of least
    bending that moves no knot. So the control points are a constant matrix times three
    vectors a knot: its position and the two tilts.

    Attributes
    ----------
    quads : array-like, shape=[n_quads, 4]
        Faces of the cage.
    rim, inner : array-like, shape=[n_rim]
        The atoms on the rim, and the neighbour of each towards the middle of the sheet.
    atom_of_knot : array-like, shape=[n_knots]
        The atom that each knot belongs to.
    tangents : array-like, shape=[2, n_knots, n_knots]
        Takes the knots to the tangents before they are tilted.
    control : array-like, shape=[n_control_points, 3 * n_knots]
        Takes the knots and their tilts to the control points.
    """

    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        n_atoms = lattice.n_atoms
        self.rim = rim = lattice.rim
        crest = 2 * n_atoms + np.arange(len(rim))
        next_rim, next_crest = np.roll(rim, -1), np.roll(crest, -1)
        self.quads = np.r_[
            lattice.quads,
            n_atoms + lattice.quads[:, ::-1],
            np.c_[next_rim, rim, crest, next_crest],
            np.c_[n_atoms + rim, n_atoms + next_rim, next_crest, crest],
        ]
        self.atom_of_knot = np.r_[np.arange(n_atoms), np.arange(n_atoms), rim]
        self.n_knots = n_knots = len(self.atom_of_knot)
        rows, columns = np.divmod(rim, lattice.n_columns)
        self.inner = lattice.grid[
            rows + (rows == 0) - (rows == lattice.n_rows - 1),
            columns + (columns == 0) - (columns == lattice.n_columns - 1),
        ]

        refine, quads = refinement(self.quads, BASE_LEVEL)
        masks = [mask[:n_knots] for mask in subdivision.limit_masks(quads)]
        through = refine @ np.linalg.inv((masks[0] @ refine).toarray())
        self.tangents = np.stack([mask @ through for mask in masks[1:]])

        bending, conditions = subdivision.laplacian(quads), sparse.vstack(masks)
        system = sparse.block_array([[bending.T @ bending, conditions.T], [conditions, None]])
        unit_tilts = np.eye(system.shape[0], 2 * n_knots, k=2 * n_knots - system.shape[0])
        tilt = splu(system.tocsc()).solve(unit_tilts)[: len(through)]
        self.control = np.c_[through, tilt]
        self._base_quads = quads
        self._levels: dict[int, Level] = {}

    def level(self, n_subdivisions: int) -> Level:
        """Return the faces and limit masks after a number of subdivisions."""
        if n_subdivisions not in range(BASE_LEVEL, MAX_LEVEL + 1):
            raise ValueError(
                f"subdivisions must be from {BASE_LEVEL} to {MAX_LEVEL}, got {n_subdivisions!r}."
            )
        if n_subdivisions not in self._levels:
            refine, quads = refinement(self._base_quads, n_subdivisions - BASE_LEVEL)
            masks = (mask @ refine for mask in subdivision.limit_masks(quads))
            self._levels[n_subdivisions] = Level(quads, *masks)
        return self._levels[n_subdivisions]

    def knots(self, model: NDArray) -> tuple[NDArray, NDArray]:
        """Compute the knots x + r n of a model, and their normals n, both [n_knots, 3].

        On the crest, n is the unit bisector of the spokes that points off the sheet. Opposite
        spokes have none, and the direction off the sheet takes its place.
        """
        rim = model[self.rim]
        bisectors, across = rim[:, 4:7] + rim[:, 7:], unit(rim[:, 4:7] - rim[:, 7:])
        outward = rim[:, :3] - model[self.inner, :3]
        outward -= np.vecdot(outward, across)[:, None] * across
        bisectors *= np.where(np.vecdot(bisectors, outward) < 0, -1, 1)[:, None]
        crest = np.where(np.vecdot(bisectors, bisectors)[:, None] < 1e-10, outward, bisectors)
        normals = np.concatenate([model[:, 4:7], model[:, 7:], unit(crest)])
        owners = model[self.atom_of_knot]
        return owners[:, :3] + owners[:, 3:4] * normals, normals

    def coefficients(self, knots: NDArray, normals: NDArray) -> NDArray:
        """Stack the knots and their two tilts, shape [3 * n_knots, 3]."""
        tilts = -np.vecdot(self.tangents @ knots, normals)[..., None] * normals
        return np.concatenate([knots, *tilts])


def refinement(quads: NDArray, n_times: int) -> tuple[sparse.csr_array, NDArray]:
    """Return the matrix and the faces of several subdivisions."""
    refine = sparse.eye_array(int(quads.max()) + 1, format="csr")
    for _ in range(n_times):
        step, quads = subdivision.subdivide(quads)
        refine = step @ refine
    return refine, quads


@lru_cache(maxsize=4)
def cage_of(lattice: Lattice) -> Cage:
    """Return the cage of a lattice, which is built once."""
    return Cage(lattice)


def check_model(model: NDArray, lattice: LatticeLike) -> tuple[NDArray, Lattice]:
    """Return one model and its lattice, or say how they disagree."""
    lattice, model = as_lattice(lattice), np.asarray(model, dtype=float)
    if model.shape != (lattice.n_atoms, 10):
        raise ValueError(
            f"A model on a {lattice} lattice has shape ({lattice.n_atoms}, 10), got {model.shape}."
        )
    return check_atoms(model, 1), lattice


def surface_through(
    knots: NDArray, normals: NDArray, lattice: Lattice, subdivisions: int = 3
) -> Mesh:
    """Compute the surface through a cage's knots, with their normals, both [n_knots, 3]."""
    cage = cage_of(lattice)
    level = cage.level(subdivisions)
    centre = knots.mean(axis=0)
    control = cage.control @ cage.coefficients(knots - centre, normals)
    return Mesh(
        level.position @ control + centre,
        subdivision.triangulate(level.quads),
        unit(np.cross(level.tangent_1 @ control, level.tangent_2 @ control)),
    ).wound_outward()
