"""The group tests, exact PGA and the Gaussian model, on simulated m-reps."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.harness import Row, call, command
from mrep_geomstats import datasets, io, learning
from mrep_geomstats.geometry import MReps


def simulated(n_models: int) -> np.ndarray:
    """Draw hippocampi, without the check of their validity."""
    source = datasets.load_hippocampus_model()
    return source.generate(np.random.default_rng(0).normal(size=(n_models, len(source.modes))))


def _studies(n_models: int) -> Iterator[Row]:
    X, space, size = simulated(n_models), MReps(24), f"{n_models} x 24"
    half, ages = n_models // 2, np.random.default_rng(0).uniform(20, 80, n_models)
    coordinates = learning.TangentCoordinates(space).fit_transform(X)

    def gap(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
        return a.mean(axis) - b.mean(axis)

    def by_scipy() -> object:
        groups = coordinates[:half], coordinates[half:]
        return stats.permutation_test(groups, gap, n_resamples=10000, batch=100)

    yield Row(
        "two_sample_test, 10,000 permutations",
        size,
        call(lambda: learning.two_sample_test(space, X[:half], X[half:], n_resamples=10000)),
        "SciPy permutation_test, mean differences only",
        call(by_scipy, memory=False),
    )
    pga = learning.PGA(space, 3).fit(X)
    for feature, function in {
        "ExtrinsicMean": lambda: learning.ExtrinsicMean(space).fit(X),
        "TangentCoordinates": lambda: learning.TangentCoordinates(space).fit(X),
        "PGA.transform and its inverse": lambda: pga.inverse_transform(pga.transform(X)),
        "ExactPGA, 3 modes": lambda: learning.ExactPGA(space, 3).fit(X),
        "project, 3 modes": lambda: learning.project(space, X, pga.base_point_, pga.components_),
        "TangentGaussian": lambda: learning.TangentGaussian(space).fit(X),
        "TangentRegression": lambda: learning.TangentRegression(space).fit(ages, X),
        "regression_test": lambda: learning.regression_test(space, X, ages, rng=0),
        "discriminate": lambda: learning.discriminate(space, X, ages > 50, rng=0),
        "compare_with_linear": lambda: learning.compare_with_linear(space, X, rng=0),
    }.items():
        yield Row(feature, size, call(function, 0.5))
    with tempfile.TemporaryDirectory() as folder:
        columns = {"group": np.arange(n_models) % 2, "age": ages}
        path, names = Path(folder, "cohort.npz"), list(map(str, range(n_models)))
        io.save(io.Cohort(names, "3x8", X, columns=columns), path)
        timing = command("analyze", path, "--group", "group", "--covariate", "age", "-q")
    yield Row("mrep analyze cohort.npz --group --covariate", size, timing)


def rows() -> Iterator[Row]:
    """Time each feature on small and large cohorts."""
    for n_models in 86, 500:
        yield from _studies(n_models)
    X = simulated(100_000)
    yield Row("PGA", "100,000 x 24", call(lambda: learning.PGA(MReps(24)).fit(X)))
