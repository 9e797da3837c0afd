"""Parts of the boundary that may touch: their distances, and the repulsion between them.

A boundary first meets itself where a vertex meets a face or, in 3-D, an edge meets an edge.
Either way the differences between the points of the two *elements* form a convex polygon,
which holds the origin at contact. A *pair* is two elements in one frame, and has an integer key.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mrep_geomstats.geometry._solids.mesh import SolidMesh
from mrep_geomstats.geometry.crossings import cross, dot, gather, overlapping_boxes

# Elements repel within this share of their distance in the reference shape, at most. So
# those that are close only because the mesh is fine do not.
_SHARE_OF_REST = 0.3
_VERTEX, _EDGE, _FACE = range(3)


class Pairs(NamedTuple):
    """Pairs of elements along a path."""

    frames: NDArray  # [n]
    elements: NDArray  # [2, n]
    corners: NDArray  # [2, n, k]: indices into the vertices of all the frames
    are_edges: NDArray  # [n]
    reaches: NDArray  # [n]: the distance within which they repel

    def polygons(self, frames: NDArray) -> NDArray:
        """Return the corners of the polygons of differences, shape [dim, k, n]."""
        vertices = frames.reshape(-1, frames.shape[-1])
        return gather(vertices, self.corners[0]) - gather(vertices, self.corners[1])


def nearest_weights(polygons: NDArray, are_edges: NDArray) -> NDArray:
    """Weigh the corners of polygons [dim, k, n] so as to give the point nearest the origin."""
    _, n_corners, n_polygons = polygons.shape
    sides = np.roll(polygons, -1, axis=1) - polygons
    along = (-dot(polygons, sides) / np.maximum(dot(sides, sides), 1e-300)).clip(0, 1)
    feet = polygons + along * sides
    side, each = dot(feet, feet).argmin(axis=0), np.arange(n_polygons)
    weights = np.zeros((n_corners, n_polygons))
    weights[side, each] = 1 - along[side, each]
    weights[(side + 1) % n_corners, each] = along[side, each]
    if n_corners == 2:
        return weights
    start, first, last = polygons[:, 0], sides[:, 0], -sides[:, 3]
    normal = cross(first, last)
    area = dot(normal, normal)
    spans = area > 1e-20 * dot(first, first) * dot(last, last)
    s, t = dot(cross(start, normal)[:, None], np.stack([last, -first], 1)) / np.where(
        spans, area, 1
    )
    inside = spans & (np.minimum(s, t) > 0) & (np.where(are_edges, np.maximum(s, t), s + t) < 1)
    return np.where(inside, [1 - s - t, s, 0 * s, t], weights)


def nearest_points(polygons: NDArray, are_edges: NDArray) -> NDArray:
    """Return the point of each polygon that is nearest the origin, shape [dim, n]."""
    return (polygons * nearest_weights(polygons, are_edges)).sum(axis=1)


def clearances(moving: NDArray, directions: NDArray) -> NDArray:
    """Bound from below the distance to the origin of the hulls of points [dim, ..., n]."""
    heights = dot(moving.reshape(len(moving), -1, moving.shape[-1]), directions[:, None])
    return heights.min(axis=0) / np.maximum(np.sqrt(dot(directions, directions)), 1e-300)


def _crosswise(polygons: NDArray) -> tuple[NDArray, NDArray]:
    """Return the squared sine between two edges, and its gradient in the polygon's corners."""
    a, b = polygons[:, 1] - polygons[:, 0], polygons[:, 3] - polygons[:, 0]
    aa, ab, bb = dot(a, a), dot(a, b), dot(b, b)
    by_a, by_b = 2 * ab / (aa * bb) * np.array([a * ab / aa - b, b * ab / bb - a])
    return 1 - ab**2 / (aa * bb), np.stack([-by_a - by_b, by_a, 0 * a, by_b], axis=1)


