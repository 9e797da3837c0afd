"""Keeping neighbouring objects out of each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.fitting.case import RETRIES, dice
from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.cloud import Attraction, Cloud, Samples, search_tree
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.surface import Lattice, Mesh, find_faults, implied_surface, rasterise
from mrep_geomstats.surface.grids import affine_of, indices_of, scale_of
from mrep_geomstats.surface.placement import move

GRID = 64  # voxels along each side of the box in which an overlap is measured
CLEARANCE = 0.003  # that each object leaves before the wall, over its size
REACH = 0.1  # within which a neighbour is looked at, over the object's size
FIRMNESS = 10  # weight of a wall, beside that of the object's own boundary
N_STEPS = 8
MAX_REFITS, GOOD_DICE = 3, 0.92  # a poorer fit is refitted again, for as long as it improves
# Weights of the smooth boundary and of the voxels themselves, which decide a border that is ragged.
OUTLINE, VOXELS = 0.2, 1.5
# Adding a voxel raises the Dice D if it belongs to the object with a chance over D / 2.
LEVEL = 0.46
STRIDE = 1.2  # how many voxels' widths a unit of that chance asks for


def overlap(first: Mesh, second: Mesh) -> float:
    """Measure the volume that two closed surfaces share, over that of the smaller."""
    low = np.maximum(first.vertices.min(axis=0), second.vertices.min(axis=0))
    high = np.minimum(first.vertices.max(axis=0), second.vertices.max(axis=0))
    if (low >= high).any():
        return 0.0
    steps = (high - low) / GRID
    affine = affine_of(np.diag(steps), low + steps / 2)
    shared = rasterise(first, (GRID,) * 3, affine) & rasterise(second, (GRID,) * 3, affine)
    return np.count_nonzero(shared) * steps.prod() / min(first.volume, second.volume)


def overlaps(surfaces: Sequence[Mesh]) -> NDArray:
    """Measure :func:`overlap` for every two surfaces: a symmetric matrix with a zero diagonal."""
    shares = np.zeros((len(surfaces), len(surfaces)))
    for i, j in combinations(range(len(surfaces)), 2):
        shares[i, j] = shares[j, i] = overlap(surfaces[i], surfaces[j])
    return shares


class _Skin:
    """A finely sampled surface, to which distances are quick to find."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.tree = mesh, search_tree(mesh.vertices)

    def height(self, points: NDArray, reach: float) -> NDArray:
        """Estimate signed distances. They are infinite beyond `reach` of the bounding box."""
        gaps = points - points.clip(self.tree.mins, self.tree.maxes)
        near, heights = np.vecdot(gaps, gaps) < reach**2, np.full(len(points), np.inf)
        distances, nearest = self.tree.query(points[near])
        along = np.vecdot(points[near] - self.mesh.vertices[nearest], self.mesh.normals[nearest])
        heights[near] = np.where(distances < reach, along, np.copysign(distances, along))
        return heights


class _Walled:
    """A data term with a wall halfway between an object's last surface and its neighbours'."""

    def __init__(
        self, solid: Segmentation, cloud: Cloud, own: Mesh, others: Sequence[Mesh], firmness: float
    ) -> None:
        self.data = Attraction(cloud, np.eye(3), np.zeros(3))
        self.solid, self.firmness = solid, firmness
        self.own, self.others = _Skin(own), [_Skin(other) for other in others]

    def _outside_voxels(self, points: NDArray) -> NDArray:
        """Estimate how far points lie outside the mask, up to about a voxel."""
        mask, affine = self.solid.mask, self.solid.affine
        chances = ndimage.map_coordinates(mask, indices_of(affine, points).T, float, order=1)
        return STRIDE * scale_of(affine) * (LEVEL - chances)

    def _beyond_wall(self, points: NDArray) -> NDArray:
        """Measure how far points lie beyond the wall. Far from it, that is minus infinity."""
        reach = REACH * self.data.cloud.size
        outside = np.min([other.height(points, reach) for other in self.others], axis=0)
        near, beyond = outside < reach, np.full(len(points), -np.inf)
        beyond[near] = (self.own.height(points[near], np.inf) - outside[near]) / 2
        return beyond

    def __call__(self, surface: Samples) -> tuple[NDArray, NDArray, float]:
        cloud, areas = self.data.cloud, surface.areas / surface.areas.sum()
        points = cloud.centre + cloud.size * surface.points @ cloud.axes.T
        gaps, weights, error = self.data(surface)
        beyond = self._beyond_wall(points) / cloud.size
        # A sample that has just cleared the wall is held there, or it would swing back.
        walls = self.firmness * (beyond > -2 * CLEARANCE) / len(points)
        each = np.stack([OUTLINE * weights, VOXELS * areas, walls])
        gaps = np.stack(
            [gaps, self._outside_voxels(points) / cloud.size, (beyond + CLEARANCE).clip(0)]
        )
        return np.average(gaps, axis=0, weights=each), each.sum(axis=0), error


def _refit(model: NDArray, lattice: Lattice, data: _Walled) -> tuple[NDArray, Mesh]:
    """Descend under a smooth prior about the model itself, as stiffly as validity demands."""
    cloud = data.data.cloud
    inward = cloud.axes.T, -cloud.centre @ cloud.axes / cloud.size, 1 / cloud.size
    start = Template(move(model, *inward), lattice)
    for stiffness, care in ((1, 1), (1, 3), *RETRIES):
        stages = [(stiffness, 1)] * N_STEPS
        state, _ = descend(State(start.chart), start.precision, data, stages, care)
        moved = data.data.to_world(state.model)
        if not find_faults(moved, lattice, surface := implied_surface(moved, lattice)):
            return moved, surface
    return model, implied_surface(model, lattice)


def give_way(
    model: NDArray,
    lattice: Lattice,
    solid: Segmentation,
    cloud: Cloud,
    own: Mesh,
    others: Sequence[Mesh],
    effort: float,
) -> NDArray:
    """Fit a model again from where it is, on its own side of the walls to its neighbours.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        A valid fit, in the world.
    lattice : Lattice
        Its lattice.
    solid : Segmentation
        What it was fitted to.
    cloud : Cloud
        The boundary of that.
    own : Mesh
        Its surface.
    others : sequence of Mesh
        Those of its neighbours.
    effort : float
        Factor on the weight of the walls.

    Returns
    -------
    model : array-like, shape=[n_atoms, 10]
        The new fit, or the old one if no new one is valid.
    """
    data, best = _Walled(solid, cloud, own, others, effort * FIRMNESS), 0.0
    for _ in range(MAX_REFITS):
        refitted, surface = _refit(model, lattice, data)
        if (score := dice(surface, solid)) <= best:
            break
        model, best = refitted, score
        if best >= GOOD_DICE:
            break
    return model
