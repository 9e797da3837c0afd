"""Where a boundary meets itself: segments in the plane, or triangles in space."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# A separation below this share of the size of two faces may be rounding error.
_ROUNDING = 1e-13
_ALL_EIGHT = np.ones(8, bool).view(np.uint64)[0]
_CHILDREN = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32)[..., None]


def dot(a: NDArray, b: NDArray) -> NDArray:
    """Multiply vectors whose components lie along the first axis."""
    return np.einsum("i...,i...->...", a, b)


def cross(a: NDArray, b: NDArray) -> NDArray:
    """Compute cross products of vectors whose components come first."""
    return np.array([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def gather(vertices: NDArray, simplices: NDArray) -> NDArray:
    """Return the corners of simplices [n, k], shape [dim, k, n]."""
    return vertices.T.take(simplices.T, axis=1)


def _median_order(centres: NDArray, depth: int) -> NDArray:
    """Order 2^depth points so that each half, quarter and so on is compact. NaN goes last."""
    order = np.arange(centres.shape[1])
    for level in range(depth - 1):
        groups = centres.take(order, axis=1).reshape(len(centres), 2**level, -1)
        sample = np.moveaxis(groups[..., :: max(groups.shape[2] // 16, 1)], 2, 0).copy()
        widest = (np.fmax.reduce(sample) - np.fmin.reduce(sample)).argmax(axis=0)
        rows = np.arange(2**level)
        ranks = groups[widest, rows].argsort(axis=1)
        order = order.take(ranks + groups.shape[2] * rows[:, None]).ravel()
    return order


def overlapping_boxes(low: NDArray, high: NDArray) -> NDArray:
    """Find the boxes that meet, by descending a balanced tree one level at a time.

    Parameters
    ----------
    low, high : array-like, shape=[dim, n_boxes]
        Opposite corners, in two or three dimensions.

    Returns
    -------
    pairs : array-like, shape=[2, n_pairs]
        Each pair once. Boxes that miss by less than single precision may be among them.
    """
    dim, n_boxes = low.shape
    depth = (n_boxes - 1).bit_length()
    origin = low.min()
    scale = (high.max() - origin) or 1.0
    # Two boxes meet if (low, -high) of one is at most (high, -low) of the other. With eight
    # numbers to a row, the eight answers are read as one integer.
    rows = np.zeros((2**depth, 8), np.float32)
    rows[n_boxes:] = np.nan
    rows[:n_boxes, :dim] = (low.T - origin) / scale
    rows[:n_boxes, 4 : 4 + dim] = (origin - high.T) / scale
    order = _median_order((rows[:, :dim] - rows[:, 4 : 4 + dim]).T.copy(), depth)
    levels = [rows.take(order, axis=0)]
    while len(levels[-1]) > 2:
        levels.append(np.fmin(levels[-1][::2], levels[-1][1::2]))

    pairs = np.empty((2, 0), np.int32)
    for boxes in reversed(levels):
        siblings = np.arange(len(boxes) // 2 * 2, dtype=np.int32).reshape(-1, 2).T
        pairs = np.hstack([(2 * pairs[:, None] + _CHILDREN).reshape(2, -1), siblings])
        meet = boxes.take(pairs[0], axis=0) <= (-np.roll(boxes, 4, axis=1)).take(pairs[1], axis=0)
        pairs = pairs.compress(meet.view(np.uint64)[:, 0] == _ALL_EIGHT, axis=1)
    return order.take(pairs)


def face_normals(corners: NDArray) -> NDArray:
    """Return the normals of faces [dim, dim, ...].

    Each is as long as its segment, or as twice its triangle's area.
    """
    edges = corners[:, 1:] - corners[:, :1]
    if len(corners) == 2:
        return np.array([edges[1, 0], -edges[0, 0]])
    return cross(edges[:, 0], edges[:, 1])


def _axes(a: NDArray, b: NDArray) -> Iterator[NDArray]:
    """Yield directions [dim, k, n], one of which separates two faces unless they meet."""
    normal = face_normals(b)[:, None]
    edges_a, edges_b = (np.roll(face, 1, axis=1) - face for face in (a, b))
    yield np.hstack([normal, face_normals(a)[:, None]])
    if len(a) == 2:
        yield edges_b
    else:
        yield cross(normal, np.hstack([edges_a, edges_b]))
        yield cross(edges_a[:, :, None], edges_b[:, None]).reshape(3, 9, -1)


def _separated(a: NDArray, b: NDArray, axes: NDArray) -> NDArray:
    """Tell whether one of the axes [dim, k, n] separates faces [dim, dim, n] near the origin."""
    along_a, along_b = (dot(face[:, :, None], axes[:, None]) for face in (a, b))
    gap = np.maximum(along_a.min(0) - along_b.max(0), along_b.min(0) - along_a.max(0))
    return (gap > _ROUNDING * np.abs(axes).sum(0) * np.abs(b).sum((0, 1))).any(axis=0)


def _meet(vertices: NDArray, first: NDArray, second: NDArray) -> NDArray:
    """Tell which faces have a point in common. The first may have repeated vertices."""
    a, b = gather(vertices, first), gather(vertices, second)
    b -= a[:, :1]
    a -= a[:, :1].copy()
    meet = ~_separated(a, b, (b.sum(axis=1) - a.sum(axis=1))[:, None])
    a, b = a.compress(meet, axis=2), b.compress(meet, axis=2)
    meet[meet] = ~np.any([_separated(a, b, axes) for axes in _axes(a, b)], axis=0)
    return meet


def _flat_stars(corners: NDArray, faces: NDArray, n_vertices: int) -> NDArray:
    """Tell at which vertices the faces, seen along the normal, go round once without a fold."""
    if len(corners) == 2:
        return np.zeros(n_vertices, bool)
    index, normals = faces.T.ravel(), face_normals(corners)
    up = np.array([np.bincount(index, np.tile(part, 3), n_vertices) for part in normals])
    up = gather((up / np.maximum(np.sqrt(dot(up, up)), 1e-300)).T, faces)
    ahead = np.roll(corners, -1, axis=1) - corners
    behind = -np.roll(ahead, 1, axis=1)
    sines = dot(up, normals[:, None])
    angles = np.arctan2(sines, dot(ahead, behind) - dot(ahead, up) * dot(behind, up))
    turns = np.bincount(index, np.where(sines > 0, angles, np.inf).ravel(), n_vertices)
    return np.abs(turns - 2 * np.pi) < 1e-9


def crossing_pairs(vertices: NDArray, faces: NDArray) -> NDArray:
    """Find the faces that meet anywhere but in their shared vertices and edges.

    Two faces are apart only if a separating axis shows it, so touching counts as crossing.

    Parameters
    ----------
    vertices : array-like, shape=[n_vertices, dim]
        Coordinates, in two or three dimensions.
    faces : array-like, shape=[n_faces, dim]
        Vertices of each segment or triangle.

    Returns
    -------
    pairs : array-like, shape=[n_pairs, 2]
        Indices of faces.
    """
    if len(faces) < 2:
        return np.empty((0, 2), int)
    vertices = np.asfortranarray(vertices)
    corners = gather(vertices, faces)
    pairs = overlapping_boxes(corners.min(axis=1), corners.max(axis=1))
    first, second = faces.T.astype(np.int32).take(pairs, axis=1).swapaxes(0, 1)
    shared = (first[:, None] == second).any(axis=1)
    unsure = ~(shared & _flat_stars(corners, faces, len(vertices)).take(first)).any(axis=0)
    pairs, first, second, shared = (
        array.compress(unsure, axis=1) for array in (pairs, first, second, shared)
    )

    def rest_meets(face: NDArray, other: NDArray) -> NDArray:
        own = ~(face[:, None] == other).any(axis=1)
        return _meet(vertices, np.where(own, face, (face * own).max(axis=0)).T, other.T)

    # Neighbours cross if what is left of either, without the shared vertices, meets the other.
    meet, neighbours = rest_meets(first, second), shared.any(axis=0)
    meet[neighbours] |= rest_meets(second[:, neighbours], first[:, neighbours])
    return pairs.T[meet | shared.all(axis=0)]


def winding_number(corners: NDArray, point: NDArray) -> float:
    """Count how often a closed boundary wraps round a point.

    Parameters
    ----------
    corners : array-like, shape=[dim, dim, n_faces]
        Faces wound outward, as :func:`gather` gives them.
    point : array-like, shape=[dim]
        A point.

    Returns
    -------
    winding : float
        1 inside and 0 outside. On the boundary, the average over a small ball.
    """
    rays = corners - point[:, None, None]
    lengths = np.sqrt(dot(rays, rays))
    normals = face_normals(rays)
    sines, cosines = dot(rays[:, 0], normals), dot(rays[:, 0], rays[:, 1])
    if len(point) == 3:  # Van Oosterom and Strackee's formula for half the solid angle
        products = dot(np.roll(rays, 1, axis=1), np.roll(rays, 2, axis=1))
        cosines = lengths.prod(axis=0) + dot(lengths, products)
    edge_on = np.abs(sines) <= 1e-9 * np.sqrt(dot(normals, normals)) * lengths.max(axis=0)
    return float(np.arctan2(sines, cosines)[~edge_on].sum() / (2 * np.pi))
