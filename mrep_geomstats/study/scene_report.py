"""What the report and the files say of each object of a scene: its pose and its shape."""

from typing import Any

import numpy as np

from mrep_geomstats import visualization
from mrep_geomstats.io import ShapeModel
from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.learning.pga import n_modes_for
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.page import Block, Table

FILES = "objects.csv", "object_scores.csv"
HEADING = "Pose and shape"


def _rows(analysis: Analysis) -> list[dict[str, Any]]:
    rows = []
    for name, part, pga, _ in analysis.object_parts():
        variance = pga.explained_variance_.sum()
        modes = n_modes_for(0.95, pga.explained_variance_ratio_)
        row = {
            "object": name,
            "part": part,
            "variance_mm2": variance,
            "modes_for_95_percent": modes,
        }
        tested = analysis.object_pvalues.get((name, part))
        rows.append(row | ({} if tested is None else {"pvalue": tested}))
    total = sum(row["variance_mm2"] for row in rows) or 1
    return [row | {"share": row["variance_mm2"] / total} for row in rows]


def files(analysis: Analysis) -> dict[str, bytes]:
    """Return the content of ``objects.csv`` and ``object_scores.csv``, for a scene."""
    if analysis.split is None:
        return {}
    rows: list[dict[str, Any]] = [{"name": name} for name in analysis.cohort.names]
    for name, part, pga, models in analysis.object_parts():
        kept = n_modes_for(0.95, pga.explained_variance_ratio_)
        scores = np.asarray(pga.transform(models))[:, :kept]
        for row, own in zip(rows, scores.tolist(), strict=True):
            row |= {f"{part}_{name}_mode_{k}": score for k, score in enumerate(own, start=1)}
    return dict(zip(FILES, map(encode_table, (_rows(analysis), rows)), strict=True))


def summary(analysis: Analysis) -> list[str]:
    """Say in a few sentences how the objects were fitted and how they vary."""
    cohort, lines = analysis.cohort, []
    for name, _, parent, indentation, _ in cohort.layout.figures:
        if parent is not None:
            lines.append(
                f"{name} is {('a protrusion', 'an indentation')[indentation]} of {parent}."
            )
    if "overlap_percent" in cohort.columns:
        each = (f"{cohort.columns[f'dice_{x}'].mean():.3f} for {x}" for x in cohort.layout.objects)
        lines.append(
            f"By object, Dice is {', '.join(each)}. Objects overlap by at most "
            f"{cohort.columns['overlap_percent'].max():.2f}% of the smaller."
        )
    if analysis.split is not None and analysis.model.total_variance:
        share = sum(row["share"] for row in _rows(analysis) if row["part"] == "pose")
        lines.append(f"The objects' poses hold {share:.0%} of the variance, their shapes the rest.")
    return lines


def drawings(analysis: Analysis) -> list[tuple]:
    """List each figure's section, caption, function and arguments."""
    if (split := analysis.split) is None:
        return []
    captions = {
        "The first modes of pose, with each object in its mean shape.": split.pose_,
        "The first modes of shape, with each object in its mean pose.": split.shape_,
    }
    return [
        (
            HEADING,
            caption,
            visualization.plot_modes,
            ShapeModel.from_pga(pga, analysis.cohort.layout),
        )
        for caption, pga in captions.items()
        if pga.explained_variance_.sum() > 1e-12 * analysis.model.total_variance > 0
    ]


def tables(analysis: Analysis) -> dict[str, list[Block]]:
    """Return what follows the figures of the section."""
    if analysis.split is None:
        return {}
    rows = [
        {
            "Object": row["object"],
            "Part": row["part"],
            "Variance (mm²)": f"{row['variance_mm2']:.4g}",
            "Share": f"{row['share']:.1%}",
            "Modes for 95%": str(row["modes_for_95_percent"]),
        }
        | ({"p, groups": f"{row['pvalue']:.4f}"} if "pvalue" in row else {})
        for row in _rows(analysis)
    ]
    size = "pose" if analysis.split.scaling else "shape"
    about = f"Each object's variation in the aligned scene. Its own size counts as {size}."
    if analysis.object_pvalues:
        about += " The p-values are corrected for all rows, by Holm's method."
    return {HEADING: [about, Table(rows)]}
