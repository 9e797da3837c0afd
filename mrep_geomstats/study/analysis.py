"""The statistics of a fitted cohort."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry import MReps
from mrep_geomstats.io import Cohort, ShapeModel
from mrep_geomstats.learning import PGA, MRepAlignment, SpreadError
from mrep_geomstats.study.groups import Findings
from mrep_geomstats.surface import Lattice

# An outlier's distance from the mean is this many robust deviations above the median.
OUTLIER_SCORE = 3.5


@dataclass(eq=False, repr=False)
class Analysis:
    """A cohort, aligned, with its mean and modes.

    Attributes
    ----------
    cohort : Cohort
        The cases that entered the statistics, not aligned.
    failures : dict of str
        Why each other case did not, by name.
    alignment : MRepAlignment
        The fitted alignment.
    aligned : array-like, shape=[n_models, n_atoms, 10]
        The aligned models.
    pga : PGA or None
        The fitted PGA. A single case has none.
    lattice_errors : dict
        With ``lattice="auto"``, the mean of 1 - Dice on each lattice that was tried.
    findings : Findings or None
        The tests of groups and covariates, if any were asked for.
    """

    cohort: Cohort
    failures: dict[str, str]
    alignment: MRepAlignment
    aligned: NDArray
    pga: PGA | None
    lattice_errors: dict[Lattice, float] = field(default_factory=dict)
    findings: Findings | None = None

    def __repr__(self) -> str:
        return f"Analysis({len(self.cohort)} cases, {len(self.failures)} failed)"

    @classmethod
    def of(
        cls, cohort: Cohort, failures: dict[str, str] | None = None, scaling: bool = True
    ) -> Self:
        """Align a cohort and run PGA. A case that would leave the mean not unique fails.

        Parameters
        ----------
        cohort : Cohort
            M-reps in correspondence.
        failures : dict of str
            Cases that failed earlier.
        scaling : bool
            Whether the alignment removes size.

        Returns
        -------
        analysis : Analysis
            The result.
        """
        failures, space = dict(failures or {}), MReps(cohort.lattice.n_atoms)
        while True:
            try:
                alignment = MRepAlignment(space, scaling)
                aligned = alignment.fit_transform(cohort.points)
                pga = PGA(space).fit(aligned) if len(cohort) > 1 else None
                return cls(cohort, failures, alignment, aligned, pga)
            except SpreadError as error:
                cause = "its spokes do not correspond to those of the other cases"
                failures[cohort.names[error.index]] = cause
                cohort = cohort[np.arange(len(cohort)) != error.index]

    @property
    def model(self) -> ShapeModel:
        """The mean and the modes, to store or to draw."""
        lattice, description, mean = self.cohort.lattice, self.cohort.description, self.aligned[0]
        if self.pga is None:
            modes = np.empty((0, *mean.shape))
            return ShapeModel(lattice, mean, modes, np.empty(0), 0.0, mean[:, 3], description)
        return ShapeModel.from_pga(self.pga, lattice, description)

    @property
    def scores(self) -> NDArray:
        """Each case's coefficient on each mode, in millimetres: shape [n_models, n_modes]."""
        return np.empty((1, 0)) if self.pga is None else self.pga.transform(self.aligned)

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
