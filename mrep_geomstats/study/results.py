"""The files that an analysis leaves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io import Cohort
from mrep_geomstats.io.formats import encode
from mrep_geomstats.io.inputs import file_name
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.study import groups, scene_report
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.design import Question
from mrep_geomstats.study.fits import QUALITY
from mrep_geomstats.surface import Layout

FILES = "report.html", "cohort.npz", "model.npz", "fits.csv", "scores.csv"

_OWN_COLUMNS = "notes", "status", "valid", "mirrored", "outlier", "error"
#: Follows the heading of a user's column that would be taken for one of ours.
CLASH = " (table)"


def surface_file(name: str, suffix: str = "") -> str:
    """Return where a case's surface goes, within the output folder."""
    return f"surfaces/{file_name(name)}{suffix}.ply"


def surface_files(name: str, layout: Layout | None = None) -> list[str]:
    """Return where the surface of each of a case's objects goes."""
    objects = list(layout.objects) if layout else []
    suffixes = [f"_{file_name(each)[:40]}" for each in objects] if objects[1:] else [""]
    return [surface_file(name, suffix) for suffix in suffixes]


def keep_columns(
    cohort: Cohort, rows: Mapping[str, Mapping[str, str]], keys: Sequence[str]
) -> None:
    """Store with a cohort the columns that were asked about. The rest of a table may be private."""
    for key in keys:
        taken = key in _OWN_COLUMNS or key.startswith(("dice_", "volume_mm3_", "overlap_p"))
        if key not in (*QUALITY, "name", "path"):
            cells = [rows[name].get(key, "") for name in cohort.names]
            cohort.columns[key + CLASH * taken] = np.array(cells)


def fit_rows(analysis: Analysis, names: Sequence[str]) -> Iterator[dict[str, object]]:
    """List the rows of ``fits.csv``, for the named cases in that order."""
    cohort, outliers = analysis.cohort, analysis.outliers
    positions = {name: index for index, name in enumerate(cohort.names)}
    for name in names:
        index = positions.get(name)
        kept = index is not None
        yield {
            "name": name,
            "status": "ok" if kept else "failed",
            "valid": kept,
            "mirrored": cohort.mirrored[index] if kept else None,
            "outlier": outliers[index] if kept else None,
            **{key: values[index] if kept else None for key, values in cohort.columns.items()},
            "error": analysis.cohort.failures.get(name),
        }


def encode_scores(names: Sequence[str], scores: NDArray) -> bytes:
    """Return the content of ``scores.csv``, from scores [n_cases, n_modes]."""
    return encode_table(
        {"name": name} | {f"mode_{k}": score for k, score in enumerate(row, start=1)}
        for name, row in zip(names, scores.tolist(), strict=True)
    )


def write_statistics(analysis: Analysis, folder: OutputFolder) -> None:
    """Write the model, the scores and the tests, and remove the tests of an earlier question."""
    folder.write("model.npz", encode(analysis.model, "model.npz"))
    folder.write("scores.csv", encode_scores(analysis.cohort.names, analysis.scores))
    tests = analysis.findings.files() if analysis.findings else {}
    for name, content in (tests | scene_report.files(analysis)).items():
        folder.write(name, content)
    folder.remove_stale([*groups.FILES, *scene_report.FILES])


def write_fits(analysis: Analysis, names: Sequence[str], folder: OutputFolder) -> None:
    """Write the cohort and its surfaces, and remove those of cases that are no longer there."""
    cohort = analysis.cohort
    folder.write("cohort.npz", encode(cohort, "cohort.npz"))
    folder.write("fits.csv", encode_table(fit_rows(analysis, names)))
    for index, name in enumerate(cohort.names):
        files, surfaces = surface_files(name, cohort.layout), cohort.surfaces(index).values()
        for file, surface in zip(files, surfaces, strict=True):
            folder.write(file, encode(surface, file))
    folder.remove_stale(["surfaces/*.ply"])


def check_folder(
    folder: OutputFolder, names: Sequence[str], question: Question, layout: Layout | None
) -> None:
    """Refuse, before any work is done, if a result would replace somebody else's file."""
    tests = groups.FILES if question.columns else ()
    objects = scene_report.FILES if layout and len(layout.objects) > 1 else ()
    surfaces = (file for name in names for file in surface_files(name, layout))
    folder.check([*FILES, *tests, *objects, *surfaces])