class Contacts:
    """The elements of a boundary, which repel within a distance `reach`."""

    def __init__(self, mesh: SolidMesh, reach: float) -> None:
        self.mesh, self.reach = mesh, reach
        if mesh.dim == 3:  # or else the pairs of a fine mesh grow as the square of its faces
            spans = np.diff(mesh.vertices[mesh.boundary_edges], axis=1)
            self.reach = min(reach, 2 * np.linalg.norm(spans, axis=-1).mean())
        vertices = np.unique(mesh.faces)[:, None]
        # A pair's polygon is the first layout of one element less the second layout of the other.
        if mesh.dim == 2:
            groups = {_VERTEX: vertices[:, [[0, 0]] * 2], _FACE: mesh.faces[:, [[0, 1]] * 2]}
        else:
            groups = {
                _VERTEX: vertices[:, [[0, 0, 0, 0]] * 2],
                _EDGE: mesh.boundary_edges[:, [[0, 1, 1, 0], [0, 0, 1, 1]]],
                _FACE: mesh.faces[:, [[0, 1, 2, 2]] * 2],
            }
        self._layouts = np.concatenate(list(groups.values())).swapaxes(0, 1).copy()
        self._kinds = np.repeat(list(groups), [len(group) for group in groups.values()])
        self._rest_centres = gather(mesh.vertices, self._layouts[0]).mean(axis=1)
        self.n_elements = len(self._kinds)

    def pairs(self, keys: NDArray) -> Pairs:
        """Look up the pairs that have these keys."""
        frames, elements = np.divmod(keys, self.n_elements**2)
        first, second = np.divmod(elements, self.n_elements)
        corners = np.array([self._layouts[0, first], self._layouts[1, second]])
        are_edges = self._kinds[first] == _EDGE
        at_rest = gather(self.mesh.vertices, corners[0]) - gather(self.mesh.vertices, corners[1])
        distances = np.linalg.norm(nearest_points(at_rest, are_edges), axis=0)
        return Pairs(
            frames,
            np.array([first, second]),
            corners + self.mesh.n_vertices * frames[:, None],
            are_edges,
            np.minimum(_SHARE_OF_REST * distances, self.reach),
        )

    def _candidates(self, shapes: NDArray, margin: float) -> NDArray:
        """Find the elements [2, n], not adjacent, whose boxes over some shapes come that close."""
        low = gather(shapes.min(axis=0), self._layouts[0]).min(axis=1)
        high = gather(shapes.max(axis=0), self._layouts[0]).max(axis=1) + margin
        found = []
        for group in np.flatnonzero(self._kinds != _EDGE), np.flatnonzero(self._kinds == _EDGE):
            if len(group):
                a, b = group.take(overlapping_boxes(low[:, group], high[:, group]))
                fit = self._kinds.take(a) + self._kinds.take(b) == _VERTEX + _FACE
                found.append(np.compress(fit, [np.minimum(a, b), np.maximum(a, b)], axis=1))
        elements = np.hstack(found)
        a, b = (self._layouts[0, :, :3].T.take(side, axis=1) for side in elements)
        return elements.compress(~(a[:, None] == b).any(axis=(0, 1)), axis=1)

    def near(self, shapes: NDArray, slack: float = 1.0) -> NDArray:
        """Find the pairs that may come within `slack` times their reach.

        Parameters
        ----------
        shapes : array-like, shape=[n_shapes, n_vertices, dim]
            The search holds for every weighted average of them.
        slack : float
            0 asks only for those that may touch.

        Returns
        -------
        keys : array-like, shape=[n_pairs]
            Their keys in frame 0.
        """
        shapes = shapes - shapes.mean(axis=1, keepdims=True)
        first, second = self._candidates(shapes, slack * self.reach)
        apart = self._rest_centres.take(first, axis=1) - self._rest_centres.take(second, axis=1)
        margins = slack * np.minimum(_SHARE_OF_REST * np.sqrt(dot(apart, apart)), self.reach)
        ahead, behind = (shapes.T.swapaxes(1, 2).take(side.T, axis=2) for side in self._layouts)
        centres = ahead.mean(axis=(1, 2))
        radii = np.linalg.norm(ahead - centres[:, None, None], axis=0).max(axis=(0, 1))
        apart = centres.take(first, axis=1) - centres.take(second, axis=1)
        close = np.sqrt(dot(apart, apart)) <= radii.take(first) + radii.take(second) + margins
        first, second, margins = first[close], second[close], margins[close]
        keys = [np.empty(0, int)]
        for start in range(0, len(first), 4096):  # in parts that fit the cache
            a, b, margin = (array[start : start + 4096] for array in (first, second, margins))
            moving = ahead.take(a, axis=3) - behind.take(b, axis=3)
            unsure = clearances(moving, centres.take(a, 1) - centres.take(b, 1)) <= margin
            moving, some = moving.compress(unsure, axis=3), (a * self.n_elements + b)[unsure]
            if len(some):
                pairs = self.pairs(some)
                directions = nearest_points(moving.mean(axis=1), pairs.are_edges)
                keys.append(some[clearances(moving, directions) <= slack * pairs.reaches])
        return np.concatenate(keys)

    def in_frames(self, keys: NDArray, *frames: int) -> NDArray:
        """Move keys to other frames."""
        size = self.n_elements**2
        return np.add.outer(size * np.array(frames), keys % size).ravel()

    def repulsion(self, frames: NDArray, pairs: Pairs) -> tuple[NDArray, sparse.csr_array]:
        r"""Sum :math:`-c (1 - s)^2 \log s` over each element's pairs with s = distance / reach < 1.

        Here c is the pair's reach as a share of the largest, so that all pairs are equally stiff.
        The distance between two edges has a kink where they are parallel, so their term is
        weighed by the squared sine of their angle. Parallel edges that touch do so at a vertex.

        Returns
        -------
        values : array-like, shape=[n_frames, n_elements]
            The sums.
        jacobian : sparse array, shape=[values.size, frames.size]
            Their derivatives.
        """
        polygons = pairs.polygons(frames)
        weights = nearest_weights(polygons, pairs.are_edges)
        nearest = (polygons * weights).sum(axis=1)
        s = np.sqrt(dot(nearest, nearest)).clip(1e-100) / pairs.reaches
        on = s < 1
        s, polygons, edges = s[on], polygons[..., on], pairs.are_edges[on]
        terms = -pairs.reaches[on] / self.reach * (1 - s) ** 2 * np.log(s)
        slopes = (1 - s) * (2 * np.log(s) - (1 - s) / s) / (s * pairs.reaches[on] * self.reach)
        gradients = slopes * nearest[:, None, on] * weights[:, on]
        if edges.any():
            sines, by_corner = _crosswise(polygons[..., edges])
            gradients[..., edges] = sines * gradients[..., edges] + terms[edges] * by_corner
            terms[edges] *= sines

        size, dim = len(frames) * self.n_elements, self.mesh.dim
        rows = (pairs.elements + self.n_elements * pairs.frames)[:, on]
        values = np.bincount(rows.ravel(), np.tile(terms, 2), size).astype(float)
        columns = dim * pairs.corners[:, on, :, None] + np.arange(dim)
        entries = np.broadcast_arrays(
            [gradients.T, -gradients.T], rows[:, None, :, None, None], columns
        )
        data, *index = (array.ravel() for array in entries)
        jacobian = sparse.csr_array((data, tuple(index)), shape=(size, frames.size))
        return values.reshape(len(frames), -1), jacobian
