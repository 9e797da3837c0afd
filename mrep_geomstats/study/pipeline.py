"""The main job: segmentations in; fit, align, mean and modes; a report out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter, SceneFitter, SceneTemplate, Template
from mrep_geomstats.fitting.jobs import Jobs, Progress, with_failures
from mrep_geomstats.fitting.labels import Label, label_name
from mrep_geomstats.io.checkpoints import Checkpoints
from mrep_geomstats.io.files import PathLike, as_paths, split_name
from mrep_geomstats.io.inputs import check_labels
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.study import groups, page, report, results
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.design import Design, Question
from mrep_geomstats.study.fits import Reader, as_template, fit_cases
from mrep_geomstats.study.scene_fits import fit_scenes
from mrep_geomstats.study.skeletal_inputs import cases_of_any_kind, read_cohort
from mrep_geomstats.study.stored_inputs import StoredStudy, read_stored
from mrep_geomstats.surface import Layout
from mrep_geomstats.surface.lattice import LatticeLike


def analyze(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    label: Label = None,
    scene: Sequence[Label] = (),
    protrusions: Mapping[Any, Label] | None = None,
    indentations: Mapping[Any, Label] | None = None,
    lattice: LatticeLike | None = None,
    tolerance: float = 0.06,
    template: PathLike | Template | SceneTemplate | io.Cohort | io.ShapeModel | None = None,
    mirror: str = "auto",
    scaling: bool = True,
    group: str | None = None,
    reference: str | None = None,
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
        run's ``cohort.npz``, or several of one template, which are not fitted again, with or
        without tables that name their cases.
        Files of m-reps or s-reps (``.m3d``, ``header.xml``, ``.srep.json``) are not fitted either.
    out : path
        Folder for ``report.html``, ``cohort.npz``, ``model.npz``, ``surfaces/``, ``fits.csv``
        and ``scores.csv``; with groups also ``tests.json`` and ``atoms.csv``. A run into the same
        folder resumes. Without it nothing is written.
    label, lattice, tolerance, mirror, n_jobs, progress
        See :class:`~mrep_geomstats.fitting.MRepFitter`.
    scene, protrusions, indentations
        In place of `label`, the labels of several figures, and the parents of those that are
        hinged. See :class:`~mrep_geomstats.fitting.SceneFitter`.
    template : path, Template, Cohort or ShapeModel
        What to fit to. With an earlier study's ``cohort.npz``, the new cases correspond to its.
    scaling : bool
        Whether the alignment removes size.
    group : str
        Column that holds two groups, to compare.
    reference : str
        The group that the other is compared with. By default, the one that sorts first.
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
    paths = as_paths(inputs)
    question, jobs = Question.of(group, covariates, paired, reference), Jobs(n_jobs, progress)
    folder = None if out is None else OutputFolder(out, "analyze")
    several = bool(len(scene) or protrusions or indentations)
    to_fit = several or label is not None or lattice is not None or template is not None
    if any(split_name(path)[1] == ".npz" for path in paths):
        if to_fit or mirror != "auto":
            raise ValueError(
                "A cohort is already fitted: it takes no label, lattice, template or mirror."
            )
        stored = read_stored(paths, question.columns)
        stored.cohort.description = description or stored.cohort.description
        return _reanalyze(stored, folder, question, scaling, jobs)

    given, options = as_template(template), (mirror, tolerance, n_jobs, progress)
    fitter: MRepFitter | SceneFitter = MRepFitter(lattice, label, given, *options)
    if several or isinstance(given, SceneTemplate):
        if (label is not None and len(scene)) or isinstance(given, Template):
            raise ValueError("A scene takes neither a single object's label nor its template.")
        labels = scene if label is None else [label]
        fitter = SceneFitter(labels, protrusions, indentations, lattice, given, *options)
    layout = fitter.check_parameters()
    cases, skeletal = (io.find_cases(paths), False) if to_fit else cases_of_any_kind(paths)
    rows = {case.name: case.cells for case in cases}
    check_labels(cases, label)
    if question.columns:
        Design.read(rows, question).check()
    if folder:
        figures = layout if isinstance(layout, Layout) else None
        results.check_folder(folder, list(rows), question, figures)
        folder.check_spared(case.path for case in cases)
        _check_template_spared(template, folder, list(rows))

    kept = Checkpoints(folder.records / "fits" if folder and not skeletal else None)
    if skeletal:
        found = read_cohort(cases, mirror, jobs)
    elif isinstance(fitter, SceneFitter):
        found = fit_scenes(cases, fitter, kept)
    else:
        found = fit_cases(cases, fitter, kept)
    failures = {name: found.failures[name] for name in rows if name in found.failures}
    if (cohort := found.cohort) is None:
        raise with_failures(f"No case could be {'read' if skeletal else 'fitted'}.", failures)
    cohort.description, cohort.source = description, _source_of(paths, label, fitter)
    analysis = Analysis.of(cohort, failures, scaling)
    analysis.lattice_errors = dict(found.lattice_errors)
    _ask(analysis, question, rows, {})
    if folder:
        results.check_folder(folder, cohort.names, question, cohort.layout)
        results.write_fits(analysis, list(rows), folder)
        _publish(analysis, folder, found.readers, jobs)
        kept.remove_unused()
    return analysis


def _source_of(paths: Sequence[Path], label: Label, fitter: MRepFitter | SceneFitter) -> str:
    """Say what is analysed, by the names of the inputs alone: their folders may be private."""
    names = ", ".join(path.resolve().name for path in paths[:3])
    names += f" and {len(paths) - 3} more" * (len(paths) > 3)
    labels = label_name(label)
    if isinstance(fitter, SceneFitter):
        labels = ", ".join(fitter.check_parameters().names)
    return f"{names} (label {labels})" if labels else names


def _check_template_spared(template: object, folder: OutputFolder, names: Sequence[str]) -> None:
    """Refuse to replace the study that cases are to join, unless it is listed again with them."""
    study = folder.path / "cohort.npz"
    if not isinstance(template, str | os.PathLike) or not study.is_file():
        return
    inside = Path(template).resolve().parent == folder.path.resolve()
    if inside and (dropped := set(io.load(study).names) - set(names)):
        raise ValueError(
            f"This would replace the study in {folder.path}, and drop {len(dropped)} of its cases. "
            "List the old cases with the new ones, or choose another output folder."
        )


def _ask(
    analysis: Analysis,
    question: Question,
    rows: Mapping[str, Mapping[str, str]],
    unmatched: Mapping[str, str],
) -> None:
    """Give an analysis its findings, and its cohort the columns that they rest on."""
    if question.columns:
        usable = {name: rows[name] for name in analysis.cohort.names if name not in unmatched}
        try:
            design = Design.read(usable, question)
        except ValueError as error:
            raise with_failures(str(error), analysis.failures) from error
        design.left_out.update(unmatched)
        analysis.findings = groups.answer(analysis, design)
        analysis.object_pvalues = groups.compare_objects(analysis, design)
        results.keep_columns(analysis.cohort, rows, question.columns)


def _publish(
    analysis: Analysis, folder: OutputFolder, readers: Mapping[str, Reader], jobs: Jobs
) -> None:
    results.write_statistics(analysis, folder)
    sections, notice = report.sections_of(analysis, readers, jobs), analysis.cohort.description
    folder.write("report.html", page.render("Shape analysis", sections, notice))


def _reanalyze(
    stored: StoredStudy, folder: OutputFolder | None, question: Question, scaling: bool, jobs: Jobs
) -> Analysis:
    sources, cohort, rows, unmatched, corrected = stored
    names = list(dict.fromkeys([*cohort.names, *cohort.failures]))
    if folder:
        results.check_folder(folder, cohort.names, question, cohort.layout)
    analysis = Analysis.of(cohort, scaling=scaling)
    _ask(analysis, question, rows, unmatched)
    if folder:
        # A cohort that is asked a new question where it lies stays as it is, if it is right.
        if corrected or [x.resolve() for x in sources] != [(folder.path / "cohort.npz").resolve()]:
            results.write_fits(analysis, names, folder)
        _publish(analysis, folder, {}, jobs)
    return analysis
