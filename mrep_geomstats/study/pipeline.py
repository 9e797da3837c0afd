"""The main job: segmentations in; fit, align, mean and modes; a report out."""

import os
from collections.abc import Iterable

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter, Template
from mrep_geomstats.fitting.jobs import Jobs, Progress
from mrep_geomstats.fitting.labels import Label
from mrep_geomstats.io.checkpoints import Checkpoints
from mrep_geomstats.io.files import PathLike
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.study import page, report, results
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.fits import fit_cases, reader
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
    description: str = "",
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Fit m-reps to segmentations, align them, and find their mean and modes.

    A case that cannot be read or fitted is listed in the result's `failures`, and left out.

    Parameters
    ----------
    inputs : path or iterable of paths
        Label maps, meshes, folders of them, and CSV tables with a ``path`` column.
    out : path
        Folder for ``report.html``, ``cohort.npz``, ``model.npz``, ``surfaces/``, ``fits.csv``
        and ``scores.csv``. A run into the same folder resumes. Without it nothing is written.
    label, lattice, tolerance, mirror, n_jobs, progress
        See :class:`~mrep_geomstats.fitting.MRepFitter`.
    template : path, Template, Cohort or ShapeModel
        What to fit to. With an earlier study's ``cohort.npz``, the new cases correspond to its.
    scaling : bool
        Whether the alignment removes size.
    description : str
        Shown at the top of the report, and stored with the cohort and the model.

    Returns
    -------
    analysis : Analysis
        The cohort, its alignment and its PGA.

    Raises
    ------
    ValueError
        If no case could be fitted, or if a result would replace somebody else's file.
    """
    fitter = MRepFitter(lattice, label, _as_template(template), mirror, tolerance, n_jobs, progress)
    fitter.check_parameters()
    cases = io.find_cases(inputs)
    names = [case.name for case in cases]
    folder = None if out is None else OutputFolder(out)
    if folder:
        folder.check([*results.FILES, *map(results.surface_file, names)])
        folder.check_spared(case.path for case in cases)

    kept = Checkpoints(folder.records / "fits" if folder else None)
    fits, failures, learned, lattice_errors = fit_cases(cases, fitter, kept)
    if learned is None or not fits:
        raise _nothing_fitted(failures)
    analysis = Analysis.of(results.cohort_of(fits, learned, description), failures, scaling)
    analysis.lattice_errors = lattice_errors

    if folder:
        results.write_results(analysis, names, folder)
        readers = {case.name: reader(case, fitter) for case in cases}
        sections = report.sections_of(analysis, readers, Jobs(n_jobs, progress))
        folder.write("report.html", page.render("Shape analysis", sections, description))
        kept.remove_unused()
    return analysis
