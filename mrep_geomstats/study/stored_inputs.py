"""A cohort that is fitted already, with the columns of its own and of any tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mrep_geomstats import io
from mrep_geomstats.io.files import split_name
from mrep_geomstats.io.inputs import match_rows, read_mirror
from mrep_geomstats.io.tables import TABLE_ENDINGS
from mrep_geomstats.study.results import CLASH


class StoredStudy(NamedTuple):
    """What is known of a cohort that is analysed again.

    Attributes
    ----------
    paths : list of Path
        The files of the cohort.
    cohort : Cohort
        Their cases, together.
    rows : dict
        Each case's cells, by its name.
    unmatched : dict of str
        Why a case or a row cannot be tested, by name.
    corrected : bool
        Whether a table contradicts a stored column that is asked about.
    """

    paths: list[Path]
    cohort: io.Cohort
    rows: dict[str, dict[str, str]]
    unmatched: dict[str, str]
    corrected: bool


def _load_cohort(path: Path) -> io.Cohort:
    if split_name(path)[1] != ".npz":
        raise ValueError(
            f"{path.name} is neither a cohort.npz nor a table. To add cases to a study, fit them "
            "with its cohort.npz as the --template, and then list both cohorts."
        )
    if not isinstance(stored := io.load(path), io.Cohort):
        kind = stored.KIND.replace("_", " ")
        raise ValueError(f"{path.name} holds a {kind}, and no cases: give a cohort.npz.")
    return stored


def read_stored(paths: Sequence[Path], columns: Sequence[str]) -> StoredStudy:
    """Read cohorts and the tables beside them. Without a table they must have the `columns`."""
    tables = [path for path in paths if split_name(path)[1] in TABLE_ENDINGS]
    sources = [path for path in paths if path not in tables]
    source, cohorts = sources[0], list(map(_load_cohort, sources))
    cohort = io.Cohort.join(cohorts) if cohorts[1:] else cohorts[0]
    rows = {
        name: {key.removesuffix(CLASH): str(values[i]) for key, values in cohort.columns.items()}
        for i, name in enumerate(cohort.names)
    }
    if not tables:
        if absent := [key for key in columns if key not in rows[cohort.names[0]]]:
            raise ValueError(
                f"{source.name} has no column {absent[0]!r}. Give a table after it, with that "
                "column and a name or path column."
            )
        return StoredStudy(sources, cohort, rows, {}, False)

    matched, strangers = match_rows(tables, [*cohort.names, *cohort.failures])
    if not matched.keys() & rows.keys():
        raise ValueError(
            f"No row of the table matches a case of {source.name}, whose names are like "
            f"{cohort.names[0]!r}."
        )
    for name, mirrored in zip(cohort.names, cohort.mirrored, strict=True):
        if read_mirror(matched.get(name, {})) not in (None, mirrored):
            raise ValueError(
                f"The table's mirror column disagrees with how {name} was fitted. "
                "To change a side, analyse the segmentations again."
            )
    unmatched = {name: "the table has no row for it" for name in rows if name not in matched}
    unmatched |= {name: "it could not be fitted" for name in matched if name not in rows}
    unmatched |= dict.fromkeys(strangers, "the cohort has no case of this name")
    new = {name: cells | matched.get(name, {}) for name, cells in rows.items()}
    corrected = any(new[x][key] != rows[x][key] for x in rows for key in columns if key in rows[x])
    return StoredStudy(sources, cohort, new, unmatched, corrected)
