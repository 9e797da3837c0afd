"""From training images and their fitted m-reps to all that a segmenter knows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting import Fit, Segmentation
from mrep_geomstats.fitting.jobs import Jobs
from mrep_geomstats.fitting.labels import Label, select
from mrep_geomstats.segmentation.appearance import PRESENT, Appearance, matches_with_others
from mrep_geomstats.segmentation.case import Knowledge
from mrep_geomstats.segmentation.image import Image, as_image, check_match
from mrep_geomstats.segmentation.posterior import Posterior
from mrep_geomstats.segmentation.prior import ShapePrior, pose_of
from mrep_geomstats.segmentation.training import Example, train_networks
from mrep_geomstats.segmentation.window import Window

UNRELATED = 0.25  # share of the median match under which an image does not go with its labels
LEAST_MATCH = 0.3  # median match under which the images have nothing in common
LEAST_AGREEMENT = 0.4
N_TRIALS = 16  # training cases on which the usual agreement is measured


def object_in(values: NDArray, label: Label) -> NDArray:
    """Mark the object in a label map. An error says that it is the map's, and not the image's."""
    try:
        return select(values, label)
    except ValueError as error:
        raise ValueError(f"the label map cannot be used: {error}") from error


def read_pair(image: Any, labels: Any, label: Label) -> Segmentation:
    """Take the object from a label map, after checking that the map is of its image's voxels."""
    grey, labelled = as_image(image), as_image(labels)
    check_match(grey, labelled)
    return Segmentation.from_mask(object_in(labelled.values, label), labelled.affine)


class Sighting(NamedTuple):
    """A training case, with its view and its profiles."""

    example: Example
    view: NDArray
    profiles: NDArray


def sight(image: Any, solid: Segmentation, fit: Fit, prior: ShapePrior, window: Window) -> Sighting:
    """Look at a training image through the window, placed on its fitted model."""
    pose = pose_of(fit.world_point, prior.mean, fit.mirrored)
    crop = window.crop(as_image(image), pose)
    view, mask = window.view(crop, pose), Image(solid.mask.astype(np.uint8), solid.affine)
    return Sighting(
        Example(crop, mask, pose), view, window.profiles(view, prior.outline(fit.point))
    )


def mismatches(sightings: Mapping[int, Sighting]) -> tuple[dict[int, str], dict[int, str]]:
    """Say, by case, which images do not show an object where their labels are, and which hardly."""
    matches = matches_with_others(np.array([each.profiles for each in sightings.values()]))
    usual = float(np.median(matches))
    if usual < LEAST_MATCH:
        raise ValueError(
            "The images have no appearance in common where their labels are (the median match is "
            f"{usual:.2f}). Check that each label map belongs to its image."
        )
    unrelated, doubtful = {}, {}
    for index, match in zip(sightings, matches, strict=True):
        figures = f"(its match is {match:.2f}, and the others' about {usual:.2f})"
        if match < UNRELATED * usual:
            unrelated[index] = (
                "the image and the label map do not match: the image shows no such object where "
                f"the label is {figures}"
            )
        elif match < PRESENT * usual:
            doubtful[index] = f"the image looks unlike the others where its label is {figures}"
    return unrelated, doubtful


def _agreement(posterior: Posterior, example: Example) -> float:
    return posterior.maximise(example.image, example.pose, "pga", True).agreement


def learn(
    sightings: Mapping[int, Sighting],
    prior: ShapePrior,
    window: Window,
    n_steps: int,
    seed: int | None,
    jobs: Jobs,
) -> Knowledge:
    """Train the image term, and measure what is usual for the training cases."""
    examples, views, profiles = zip(*sightings.values(), strict=True)
    appearance = Appearance.learn(views, np.array(profiles), [each.pose for each in examples])
    posterior = Posterior(prior, window, train_networks(examples, window, n_steps, seed, jobs))
    trials = [(posterior, example) for example in examples[:: -(-len(examples) // N_TRIALS)]]
    agreements = [a for a in jobs.map(_agreement, trials, "Checking") if isinstance(a, float)]
    if (usual := float(np.median(agreements or [0]))) < LEAST_AGREEMENT:
        raise ValueError(
            f"After {n_steps} steps, the object is not found even in the training images: it needs "
            "more steps, or does not show in them."
        )
    return Knowledge(posterior, appearance, usual)
