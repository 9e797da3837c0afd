"""The fit of a scene's templates to one subject."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.case import Fit, dice, fit_case, measure_fit
from mrep_geomstats.fitting.chart import State
from mrep_geomstats.fitting.cloud import Attraction, Cloud
from mrep_geomstats.fitting.entries import nested, prefixed
from mrep_geomstats.fitting.optimiser import descend
from mrep_geomstats.fitting.pose import TRIAL_STAGES, Pose, match_rigidly
from mrep_geomstats.fitting.scene.contact import give_way, overlap, overlaps
from mrep_geomstats.fitting.scene.frame import find_frame, sketch
from mrep_geomstats.fitting.scene.parts import Parts
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.geometry import reflect
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.layout import Layout, lattice_from_arrays, lattice_to_arrays

#: Overlap, over the smaller object, that is aimed for, and that at which a subject fails.
AIM, MAX_OVERLAP = 0.002, 0.005
EFFORTS = 1, 3, 10, 30


@dataclass(frozen=True, eq=False)
class SceneTemplate:
    """What the subjects of a scene are fitted to, so that they correspond.

    Attributes
    ----------
    layout : Layout
        The figures, named by their labels.
    guide : array-like, shape=[n_figures, n_points, 3]
        Points on the boundaries of a typical subject, to which each scene is matched as a whole.
    templates : list of Template
        One for each figure, with the way in which it lies in the guide.
    """

    KIND = "scene_template"

    layout: Layout
    guide: NDArray
    templates: list[Template]

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        entries = {**lattice_to_arrays(self.layout), "guide": self.guide}
        for index, template in enumerate(self.templates):
            entries |= prefixed(f"{index}.", template.to_arrays())
        return entries

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Self:
        """Undo :meth:`to_arrays`."""
        each = (nested(f"{index}.", arrays) for index in range(len(arrays["guide"])))
        templates = list(map(Template.from_arrays, each))
        return cls(lattice_from_arrays(arrays), arrays["guide"], templates)


@dataclass(frozen=True, eq=False)
class SceneFit:
    """Valid m-reps of all figures of one subject, and how close they are.

    Attributes
    ----------
    figures : dict of Fit
        By name. A child is measured against its label continued past its parent's boundary.
    dice : dict of float
        Overlap of each object's closed surface with its labels, by the name of its root.
    overlap : float
        The largest volume that two objects share, over that of the smaller.
    mirrored : bool
        Whether the scene is a mirror image of the template.
    """

    figures: dict[str, Fit]
    dice: dict[str, float]
    overlap: float
    mirrored: bool

    @property
    def world_point(self) -> NDArray:
        """All atoms, where the objects are: shape [n_atoms, 10]."""
        return np.concatenate([fit.world_point for fit in self.figures.values()])

    @property
    def point(self) -> NDArray:
        """All atoms, with the template's handedness: the input to statistics."""
        return reflect(self.world_point) if self.mirrored else self.world_point


def _pose(template: Template, cloud: Cloud, frame: NDArray) -> Pose:
    """Place a template as it lies in the scene. A round object's own shape could not tell."""
    turn = (cloud.axes.T @ frame @ template.orientation)[None]
    centre = np.average(template.outline.points, axis=0, weights=template.outline.areas)
    turns, shifts, _ = match_rigidly(template.outline, cloud.at_most(120), turn, -turn @ centre)
    data = Attraction(cloud, turns[0], shifts[0])
    state, _ = descend(State(template.rough_chart), template.precision, data, TRIAL_STAGES)
    return Pose(data, state, np.inf)


def _separate(
    layout: Layout, models: list[NDArray], solids: list[Segmentation], clouds: list[Cloud]
) -> tuple[list[NDArray], list[Mesh], NDArray]:
    """Refit every figure between its neighbours, and then again those that still overlap."""
    names, surfaces = list(layout.objects), list(layout.surfaces(np.vstack(models)).values())
    neighbours, shares = ~np.eye(len(names), dtype=bool), np.zeros((1, 1))
    for effort in EFFORTS if names[1:] else ():
        meshes = layout.figure_surfaces(np.vstack(models))
        for members, near in zip(layout.objects.values(), neighbours, strict=True):
            others = [surfaces[other] for other in np.flatnonzero(near)]
            # A neighbour may lie in a hollow, which the parent's own figure fills.
            if others and not any(layout.figures[index].indentation for index in members):
                for i in members:
                    own = layout.figures[i].lattice, solids[i], clouds[i], meshes[i]
                    models[i] = give_way(models[i], *own, others, effort)
        surfaces = list(layout.surfaces(np.vstack(models)).values())
        shares = overlaps(surfaces)
        if not (neighbours := shares > AIM).any():
            break
    if shares.max() >= MAX_OVERLAP:
        first, second = (names[index] for index in np.argwhere(shares == shares.max())[0])
        raise ValueError(f"the fits of {first} and {second} still overlap by {shares.max():.1%}")
    return models, surfaces, shares


def fit_scene(template: SceneTemplate, parts: Parts, mirror: bool | None = None) -> SceneFit:
    """Fit all figures of one subject.

    Parameters
    ----------
    template : SceneTemplate
        Starts and priors.
    parts : Parts
        The subject's solids.
    mirror : bool or None
        Whether the scene is a mirror image of the template. None leaves that to its shape.

    Returns
    -------
    fit : SceneFit
        Valid figures, with objects that do not overlap and children that touch their parents.

    Raises
    ------
    ValueError
        If there is no such fit, naming the label.
    """
    layout, frame = template.layout, find_frame(template.guide, sketch(parts.figures), mirror)
    mirrored, clouds = bool(np.linalg.det(frame) < 0), [Cloud(solid) for solid in parts.figures]
    fits: dict[str, Fit] = {}
    each = zip(layout.names, template.templates, parts.figures, clouds, strict=True)
    for name, own, solid, cloud in each:
        try:
            fits[name] = fit_case(own, solid, mirror, _pose(own, cloud, frame))
        except ValueError as error:
            raise ValueError(f"for label {name}, {error}") from error

    models = [fit.world_point for fit in fits.values()]
    models, surfaces, shares = _separate(layout, models, parts.figures, clouds)
    meshes = dict(zip(layout.names, layout.figure_surfaces(np.vstack(models)), strict=True))
    for (name, lattice, parent, *_), model, solid in zip(
        layout.figures, models, parts.figures, strict=True
    ):
        if parent is not None and not overlap(meshes[name], meshes[parent]):
            raise ValueError(f"the fit of {name} does not reach that of its parent, {parent}")
        if model is not fits[name].world_point:
            fits[name] = measure_fit(
                model, lattice, meshes[name], solid, mirrored, fits[name].notes
            )
    scores = dict(zip(layout.objects, map(dice, surfaces, parts.objects), strict=True))
    return SceneFit(fits, scores, float(shares.max()), mirrored)
