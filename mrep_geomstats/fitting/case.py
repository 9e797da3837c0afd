"""The fit of a template to one object, and its quality."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.cloud import Attraction, Cloud, Samples
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.fitting.pose import Pose, find_pose
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.geometry import reflect
from mrep_geomstats.surface import Lattice, Mesh, find_faults, implied_surface, rasterise
from mrep_geomstats.surface.grids import indices_of

STAGES = (2, 3), (1, 4)
# If a fit is not valid: the factors on its stiffness and on the validity penalties, in turn.
RETRIES = (1, 10), (4, 10), (16, 30), (64, 100), (512, 100)
MIN_DICE = 0.8
CLEAR_MARGIN = 1.1
DOUBTFUL_POSE = "another pose fits almost as well"


@dataclass(frozen=True, eq=False)
class Fit:
    """A valid m-rep of one object, and how close it is. Lengths are in world units.

    Attributes
    ----------
    world_point : array-like, shape=[n_atoms, 10]
        The model, where the object is.
    mirrored : bool
        Whether the object is a mirror image of the template.
    dice : float
        Overlap of the model with the object, on the object's voxels.
    mean_distance : float
        Mean distance from the model's surface to the object's boundary.
    symmetric_distance : float
        Average of that and the mean distance the other way.
    max_distance : float
        Largest distance either way.
    volume : float
        The object's volume.
    notes : tuple of str
        What was done to the input and to the fit.
    """

    world_point: NDArray
    mirrored: bool
    dice: float
    mean_distance: float
    symmetric_distance: float
    max_distance: float
    volume: float
    notes: tuple[str, ...]

    @property
    def point(self) -> NDArray:
        """The model with the template's handedness: the input to statistics."""
        return reflect(self.world_point) if self.mirrored else self.world_point


def refine(
    template: Template, state: State, data: Attraction, stiffness: float = 1, care: float = 1
) -> tuple[State, float]:
    """Finish a rough fit, under the template's prior."""
    # A finer lattice has farther to go from the smooth start.
    factors = STAGES if template.lattice.n_atoms < 40 else (*STAGES, STAGES[-1])
    stages = [(stiffness * factor, n_steps) for factor, n_steps in factors]
    return descend(State(template.chart, state.coordinates), template.precision, data, stages, care)


def dice(surface: Mesh, segmentation: Segmentation) -> float:
    """Compute 2 |A and B| / (|A| + |B|), counting voxels beyond the object's crop too."""
    mask, affine = segmentation.mask, segmentation.affine
    indices = indices_of(affine, surface.vertices).T
    beyond = np.c_[-indices.min(axis=1), indices.max(axis=1) + 1 - mask.shape]
    margins = np.ceil(beyond.clip(0, max(mask.shape))).astype(int)
    mask, affine = np.pad(mask, margins), affine.copy()
    affine[:3, 3] -= affine[:3, :3] @ margins[:, 0]
    inside = rasterise(surface, mask.shape, affine)
    return 2 * np.count_nonzero(inside & mask) / (np.count_nonzero(inside) + np.count_nonzero(mask))


def _distances(source: Mesh, target: Mesh) -> tuple[float, float]:
    """Return the mean, by area, and the largest distance from vertices spread over a mesh."""
    points, _, areas = Samples.of(source)
    kept = np.random.default_rng(0).permutation(len(points))[:1000]
    distances = np.abs(target.signed_distance(points[kept]))
    return float(np.average(distances, weights=areas[kept])), float(distances.max())


def fit_case(
    template: Template,
    segmentation: Segmentation,
    mirror: bool | None = None,
    pose: Pose | None = None,
) -> Fit:
    """Fit a template to one object.

    Parameters
    ----------
    template : Template
        Start and prior.
    segmentation : Segmentation
        The object.
    mirror : bool or None
        Whether it is a mirror image of the template. None leaves that to its shape.
    pose : Pose
        Where the template lies in the object, if that is known.

    Returns
    -------
    fit : Fit
        A valid model, with its quality.

    Raises
    ------
    ValueError
        If the fit stays invalid, or its Dice stays under 0.8.
    """
    lattice = template.lattice
    data, state, margin = pose or find_pose(template, Cloud(segmentation), mirror)
    notes = list(segmentation.notes)
    if data.mirrored:
        notes.append("mirrored" if mirror is None else "mirrored as asked")
    if margin < CLEAR_MARGIN:
        notes.append(DOUBTFUL_POSE)

    for stiffness, care in ((1, 1), *RETRIES):
        if stiffness > 1:
            restart = (30 * stiffness, 3), (6 * stiffness, 3)
            state, _ = descend(State(template.chart), template.precision, data, restart, care)
        state, _ = refine(template, state, data, stiffness, care)
        model = data.to_world(state.model)
        surface = implied_surface(model, lattice)
        if not (faults := find_faults(model, lattice, surface)):
            break
    else:
        raise ValueError(f"the fit stays invalid ({faults[0]})")
    if care > 1:
        notes.append("stiffened to stay valid")
    return measure_fit(model, lattice, surface, segmentation, data.mirrored, notes)


def measure_fit(
    model: NDArray,
    lattice: Lattice,
    surface: Mesh,
    segmentation: Segmentation,
    mirrored: bool,
    notes: Sequence[str],
) -> Fit:
    """Measure a valid model's surface against its object, and refuse it if it is poor."""
    overlap = dice(surface, segmentation)
    if overlap < MIN_DICE:
        raise ValueError(
            f"the fit stays poor (Dice {overlap:.2f}): the object is unlike the template, "
            f"or needs a finer lattice than {lattice}"
        )
    outward, farthest_out = _distances(surface, segmentation.boundary)
    inward, farthest_in = _distances(segmentation.boundary, surface)
    return Fit(
        world_point=model,
        mirrored=mirrored,
        dice=overlap,
        mean_distance=outward,
        symmetric_distance=(outward + inward) / 2,
        max_distance=max(farthest_out, farthest_in),
        volume=segmentation.volume,
        notes=tuple(notes),
    )
