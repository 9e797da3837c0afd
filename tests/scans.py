"""Simulated scans of a hippocampus-like object, and one segmenter that is trained on them."""

from functools import cache

import numpy as np
from scipy import ndimage

from mrep_geomstats.datasets import make_hippocampi
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.surface import implied_surface, rasterise

N_TRAINING = 5


def dice(a, b):
    return 2 * np.sum(a & b) / (a.sum() + b.sum())


@cache
def scan(index):
    """A grey object between a bright band and a dark one, with its mask and the affine."""
    surface = implied_surface(make_hippocampi(1, rng=index)[0], "3x8")
    low, high = surface.vertices.min(axis=0) - 7, surface.vertices.max(axis=0) + 7
    affine = np.eye(4)
    affine[:3, 3] = low
    mask = rasterise(surface, tuple(np.ceil(high - low).astype(int)), affine)
    bright, dark = np.roll(mask, 3, axis=2), np.roll(mask, (-3, 3), axis=(0, 1))
    values = ndimage.gaussian_filter(np.select([mask, bright, dark], [60.0, 120, 0], 90), 0.6)
    affine[:3, 3] += 10 * index
    return values + np.random.default_rng(index).normal(0, 5, mask.shape), mask, affine


def image(index):
    return scan(index)[::2]


def labels(index):
    return scan(index)[1:]


@cache
def trained():
    cases = range(N_TRAINING)
    return MRepSegmenter(n_steps=50).fit(list(map(image, cases)), list(map(labels, cases)))
