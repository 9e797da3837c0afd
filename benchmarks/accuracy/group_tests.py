"""The figures of docs/groups.md. Run ``python -m benchmarks.accuracy.group_tests [PART...]``.

The parts are ``level``, ``power``, ``head`` and ``sides``. The last two need MREP_DATA.
"""

import sys

import numpy as np
from scipy import stats

from benchmarks.harness import data
from mrep_geomstats import study
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import discriminate
from tests.learning import simulations
from tests.study import real_studies


def level(n_runs: int = 4000) -> None:
    """Print the rate of false positives at 0.05, on simulated groups that do not differ."""
    print("95% interval:", np.divide(stats.binom.interval(0.95, n_runs, 0.05), n_runs))
    for design in simulations.DESIGNS:
        rng = np.random.default_rng(2)
        results = [simulations.null_study(design, rng) for _ in range(n_runs)]
        pvalues = np.array([(result.pvalue, result.local_pvalues.min()) for result in results])
        print(f"{design}: global and family-wise", np.mean(pvalues <= 0.05, axis=0))


def power(n_runs: int = 200) -> None:
    """Print how often a local and a diffuse difference are found, on simulated groups."""
    rng = np.random.default_rng(2)
    wide = [simulations.wide_atom_study(rng) for _ in range(n_runs)]
    found = [
        max(r.pvalue, r.local_pvalues[4]) <= 0.05 and r.local_pvalues.argmin() == 4 for r in wide
    ]
    print("one wide atom, found in its place:", np.mean(found))
    diffuse = [simulations.diffuse_study(rng) for _ in range(n_runs)]
    pvalues = np.array([(result.pvalue, result.local_pvalues.min()) for result in diffuse])
    print("diffuse, found globally and by some atom:", np.mean(pvalues <= 0.05, axis=0))


def head(n_cases: int = 40) -> None:
    """Print what is found in real hippocampi of which half have a thinned head."""
    with real_studies.thinned_heads(data(), n_cases) as table:
        analysis = study.analyze(table, group="group")
        in_head = real_studies.atoms_in_head(analysis, table)
    print(*study.summary(analysis), sep="\n")
    print("atoms in the head:", np.flatnonzero(in_head))
    for part, pvalues in analysis.findings.test.part_pvalues.items():
        print(f"{part}, at 0.05:", np.flatnonzero(pvalues <= 0.05))
    models, rng = analysis.cohort.points, np.random.default_rng(0)
    labels = [rng.permutation(np.arange(len(models)) % 2) for _ in range(30)]
    accuracies = [discriminate(MReps(24), models, y, rng=rng).accuracy for y in labels]
    print(f"shuffled groups: accuracy {np.mean(accuracies):.3f} +- {stats.sem(accuracies):.3f}")


def sides() -> None:
    """Print the paired comparison of left and right hippocampi."""
    with real_studies.left_and_right(data()) as table:
        print(*study.summary(study.analyze(table, group="side", paired="subject")), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (level, power, head, sides)}
    for name in sys.argv[1:] or parts:
        parts[name]()
