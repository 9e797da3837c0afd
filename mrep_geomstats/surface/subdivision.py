"""Catmull-Clark subdivision of closed quadrilateral meshes, as sparse matrices."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def _tally(
    rows: NDArray, columns: NDArray, values: NDArray | float, shape: tuple[int, int]
) -> sparse.csr_array:
    """Sum values into a sparse matrix."""
    rows, columns, values = (array.ravel() for array in np.broadcast_arrays(rows, columns, values))
    return sparse.csr_array((values.astype(float), (rows, columns)), shape=shape)


def _corners(quads: NDArray) -> list[NDArray]:
    """List, for each corner of each quad: itself, the next, the opposite and the previous."""
    return [np.roll(quads, -step, axis=1).ravel() for step in range(4)]


def subdivide(quads: NDArray) -> tuple[sparse.csr_array, NDArray]:
    """Subdivide once. The old vertices keep their numbers.

    Parameters
    ----------
    quads : array-like, shape=[n_quads, 4]
        Consistently wound faces of a closed mesh.

    Returns
    -------
    refine : sparse array, shape=[n_new_vertices, n_vertices]
        Takes the vertices to those of the finer mesh.
    quads : array-like, shape=[4 * n_quads, 4]
        Faces of the finer mesh. Quad q becomes the quads 4 q to 4 q + 3.
    """
    here, ahead, opposite, behind = _corners(quads)
    n_old = int(quads.max()) + 1
    keys = np.minimum(here, ahead) * n_old + np.maximum(here, ahead)
    edge = n_old + np.unique(keys, return_inverse=True)[1]
    face = edge.max() + 1 + np.arange(len(quads)).repeat(4)
    shape = (face.max() + 1, n_old)
    valence = np.bincount(here)[here]
    refine = (
        _tally(face, here, 1 / 4, shape)
        + _tally(edge, np.stack([here, ahead]), 3 / 16, shape)
        + _tally(edge, np.stack([opposite, behind]), 1 / 16, shape)
        + _tally(here, here, (1 - 7 / (4 * valence)) / valence, shape)
        + _tally(here, ahead, 3 / (2 * valence**2), shape)
        + _tally(here, opposite, 1 / (4 * valence**2), shape)
    )
    previous_edge = np.roll(edge.reshape(-1, 4), 1, axis=1).ravel()
    return refine, np.c_[here, edge, face, previous_edge]


def limit_masks(quads: NDArray) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
    """Build the masks of the limit surface at every vertex (Halstead, Kass and DeRose, 1993).

    Parameters
    ----------
    quads : array-like, shape=[n_quads, 4]
        Consistently wound faces of a closed mesh.

    Returns
    -------
    position, tangent_1, tangent_2 : sparse arrays, shape=[n_vertices, n_vertices]
        Take the vertices to their limit positions and to two tangents there, whose cross
        product is on the side from which the quads are counterclockwise.
    """
    here, ahead, opposite, behind = _corners(quads)
    n_vertices = int(quads.max()) + 1
    shape = (n_vertices, n_vertices)
    counts = np.bincount(here)
    valence = counts[here]
    weights = np.stack([valence, 4 + 0 * valence, 1 + 0 * valence]) / (valence * (valence + 5))
    position = _tally(here, np.stack([here, ahead, opposite]), weights, shape)

    # Number the corners around each vertex: the next one leaves along this one's last edge.
    keys = here * n_vertices + ahead
    order = np.argsort(keys)
    following = order[np.searchsorted(keys[order], here * n_vertices + behind)]
    corner, turn = np.unique(here, return_index=True)[1], np.zeros(len(here))
    for step in range(1, counts.max()):
        corner = following[corner]
        turn[corner[step < counts]] = step

    sector = 2 * np.pi / valence
    spoke = 1 + np.cos(sector) + np.cos(sector / 2) * np.sqrt(2 * (9 + np.cos(sector)))
    tangent_1, tangent_2 = (
        _tally(here, ahead, spoke * wave(turn * sector), shape)
        + _tally(here, opposite, wave(turn * sector) + wave((turn + 1) * sector), shape)
        for wave in (np.cos, np.sin)
    )
    return position, tangent_1, tangent_2


def laplacian(quads: NDArray) -> sparse.csr_array:
    """Build the matrix that takes each vertex to its offset from the mean of its neighbours.

    Parameters
    ----------
    quads : array-like, shape=[n_quads, 4]
        Consistently wound faces of a closed mesh.

    Returns
    -------
    laplacian : sparse array, shape=[n_vertices, n_vertices]
        The umbrella operator.
    """
    here, ahead, _, _ = _corners(quads)
    size = int(quads.max()) + 1
    return sparse.eye_array(size, format="csr") - _tally(
        here, ahead, 1 / np.bincount(here)[here], (size, size)
    )


def triangulate(quads: NDArray) -> NDArray:
    """Split each quad along its first diagonal.

    Parameters
    ----------
    quads : array-like, shape=[n_quads, 4]
        Faces.

    Returns
    -------
    triangles : array-like, shape=[2 * n_quads, 3]
        Faces, wound as the quads were.
    """
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
