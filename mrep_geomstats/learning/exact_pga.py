"""Principal geodesic analysis as equations (10) and (11) define it."""

import warnings

import geomstats.backend as gs
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.learning.pga import PGA, principal_axes
from mrep_geomstats.learning.projection import Projector

# Directions tried between the two leading tangent modes, since the variance can have two maxima.
_FAN = np.linspace(0, np.pi, 12, endpoint=False)


def _sum_of_squares(projector: Projector, axes: NDArray) -> float:
    return float(np.sum(projector.coefficients(axes, warn=False) ** 2))


def _across(vectors: NDArray, axes: NDArray) -> NDArray:
    return vectors - vectors @ axes.T @ axes


def _climb(
    projector: Projector, axes: NDArray, start: NDArray, unit: float
) -> tuple[float, NDArray]:
    """Maximise the projected variance over unit vectors orthogonal to the axes."""

    def loss(free: NDArray) -> tuple[float, NDArray]:
        length = np.linalg.norm(_across(free, axes))
        extended = np.vstack([axes, _across(free, axes) / length])
        variance, gradient = projector.variance_and_gradient(extended)
        return -variance / unit, -_across(gradient, extended) / (length * unit)

    options = {"ftol": 1e-13, "gtol": 1e-6, "maxiter": 200, "maxls": 8}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    if np.linalg.norm(found.jac) > 1e-3:
        warnings.warn(
            f"Mode {len(axes) + 1} did not converge: the points may be too spread to have unique "
            "projections.",
            ConvergenceWarning,
            stacklevel=2,
        )
    axis = _across(found.x, axes)
    return -found.fun, axis / np.linalg.norm(axis)


def _next_axis(projector: Projector, axes: NDArray, tangent_axes: NDArray) -> NDArray:
    """Solve equation (11), from each peak on a fan of the leading directions that are left."""
    sums, leading = principal_axes(_across(projector.targets, axes))
    n_samples, dim = projector.targets.shape
    least = 1e-12 * n_samples * projector.scale**2
    if sums[0] <= least or len(axes) == dim - 1:  # nothing is left to choose
        rest = _across(tangent_axes, axes)
        return max(rest, key=np.linalg.norm) / np.linalg.norm(rest, axis=1).max()
    starts = leading[:1]
    if len(sums) > 1 and sums[1] > least:
        fan = np.c_[np.cos(_FAN), np.sin(_FAN)] @ leading[:2]
        values = np.array([_sum_of_squares(projector, np.vstack([axes, axis])) for axis in fan])
        peaks = (values >= np.roll(values, 1)) & (values >= np.roll(values, -1))
        starts = fan[peaks][np.argsort(-values[peaks])[:3]]
    climbs = [_climb(projector, axes, start, sums[0] / n_samples) for start in starts]
    return max(climbs, key=lambda climb: climb[0])[1]


class ExactPGA(PGA):
    r"""Nested geodesic submanifolds that keep the most of the projected variance.

    .. math:: v_k = \arg\max_{|v| = 1} \sum_i |Log_\mu(\pi_H(x_i))|^2, \qquad
        H = Exp_\mu(span(v_1, \dots, v_{k-1}, v))

    Each mode is found by L-BFGS, with the gradient of the projections from the implicit function
    theorem. It needs no automatic differentiation. The cost grows with the number of modes, so ask
    for those that you need. It has the attributes of :class:`PGA`, with
    `explained_variance_` the projected variance that each mode adds, and these as well.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    n_components : int or float
        Number of modes or, between 0 and 1, the share of the variance that they must hold.
        Optional, default: None.
    ddof : int
        0 divides by N, and 1 by N - 1.
        Optional, default: 0.

    Attributes
    ----------
    tangent_variance_ : array-like, shape=[n_components_]
        Projected variance that each mode of :class:`PGA` adds, measured in the same exact way.
    tangent_angles_ : array-like, shape=[n_components_]
        Angle in radians between each mode and that of :class:`PGA`.
    tangent_errors_ : array-like, shape=[n_samples]
        Distance between each point's scores and their approximation by equation (9).

    Examples
    --------
    >>> from geomstats.geometry.hypersphere import Hypersphere
    >>> points = gs.array([[0.6, 0, 0.8], [0, 0.8, 0.6], [-0.8, 0, 0.6], [0, 0, 1]])
    >>> pga = ExactPGA(Hypersphere(2), n_components=1).fit(points)
    >>> bool(pga.explained_variance_[0] > pga.tangent_variance_[0])
    True
    """

    def _projector(self, coordinates: NDArray) -> Projector:
        return Projector(self.space_, self.base_point_, self.chart_.frame_, coordinates)

    def _decompose(self, coordinates: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        sums, tangent_axes = principal_axes(coordinates)
        projector, total = self._projector(coordinates), sums.sum() or 1.0
        most, share = self._n_kept(sums / total), np.inf
        if self.n_components is not None and self.n_components < 1:
            most, share = len(sums), self.n_components

        axes, exact, tangent = tangent_axes[:0], [0.0], [0.0]
        while len(axes) < most and exact[-1] < share * total:
            axes = np.vstack([axes, _next_axis(projector, axes, tangent_axes)])
            scores = projector.coefficients(axes)
            exact.append(float(np.sum(scores**2)))
            tangent.append(_sum_of_squares(projector, tangent_axes[: len(axes)]))

        cosines = np.abs(np.vecdot(axes, tangent_axes[: len(axes)]))
        self.tangent_variance_ = gs.array(np.diff(tangent) / (len(coordinates) - self.ddof))
        self.tangent_angles_ = gs.array(np.arccos(cosines.clip(max=1)))
        self.tangent_errors_ = gs.array(np.linalg.norm(scores - coordinates @ axes.T, axis=1))
        return axes, scores, np.diff(exact)

    def transform(self, X: Array) -> Array:
        r"""Compute the scores of the nearest points :math:`Exp_\mu(\sum_k \alpha_k v_k)`.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            Points, or a single point.

        Returns
        -------
        scores : array-like, shape=[n_samples, n_components_]
            Scores in units of distance, without the first axis for a single point.
        """
        check_is_fitted(self)
        coordinates = gs.to_numpy(self.chart_.transform(X))
        scores = self._projector(np.atleast_2d(coordinates)).coefficients(gs.to_numpy(self.axes_))
        return gs.from_numpy(scores[0] if coordinates.ndim == 1 else scores)
