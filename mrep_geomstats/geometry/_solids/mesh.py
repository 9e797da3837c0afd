"""The fixed mesh of a solid: its cells, its edges and its boundary.

Arrays of vectors have their components first here, which keeps NumPy's inner loops long.
"""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mrep_geomstats.geometry.crossings import cross, dot, face_normals, gather

MAX_VERTICES = 20_000

# The faces of a positive cell, wound outward.
_FACES = {3: [[1, 2], [2, 0], [0, 1]], 4: [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]}


def determinants(corners: NDArray) -> NDArray:
    """Return dim! times the signed volume of cells [dim, dim + 1, ...]."""
    return dot(corners[:, 1] - corners[:, 0], face_normals(corners[:, 1:]))


def determinant_gradients(corners: NDArray) -> NDArray:
    """Differentiate :func:`determinants`; the shape is that of `corners`."""
    edges = corners[:, 1:] - corners[:, :1]
    if len(corners) == 2:
        parts = np.array([[edges[1, 1], -edges[1, 0]], [-edges[0, 1], edges[0, 0]]])
    else:
        parts = cross(edges[:, [1, 2, 0]], edges[:, [2, 0, 1]])
    return np.hstack([-parts.sum(axis=1, keepdims=True), parts])


def faces_of(cells: NDArray) -> NDArray:
    """List the faces of each cell in turn, wound outward."""
    return cells[:, _FACES[cells.shape[1]]].reshape(-1, cells.shape[1] - 1)


def _edges_of(simplices: NDArray) -> tuple[NDArray, NDArray]:
    """Return the distinct edges, and the index of each simplex's edges among them."""
    ends = simplices[:, list(combinations(range(simplices.shape[1]), 2))]
    edges, index = np.unique(np.sort(ends.reshape(-1, 2)), axis=0, return_inverse=True)
    return edges, index.reshape(len(simplices), -1)


def _shares(index: NDArray, amounts: NDArray) -> NDArray:
    """Spread the amount of each row of `index` equally over its entries."""
    return np.bincount(index.ravel(), amounts.repeat(index.shape[1])) / index.shape[1]


def graph(edges: NDArray, size: int, weights: NDArray | None = None) -> sparse.csr_array:
    """Return the adjacency matrix of edges [n, 2]."""
    weights = np.ones(len(edges)) if weights is None else weights
    return sparse.csr_array((weights, tuple(edges.T.astype(np.int32))), shape=(size, size))


def _check_arrays(vertices: ArrayLike, simplices: ArrayLike) -> tuple[NDArray, NDArray]:
    vertices, simplices = np.array(vertices, dtype=float), np.array(simplices)
    if (vertices.shape[1:], simplices.shape[1:]) not in (((2,), (3,)), ((3,), (4,)), ((3,), (3,))):
        raise ValueError(
            "Expected triangles [m, 3] on vertices [n, 2] or [n, 3], or tetrahedra [m, 4] on "
            f"vertices [n, 3]; got simplices {simplices.shape} on vertices {vertices.shape}."
        )
    if len(vertices) > MAX_VERTICES:
        raise ValueError(f"The mesh has {len(vertices):,} vertices; the limit is {MAX_VERTICES:,}.")
    if not np.isfinite(vertices).all():
        raise ValueError("A coordinate of the vertices is NaN or infinite.")
    indices = np.arange(len(vertices))
    if not len(simplices) or not np.isin(simplices, indices).all():
        raise ValueError(f"Simplices must hold indices of vertices, from 0 to {len(vertices) - 1}.")
    if len(unused := np.setdiff1d(indices, simplices)):
        raise ValueError(f"Vertex {unused[0]} belongs to no simplex.")
    if (repeats := (np.diff(np.sort(simplices)) == 0).any(axis=1)).any():
        raise ValueError(f"Simplex {repeats.argmax()} has the same vertex twice.")
    return vertices, simplices.astype(np.int64)


def parities(simplices: NDArray) -> NDArray:
    """Return the sign of the permutation that sorts each row."""
    pairs = combinations(simplices.T, 2)
    return np.prod([np.sign(later - earlier) for earlier, later in pairs], axis=0)


