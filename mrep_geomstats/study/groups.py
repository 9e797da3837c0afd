"""The answer to a study's question: whether the groups differ, where, and by how much."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.learning import (
    TangentRegression,
    atom_changes,
    block_test,
    discriminate,
    regression_test,
    two_sample_test,
)
from mrep_geomstats.learning.discrimination import MIN_CLASS_SIZE, Discrimination
from mrep_geomstats.learning.permutation import PermutationResult, nuisance_basis, own_part
from mrep_geomstats.learning.two_sample import TwoSampleResult
from mrep_geomstats.study.design import N_RESAMPLES, SEED, Covariate, Design

if TYPE_CHECKING:
    from mrep_geomstats.study.analysis import Analysis

FILES = "tests.json", "atoms.csv"
UNITS = {"position": "mm", "width": "percent", "direction": "degrees"}


class SizeChange(NamedTuple):
    """The second group's size over the first's, less 100 per cent, and its p-value."""

    percent: float
    pvalue: float


class Trend(NamedTuple):
    """The change of shape with a numerical covariate, the group and the others being held.

    Attributes
    ----------
    test : PermutationResult
        Whether and where there is one.
    values : array-like, shape=[5]
        From the least value of the covariate to the greatest.
    models : array-like, shape=[5, *space.shape]
        The shape that is expected at each.
    """

    test: PermutationResult
    values: NDArray
    models: NDArray


@dataclass(eq=False, repr=False)
class Findings:
    """What the tests of a study found.

    Attributes
    ----------
    design : Design
        The cases that were tested, and those left out.
    test : TwoSampleResult or None
        The comparison of the aligned shapes. None without groups.
    sizes : dict of SizeChange
        Of ``"size"``, the length that alignment removes, and of ``"volume"`` if it is known.
    discrimination : Discrimination or None
        None without groups, or with fewer than four cases in one.
    trends : dict of Trend
        By numerical covariate. A paired study has none, since its cases are not independent.
    """

    design: Design
    test: TwoSampleResult | None = None
    sizes: dict[str, SizeChange] = field(default_factory=dict)
    discrimination: Discrimination | None = None
    trends: dict[str, Trend] = field(default_factory=dict)

    def atom_rows(self) -> Iterator[dict[str, Any]]:
        """List each atom's p-values and changes: the rows of ``atoms.csv``."""
        assert self.test is not None
        changes = atom_changes(*self.test.means)._asdict()
        for atom, pvalue in enumerate(self.test.local_pvalues):
            row = {"atom": atom, "pvalue": pvalue}
            for part, unit in UNITS.items():
                row[f"{part}_{unit}"] = changes[part][atom]
                row[f"{part}_pvalue"] = self.test.part_pvalues[part][atom]
            yield row

    def files(self) -> dict[str, bytes]:
        """Return the content of ``tests.json`` and, with groups, of ``atoms.csv``."""
        found = self.discrimination
        record = {
            **(record_of_test(self.test) if self.test else {"pvalue": None}),
            "accuracy": found and found.accuracy,
            "auc": found and found.auc,
            **{name: change._asdict() for name, change in self.sizes.items()},
            "trends": {name: record_of_test(trend.test) for name, trend in self.trends.items()},
            **self.design.record(),
        }
        files = {"tests.json": json.dumps(record, indent=2).encode()}
        return files | ({"atoms.csv": encode_table(self.atom_rows())} if self.test else {})


def record_of_test(result: PermutationResult) -> dict[str, Any]:
    """Return what ``tests.json`` says of a test."""
    return {
        "pvalue": result.pvalue,
        "statistic": result.statistic,
        "n_resamples": result.n_resamples,
        "local_pvalues": result.local_pvalues.tolist(),
    }


def _log_sizes(analysis: "Analysis") -> Mapping[str, NDArray]:
    alignment, cohort = analysis.alignment, analysis.cohort
    if not alignment.scaling:
        alignment = clone(alignment).set_params(scaling=True).fit(cohort.models)
    sizes = {"size": 1 / alignment.scales_, "volume": cohort.columns.get("volume_mm3")}
    return {name: np.log(values) for name, values in sizes.items() if values is not None}


def _trend(space: Any, models: NDArray, design: Design, covariate: Covariate) -> Trend:
    values, others = covariate.values[:, 0], np.c_[design.matrix(covariate.name), design.second]
    test = regression_test(
        space, models, values, covariates=others, n_resamples=N_RESAMPLES, rng=SEED
    )
    fit = TangentRegression(space).fit(own_part(values, nuisance_basis(others)), models)
    shown = np.linspace(values.min(), values.max(), 5)
    return Trend(test, shown, fit.predict(shown - values.mean()))


def _has_trend(design: Design, covariate: Covariate) -> bool:
    """Tell whether a covariate is a number with a variation of its own, among independent cases."""
    others = np.c_[design.matrix(covariate.name), design.second]
    ranks = [nuisance_basis(m).shape[1] for m in (others, np.c_[others, covariate.values])]
    return not covariate.levels and design.question.paired is None and ranks[1] > ranks[0]


def answer(analysis: "Analysis", design: Design) -> Findings:
    """Run the tests that a design asks for.

    Parameters
    ----------
    analysis : Analysis
        An aligned cohort, which holds all of the design's cases.
    design : Design
        Groups, covariates and pairs.

    Returns
    -------
    findings : Findings
        The results.
    """
    first, second = design.places(analysis.cohort.names)
    rows, n = np.r_[first, second], design.n_first
    space, models, findings = analysis.alignment.space, analysis.aligned[rows], Findings(design)
    for covariate in design.covariates:
        if _has_trend(design, covariate):
            findings.trends[covariate.name] = _trend(space, models, design, covariate)
    if not design.levels:
        return findings

    options = design.test_options
    findings.test = two_sample_test(space, models[:n], models[n:], **options)
    for name, logs in _log_sizes(analysis).items():
        result = block_test(logs[first], logs[second], **options)
        findings.sizes[name] = SizeChange(100 * np.expm1(result.difference.item()), result.pvalue)
    if min(n, len(rows) - n) >= MIN_CLASS_SIZE:
        findings.discrimination = discriminate(
            space,
            analysis.cohort.models[rows],
            design.second,
            subjects=np.tile(np.arange(n), 2) if options["paired"] else None,
            alignment=analysis.alignment,
            rng=SEED,
        )
    return findings


def compare_objects(analysis: "Analysis", design: Design) -> dict[tuple[str, str], float]:
    """Compare the groups in each object's pose and in its shape, with Holm's correction."""
    if analysis.split is None or not design.levels:
        return {}
    pvalues, least = {}, 1e-12 * analysis.model.total_variance
    for name, part, pga, models in analysis.object_parts():
        pvalues[name, part] = 1.0
        if pga.explained_variance_.sum() > least:  # or else rounding errors would be tested
            samples = (models[rows] for rows in design.places(analysis.cohort.names))
            test = two_sample_test(pga.space_, *samples, **design.test_options)
            pvalues[name, part] = test.pvalue
    order = sorted(pvalues, key=pvalues.__getitem__)
    corrected = np.maximum.accumulate([(len(order) - k) * pvalues[x] for k, x in enumerate(order)])
    return dict(zip(order, corrected.clip(0, 1).tolist(), strict=True))
