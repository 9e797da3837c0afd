"""From loose fibres to cross-sections: one direction, a common origin, and a mean curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mrep_geomstats.tracts import curves
from mrep_geomstats.tracts.fibres import Fibres

MAX_SECTIONS = 10_000
MAX_SAMPLES = 20_000_000
FARTHEST_ORIGIN = 60.0  # millimetres from the mean curve
# Points on each fibre that place it along the bundle, and fibres that may be the first guide.
_N_PROBES, _N_CANDIDATES = 24, 32
# Arc lengths that differ by less than this, in millimetres, differ by the rounding of a file.
_SLACK = 1e-3


def _sums(labels: NDArray, values: NDArray, size: int) -> NDArray:
    """Sum rows [n, k] by label, into [size, k]."""
    return np.stack([np.bincount(labels, column, size) for column in values.T], axis=1)


@dataclass(frozen=True)
class Sections:
    """Fibres sampled at whole steps of arc length from their origins, each where it reaches.

    Attributes
    ----------
    arc_length : array-like, shape=[n_sections]
        Arc length of each cross-section.
    fibre, section : array-like, shape=[n_samples]
        Which fibre and cross-section each sample is of. Samples are sorted by both.
    distance : array-like, shape=[n_samples]
        Its arc length from the first point of its fibre, as that was given.
    points : array-like, shape=[n_samples, 3]
        Its place.
    """

    arc_length: NDArray
    fibre: NDArray
    section: NDArray
    distance: NDArray
    points: NDArray

    @cached_property
    def counts(self) -> NDArray:
        """Number of fibres at each cross-section."""
        return np.bincount(self.section, minlength=len(self.arc_length))

    @cached_property
    def centres(self) -> NDArray:
        """Mean place of the fibres at each cross-section, shape [n_sections, 3]."""
        return _sums(self.section, self.points, len(self.counts)) / self.counts.clip(1)[:, None]

    def mean_curve(self, rotations: NDArray | None = None) -> NDArray:
        """Average the fibres, each turned by its rotation, into a curve [n_sections, 3].

        Their steps are averaged and summed, so that the curve does not jump where a fibre ends.
        It is then put where the bundle is.
        """
        linked = np.flatnonzero(self.fibre[1:] == self.fibre[:-1])
        steps, size = self.points[linked + 1] - self.points[linked], len(self.counts) - 1
        if rotations is not None:
            steps = np.einsum("nij,nj->ni", rotations[self.fibre[linked]], steps)
        counts = np.bincount(self.section[linked], minlength=size).clip(1)
        steps = _sums(self.section[linked], steps, size) / counts[:, None]
        curve = np.r_[np.zeros((1, 3)), steps.cumsum(axis=0)]
        rotation, shift = curves.rigid_motion(curve, self.centres, self.counts)
        return curve @ rotation.T + shift

    def align(self) -> tuple[NDArray, NDArray, float]:
        """Align the fibres rigidly to their mean, by generalised Procrustes analysis.

        Returns
        -------
        curve : array-like, shape=[n_sections, 3]
            The mean of the aligned fibres.
        rotations : array-like, shape=[n_fibres, 3, 3]
            Rotation of each fibre.
        residual : float
            Root mean square distance of the aligned fibres from the curve.
        """
        size = self.fibre[-1] + 1
        counts = np.bincount(self.fibre).clip(1)[:, None]

        def centred(points: NDArray) -> NDArray:
            return points - (_sums(self.fibre, points, size) / counts)[self.fibre]

        x, curve = centred(self.points), self.mean_curve()
        for _ in range(10):
            y = curve[self.section]
            moments = np.stack([_sums(self.fibre, y[:, [i]] * x, size) for i in range(3)], axis=1)
            rotations = curves.best_rotation(moments)
            previous, curve = curve, self.mean_curve(rotations)
            if np.average(np.linalg.norm(curve - previous, axis=1), weights=self.counts) < 0.01:
                break
        gaps = np.einsum("nij,nj->ni", rotations[self.fibre], x) - centred(curve[self.section])
        return curve, rotations, float(np.sqrt(np.vecdot(gaps, gaps).mean()))


@dataclass(frozen=True)
class Parametrisation:
    """A common arc length: on fibre i, it is ``middles[i] + signs[i] * (distance - length / 2)``.

    Attributes
    ----------
    fibres : Fibres
        The fibres.
    signs : array-like, shape=[n_fibres]
        1 for a fibre that runs with the bundle, and -1 for one that runs against it.
    middles : array-like, shape=[n_fibres]
        Common arc length at the middle of each fibre.
    """

    fibres: Fibres
    signs: NDArray
    middles: NDArray

    def moved(self, sign: int, shift: float) -> "Parametrisation":
        """Return the parametrisation by ``sign * arc_length + shift``."""
        return Parametrisation(self.fibres, sign * self.signs, sign * self.middles + shift)

    def resample(self, step: float) -> Sections:
        """Sample each fibre at the multiples of a step that it reaches. Specks are left out."""
        halves = self.fibres.lengths / 2
        low = np.ceil((self.middles - halves - _SLACK) / step)
        high = np.floor((self.middles + halves + _SLACK) / step)
        if not (kept := high > low).any():
            raise ValueError(
                f"The longest fibre has {2 * halves.max():.3g} mm, too little for steps of "
                f"{step:g} mm. Coordinates must be in millimetres."
            )
        counts, first, last = kept * (high - low + 1), low[kept].min(), high[kept].max()
        if last - first >= MAX_SECTIONS or counts.sum() > MAX_SAMPLES:
            raise ValueError(
                f"Steps of {step:g} mm give {last - first + 1:,.0f} cross-sections and "
                f"{counts.sum():,.0f} samples, over the limits of {MAX_SECTIONS:,} and "
                f"{MAX_SAMPLES:,}. Take a longer --step."
            )
        fibre = np.arange(len(counts)).repeat(counts.astype(int))
        multiple = np.arange(len(fibre)) + (low + counts - counts.cumsum())[fibre]
        distance = halves[fibre] + self.signs[fibre] * (step * multiple - self.middles[fibre])
        arc_length, section = step * np.arange(first, last + 1), (multiple - first).astype(int)
        points = self.fibres.points_at(fibre, distance)
        return Sections(arc_length, fibre, section, distance, points)


def _first_guide(fibres: Fibres, probes: NDArray) -> tuple[NDArray, NDArray]:
    """Choose the fibre that passes closest to the others, and return it with its arc lengths."""
    by_length = fibres.lengths.argsort()
    walked = fibres.lengths[by_length].cumsum()
    shares = (np.arange(_N_CANDIDATES) + 0.5) / _N_CANDIDATES
    candidates = np.unique(by_length[walked.searchsorted(shares * walked[-1])])
    distances = fibres.lengths[candidates, None] * np.linspace(0, 1, 64)
    lines = fibres.points_at(candidates[:, None], distances)
    best = np.argmin([KDTree(line).query(probes[candidates])[0].mean() for line in lines])
    return lines[best], distances[best]


def parametrise(fibres: Fibres, origin: NDArray | None = None) -> Parametrisation:
    """Give fibres one direction and a common origin.

    Each fibre's origin is where it crosses the plane normal to the mean curve at the bundle's
    origin. A fibre that stops short of that plane is placed by its nearer end. Arc length rises
    to the right, the front or the top, whichever most sets the bundle's ends apart.

    Parameters
    ----------
    fibres : Fibres
        One bundle.
    origin : array-like, shape=[3]
        A point in the plane of the origin. By default, the median of the fibres' middles.

    Returns
    -------
    parametrisation : Parametrisation
        The common arc length.
    """
    if not fibres.lengths.any():
        raise ValueError("No fibre has two distinct points.")
    indices, halves = np.arange(len(fibres)), fibres.lengths / 2
    from_middle = halves[:, None] * np.linspace(-1, 1, _N_PROBES)
    probes = fibres.points_at(indices[:, None], halves[:, None] + from_middle)
    curve, arc_length = _first_guide(fibres, probes)
    step = arc_length[-1] / 64
    long_enough = fibres.lengths > min(2 * step, halves.max())

    for _ in range(3):
        along = curves.project(probes, curve, arc_length)[0]
        signs = np.where(np.vecdot(along, from_middle) >= 0, 1, -1)
        if origin is None:
            zero = np.median(along[long_enough, _N_PROBES // 2 - 1 : _N_PROBES // 2 + 1].mean(1))
        else:
            zero = curves.project(origin, curve, arc_length)[0]
        # From the probe nearest to the plane, walk along each fibre to the plane itself.
        place = from_middle[indices, np.abs(along - zero).argmin(axis=1)]
        for _ in range(3):
            place = place.clip(-halves, halves)
            point = fibres.points_at(indices, halves + place)
            place = place - signs * (curves.project(point, curve, arc_length)[0] - zero)
        result = Parametrisation(fibres, signs, -signs * place)
        sections = result.resample(step)
        curve, arc_length = sections.mean_curve(), sections.arc_length

    if origin is not None and (gap := KDTree(curve).query(origin)[0]) > FARTHEST_ORIGIN:
        raise ValueError(
            f"The origin lies {gap:.0f} mm from the tract. It must be in RAS millimetres, and the "
            f"tract passes through {curve[len(curve) // 2].round().tolist()}."
        )
    dense = curve[curves.core(sections.counts)]
    chord = dense[-1] - dense[0]
    return result.moved(1 if chord[curves.main_axis(chord)] >= 0 else -1, 0)
