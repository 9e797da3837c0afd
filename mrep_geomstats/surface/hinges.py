"""Child figures in the coordinates of their parents' surfaces."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry.medial_spaces import space_of
from mrep_geomstats.learning import IntrinsicMean, SpreadError
from mrep_geomstats.learning.procrustes import rigid_motion
from mrep_geomstats.surface.boundary import BASE_LEVEL
from mrep_geomstats.surface.layout import Figure, Layout
from mrep_geomstats.surface.mesh import Mesh
from mrep_geomstats.surface.placement import move

MAX_ITER = 200
KEPT_OVERLAP = 0.5  # share of the least overlap in the data that a generated child keeps


class _Hinge:
    """The way from the reference parent's surface to that of other models of the parent."""

    def __init__(self, reference: Mesh) -> None:
        self.points = reference.vertices
        self.log_areas = np.log(np.linalg.norm(reference.vertex_vectors, axis=1) + 1e-300)
        self.spacing = np.sqrt(np.exp(self.log_areas).max())

    def motion(self, child: NDArray, parent: Mesh) -> tuple[NDArray, NDArray]:
        """Find the rigid motion of the patch under a child that sits on the reference."""
        width = max(child[:, 3].mean(), self.spacing)
        nearness = -cdist(child[:, :3], self.points, "sqeuclidean") / (2 * width**2)
        weights = softmax(nearness + self.log_areas).sum(axis=0)
        return rigid_motion(self.points, parent.vertices, weights)

    def to_reference(self, child: NDArray, parent: Mesh) -> NDArray:
        """Find the child on the reference that :meth:`motion` takes to the given one."""
        foot = cdist(child[:, :3], parent.vertices).min(axis=0).argmin()
        carried = move(child, np.eye(3), self.points[foot] - parent.vertices[foot])
        for _ in range(MAX_ITER):
            rotation, shift = self.motion(carried, parent)
            before, carried = carried, move(child, rotation.T, -shift @ rotation)
            if np.abs(carried - before)[:, :3].max() < 1e-10 * child[:, 3].mean():
                return carried
        raise ValueError("its parent is too unlike the mean to say where the child is hinged")


def _reach(figure: Figure, child: NDArray, parent: Mesh) -> tuple[NDArray, NDArray]:
    """Measure how far a child reaches into its parent and out of it, and the ways to go farther."""
    points = figure.surface(child, BASE_LEVEL).vertices
    distances = parent.signed_distance(points)
    extremes, signs = [distances.argmin(), distances.argmax()], np.array([-1, 1])
    feet = cdist(points[extremes], parent.vertices).argmin(axis=1)
    return signs * distances[extremes], signs[:, None] * parent.normals[feet]


def _attached(figure: Figure, child: NDArray, parent: Mesh, least: NDArray) -> NDArray:
    """Shift a child until it reaches far enough into its parent; an indentation out of it too."""
    for _ in range(8):
        reach, ways = _reach(figure, child, parent)
        lack = (least - reach).clip(0) * [1, figure.indentation]
        if lack.max() <= 1e-3 * child[:, 3].mean():
            break
        child = move(child, np.eye(3), lack @ ways)
    return child


def _children(layout: Layout, size: int) -> Iterator[tuple[int, slice, Figure, slice]]:
    """List each child and its rows with its parent and the parent's rows, parents first."""
    slices = layout.slices(size)
    for members in layout.objects.values():
        for index in members[1:]:
            parent = layout.names.index(str(layout.figures[index].parent))
            yield index, slices[index], layout.figures[parent], slices[parent]


def attach_children(
    models: NDArray, layout: Layout, reference: NDArray, least_reach: NDArray
) -> NDArray:
    """Move children from a reference's figures to their own parents; see :class:`Hinges`."""
    attached = layout.check(models).copy()
    for index, rows, parent, parent_rows in _children(layout, attached.shape[-1]):
        hinge = _Hinge(parent.surface(reference[parent_rows], BASE_LEVEL))
        for at in np.ndindex(attached.shape[:-2]):
            model = attached[at]
            surface = parent.surface(model[parent_rows], BASE_LEVEL)
            child = move(model[rows], *hinge.motion(model[rows], surface))
            model[rows] = _attached(layout.figures[index], child, surface, least_reach[index])
    return attached


