"""What a study of a tract found, and the tables that it leaves."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry.tensor_scalars import fractional_anisotropy, mean_diffusivity
from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.learning.two_sample import TwoSampleResult
from mrep_geomstats.study.design import Design
from mrep_geomstats.study.groups import record_of_test
from mrep_geomstats.tracts import TractCohort, TractProfile
from mrep_geomstats.tracts.agreement import Agreement
from mrep_geomstats.tracts.averages import Exclusions

FILES = "report.html", "profile.csv", "subjects.csv", "tests.csv", "tests.json"
_COLUMNS = "arc_length", "n_fibres", "fa", "md", "ga", "variance", "ad", "rd"
_ENTRIES = {
    "dxx": (0, 0),
    "dxy": (0, 1),
    "dxz": (0, 2),
    "dyy": (1, 1),
    "dyz": (1, 2),
    "dzz": (2, 2),
}


class Subject(NamedTuple):
    """One bundle's profile, on its own arc length, and what was learned in reading it."""

    profile: TractProfile
    n_fibres: int
    exclusions: Exclusions
    agreement: Agreement
    space: str
    frame: str


def _rows(columns: dict[str, Any]) -> Iterator[dict[str, object]]:
    for cells in zip(*columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True))


def _profile_columns(profile: TractProfile, ends: tuple[str, str]) -> dict[str, Any]:
    sides = np.sign(profile.arc_length).astype(int) + 1
    return {
        **{key: getattr(profile, key) for key in _COLUMNS},
        "towards": [(ends[0], "origin", ends[1])[side] for side in sides],
        **dict(zip("xyz", profile.curve.T, strict=True)),
        **{key: profile.tensors[:, i, j] for key, (i, j) in _ENTRIES.items()},
        **{f"mode_{k + 1}_variance": profile.mode_variances[:, k] for k in range(6)},
    }


@dataclass(eq=False, repr=False)
class TractAnalysis:
    """The result of :func:`analyze_tracts`.

    Attributes
    ----------
    subjects : dict of Subject
        The bundles that could be used, by name.
    failures : dict of str
        Why each of the others could not.
    cohort : TractCohort or None
        The subjects on a common arc length, in the same order, if several were given.
    design : Design or None
        The groups, if they were compared.
    test : TwoSampleResult or None
        Their comparison.
    tested : array-like or None
        Arc length of its cross-sections: those that all of the compared subjects reach.
    untested : str
        Why groups that were asked for could not be compared.
    """

    subjects: dict[str, Subject]
    failures: dict[str, str] = field(default_factory=dict)
    cohort: TractCohort | None = None
    design: Design | None = None
    test: TwoSampleResult | None = None
    tested: NDArray | None = None
    untested: str = ""

    @property
    def profile(self) -> TractProfile:
        """The one subject's profile, or the mean of several."""
        if self.cohort and len(self.subjects) > 1:
            return self.cohort.mean
        return next(iter(self.subjects.values())).profile

    @property
    def profiles(self) -> dict[str, TractProfile]:
        """Each subject's profile on the common arc length, by name."""
        profiles = self.cohort.profiles if self.cohort else [self.profile]
        return dict(zip(self.subjects, profiles, strict=True))

    @property
    def groups(self) -> dict[str, list[str]]:
        """The names in each of the groups that were compared."""
        return self.design.groups if self.design else {}

    def _subject_rows(self) -> Iterator[dict[str, object]]:
        group_of = {name: level for level, names in self.groups.items() for name in names}
        for name, profile in self.profiles.items():
            labels = {"name": name} | ({"group": group_of.get(name)} if group_of else {})
            yield from (labels | row for row in _rows(_profile_columns(profile, self.profile.ends)))

    def _test_files(self) -> dict[str, bytes]:
        if not (self.design and self.test) or self.tested is None:
            return {}
        arc_length, test = self.tested, self.test
        columns = {"arc_length": arc_length, "pvalue": test.local_pvalues}
        for key, scalar in (("fa", fractional_anisotropy), ("md", mean_diffusivity)):
            columns |= {
                f"{key}_{level}": x
                for level, x in zip(self.groups, scalar(test.means), strict=True)
            }
        places = {"arc_length": arc_length.tolist(), "ends": self.profile.ends}
        record = record_of_test(test) | places | self.design.record()
        text = json.dumps(record, indent=2)
        return {"tests.csv": encode_table(_rows(columns)), "tests.json": text.encode()}

    def files(self) -> dict[str, bytes]:
        """Return the content of each table, by the name of its file."""
        columns, files = _profile_columns(self.profile, self.profile.ends), self._test_files()
        if self.cohort:
            columns["n_subjects"] = self.cohort.present.sum(axis=0)
            files["subjects.csv"] = encode_table(self._subject_rows())
        return {"profile.csv": encode_table(_rows(columns)), **files}
