"""Fitting the files of a study, in a way that can be interrupted and resumed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sklearn.base import clone

from mrep_geomstats.fitting import Fit, MRepFitter, Segmentation, Template
from mrep_geomstats.fitting.cohort import choose_sample
from mrep_geomstats.fitting.jobs import Jobs
from mrep_geomstats.io import Case, read_segmentation
from mrep_geomstats.io.archives import Arrays
from mrep_geomstats.io.checkpoints import Checkpoints, digest
from mrep_geomstats.surface import Lattice

Reader = Callable[[], Segmentation]


class StudyFits(NamedTuple):
    """What became of a study's cases.

    Attributes
    ----------
    fits : dict of Fit
        By name, in the order of the cases.
    failures : dict of str
        The cause, by name.
    template : Template or None
        None if no case could be read.
    lattice_errors : dict
        Error on each lattice that was tried, if the lattice was searched for.
    """

    fits: dict[str, Fit]
    failures: dict[str, str]
    template: Template | None
    lattice_errors: dict[Lattice, float]


def reader(case: Case, fitter: MRepFitter) -> Reader:
    """Return what reads a case's object, in any process. Its own label overrides the fitter's."""
    return partial(read_segmentation, case.path.absolute(), case.label or fitter.label)


def _content(segmentation: Segmentation) -> str:
    return digest(segmentation.mask, segmentation.affine, segmentation.notes)


def _survey(read: Reader) -> tuple[float, str]:
    segmentation = read()
    return segmentation.volume, _content(segmentation)


def _read_unchanged(read: Reader, content: str) -> Segmentation:
    if _content(segmentation := read()) != content:
        raise ValueError("the file changed during the run")
    return segmentation


def _restore(arrays: Arrays) -> Fit:
    values = {key: value.tolist() for key, value in arrays.items()}
    values.update(world_point=arrays["world_point"], notes=tuple(values["notes"]))
    return Fit(**values)


def _template(
    fitter: MRepFitter, sample: Sequence[tuple[Reader, str, bool | None]], kept: Checkpoints
) -> tuple[Template, dict[Lattice, float]]:
    if fitter.template is not None:
        return fitter.template, {}
    readers, contents, mirrors = zip(*sample, strict=True)
    key = digest(contents, mirrors, fitter.check_parameters(), fitter.mirror, fitter.tolerance)
    if (arrays := kept.get(key)) is not None:
        errors = {Lattice(int(r), int(c)): error for r, c, error in arrays["errors"].tolist()}
        return Template.from_arrays(arrays), errors
    learner = clone(fitter).fit(readers, mirrored=mirrors)
    rows = [(*lattice, error) for lattice, error in learner.lattice_errors_.items()]
    kept.put(key, learner.template_.to_arrays() | {"errors": rows})
    return learner.template_, learner.lattice_errors_


def fit_cases(cases: Sequence[Case], fitter: MRepFitter, kept: Checkpoints) -> StudyFits:
    """Read every case, learn a template from a sample of them, and fit each to it.

    A process holds one image at a time. A template or a fit is taken from the checkpoints only
    if the voxels, the options, the template and the code that made it are all the same.

    Parameters
    ----------
    cases : sequence of Case
        The files.
    fitter : MRepFitter
        The options. It is not changed.
    kept : Checkpoints
        Where finished work is kept.

    Returns
    -------
    fits : StudyFits
        A fit or a cause of failure for each case.
    """
    jobs, readers = Jobs(fitter.n_jobs, fitter.progress), [reader(case, fitter) for case in cases]
    results: dict[str, Fit | ValueError] = {}
    usable, volumes = {}, []
    surveys = jobs.map(_survey, [(read,) for read in readers], "Reading")
    for case, read, survey in zip(cases, readers, surveys, strict=True):
        if isinstance(survey, ValueError):
            results[case.name] = survey
        else:
            volume, content = survey
            usable[case.name] = partial(_read_unchanged, read, content), content, case.mirror
            volumes.append(volume)

    template: Template | None = None
    errors: dict[Lattice, float] = {}
    if usable:
        listed = list(usable.values())
        sample = choose_sample(volumes, [mirror for _, _, mirror in listed])
        template, errors = _template(fitter, [listed[index] for index in sample], kept)
        options = digest(*template.to_arrays().values(), fitter.mirror)
        keys = {name: digest(options, *case[1:]) for name, case in usable.items()}
        for name, key in keys.items():
            if (arrays := kept.get(key)) is not None:
                results[name] = _restore(arrays)
        todo = [name for name in usable if name not in results]
        fitted = clone(fitter).set_params(template=template).fit([])
        fits = fitted.fit_each(
            [usable[name][0] for name in todo], [usable[name][2] for name in todo]
        )
        for name, fit in zip(todo, fits, strict=True):
            results[name] = fit
            if isinstance(fit, Fit):
                kept.put(keys[name], vars(fit))

    ordered = [(case.name, results[case.name]) for case in cases]
    return StudyFits(
        {name: result for name, result in ordered if isinstance(result, Fit)},
        {name: str(result) for name, result in ordered if isinstance(result, ValueError)},
        template,
        errors,
    )
