"""Teaching networks where the object is in the window."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from mrep_geomstats.fitting.jobs import Jobs, single_threaded
from mrep_geomstats.segmentation.image import Image
from mrep_geomstats.segmentation.network import Optimiser, Pass, Weights, initial_weights
from mrep_geomstats.segmentation.window import Window
from mrep_geomstats.surface.grids import affine_of, transform

N_NETWORKS = 2
RATE, WARM_UP, SHORT = 0.012, 20, 400  # a training of fewer steps than SHORT takes longer ones
LESSON = 300  # steps between two reports of progress
# Standard deviations of the window's misplacement, for an object of unit volume.
SHIFT, TURN, GROWTH, STRAIN = 0.07, 0.09, 0.04, 0.04
WARP, KNOTS = 0.06, (7, 5, 4)  # the same of a smooth deformation, at a grid of this many knots
# The most noise, in standard intensities, and the most blur, in voxels of the window.
NOISE, BLUR = 0.8, 0.9
SPOILT = 0.2  # share of the views with noise, with blur, and with a blank beyond the image


class Example(NamedTuple):
    """An image and its mask, cropped, and the pose of the mean shape on the object."""

    image: Image
    mask: Image
    pose: NDArray


def _draw(
    example: Example, window: Window, grid: NDArray, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """View an example from a slightly wrong pose, as another scanner might show it."""
    error = rng.choice([0.7, 1.6], p=[0.75, 0.25])
    linear = Rotation.from_rotvec(rng.normal(0, error * TURN, 3)).as_matrix()
    linear = linear @ (rng.lognormal(0, error * GROWTH) * np.eye(3) + rng.normal(0, STRAIN, (3, 3)))
    pose = example.pose @ affine_of(linear, rng.normal(0, error * SHIFT, 3))
    warp = rng.normal(0, rng.uniform(0, 1.5 * WARP), (3, *KNOTS))
    for n_knots, n_voxels in zip(KNOTS, window.shape, strict=True):
        distances = (_across(n_knots)[:, None] - _across(n_voxels)) * (n_knots - 1) / 2
        warp = np.tensordot(warp, np.cos(np.pi / 2 * distances.clip(-1, 1)) ** 2, (1, 0))
    points = transform(pose, grid + np.moveaxis(warp, 0, -1))

    noisy, blurred, blank = rng.random(3) < SPOILT
    values = example.image.values
    fill = rng.choice([values.min(), rng.choice(values.ravel())]) if blank else None
    patch = window.standardise(example.image.at(points, fill))
    if blurred:
        patch = ndimage.gaussian_filter(patch, rng.uniform(0, BLUR, 3))
    if noisy:
        patch += rng.uniform(0, NOISE) * rng.standard_normal(patch.shape, np.float32)
    ramp = sum(rng.normal(0, 0.15) * axis for axis in np.ix_(*map(_across, patch.shape)))
    patch = window.standardise(patch + rng.normal(0, 0.05) * patch**2 + ramp)
    patch = rng.lognormal(0, 0.1) * patch + rng.normal(0, 0.1)
    return patch.astype(np.float32), example.mask.at(points, 0.0)


def _across(n_voxels: int) -> NDArray:
    return np.linspace(-1, 1, n_voxels, dtype=np.float32)


class _Pupil:
    """A network in training, with all that the next step needs."""

    def __init__(
        self, window: Window, n_cases: int, n_steps: int, rng: np.random.Generator
    ) -> None:
        self.window, self.rng = window, rng
        self.optimiser = Optimiser(initial_weights(window.shape, rng))
        self.rate = RATE * max(1, np.sqrt(SHORT / n_steps))
        epochs = [rng.permutation(n_cases) for _ in range(0, n_steps, n_cases)]
        self.order = np.concatenate(epochs)[:n_steps].tolist()

    def learn(self, examples: Sequence[Example], steps: NDArray) -> Self:
        """Lower the cross-entropy between the network's output and the masks, one view a step."""
        grid = Image(self.window.near, self.window.affine).centres
        for step in steps.tolist():
            patch, truth = _draw(examples[self.order[step]], self.window, grid, self.rng)
            run = Pass(self.optimiser.weights, patch)
            # The clip keeps the slopes clear of denormal numbers, which are very slow.
            slopes = (expit(run.logits.clip(-15, 15)) - truth) / truth.size
            rate = self.rate * min((step + 1) / WARM_UP, 1 - step / len(self.order))
            self.optimiser.step(run.gradients(slopes), rate)
        return self


def train_networks(
    examples: Sequence[Example], window: Window, n_steps: int, seed: int | None, jobs: Jobs
) -> list[Weights]:
    """Train two networks side by side. The result does not depend on the number of processes.

    Parameters
    ----------
    examples : sequence of Example
        The training cases.
    window : Window
        The grid of the views.
    n_steps : int
        Number of views that each network sees.
    seed : int or None
        Fixes the first weights and the views.
    jobs : Jobs
        Runs the networks, and shows their progress.

    Returns
    -------
    networks : list of dict
        The weights of each.
    """
    streams = np.random.default_rng(seed).spawn(N_NETWORKS)
    pupils = [_Pupil(window, len(examples), n_steps, rng) for rng in streams]
    lessons = np.array_split(np.arange(n_steps), -(-n_steps // LESSON))
    shown = (
        jobs.progress(lessons, total=len(lessons), desc="Learning") if jobs.progress else lessons
    )
    for steps in shown:
        tasks = (delayed(single_threaded)(pupil.learn, examples, steps) for pupil in pupils)
        pupils = Parallel(jobs.n_jobs, max_nbytes=None)(tasks)
    return [pupil.optimiser.weights for pupil in pupils]
