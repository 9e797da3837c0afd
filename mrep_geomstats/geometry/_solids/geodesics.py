"""Discrete geodesics: frames that make the sum of the squared chords of their lift least.

At each inner frame the second difference of the lift is then normal to the space of shapes.
:func:`connect` solves these equations between two ends. :func:`shoot` solves the same ones a
frame at a time, so that each undoes the other.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry._solids import motion
from mrep_geomstats.geometry._solids.contacts import Pairs, nearest_points
from mrep_geomstats.geometry._solids.failures import is_embedding
from mrep_geomstats.geometry._solids.lift import Degenerate, Lift, Lifted, factorise
from mrep_geomstats.geometry._solids.starts import starts
from mrep_geomstats.geometry.crossings import dot

_TOLERANCE = 1e-6  # on the error of the frames, as a share of the length
_MAX_HALVINGS = 3
_CONTACT = 1e-4  # the share of the squared speed from which a contact matters
_MAX_VERTICES_OF_PATH = 400_000
_SLACK = 1.25  # pairs are watched from this many times their reach
_ROUND, _MAX_ROUNDS = 100, 30
_REFRESH = 12  # iterations between factorisations


class NoValidPathError(ValueError):
    """No geodesic was found that is valid at all times."""


class Geodesic(NamedTuple):
    """A geodesic of solid shapes, which is called with times from 0 to 1.

    Attributes
    ----------
    frames : array-like, shape=[n_steps + 1, n_vertices, dim]
        Shapes at equal times. The cubic spline through them is valid at every time.
    velocities : array-like, shape=[2, n_vertices, dim]
        Velocity at the start and at the end.
    length : float
        Length in the metric.
    unevenness : float
        Largest relative error of the speed, at the frames and halfway between them.
    contact : float
        Largest share of the squared speed that is due to the boundary's repulsion.
    """

    frames: NDArray
    velocities: NDArray
    length: float
    unevenness: float
    contact: float

    def __call__(self, times: ArrayLike) -> NDArray:
        """Return the shapes at some times.

        Parameters
        ----------
        times : array-like, shape=[n_times]
            From 0 to 1.

        Returns
        -------
        shapes : array-like, shape=[n_times, n_vertices, dim]
            Valid shapes.
        """
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if not ((times >= 0) & (times <= 1)).all():
            raise ValueError("The times must be from 0 to 1.")
        shapes = motion.spline(self.frames)(times)
        shapes[times == 1] = self.frames[-1]
        return shapes


class Resolution(NamedTuple):
    """How finely time is cut: the first number of steps, and the tolerance on the speed."""

    n_steps: int
    tolerance: float

    def counts(self, n_vertices: int) -> list[int]:
        """List the numbers of steps to try."""
        finer = [self.n_steps * 2**halvings for halvings in range(1, _MAX_HALVINGS + 1)]
        return [self.n_steps, *(n for n in finer if n * n_vertices <= _MAX_VERTICES_OF_PATH)]

    def accepts(self, path: Geodesic) -> bool:
        """Tell whether a path has enough steps.

        A glancing contact magnifies errors that the speed does not show. Such paths all get
        four times the steps, so that `connect` and `shoot` choose the same number.
        """
        enough = path.contact < _CONTACT or len(path.frames) > 4 * self.n_steps
        return enough and path.unevenness <= self.tolerance


def _safe_share(pairs: Pairs, frames: NDArray, step: NDArray) -> float:
    """Return the share of a step that, to first order, brings no pair too close at once."""
    polygons = pairs.polygons(frames)
    nearest = nearest_points(polygons, pairs.are_edges)[:, None]
    gaps, closing = dot(polygons, nearest), -dot(pairs.polygons(step), nearest)
    return 0.8 / np.max(closing / np.maximum(gaps, 1e-300), initial=0.8)


def _energy(lifted: Lifted) -> tuple[float, NDArray]:
    """Return half the sum of squared chords, and its gradient in the inner frames."""
    chords = np.diff(lifted.values, axis=0)
    bends = np.pad(chords[:-1] - chords[1:], ((1, 1), (0, 0)))
    return np.vdot(chords, chords) / 2, lifted.pull(bends)


def _preconditioner(lifted: Lifted) -> Callable[[NDArray], NDArray]:
    """Nearly invert the Gauss-Newton matrix J^T T J, as J^+ T^-1 J^+T with T = -d^2/dt^2."""
    k = np.arange(len(lifted.values))
    green = np.minimum.outer(k, k) * (k[-1] - np.maximum.outer(k, k)) / k[-1]
    solve = lifted.metric.solve
    return lambda gradient: solve(lifted.pull(green @ lifted.push(solve(gradient))))


def _newton_step(
    gradient: NDArray, memory: deque[tuple[NDArray, NDArray]], guess: Callable[[NDArray], NDArray]
) -> NDArray:
    """Apply the L-BFGS inverse Hessian, from a guess at it and past steps and their effects."""
    amounts = []
    for step, change in reversed(memory):
        amounts.append(step @ gradient / (step @ change))
        gradient = gradient - amounts[-1] * change
    result = guess(gradient)
    for (step, change), amount in zip(memory, reversed(amounts), strict=True):
        result += (amount - change @ result / (step @ change)) * step
    return -result


def _descend(lift: Lift, frames: NDArray, pairs: Pairs, n_iterations: int) -> tuple[NDArray, bool]:
    """Lower the energy, with only some pairs repelling. Tell whether it reached its minimum."""
    lifted = lift(frames, pairs)
    energy, gradient = _energy(lifted)
    # The energy cannot be resolved below the rounding error of the coordinates.
    noise = 1e-14 * np.sqrt(energy) * np.linalg.norm(lifted.values[0])
    memory: deque[tuple[NDArray, NDArray]] = deque(maxlen=20)
    age = _REFRESH
    for _ in range(n_iterations):
        if age >= _REFRESH:
            guess, age = _preconditioner(lifted), 0
        step = _newton_step(gradient, memory, guess)
        gain = -gradient @ step
        if gain <= _TOLERANCE**2 * energy + noise:
            return frames, True
        step = step.reshape(frames.shape)
        for share in _safe_share(pairs, frames, step) * 0.4 ** np.arange(20):
            try:
                lifted = lift(frames + share * step, pairs)
            except Degenerate:
                continue
            lower, slope = _energy(lifted)
            if lower <= energy - 1e-4 * share * gain + noise:
                break
        else:
            return frames, gain <= 1e4 * (_TOLERANCE**2 * energy + noise)
        if (slope - gradient) @ step.ravel() > 0:
            memory.append((share * step.ravel(), slope - gradient))
        frames, energy, gradient = frames + share * step, lower, slope
        age += 1 if share > 0.3 else 4
    return frames, False


def _relax(lift: Lift, frames: NDArray, watched: NDArray) -> tuple[NDArray, NDArray | None]:
    """Shorten a valid path, and keep it valid. If it becomes a geodesic, give its near pairs.

    Searching the whole boundary is dear. So only the pairs that have been near are watched
    for a round of iterations, and a round that ends in an invalid path is taken back.
    """
    n_iterations = _ROUND
    for _ in range(_MAX_ROUNDS):
        trial, converged = _descend(lift, frames, lift.contacts.pairs(watched), n_iterations)
        valid, near = motion.survey(lift.contacts, trial, _SLACK)
        unwatched = np.setdiff1d(near, watched)
        if valid and converged and not _repel(lift, trial, unwatched):
            return trial, near
        if n_iterations == 1 and not valid and not len(unwatched):
            break
        watched = np.union1d(watched, unwatched)
        frames = trial if valid else frames
        n_iterations = min(2 * n_iterations, _ROUND) if valid else max(n_iterations // 4, 1)
    return frames, None


def _repel(lift: Lift, frames: NDArray, keys: NDArray) -> bool:
    return bool(lift.contacts.repulsion(frames, lift.contacts.pairs(keys))[0].any())


def _measure(lift: Lift, frames: NDArray, near: NDArray) -> Geodesic:
    """Describe the geodesic that has these frames, in which only these pairs may repel."""
    n_steps, contacts, pairs = len(frames) - 1, lift.contacts, lift.contacts.pairs(near)
    curve, speeds = motion.spline(frames), []
    for offset in 0, 0.5:
        times = np.minimum(np.arange(n_steps + 1) + offset, n_steps) / n_steps
        speeds.append(np.linalg.norm(lift(curve(times), pairs).push(curve(times, 1)), axis=1))
    chords = np.diff(lift(frames, pairs).values, axis=0)
    length = float(np.linalg.norm(chords, axis=1).sum())
    at_ends = np.r_[near[pairs.frames == 0], contacts.in_frames(near[pairs.frames == n_steps], 1)]
    ends = lift(frames[[0, -1]], contacts.pairs(at_ends))
    velocities = n_steps * ends.metric.solve(ends.pull(chords[[0, -1]]))
    unevenness = np.abs(np.array(speeds) - length).max() / (length + 1e-7 * lift.mesh.size)
    repelled = chords[:, -contacts.n_elements :]
    contact = np.vecdot(repelled, repelled).max() / (np.vecdot(chords, chords).max() or 1)
    return Geodesic(frames, velocities.reshape(frames[:2].shape), length, unevenness, contact)


def _shortened(lift: Lift, frames: NDArray, resolution: Resolution) -> Geodesic | None:
    """Turn a valid path into a geodesic, with the first number of steps that resolves it."""
    found = None
    for n_steps in [n for n in resolution.counts(lift.mesh.n_vertices) if n >= len(frames) - 1]:
        # Halving the steps leaves the spline as it is.
        frames = motion.spline(frames)(np.linspace(0, 1, n_steps + 1))
        frames, near = _relax(lift, frames, motion.survey(lift.contacts, frames, _SLACK)[1])
        if near is not None and resolution.accepts(found := _measure(lift, frames, near)):
            break
    return found


def _connect(lift: Lift, start: NDArray, end: NDArray, resolution: Resolution) -> Geodesic:
    for path in starts(lift, start, end):
        for count in resolution.counts(lift.mesh.n_vertices):
            frames = np.array([start, *path(np.arange(1, count) / count), end])
            if not all(is_embedding(lift.mesh, frame) for frame in frames):
                break
            if motion.is_valid(lift.contacts, motion.control_points(frames)):
                if found := _shortened(lift, frames, resolution):
                    return found
                break
    raise NoValidPathError(
        "No valid path was found between the two shapes. There may be none. If hooked parts "
        "must pass each other, go by way of a shape in which they are free."
    )


def connect(lift: Lift, start: NDArray, end: NDArray, resolution: Resolution) -> Geodesic:
    """Find a geodesic between two valid shapes: the same one, whichever comes first."""
    if np.array_equal(start, end):
        return Geodesic(np.array([start, end]), np.zeros((2, *start.shape)), 0.0, 0.0, 0.0)
    if start.tolist() > end.tolist():
        back = connect(lift, end, start, resolution)
        return back._replace(frames=back.frames[::-1], velocities=-back.velocities[::-1])
    centre = start.mean(axis=0)
    found = _connect(lift, start - centre, end - centre, resolution)
    return found._replace(frames=np.array([start, *(found.frames[1:-1] + centre), end]))


def _next_frame(
    lift: Lift, here: Lifted, momentum: NDArray, last: NDArray, guess: NDArray
) -> tuple[NDArray, Lifted]:
    """Solve J^T (lift(x) - lift(here)) = momentum for x, by a damped Newton's method."""
    scale = np.sqrt(momentum @ here.metric.solve(momentum))
    floor = 1e-14 * np.linalg.norm(here.values)

    def miss_at(frame: NDArray, pairs: Pairs) -> tuple[Lifted, NDArray, float]:
        there = lift(frame[None], pairs)
        miss = here.pull(there.values - here.values) - momentum
        return there, miss, np.sqrt(abs(miss @ here.metric.solve(miss)))

    watched, frame, step = lift.contacts.near(np.array([last, guess]), _SLACK), last, guess - last
    for _ in range(_MAX_ROUNDS):
        pairs, error, system = lift.contacts.pairs(watched), np.inf, None
        for _ in range(_ROUND):
            for share in _safe_share(pairs, frame[None], step[None]) * 0.5 ** np.arange(12):
                try:
                    there, miss, smaller = miss_at(frame + share * step, pairs)
                except Degenerate:
                    continue
                if smaller < error:
                    break
            else:
                raise Degenerate
            frame = frame + share * step
            if smaller <= 1e-3 * _TOLERANCE * scale + floor:
                break
            if system is None or smaller > 0.1 * error:
                system = factorise(here.product(there))
            step, error = -system.solve(miss).reshape(frame.shape), smaller
        else:
            raise Degenerate
        unwatched = np.setdiff1d(lift.contacts.near(frame[None]), watched)
        if not len(unwatched):
            return frame, there
        watched, step = np.union1d(watched, unwatched), 0 * step
    raise Degenerate


