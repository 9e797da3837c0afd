"""The job of ``mrep tract``: bundles and tensors in; profiles, tests and a report out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mrep_geomstats.fitting.jobs import Jobs, Progress, sort_out, with_failures
from mrep_geomstats.io.fibres import FIBRE_ENDINGS, read_fibres
from mrep_geomstats.io.files import PathLike, as_paths, split_name
from mrep_geomstats.io.inputs import Case, find_cases, locate
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import TABLE_ENDINGS, read_table
from mrep_geomstats.study import page, tract_report
from mrep_geomstats.study.design import Design, Question
from mrep_geomstats.study.tract_inputs import TractReader
from mrep_geomstats.study.tract_results import FILES, Subject, TractAnalysis
from mrep_geomstats.tracts import match_profiles, tract_profile
from mrep_geomstats.tracts.cohort import check_match, unmatchable
from mrep_geomstats.tracts.profile import as_origin, check_step

#: A test covers what all its subjects reach, so one that reaches less than this is left out.
LEAST_REACH = 2 / 3


def _volumes(
    paths: Sequence[Path], cases: Sequence[Case], default: PathLike | None
) -> list[PathLike | None]:
    """List each case's tensor volume: that of its row, relative to the table, or the default."""
    tables = [path for path in paths if path.is_file() and split_name(path)[1] in TABLE_ENDINGS]
    folders = iter([table.parent for table in tables for _ in read_table(table)])
    volumes = [default] * len(cases)
    for index, case in enumerate(cases):
        if case.cells:
            folder, cell = next(folders), case.cells.get("tensors")
            volumes[index] = locate(folder, cell) if cell else default
    return volumes


def _subject(
    reader: TractReader, path: Path, tensors: PathLike | None, step: float, origin: ArrayLike | None
) -> Subject:
    fibres, volume, space, frame, agreement = reader.read(path, tensors)
    profile = tract_profile(fibres, volume, step=step, origin=origin)
    return Subject(profile, len(fibres), (volume or fibres).exclusions, agreement, space, frame)


def _compare(analysis: TractAnalysis, rows: dict[str, dict[str, str]], question: Question) -> None:
    """Compare the groups among the subjects that are left, or say why that cannot be done."""
    assert analysis.cohort is not None
    names = list(analysis.subjects)
    short = {
        name: f"it reaches only {reach:.0%} of the stretch that most subjects do"
        for name, reach in zip(names, analysis.cohort.reaches, strict=True)
        if reach < LEAST_REACH
    }
    try:
        design = Design.read({name: rows[name] for name in names if name not in short}, question)
        design.left_out.update(short)
        tested = analysis.cohort.part(np.concatenate(design.places(names)))
        analysis.test = tested.compare(*design.places(design.names), **design.test_options)
        analysis.design, analysis.tested = design, tested.mean.arc_length[tested.shared]
    except ValueError as error:
        analysis.untested = str(with_failures(str(error), short))


def analyze_tracts(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    tensors: PathLike | None = None,
    order: str | None = None,
    frame: str | None = None,
    space: str | None = None,
    array: str | None = None,
    check: bool = True,
    step: float = 1.0,
    origin: ArrayLike | None = None,
    match: str = "auto",
    group: str | None = None,
    reference: str | None = None,
    covariates: str | Sequence[str] = (),
    paired: str | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> TractAnalysis:
    """Average tensors along one tract, in one subject or several, and compare groups.

    A bundle that cannot be used is listed in the result's `failures`, and left out.

    Parameters
    ----------
    inputs : path or iterable of paths
        Bundles, one a subject; folders of them; and CSV tables with a ``path`` column and
        optional ``name`` and ``tensors`` columns.
    out : path
        Folder for ``report.html`` and ``profile.csv``; with several subjects ``subjects.csv``;
        with groups ``tests.csv`` and ``tests.json``. Without it nothing is written.
    tensors : path
        Tensor volume of the bundles whose row names none. By default their own tensors are used.
    order, frame, space, array, check
        See :class:`~mrep_geomstats.study.tract_inputs.TractReader`.
    step, origin
        See :func:`~mrep_geomstats.tracts.tract_profile`.
    match : {"auto", "position", "shape"}
        See :func:`~mrep_geomstats.tracts.match_profiles`. An origin makes auto mean position.
    group, reference, covariates, paired : str
        See :func:`analyze`.
    n_jobs, progress
        See :class:`~mrep_geomstats.fitting.jobs.Jobs`.

    Returns
    -------
    analysis : TractAnalysis
        The profiles and the test.

    Raises
    ------
    ValueError
        If no bundle could be used, or if a result would replace somebody else's file.
    """
    reader, origin = TractReader(order, frame, space, array, check), as_origin(origin)
    check_step(step)
    check_match(match)
    question = Question.of(group, covariates, paired, reference)
    paths = as_paths(inputs)
    cases = find_cases(paths, FIBRE_ENDINGS, labels=False)
    rows = {case.name: case.cells for case in cases}
    if question.columns:
        if group is None:
            raise ValueError("Covariates need groups to compare: give --group.")
        Design.read(rows, question).check()
    folder = None if out is None else OutputFolder(out, "tract")
    if folder:
        folder.check(FILES[: 5 if question.columns else 3 if len(cases) > 1 else 2])

    volumes = _volumes(paths, cases, tensors)
    tasks = [(reader, c.path, v, step, origin) for c, v in zip(cases, volumes, strict=True)]
    jobs = Jobs(n_jobs, progress) if len(cases) > 1 else Jobs(1)
    analysis = TractAnalysis(*sort_out(rows, jobs.map(_subject, tasks, "Profiles")))
    while len(cases) > 1 and (odd := unmatchable([s.profile for s in analysis.subjects.values()])):
        names = list(analysis.subjects)
        for index, cause in odd.items():
            del analysis.subjects[names[index]]
            analysis.failures[names[index]] = f"it {cause}"
    if not analysis.subjects:
        raise with_failures("No bundle could be used.", analysis.failures)
    if len(cases) > 1:
        match = "position" if match == "auto" and origin is not None else match
        analysis.cohort = match_profiles([s.profile for s in analysis.subjects.values()], match)
    if question.columns:
        _compare(analysis, rows, question)

    if folder:
        for name, content in analysis.files().items():
            folder.write(name, content)
        fibres = read_fibres(cases[0].path, space, array=array) if len(cases) == 1 else None
        sections = tract_report.sections_of(analysis, fibres)
        folder.write("report.html", page.render("Tract analysis", sections))
        folder.remove_stale(FILES)
    return analysis
