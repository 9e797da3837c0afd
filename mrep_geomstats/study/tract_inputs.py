"""Fibres with their tensors, refused unless they fit together as they were read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrep_geomstats.io.fibres import SPACES, read_fibres_and_frames
from mrep_geomstats.io.files import PathLike
from mrep_geomstats.io.tensors import (
    FRAMES,
    ORDERS,
    Frames,
    check_choice,
    read_tensors,
    read_tensors_and_frames,
    spool,
)
from mrep_geomstats.tracts import Fibres, TensorVolume, VoxelStatistics, voxelwise_statistics
from mrep_geomstats.tracts.agreement import MIN_COVERAGE, Agreement, measure_agreement
from mrep_geomstats.tracts.volumes import check_same_grid


class Tract(NamedTuple):
    """A bundle, its tensor volume if it has one, how they were read, and how well they agree."""

    fibres: Fibres
    volume: TensorVolume | None
    space: str
    frame: str
    agreement: Agreement


def _readings(
    fibres: Fibres, volume: TensorVolume | None, space: str, frames: Frames
) -> dict[tuple[str, str], Agreement]:
    """Measure the agreement for each space and frame that the files could have meant."""
    turns = np.array(list(frames.matrices.values())) @ np.linalg.inv(frames.matrices[frames.chosen])
    return {
        (other, frame): agreement
        # Without a volume, only the frame relative to the points can be told.
        for other in (SPACES if volume else [space])
        for frame, agreement in zip(
            frames.matrices,
            measure_agreement(fibres, volume, SPACES[other] @ SPACES[space], turns),
            strict=True,
        )
    }


def _describe(agreement: Agreement) -> str:
    angle = "" if agreement.angle is None else f", at a mean angle of {agreement.angle:.0f} degrees"
    return f"{agreement.coverage:.0%} of their length has tensors{angle}"


def _refuse_misfit(readings: dict[tuple[str, str], Agreement], space: str, frame: str) -> None:
    """Raise if the chosen reading does not fit, or if another fits clearly better."""
    chosen = readings[space, frame]
    better = {key: other for key, other in readings.items() if other.beats(chosen)}
    if chosen.fits() and not better:
        return

    def changes(key: tuple[str, str]) -> list[str]:
        options = zip(("--space", "--frame"), key, (space, frame), strict=True)
        return [f"{option} {new}" for option, new, old in options if new != old]

    misses = chosen.coverage < MIN_COVERAGE
    if better:
        # Of readings that fit equally, name the one that changes least.
        best = min(better, key=lambda key: (better[key].angle or 0) + 0.5 * len(changes(key)))
        misses = misses or better[best].coverage > chosen.coverage + 0.2
        advice = f"{' '.join(changes(best))} would fit ({_describe(better[best])})"
    else:
        advice = "No other --space or --frame fits: check that the files belong together"
        advice += "" if misses else ". For fibres traced through crossings, give --no-check"
    fault = (
        "miss the volume or its usable tensors"
        if misses
        else "disagree with the tensors' principal directions"
    )
    raise ValueError(f"the fibres {fault} ({_describe(chosen)}). {advice}")


@dataclass(frozen=True)
class TractReader:
    """Reads a bundle with its tensors, and checks that the two belong together.

    Parameters
    ----------
    order, frame
        See :func:`~mrep_geomstats.io.read_tensors`.
    space, array
        See :func:`~mrep_geomstats.io.read_fibres`.
    check : bool
        Whether to refuse fibres that miss the tensors, or do not follow their directions.
    """

    order: str | None = None
    frame: str | None = None
    space: str | None = None
    array: str | None = None
    check: bool = True

    def __post_init__(self) -> None:
        check_choice("order", self.order, ORDERS)
        check_choice("frame", self.frame, FRAMES)
        check_choice("space", self.space, SPACES)

    def read(self, path: PathLike, tensors: PathLike | None = None) -> Tract:
        """Read fibres, and take the tensors from a volume or else from the fibres' own file."""
        own_frame, volume = self.frame if tensors is None else None, None
        fibres, space, frames = read_fibres_and_frames(path, self.space, own_frame, self.array)
        if tensors is not None:
            volume, frames = read_tensors_and_frames(tensors, self.order, self.frame)
        elif fibres.usable.mean() < MIN_COVERAGE and self.check:
            raise ValueError(f"most of its own tensors cannot be used: {fibres.exclusions}")
        readings = _readings(fibres, volume, space, frames)
        if self.check:
            _refuse_misfit(readings, space, frames.chosen)
        return Tract(fibres, volume, space, frames.chosen, readings[space, frames.chosen])


def _spooled(paths: Iterable[PathLike], order: str | None, frame: str | None) -> Iterator:
    first = None
    for path in paths:
        volume = spool(read_tensors(path, order, frame))
        first = first or volume
        check_same_grid(volume, first, str(path))
        yield volume


def average_tensor_files(
    paths: Iterable[PathLike], order: str | None = None, frame: str | None = None
) -> VoxelStatistics:
    """Compute the voxel-wise mean and variance of registered tensor volumes.

    One volume is in memory at a time. The others wait in temporary files.

    Parameters
    ----------
    paths : iterable of paths
        One volume a subject, all on one grid.
    order, frame
        See :func:`~mrep_geomstats.io.read_tensors`.

    Returns
    -------
    statistics : VoxelStatistics
        The mean, the variance and the number of subjects at each voxel.
    """
    return voxelwise_statistics(list(_spooled(paths, order, frame)))
