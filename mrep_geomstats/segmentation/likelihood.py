"""The image term: from the networks' log odds to a pull on the model's surface."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from mrep_geomstats.fitting.cloud import Samples
from mrep_geomstats.segmentation.image import Image, overlap
from mrep_geomstats.segmentation.network import Pass, Weights
from mrep_geomstats.surface import Mesh, rasterise

# Lengths are for an object of unit volume.
DEPTHS = np.linspace(-0.24, 0.24, 17)  # along each normal, at which the boundary may lie
REACH = 0.15  # standard deviation of that depth before the image is seen
GRAIN = 0.03  # length over which the log odds count as one observation
FLOOR = 0.03  # standard deviation that no boundary is known better than
ROBUST_GAP = 0.08  # gaps beyond this count by their size, not by their square
LEAN = 0.2  # added to the log odds: a Dice of D is best served by a threshold of D / 2
SUREST = 6.0  # log odds are clipped to this
# Whole voxels by which a view is shifted, so that it meets a network's cells in other ways.
SHIFTS = (0, 0, 0), (1, 1, 0), (0, -1, 1), (-1, 0, -1)


def log_odds(networks: Sequence[Weights], patch: NDArray, n_shifts: int = 1) -> NDArray:
    """Average the networks' log odds that each voxel of a standardised view is the object's."""
    axes, outputs = (0, 1, 2), []
    for sign, weights in zip(np.resize([1, -1], len(networks)), networks, strict=True):
        for shift in sign * np.array(SHIFTS[:n_shifts]):
            outputs.append(np.roll(Pass(weights, np.roll(patch, shift, axes)).logits, -shift, axes))
    odds = np.clip(np.mean(outputs, axis=0) + LEAN, -SUREST, SUREST)
    odds[[0, -1]] = odds[:, [0, -1]] = odds[:, :, [0, -1]] = -SUREST
    return odds


class ImageTerm:
    r"""A data term for :func:`~mrep_geomstats.fitting.optimiser.descend`.

    If voxels are independent, :math:`\log p(I | M)` is the integral of their log odds L over the
    inside of M, plus a constant. So moving the boundary out by t along one normal has the
    log likelihood :math:`\int_0^t L`. The mean of t gives the gap there, and its variance the
    weight: where the image shows no edge, the prior decides.

    Parameters
    ----------
    odds : Image
        The log odds, in the model's frame.
    """

    def __init__(self, odds: Image) -> None:
        self.odds = odds

    def __call__(self, surface: Samples) -> tuple[NDArray, NDArray, float]:
        """Return how far each sample is outside the boundary, its weight, and the mean gap."""
        profiles = self.odds.at(surface.points + DEPTHS[:, None, None] * surface.normals)
        integrals = (profiles.cumsum(axis=0) - profiles / 2) * (DEPTHS[1] - DEPTHS[0])
        chances = softmax(integrals / GRAIN - (DEPTHS[:, None] / REACH) ** 2 / 2, axis=0)
        gaps = -DEPTHS @ chances
        variances = DEPTHS**2 @ chances - gaps**2
        areas = surface.areas / surface.areas.sum()
        weights = areas * 2 * FLOOR**2 / (FLOOR**2 + variances) / np.hypot(1, gaps / ROBUST_GAP)
        return gaps, weights, float(areas @ np.abs(gaps))

    def agreement(self, surface: Mesh) -> float:
        """Compute the Dice of a surface with the object, as the log odds expect it."""
        chances = expit(self.odds.values)
        return overlap(chances, rasterise(surface, chances.shape, self.odds.affine))