class SolidMesh:
    """A mesh in its reference position. See ``SolidShapes`` for the parameters.

    Attributes
    ----------
    cells : array-like, shape=[n_cells, 3 or 4]
        The simplices, all turned to the orientation that makes the solid's volume positive.
    hollow : bool
        Whether they are the triangles of a closed surface, which stands for its inside.
    faces : array-like, shape=[n_faces, dim]
        The boundary, wound outward.
    neighbours : array-like, shape=[n, 2]
        Cells that share a face.
    edges, boundary_edges : array-like, shape=[n, 2]
        Edges of the cells, and of the boundary.
    cell_shares, edge_shares, vertex_shares : array-like
        Share of the reference solid that each stands for. Each sums to 1.
    size : float
        Root mean square distance of the reference vertices from their centre.
    slenderness : float
        The size times the area of the boundary, over the volume.
    """

    def __init__(self, vertices: ArrayLike, simplices: ArrayLike) -> None:
        self.vertices, self.cells = _check_arrays(vertices, simplices)
        self.n_vertices, self.dim = self.vertices.shape
        self.hollow = self.cells.shape[1] == self.dim
        self._find_neighbours()
        self.edges, edge_index = _edges_of(self.cells)
        self.boundary_edges = _edges_of(self.faces)[0]
        measures = np.abs(self.measures(self.vertices))
        self.cell_shares = measures / (measures.sum() or 1)
        self.edge_shares = _shares(edge_index, self.cell_shares)
        self.vertex_shares = _shares(self.cells, self.cell_shares)
        offsets = self.vertices - self.vertex_shares @ self.vertices
        self.size = float(np.sqrt(self.vertex_shares @ np.vecdot(offsets, offsets)))
        corners = gather(offsets, self.faces)
        normals = face_normals(corners)
        volume = dot(corners[:, 0], normals).sum() / self.dim
        self.slenderness = self.size * np.linalg.norm(normals, axis=0).sum() / (volume or np.nan)

    def _find_neighbours(self) -> None:
        """Pair the cells across their faces, orient them alike, and keep the faces left over."""
        n_cells, n_corners = self.cells.shape
        sides = faces_of(self.cells)
        _, index, counts = np.unique(
            np.sort(sides), axis=0, return_inverse=True, return_counts=True
        )
        index = index.ravel()
        if counts.max() > 2:
            side = sides[counts[index].argmax()].tolist()
            raise ValueError(f"More than two simplices share the vertices {side}.")
        free = counts[index] == 1
        if self.hollow and free.any():
            raise ValueError(
                "Triangles in 3-D must form a closed surface, but the edge "
                f"{sides[free.argmax()].tolist()} belongs to one triangle only."
            )
        twins = np.flatnonzero(~free)[index[~free].argsort()].reshape(-1, 2)
        self.neighbours = twins // n_corners

        # Node c is a cell as it is given, and node c + n_cells the same cell turned over.
        clash = parities(sides)[twins].prod(axis=1) > 0
        links = self.neighbours + n_cells * np.outer(clash, [0, 1])
        links = np.r_[links, (links + n_cells) % (2 * n_cells)]
        given, turned = connected_components(graph(links, 2 * n_cells))[1].reshape(2, -1)
        if (given == turned).any():
            raise ValueError("The simplices cannot be oriented alike, so they form no solid.")
        corners = gather(self.vertices - self.vertices.mean(axis=0), self.cells)
        volumes = determinants(np.hstack([0 * corners[:, :1], corners]) if self.hollow else corners)
        totals = np.bincount(np.r_[given, turned], np.r_[volumes, -volumes])
        flip = np.where(totals[given] == 0, given < turned, totals[given] < 0)
        self.cells[flip, :2] = self.cells[flip, 1::-1]

        self.faces = self.cells
        if not self.hollow:
            swapped = np.where(flip[:, None], [1, 0, *range(2, n_corners)], range(n_corners))
            free = np.take_along_axis(free.reshape(n_cells, -1), swapped, axis=1)
            self.faces = faces_of(self.cells)[free.ravel()]
        if not len(self.faces):
            raise ValueError("The simplices have no boundary, so they overlap.")

    def measures(self, point: NDArray) -> NDArray:
        """Return a constant times each cell's signed volume, or its area if the mesh is hollow."""
        corners = gather(point, self.cells)
        if self.hollow:
            return np.linalg.norm(face_normals(corners), axis=0)
        return determinants(corners)

    def stacked(self, simplices: NDArray, n_frames: int) -> NDArray:
        """Repeat simplices [n, k] for each frame, as indices into all the frames' vertices."""
        offsets = self.n_vertices * np.arange(n_frames)[:, None, None]
        return (simplices + offsets).reshape(-1, simplices.shape[1])
