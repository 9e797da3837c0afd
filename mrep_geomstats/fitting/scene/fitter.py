"""The estimator that turns label maps into scenes and multi-figure objects."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.fitting.cloud import Cloud
from mrep_geomstats.fitting.cohort import choose_sample
from mrep_geomstats.fitting.fitter import (
    DEFAULT_LATTICE,
    Mirrors,
    MRepFitter,
    sides_of,
    stack_fits,
    successes,
)
from mrep_geomstats.fitting.jobs import Jobs, Progress
from mrep_geomstats.fitting.labels import Label, label_name
from mrep_geomstats.fitting.pose import find_pose
from mrep_geomstats.fitting.scene.frame import find_frame, sketch
from mrep_geomstats.fitting.scene.parts import Parts, read_parts
from mrep_geomstats.fitting.scene.subject import SceneFit, SceneTemplate, fit_scene
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.fitting.template import Template
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.layout import Figure, Layout


def _fit(template: SceneTemplate, case: Any, mirror: bool | None) -> SceneFit:
    return fit_scene(template, read_parts(case, template.layout), mirror)


def _sketched(case: Any, layout: Layout) -> tuple[Parts, NDArray]:
    parts = read_parts(case, layout)
    return parts, sketch(parts.figures)


def _turned(solid: Segmentation, frame: NDArray) -> Segmentation:
    return Segmentation(solid.mask, np.r_[frame.T @ solid.affine[:3], solid.affine[3:]])


class SceneFitter(TransformerMixin, BaseEstimator):
    """Fit several objects, or objects of several figures, to each label map of a cohort.

    Each scene is first matched as a whole to a typical one. That decides its side and how each
    object lies, even a round one. Then each figure is fitted as :class:`MRepFitter` does, and
    neighbouring objects give way to each other equally, until they do not overlap.

    A case is a label map in any form that :class:`MRepFitter` takes, or a mapping from each
    label to a mask or a mesh of its own.

    Parameters
    ----------
    labels : sequence of int or str
        Label of each figure, such as ``[17, 18]`` or ``["1+2", 3]``. Those that `protrusions` and
        `indentations` name may be left out, and all if there is a template.
    protrusions, indentations : mapping of label to label
        The parent of each figure that is hinged. An indentation's label marks the hollow.
    lattice : str, pair of int, or list of them
        For all figures, or one for each, which may be written ``"3x8,3x4"``. See
        :class:`MRepFitter`.
    template : SceneTemplate
        Template of an earlier study, to use instead of learning one.
    mirror, tolerance, n_jobs, progress
        See :class:`MRepFitter`. A scene is mirrored as a whole.

    Attributes
    ----------
    template_ : SceneTemplate
        What every fit starts from.
    layout_ : Layout
        Which atoms make up which figure. Each is named by its label.
    """

    def __init__(
        self,
        labels: Sequence[Label] = (),
        protrusions: Mapping[Any, Label] | None = None,
        indentations: Mapping[Any, Label] | None = None,
        lattice: LatticeLike | Sequence[LatticeLike] | None = None,
        template: SceneTemplate | None = None,
        mirror: str = "auto",
        tolerance: float = 0.06,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.labels = labels
        self.protrusions = protrusions
        self.indentations = indentations
        self.lattice = lattice
        self.template = template
        self.mirror = mirror
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.progress = progress

    def _fitters(self, count: int) -> list[MRepFitter]:
        given: Any = self.lattice.split(",") if isinstance(self.lattice, str) else self.lattice
        several = given is not None and not isinstance(given[0], int | np.integer)
        lattices = list(given) if several else [given]
        if len(lattices) not in (1, count):
            raise ValueError(f"Give one lattice, or one for each of the {count} labels.")
        options = self.mirror, self.tolerance, self.n_jobs, self.progress
        return [MRepFitter(x, None, None, *options) for x in lattices * (count // len(lattices))]

    def check_parameters(self) -> Layout:
        """Return the layout, with 3x8 for a lattice yet to be chosen; or say what is wrong."""
        cuts, bumps = (
            {label_name(child): label_name(parent) for child, parent in (hinges or {}).items()}
            for hinges in (self.indentations, self.protrusions)
        )
        names, parents = [label_name(label) for label in self.labels], bumps | cuts
        hinged = (name for child, parent in parents.items() for name in (parent, child))
        names += [name for name in dict.fromkeys(hinged) if name not in names]
        if self.template is not None and not names:
            return self.template.layout
        values = [value for name in names for value in name.split("+")]
        if len(names) < 2 or len(set(values)) < len(values) or cuts.keys() & bumps.keys():
            raise ValueError(f"A scene needs two labels or more, each used once; got {names}.")
        lattices = [x.check_parameters() or DEFAULT_LATTICE for x in self._fitters(len(names))]
        if self.template is not None and self.lattice is None:
            lattices = [figure.lattice for figure in self.template.layout.figures]
        pairs = zip(names, lattices, strict=False)
        layout = Layout(Figure(name, x, parents.get(name), name in cuts) for name, x in pairs)
        if self.template is not None and (layout, names) != (self.template.layout, layout.names):
            raise ValueError(
                f"The template has other figures: labels {self.template.layout.names} on "
                f"{self.template.layout}. Leave the labels out to take them from it."
            )
        return layout

    def fit(self, X: Sequence[Any], y: None = None, mirrored: Mirrors | None = None) -> Self:
        """Learn the templates. See :meth:`MRepFitter.fit`."""
        layout, mirrors = self.check_parameters(), sides_of(X, mirrored, self.mirror)
        self.template_ = self.template or self._learn(X, mirrors, layout)
        self.layout_ = self.template_.layout
        return self

    def _learn(self, X: Sequence[Any], mirrors: Mirrors, layout: Layout) -> SceneTemplate:
        jobs = Jobs(self.n_jobs, self.progress)
        read = successes(range(len(X)), jobs.map(_sketched, [(x, layout) for x in X], "Outlining"))
        volumes = [sum(solid.volume for solid in parts.objects) for parts, _ in read.values()]
        sample = np.take(list(read), choose_sample(volumes, [mirrors[i] for i in read])).tolist()
        subjects, sketches = zip(*(read[index] for index in sample), strict=True)
        sides = [mirrors[index] for index in sample]

        # The guide is the subject of the most typical proportions, of those whose side is stated.
        features = np.log([[x.volume for x in parts.figures] for parts in subjects])
        oddness = np.linalg.norm(features[:, None] - features, axis=-1).sum(axis=1).round(4)
        typical = int(np.lexsort((oddness, [side is None for side in sides]))[0])
        guide = sketches[typical] * [-1 if sides[typical] else 1, 1, 1]
        frames = np.array([find_frame(guide, *pair) for pair in zip(sketches, sides, strict=True)])
        votes = np.linalg.det(frames)
        if sides[typical] is None and votes.sum() + votes[0] / 2 < 0:
            guide, frames = guide * [-1, 1, 1], frames * [-1, 1, 1]

        templates = []
        for index, fitter in enumerate(self._fitters(len(layout.figures))):
            solids = [_turned(x.figures[index], f) for x, f in zip(subjects, frames, strict=True)]
            learned = fitter.set_params(mirror="never").fit(solids).template_
            if learned.orientation is None:
                data = find_pose(learned, Cloud(solids[typical]), mirror=False).data
                way = data.cloud.axes @ data.rotation
                learned = Template(learned.model, learned.lattice, learned.modes, way)
            templates.append(learned)
        pairs = zip(layout.figures, templates, strict=True)
        layout = Layout(figure._replace(lattice=own.lattice) for figure, own in pairs)
        return SceneTemplate(layout, guide, templates)

    def fit_each(
        self, X: Sequence[Any], mirrored: Mirrors | None = None
    ) -> Iterator[SceneFit | ValueError]:
        """Yield each case's fit, or the reason why it has none. See :meth:`MRepFitter.fit_each`."""
        check_is_fitted(self)
        pairs = zip(X, sides_of(X, mirrored, self.mirror), strict=True)
        cases = [(self.template_, *pair) for pair in pairs]
        return Jobs(self.n_jobs, self.progress).map(_fit, cases, "Fitting")

    def transform(self, X: Sequence[Any], mirrored: Mirrors | None = None) -> NDArray:
        """Fit cases, shape [n_samples, layout_.n_atoms, 10]. See :meth:`MRepFitter.transform`."""
        return stack_fits(self.fit_each(X, mirrored), self.layout_.n_atoms)

    def fit_transform(
        self, X: Sequence[Any], y: None = None, mirrored: Mirrors | None = None
    ) -> NDArray:
        """Call :meth:`fit`, then :meth:`transform`, with the same cases and sides."""
        return self.fit(X, mirrored=mirrored).transform(X, mirrored)
