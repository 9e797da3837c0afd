"""Groups that act on medial atoms and m-reps."""

import geomstats.backend as gs
from geomstats.geometry.group_action import GroupAction
from geomstats.geometry.manifold import Manifold

from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry.atoms import join_atoms, split_atoms


def _rotate(rotation: Array, vector: Array) -> Array:
    return sum(rotation[..., axis] * vector[..., axis, None] for axis in range(3))


class SimilarityAction(GroupAction):
    r"""Action of the similarities of space, equations (13) and (14).

    .. math:: (s, R, w) \cdot (x, r, n_0, n_1) = (s R x + w, s r, R n_0, R n_1)

    One similarity moves all the atoms of a model. Rigid motions are isometries of the
    radius-scaled metric; scalings are not.

    Parameters
    ----------
    space : MedialAtoms, MReps or SReps
        Space that is acted on.
    """

    def __init__(self, space: Manifold) -> None:
        self.space = space

    def __call__(self, group_elem: tuple[Array, Array, Array], point: Array) -> Array:
        """Apply similarities to points.

        Parameters
        ----------
        group_elem : tuple of array-like, shapes=([...], [..., 3, 3], [..., 3])
            Scale s, rotation R and translation w.
        point : array-like, shape=[..., *space.shape]
            Atoms or m-reps.

        Returns
        -------
        orbit_point : array-like, shape=[..., *space.shape]
            Transformed points.
        """
        scale, rotation, translation = map(as_array, group_elem)
        if self.space.point_ndim == 2:
            scale = gs.expand_dims(scale, -1)
            rotation, translation = rotation[..., None, :, :], translation[..., None, :]
        hubs, radii, spokes = split_atoms(point)
        return join_atoms(
            gs.expand_dims(scale, -1) * _rotate(rotation, hubs) + translation,
            scale * radii,
            _rotate(rotation[..., None, :, :], spokes),
        )


class AtomGroupAction(GroupAction):
    r"""Transitive action of the symmetry group of an atom, section II-C.

    The group is :math:`R^3 \times R^+ \times SO(3) \times SO(3)`.

    .. math:: (v, s, R_0, R_1) \cdot (x, r, n_0, n_1) = (x + v, s r, R_0 n_0, R_1 n_1)

    Every element is an isometry. On m-reps, give one element for each atom.
    """

    def __call__(self, group_elem: tuple[Array, Array, Array, Array], point: Array) -> Array:
        """Apply group elements to atoms.

        Parameters
        ----------
        group_elem : tuple of array-like, shapes=([..., 3], [...], [..., 3, 3], [..., 3, 3])
            Translation v, magnification s, and a rotation for each spoke.
        point : array-like, shape=[..., 10]
            Medial atoms.

        Returns
        -------
        orbit_point : array-like, shape=[..., 10]
            Transformed atoms.
        """
        translation, scale, rotation_0, rotation_1 = map(as_array, group_elem)
        hubs, radii, spokes = split_atoms(point)
        rotations = gs.stack(gs.broadcast_arrays(rotation_0, rotation_1), axis=-3)
        return join_atoms(hubs + translation, scale * radii, _rotate(rotations, spokes))


def reflect(atoms: Array) -> Array:
    """Mirror atoms in the plane x = 0, which in RAS swaps left and right.

    Parameters
    ----------
    atoms : array-like, shape=[..., 10] or [..., 7]
        Medial atoms, or the spokes of s-reps.

    Returns
    -------
    mirrored : array-like, same shape
        Atoms with the first component of the hub and of each spoke negated.
    """
    atoms, signs = as_array(atoms), [-1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0, -1.0, 1.0, 1.0]
    return atoms * gs.array(signs[: atoms.shape[-1]])
