"""Fitting the files of a study, in a way that can be interrupted and resumed."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from mrep_geomstats import io
from mrep_geomstats.fitting import Fit, MRepFitter, SceneTemplate, Segmentation, Template
from mrep_geomstats.fitting.cohort import choose_sample
from mrep_geomstats.fitting.jobs import Jobs, sort_out
from mrep_geomstats.io.checkpoints import Checkpoints, digest
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.surface import Lattice, Layout

Reader = Callable[[], Segmentation]

#: The columns that a cohort keeps of each Fit, and the attributes that they come from.
QUALITY = {
    "dice": "dice",
    "mean_distance_mm": "mean_distance",
    "symmetric_distance_mm": "symmetric_distance",
    "max_distance_mm": "max_distance",
    "volume_mm3": "volume",
}


class StudyFits(NamedTuple):
    """What became of a study's cases.

    Attributes
    ----------
    cohort : Cohort or None
        The models, with their quality as columns. None if there is none.
    failures : dict of str
        Why each other case is left out, by name.
    readers : mapping of str to callable
        What reads each case's labelled voxels again, by name.
    lattice_errors : mapping
        Error on each lattice that was tried, if the lattice was searched for.
    """

    cohort: io.Cohort | None
    failures: dict[str, str]
    readers: Mapping[str, Reader] = {}
    lattice_errors: Mapping[Lattice, float] = {}


def as_template(source: object) -> Any:
    """Return the template that a file, a cohort or a shape model has or stands for."""
    stored = io.load(source) if isinstance(source, str | os.PathLike) else source
    if stored is None or isinstance(stored, Template | SceneTemplate):
        return stored
    if isinstance(stored, io.ShapeModel):
        layout = Layout.of(stored.lattice)
        if len(layout.figures) > 1:
            raise ValueError("The template of several figures is the cohort.npz of their fits.")
        mean = stored.mean if stored.mean.shape[-1] == 10 else layout.nearest_mrep(stored.mean)
        return Template.from_model(mean, layout.figures[0].lattice)
    if isinstance(stored, io.Cohort):
        return stored.template or as_template(Analysis.of(stored).model)
    raise ValueError("A template is a cohort.npz, a model.npz or an m-rep, not a segmentation.")


def record_of(fit: Fit) -> dict[str, Any]:
    """Return a fit's atoms and side, and what a cohort keeps of it as columns."""
    quality = {key: getattr(fit, name) for key, name in QUALITY.items()}
    notes = "; ".join(fit.notes)
    return {"world_point": fit.world_point, "mirrored": fit.mirrored, **quality, "notes": notes}


def cohort_of(
    records: Mapping[str, Mapping[str, Any]], template: Template | SceneTemplate
) -> io.Cohort:
    """Gather the records of fits, by name. There is at least one."""
    keys = next(iter(records.values()))
    columns = {key: np.array([record[key] for record in records.values()]) for key in keys}
    lattice = template.layout if isinstance(template, SceneTemplate) else template.lattice
    points, mirrored = columns.pop("world_point"), columns.pop("mirrored")
    return io.Cohort(list(records), lattice, points, mirrored, columns, template)


def content_of(segmentation: Segmentation) -> str:
    """Make a key of all that a fit to an object depends on."""
    return digest(segmentation.mask, segmentation.affine, segmentation.notes)


def _survey(read: Reader) -> tuple[float, str]:
    segmentation = read()
    return segmentation.volume, content_of(segmentation)


def _read_unchanged(read: Reader, content: str) -> Segmentation:
    if content_of(segmentation := read()) != content:
        raise ValueError("the file changed during the run")
    return segmentation


def _template(
    fitter: MRepFitter, sample: Sequence[tuple[Reader, str, bool | None]], kept: Checkpoints
) -> tuple[Template, dict[Lattice, float]]:
    if fitter.template is not None:
        return fitter.template, {}
    readers, contents, mirrors = zip(*sample, strict=True)

    def learn() -> dict[str, Any]:
        learner = clone(fitter).fit(readers, mirrored=mirrors)
        rows = [(*lattice, error) for lattice, error in learner.lattice_errors_.items()]
        return learner.template_.to_arrays() | {"errors": rows}

    options = fitter.check_parameters(), fitter.mirror, fitter.tolerance
    arrays = kept.one(digest(contents, mirrors, options), learn)
    errors = {Lattice(int(r), int(c)): error for r, c, error in arrays["errors"].tolist()}
    return Template.from_arrays(arrays), errors


def fit_cases(cases: Sequence[io.Case], fitter: MRepFitter, kept: Checkpoints) -> StudyFits:
    """Read every case, learn a template from a sample of them, and fit each to it.

    A process holds one image at a time. A template or a fit is taken from the checkpoints only
    if the voxels, the options, the template and the code that made it are all the same.

    Parameters
    ----------
    cases : sequence of Case
        The files. A case's own label overrides the fitter's.
    fitter : MRepFitter
        The options. It is not changed.
    kept : Checkpoints
        Where finished work is kept.

    Returns
    -------
    fits : StudyFits
        A fit or a cause of failure for each case.
    """
    jobs, mirrors = Jobs(fitter.n_jobs, fitter.progress), {x.name: x.mirror for x in cases}
    readers = {
        x.name: partial(io.read_segmentation, x.path.absolute(), x.label or fitter.label)
        for x in cases
    }
    tasks = [(read,) for read in readers.values()]
    surveys, unread = sort_out(readers, jobs.map(_survey, tasks, "Reading"))
    if not surveys:
        return StudyFits(None, unread)
    usable = {
        name: (partial(_read_unchanged, readers[name], content), content, mirrors[name])
        for name, (_, content) in surveys.items()
    }
    listed, volumes = list(usable.values()), [volume for volume, _ in surveys.values()]
    sample = choose_sample(volumes, [mirrors[name] for name in usable])
    template, errors = _template(fitter, [listed[index] for index in sample], kept)

    def fit(names: list[str]) -> Iterator[dict[str, Any] | ValueError]:
        fitted = clone(fitter).set_params(template=template).fit([])
        fits = fitted.fit_each([usable[name][0] for name in names], [mirrors[x] for x in names])
        return (record_of(fit) if isinstance(fit, Fit) else fit for fit in fits)

    options = digest(*template.to_arrays().values(), fitter.mirror)
    keys = {name: digest(options, *case[1:]) for name, case in usable.items()}
    records, failed = sort_out(keys, kept.each(keys, fit))
    cohort = cohort_of(records, template) if records else None
    return StudyFits(cohort, unread | failed, readers, errors)
