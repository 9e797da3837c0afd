"""The map from shapes into a flat space, whose pullback is the metric."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from mrep_geomstats.geometry._solids.contacts import Contacts, Pairs
from mrep_geomstats.geometry._solids.mesh import SolidMesh, determinant_gradients, determinants
from mrep_geomstats.geometry.crossings import cross, dot, face_normals, gather

# A block of coordinates: values [n], their gradients [dim, k, n], and their k vertices [n, k].
Block = tuple[NDArray, NDArray, NDArray]


class Degenerate(ValueError):
    """A shape is too near the edge of the space to compute with. The solvers step back from it."""

    def __str__(self) -> str:
        return "A cell is too nearly flat, or a contact too close, for double precision."


def factorise(matrix: sparse.sparray) -> SuperLU:
    """Factorise a sparse matrix that is, or is close to, symmetric positive definite."""
    try:
        return splu(
            sparse.csc_array(matrix),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except RuntimeError as error:
        raise Degenerate from error


def _log_lengths(vertices: NDArray, edges: NDArray) -> Block:
    start, end = gather(vertices, edges).swapaxes(0, 1)
    squares = dot(end - start, end - start)
    gradient = (end - start) / squares
    return np.log(squares) / 2, np.stack([-gradient, gradient], axis=1), edges


def _log_volumes(vertices: NDArray, cells: NDArray) -> list[Block]:
    corners = gather(vertices, cells)
    volumes = determinants(corners)
    if not (volumes > 0).all():
        raise Degenerate
    return [(np.log(volumes), determinant_gradients(corners) / volumes, cells)]


def _log_areas_and_normals(vertices: NDArray, cells: NDArray) -> list[Block]:
    corners = gather(vertices, cells)
    normals = face_normals(corners)
    areas = np.sqrt(dot(normals, normals))
    if not (areas > 0).all():
        raise Degenerate
    normals /= areas
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    slopes = cross(normals[:, None], opposite) / areas
    tilts = [(normals[axis], -slopes[axis] * normals[:, None], cells) for axis in range(3)]
    return [(np.log(areas), slopes, cells), *tilts]


class Lifted:
    """Frames in the flat space: their coordinates `values` [n_frames, n], and the derivative J.

    J is block diagonal, with a block for each frame.
    """

    def __init__(self, values: NDArray, strain: sparse.csr_array, repulsion: sparse.csr_array):
        self.values, self._parts = values, (strain, repulsion)

    def push(self, vectors: NDArray) -> NDArray:
        """Compute J v, shape [n_frames, n], for a velocity of each frame."""
        return np.hstack([(J @ vectors.ravel()).reshape(len(self.values), -1) for J in self._parts])

    def pull(self, vectors: NDArray) -> NDArray:
        """Compute the flattened J^T w, for w of shape [n_frames, n]."""
        strain, repulsion = self._parts
        first, second = np.hsplit(vectors, [strain.shape[0] // len(self.values)])
        return strain.T @ first.ravel() + repulsion.T @ second.ravel()

    def product(self, other: "Lifted") -> sparse.csr_array:
        """Compute J^T J', which is the metric matrix if the other is this one."""
        (a, b), (c, d) = self._parts, other._parts
        return a.T.tocsr() @ c + b.T.tocsr() @ d

    @cached_property
    def metric(self) -> SuperLU:
        """The factorised metric matrix."""
        return factorise(self.product(self))


class Lift:
    """The map itself. See ``SolidMetric`` for its formula and parameters."""

    def __init__(
        self, mesh: SolidMesh, volume: float, stretch: float, repulsion: float, reach: float
    ) -> None:
        self.mesh, self.contacts = mesh, Contacts(mesh, reach * mesh.size)
        length = mesh.size * mesh.slenderness
        self._repulsion_scale = mesh.size * np.sqrt(repulsion / self.contacts.n_elements)
        cells = length * np.sqrt(volume * mesh.cell_shares)
        # A closed surface has no cells inside to resist its bending, so its normals do.
        self._scales = [
            *[np.sqrt(mesh.vertex_shares)] * mesh.dim,
            length * np.sqrt(stretch * mesh.edge_shares),
            *([cells, *[cells / 4] * 3] if mesh.hollow else [cells]),
        ]

    def _blocks(self, frames: NDArray) -> list[Block]:
        mesh, vertices = self.mesh, np.asfortranarray(frames.reshape(-1, self.mesh.dim))
        of_cells = _log_areas_and_normals if mesh.hollow else _log_volumes
        cells = of_cells(vertices, mesh.stacked(mesh.cells, len(frames)))
        each = np.arange(len(vertices))[:, None]
        positions = [
            (values, np.broadcast_to(axis[:, None, None], (mesh.dim, 1, len(each))), each)
            for values, axis in zip(vertices.T, np.eye(mesh.dim), strict=True)
        ]
        return [*positions, _log_lengths(vertices, mesh.stacked(mesh.edges, len(frames))), *cells]

    def near(self, frames: NDArray, slack: float = 1.0) -> Pairs:
        """Find the pairs that are within `slack` times their reach, in each frame."""
        contacts = self.contacts
        keys = [contacts.in_frames(contacts.near(x[None], slack), k) for k, x in enumerate(frames)]
        return contacts.pairs(np.concatenate(keys))

    def __call__(self, frames: NDArray, pairs: Pairs | None = None) -> Lifted:
        """Lift frames [n_frames, n_vertices, dim]. Only `pairs` repel, if they are given."""
        n_frames, dim = len(frames), self.mesh.dim
        values, data, columns, counts = [], [], [], []
        for (block, gradients, vertices), scales in zip(
            self._blocks(frames), self._scales, strict=True
        ):
            values.append(block.reshape(n_frames, -1) * scales)
            data.append((gradients * np.tile(scales, n_frames)).T.reshape(n_frames, -1))
            columns.append((dim * vertices[: len(scales), :, None] + np.arange(dim)).ravel())
            counts.append(np.full(len(scales), dim * vertices.shape[1], np.int32))
        offsets = frames[0].size * np.arange(n_frames, dtype=np.int32)[:, None]
        indices = (np.concatenate(columns, dtype=np.int32) + offsets).ravel()
        ends = np.tile(np.concatenate(counts), n_frames).cumsum(dtype=np.int32)
        strain = sparse.csr_array(
            (np.hstack(data).ravel(), indices, np.insert(ends, 0, 0)), (len(ends), frames.size)
        )
        sums, slopes = self.contacts.repulsion(
            frames, self.near(frames) if pairs is None else pairs
        )
        scale = self._repulsion_scale
        return Lifted(np.hstack([*values, scale * sums]), strain, scale * slopes)

    def moved(self, values: NDArray, frames: NDArray) -> NDArray:
        """Replace the coordinates that stand for positions by those of other frames."""
        positions = (frames.mT * self._scales[0]).reshape(len(frames), -1)
        return np.hstack([positions, values[:, positions.shape[1] :]])
