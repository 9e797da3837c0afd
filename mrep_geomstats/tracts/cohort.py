"""One tract in several subjects: a common arc length, and tests along it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from geomstats.geometry.nfold_manifold import NFoldManifold
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry.diffusion_tensors import DiffusionTensors
from mrep_geomstats.learning._validation import in_another_unit
from mrep_geomstats.learning.two_sample import TwoSampleResult, two_sample_test
from mrep_geomstats.tracts import averages, curves
from mrep_geomstats.tracts.profile import TractProfile

MATCHES = "auto", "position", "shape"
#: Subjects count as registered if their mean curves all lie this close, in millimetres.
REGISTERED = 3.0
#: A mean curve is another tract's if it stays this many millimetres from the template's, or this
#: many times as far as is usual in the cohort.
FOREIGN, ODD = 8.0, 5
# What is to be expected between subjects: the offset of the middles as a share of the length,
# the turn of the head in radians, and the least squared distance of two mean curves in mm^2.
_USUAL_SHIFT, _USUAL_TURN, _ERROR_FLOOR = 0.15, 0.15, 0.05


class _Core(NamedTuple):
    """The stretch of a mean curve that many fibres reach."""

    curve: NDArray
    arc_length: NDArray

    @classmethod
    def of(cls, profile: TractProfile) -> "_Core":
        dense = curves.core(profile.n_fibres)
        return cls(profile.curve[dense], profile.arc_length[dense])

    def fit(self, template: "_Core", sign: int, shift: float) -> tuple[NDArray, NDArray, float]:
        """Move rigidly onto the template's points of the same arc length: R, t and the error."""
        places = sign * self.arc_length + shift
        shared = (places > template.arc_length[0] - 1e-3) & (
            places < template.arc_length[-1] + 1e-3
        )
        if shared.sum() < 2:
            return np.eye(3), np.zeros(3), np.inf
        target = np.transpose([np.interp(places, template.arc_length, x) for x in template.curve.T])
        rotation, translation = curves.rigid_motion(self.curve, target, shared)
        gaps = (self.curve @ rotation.T + translation - target)[shared]
        return rotation, translation, np.vecdot(gaps, gaps).mean()


