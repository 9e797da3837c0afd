"""Fitting the scenes of a study, in a way that can be interrupted and resumed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from mrep_geomstats import io
from mrep_geomstats.fitting import SceneFit, SceneFitter, SceneTemplate
from mrep_geomstats.fitting.jobs import Jobs, sort_out
from mrep_geomstats.fitting.scene.parts import Parts, read_parts
from mrep_geomstats.io.checkpoints import Checkpoints, digest
from mrep_geomstats.study.fits import StudyFits, cohort_of, content_of
from mrep_geomstats.surface import Layout


def _read(case: io.Case, layout: Layout) -> Parts:
    if case.label:
        raise ValueError(
            f"a scene takes no label column; one headed label_{layout.names[0]} gives the value "
            "that stands for that label in a row's file"
        )
    labels = {name: case.cells.get(f"label_{name}") or name for name in layout.names}
    image = io.load(case.path)
    if not isinstance(image, tuple):
        raise ValueError("a scene needs a label map")
    return read_parts(image, layout, labels)


def _content(parts: Parts) -> str:
    return digest(*map(content_of, parts.figures))


def _record(fit: SceneFit, parts: Parts) -> dict[str, Any]:
    """Return a fit's atoms and side, and what the cohort keeps of it as columns."""
    figures, volumes = fit.figures, [solid.volume for solid in parts.objects]
    record = {
        "world_point": fit.world_point,
        "mirrored": fit.mirrored,
        "dice": np.mean(list(fit.dice.values())),
        "mean_distance_mm": np.mean([own.mean_distance for own in figures.values()]),
        "max_distance_mm": max(own.max_distance for own in figures.values()),
        "volume_mm3": sum(volumes),
    }
    if len(volumes) > 1:
        record["overlap_percent"] = 100 * fit.overlap
        for (name, dice), volume in zip(fit.dice.items(), volumes, strict=True):
            record |= {f"dice_{name}": dice, f"volume_mm3_{name}": volume}
    notes = (f"{name}: {note}" for name, own in figures.items() for note in own.notes)
    return record | {"notes": "; ".join(notes)}


def _template(
    fitter: SceneFitter, subjects: list[Parts], mirrors: list[bool | None], kept: Checkpoints
) -> SceneTemplate:
    if fitter.template is not None:
        return fitter.template
    options = fitter.check_parameters(), fitter.lattice, fitter.mirror, fitter.tolerance
    arrays = kept.one(
        digest(*map(_content, subjects), mirrors, options),
        lambda: clone(fitter).fit(subjects, mirrored=mirrors).template_.to_arrays(),
    )
    return SceneTemplate.from_arrays(arrays)


def fit_scenes(cases: Sequence[io.Case], fitter: SceneFitter, kept: Checkpoints) -> StudyFits:
    """Do for scenes as :func:`~mrep_geomstats.study.fits.fit_cases` does for single objects."""
    layout, jobs = fitter.check_parameters(), Jobs(fitter.n_jobs, fitter.progress)
    mirrors = {case.name: case.mirror for case in cases}
    subjects, unread = sort_out(mirrors, jobs.map(_read, [(x, layout) for x in cases], "Reading"))
    if not subjects:
        return StudyFits(None, unread)
    template = _template(fitter, [*subjects.values()], [mirrors[x] for x in subjects], kept)

    def fit(names: list[str]) -> Iterator[dict[str, Any] | ValueError]:
        fitted = SceneFitter(template=template, mirror=fitter.mirror, **vars(jobs)).fit([])
        parts = [subjects[name] for name in names]
        for own, fit in zip(
            parts, fitted.fit_each(parts, [mirrors[x] for x in names]), strict=True
        ):
            yield _record(fit, own) if isinstance(fit, SceneFit) else fit

    options = digest(*template.to_arrays().values(), fitter.mirror)
    keys = {name: digest(options, _content(x), mirrors[name]) for name, x in subjects.items()}
    records, failed = sort_out(keys, kept.each(keys, fit))
    readers = {name: partial(Parts.whole, subjects[name]) for name in records}
    return StudyFits(cohort_of(records, template) if records else None, unread | failed, readers)
