"""The pose in which a template lies in an object, found from shape."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.cloud import Attraction, Cloud, Samples
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.learning.procrustes import nearest_rotation
from mrep_geomstats.surface.placement import principal_axes

NORMAL_LENGTH = 0.15  # at which normals count in the rigid matching
SHORTLIST, MAX_TRIALS = 1.15, 8  # poses within this factor of the best rigid match are tried
ALIKE = 2.7  # trace of the turn between two poses that count as one: 32 degrees
TRIAL_STAGES = (250, 2), (25, 2)
STRAIN_COST = 2.5e-6  # squared error that a unit of squared Mahalanobis distance is worth
# The factors by which a trial must beat the others if it is a mirror image, and if it is
# more than 45 degrees from the way in which the cohort usually lies.
MIRROR_DOUBT, ORIENTATION_DOUBT = 1.2, 1.35
# The factor for a handedness that the object's side of the midline speaks against.
SIDE_DOUBT = 1.75


class Pose(NamedTuple):
    """A template placed in a cloud, and roughly fitted there."""

    data: Attraction
    state: State
    margin: float  # how many times worse the next best pose is


def upright(rotation: NDArray) -> NDArray:
    """Swap left and right after those orthogonal matrices [..., 3, 3] that are reflections."""
    rotation = rotation.copy()
    rotation[..., 0, :] *= np.sign(np.linalg.det(rotation))[..., None]
    return rotation


def discord(rotation_a: NDArray, rotation_b: NDArray) -> NDArray:
    """Compare rotations [..., 3, 3]: from 0 if they are equal up to 1 at 45 degrees or more."""
    return np.minimum((3 - np.sum(rotation_a * rotation_b, axis=(-2, -1))) / (2 - np.sqrt(2)), 1)


def _starts(spreads: NDArray) -> NDArray:
    """List the turns that may take one set of principal axes to another: more if they are vague."""
    n_rolls = 2 if spreads[1] > 1.6 * spreads[2] else 6
    angles = np.arange(n_rolls) * 2 * np.pi / n_rolls
    rolls = Rotation.from_rotvec(np.outer(angles, [1, 0, 0])).as_matrix()
    turns = np.concatenate([rolls, rolls * [-1, -1, 1]])
    if spreads[0] < 1.25 * spreads[1]:
        turns = np.concatenate([turns, turns @ [[0, -1, 0], [1, 0, 0], [0, 0, 1]]])
    return turns


def match_rigidly(
    source: Samples, target: Samples, rotations: NDArray, shifts: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Iterate closest points, both ways and with normals, from all starts at once."""
    own, other = (np.c_[s.points, NORMAL_LENGTH * s.normals] for s in (source, target))
    weights = np.r_[source.areas / source.areas.sum(), target.areas / target.areas.sum()] / 2
    flips = np.ones((len(rotations), 1, 3))
    flips[:, 0, 2] = np.sign(np.linalg.det(rotations))
    each_own, each_other = (np.tile(x, (len(rotations), 1, 1)) for x in (own, other))
    fixed = other.astype(np.float32)
    for _ in range(6):
        moved = (own.reshape(-1, 3) @ rotations.mT).reshape(each_own.shape).astype(np.float32)
        moved[..., :3] += shifts[:, None]
        squared = moved @ (-2 * fixed.T) + np.vecdot(fixed, fixed)
        squared += np.vecdot(moved, moved)[..., None]
        starts = np.concatenate([each_own, own[squared.argmin(axis=1)]], axis=1)
        ends = np.concatenate([other[squared.argmin(axis=2)], each_other], axis=1)
        start_centres, end_centres = weights @ starts[..., :3], weights @ ends[..., :3]
        ends[..., :3] -= end_centres[:, None]
        moments = (ends * weights[:, None]).mT @ starts
        rotations = nearest_rotation((moments[:, :3, :3] + moments[:, 3:, 3:]) * flips) * flips
        shifts = end_centres - np.vecdot(rotations, start_centres[:, None])
    return rotations, shifts, np.c_[squared.min(axis=2), squared.min(axis=1)] @ weights


def _mirror_doubt(template: Template, cloud: Cloud, trust: float) -> float:
    """Return the factor by which a mirror image must fit better than a rotation."""
    side = template.side * cloud.centre[0]
    if side < 0 and template.two_sided:
        return 1 / SIDE_DOUBT
    return max(MIRROR_DOUBT**trust, SIDE_DOUBT if side > 0 else 1)


def find_pose(
    template: Template, cloud: Cloud, mirror: bool | None = None, trust: float = 1.0
) -> Pose:
    """Place a template in an object, whichever way that lies in the world.

    Rigid matches from every plausible start give a shortlist. Each of these is fitted for a
    few steps, and the one that explains the boundary with the least deformation wins.

    Parameters
    ----------
    template : Template
        What to place.
    cloud : Cloud
        The object's boundary.
    mirror : bool or None
        Whether the object is a mirror image of the template. None leaves that to its shape.
    trust : float
        Power of the doubts about a mirror image and an unusual orientation.

    Returns
    -------
    pose : Pose
        The best pose.
    """
    centre, axes, spreads = principal_axes(template.outline.points, template.outline.areas)
    starts = _starts(spreads)
    rotations = np.concatenate([starts, starts * [1, 1, -1]]) @ axes.T
    n_from_shape = len(rotations)
    if template.orientation is not None:
        usual_ways = [cloud.axes.T * [sign, 1, 1] @ template.orientation for sign in (1, -1)]
        rotations = np.concatenate([rotations, usual_ways])
    rotations, shifts, costs = match_rigidly(
        template.outline, cloud.at_most(120), rotations, -rotations @ centre
    )
    mirrored = np.linalg.det(cloud.axes @ rotations) < 0
    mirror_doubt = _mirror_doubt(template, cloud, trust)
    doubts = np.where(mirrored, mirror_doubt, 1.0)
    if template.orientation is not None:
        unusual = discord(upright(cloud.axes @ rotations), template.orientation)
        doubts *= ORIENTATION_DOUBT ** (trust * unusual)

    # Of matches that are alike, keep one that owes nothing to how the object lies in the world.
    distinct: list[int] = []
    for index in np.lexsort((costs, np.arange(len(costs)) >= n_from_shape)):
        is_new = all(np.vdot(rotations[index], rotations[other]) < ALIKE for other in distinct)
        if is_new and mirror in (None, mirrored[index]):
            distinct.append(index)
    close = [index for index in distinct if costs[index] <= SHORTLIST * costs[distinct].min()]
    shortlist = sorted(close, key=lambda index: costs[index] ** 2 * doubts[index])[:MAX_TRIALS]
    likelier = [index for index in distinct if mirrored[index] == (mirror_doubt < 1)]
    if not set(likelier) & set(shortlist):  # the other handedness must beat it in a trial
        shortlist += sorted(likelier, key=costs.__getitem__)[:1]

    trials, start = [], State(template.rough_chart)
    for index in shortlist:
        data = Attraction(cloud, rotations[index], shifts[index])
        state, error = descend(start, template.precision, data, TRIAL_STAGES)
        strain = state.coordinates @ template.precision @ state.coordinates
        energy = error**2 + STRAIN_COST * strain
        trials.append((energy * doubts[index], data, state))
    (best, data, state), *others = sorted(trials, key=lambda trial: trial[0])
    return Pose(data, state, others[0][0] / best if others else np.inf)
