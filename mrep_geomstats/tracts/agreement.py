"""Whether fibres and tensors belong together, as they were read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.tracts.fibres import Fibres
from mrep_geomstats.tracts.volumes import TensorVolume

#: Largest mean angle, in degrees, between fibres and tensors. Unrelated directions give 57.
MAX_ANGLE = 40.0
MIN_COVERAGE = 0.5
_N_PROBES = 2000
# A tensor has a direction if its greatest eigenvalue leads the next by this share.
_LEAD = 0.1


class Agreement(NamedTuple):
    """How well fibres follow tensors.

    Attributes
    ----------
    coverage : float
        Share of the fibres' length that has usable tensors.
    angle : float or None
        Mean angle in degrees between the tangent and the principal direction. It is None if
        hardly any tensor has a direction.
    """

    coverage: float
    angle: float | None

    def fits(self) -> bool:
        """Tell whether the fibres could have been traced in these tensors."""
        return self.coverage >= MIN_COVERAGE and (self.angle or 0) <= MAX_ANGLE

    def beats(self, other: "Agreement") -> bool:
        """Tell whether this fits, and does so better than the other by more than chance would."""
        if not self.fits() or self.angle is None:
            return self.fits() and other.coverage < MIN_COVERAGE
        if not other.fits() or other.angle is None:
            return True
        closer = self.angle < min(0.75 * other.angle, other.angle - 3)
        fuller = self.coverage > other.coverage + 0.2 and self.angle < other.angle + 3
        return (closer and self.coverage > other.coverage - 0.2) or fuller


def measure_agreement(
    fibres: Fibres, volume: TensorVolume | None, motion: NDArray, turns: NDArray
) -> list[Agreement]:
    """Compare tangents with principal directions, at places spread evenly along the fibres.

    Parameters
    ----------
    fibres : Fibres
        Fibres.
    volume : TensorVolume or None
        The tensors, unless the fibres' own are meant.
    motion : array-like, shape=[3, 3]
        Orthogonal matrix that is applied to the fibres' points first.
    turns : array-like, shape=[n, 3, 3]
        Matrices that are applied to the principal directions, one at a time.

    Returns
    -------
    agreements : list of Agreement, length n
        One for each of `turns`.
    """
    ends = fibres.lengths.cumsum()
    walked = (np.arange(_N_PROBES) + 0.5) / _N_PROBES * ends[-1]
    fibre = ends.searchsorted(walked)
    distance = ends[fibre] - walked
    if volume is None:
        tensors, found = fibres.tensors_at(fibre, distance)
    else:
        tensors, found = volume.interpolate(fibres.points_at(fibre, distance) @ motion.T)
    values, vectors = np.linalg.eigh(tensors)
    directed = values[:, 1] < (1 - _LEAD) * values[:, 2]
    if directed.sum() <= 0.05 * found.sum():
        return [Agreement(float(found.mean()), None)] * len(turns)
    tangents = fibres.tangents_at(fibre[directed], distance[directed]) @ motion.T
    cosines = np.abs(np.vecdot(unit(vectors[directed, :, 2] @ turns.mT), tangents))
    angles = np.degrees(np.arccos(cosines.clip(max=1))).mean(axis=1)
    return [Agreement(float(found.mean()), float(angle)) for angle in angles]
