"""A cohort from files that already hold skeletal models."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats import io
from mrep_geomstats.fitting.jobs import Jobs, sort_out
from mrep_geomstats.geometry import reflect
from mrep_geomstats.io.files import split_name
from mrep_geomstats.io.formats import SEGMENTATION_ENDINGS, SKELETAL_ENDINGS
from mrep_geomstats.io.inputs import list_cases, name_cases
from mrep_geomstats.io.polydata import VTK_ENDINGS
from mrep_geomstats.io.salt import is_header
from mrep_geomstats.io.skeletal_text import shown_name
from mrep_geomstats.learning.procrustes import similarity
from mrep_geomstats.study.fits import StudyFits
from mrep_geomstats.surface import Layout, find_faults
from mrep_geomstats.surface.spokes import swap_spokes, tips_of
from mrep_geomstats.surface.validity import sheet_orientations

# A case is a mirror image if that explains it this many times better than swapped spokes do.
CLEARLY = 2


def _is_skeletal(path: Path) -> bool:
    ending = split_name(path)[1]
    return ending in SKELETAL_ENDINGS and (ending != ".xml" or is_header(path))


def _accompanies(path: Path, models: set[Path]) -> bool:
    """Tell whether a VTK file holds the spokes of a header beside it, or a view of a model."""
    stem, ending = split_name(path)
    stems = stem, stem.removesuffix("_sheet"), stem.removesuffix("_spokes")
    beside = [split_name(model) for model in models if model.parent == path.parent]
    return ending in VTK_ENDINGS and any(
        own in stems or (kind, ending) == (".xml", ".vtp") for own, kind in beside
    )


def cases_of_any_kind(paths: Sequence[Path]) -> tuple[list[io.Case], bool]:
    """List the cases, and tell whether they are skeletal models, whose VTK files are no cases."""
    every = list_cases(paths, (*SEGMENTATION_ENDINGS, *SKELETAL_ENDINGS))
    models = {case.path for case in every if _is_skeletal(case.path)}
    if not models:
        found = [x for x in every if split_name(x.path)[1] != ".xml" or x.cells or x.path in paths]
        return (name_cases(found) if found else io.find_cases(paths)), False
    rest = [x.path for x in every if split_name(x.path)[1] not in SKELETAL_ENDINGS]
    if others := [path for path in rest if not _accompanies(path, models)]:
        raise ValueError(
            f"The input mixes skeletal models ({shown_name(min(models))}) with other files "
            f"({others[0].name}). List the files of one kind, or give --label to fit the others."
        )
    return name_cases([x for x in every if x.path in models or x.cells or x.path in paths]), True


def _structure(layout: Layout) -> str:
    """Describe a layout by all that two files must share, which their names are not."""
    words = []
    for _, lattice, parent, indentation, polar in layout.figures:
        hinge = (
            "" if parent is None else f" {('on', 'in')[indentation]} {layout.names.index(parent)}"
        )
        words.append((f"polar {polar[0]}x{polar[1]} as " if polar else "") + f"{lattice}{hinge}")
    return " + ".join(words)


def _read(path: Path) -> tuple[io.Cohort, dict[str, Any]]:
    """Read a model, and say whether it is valid and how large."""
    if not isinstance(case := io.load(path), io.Cohort) or len(case) > 1:
        raise ValueError(f"{path.name} holds no single skeletal model, as the other files do")
    layout, faults = case.layout, []
    if case.sreps is None:
        pairs = zip(layout.split(case.points[0]), layout.figures, strict=True)
        faults = [str(fault) for model, x in pairs for fault in find_faults(model, x.lattice)]
    elif any(mesh.crossing_faces().size for mesh in layout.figure_surfaces(case.sreps[0])):
        faults = ["the surface crosses itself"]
    volume, notes = case.surface().volume, "; ".join(faults[:1])
    return case, {"valid": not faults, "volume_mm3": volume, "notes": notes}


def _misfit(model: NDArray, reference: NDArray) -> float:
    """Measure the Procrustes distance between the tips of two m-reps' spokes."""
    own, other = tips_of(model), tips_of(reference)
    linear, shift = similarity(own, other)
    return float(np.sum((own @ linear.T + shift - other) ** 2))


def _sides(cohort: io.Cohort, free: NDArray) -> tuple[NDArray, NDArray]:
    """Return which cases are mirror images, and which have the wrong handedness even so."""
    models, lattice = cohort.points, cohort.layout.figures[0].lattice
    signs = np.array([sheet_orientations(model, lattice).sum() > 0 for model in models])
    voters = signs if free.all() else signs[~free]
    odd = signs != (voters.sum() + (voters[0] - 0.5) / 2 > len(voters) / 2)
    mirrored, reference = cohort.mirrored.copy(), models[odd.argmin()]
    for index in np.flatnonzero(odd & free):
        swapped = swap_spokes(models[index])
        if CLEARLY * _misfit(reflect(models[index]), reference) < _misfit(swapped, reference):
            mirrored[index], odd[index] = True, False
    return mirrored, odd


def read_cohort(cases: Sequence[io.Case], mirror: str, jobs: Jobs) -> StudyFits:
    """Read skeletal models into one cohort, on the lattice that most of them have.

    Parameters
    ----------
    cases : sequence of Case
        The files. If some hold s-reps, the m-reps of the others become s-reps.
    mirror : {"auto", "never"}
        Whether a case that is clearly a mirror image of the others is recognised as one.
    jobs : Jobs
        Reads the files.

    Returns
    -------
    models : StudyFits
        A model or a cause of failure for each case.
    """
    results = jobs.map(_read, [(case.path,) for case in cases], "Reading")
    read, failures = sort_out([case.name for case in cases], results)
    if not read:
        return StudyFits(None, failures)
    structures = {name: _structure(model.layout) for name, (model, _) in read.items()}
    ((usual, _),) = Counter(structures.values()).most_common(1)
    for case in cases:
        if (own := structures.get(case.name, usual)) != usual:
            cause = f"{shown_name(case.path)} has the lattice {own}, and the others {usual}"
            failures[case.name] = cause
    cases = [case for case in cases if case.name not in failures]
    models, rows = zip(*(read[case.name] for case in cases), strict=True)

    more: dict[str, Any] = {"columns": {key: [row[key] for row in rows] for key in rows[0]}}
    more["mirrored"] = [bool(case.mirror) for case in cases]
    names, layout = [case.name for case in cases], models[0].layout
    if any(model.sreps is not None for model in models):
        cohort = io.Cohort.from_sreps(names, layout, [x.world_spokes() for x in models], **more)
    else:
        more["elongations"] = np.concatenate([model.elongations for model in models])
        cohort = io.Cohort(names, layout, np.concatenate([x.points for x in models]), **more)
    free = np.array([case.mirror is None and mirror == "auto" for case in cases])
    cohort.mirrored, odd = _sides(cohort, free)
    for index in np.flatnonzero(odd):
        failures[names[index]] = (
            f"{shown_name(cases[index].path)} has the other handedness: its up and down spokes "
            "are swapped, or it is a mirror image, which a table's mirror column can state"
        )
    return StudyFits(cohort[~odd], failures)
