"""The segmentation of one image, and the doubts about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri

from mrep_geomstats.geometry import reflect
from mrep_geomstats.segmentation.appearance import SURE, Appearance, Find
from mrep_geomstats.segmentation.image import Image, as_image
from mrep_geomstats.segmentation.posterior import Posterior
from mrep_geomstats.surface import Mesh, rasterise

UNCERTAIN = 1.4  # times the usual 1 - agreement
DISCORD = 0.9  # consensus of the networks under which they are in doubt
RARE = 1e-4  # chance of a larger Mahalanobis distance, under the prior
OUTSIDE = 0.02  # share of the surface that may lie beyond the image


@dataclass(frozen=True, eq=False)
class Segmented:
    """A valid m-rep of the object in an image. Lengths are in world units.

    Attributes
    ----------
    world_point : array-like, shape=[n_atoms, 10]
        The model, where the object is.
    mirrored : bool
        Whether the object is a mirror image of the mean.
    surface : Mesh
        The model's implied surface.
    mask : array-like of bool, shape=[i, j, k]
        The voxels of the image whose centres lie inside it.
    affine : array-like, shape=[4, 4]
        The image's voxel-to-world matrix.
    scores : array-like, shape=[n_modes]
        The model's place along each mode of the prior, in standard deviations.
    match : float
        Correlation of the intensities across the boundary with those of the training cases.
    agreement : float
        Dice of the model with the object, as the image term expects it.
    doubts : tuple of str
        Why the result should be looked at. Usually there is none.
    """

    world_point: NDArray
    mirrored: bool
    surface: Mesh
    mask: NDArray
    affine: NDArray
    scores: NDArray
    match: float
    agreement: float
    doubts: tuple[str, ...]

    @property
    def point(self) -> NDArray:
        """The model with the mean's handedness: the input to statistics."""
        return reflect(self.world_point) if self.mirrored else self.world_point

    @property
    def mahalanobis(self) -> float:
        """Length of the scores."""
        return float(np.linalg.norm(self.scores))


class Knowledge(NamedTuple):
    """All that training yields: the posterior, the appearance, and the median agreement."""

    posterior: Posterior
    appearance: Appearance
    usual_agreement: float


def _doubts(known: Knowledge, find: Find, agreement: float, scores: NDArray) -> Iterator[str]:
    if find.match < SURE * known.appearance.usual_match:
        yield "looks unlike the training images"
    if find.contested:
        yield "another place matches about as well: give a point"
    if 1 - agreement > UNCERTAIN * (1 - known.usual_agreement) or find.consensus < DISCORD:
        yield "the image leaves the boundary uncertain"
    if len(scores) and scores @ scores > chdtri(len(scores), RARE):
        yield "unusual shape"
    if not known.appearance.has_size(find.pose):
        yield "unusual size"


def _checked_point(point: ArrayLike, image: Image) -> NDArray:
    point = np.asarray(point, dtype=float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise ValueError(f"a point is three finite numbers, got {point.tolist()}")
    if not image.contains(point):
        spans = ", ".join(f"{axis.min():.4g} to {axis.max():.4g}" for axis in image.corners.T)
        raise ValueError(f"the point {point.tolist()} is outside the image, which spans {spans} mm")
    return point


def segment_case(
    known: Knowledge, case: Any, point: ArrayLike | None, prior: str, refine: bool
) -> Segmented:
    """Find the object in one image and fit the model to it. See :meth:`MRepSegmenter.segment`."""
    image, posterior = as_image(case), known.posterior
    point = None if point is None else _checked_point(point, image)
    find = known.appearance.locate(image, posterior, point)
    model, surface, agreement = posterior.maximise(image, find.pose, prior, refine)
    mirrored = bool(np.linalg.det(find.pose) < 0)
    scores = posterior.prior.scores(reflect(model) if mirrored else model)
    doubts = list(_doubts(known, find, agreement, scores))
    if 1 - image.contains(surface.vertices).mean() > OUTSIDE:
        doubts.append("reaches beyond the image")
    return Segmented(
        world_point=model,
        mirrored=mirrored,
        surface=surface,
        mask=rasterise(surface, image.values.shape, image.affine),
        affine=image.affine,
        scores=scores,
        match=find.match,
        agreement=agreement,
        doubts=tuple(doubts),
    )
