"""What the report says and shows of groups, covariates and the quality of the modes."""

import numpy as np

from mrep_geomstats import visualization
from mrep_geomstats.learning import compare_with_linear, mode_shares
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.design import Design
from mrep_geomstats.study.groups import Findings
from mrep_geomstats.study.page import Block, Table, causes

ALPHA = 0.05
STEPS = np.array([-2, -1, 0, 1, 2])
MAX_CURVE_CASES = 500
SIZES = {"size": "Size, as the length that alignment scales by", "volume": "Volume"}


def _p(value: float) -> str:
    return f"{value:.4f}" if value < 0.1 else f"{value:.2f}"


def _setting(design: Design) -> str:
    n, (first, second) = design.n_first, design.levels
    kinds = [
        f"{each.name} ({f'{len(each.levels)} categories' if each.levels else 'a number'})"
        for each in design.covariates
    ]
    return (
        f'"{second}" ({len(design.names) - n} cases) is compared with "{first}" ({n})'
        + (f", paired by {design.question.paired}" if design.question.paired is not None else "")
        + (f", allowing for {', '.join(kinds)}." if kinds else ".")
    )


def summary(findings: Findings | None) -> list[str]:
    """Say in a few sentences what the tests found."""
    if findings is None:
        return []
    design, test, lines = findings.design, findings.test, []
    if test:
        verdict = "The shapes differ" if test.pvalue <= ALPHA else "No difference in shape is shown"
        atoms = ", ".join(map(str, np.flatnonzero(test.local_pvalues <= ALPHA))) or "none"
        lines += [
            _setting(design),
            f"{verdict}: p = {_p(test.pvalue)}. Atoms with a corrected p of at most {ALPHA}: "
            f"{atoms}.",
        ]
    lines += [
        f"{SIZES[name]}: {change.percent:+.1f}% (p = {_p(change.pvalue)})."
        for name, change in findings.sizes.items()
    ]
    if found := findings.discrimination:
        lines.append(
            f"Shape tells the groups apart with a cross-validated accuracy of {found.accuracy:.0%} "
            f"(chance is 50%){', not allowing for the covariates' * bool(design.covariates)}."
        )
    lines += [
        f"Change of shape with {name}: p = {_p(trend.test.pvalue)}."
        for name, trend in findings.trends.items()
    ]
    if not lines:
        lines.append("Nothing was tested: without groups, a covariate must be a varying number.")
    if design.left_out:
        lines.append(f"Left out of the tests: {len(design.left_out)} case(s).")
    return lines


def drawings(analysis: Analysis) -> list[tuple]:
    """List each figure's section, caption, function and arguments."""
    space, lattice, findings = analysis.alignment.space, analysis.cohort.layout, analysis.findings
    listed: list[tuple] = []
    if len(analysis.cohort) >= 5 and analysis.model.total_variance:
        sample = analysis.aligned[:: 1 + (len(analysis.aligned) - 1) // MAX_CURVE_CASES]
        caption = (
            f"PGA beside linear PCA of the tips of the spokes, on {len(sample)} cases. Errors are "
            "root mean square distances between tips: of left-out cases from their "
            "reconstructions, and of random draws from the nearest case."
        )
        listed.append(("Modes", caption, _plot_curves, space, sample))
    if findings is None:
        return listed
    if test := findings.test:
        first, second = findings.design.levels
        size = "removed" if analysis.alignment.scaling else "kept"
        listed += [
            ("Groups", f'How far the mean surface of "{second}" lies outside (red) or inside '
             f'(blue) that of "{first}", with size {size}.',
             visualization.plot_difference, test.means, lattice),
            ("Groups", "Each atom's p-values, corrected for testing all atoms in three ways. Grey "
             f"is above {ALPHA}.",
             visualization.plot_pvalues, analysis.alignment.mean_, lattice, test.part_pvalues),
        ]  # fmt: skip
        if found := findings.discrimination:
            caption = f'The discriminating direction, from "{first}" (left) to "{second}" (right).'
            titles = [f"{step:+d} SD" if step else "mean" for step in STEPS]
            models = space.metric.exp(np.multiply.outer(STEPS, found.direction), found.base_point)
            listed.append(
                ("Groups", caption, visualization.plot_deformation, models, lattice, titles)
            )
    for name, trend in findings.trends.items():
        caption = (
            f"The shape expected over the range of {name}, all else being equal "
            f"(p = {_p(trend.test.pvalue)})."
        )
        drawn = trend.models, lattice, [f"{value:.4g}" for value in trend.values]
        listed.append(("Covariates", caption, visualization.plot_deformation, *drawn))
    return listed


def _plot_curves(space: object, models: np.ndarray) -> object:
    return visualization.plot_curves(compare_with_linear(space, models, n_folds=5, rng=0))


def _share_table(analysis: Analysis, n_modes: int = 10) -> list[Block]:
    if analysis.pga is None or not analysis.model.total_variance:
        return []
    shares, ratios = mode_shares(analysis.pga), analysis.pga.explained_variance_ratio_
    titles = {"position": "Translation", "width": "Widening", "direction": "Bending"}
    rows = [
        {"Mode": str(mode + 1), "Variance": f"{ratio:.1%}"}
        | {title: f"{shares[part][mode]:.0%}" for part, title in titles.items()}
        for mode, ratio in enumerate(ratios[:n_modes])
    ]
    about = "How much of each mode moves the hubs, changes the radii and turns the spokes."
    return [about, Table(rows)]


def _atom_table(analysis: Analysis, findings: Findings) -> list[Block]:
    describe, size = analysis.cohort.layout.describe, analysis.aligned.shape[-1]
    rows = [
        {
            "Atom": str(row["atom"]),
            "Place": describe(row["atom"], size),
            "Moved (mm)": f"{row['position_mm']:.2f}",
            "p, position": _p(row["position_pvalue"]),
            "Widened (%)": f"{row['width_percent']:+.1f}",
            "p, width": _p(row["width_pvalue"]),
            "Turned (°)": f"{row['direction_degrees']:.1f}",
            "p, direction": _p(row["direction_pvalue"]),
        }
        for row in sorted(findings.atom_rows(), key=lambda row: row["pvalue"])
    ]
    return ["The change of each atom, least corrected p-value first.", Table(rows)]


def tables(analysis: Analysis) -> dict[str, list[Block]]:
    """Return what follows the figures of each section."""
    blocks, findings = {"Modes": _share_table(analysis)}, analysis.findings
    if findings and findings.test:
        blocks["Groups"] = _atom_table(analysis, findings)
    if findings:
        blocks["Not tested"] = causes("These are left out of the tests.", findings.design.left_out)
    return blocks
