"""Simulated studies, for the tests and for benchmarks/accuracy/group_tests.py."""

import numpy as np

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import two_sample_test
from tests import shapes

DESIGNS = "plain", "paired", "confounded", "paired with a covariate"
SPACE, BASE = MReps(6), shapes.slab(2, 3, bend=3.0)
SPREAD = np.array([0.5, 0.5, 0.5, 0.15, 0.1, 0.1, 0.1, 0.1])


def models_of(noise):
    """Models of 6 atoms from standard scores [n, 6, 8]. The radii spread by 15%."""
    basis = SPACE.metric.orthonormal_basis(BASE)
    return SPACE.metric.exp(np.einsum("nak,aki->nai", noise * SPREAD, basis), BASE)


def null_study(design, rng, n_resamples=99):
    """Test groups that do not differ. The noise is correlated and has heavy tails."""
    n = 12 if design.startswith("paired") else 9
    noise = (rng.standard_t(5, size=(24, 6, 8)) + rng.normal(size=(24, 1, 8))) / 2
    options = {"paired": design.startswith("paired")}
    if options["paired"]:
        noise += np.tile(rng.normal(size=(n, 6, 8)), (2, 1, 1))
    if design in DESIGNS[2:]:
        ages = rng.normal(size=24) + 1.5 * (np.arange(24) >= n)
        noise += 0.6 * ages[:, None, None]
        options["covariates"] = 60 + 10 * ages
    models = models_of(noise)
    return two_sample_test(
        SPACE, models[:n], models[n:], n_resamples=n_resamples, rng=rng, **options
    )


def wide_atom_study(rng, atom=4):
    """Test 25 against 25 models, one radius being 30% larger in the second group."""
    models = models_of(rng.normal(size=(50, 6, 8)))
    models[25:, atom, 3] *= 1.3
    return two_sample_test(SPACE, models[:25], models[25:], n_resamples=399, rng=rng)


def diffuse_study(rng):
    """Test 25 against 25 models that differ by 0.3 standard deviations in every coordinate."""
    noise = rng.normal(size=(50, 6, 8))
    noise[25:] += 0.3
    models = models_of(noise)
    return two_sample_test(SPACE, models[:25], models[25:], n_resamples=399, rng=rng)
