"""The statistics of a fitted cohort."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry.medial_spaces import space_of
from mrep_geomstats.io import Cohort, ShapeModel
from mrep_geomstats.learning import PGA, MRepAlignment, SpreadError
from mrep_geomstats.learning._validation import in_another_unit
from mrep_geomstats.learning.scenes import PoseShapePGA
from mrep_geomstats.study.groups import Findings
from mrep_geomstats.surface import Hinges, Lattice
from mrep_geomstats.surface.spokes import tips_of

# An outlier's distance from the mean is this many robust deviations above the median.
OUTLIER_SCORE = 3.5
# No organ differs so much in length within a cohort, but centimetres do from millimetres.
UNIT_GAP = 6


@dataclass(eq=False, repr=False)
class Analysis:
    """A cohort, aligned, with its mean and modes.

    Attributes
    ----------
    cohort : Cohort
        The cases that entered the statistics, not aligned. Its own `failures` also list those
        of the run that fitted it.
    failures : dict of str
        Why each other case did not, by name.
    alignment : MRepAlignment
        The fitted alignment.
    aligned : array-like, shape=[n_models, n_atoms, 10]
        The aligned models, or s-reps if the cohort has them.
    pga : PGA or None
        The fitted PGA. A single case has none. Child figures enter it relative to their parents.
    hinges : Hinges or None
        What describes them so, if there are any.
    split : PoseShapePGA or None
        The poses and the shapes of a scene's objects, if there are several.
    lattice_errors : dict
        With ``lattice="auto"``, the mean of 1 - Dice on each lattice that was tried.
    findings : Findings or None
        The tests of groups and covariates, if any were asked for.
    object_pvalues : dict
        With groups, the corrected p-value for each object and ``"pose"`` or ``"shape"``.
    """

    cohort: Cohort
    failures: dict[str, str]
    alignment: MRepAlignment
    aligned: NDArray
    pga: PGA | None
    hinges: Hinges | None = None
    split: PoseShapePGA | None = None
    lattice_errors: dict[Lattice, float] = field(default_factory=dict)
    findings: Findings | None = None
    object_pvalues: dict[tuple[str, str], float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Analysis({len(self.cohort)} cases, {len(self.failures)} failed)"

    @classmethod
    def of(
        cls, cohort: Cohort, failures: dict[str, str] | None = None, scaling: bool = True
    ) -> Self:
        """Align a cohort and run PGA.

        A case fails if it is in another unit of length, or would leave the mean not unique.

        Parameters
        ----------
        cohort : Cohort
            M-reps or s-reps in correspondence.
        failures : dict of str
            Cases that failed earlier.
        scaling : bool
            Whether the alignment removes size.

        Returns
        -------
        analysis : Analysis
            The result.
        """
        failures, earlier, cohort = dict(failures or {}), cohort.failures, copy.copy(cohort)
        space = space_of(cohort.models)
        objects = cohort.layout.object_rows(space.shape[-1])
        sizes = np.sqrt(tips_of(cohort.models).var(axis=1).sum(axis=1))
        if (odd := in_another_unit(sizes, UNIT_GAP)).any():
            for index in np.flatnonzero(odd):
                failures[cohort.names[index]] = (
                    f"it is {sizes[index] / np.median(sizes[~odd]):.2g} times as long as the other "
                    "cases: check that all files are in millimetres"
                )
            cohort = cohort[~odd]
        while True:
            cohort.failures = earlier | failures
            try:
                alignment = MRepAlignment(space, scaling)
                aligned = alignment.fit_transform(cohort.models)
                if len(cohort) == 1:
                    return cls(cohort, failures, alignment, aligned, None)
                hinges = (
                    Hinges(cohort.layout) if len(objects) < len(cohort.layout.figures) else None
                )
                pga = PGA(space).fit(hinges.fit_transform(aligned) if hinges else aligned)
                split = (
                    PoseShapePGA(alignment.space_, objects, scaling) if len(objects) > 1 else None
                )
                return cls(
                    cohort, failures, alignment, aligned, pga, hinges, split and split.fit(aligned)
                )
            except SpreadError as error:
                cause = "its spokes do not correspond to those of the other cases"
                failures[cohort.names[error.index]] = cause
                cohort = cohort[np.arange(len(cohort)) != error.index]

    def object_parts(self) -> Iterator[tuple[str, str, PGA, NDArray]]:
        """List each object of a scene with "pose" and with "shape", and their PGA and models."""
        if (split := self.split) is not None:
            for name, rows in split.objects.items():
                yield name, "pose", split.object_poses_[name], split.poses_[:, rows]
                yield name, "shape", split.object_shapes_[name], split.shapes_[:, rows]

    @property
    def model(self) -> ShapeModel:
        """The mean and the modes, to store or to draw."""
        lattice, description, mean = self.cohort.lattice, self.cohort.description, self.aligned[0]
        if self.pga is None:
            modes = np.empty((0, *mean.shape))
            return ShapeModel(lattice, mean, modes, np.empty(0), 0.0, mean[:, 3], description)
        return ShapeModel.from_pga(self.pga, lattice, description, self.hinges)

    @property
    def scores(self) -> NDArray:
        """Each case's coefficient on each mode, in millimetres: shape [n_models, n_modes]."""
        if self.pga is None:
            return np.empty((1, 0))
        models = self.hinges.transform(self.aligned) if self.hinges else self.aligned
        return np.asarray(self.pga.transform(models))

    @property
    def distances(self) -> NDArray:
        """Each case's geodesic distance from the mean, shape [n_models]."""
        return self.alignment.space_.metric.dist(self.aligned, self.alignment.mean_)

    @property
    def outliers(self) -> NDArray:
        """Whether each case is unusually far from the mean. It stays in the statistics."""
        distances = self.distances
        excess = distances - np.median(distances)
        # A few cases, or copies of one, show too little of the spread.
        spread = max(1.4826 * np.median(np.abs(excess)), 0.15 * np.median(distances))
        return excess > max(OUTLIER_SCORE * spread, 1e-3 * self.aligned[..., 3].mean())
