"""Compactness, generalisation and specificity of PGA and of linear PCA."""

from collections.abc import Callable
from typing import NamedTuple

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.manifold import Manifold
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from mrep_geomstats.geometry import implied_boundary_points
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points, space_for
from mrep_geomstats.learning.permutation import Seed
from mrep_geomstats.learning.pga import PGA

Landmarks = Callable[[Array], Array]


class Curves(NamedTuple):
    """The quality of a model against its number of modes.

    All have the shape [n_modes].

    Attributes
    ----------
    n_modes : array-like
        1, 2, 3 and so on.
    compactness : array-like
        Share of the variance, in the model's own metric, that the modes hold.
    generalisation : array-like
        Mean distance of a point from its reconstruction by a model that has not seen it.
    specificity : array-like
        Mean distance from a random draw of the model to the nearest point of the data.
    """

    n_modes: NDArray
    compactness: NDArray
    generalisation: NDArray
    specificity: NDArray


class _Ruler:
    """Geodesic distance, or the root mean square distance between landmarks."""

    def __init__(self, space: Manifold, landmarks: Landmarks | None) -> None:
        self.metric, self.landmarks = space.metric, landmarks

    def _rows(self, X: Array) -> NDArray:
        assert self.landmarks is not None
        points = gs.to_numpy(self.landmarks(X))
        return points.reshape(len(X), -1) / np.sqrt(points[0].size / points.shape[-1])

    def between(self, X: Array, Y: Array) -> NDArray:
        if self.landmarks is None:
            return gs.to_numpy(self.metric.dist(X, Y))
        return np.linalg.norm(self._rows(X) - self._rows(Y), axis=1)

    def to_nearest(self, X: Array, Y: Array) -> NDArray:
        if self.landmarks is None:
            return np.min([self.between(X, point) for point in Y], axis=0)
        return pairwise_distances_argmin_min(self._rows(X), self._rows(Y))[1]


def model_curves(
    space: Manifold,
    X: Array,
    *,
    max_modes: int = 30,
    landmarks: Landmarks | None = None,
    n_folds: int = 10,
    n_draws: int = 200,
    rng: Seed = None,
) -> Curves:
    """Measure the compactness, generalisation and specificity of :class:`PGA`.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X : array-like, shape=[n_samples, *space.shape]
        At least three points. M-reps should be aligned first.
    max_modes : int
        Most modes to try.
        Optional, default: 30.
    landmarks : callable
        Takes points to landmarks [n_samples, ..., 3]. Errors are then root mean square distances
        between landmarks, which different spaces can share. By default they are geodesic.
        Optional, default: None.
    n_folds : int
        Runs of consecutive points that are left out in turn. At n_samples, one point each.
        Optional, default: 10.
    n_draws : int
        Number of normal draws for the specificity.
        Optional, default: 200.
    rng : numpy.random.Generator or int
        Source of randomness, or its seed.
        Optional, default: None.

    Returns
    -------
    curves : Curves
        The three curves.
    """
    X, _ = check_points(space, X)
    if len(X) < 3 or n_folds < 2 or min(max_modes, n_draws) < 1:
        raise ValueError("The curves need at least three points, two folds, a mode and a draw.")
    space, everyone = space_for(space, X), np.arange(len(X))
    whole, ruler = PGA(space).fit(X), _Ruler(space, landmarks)
    folds = np.array_split(everyone, min(n_folds, len(X)))
    counts = np.arange(1, min(max_modes, whole.n_components_, len(X) - len(folds[0]) - 1) + 1)
    if not len(counts):
        raise ValueError("A fold leaves a single point to learn from: use more folds.")

    def truncations(pga: PGA, scores: NDArray) -> list[Array]:
        axes = gs.to_numpy(pga.axes_)
        return [pga.chart_.inverse_transform(scores[:, :k] @ axes[:k]) for k in counts]

    errors = np.zeros(len(counts))
    for fold in folds:
        pga = PGA(space, len(counts)).fit(X[np.delete(everyone, fold)])
        rebuilt = truncations(pga, np.asarray(pga.transform(X[fold])))
        errors += [ruler.between(points, X[fold]).sum() for points in rebuilt]
    variances = gs.to_numpy(whole.explained_variance_)[: len(counts)]
    draws = np.random.default_rng(rng).normal(size=(n_draws, len(counts)))
    drawn = truncations(whole, draws * np.sqrt(variances))
    return Curves(
        counts,
        np.cumsum(gs.to_numpy(whole.explained_variance_ratio_))[: len(counts)],
        errors / len(X),
        np.array([ruler.to_nearest(points, X).mean() for points in drawn]),
    )


def compare_with_linear(
    space: Manifold,
    X: Array,
    *,
    landmarks: Landmarks = implied_boundary_points,
    rng: Seed = None,
    **options: int,
) -> dict[str, Curves]:
    """Measure PGA beside linear PCA of the boundary points.

    Both have the same folds and the same ruler.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X : array-like, shape=[n_samples, *space.shape]
        Aligned models.
    landmarks : callable
        Takes models to their boundary points. By default, the tips of the spokes.
        Optional, default: :func:`implied_boundary_points`.
    rng : numpy.random.Generator or int
        Source of randomness, or its seed.
        Optional, default: None.
    **options : dict
        See :func:`model_curves`.

    Returns
    -------
    curves : dict of Curves
        Under ``"PGA"`` and ``"linear PCA"``.
    """
    X, _ = check_points(space, X)
    points, seed = landmarks(X), int(np.random.default_rng(rng).integers(2**32))
    rows = gs.reshape(points, (len(X), -1))

    def unflatten(rows: Array) -> Array:
        return gs.reshape(rows, (len(rows), -1, points.shape[-1]))

    flat = Euclidean(rows.shape[1])
    return {
        "PGA": model_curves(space, X, landmarks=landmarks, rng=seed, **options),
        "linear PCA": model_curves(flat, rows, landmarks=unflatten, rng=seed, **options),
    }
