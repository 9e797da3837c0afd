"""The solid that an m-rep implies, meshed along its spokes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from mrep_geomstats.geometry._solids.failures import find_failures
from mrep_geomstats.geometry._solids.mesh import (
    SolidMesh,
    determinant_gradients,
    determinants,
    parities,
)
from mrep_geomstats.geometry.crossings import face_normals, gather
from mrep_geomstats.surface import subdivision
from mrep_geomstats.surface.boundary import BASE_LEVEL, cage_of
from mrep_geomstats.surface.lattice import Lattice, LatticeLike, as_lattice
from mrep_geomstats.surface.layout import implied_surface

# The least volume of a cell, as a share of that of an upright one under the same triangle.
_THINNEST = 0.05
# What moving a vertex of the boundary costs, beside moving one of the sheet.
_BOUNDARY_STIFFNESS = 100.0
# The most that the boundary may move, as a share of the mean length of the spokes.
_LARGEST_MOVE = 0.05


class Solid(NamedTuple):
    """Tetrahedra, and their vertices in one shape or in each shape of a cohort.

    Attributes
    ----------
    vertices : array-like, shape=[..., n_vertices, 3]
        Those of the boundary, numbered as on the implied surface, then those of the sheet.
    simplices : array-like, shape=[n_cells, 4]
        Indices of each tetrahedron's vertices.
    """

    vertices: NDArray
    simplices: NDArray


class _Pattern(NamedTuple):
    """What all solids of a lattice share."""

    sheet: NDArray  # [n_sheet_vertices, n_atoms]: takes the hubs to the vertices of the sheet
    feet: NDArray  # [n_boundary_vertices]: the vertex at which each one's spoke starts
    cells: NDArray  # [n_cells, 4]
    roofs: NDArray  # [n_cells, 3]: the triangle of the boundary over each cell


def _refined(lattice: Lattice, subdivisions: int) -> tuple[NDArray, NDArray, NDArray]:
    """Return the quads of the boundary, and each vertex's weights of hubs and way to the crest."""
    cage = cage_of(lattice)
    on_crest = np.arange(cage.n_knots) >= 2 * lattice.n_atoms
    quads, values = cage.quads, np.c_[np.eye(lattice.n_atoms)[cage.atom_of_knot], on_crest]
    for _ in range(subdivisions):
        corners, quads = values[quads], subdivision.subdivide(quads)[1]
        values = np.pad(values, ((0, quads.max() + 1 - len(values)), (0, 0)))
        values[quads[:, 1]] = np.concatenate(corners + np.roll(corners, -1, axis=1)) / 2
        values[quads[:, 2]] = corners.mean(axis=1).repeat(4, axis=0)
    return quads, values[:, :-1], values[:, -1]


@lru_cache(maxsize=4)
def _pattern(lattice: Lattice, subdivisions: int) -> _Pattern:
    """Cut the prism between each triangle of the boundary and the sheet into three cells."""
    quads, weights, to_crest = _refined(lattice, subdivisions)
    sheet, feet = np.unique(weights, axis=0, return_inverse=True)
    feet = len(weights) + feet.ravel()
    # One order of the vertices decides every diagonal, so that neighbouring prisms agree.
    rank = np.lexsort((to_crest, feet)).argsort()
    from_lowest = (rank[quads].argmin(axis=1)[:, None] + np.arange(4)) % 4
    roofs = subdivision.triangulate(np.take_along_axis(quads, from_lowest, axis=1))
    order = rank[roofs].argsort(axis=1)
    tips = np.take_along_axis(roofs, order, axis=1)
    cells = np.concatenate([np.c_[feet[tips[:, : k + 1]], tips[:, k:]] for k in range(3)])
    turned = np.outer([1, -1, 1], parities(order)).ravel() < 0
    cells[turned, :2] = cells[turned, 1::-1]
    # Under the crest the spokes fan out from one foot, and a prism has fewer cells.
    whole = (np.diff(np.sort(cells)) > 0).all(axis=1)
    return _Pattern(sheet, feet, cells[whole], np.tile(roofs, (3, 1))[whole])


