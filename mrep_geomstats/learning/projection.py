r"""Projection on a geodesic submanifold, section IV-C.

In orthonormal coordinates w at the base point, all that is needed of the space is the gradient of

.. math:: g_i(w) = \tfrac12 d(x_i, Exp(w))^2.

It is analytic on medial and flat spaces, and a central difference elsewhere, so no backend has to
differentiate anything.
"""

import warnings
from collections.abc import Callable

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning._validation import check_points, space_for
from mrep_geomstats.learning.frames import Frame, tangent_frame
from mrep_geomstats.learning.intrinsic_mean import logs_of

_MAX_STEPS = 100


def _on_sphere(vectors: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return t^2, sin(t) / t and cos(t) for tangent vectors [2, ...] of length t."""
    squared = np.maximum(vectors[0] ** 2 + vectors[1] ** 2, 1e-30)
    angle = np.sqrt(squared)
    return squared, np.sin(angle) / angle, np.cos(angle)


class Projector:
    """Projects fixed points on any geodesic submanifold through the base point.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    base_point : array-like, shape=[*space.shape]
        Where the submanifolds are geodesic.
    frame : Frame
        Orthonormal frame there.
    targets : array-like, shape=[n, dim]
        Coordinates of the logarithms of the points.
    """

    def __init__(self, space: Manifold, base_point: Array, frame: Frame, targets: NDArray) -> None:
        self.space, self.base_point, self.frame, self.targets = space, base_point, frame, targets
        self.scale = float(np.sqrt(np.mean(np.sum(targets**2, axis=1)))) or 1.0
        self.analytic = hasattr(frame, "spheres")
        self.tolerance = 1e-10 if self.analytic else 1e-8
        if hasattr(frame, "spheres"):
            self.pairs, self.radii = frame.spheres[0].T, frame.spheres[1][:, None]
            turns = targets.T[self.pairs] / self.radii
            _, sinc, self.heights = _on_sphere(turns)
            self.planar = sinc * turns
        else:
            self.points = self._exp(targets)

    def _exp(self, coordinates: NDArray) -> Array:
        vectors = self.frame.vectors(gs.from_numpy(coordinates))
        return gs.reshape(self.space.metric.exp(vectors, self.base_point), vectors.shape)

    def _analytic_gradient(self, places: NDArray) -> NDArray:
        """Differentiate half the squared angle between each target and (sinc|p| p, cos|p|)."""
        gradient, turns = (places - self.targets).T, places.T[self.pairs] / self.radii
        squared, sinc, cos = _on_sphere(turns)
        along = turns[0] * self.planar[0] + turns[1] * self.planar[1]
        cosine = (sinc * along + cos * self.heights).clip(-1 + 1e-12, 1 - 1e-15)
        rise = sinc * self.planar + turns * (along * (cos - sinc) / squared - sinc * self.heights)
        stretch = np.arccos(cosine) / np.sqrt((1 - cosine) * (1 + cosine))
        gradient[self.pairs] = -self.radii * stretch * rise
        return gradient.T

    def gradient(self, places: NDArray, axes: NDArray | None = None) -> NDArray:
        """Compute each g_i's gradient at its place [n, dim], or along axes [k, dim]."""
        if self.analytic:
            gradient = self._analytic_gradient(places)
            return gradient if axes is None else gradient @ axes.T
        step, squared_dist = 1e-4 * self.scale, self.space.metric.squared_dist
        slopes = [
            squared_dist(self._exp(places + shift), self.points)
            - squared_dist(self._exp(places - shift), self.points)
            for shift in step * (np.eye(places.shape[1]) if axes is None else axes)
        ]
        return gs.to_numpy(gs.stack(slopes)).reshape(-1, len(places)).T / (4 * step)

    def hessian_times(
        self, places: NDArray, vectors: NDArray, axes: NDArray | None = None
    ) -> NDArray:
        """Compute the change of :meth:`gradient` along one vector for each point."""
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        step = (1e-5 if self.analytic else 1e-3) * self.scale / np.maximum(lengths, 1e-100)
        ahead, behind = (self.gradient(places + s * step * vectors, axes) for s in (1, -1))
        return (ahead - behind) / (2 * step)

    def _solve(
        self, residual: Callable[[NDArray], NDArray], start: NDArray, tolerance: float
    ) -> tuple[NDArray, float]:
        """Find each row's zero of a gradient, by Barzilai-Borwein steps; and the error left."""
        rows, slopes, rates = start, residual(start), np.ones(len(start))
        for _ in range(_MAX_STEPS):
            sizes = np.linalg.norm(slopes, axis=1) / self.scale
            if sizes.max() <= tolerance:
                break
            limited = np.minimum(rates, 0.5 / np.maximum(sizes, 1e-300)) * (sizes > tolerance)
            steps = -limited[:, None] * slopes
            rows, previous = rows + steps, slopes
            slopes = residual(rows)
            curvatures = np.vecdot(steps, slopes - previous)
            convex = curvatures > 0
            rates = np.where(convex, np.vecdot(steps, steps) / np.where(convex, curvatures, 1), 2.0)
        return rows, float(np.linalg.norm(slopes, axis=1).max() / self.scale)

    def coefficients(self, axes: NDArray, warn: bool = True) -> NDArray:
        """Find the a_i [n, k] that minimise g_i(a_i @ axes), starting from equation (9)."""
        start = self.targets @ axes.T
        found, error = self._solve(lambda a: self.gradient(a @ axes, axes), start, self.tolerance)
        if warn and error > 1e-6:
            warnings.warn(
                "A projection did not converge: the points may lie too far from the submanifold.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return found

    def variance_and_gradient(self, axes: NDArray) -> tuple[float, NDArray]:
        r"""Compute the mean of :math:`|a_i|^2`, and its gradient in the last axis.

        The a_i keep :math:`V \nabla g_i = 0` as the axes V move. So, with H the Hessian of g and
        :math:`V H V^T b = a`, the gradient is the mean of :math:`-2 (b_k \nabla g + a_k H V^T b)`.
        """
        a = self.coefficients(axes, warn=False)
        places = a @ axes
        b, _ = self._solve(
            lambda b: self.hessian_times(places, b @ axes, axes) - a, a, 100 * self.tolerance
        )
        pull = b[:, -1] @ self.gradient(places) + a[:, -1] @ self.hessian_times(places, b @ axes)
        return float(np.vdot(a, a)) / len(a), -2 * pull / len(a)


def project(
    space: Manifold, X: Array, base_point: Array, tangent_vecs: Array, exact: bool = True
) -> Array:
    r"""Project points on a geodesic submanifold.

    The submanifold is :math:`H = Exp_p(span(v_1, \dots, v_k))`.

    .. math:: \pi_H(x) = \arg\min_{y \in H} d(x, y)^2
        \approx Exp_p\left(\sum_j \langle v_j, Log_p(x) \rangle v_j\right)

    The exact projection is the local minimum reached from the approximation, equation (9). It
    is the global one for points near p.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    X : array-like, shape=[n_samples, *space.shape]
        Points, or a single point.
    base_point : array-like, shape=[*space.shape]
        The point p.
    tangent_vecs : array-like, shape=[k, *space.shape]
        Independent tangent vectors at p, or a single one. They need not be orthonormal.
    exact : bool
        If False, use equation (9).
        Optional, default: True.

    Returns
    -------
    projected : array-like, same shape as X
        Points of H.

    Examples
    --------
    >>> from geomstats.geometry.hypersphere import Hypersphere
    >>> point, pole, east = gs.array([[0.48, 0.6, 0.64], [0, 0, 1], [1, 0, 0]])
    >>> project(Hypersphere(2), point, pole, east).round(6)
    array([0.6, 0. , 0.8])
    """
    (X, single), base_point = check_points(space, X), check_points(space, base_point)[0][0]
    space = space_for(space, X)
    frame, vectors = tangent_frame(space, base_point), gs.array(tangent_vecs)
    if tuple(vectors.shape[-space.point_ndim :]) != space.shape:
        raise ValueError(f"Expected tangent vectors of shape {space.shape}, got {vectors.shape}.")
    span = gs.to_numpy(frame.coordinates(gs.reshape(vectors, (-1, *space.shape))))
    if np.linalg.matrix_rank(span) < len(span):
        raise ValueError("The tangent vectors are not independent.")
    axes = np.linalg.qr(span.T)[0].T
    targets = np.vstack([gs.to_numpy(frame.coordinates(v)) for v in logs_of(space, X, base_point)])
    projector = Projector(space, base_point, frame, targets)
    points = projector._exp((projector.coefficients(axes) if exact else targets @ axes.T) @ axes)
    return points[0] if single else points
