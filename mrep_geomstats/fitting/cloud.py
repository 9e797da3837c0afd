"""An object's boundary as oriented points, and the pull that it exerts on a surface."""

import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.placement import move, principal_axes

MIN_POINTS, MAX_POINTS = 250, 5000
REGROWTH = 0.3  # share of the volume lost to smoothing that is given back
PULL = 0.7  # weight of the distances from the boundary, beside those from the model
ROBUST_GAP = 0.02  # gaps beyond this count by their size, not by their square


def search_tree(points: NDArray) -> KDTree:
    """Build a tree that is quick to make, as most are used for few queries."""
    return KDTree(points, balanced_tree=False, compact_nodes=False)


class Samples(NamedTuple):
    """Points of a surface, their outward unit normals, and their shares of its area."""

    points: NDArray
    normals: NDArray
    areas: NDArray

    @classmethod
    def of(cls, mesh: Mesh) -> "Samples":
        """Take the vertices of a mesh, less those without area."""
        vectors = mesh.vertex_vectors
        areas = np.linalg.norm(vectors, axis=1)
        used = areas > 1e-6 * areas.mean()
        return cls(mesh.vertices[used], unit(vectors[used]), areas[used])

    def merged(self, n_points: int) -> "Samples":
        """Merge the points that share a grid cell and face one way, into about `n_points`."""
        if len(self.points) <= n_points:
            return self
        side = np.sqrt(1.5 * self.areas.sum() / n_points)
        cells = np.floor(self.points / side).astype(np.int64) @ [1 << 40, 1 << 20, 1]
        _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
        opposed = np.vecdot(self.normals, self.normals[first][cell]) < 0
        _, cell = np.unique(2 * cell + opposed, return_inverse=True)
        areas = np.bincount(cell, self.areas)
        sums = [np.bincount(cell, self.areas * row) for row in (*self.points.T, *self.normals.T)]
        means = np.stack(sums, axis=1) / areas[:, None]
        return Samples(means[:, :3].copy(), unit(means[:, 3:]), areas)


class Cloud:
    """A boundary, centred, along its principal axes, and scaled to enclose unit volume.

    Attributes
    ----------
    centre, axes, size
        A point p of the cloud is at ``centre + size * axes @ p`` in the world. The axes
        are orthogonal, and may be a reflection.
    spreads : array-like, shape=[3]
        Standard deviations along the axes, in world units.
    fine : Samples
        The boundary.
    """

    def __init__(self, segmentation: Segmentation) -> None:
        mesh, volume, origin, frame, scale = segmentation.outline
        points, normals, areas = Samples.of(mesh)
        # Smoothing shrinks a boundary. Aim between it and the one that holds the voxels' volume.
        points = points + REGROWTH * (volume - mesh.volume) / areas.sum() * normals
        size, (centre, axes, spreads) = volume ** (1 / 3), principal_axes(points, areas)
        # The third moments fix the signs, so that the cloud is alike on any grid.
        axes = axes * np.where(areas @ ((points - centre) @ axes) ** 3 < 0, -1, 1)
        self.centre, self.axes = origin + scale * frame @ centre, frame @ axes
        self.size, self.spreads = scale * size, scale * spreads
        points = (points - centre) @ axes / size
        self.fine = Samples(points, normals @ axes, areas / size**2).merged(MAX_POINTS)
        self.tree = search_tree(self.fine.points)
        self._merged: dict[int, Samples] = {}

    def reflected(self) -> "Cloud":
        """Return the cloud of the object's mirror image in the plane x = 0."""
        other = copy.copy(self)
        other.centre, other.axes = self.centre * [-1, 1, 1], self.axes * [[-1], [1], [1]]
        return other

    def at_most(self, n_points: int) -> Samples:
        """Return the boundary with about that many points, or fewer."""
        if n_points not in self._merged:
            self._merged[n_points] = self.fine.merged(n_points)
        return self._merged[n_points]


class Attraction:
    """The data term of a fit: point-to-plane distances to a cloud, in both directions.

    Parameters
    ----------
    cloud : Cloud
        The boundary to reach.
    rotation, shift : array-like, shapes [3, 3] and [3]
        A point p of the model is at ``rotation @ p + shift`` in the cloud. The matrix is
        orthogonal, and may be a reflection.
    """

    def __init__(self, cloud: Cloud, rotation: NDArray, shift: NDArray) -> None:
        self.cloud, self.rotation, self.shift = cloud, rotation, shift

    @property
    def mirrored(self) -> bool:
        """Whether the model is reflected on its way into the world."""
        return bool(np.linalg.det(self.cloud.axes @ self.rotation) < 0)

    def to_world(self, model: NDArray) -> NDArray:
        """Carry a model [n_atoms, 10] to where the object is."""
        cloud = self.cloud
        shift = cloud.centre + cloud.size * cloud.axes @ self.shift
        return move(model, cloud.axes @ self.rotation, shift, cloud.size)

    def __call__(self, surface: Samples) -> tuple[NDArray, NDArray, float]:
        """Return how far each sample is outside the boundary, its weight, and the mean gap."""
        points = surface.points @ self.rotation.T + self.shift
        normals = surface.normals @ self.rotation.T
        fine, pulling = self.cloud.fine, self.cloud.at_most(max(MIN_POINTS, len(points)))
        ahead = self.cloud.tree.query(points)[1]
        back = search_tree(points).query(pulling.points)[1]

        sample = np.concatenate([np.arange(len(points)), back])
        targets = np.concatenate([fine.points.take(ahead, 0), pulling.points])
        offsets = points.take(sample, 0) - targets
        own = normals.take(sample, 0)
        other = np.concatenate([fine.normals.take(ahead, 0), pulling.normals])
        # Along the mean of the two normals, the gap between samples costs nothing to second order.
        gaps = np.vecdot(offsets, unit(own + other))
        areas = np.concatenate(
            [surface.areas / surface.areas.sum(), PULL * pulling.areas / pulling.areas.sum()]
        )
        facing = np.clip(2 * np.vecdot(own, other) + 0.6, 0, 1)
        weights = areas * facing / np.sqrt(1 + (gaps / ROBUST_GAP) ** 2)
        total = np.bincount(sample, weights)
        misses = facing * np.abs(gaps) + (1 - facing) * np.sqrt(np.vecdot(offsets, offsets))
        error = areas @ misses / areas.sum()
        return np.bincount(sample, weights * gaps) / (total + 1e-300), total, error