def _template_of(cores: Sequence[_Core]) -> _Core:
    lengths = [np.ptp(core.arc_length) for core in cores]
    return cores[np.argsort(lengths, kind="stable")[len(cores) // 2]]


def _by_position(core: _Core, template: _Core) -> tuple[int, float, float]:
    """Put the origin in the template's plane. Return the sign, the shift and how far it lies."""
    along, across = curves.project(template.curve, *core)
    shared = np.flatnonzero((along >= core.arc_length[0]) & (along <= core.arc_length[-1]))
    if len(shared) < max(2, min(len(along), len(core.curve)) / 2):
        shared, across = np.arange(len(along)), np.full(len(along), np.inf)
    sign = 1 if np.cov(along[shared], template.arc_length[shared])[0, 1] >= 0 else -1
    anchor = shared[np.abs(template.arc_length[shared]).argmin()]
    return sign, template.arc_length[anchor] - sign * along[anchor], np.median(across[shared])


def _by_shape(core: _Core, template: _Core) -> tuple[int, float]:
    """Slide the shorter curve along the longer, to where a rigid motion fits best.

    Where the shape does not tell, as on a line or a circle, the place and the direction are
    those that keep the middles together and turn the head least.
    """
    choices = []
    for sign in (1, -1):
        limits = template.arc_length[[0, -1]] - np.sort(sign * core.arc_length[[0, -1]])
        shifts = np.linspace(limits[0], limits[1], 41)
        rotations, _, errors = zip(*(core.fit(template, sign, s) for s in shifts), strict=True)
        off_centre = (shifts - limits.mean()) / (_USUAL_SHIFT * np.ptp(template.arc_length))
        angles = Rotation.from_matrix(np.array(rotations)).magnitude()
        surprise = 1 + off_centre**2 + (angles / _USUAL_TURN) ** 2
        best = np.argmin((np.array(errors) + _ERROR_FLOOR) * surprise)
        choices.append((errors[best] + (REGISTERED * angles[best]) ** 2, sign, shifts[best]))
    return min(choices)[1:]


@dataclass(frozen=True, repr=False)
class TractCohort:
    """Profiles of one tract on a common arc length. Make it with :func:`match_profiles`.

    Attributes
    ----------
    profiles : list of TractProfile
        Each subject's, on the common arc length and in the subject's own world axes.
    tensors : array-like, shape=[n_subjects, n, 3, 3]
        Their mean tensors, turned onto the mean curve, and zero where they do not reach.
    present : array-like, shape=[n_subjects, n]
        Where each subject reaches.
    mean : TractProfile
        The mean of the subjects, with the variance and the modes between them. It counts the
        fibres of all, but each subject has the same weight.
    match : {"position", "shape"}
        How the subjects were matched.
    misfits : array-like, shape=[n_subjects]
        Root mean square distance in millimetres of each moved mean curve from the template's.
    """

    profiles: list[TractProfile]
    tensors: NDArray
    present: NDArray
    mean: TractProfile
    match: str
    misfits: NDArray

    def __repr__(self) -> str:
        return f"TractCohort({len(self.profiles)} subjects, matched by {self.match})"

    @property
    def shared(self) -> NDArray:
        """Which cross-sections every subject reaches, shape [n]."""
        return np.asarray(self.present.all(axis=0))

    @property
    def reaches(self) -> NDArray:
        """Each subject's share of the stretch that most subjects reach, shape [n_subjects]."""
        return self.present[:, self.present.mean(axis=0) >= 0.5].mean(axis=1)

    def part(self, members: NDArray) -> "TractCohort":
        """Keep some subjects, by index, on the same arc length and beside the same `mean`."""
        kept = {key: getattr(self, key)[members] for key in ("tensors", "present", "misfits")}
        return replace(self, profiles=[self.profiles[index] for index in members], **kept)

    def compare(self, first: ArrayLike, second: ArrayLike, **options: Any) -> TwoSampleResult:
        """Test whether two groups differ in their tensors, with family-wise control.

        Parameters
        ----------
        first, second : array-like
            Indices or masks of the subjects of each group.
        **options
            `paired`, `covariates`, `n_resamples` and `rng` of
            :func:`~mrep_geomstats.learning.two_sample_test`.

        Returns
        -------
        result : TwoSampleResult
            Its `local_pvalues` and `means` are for the `shared` cross-sections.
        """
        if not self.shared.any():
            raise ValueError("There is no cross-section that every subject reaches.")
        space = NFoldManifold(DiffusionTensors(), int(self.shared.sum()))
        tensors = self.tensors[:, self.shared]
        groups = (tensors[np.asarray(members)] for members in (first, second))
        return two_sample_test(space, *groups, **options)


def _gather(profiles: list[TractProfile], template: _Core, match: str) -> TractCohort:
    """Move profiles of a common arc length onto the template, and average them."""
    arc_length = np.unique(np.concatenate([profile.arc_length for profile in profiles]))
    shape = len(profiles), len(arc_length)
    tensors, points = np.zeros((*shape, 3, 3)), np.zeros((*shape, 3))
    n_fibres, errors = np.zeros(shape, dtype=int), np.zeros(len(profiles))
    for subject, profile in enumerate(profiles):
        rotation, translation, errors[subject] = _Core.of(profile).fit(template, 1, 0)
        places = subject, arc_length.searchsorted(profile.arc_length)
        tensors[places] = averages.turn(profile.tensors, rotation)
        points[places] = profile.curve @ rotation.T + translation
        n_fibres[places] = profile.n_fibres
    present, by_section = n_fibres > 0, tensors.swapaxes(0, 1)
    curve = points.sum(axis=0) / present.sum(axis=0)[:, None]
    means = averages.METRIC.weighted_mean(by_section, present.T)
    gaps = (points - curve)[present]
    mean = TractProfile(
        arc_length,
        curve,
        n_fibres.sum(axis=0),
        means,
        *averages.modes_of(by_section, present.T, means),
        step=profiles[0].step,
        residual=float(np.sqrt(np.vecdot(gaps, gaps).mean())),
        n_missing=sum(profile.n_missing for profile in profiles),
        n_short=sum(profile.n_short for profile in profiles),
    )
    return TractCohort(profiles, tensors, present, mean, match, np.sqrt(errors))


def check_match(match: str) -> None:
    """Refuse an unknown way of matching."""
    if match not in MATCHES:
        raise ValueError(f"match must be one of {', '.join(MATCHES)}; got {match!r}.")


def _least_gaps(cores: Sequence[_Core]) -> list[float]:
    """Measure how near to the template a rigid motion brings each curve."""
    template, gaps = _template_of(cores), []
    for core in cores:
        sign, shift, distance = _by_position(core, template)
        place = (sign, shift) if distance <= REGISTERED else _by_shape(core, template)
        gaps.append(float(np.sqrt(core.fit(template, *place)[2])))
    return gaps


def unmatchable(profiles: Sequence[TractProfile]) -> dict[int, str]:
    """Say, by index, why some profiles cannot be matched with the rest."""
    odd = in_another_unit([np.median(profile.md) for profile in profiles], averages.UNIT_GAP)
    causes = dict.fromkeys(np.flatnonzero(odd).tolist(), averages.OTHER_UNIT)
    for index, profile in enumerate(profiles):
        if np.sum(np.diff(profile.arc_length) < 1.5 * profile.step) < 2:
            causes[index] = "has too few cross-sections to be matched: take a shorter step"
    cores = {i: _Core.of(profile) for i, profile in enumerate(profiles) if i not in causes}
    gaps = _least_gaps(list(cores.values())) if cores else []
    usual = np.median(gaps) if len(gaps) >= 5 else np.inf
    for index, gap in zip(cores, gaps, strict=True):
        if gap > np.clip(ODD * usual, REGISTERED, FOREIGN):
            causes[index] = (
                f"is another tract than the others: its mean curve stays {gap:.1f} mm from theirs, "
                "however it is moved"
            )
    return causes


def match_profiles(profiles: Sequence[TractProfile], match: str = "auto") -> TractCohort:
    """Put the profiles of one tract in several subjects on a common arc length.

    The subject of median length is the template, which gives the direction and the origin.

    Parameters
    ----------
    profiles : sequence of TractProfile
        One a subject, all with the same step.
    match : {"auto", "position", "shape"}
        By position, for registered subjects, each origin is in the same plane. By shape, for
        subjects in their own spaces, it is where the mean curve best fits the template's. The
        default is position if all mean curves lie within 3 mm of the template's.

    Returns
    -------
    cohort : TractCohort
        The profiles and their mean.
    """
    check_match(match)
    if len({profile.step for profile in profiles}) != 1:
        raise ValueError("Expected one or more profiles, all with the same step.")
    for index, cause in unmatchable(profiles).items():
        raise ValueError(f"Profile {index} {cause}.")
    cores = [_Core.of(profile) for profile in profiles]
    template = _template_of(cores)
    positions = [_by_position(core, template) for core in cores]
    if match == "auto":
        match = "position" if max(gap for *_, gap in positions) <= REGISTERED else "shape"
    if match == "position":
        moves = [position[:2] for position in positions]
    else:
        moves = [_by_shape(core, template) for core in cores]
    moved = [profile.moved(*move) for profile, move in zip(profiles, moves, strict=True)]
    return _gather(moved, template, match)