def _untangled(vertices: NDArray, pattern: _Pattern) -> NDArray:
    """Move vertices, those of the sheet by preference, until no cell is nearly flat."""
    n_boundary = len(pattern.feet)
    spokes = np.linalg.norm(vertices[:n_boundary] - vertices[pattern.feet], axis=1)
    areas = np.linalg.norm(face_normals(gather(vertices, pattern.roofs)), axis=0)
    handedness = np.sign(determinants(gather(vertices, pattern.cells)).sum())
    least = handedness * _THINNEST * areas * spokes[pattern.roofs].mean(axis=1)
    stiffness = np.where(np.arange(len(vertices)) < n_boundary, _BOUNDARY_STIFFNESS, 1)
    unit = _THINNEST * spokes.mean() / np.sqrt(stiffness)[:, None]

    def cost(moves: NDArray) -> tuple[float, NDArray]:
        corners = gather(vertices + unit * moves.reshape(-1, 3), pattern.cells)
        lack = np.maximum(1 - determinants(corners) / least, 0)
        thin = lack > 0
        pushes = determinant_gradients(corners[..., thin]) * (lack / least)[thin]
        forces = np.zeros_like(vertices)
        np.add.at(forces, pattern.cells[thin], pushes.T)
        return lack @ lack + 1e-4 * moves @ moves, 2e-4 * moves - 2 * (unit * forces).ravel()

    start, options = np.zeros(vertices.size), {"maxiter": 200}
    moves = unit * minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x.reshape(
        -1, 3
    )
    faithful = np.linalg.norm(moves[:n_boundary], axis=1).max() <= _LARGEST_MOVE * spokes.mean()
    return vertices + moves if faithful else vertices


def implied_solid(models: NDArray, lattice: LatticeLike, subdivisions: int = 2) -> Solid:
    """Fill the implied surface with tetrahedra that run along the spokes.

    Each vertex of the surface is joined to its point of the medial sheet, which is bilinear
    between the hubs. The cells depend on the lattice alone, so the solids of a fitted cohort
    correspond. Where a cell would be nearly flat, its vertices on the sheet are moved a
    little, and those on the surface far less: never over 5% of the mean radius.

    Parameters
    ----------
    models : array-like, shape=[n_atoms, 10] or [n_models, n_atoms, 10]
        An m-rep, or several of one handedness, such as a cohort's ``points``.
    lattice : Lattice, pair of int or str
        Their lattice.
    subdivisions : int
        From 1 to 3. At 3x8 they give 333, 1,287 and 5,067 vertices.

    Returns
    -------
    solid : Solid
        Points of ``SolidShapes(vertices_of_one_model, simplices)``.

    Raises
    ------
    ValueError
        If a model implies no valid solid, or if some are mirror images of the others.
    """
    if subdivisions not in (1, 2, 3):
        raise ValueError(f"subdivisions must be 1, 2 or 3, got {subdivisions!r}.")
    lattice, models = as_lattice(lattice), np.asarray(models, dtype=float)
    pattern = _pattern(lattice, subdivisions)
    solids, mesh = [], None
    for index, model in enumerate(models if models.ndim == 3 else [models]):
        surface = implied_surface(model, lattice, max(subdivisions, BASE_LEVEL))
        vertices = np.r_[surface.vertices[: len(pattern.feet)], pattern.sheet @ model[:, :3]]
        solids.append(_untangled(vertices, pattern))
        mesh = mesh or SolidMesh(solids[0], pattern.cells)
        name = f"Model {index}" if models.ndim == 3 else "The model"
        if mesh.measures(solids[-1]).sum() < 0:
            raise ValueError(f"{name} is a mirror image of model 0: reflect it first.")
        if failures := find_failures(mesh, solids[-1]):
            raise ValueError(f"{name} implies no valid solid: {'; '.join(map(str, failures))}.")
    if mesh is None:
        raise ValueError("Expected at least one model.")
    return Solid(np.array(solids) if models.ndim == 3 else solids[0], mesh.cells)
