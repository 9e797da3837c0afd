"""What the report of an analysis says and shows."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from mrep_geomstats import visualization
from mrep_geomstats.fitting.case import DOUBTFUL_POSE
from mrep_geomstats.fitting.jobs import Jobs
from mrep_geomstats.learning.pga import n_modes_for
from mrep_geomstats.study import group_report, scene_report
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.fits import Reader
from mrep_geomstats.study.page import Block, Picture, Table, causes, picture
from mrep_geomstats.visualization.canvas import PIECE_NAMES

N_SHOWN = 4


def _copies(analysis: Analysis) -> list[tuple[str, str]]:
    """Pair each case whose model equals an earlier one's with that case."""
    cohort = analysis.cohort
    _, first, which = np.unique(cohort.models, axis=0, return_index=True, return_inverse=True)
    return [(cohort.names[i], cohort.names[j]) for i, j in enumerate(first[which]) if i != j]


def summary(analysis: Analysis) -> list[str]:
    """Say in a few sentences what was found."""
    return _cohort_summary(analysis) + group_report.summary(analysis.findings)


def _cohort_summary(analysis: Analysis) -> list[str]:
    """Say all that was found, but for the tests."""
    cohort, model, errors = analysis.cohort, analysis.model, analysis.lattice_errors
    total = len(cohort) + len(analysis.cohort.failures)
    kind = "" if cohort.world_sreps is None else " as s-reps"
    lines = [f"{len(cohort)} of {total} cases are modelled{kind}, on a {cohort.lattice} lattice."]
    if invalid := np.count_nonzero(np.logical_not(cohort.columns.get("valid", True))):
        lines.append(f"Not valid as given, but kept: {invalid} case(s).")
    if errors:
        tried = ", ".join(
            f"{key}: {1 - e:.3f}" if e < 1 else f"{key}: failed" for key, e in errors.items()
        )
        lines.append(f"The lattice was chosen by the mean Dice of a sample ({tried}).")
    if {"dice", "mean_distance_mm"} <= cohort.columns.keys():
        dice, distances = cohort.columns["dice"], cohort.columns["mean_distance_mm"]
        lines.append(
            f"Mean Dice is {dice.mean():.3f} (lowest {dice.min():.3f}), and the surfaces lie "
            f"{distances.mean():.3f} mm from the segmentations on average."
        )
    if cohort.mirrored.any():
        lines.append(f"Mirrored to the side of the others: {cohort.mirrored.sum()} case(s).")
    if doubtful := sum(DOUBTFUL_POSE in str(notes) for notes in cohort.columns.get("notes", ())):
        lines.append(
            f"The shape leaves the pose or the side of {doubtful} case(s) in doubt. "
            "A table's mirror column can state the side."
        )
    if analysis.outliers.any():
        lines.append(f"Far from the mean, but kept: {analysis.outliers.sum()} case(s).")
    if copies := _copies(analysis):
        pairs = "; ".join(f"{name} equals {first}" for name, first in copies[:3])
        lines.append(f"Copies of another case, but kept: {len(copies)} case(s) ({pairs}).")
    if model.total_variance:
        enough = n_modes_for(0.95, model.variance_ratios)
        size = "removed" if analysis.alignment.scaling else "kept"
        lines.append(f"95% of the variance takes {enough} mode(s), with size {size}.")
    else:
        lines.append("Modes of variation need at least two cases that differ.")
    return lines + scene_report.summary(analysis)


def _key_to_figures(analysis: Analysis) -> str:
    """Say what the directions and the colours of the figures mean."""
    cohort, cosines = analysis.cohort, (np.linalg.trace(analysis.alignment.rotations_) - 1) / 2
    key = "In the figures, R, A and S point right, anterior and superior"
    if np.median(cosines) < np.cos(np.pi / 4):
        key += ", but the cases lie in such different ways that this says nothing of the anatomy."
    else:
        cases = "cases that are not mirrored" if cohort.mirrored.any() else "cases"
        key += f", as the {cases} lie on average."
    if len(names := cohort.layout.names) > 1:
        colours = (f"{x} is {colour}" for x, colour in zip(names, cycle(PIECE_NAMES), strict=False))
        key += f" Of the labels, {', '.join(colours)}."
    return key


def _case_table(analysis: Analysis) -> Table:
    cohort, columns = analysis.cohort, analysis.cohort.columns
    shown = {
        "Dice": ("dice", ".3f"),
        **{f"Dice, {name}": (f"dice_{name}", ".3f") for name in cohort.layout.objects},
        "Overlap (%)": ("overlap_percent", ".2f"),
        "Mean distance (mm)": ("mean_distance_mm", ".3f"),
        "Largest distance (mm)": ("max_distance_mm", ".2f"),
        "Volume (mm³)": ("volume_mm3", ".0f"),
        "What was done": ("notes", ""),
    }
    distances, outliers = analysis.distances, analysis.outliers
    rows = [
        {
            "Case": name,
            "Valid": "no" if "valid" in columns and not columns["valid"][i] else "yes",
            "From the mean": f"{distances[i]:.1f}" + " (outlier)" * int(outliers[i]),
        }
        | {
            title: format(columns[key][i], form)
            for title, (key, form) in shown.items()
            if key in columns
        }
        for i, name in enumerate(cohort.names)
    ]
    return Table(rows)


