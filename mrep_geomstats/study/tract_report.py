"""What the report of a tract says and shows."""

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.study.page import Block, Table, causes, picture
from mrep_geomstats.study.tract_results import TractAnalysis
from mrep_geomstats.tracts import Fibres
from mrep_geomstats.tracts.averages import Exclusions
from mrep_geomstats.visualization import tracts as plots

#: Aligned fibres that lie farther from their mean, in millimetres, are hardly one bundle.
LOOSE = 8.0
_METHOD = (
    "Whole tensors are averaged at each cross-section in the affine-invariant metric, after "
    "Corouge, Fletcher, Joshi, Gilmore and Gerig, MICCAI 2005. The ends are named in RAS."
)
_MATCHED = {
    "position": "by position, as registered subjects are",
    "shape": "by the shape of their mean curves, each being in a space of its own",
}


def _stretches(arc_length: NDArray, step: float) -> str:
    runs = np.split(arc_length, np.flatnonzero(np.diff(arc_length) > 1.5 * step) + 1)
    return ", ".join(f"{run[0]:g}" + f" to {run[-1]:g}" * (len(run) > 1) for run in runs)


def _test_lines(analysis: TractAnalysis) -> list[str]:
    if not (analysis.design and analysis.test) or analysis.tested is None:
        return []
    tested, step = analysis.tested, analysis.profile.step
    found = tested[analysis.test.local_pvalues <= 0.05]
    groups = " against ".join(f"{key} ({len(names)})" for key, names in analysis.groups.items())
    where = f"at {_stretches(found, step)} mm" if len(found) else "at no single cross-section"
    return [
        f"Groups, {groups}: p = {analysis.test.pvalue:.4f}, over the stretch that all of them "
        f"reach ({_stretches(tested, step)} mm).",
        f"At a family-wise level of 0.05 they differ {where}.",
        *(f"{name} is not tested: {cause}." for name, cause in analysis.design.left_out.items()),
    ]


def tract_summary(analysis: TractAnalysis) -> list[str]:
    """Say in a few sentences what was found."""
    profile, subjects = analysis.profile, analysis.subjects.values()
    (first, last), (start, stop) = profile.ends, profile.arc_length[[0, -1]]
    fa, md = (np.average(x, weights=profile.n_fibres) for x in (profile.fa, profile.md))
    exclusions = Exclusions(*map(sum, zip(*(each.exclusions for each in subjects), strict=True)))
    lines = [
        f"{sum(each.n_fibres for each in subjects):,} fibres give {len(profile.arc_length)} "
        f"cross-sections, from the {first} end at {start:g} mm to the {last} end at {stop:g} mm.",
        f"Along the tract, FA averages {fa:.3f} and MD {md:.3g}.",
        f"In the whole input: {exclusions}.",
    ]
    if profile.n_missing:
        lines.append(f"{profile.n_missing:,} sample(s) along the fibres have no usable tensor.")
    if profile.n_short:
        lines.append(f"{profile.n_short:,} fibre(s) span no whole step, and are left out.")
    if loose := [name for name, x in analysis.subjects.items() if x.profile.residual > LOOSE]:
        lines.append(
            f"In {', '.join(loose)} the aligned fibres lie over {LOOSE:g} mm from their mean "
            "curve. If they take several paths, split the bundle."
        )
    if analysis.cohort:
        total = len(subjects) + len(analysis.failures)
        lines.append(
            f"{len(subjects)} of {total} subjects are matched {_MATCHED[analysis.cohort.match]}."
        )
    return lines + _test_lines(analysis)


def _subject_table(analysis: TractAnalysis) -> Table:
    profiles = analysis.profiles
    rows = [
        {
            "Bundle": name,
            "Fibres": f"{each.n_fibres:,}",
            "Arc length (mm)": "{:g} to {:g}".format(*profiles[name].arc_length[[0, -1]]),
            "Space": each.space,
            "Frame": each.frame,
            "Length with tensors": f"{each.agreement.coverage:.1%}",
            "Angle to the tensors": "" if (a := each.agreement.angle) is None else f"{a:.1f}°",
            "Fibres from their mean curve (mm)": f"{each.profile.residual:.2f}",
            "Unusable tensors in the file": f"{sum(each.exclusions[1:]):,}",
            "Samples without a tensor": f"{each.profile.n_missing:,}",
        }
        for name, each in analysis.subjects.items()
    ]
    if analysis.cohort:
        for row, misfit in zip(rows, analysis.cohort.misfits, strict=True):
            row["Mean curve from the template's (mm)"] = f"{misfit:.2f}"
    return Table(rows)


def sections_of(analysis: TractAnalysis, fibres: Fibres | None) -> dict[str, list[Block]]:
    """Build the sections of the report, with a single subject's fibres if they are given."""
    profile, profiles = analysis.profile, analysis.profiles
    groups = {key: [profiles[name] for name in names] for key, names in analysis.groups.items()}
    caption = "The scalars are those of the mean tensor, in the unit of the input."
    if len(profiles) > 1:
        groups = groups or {"": list(profiles.values())}
        caption += (
            " Thin lines are subjects, and thick ones the averages of their groups. In black: the "
            "mean of all, and the variance between them."
        )
    sections: dict[str, list[Block]] = {"Summary": [" ".join(tract_summary(analysis)), _METHOD]}
    about = "These are left out of all statistics."
    sections["Failed cases"] = causes(about, analysis.failures, "Bundle")
    sections["Profiles"] = [picture(caption, plots.plot_profiles, profile, groups)]
    if analysis.test:
        caption = "Whole tensors are compared. The p-values allow for testing every cross-section."
        tested = analysis.tested, analysis.test.local_pvalues
        sections["Groups"] = [picture(caption, plots.plot_tract_test, profile, *tested)]
    elif analysis.untested:
        sections["Groups"] = [f"The groups could not be compared. {analysis.untested}"]
    sections["Mean curve"] = [
        picture(
            "The mean curve and its mean tensors, with their eigenvalues as half-axes. Red is "
            "left to right, green back to front, and blue bottom to top.",
            plots.plot_tract,
            profile,
            fibres,
        ),
        "Drag the tract to turn it. A slider moves each tensor along the mode of its own "
        "cross-section, in standard deviations.",
        plots.view_tract(profile),
    ]
    sections["Quality"] = [_subject_table(analysis)]
    return sections
