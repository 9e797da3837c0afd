"""Checks on the input of the learners."""

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry import MReps
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry.atoms import check_atoms
from mrep_geomstats.geometry.medial_spaces import MedialSpace


class SpreadError(ValueError):
    """Corresponding spokes are too spread to have a unique mean.

    Parameters
    ----------
    message : str
        What is wrong.
    index : int
        Position of the worst point.
        Optional, default: 0.
    """

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


def is_medial(space: Manifold) -> bool:
    """Tell whether the points of a space are made of medial atoms."""
    return isinstance(space, MedialSpace)


def check_points(space: Manifold, X: Array) -> tuple[Array, bool]:
    """Return a batch of points of the space, and whether a single point was given."""
    if X is None or hasattr(X, "world_points"):
        found = "None" if X is None else "a cohort, whose array is its `points`"
        raise ValueError(f"Expected an array of points, got {found}.")
    if isinstance(X, list | tuple):
        for index, point in enumerate(X):
            if np.shape(point) != np.shape(X[0]):
                raise ValueError(
                    f"In model {index}: the shape is {np.shape(point)}, "
                    f"but model 0 has {np.shape(X[0])}."
                )
    X = X if gs.is_array(X) else gs.array(np.asarray(X))
    single = tuple(X.shape) == space.shape
    if not single and (tuple(X.shape[1:]) != space.shape or len(X) == 0):
        sizes = ", ".join(map(str, space.shape))
        atoms = f", that is {space.n_atoms} atoms a model" if isinstance(space, MReps) else ""
        raise ValueError(
            f"Expected points of shape [n_samples, {sizes}]{atoms}; got {tuple(X.shape)}."
        )
    X = X[None] if single else X
    if is_medial(space):
        return check_atoms(X, space.point_ndim, space.shape[-1]), single
    finite = np.isfinite(gs.to_numpy(X)).reshape(len(X), -1).all(axis=1)
    if not finite.all():
        raise ValueError(f"In point {finite.argmin()}: a value is NaN or infinite.")
    X = X if gs.is_complex(X) else gs.cast(X, gs.float64)
    belongs = gs.to_numpy(space.belongs(X, atol=1e-6))
    if not np.all(belongs):
        raise ValueError(f"Point {np.argmin(belongs)} is not on {type(space).__name__}.")
    return X, single


def space_for(space: Manifold, X: Array) -> Manifold:
    """Return the space, or a copy with the data's mean radii if it was given none."""
    return space if getattr(space, "has_mean_radii", True) else space.from_data(X)


def check_rows(X: Array, n_columns: int, what: str) -> tuple[Array, bool]:
    """Return a finite matrix with that many columns, and whether a single row was given."""
    X = gs.cast(gs.array(X), gs.float64)
    if X.ndim not in (1, 2) or X.shape[-1] != n_columns:
        raise ValueError(f"Expected {what} of shape [n, {n_columns}], got {tuple(X.shape)}.")
    if not gs.all(gs.abs(X) < float("inf")):
        raise ValueError(f"The {what} hold a value that is NaN or infinite.")
    return gs.to_ndarray(X, to_ndim=2), X.ndim == 1


def check_weights(weights: Array | None, n_samples: int) -> Array:
    """Return weights that sum to 1, equal by default."""
    if weights is None:
        return gs.ones(n_samples, dtype=gs.float64) / n_samples
    weights = gs.cast(gs.array(weights), gs.float64)
    if tuple(weights.shape) != (n_samples,):
        raise ValueError(f"Expected {n_samples} weights, got shape {tuple(weights.shape)}.")
    if not (gs.all(weights >= 0) and 0 < gs.sum(weights) < float("inf")):
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    return weights / gs.sum(weights)


def in_another_unit(sizes: ArrayLike, factor: float) -> NDArray:
    """Tell which sizes are off the median by more than a factor. A size of 0 is unknown."""
    values = np.array(sizes)
    typical = np.quantile(values[values > 0], 0.5, method="lower") if values.any() else 0
    return (values > 0) & ((values > factor * typical) | (factor * values < typical))
