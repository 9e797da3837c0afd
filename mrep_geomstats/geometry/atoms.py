"""The parts of a medial atom ``(x, y, z, r, n0, n1)``.

A spoke of an s-rep, ``(x, y, z, r, n)``, is treated as an atom with a single spoke.

Equation numbers throughout the package are those of [FLPJ2004]_.

References
----------
.. [FLPJ2004] Fletcher, Lu, Pizer, Joshi. "Principal Geodesic Analysis for the Study of
    Nonlinear Statistics of Shape". IEEE Transactions on Medical Imaging 23(8), 2004.
"""

import geomstats.backend as gs

from mrep_geomstats.geometry import _sphere
from mrep_geomstats.geometry._arrays import Array, as_array

ATOM_SIZE = 10
SPOKE_SIZE = 7
# By the size of a row: the matrix that sums the components of each spoke.
_SPOKE_COLUMNS = {
    size: gs.array([[float(0 <= row - k < 3) for k in range(4, size, 3)] for row in range(size)])
    for size in (ATOM_SIZE, SPOKE_SIZE)
}


def split_atoms(atoms: Array) -> tuple[Array, Array, Array]:
    """Split atoms, or tangent vectors to them, into their parts.

    Parameters
    ----------
    atoms : array-like, shape=[..., 10] or [..., 7]
        Medial atoms, or the spokes of s-reps.

    Returns
    -------
    hubs : array-like, shape=[..., 3]
        Centres x of the inscribed spheres.
    radii : array-like, shape=[...]
        Common spoke lengths r.
    spokes : array-like, shape=[..., 2, 3] or [..., 1, 3]
        Unit directions n0 and n1.
    """
    atoms = as_array(atoms)
    spokes = gs.reshape(atoms[..., 4:], (*atoms.shape[:-1], (atoms.shape[-1] - 4) // 3, 3))
    return atoms[..., :3], atoms[..., 3], spokes


def join_atoms(hubs: Array, radii: Array, spokes: Array) -> Array:
    """Assemble atoms from their parts, whose batch axes are broadcast together.

    Parameters
    ----------
    hubs : array-like, shape=[..., 3]
        Centres of the inscribed spheres.
    radii : array-like, shape=[...]
        Common spoke lengths.
    spokes : array-like, shape=[..., 2, 3] or [..., 1, 3]
        Unit directions n0 and n1.

    Returns
    -------
    atoms : array-like, shape=[..., 10] or [..., 7]
        Medial atoms, or the spokes of s-reps.
    """
    hubs, radii, spokes = map(as_array, (hubs, radii, spokes))
    parts = [hubs, gs.expand_dims(radii, -1), *(spokes[..., k, :] for k in range(spokes.shape[-2]))]
    if len({tuple(part.shape[:-1]) for part in parts}) > 1:
        # Adding zeros broadcasts in a way that autograd can differentiate.
        zeros = gs.zeros(sum(part[..., :1] for part in parts).shape)  # type: ignore[union-attr]
        parts = [part + zeros for part in parts]
    return gs.concatenate(parts, axis=-1)


def implied_boundary_points(atoms: Array) -> Array:
    r"""Compute the tips of the spokes, :math:`y_k = x + r n_k`: equation (1).

    Parameters
    ----------
    atoms : array-like, shape=[..., 10] or [..., 7]
        Medial atoms, or the spokes of s-reps.

    Returns
    -------
    points : array-like, shape=[..., 2, 3] or [..., 1, 3]
        Boundary points y0 and y1. The surface normals there are n0 and n1.
    """
    hubs, radii, spokes = split_atoms(atoms)
    return hubs[..., None, :] + radii[..., None, None] * spokes


def atoms_from_frame(hubs: Array, radii: Array, frame: Array, object_angle: Array) -> Array:
    r"""Build atoms from a frame and an object angle.

    .. math:: n_0 = b \cos\theta + n \sin\theta, \quad n_1 = b \cos\theta - n \sin\theta

    Parameters
    ----------
    hubs : array-like, shape=[..., 3]
        Centres of the inscribed spheres.
    radii : array-like, shape=[...]
        Common spoke lengths.
    frame : array-like, shape=[..., 3, 3]
        Rotation with columns :math:`(b, b^\perp, n)`: the bisector of the spokes, a second
        tangent to the medial sheet, and the sheet's normal.
    object_angle : array-like, shape=[...]
        Half the angle between the spokes, in radians.

    Returns
    -------
    atoms : array-like, shape=[..., 10]
        Medial atoms.
    """
    frame, object_angle = as_array(frame), as_array(object_angle)
    along = gs.expand_dims(gs.cos(object_angle), -1) * frame[..., 0]
    across = gs.expand_dims(gs.sin(object_angle), -1) * frame[..., 2]
    return join_atoms(hubs, radii, gs.stack([along + across, along - across], axis=-2))


def frame_from_atoms(atoms: Array) -> tuple[Array, Array, Array, Array]:
    r"""Describe atoms by a frame and an object angle.

    This undoes :func:`atoms_from_frame`.

    .. math:: b \propto n_0 + n_1, \quad n \propto n_0 - n_1, \quad
        \tan\theta = |n_0 - n_1| / |n_0 + n_1|

    Opposite spokes leave b free, and equal spokes leave n free. One of the frames that
    give the atom back is then returned.

    Parameters
    ----------
    atoms : array-like, shape=[..., 10]
        Medial atoms.

    Returns
    -------
    hubs : array-like, shape=[..., 3]
        Centres of the inscribed spheres.
    radii : array-like, shape=[...]
        Common spoke lengths.
    frame : array-like, shape=[..., 3, 3]
        Rotation with columns :math:`(b, b^\perp, n)`.
    object_angle : array-like, shape=[...]
        Half the angle between the spokes, in :math:`[0, \pi / 2]`.
    """
    hubs, radii, spokes = split_atoms(atoms)
    spoke_0, spoke_1 = (gs.moveaxis(spokes[..., side, :], -1, 0) for side in (0, 1))
    any_tangent, _ = _sphere.tangent_basis(spoke_0)

    def direction_and_length(vector: Array) -> tuple[Array, Array]:
        length = _sphere.safe_sqrt(_sphere.dot(vector, vector))
        free = length < 1e-8
        unit = gs.where(free, any_tangent, vector / gs.where(free, 1.0, length))
        return gs.moveaxis(unit, 0, -1), length

    bisector, cos = direction_and_length(spoke_0 + spoke_1)
    normal, sin = direction_and_length(spoke_0 - spoke_1)
    frame = gs.stack([bisector, gs.cross(normal, bisector), normal], axis=-1)
    return hubs, radii, frame, gs.arctan2(sin, cos)


def check_atoms(points: Array, point_ndim: int, size: int = ATOM_SIZE) -> Array:
    """Return atoms or m-reps in double precision, or say which one is not valid.

    Parameters
    ----------
    points : array-like, shape=[..., 10] or [..., n_atoms, 10]
        Atoms or m-reps. Spokes that rounding has left within 0.001 of unit length pass.
    point_ndim : {1, 2}
        1 for atoms and 2 for m-reps.
    size : {10, 7}
        Length of a row: 7 asks for the spokes of s-reps instead.

    Returns
    -------
    points : array-like, same shape
        The same points, with spokes of unit length.

    Raises
    ------
    ValueError
        Naming the first model and atom at fault, counted from 0.
    """
    points = as_array(points)
    if points.ndim < point_ndim or points.shape[-1] != size or 0 in points.shape:
        expected = f"[..., n_atoms, {size}]" if point_ndim == 2 else f"[..., {size}]"
        raise ValueError(f"Expected an array of shape {expected}, got {tuple(points.shape)}.")
    points = points if points.dtype == gs.float64 else gs.cast(points, gs.float64)

    def require(holds: Array, fault: str) -> None:
        if not holds.all():
            first = int(gs.argmin(gs.flatten(gs.cast(holds, gs.int32)))) // holds.shape[-1]
            model, atom = divmod(first, points.shape[-2]) if point_ndim == 2 else (None, first)
            place = f"{'atom' if size == ATOM_SIZE else 'spoke'} {atom}"
            place = place if model is None else f"model {model}, {place}"
            raise ValueError(f"In {place}: {fault}.")

    require(abs(points) < 1e150, "a value is NaN or infinite")
    require(points[..., 3:4] > 0, "the radius is not positive")
    squares = (points * points).reshape((-1, size)) @ _SPOKE_COLUMNS[size]
    errors = abs(squares - 1)
    if errors.max() < 2e-14:
        return points
    require(errors < 2e-3, "a spoke direction is not a unit vector")
    hubs, radii, spokes = split_atoms(points)
    return join_atoms(hubs, radii, spokes / gs.sqrt(squares).reshape((*spokes.shape[:-1], 1)))
