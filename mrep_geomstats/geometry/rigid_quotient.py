"""M-reps and s-reps up to rigid motions, registered as a geomstats quotient."""

import geomstats.backend as gs
from geomstats.geometry.fiber_bundle import FiberBundle
from geomstats.geometry.manifold import register_quotient
from geomstats.geometry.matrices import Matrices
from geomstats.geometry.quotient_metric import QuotientMetric

from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry.atoms import join_atoms, split_atoms
from mrep_geomstats.geometry.medial_spaces import MReps, SReps
from mrep_geomstats.geometry.radius_scaled_metric import RadiusScaledMetric

_MAX_ITER, _TOL = 200, 1e-13


def _centred(hubs: Array) -> Array:
    return hubs - gs.mean(hubs, axis=-2)[..., None, :]


class RigidMotionBundle(FiberBundle):
    """The bundle whose fibres are a model in all its positions and orientations.

    Scalings are no isometries of the radius-scaled metric, so they give no quotient;
    :class:`~mrep_geomstats.learning.MRepAlignment` removes them.

    Parameters
    ----------
    total_space : MReps or SReps
        Space of the models.
    aligner : AlignerAlgorithm
        Unused: :meth:`align` has its own method.
        Optional, default: None.

    Examples
    --------
    >>> space = MReps(6).equip_with_group_action("rigid_motions")
    >>> shapes = space.equip_with_quotient()
    >>> model = space.random_point()
    >>> shifted = model + gs.array([5.0] + 9 * [0.0])
    >>> bool(shapes.metric.dist(model, shifted) < 1e-9)
    True
    """

    def _rows(self, hubs: Array, spokes: Array) -> Array:
        """Stack the vectors that a rotation turns, each scaled as the metric weighs it."""
        space = self._total_space
        spokes = space.mean_radii[:, None, None] * spokes
        hubs = hubs[..., None, :] * (space.spokes_per_atom / 2) ** 0.5
        return gs.reshape(gs.concatenate([hubs, spokes], axis=-2), (*hubs.shape[:-3], -1, 3))

    def align(self, point: Array, base_point: Array) -> Array:
        r"""Move a model rigidly to where it is nearest to another.

        Procrustes' solution is repeated with each spoke weighted by :math:`t / \sin t`, t being
        its angle from its counterpart, which gives chords the gradient of arcs.

        Parameters
        ----------
        point : array-like, shape=[..., *space.shape]
            Model to move.
        base_point : array-like, shape=[..., *space.shape]
            Model to approach.

        Returns
        -------
        aligned : array-like, shape=[..., *space.shape]
            The moved model.
        """
        space = self._total_space
        point, base_point = gs.broadcast_arrays(as_array(point), as_array(base_point))
        (hubs, radii, spokes), (base_hubs, _, base_spokes) = map(split_atoms, (point, base_point))
        rows, stretch = self._rows(_centred(hubs), spokes), 1.0
        base_arms = _centred(base_hubs)
        for step in range(_MAX_ITER):
            target = self._rows(base_arms, stretch * base_spokes)
            turned = gs.reshape(Matrices.align_matrices(rows, target), (*hubs.shape[:-1], -1, 3))
            previous, spokes = spokes, turned[..., 1:, :] / space.mean_radii[:, None, None]
            if step and gs.amax(gs.abs(spokes - previous)) < _TOL:
                break
            cosines = gs.clip(gs.sum(spokes * base_spokes, axis=-1)[..., None], -0.99, 1 - 1e-15)
            stretch = gs.arccos(cosines) / gs.sin(gs.arccos(cosines))
        hubs = turned[..., 0, :] / (space.spokes_per_atom / 2) ** 0.5
        return join_atoms(hubs + base_hubs - base_arms, radii, spokes)

    def vertical_projection(self, tangent_vec: Array, base_point: Array) -> Array:
        r"""Find the velocity of a rigid motion that is nearest to a tangent vector.

        .. math:: (\dot x, \dot r, \dot n) = (w + \omega \times (x - \bar x), 0, \omega \times n)

        Here w is the mean velocity of the hubs, and :math:`\omega` their and the spokes' angular
        momentum over their tensor of inertia.

        Parameters
        ----------
        tangent_vec : array-like, shape=[..., *space.shape]
            Tangent vector at the base point.
        base_point : array-like, shape=[..., *space.shape]
            Model.

        Returns
        -------
        vertical_vec : array-like, shape=[..., *space.shape]
            The part of the vector that changes no shape.
        """
        tangent_vec, base_point = gs.broadcast_arrays(as_array(tangent_vec), as_array(base_point))
        (moves, rates, turns), (hubs, _, spokes) = map(split_atoms, (tangent_vec, base_point))
        arms, velocities = self._rows(_centred(hubs), spokes), self._rows(moves, turns)
        moments = gs.einsum("...ki,...kj->...ij", arms, arms)
        inertia = gs.einsum("...ii->...", moments)[..., None, None] * gs.eye(3) - moments
        momentum = gs.sum(gs.cross(arms, velocities), axis=-2)
        spin = gs.einsum("...ij,...j->...i", gs.linalg.inv(inertia), momentum)[..., None, :]
        return join_atoms(
            moves - _centred(moves) + gs.cross(*gs.broadcast_arrays(spin, _centred(hubs))),
            0 * rates,
            gs.cross(*gs.broadcast_arrays(spin[..., None, :], spokes)),
        )


for _space in (MReps, SReps):
    register_quotient(
        _space, RadiusScaledMetric, "rigid_motions", RigidMotionBundle, QuotientMetric
    )
