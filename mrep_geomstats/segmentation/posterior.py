"""The most probable m-rep in an image, from a rough pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.segmentation.image import Image, overlap
from mrep_geomstats.segmentation.likelihood import SHIFTS, ImageTerm, log_odds
from mrep_geomstats.segmentation.network import Weights
from mrep_geomstats.segmentation.prior import ShapePrior, placed, pose_of
from mrep_geomstats.segmentation.window import Window
from mrep_geomstats.surface import Mesh, find_faults, implied_surface
from mrep_geomstats.surface.grids import transform

PRIORS = "pga", "mean", "none"
# Stiffness and most steps of each stage of a descent.
PLACING = (1000, 3), (300, 3)
GLOBAL = (300, 3), (100, 3)
LOCAL = (10, 3), (3, 5)
MAX_LOOKS, SETTLED = 4, 0.12  # the window is moved until it moves by less than this
# If a model is not valid: the factors on its stiffness and on the validity penalties, in turn.
RETRIES = (1, 10), (4, 30), (30, 100), (1000, 100)


class Estimate(NamedTuple):
    """A valid model in the world, its surface, and the Dice that the image term expects of it."""

    model: NDArray
    surface: Mesh
    agreement: float


@dataclass(frozen=True, eq=False)
class Posterior:
    r"""The sum :math:`\log p(I | M) + \log p(M)` of section VI-A, and its maximisation.

    Attributes
    ----------
    prior : ShapePrior
        The PGA.
    window : Window
        The grid of the image term.
    networks : sequence of dict
        Their weights.
    """

    prior: ShapePrior
    window: Window
    networks: Sequence[Weights]

    def _term(self, patch: NDArray, networks: Sequence[Weights], n_shifts: int = 1) -> ImageTerm:
        return ImageTerm(Image(log_odds(networks, patch, n_shifts), self.window.affine))

    def settle(self, image: Image, pose: NDArray) -> tuple[NDArray, NDArray, float]:
        """Improve a pose: look through the window, fit the modes, and move the window there.

        Parameters
        ----------
        image : Image
            The image.
        pose : array-like, shape=[4, 4]
            Where the mean is placed at first.

        Returns
        -------
        pose : array-like, shape=[4, 4]
            Where it lies on the object.
        profiles : array-like, shape=[n_depths, n_samples]
            The intensities across the roughly fitted boundary.
        consensus : float
            Dice between what the first and the last network see there.
        """
        prior, crop = self.prior, self.window.crop(image, pose)
        start = State(prior.template.rough_chart)
        for _ in range(MAX_LOOKS):
            patch = self.window.view(crop, pose)
            term = self._term(patch, self.networks[:1])
            state, _ = descend(start, prior.pga_precision, term, PLACING)
            change = pose_of(state.model, prior.mean)
            pose = pose @ change
            if np.linalg.norm(change - np.eye(4)) < SETTLED:
                break
        opinions = (each.odds.values > 0 for each in (term, self._term(patch, self.networks[-1:])))
        return pose, self.window.profiles(patch, state.surface), overlap(*opinions)

    def maximise(self, image: Image, pose: NDArray, prior: str, refine: bool) -> Estimate:
        """Fit the pose and the modes, then the single atoms, starting from the mean.

        Parameters
        ----------
        image : Image
            The image.
        pose : array-like, shape=[4, 4]
            Where the mean is placed: a result of :meth:`settle`.
        prior, refine
            See :class:`MRepSegmenter`.

        Returns
        -------
        estimate : Estimate
            The model.

        Raises
        ------
        ValueError
            If the model stays invalid.
        """
        shape, window = self.prior, self.window
        term = self._term(window.view(window.crop(image, pose), pose), self.networks, len(SHIFTS))
        plan = [(shape.pga_precision if prior == "pga" else shape.pose_precision, GLOBAL)]
        if prior == "none":
            plan.append((np.zeros_like(shape.pose_precision), LOCAL))
        elif prior == "pga" and refine:
            plan.append((shape.template.precision, LOCAL))
        for stiffness, care in ((1, 1), *RETRIES):
            state = State(shape.template.chart)
            for precision, stages in plan:
                stiffer = [(stiffness * factor, n_steps) for factor, n_steps in stages]
                state, _ = descend(state, precision, term, stiffer, care)
            model = placed(state.model, pose)
            surface = implied_surface(model, shape.lattice)
            if not (faults := find_faults(model, shape.lattice, surface)):
                seen = Mesh(transform(np.linalg.inv(pose), surface.vertices), surface.faces)
                return Estimate(model, surface, term.agreement(seen))
        raise ValueError(f"the model stays invalid ({faults[0]})")