def _march(lift: Lift, start: NDArray, velocity: NDArray, n_steps: int) -> Iterator[NDArray]:
    here, step = lift(start[None]), velocity / n_steps
    chord, frame = here.push(step), start
    yield frame
    for _ in range(n_steps):
        following, there = _next_frame(lift, here, here.pull(chord), frame, frame + step)
        chord, step = there.values - here.values, following - frame
        here, frame = there, following
        yield frame


def shoot(lift: Lift, start: NDArray, velocity: NDArray, resolution: Resolution) -> Geodesic:
    """Follow the geodesic that leaves a valid shape with a velocity, for a unit of time."""
    if not velocity.any():
        return connect(lift, start, start, resolution)
    found, centre = None, start.mean(axis=0)
    for count in resolution.counts(lift.mesh.n_vertices):
        try:
            frames = np.array(list(_march(lift, start - centre, velocity, count)))
        except Degenerate:
            continue
        valid, near = motion.survey(lift.contacts, frames, 1.0)
        if valid and resolution.accepts(found := _measure(lift, frames, near)):
            break
    if found is None:
        raise NoValidPathError(
            f"The geodesic could not be followed in {count} steps without leaving the valid "
            "shapes. Shorten the tangent vector, or raise n_steps."
        )
    return found._replace(frames=np.array([start, *(found.frames[1:] + centre)]))
