"""The figures of docs/statistics.md. Run ``python -m benchmarks.accuracy.modes [COHORT.npz]``."""

import sys

import numpy as np

from mrep_geomstats import io
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, ExactPGA, MRepAlignment, compare_with_linear
from tests.learning import test_exact_pga as sphere
from tests.learning.spaces import SPACES, points_on


def on_any_space() -> None:
    """Print the worst relative errors of the sum of the variances, and under an isometry."""
    errors = []
    for make, isometry in SPACES.values():
        points = points_on(space := make())
        pga, moved = (PGA(space).fit(X) for X in (points, isometry(points)))
        frechet = np.mean([space.metric.squared_dist(x, pga.base_point_) for x in points])
        change = np.abs(moved.explained_variance_ / pga.explained_variance_ - 1).max()
        errors.append([abs(pga.explained_variance_.sum() / frechet - 1), change])
    print(f"{len(SPACES)} spaces, sum and isometry:", np.max(errors, axis=0))


def on_the_sphere() -> None:
    """Print how far exact and tangent PGA fall short of a brute-force search."""
    gaps = []
    for points in map(sphere.skewed, range(20)):
        pga = ExactPGA(sphere.SPHERE, 1).fit(points)
        found = np.r_[pga.explained_variance_, pga.tangent_variance_]
        gaps.append(np.abs(sphere.brute_force(points, pga.base_point_) - found))
    print("sphere, exact and tangent:", np.max(gaps, axis=0))


def on_a_cohort(path: str) -> None:
    """Print the error of the tangent approximation, and the curves, for fitted cases."""
    models = io.load(path).points
    space = MReps(models.shape[1])
    aligned = MRepAlignment(space).fit_transform(models)
    pga = ExactPGA(space, 3).fit(aligned)
    print("variance lost:", 1 - pga.tangent_variance_.sum() / pga.explained_variance_.sum())
    print("degrees:", np.degrees(pga.tangent_angles_), "scores (mm):", pga.tangent_errors_.max())
    for name, curves in compare_with_linear(space, aligned, rng=0).items():
        print(name, np.array(curves)[:, [4, 9, 29]].round(3), sep="\n")


if __name__ == "__main__":
    on_any_space()
    on_the_sphere()
    for argument in sys.argv[1:]:
        on_a_cohort(argument)
