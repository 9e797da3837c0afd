"""Statistics of whole tensors along a tract, after Corouge et al., MICCAI 2005."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry import tensor_scalars
from mrep_geomstats.tracts import averages, curves
from mrep_geomstats.tracts.averages import BATCH, METRIC
from mrep_geomstats.tracts.fibres import Fibres
from mrep_geomstats.tracts.sections import Parametrisation, parametrise
from mrep_geomstats.tracts.volumes import TensorVolume


@dataclass(frozen=True, repr=False)
class TractProfile:
    """The mean tensor, its variance and its modes at each cross-section of a tract.

    Attributes
    ----------
    arc_length : array-like, shape=[n]
        Millimetres from the origin, rising from the first of `ends` to the second.
    curve : array-like, shape=[n, 3]
        The mean curve, in RAS millimetres.
    n_fibres : array-like, shape=[n]
        How many fibres have a usable tensor there. It is never zero.
    tensors : array-like, shape=[n, 3, 3]
        Their intrinsic mean, each having been turned with its fibre onto the mean curve.
    mode_variances : array-like, shape=[n, 6]
        Variances of the principal geodesics, in falling order.
    modes : array-like, shape=[n, 6, 3, 3]
        Their directions: unit tangent vectors at the mean.
    step : float
        Millimetres between cross-sections. Those without a usable tensor are left out.
    residual : float
        Root mean square distance in millimetres of the aligned fibres from the mean curve.
    n_missing : int
        Samples along the fibres that had no usable tensor, and are left out.
    n_short : int
        Fibres that span no whole step, and are left out.
    """

    arc_length: NDArray
    curve: NDArray
    n_fibres: NDArray
    tensors: NDArray
    mode_variances: NDArray
    modes: NDArray
    step: float
    residual: float
    n_missing: int
    n_short: int

    def __repr__(self) -> str:
        return f"TractProfile({len(self.arc_length)} cross-sections, {' to '.join(self.ends)})"

    @property
    def ends(self) -> tuple[str, str]:
        """Names of the ends of least and of greatest arc length, such as left and right."""
        return curves.end_names(self.curve[curves.core(self.n_fibres)])

    @property
    def variance(self) -> NDArray:
        """Mean squared geodesic distance to the mean tensor, shape [n]."""
        return self.mode_variances.sum(axis=1)

    @property
    def fa(self) -> NDArray:
        """Fractional anisotropy of the mean tensor, shape [n]."""
        return tensor_scalars.fractional_anisotropy(self.tensors)

    @property
    def md(self) -> NDArray:
        """Mean diffusivity of the mean tensor, shape [n]."""
        return tensor_scalars.mean_diffusivity(self.tensors)

    @property
    def ad(self) -> NDArray:
        """Axial diffusivity of the mean tensor, shape [n]."""
        return tensor_scalars.axial_diffusivity(self.tensors)

    @property
    def rd(self) -> NDArray:
        """Radial diffusivity of the mean tensor, shape [n]."""
        return tensor_scalars.radial_diffusivity(self.tensors)

    @property
    def ga(self) -> NDArray:
        """Geodesic anisotropy of the mean tensor, shape [n]."""
        return tensor_scalars.geodesic_anisotropy(self.tensors)

    def along_mode(self, mode: int, deviations: float) -> NDArray:
        """Return the tensors [n, 3, 3] some standard deviations along a mode, counted from 0."""
        sizes = deviations * np.sqrt(self.mode_variances[:, mode, None, None])
        return METRIC.exp(sizes * self.modes[:, mode], self.tensors)

    def moved(self, sign: int, shift: float) -> "TractProfile":
        """Return the profile at the whole steps of another arc length, ``sign * s + shift``.

        Mean tensors are interpolated along geodesics. The counts and the modes are those of the
        nearest cross-section, carried over by parallel transport.
        """
        multiples = np.round(self.arc_length / self.step)
        whole = round(shift / self.step)
        excess = sign * (whole - shift / self.step)
        if abs(excess) < 1e-3:
            near = far = np.arange(len(multiples))[::sign]
        else:
            near = np.flatnonzero(np.isin(multiples + np.sign(excess), multiples))[::sign]
            far = near + int(np.sign(excess))
        start = self.tensors[near]
        tensors = METRIC.exp(abs(excess) * METRIC.log(self.tensors[far], start), start)
        modes = METRIC.parallel_transport(self.modes[near].swapaxes(0, 1), start, None, tensors)
        return replace(
            self,
            arc_length=self.step * (sign * multiples[near] + whole),
            curve=self.curve[near] + abs(excess) * (self.curve[far] - self.curve[near]),
            n_fibres=self.n_fibres[near],
            tensors=tensors,
            mode_variances=self.mode_variances[near],
            modes=modes.swapaxes(0, 1),
        )


def check_step(step: float) -> None:
    """Refuse a distance between cross-sections that is no length."""
    if not 0 < step < np.inf:
        raise ValueError(f"The step must be a length above 0, got {step}.")


def as_origin(origin: ArrayLike | None) -> NDArray | None:
    """Check a point that is to be the origin."""
    if origin is None:
        return None
    if np.shape(origin) != (3,) or not np.isfinite(origin).all():
        raise ValueError("The origin must be three finite coordinates.")
    return np.asarray(origin, dtype=float)


def profile_along(
    parametrisation: Parametrisation, volume: TensorVolume | None, step: float
) -> TractProfile:
    """Compute the profile of fibres that have their common arc length."""
    fibres, sections = parametrisation.fibres, parametrisation.resample(step)
    curve, rotations, residual = sections.align()
    by_section = sections.section.argsort(kind="stable")
    starts, width = np.r_[0, sections.counts.cumsum()], sections.counts.max()
    n_sections, parts = max(1, BATCH // width), []
    for start in range(0, len(curve), n_sections):
        samples = by_section[starts[start] : starts[min(start + n_sections, len(curve))]]
        fibre, counts = sections.fibre[samples], sections.counts[start : start + n_sections]
        if volume is None:
            tensors, found = fibres.tensors_at(fibre, sections.distance[samples])
        else:
            tensors, found = volume.interpolate(sections.points[samples])
        # A table with a row for each cross-section, filled from the left.
        filled = np.arange(width) < counts[:, None]
        table, present = np.zeros((*filled.shape, 3, 3)), np.zeros_like(filled)
        table[filled], present[filled] = averages.turn(tensors, rotations[fibre]), found
        means, kept = averages.blend(table, present, 1e-12)
        variances, modes = averages.modes_of(table[kept], present[kept], means[kept])
        parts.append((present.sum(axis=1), means[kept], variances, modes))

    counts, means, variances, modes = map(np.concatenate, zip(*parts, strict=True))
    if (kept := counts > 0).sum() < 2:
        raise ValueError("The fibres pass no usable tensors, or only at one cross-section.")
    return TractProfile(
        sections.arc_length[kept],
        curve[kept],
        counts[kept],
        means,
        variances,
        modes,
        step,
        residual,
        n_missing=int(len(sections.fibre) - counts.sum()),
        n_short=len(fibres) - len(np.unique(sections.fibre)),
    )


def tract_profile(
    fibres: Fibres,
    volume: TensorVolume | None = None,
    *,
    step: float = 1.0,
    origin: ArrayLike | None = None,
) -> TractProfile:
    """Average the tensors of a bundle at each cross-section.

    The fibres get one direction and a common origin, are resampled by arc length, and are
    aligned rigidly to their mean curve, each tensor turning with its fibre.

    Parameters
    ----------
    fibres : Fibres
        One bundle. The fibres may run either way, and differ in length.
    volume : TensorVolume
        Where to take the tensors from. By default, the fibres' own are used.
    step : float
        Millimetres between cross-sections.
    origin : array-like, shape=[3]
        A point in the cross-section of arc length 0. By default, the middle of the bundle.

    Returns
    -------
    profile : TractProfile
        The statistics.
    """
    check_step(step)
    return profile_along(parametrise(fibres, as_origin(origin)), volume, step)