def _plot_over_masks(surfaces: list, readers: list[Reader], titles: list[str]) -> object:
    return visualization.plot_fits(surfaces, [read() for read in readers], titles)


def _drawings(analysis: Analysis, readers: Mapping[str, Reader]) -> list[tuple]:
    """List each figure's section, caption, function and arguments."""
    cohort, aligned, model = analysis.cohort, analysis.aligned, analysis.model
    layout, medial = cohort.layout, cohort.world_sreps is None
    atoms = aligned if medial else np.array([layout.nearest_mrep(srep) for srep in aligned])
    drawings: list[tuple] = [
        ("Cohort", "The surfaces, at one scale (the paper's figure 3).",
         visualization.plot_surfaces, cohort.models, layout, cohort.names),
        ("Cohort", "Hubs of the aligned models, a colour to each atom (figure 4).",
         visualization.plot_hubs, atoms),
        ("Mean", "The intrinsic mean (figure 5).", visualization.plot_mean, model),
    ]  # fmt: skip
    if model.total_variance and medial:
        drawings += [
            ("Mean", "One atom averaged in two ways, over the cohort's spokes in grey. Only the "
             "intrinsic mean has equal spokes, as a medial atom must (figure 6).",
             visualization.plot_averages, aligned),
        ]  # fmt: skip
    if model.total_variance:
        drawings += [
            ("Modes", "The first modes of variation, in standard deviations (figure 7).",
             visualization.plot_modes, model),
            ("Modes", "Variance of the modes (figure 8).", visualization.plot_variances, model),
        ]  # fmt: skip
    if readers:
        dice, distances = cohort.columns["dice"], analysis.distances
        for caption, order in (
            ("The worst fits (orange) over their masks (grey), in three planes.", dice),
            ("The cases farthest from the mean, over their masks.", -distances),
        ):
            shown = np.argsort(order)[:N_SHOWN]
            names = [cohort.names[i] for i in shown]
            titles = [
                f"{cohort.names[i]}\nDice {dice[i]:.3f}, {distances[i]:.1f} from the mean"
                for i in shown
            ]
            surfaces, sources = (
                [cohort.surface(i) for i in shown],
                [readers[name] for name in names],
            )
            drawings.append(("Quality", caption, _plot_over_masks, surfaces, sources, titles))
    return drawings + scene_report.drawings(analysis) + group_report.drawings(analysis)


def sections_of(
    analysis: Analysis, readers: Mapping[str, Reader], jobs: Jobs
) -> dict[str, list[Block]]:
    """Build the sections of the report.

    Parameters
    ----------
    analysis : Analysis
        The result.
    readers : mapping of str to callable
        What reads each case's segmentation again, by name. Empty if they are not at hand.
    jobs : Jobs
        Draws the figures.

    Returns
    -------
    sections : dict
        Blocks by heading, for :func:`mrep_geomstats.study.page.render`.
    """
    headings = ["Summary", "Failed cases", "Not tested", "Groups", "Covariates"]
    headings += ["Explore", "Cohort", "Mean", "Modes", scene_report.HEADING, "Quality"]
    sections: dict[str, list[Block]] = {heading: [] for heading in headings}
    if analysis.cohort.source:
        sections["Summary"].append(f"Input: {analysis.cohort.source}.")
    paragraphs = _cohort_summary(analysis), group_report.summary(analysis.findings)
    sections["Summary"] += [" ".join(lines) for lines in paragraphs if lines]
    sections["Failed cases"] += causes(
        "These are left out of all statistics.", analysis.cohort.failures
    )
    sections["Summary"].append(_key_to_figures(analysis))
    if analysis.model.total_variance:
        sections["Explore"] += [
            "Drag the mean to turn it. The sliders are in standard deviations; several add "
            "their displacements.",
            visualization.view_modes(analysis.model),
        ]
    drawings = _drawings(analysis, readers)
    pictures = jobs.map(picture, [drawing[1:] for drawing in drawings], "Drawing")
    for (heading, *_), drawn in zip(drawings, pictures, strict=True):
        sections[heading].append(drawn if isinstance(drawn, Picture) else f"Not drawn: {drawn}.")
    for heading, blocks in (group_report.tables(analysis) | scene_report.tables(analysis)).items():
        sections[heading] += blocks
    sections["Quality"].append(_case_table(analysis))
    return sections