class Hinges(TransformerMixin, BaseEstimator):
    """Describe each child figure relative to the patch of its parent that it is hinged on.

    The surfaces of a figure share their vertices, which are the parent's own coordinates. A
    child's hinge is the patch under it, weighted by a Gaussian as wide as the child's mean
    radius. :meth:`transform` moves each child rigidly, with that patch, from its own parent to
    the mean parent. What is left of its variation is its own: sliding, swinging and shape.
    The result is again a point of ``MReps`` or ``SReps``, for any learner.

    :meth:`inverse_transform` moves children back, so that they follow when their parents bend.
    A child that would overlap its parent by less than half of the least overlap in the data is
    shifted along the parent's normal until it does, so generated children stay attached.

    Parameters
    ----------
    layout : Layout
        The figures. Without children, nothing is changed.

    Attributes
    ----------
    mean_ : array-like, shape=[n_atoms, 10] or [n_spokes, 7]
        Intrinsic mean of the transformed models, with each child on its mean parent.
    least_reach_ : array-like, shape=[n_figures, 2]
        How far a generated child must reach into its parent and, if it indents, out of it.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, X: NDArray, y: None = None) -> Self:
        """Find the mean of aligned models [n_samples, n_atoms, 10], or of s-reps."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: NDArray, y: None = None) -> NDArray:
        """Find the mean of aligned models, and return them with their children moved onto it."""
        X, figures = self.layout.check(X), self.layout.figures
        if X.ndim != 3:
            raise ValueError(f"Expected a cohort, with three axes; got the shape {X.shape}.")
        carried, slices = X.copy(), self.layout.slices(X.shape[-1])
        self.mean_, self.least_reach_ = np.empty(X.shape[1:]), np.zeros((len(figures), 2))

        def average(rows: slice) -> None:
            part = carried[:, rows]
            self.mean_[rows] = IntrinsicMean(space_of(part)).fit(part).estimate_

        for root, *_ in self.layout.objects.values():
            average(slices[root])
        for index, rows, parent, parent_rows in _children(self.layout, X.shape[-1]):
            carried[:, rows] = self._carry(X, rows, parent, parent_rows)
            average(rows)
            reaches = [
                _reach(figures[index], x[rows], parent.surface(x[parent_rows], BASE_LEVEL))[0]
                for x in X
            ]
            least = np.min(reaches, axis=0)
            self.least_reach_[index] = np.minimum(least, KEPT_OVERLAP * least)
        return carried

    def _carry(self, X: NDArray, rows: slice, parent: Figure, parent_rows: slice) -> NDArray:
        hinge, children = _Hinge(parent.surface(self.mean_[parent_rows], BASE_LEVEL)), []
        for number, model in enumerate(X):
            try:
                surface = parent.surface(model[parent_rows], BASE_LEVEL)
                children.append(hinge.to_reference(model[rows], surface))
            except ValueError as error:
                raise SpreadError(f"In model {number}: {error}.", number) from error
        return np.array(children)

    def transform(self, X: NDArray) -> NDArray:
        """Move the children of aligned models [..., n_atoms, 10] onto the mean's figures."""
        check_is_fitted(self)
        X = self.layout.check(X)
        models = X.reshape(-1, *self.mean_.shape)
        carried = models.copy()
        for _, rows, parent, parent_rows in _children(self.layout, X.shape[-1]):
            carried[:, rows] = self._carry(models, rows, parent, parent_rows)
        return carried.reshape(X.shape)

    def inverse_transform(self, X: NDArray) -> NDArray:
        """Move the children of models [..., n_atoms, 10] from the mean's figures to their own."""
        check_is_fitted(self)
        return attach_children(X, self.layout, self.mean_, self.least_reach_)
