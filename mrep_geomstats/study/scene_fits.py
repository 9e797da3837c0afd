"""Fitting the scenes of a study, in a way that can be interrupted and resumed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from mrep_geomstats import io
from mrep_geomstats.fitting import SceneFit, SceneFitter, SceneTemplate
from mrep_geomstats.fitting.jobs import Jobs
from mrep_geomstats.fitting.scene.parts import Parts, read_parts
from mrep_geomstats.io.checkpoints import Checkpoints, digest
from mrep_geomstats.study.fits import Reader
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
    return digest(*(x for own in parts.figures for x in (own.mask, own.affine, own.notes)))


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
    if (arrays := kept.get(key := digest(*map(_content, subjects), mirrors, options))) is not None:
        return SceneTemplate.from_arrays(arrays)
    template = clone(fitter).fit(subjects, mirrored=mirrors).template_
    kept.put(key, template.to_arrays())
    return template


def fit_scenes(
    cases: Sequence[io.Case], fitter: SceneFitter, kept: Checkpoints, description: str = ""
) -> tuple[io.Cohort | None, dict[str, str], dict[str, Reader]]:
    """Read every label map, learn the templates, and fit each scene.

    Parameters
    ----------
    cases : sequence of Case
        The files.
    fitter : SceneFitter
        The options. It is not changed.
    kept : Checkpoints
        Where finished work is kept.
    description : str
        Stored with the cohort.

    Returns
    -------
    cohort : Cohort or None
        The fits, with their quality as columns. None if there is none.
    failures : dict of str
        Why each other case is left out, by name.
    readers : dict of callable
        What returns each case's labelled voxels, all objects together, by name.
    """
    layout, jobs = fitter.check_parameters(), Jobs(fitter.n_jobs, fitter.progress)
    mirrors = {case.name: case.mirror for case in cases}
    read = jobs.map(_read, [(case, layout) for case in cases], "Reading")
    results: dict[str, Any] = dict(zip(mirrors, read, strict=True))
    subjects = {name: parts for name, parts in results.items() if isinstance(parts, Parts)}
    if subjects:
        template = _template(fitter, [*subjects.values()], [mirrors[x] for x in subjects], kept)
        options = digest(*template.to_arrays().values(), fitter.mirror)
        keys = {name: digest(options, _content(x), mirrors[name]) for name, x in subjects.items()}
        results |= {name: kept.get(key) for name, key in keys.items()}
        todo = [name for name in subjects if results[name] is None]
        fitted = SceneFitter(template=template, mirror=fitter.mirror, **vars(jobs)).fit([])
        fits = fitted.fit_each([subjects[name] for name in todo], [mirrors[name] for name in todo])
        for name, fit in zip(todo, fits, strict=True):
            results[name] = fit
            if isinstance(fit, SceneFit):
                results[name] = _record(fit, subjects[name])
                kept.put(keys[name], results[name])

    failures = {name: str(x) for name, x in results.items() if isinstance(x, ValueError)}
    records = {name: record for name, record in results.items() if name not in failures}
    if not records:
        return None, failures, {}
    columns = {key: [x[key] for x in records.values()] for key in next(iter(records.values()))}
    points, mirrored = np.array(columns.pop("world_point")), columns.pop("mirrored")
    cohort = io.Cohort(
        [*records], template.layout, points, mirrored, columns, template, description
    )
    return cohort, failures, {name: partial(Parts.whole, subjects[name]) for name in records}
