"""The main job: segmentations in; fit, align, mean and modes; a report out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter, Template
from mrep_geomstats.fitting.jobs import Jobs, Progress
from mrep_geomstats.fitting.labels import Label
from mrep_geomstats.io.checkpoints import Checkpoints
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.inputs import match_rows
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import TABLE_ENDINGS
from mrep_geomstats.study import groups, page, report, results
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.design import Design, Question
from mrep_geomstats.study.fits import Reader, fit_cases, reader
from mrep_geomstats.surface.lattice import LatticeLike


def _as_template(source: object) -> Template | None:
    stored = io.load(source) if isinstance(source, str | os.PathLike) else source
    if stored is None or isinstance(stored, Template):
        return stored
    if isinstance(stored, io.ShapeModel):
        return Template.from_model(stored.mean, stored.lattice)
    if isinstance(stored, io.Cohort):
        return stored.template or _as_template(Analysis.of(stored).model)
    raise ValueError("A template is a cohort.npz, a model.npz or an m-rep, not a segmentation.")


def _nothing_fitted(failures: dict[str, str]) -> ValueError:
    lines = [f"  {name}: {cause}" for name, cause in list(failures.items())[:10]]
    more = [f"  and {len(failures) - 10} more"] if len(failures) > 10 else []
    return ValueError("\n".join(["No case could be fitted.", *lines, *more]))


def analyze(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    label: Label = None,
    lattice: LatticeLike | None = None,
    tolerance: float = 0.06,
    template: PathLike | Template | io.Cohort | io.ShapeModel | None = None,
    mirror: str = "auto",
    scaling: bool = True,
    group: str | None = None,
    covariates: str | Sequence[str] = (),
    paired: str | None = None,
    description: str = "",
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Fit m-reps to segmentations, align them, and find their mean and modes.

    A case that cannot be read or fitted is listed in the result's `failures`, and left out.

    Parameters
    ----------
    inputs : path or iterable of paths
        Label maps, meshes, folders of them, and CSV tables with a ``path`` column. Or an earlier
        run's ``cohort.npz``, which is not fitted again, with or without tables that name its cases.
    out : path
        Folder for ``report.html``, ``cohort.npz``, ``model.npz``, ``surfaces/``, ``fits.csv``
        and ``scores.csv``; with groups also ``tests.json`` and ``atoms.csv``. A run into the same
        folder resumes. Without it nothing is written.
    label, lattice, tolerance, mirror, n_jobs, progress
        See :class:`~mrep_geomstats.fitting.MRepFitter`.
    template : path, Template, Cohort or ShapeModel
        What to fit to. With an earlier study's ``cohort.npz``, the new cases correspond to its.
    scaling : bool
        Whether the alignment removes size.
    group : str
        Column that holds two groups, to compare.
    covariates : str or sequence of str
        Columns of numbers or categories to allow for. Shape is also regressed on each number.
    paired : str
        Column that is the same on the two cases of a pair.
    description : str
        Shown at the top of the report, and stored with the cohort and the model.

    Returns
    -------
    analysis : Analysis
        The cohort, its alignment, its PGA and the `findings` of the tests.

    Raises
    ------
    ValueError
        If no case could be fitted, if the question cannot be answered from the table, or if a
        result would replace somebody else's file.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    question, jobs = Question.of(group, covariates, paired), Jobs(n_jobs, progress)
    folder = None if out is None else OutputFolder(out)
    if any(split_name(path)[1] == ".npz" for path in paths):
        if label is not None or lattice is not None or template is not None:
            raise ValueError("A cohort is already fitted: it takes no label, lattice or template.")
        return _reanalyze(paths, folder, question, scaling, description, jobs)

    fitter = MRepFitter(lattice, label, _as_template(template), mirror, tolerance, n_jobs, progress)
    fitter.check_parameters()
    cases = io.find_cases(paths)
    rows = {case.name: case.cells for case in cases}
    if question.columns:
        groups.check_design(Design.read(rows, question))
    if folder:
        _check_folder(folder, list(rows), question)
        folder.check_spared(case.path for case in cases)

    kept = Checkpoints(folder.records / "fits" if folder else None)
    fits, failures, learned, lattice_errors = fit_cases(cases, fitter, kept)
    if learned is None or not fits:
        raise _nothing_fitted(failures)
    analysis = Analysis.of(results.cohort_of(fits, learned, description), failures, scaling)
    analysis.lattice_errors = lattice_errors
    _ask(analysis, question, rows, {})
    if folder:
        results.write_fits(analysis, list(rows), folder)
        _publish(analysis, folder, {case.name: reader(case, fitter) for case in cases}, jobs)
        kept.remove_unused()
    return analysis


def _check_folder(folder: OutputFolder, names: Sequence[str], question: Question) -> None:
    tests = groups.FILES if question.columns else ()
    folder.check([*results.FILES, *tests, *map(results.surface_file, names)])


def _ask(
    analysis: Analysis,
    question: Question,
    rows: Mapping[str, Mapping[str, str]],
    unmatched: Mapping[str, str],
) -> None:
    """Give an analysis its findings, and its cohort the columns that they rest on."""
    if question.columns:
        usable = {name: rows[name] for name in analysis.cohort.names if name not in unmatched}
        design = Design.read(usable, question)
        design.left_out.update(unmatched)
        analysis.findings = groups.answer(analysis, design)
        results.keep_columns(analysis.cohort, rows, question.columns)


def _publish(
    analysis: Analysis, folder: OutputFolder, readers: Mapping[str, Reader], jobs: Jobs
) -> None:
    results.write_statistics(analysis, folder)
    sections, notice = report.sections_of(analysis, readers, jobs), analysis.cohort.description
    folder.write("report.html", page.render("Shape analysis", sections, notice))


def _reanalyze(
    paths: Sequence[Path],
    folder: OutputFolder | None,
    question: Question,
    scaling: bool,
    description: str,
    jobs: Jobs,
) -> Analysis:
    """Analyse a stored cohort, with the columns of its own and of any tables."""
    tables = [path for path in paths if split_name(path)[1] in TABLE_ENDINGS]
    source, *others = [path for path in paths if path not in tables]
    if others or not isinstance(cohort := io.load(source), io.Cohort):
        raise ValueError("Give one cohort.npz, and beside it only tables.")
    cohort.description = description or cohort.description
    rows = {
        name: {key: str(values[index]) for key, values in cohort.columns.items()}
        for index, name in enumerate(cohort.names)
    }
    unmatched: dict[str, str] = {}
    if tables:
        matched, strangers = match_rows(tables, cohort.names)
        if not matched:
            raise ValueError(
                f"No row of the table matches a case of {source.name}, whose names are like "
                f"{cohort.names[0]!r}."
            )
        rows = {name: rows[name] | matched.get(name, {}) for name in rows}
        unmatched = {name: "the table has no row for it" for name in rows if name not in matched}
        unmatched |= dict.fromkeys(strangers, "the cohort has no case of this name")
    elif absent := [key for key in question.columns if key not in cohort.columns]:
        raise ValueError(
            f"{source.name} has no column {absent[0]!r}. Give a table after it, with that column "
            "and a name or path column."
        )
    if folder:
        _check_folder(folder, cohort.names, question)

    analysis = Analysis.of(cohort, scaling=scaling)
    _ask(analysis, question, rows, unmatched)
    if folder:
        # A cohort that is asked a new question where it lies stays as it is.
        if source.resolve() != (folder.path / "cohort.npz").resolve():
            results.write_fits(analysis, cohort.names, folder)
        _publish(analysis, folder, {}, jobs)
    return analysis
