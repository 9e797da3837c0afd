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
    """A cohort's file and its content, its cases' cells, and why some names cannot be tested."""

    path: Path
    cohort: io.Cohort
    rows: dict[str, dict[str, str]]
    unmatched: dict[str, str]


def read_stored(paths: Sequence[Path], columns: Sequence[str]) -> StoredStudy:
    """Read one ``cohort.npz``, and the tables beside it. Without any it must have the `columns`."""
    tables = [path for path in paths if split_name(path)[1] in TABLE_ENDINGS]
    source, *others = [path for path in paths if path not in tables]
    if others or not isinstance(cohort := io.load(source), io.Cohort):
        raise ValueError("Give one cohort.npz, and beside it only tables.")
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
        return StoredStudy(source, cohort, rows, {})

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
    rows = {name: cells | matched.get(name, {}) for name, cells in rows.items()}
    return StoredStudy(source, cohort, rows, unmatched)
