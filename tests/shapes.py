"""Simulated models and objects for the tests."""

import numpy as np
from scipy.spatial.transform import Rotation

from tests import reference


def slab(n_rows=3, n_columns=8, bend=0.0):
    """A plausible m-rep, 30 x 12 x 6 mm, whose rim spokes lean outward."""
    v, u = np.meshgrid(np.linspace(-1, 1, n_rows), np.linspace(-1, 1, n_columns), indexing="ij")
    hubs = np.stack([13 * u, 4 * v * (1 - 0.2 * u**2), bend * u**2], axis=-1)
    lean = np.stack([0.5 * u**5 + 0.01, 0.5 * v + 0.01, 0 * u], axis=-1)
    normal = np.stack([-2 * bend * u / 13, 0 * u, 1 + 0 * u], axis=-1)
    spokes = [lean + normal, lean - normal]
    spokes = [s / np.linalg.norm(s, axis=-1, keepdims=True) for s in spokes]
    radii = 3 - 0.9 * v**2 - 0.5 * u**4
    return np.concatenate([hubs, radii[..., None], *spokes], axis=-1).reshape(-1, 10)


def cohort(n_models, lattice=(3, 8), spread=0.1, seed=0):
    """Models scattered about `slab`. Spokes turn by about `spread`, and at most 1.4 rad."""
    rng = np.random.default_rng(seed)
    base = slab(*lattice, bend=3.0)
    noise = rng.normal(size=(n_models, len(base), 8))
    noise[..., 4:] = np.clip(noise[..., 4:] * spread * [1, 0.5, 0.7, 1], -0.95, 0.95)
    noise[..., :4] *= [0.6, 0.5, 0.4, 0.15]
    return reference.exp(base, noise)


def scatter(models, seed=0, scale=0.3):
    """Apply a random similarity to each model; the scales have a geometric mean of 1."""
    rng = np.random.default_rng(seed)
    log_scales = rng.normal(scale=scale, size=len(models))
    scales = np.exp(log_scales - log_scales.mean())
    rotations = Rotation.random(len(models), random_state=seed).as_matrix()
    moves = zip(scales, rotations, rng.normal(scale=50, size=(len(models), 3)), models, strict=True)
    return np.array([reference.similarity(*move) for move in moves])


def in_units(models, factor):
    """The same models in another unit of length."""
    return models * np.r_[np.full(4, factor), np.ones(6)]
