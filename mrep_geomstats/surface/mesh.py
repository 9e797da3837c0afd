"""Triangle meshes."""

from collections.abc import Iterable
from itertools import accumulate

import igl
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry.crossings import crossing_pairs


def unit(vectors: NDArray) -> NDArray:
    """Scale vectors, along the last axis, to unit length. Zero stays zero."""
    return vectors / np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1e-300))[..., None]


class Mesh:
    """A surface made of triangles.

    Parameters
    ----------
    vertices : array-like, shape=[n_vertices, 3]
        Coordinates.
    faces : array-like, shape=[n_faces, 3]
        Indices of each triangle's vertices.
    normals : array-like, shape=[n_vertices, 3]
        Unit normals at the vertices. By default, the average of the triangles' normals.
    """

    def __init__(
        self, vertices: ArrayLike, faces: ArrayLike, normals: NDArray | None = None
    ) -> None:
        self.vertices = np.ascontiguousarray(vertices, dtype=float)
        self.faces = np.ascontiguousarray(faces, dtype=np.int64)
        self._normals = normals

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.faces)} faces)"

    @property
    def face_vectors(self) -> NDArray:
        """Normal of each triangle times its area, shape [n_faces, 3]."""
        a, b, c = self.vertices.take(self.faces.T, axis=0)
        return np.cross(b - a, c - a) / 2

    @property
    def vertex_vectors(self) -> NDArray:
        """Normal at each vertex times its share of the area, shape [n_vertices, 3]."""
        corners, size = self.faces.ravel(), len(self.vertices)
        shares = self.face_vectors.T.repeat(3, axis=1) / 3
        return np.stack([np.bincount(corners, share, size) for share in shares], axis=1)

    @property
    def normals(self) -> NDArray:
        """Unit normal at each vertex, shape [n_vertices, 3]."""
        if self._normals is None:
            self._normals = unit(self.vertex_vectors)
        return self._normals

    @property
    def volume(self) -> float:
        """Enclosed volume, negative if the triangles are wound inward."""
        corners = self.vertices.take(self.faces[:, 0], axis=0) - self.vertices[0]
        return float(np.vdot(corners, self.face_vectors) / 3)

    def wound_outward(self) -> "Mesh":
        """Return the closed surface, turned over if its volume is negative."""
        if self.volume >= 0:
            return self
        normals = None if self._normals is None else -self._normals
        return Mesh(self.vertices, self.faces[:, ::-1], normals)

    def signed_distance(self, points: NDArray) -> NDArray:
        """Compute the distance of points [n_points, 3], negative behind a smooth surface."""
        points = np.ascontiguousarray(points, dtype=float)
        squared, face, nearest = igl.point_mesh_squared_distance(points, self.vertices, self.faces)
        outward = self.normals[self.faces[face]].sum(axis=1)
        return np.copysign(np.sqrt(squared), np.vecdot(points - nearest, outward))

    def crossing_faces(self) -> NDArray:
        """List the triangles that pass through another one, or touch it."""
        return np.unique(crossing_pairs(self.vertices, self.faces))


def join_meshes(meshes: Iterable[Mesh]) -> Mesh:
    """Put meshes in one, in which each keeps its own vertices."""
    meshes = list(meshes)
    starts = accumulate((len(mesh.vertices) for mesh in meshes[:-1]), initial=0)
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([start + mesh.faces for start, mesh in zip(starts, meshes, strict=True)]),
        np.concatenate([mesh.normals for mesh in meshes]),
    )
