"""The files that an analysis leaves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mrep_geomstats.fitting import Fit, Template
from mrep_geomstats.io import Cohort
from mrep_geomstats.io.formats import encode
from mrep_geomstats.io.inputs import file_name
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.study import groups, scene_report
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.surface import Layout

FILES = "report.html", "cohort.npz", "model.npz", "fits.csv", "scores.csv"

# The columns that a cohort keeps of each Fit, and the attributes that they come from.
QUALITY = {
    "dice": "dice",
    "mean_distance_mm": "mean_distance",
    "symmetric_distance_mm": "symmetric_distance",
    "max_distance_mm": "max_distance",
    "volume_mm3": "volume",
}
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


def cohort_of(fits: dict[str, Fit], template: Template, description: str = "") -> Cohort:
    """Gather fits, by name, with their quality as columns."""
    columns = {key: [getattr(fit, name) for fit in fits.values()] for key, name in QUALITY.items()}
    columns["notes"] = ["; ".join(fit.notes) for fit in fits.values()]
    points, mirrored = zip(*((fit.world_point, fit.mirrored) for fit in fits.values()), strict=True)
    return Cohort(list(fits), template.lattice, points, mirrored, columns, template, description)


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
            "error": analysis.failures.get(name),
        }


def _score_rows(analysis: Analysis) -> Iterator[dict[str, object]]:
    for name, scores in zip(analysis.cohort.names, analysis.scores.tolist(), strict=True):
        yield {"name": name} | {f"mode_{k}": score for k, score in enumerate(scores, start=1)}


def write_statistics(analysis: Analysis, folder: OutputFolder) -> None:
    """Write the model, the scores and the tests, and remove the tests of an earlier question."""
    folder.write("model.npz", encode(analysis.model, "model.npz"))
    folder.write("scores.csv", encode_table(_score_rows(analysis)))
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
