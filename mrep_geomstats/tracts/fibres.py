"""A bundle of fibres, as polylines in flat arrays."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.tracts import averages
from mrep_geomstats.tracts.averages import BATCH, Exclusions


class Fibres:
    """Polylines, with or without a tensor at each point.

    Parameters
    ----------
    points : array-like, shape=[n_points, 3]
        The points of all fibres, one fibre after another, in RAS millimetres.
    counts : array-like, shape=[n_fibres]
        How many points each fibre has. Fibres with none are dropped.
    tensors : array-like, shape=[n_points, 3, 3]
        Tensors in the axes of the points.

    Attributes
    ----------
    owners : array-like, shape=[n_points]
        Index of each point's fibre.
    first, last : array-like, shape=[n_fibres]
        Index of each fibre's first and last point.
    """

    def __init__(
        self, points: ArrayLike, counts: ArrayLike, tensors: ArrayLike | None = None
    ) -> None:
        self.points, counts = np.asarray(points, dtype=float), np.asarray(counts, dtype=int)
        self.tensors = None if tensors is None else np.asarray(tensors, dtype=float)
        if not self.points.size:
            raise ValueError("There is no fibre.")
        if self.points.shape != (counts.sum(), 3) or (counts < 0).any():
            raise ValueError(f"Expected points of shape {(int(counts.sum()), 3)}.")
        if self.tensors is not None and self.tensors.shape != (len(self.points), 3, 3):
            raise ValueError(f"Expected tensors of shape {(len(self.points), 3, 3)}.")
        self.counts = counts[counts > 0]
        self.owners = np.arange(len(self)).repeat(self.counts)
        self.last = self.counts.cumsum() - 1
        self.first = self.last + 1 - self.counts
        if not (finite := np.isfinite(self.points).all(axis=1)).all():
            raise ValueError(f"Fibre {self.owners[finite.argmin()]} has a NaN or infinite point.")

    @classmethod
    def from_lines(
        cls, lines: Iterable[ArrayLike], tensors: Iterable[ArrayLike] | None = None
    ) -> Self:
        """Gather fibres of shape [n, 3], such as nibabel's, and their tensors [n, 3, 3]."""
        arrays = [np.asarray(line) for line in lines]
        points = np.concatenate(arrays) if arrays else []
        flat = None if tensors is None else np.concatenate(list(tensors))
        return cls(points, [len(array) for array in arrays], flat)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: int) -> NDArray:
        return self.points[self.first[index] : self.last[index] + 1]

    def __repr__(self) -> str:
        return f"Fibres({len(self)} fibres, {len(self.points)} points)"

    @cached_property
    def _odometer(self) -> NDArray:
        """Length walked up to each point, with a step of 1 from one fibre to the next."""
        steps = np.linalg.norm(np.diff(self.points, axis=0), axis=1)
        steps[self.last[:-1]] = 1
        return np.r_[0, steps.cumsum()]

    @cached_property
    def lengths(self) -> NDArray:
        """Length of each fibre, shape [n_fibres]."""
        return self._odometer[self.last] - self._odometer[self.first]

    @cached_property
    def usable(self) -> NDArray:
        """Which points have a positive definite tensor, shape [n_points]."""
        return averages.is_usable(self._require_tensors())

    @property
    def exclusions(self) -> Exclusions:
        """How many of the points' tensors are left out, by cause."""
        return averages.count_exclusions(self._require_tensors(), self.usable)

    def _require_tensors(self) -> NDArray:
        if self.tensors is None:
            raise ValueError("The fibres carry no tensors: give a tensor volume (--tensors).")
        return self.tensors

    def _segments(self, fibres: NDArray, distances: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return the indices of the points before and after places, and the share of the latter."""
        walked = self._odometer[self.first[fibres]] + distances.clip(0, self.lengths[fibres])
        share, before = np.modf(np.interp(walked, self._odometer, np.arange(len(self.points))))
        return before.astype(int), np.minimum(before.astype(int) + 1, self.last[fibres]), share

    def points_at(self, fibres: NDArray, distances: NDArray) -> NDArray:
        """Return the points [..., 3] at distances [...] from the starts of fibres [...]."""
        before, after, share = self._segments(fibres, distances)
        start = self.points.take(before, axis=0)
        return start + share[..., None] * (self.points.take(after, axis=0) - start)

    def tangents_at(self, fibres: NDArray, distances: NDArray) -> NDArray:
        """Return the unit tangents [..., 3] there, taken over a millimetre to either side."""
        return unit(self.points_at(fibres, distances + 1) - self.points_at(fibres, distances - 1))

    def tensors_at(self, fibres: NDArray, distances: NDArray) -> tuple[NDArray, NDArray]:
        """Interpolate the fibres' own tensors geodesically.

        Parameters
        ----------
        fibres : array-like, shape=[n]
            Indices of fibres.
        distances : array-like, shape=[n]
            Arc lengths from their first points.

        Returns
        -------
        tensors : array-like, shape=[n, 3, 3]
            Positive definite tensors, and zero where there is none.
        found : array-like, shape=[n]
            False where neither end of the segment has a usable tensor.
        """
        tensors, found = np.empty((len(fibres), 3, 3)), np.empty(len(fibres), dtype=bool)
        for start in range(0, len(fibres), BATCH // 2):
            batch = slice(start, start + BATCH // 2)
            before, after, share = self._segments(fibres[batch], distances[batch])
            ends = np.c_[before, after]
            weights = np.c_[1 - share, share] * self.usable[ends]
            tensors[batch], found[batch] = averages.blend(self._require_tensors()[ends], weights)
        return tensors, found
