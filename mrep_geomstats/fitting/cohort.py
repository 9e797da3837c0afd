"""Learning a template from the cohort itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.case import refine
from mrep_geomstats.fitting.chart import Chart, State
from mrep_geomstats.fitting.cloud import Attraction, Cloud
from mrep_geomstats.fitting.jobs import Jobs, single_threaded
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.fitting.pose import discord, find_pose, upright
from mrep_geomstats.fitting.seed import seed_model
from mrep_geomstats.fitting.template import MAX_MODES, Template
from mrep_geomstats.geometry import join_atoms, reflect, split_atoms
from mrep_geomstats.learning.procrustes import nearest_rotation, rigid_motion
from mrep_geomstats.surface import Lattice
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.placement import move
from mrep_geomstats.surface.spokes import swap_spokes, tips_of
from mrep_geomstats.surface.validity import sheet_orientations

#: Number of cases in each pass. The last is the most that a template is learned from.
PASSES = 6, 12, 64
# A fit with this many times the median error is of some other object, and is not averaged.
OUTLYING = 2.5
ONE_SIDED = 0.6  # mean sign of x from which a cohort has a side: four cases in five


class _Trial(NamedTuple):
    model: NDArray  # turned and shifted onto the template
    rotation: NDArray  # takes the template's axes to the world's
    error: float
    x: float  # of the object's centre, in the world


def choose_sample(
    volumes: Sequence[float], mirrors: Sequence[bool | None], n_cases: int = PASSES[-1]
) -> list[int]:
    """Pick cases at even quantiles of volume, which depends neither on order nor on pose.

    Parameters
    ----------
    volumes : sequence of float
        Volume of each case.
    mirrors : sequence of bool or None
        Whether each is to be mirrored. If that is stated for any, one such is picked.
    n_cases : int
        Most cases to pick.

    Returns
    -------
    indices : list of int
        The cases picked, in their given order.
    """
    # Rounding keeps the order of equal objects, whose volumes differ in the last digits.
    order = np.argsort(np.log(volumes).round(5), kind="stable")
    n_cases = min(n_cases, len(order))
    picked = order[(2 * np.arange(n_cases) + 1) * len(order) // (2 * n_cases)].tolist()
    stated = [int(index) for index in order if mirrors[index] is not None]
    if stated and not set(stated) & set(picked):
        picked[n_cases // 2] = stated[len(stated) // 2]
    return sorted(picked)


def _first_template(clouds: Sequence[Cloud], lattice: Lattice) -> tuple[Template, int]:
    """Fit a lattice from scratch to the case of the most typical size and proportions."""
    features = np.log([[cloud.size, *cloud.spreads / cloud.size] for cloud in clouds])
    distances = np.linalg.norm(features[:, None] - features, axis=-1).sum(axis=1)
    index = int(distances.round(4).argmin())
    cloud = clouds[index]
    template = Template(seed_model(cloud, lattice), lattice)
    data = Attraction(cloud, np.eye(3), np.zeros(3))
    for stiffness in (30, 10, 3, 1):
        stages = (3 * stiffness, 3), (stiffness, 3)
        state, _ = descend(State(template.chart), template.precision, data, stages)
        template = Template(state.model, lattice, orientation=upright(cloud.axes))
    return template, index


def _try(template: Template, cloud: Cloud, mirror: bool | None, trust: float) -> _Trial:
    data, state, _ = find_pose(template, cloud, mirror, trust)
    state, error = refine(template, state, data)
    turn, shift = rigid_motion(tips_of(state.model), tips_of(template.model))
    return _Trial(
        move(state.model, turn, shift), cloud.axes @ data.rotation @ turn.T, error, cloud.centre[0]
    )


def _usual_orientation(rotations: NDArray) -> NDArray | None:
    """Return the way in which more than half of the cases lie, if there is one."""
    rotations = upright(rotations)
    close = discord(rotations[:, None], rotations) < 1
    largest = close[close.sum(axis=1).argmax()]
    return nearest_rotation(rotations[largest].sum(axis=0)) if largest.mean() > 0.5 else None


def _sides(places: NDArray, rotations: NDArray) -> tuple[int, bool]:
    """Find a template's `side` and `two_sided`, from its cases' x and their handedness."""
    mirrored, signs = np.linalg.det(rotations) < 0, np.sign(places)
    votes = np.where(mirrored, -signs, signs)
    if abs(votes.mean()) <= ONE_SIDED:
        return 0, False
    side = int(np.sign(votes.mean()))
    return side, bool(np.sum(mirrored & (votes == side)) >= 3 and all(votes[mirrored] == side))


def _in_standard_order(models: NDArray, lattice: Lattice) -> NDArray:
    """Renumber atoms by their mean shape, so that any cohort of one organ is numbered alike.

    The first column is at the bulkier end, the first row on the outer side of the bend, and
    columns x rows point to the side of the spokes 0.
    """
    grid, mean = lattice.grid, models.mean(axis=0)
    if (mean[grid, 3] ** 3).sum(axis=0) @ np.linspace(-1, 1, lattice.n_columns) > 0:
        grid = grid[:, ::-1]
    lengths = np.linalg.norm(np.diff(mean[grid, :3], axis=1), axis=-1).sum(axis=1)
    if lengths[0] < lengths[-1]:
        grid = grid[::-1]
    models = models[:, grid.ravel()]
    if sheet_orientations(mean[grid.ravel()], lattice).sum() < 0:
        models = swap_spokes(models)
    return models


def _average(
    trials: list[_Trial], lattice: Lattice, last: bool, flipped: bool, vote: bool
) -> Template:
    errors = np.array([trial.error for trial in trials])
    kept = errors <= OUTLYING * np.median(errors)
    models = np.array([trial.model for trial in trials])[kept]
    rotations = np.array([trial.rotation for trial in trials])[kept]
    places = np.array([trial.x for trial in trials])[kept]
    if last:
        if flipped:
            models, rotations = reflect(models), rotations * np.outer([-1, 1, 1], [-1, 1, 1])
            places = -places
        # The template takes the handedness of most cases; in a tie, that of the first.
        votes = np.sign(np.linalg.det(rotations))
        if vote and votes.sum() + votes[0] / 2 < 0:
            models, rotations = reflect(models), rotations * [-1, 1, 1]
        models = _in_standard_order(models, lattice)
    hubs, radii, spokes = split_atoms(models)
    # The extrinsic mean of the spokes is close enough, and exists even beside a stray fit.
    mean = join_atoms(hubs.mean(axis=0), np.exp(np.log(radii).mean(axis=0)), unit(spokes.sum(0)))
    modes = None
    if last:
        chart = Chart(mean, lattice)
        _, lengths, axes = np.linalg.svd(chart.coordinates(models), full_matrices=False)
        axes = lengths[:, None] * axes / np.sqrt(len(models))
        modes = chart.vectors(axes[: min(MAX_MODES, len(models) - 1)])
    return Template(mean, lattice, modes, _usual_orientation(rotations), *_sides(places, rotations))


def learn_template(
    clouds: Sequence[Cloud],
    lattice: Lattice,
    mirrors: Sequence[bool | None],
    jobs: Jobs,
    passes: Sequence[int] = PASSES,
) -> Template:
    """Fit the most typical case, then ever more cases from the mean of the pass before.

    Parameters
    ----------
    clouds : sequence of Cloud
        The objects.
    lattice : Lattice
        Lattice of the template.
    mirrors : sequence of bool or None
        For each object, whether it is to be mirrored. None leaves that to its shape.
    jobs : Jobs
        Runs the fits of a pass.
    passes : sequence of int
        Number of cases in each pass.

    Returns
    -------
    template : Template
        Mean and modes of the last pass.
    """
    # A case whose side is stated fixes the template's handedness, so start from such a one.
    stated = [index for index, mirror in enumerate(mirrors) if mirror is not None]
    seeds = stated or range(len(clouds))
    template, seed = single_threaded(_first_template, [clouds[index] for index in seeds], lattice)
    # The template has the handedness of its cloud. If that is the wrong one, the passes run in a
    # mirrored world, so that the side on which a case was stored changes no digit of them.
    flipped = (np.linalg.det(clouds[seeds[seed]].axes) < 0) != bool(mirrors[seeds[seed]])
    clouds = [cloud.reflected() for cloud in clouds] if flipped else clouds

    volumes = [cloud.size**3 for cloud in clouds]
    for number, n_cases in enumerate(passes, start=1):
        last = number == len(passes)
        sample = choose_sample(volumes, mirrors, n_cases)
        cases = [(template, clouds[index], mirrors[index], 2 if last else 3) for index in sample]
        results = jobs.map(_try, cases, f"Template, pass {number}")
        trials = [trial for trial in results if isinstance(trial, _Trial)]
        template = single_threaded(_average, trials, lattice, last, flipped, not stated)
    return template
