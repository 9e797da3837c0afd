"""Valid paths between two shapes, from which the search for a geodesic can start."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry._solids import motion
from mrep_geomstats.geometry._solids.lift import Lift, factorise
from mrep_geomstats.geometry._solids.mesh import SolidMesh, graph

#: Takes times [n] from 0 to 1 to shapes [n, n_vertices, dim].
Path = Callable[[NDArray], NDArray]

_TIMES = np.linspace(0, 1, 17)
_PULLS_A_STEP, _MAX_PULLS = 3, 60


def straight(start: NDArray, end: NDArray) -> Path:
    """Move each vertex along a line."""
    return make_interp_spline([0, 1], [start, end], k=1)


def _frames_of_cells(mesh: SolidMesh, point: NDArray) -> NDArray:
    """Return 3 x 3 matrices whose columns are a cell's edges, and a triangle's normal."""
    edges = np.zeros((len(mesh.cells), 3, 3))
    spans = (point[mesh.cells[:, 1:]] - point[mesh.cells[:, :1]]).mT
    edges[:, : mesh.dim, : spans.shape[2]] = spans
    if spans.shape[2] == 2:
        normals = np.cross(edges[..., 0], edges[..., 1])
        edges[..., 2] = normals / np.sqrt(np.linalg.norm(normals, axis=1))[:, None]
    return edges


def _unwrapped(mesh: SolidMesh, rotations: Rotation) -> NDArray:
    """Choose rotation vectors that agree between neighbours, even beyond half a turn."""
    vectors = rotations.as_rotvec()
    angles = np.linalg.norm(vectors, axis=1)
    axes = vectors / np.maximum(angles, 1e-300)[:, None]
    first, second = mesh.neighbours.T
    quaternions = rotations.as_quat()
    unlike = 2 - np.abs(np.vecdot(quaternions[first], quaternions[second]))
    tree = minimum_spanning_tree(graph(mesh.neighbours, len(angles), unlike))
    n_parts, part = connected_components(tree, directed=False)

    def spread_from(root: int) -> None:
        order, parents = breadth_first_order(tree, root, directed=False)
        vectors[root] = angles[root] * axes[root]
        for cell in order[1:]:
            turns = round((vectors[parents[cell]] @ axes[cell] - angles[cell]) / (2 * np.pi))
            vectors[cell] = (angles[cell] + 2 * np.pi * turns) * axes[cell]

    for cells in (np.flatnonzero(part == index) for index in range(n_parts)):
        spread_from(cells[angles[cells].argmin()])
        # The most typical cell takes the short way round, so that the whole does not spin.
        offsets = vectors[cells] - vectors[cells].mean(axis=0)
        spread_from(cells[np.vecdot(offsets, offsets).argmin()])
    return vectors


def turning(mesh: SolidMesh, start: NDArray, end: NDArray) -> Path:
    """Interpolate the rotation and stretch of each cell, and join the cells by least squares."""
    before = _frames_of_cells(mesh, start)
    inverses = np.linalg.inv(before)
    left, stretches, right = np.linalg.svd(_frames_of_cells(mesh, end) @ inverses)
    turns = _unwrapped(mesh, Rotation.from_matrix(left @ right))

    # The gradient takes vertices to each cell's linear map from the start, within its span.
    n_cells, n_corners = mesh.cells.shape
    spans = inverses[:, : n_corners - 1]
    slopes = np.hstack([-spans.sum(axis=1, keepdims=True), spans])
    slopes *= np.sqrt(mesh.cell_shares)[:, None, None]
    index = np.broadcast_arrays(np.arange(3 * n_cells).reshape(-1, 1, 3), mesh.cells[..., None])
    gradient = sparse.csr_array((slopes.ravel(), tuple(array.ravel() for array in index)))
    anchor = sparse.diags_array(1e-4 * mesh.vertex_shares / mesh.size**2)
    system = factorise(gradient.T @ gradient + anchor)

    def shape_at(t: float) -> NDArray:
        stretch = right.mT * stretches[:, None] ** t @ right
        maps = (Rotation.from_rotvec(t * turns).as_matrix() @ stretch)[:, : mesh.dim]
        wanted = (maps.mT * np.sqrt(mesh.cell_shares)[:, None, None]).reshape(-1, mesh.dim)
        line = (1 - t) * start + t * end
        return line + system.solve(gradient.T @ (wanted - gradient @ line))

    return lambda times: np.array([shape_at(t) for t in times])


def _by_length(lift: Lift, shapes: NDArray) -> Path:
    """Pass through shapes along straight lines, at about constant speed."""
    chords = np.linalg.norm(np.diff(lift(shapes).values, axis=0), axis=1)
    lengths = np.r_[0, np.cumsum(chords + 1e-9 * chords.sum())]
    return make_interp_spline(lengths / lengths[-1], shapes, k=1)


def _pulled(lift: Lift, shape: NDArray, target: NDArray) -> NDArray:
    """Take one Gauss-Newton step towards coordinates, as far as a valid straight move goes."""
    here = lift(shape[None])
    step = here.metric.solve(here.pull(target - here.values)).reshape(shape.shape)
    for share in 0.5 ** np.arange(12):
        trial = shape + share * step
        if motion.is_valid(lift.contacts, np.array([[shape, shape + 1.1 * share * step]])):
            misses = [np.linalg.norm(at.values - target) for at in (lift(trial[None]), here)]
            if misses[0] < misses[1]:
                return trial
    return shape


def sliding(lift: Lift, start: NDArray, end: NDArray) -> Path | None:
    """Pull an elastic solid along the turning path, so that parts that collide slide past."""
    guide, ends = turning(lift.mesh, start, end), lift(np.array([start, end])).values
    shapes = [start]
    for t in np.r_[_TIMES[1:].repeat(_PULLS_A_STEP), np.ones(_MAX_PULLS)]:
        target = lift.moved(((1 - t) * ends[0] + t * ends[1])[None], guide(np.array([t])))
        shapes.append(_pulled(lift, shapes[-1], target))
        if t == 1 and motion.is_valid(lift.contacts, np.array([[shapes[-1], end]])):
            return _by_length(lift, np.array([*shapes, end]))
        if t == 1 and shapes[-1] is shapes[-2]:
            break
    return None


def _opened(lift: Lift, shape: NDArray) -> Iterator[NDArray]:
    """Yield ever more open shapes: an elastic solid unbends when pulled away from its centre."""
    relaxed = lift(shape[None]).values
    while True:
        outward = shape - lift.mesh.vertex_shares @ shape
        shape = _pulled(lift, shape, lift.moved(relaxed, (shape + outward)[None]))
        yield shape


def opening(lift: Lift, start: NDArray, end: NDArray) -> Path | None:
    """Open both shapes until the turning path between them is valid."""
    there, back = [start], [end]
    for count, a, b in zip(
        range(1, _MAX_PULLS), _opened(lift, start), _opened(lift, end), strict=False
    ):
        there.append(a)
        back.append(b)
        if count % _PULLS_A_STEP == 0:
            between = turning(lift.mesh, a, b)(_TIMES)
            if motion.is_valid(lift.contacts, motion.control_points(between)):
                return _by_length(lift, np.r_[there, between[1:-1], back[::-1]])
    return None


def by_reference(mesh: SolidMesh, start: NDArray, end: NDArray) -> Path:
    """Turn into the reference shape, and from there into the end."""
    rest = mesh.vertices + mesh.vertex_shares @ ((start + end) / 2 - mesh.vertices)
    shapes = np.r_[turning(mesh, start, rest)(_TIMES), turning(mesh, rest, end)(_TIMES[1:])]
    return make_interp_spline(np.linspace(0, 1, len(shapes)), shapes, k=1)


def starts(lift: Lift, start: NDArray, end: NDArray) -> Iterator[Path]:
    """Yield paths that may be valid, the likeliest to be short first."""
    yield turning(lift.mesh, start, end)
    yield straight(start, end)
    for make in opening, sliding:
        if path := make(lift, start, end):
            yield path
    yield by_reference(lift.mesh, start, end)
