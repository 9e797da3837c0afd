"""The three ways in which a shape can fail to be an embedding."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.sparse.csgraph import connected_components

from mrep_geomstats.geometry._solids.mesh import SolidMesh, graph
from mrep_geomstats.geometry.crossings import crossing_pairs, gather, winding_number

LOCAL, INTERIOR, EXTERIOR = "local singularity", "interior crossing", "exterior crossing"

# A cell that is thinner than this share of its extent is flat but for rounding error.
_FLAT = 1e-12


class Failure(NamedTuple):
    """One kind of failure of a shape, and everywhere that it occurs.

    Attributes
    ----------
    kind : {"local singularity", "interior crossing", "exterior crossing"}
        See :meth:`SolidShapes.find_failures`.
    vertices : array-like, shape=[n]
        Indices of the vertices of the cells, or of the boundary faces, that fail.
    places : array-like, shape=[n_places, dim]
        The centre of each cell that fails, or a common point of each two faces that cross.
    """

    kind: str
    vertices: NDArray
    places: NDArray

    def __str__(self) -> str:
        place = ", ".join(f"{value:.4g}" for value in self.places[0])
        more = f" and at {len(self.places) - 1} more" if len(self.places) > 1 else ""
        return f"{self.kind} at the point ({place}){more}"


def singular_cells(mesh: SolidMesh, point: NDArray) -> NDArray:
    """Tell which cells are flat or inside out."""
    extents = np.ptp(gather(point, mesh.cells), axis=1).max(axis=0)
    return mesh.measures(point) <= _FLAT * extents ** (mesh.cells.shape[1] - 1)


def _misplaced_loops(mesh: SolidMesh, point: NDArray) -> list[tuple[NDArray, NDArray, float]]:
    """List the pieces of a boundary without crossings that do not part 1 from 0 windings."""
    piece = connected_components(graph(mesh.boundary_edges, mesh.n_vertices))[1][mesh.faces[:, 0]]
    corners, found = gather(point, mesh.faces), []
    for face in np.unique(piece, return_index=True)[1]:
        place = corners[..., face].mean(axis=1)
        if abs((winding := winding_number(corners, place)) - 0.5) > 0.5:
            found.append((mesh.faces[piece == piece[face]].ravel(), place, winding))
    return found


def _common_point(a: NDArray, b: NDArray) -> NDArray:
    """Find a point in both of two simplices [k, dim] that meet."""
    offsets = (np.r_[a, b] - a[0]) / (np.abs(np.r_[a, b] - a[0]).max() or 1)
    in_a = np.arange(len(offsets)) < len(a)
    system = np.vstack([offsets.T * np.where(in_a, 1, -1), in_a, ~in_a])
    return nnls(system, np.r_[np.zeros(a.shape[1]), 1, 1])[0][in_a] @ a


def is_embedding(mesh: SolidMesh, point: NDArray) -> bool:
    """Tell whether a shape is free of failures."""
    return bool(
        np.isfinite(point).all()
        and not singular_cells(mesh, point).any()
        and not len(crossing_pairs(point, mesh.faces))
        and not _misplaced_loops(mesh, point)
    )


def find_failures(mesh: SolidMesh, point: NDArray, max_places: int = 1000) -> list[Failure]:
    """List the failures of a finite shape. Of too many crossings, an even sample is placed."""
    singular = mesh.cells[singular_cells(mesh, point)]
    failures = [Failure(LOCAL, np.unique(singular), point[singular].mean(axis=1))]
    pairs = mesh.faces[crossing_pairs(point, mesh.faces)]
    corners, found = gather(point, mesh.faces), []
    for pair in pairs[:: len(pairs) // max_places + 1]:
        place = _common_point(*point[pair])
        found.append((pair.ravel(), place, winding_number(corners, place)))
    found = found or _misplaced_loops(mesh, point)

    # Round a crossing the windings are 0, 1, 1, 2 if two parts overlap, and -1, 0, 0, 1 if the
    # boundary has passed through the inside, which it cannot without turning cells over.
    turned = mesh.hollow or len(singular) > 0
    for kind, inside in (INTERIOR, True), (EXTERIOR, False):
        if chosen := [site for site in found if (turned and site[2] <= 0.5) == inside]:
            vertices, places, _ = zip(*chosen, strict=True)
            failures.append(Failure(kind, np.unique(np.concatenate(vertices)), np.array(places)))
    return [failure for failure in failures if len(failure.places)]
