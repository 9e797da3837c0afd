"""A metric on solid shapes in which no geodesic ever intersects itself."""

import numbers
import warnings
from collections.abc import Callable
from typing import Any

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from geomstats.geometry.riemannian_metric import RiemannianMetric
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import SuperLU, spsolve_triangular
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry._solids import geodesics
from mrep_geomstats.geometry._solids.geodesics import Geodesic, NoValidPathError
from mrep_geomstats.geometry._solids.lift import Lift, Lifted

__all__ = ["Geodesic", "NoValidPathError", "SolidMetric"]


class _CholeskyFrame:
    """Orthonormal coordinates R v, from the sparse factor R of the metric matrix R^T R."""

    def __init__(self, factors: SuperLU, shape: tuple[int, ...]) -> None:
        self._factor = sparse.csr_array(
            sparse.diags_array(factors.U.diagonal() ** -0.5) @ factors.U
        )
        self._order, self._shape = factors.perm_c.copy(), shape

    def coordinates(self, tangent_vecs: Array) -> Array:
        """Take tangent vectors [n, *shape] to their coordinates [n, dim]."""
        flat = np.asarray(tangent_vecs).reshape(len(tangent_vecs), -1)
        return gs.array(flat[:, self._order.argsort()] @ self._factor.T)

    def vectors(self, coordinates: Array) -> Array:
        """Take coordinates [n, dim] to their tangent vectors [n, *shape]."""
        solved = spsolve_triangular(self._factor, np.asarray(coordinates).T, lower=False)
        return gs.array(solved[self._order].T.reshape(-1, *self._shape))


class SolidMetric(RiemannianMetric):
    r"""The flat metric, pulled back by a map that is infinite at invalid shapes.

    .. math::
        ds^2 = \sum_i m_i |dx_i|^2
            + \ell^2 w_v \sum_c m_c (d \log V_c)^2
            + \ell^2 w_s \sum_e m_e (d \log l_e)^2
            + L^2 w_r \frac{1}{n} \sum_b (d \rho_b)^2

    The sums run over the vertices, the volumes of the cells, the lengths of the edges, and the
    repulsion that each of the n elements of the boundary feels from the others. The m are
    shares of the reference solid. L is its size, the root mean square distance from its centre,
    and :math:`\ell = L^2 \, area / volume`. So the weights have no unit, and a distance is a
    length: a translation moves a shape by its own length.

    Geodesics are computed at equal steps of time and joined by a cubic spline, which is proved
    valid at all times. They are shortest among the paths near them. The solvers are sparse and
    run in SciPy, so automatic differentiation does not pass through this metric.

    Parameters
    ----------
    space : SolidShapes
        Space to equip.
    volume_weight, stretch_weight, repulsion_weight : float
        The weights :math:`w_v, w_s, w_r`, all positive.
        Optional, default: 1.0.
    reach : float
        Distance within which the boundary repels itself, as a share of L. In 3-D it is at
        most twice the mean length of the edges of the boundary.
        Optional, default: 0.15.
    n_steps : int
        Steps of a geodesic, from 2 to 1,024. They are halved, up to three times, if a path
        needs that to be valid or to keep its speed, and at least twice if it nears contact.
        Optional, default: 16.
    speed_tolerance : float
        Largest relative error of the speed. A ``ConvergenceWarning`` says if it is missed.
        Optional, default: 0.02.

    Attributes
    ----------
    log_tolerance : float
        Relative accuracy of `log`, to which the learners find a mean.
    """

    log_tolerance = 1e-3
    _lift: Lift
    _resolution: geodesics.Resolution

    def __init__(
        self,
        space: Manifold,
        volume_weight: float = 1.0,
        stretch_weight: float = 1.0,
        repulsion_weight: float = 1.0,
        reach: float = 0.15,
        n_steps: int = 16,
        speed_tolerance: float = 0.02,
    ) -> None:
        super().__init__(space)
        weights = volume_weight, stretch_weight, repulsion_weight, reach
        if not (all(0 < weight < np.inf for weight in weights) and speed_tolerance > 0):
            raise ValueError("The weights, the reach and the speed tolerance must be positive.")
        if not (isinstance(n_steps, numbers.Integral) and 2 <= n_steps <= 1024):
            raise ValueError(f"n_steps must be a whole number from 2 to 1024, got {n_steps!r}.")
        self._resolution = geodesics.Resolution(n_steps, speed_tolerance)
        self._lift = Lift(space.mesh, *weights)

    def _lifted(self, base_point: Array) -> Lifted:
        return self._lift(self._space.check_point(base_point, "The base point")[None])

    def _check_vectors(self, vectors: Array) -> NDArray:
        vectors = np.asarray(vectors, dtype=float)
        if vectors.shape[-2:] != self._space.shape or not np.isfinite(vectors).all():
            raise ValueError(
                f"A tangent vector is finite and has shape {self._space.shape}; "
                f"got shape {vectors.shape}."
            )
        return vectors

    @staticmethod
    def _each(function: Callable[..., Any], *arrays: Array) -> Array:
        """Apply a function of single shapes along the broadcast leading axes."""
        batch = np.broadcast_shapes(*(np.shape(array)[:-2] for array in arrays))
        full = [np.broadcast_to(array, batch + np.shape(array)[-2:]) for array in arrays]
        results = np.array([function(*(a[index] for a in full)) for index in np.ndindex(batch)])
        return gs.array(results.reshape(batch + results.shape[1:]))

    def _checked(self, geodesic: Geodesic) -> Geodesic:
        if geodesic.unevenness > self._resolution.tolerance:
            warnings.warn(
                f"The path is valid, but with {len(geodesic.frames) - 1} steps its speed is off "
                f"by up to {geodesic.unevenness:.1%}. Raise n_steps.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return geodesic

    def connect(self, initial_point: Array, end_point: Array) -> Geodesic:
        """Find the geodesic between two shapes, with its velocities and length.

        Parameters
        ----------
        initial_point, end_point : array-like, shape=[n_vertices, 2 or 3]
            Valid shapes.

        Returns
        -------
        geodesic : Geodesic
            A path that is valid at every time from 0 to 1.

        Raises
        ------
        ValueError
            If an end is not valid. It is a ``NoValidPathError`` if no valid path is found.
        """
        start = self._space.check_point(initial_point, "The initial point")
        end = self._space.check_point(end_point, "The end point")
        return self._checked(geodesics.connect(self._lift, start, end, self._resolution))

    def _shoot(self, tangent_vec: Array, base_point: Array) -> Geodesic:
        start = self._space.check_point(base_point, "The base point")
        velocity = self._check_vectors(tangent_vec)
        return self._checked(geodesics.shoot(self._lift, start, velocity, self._resolution))

    def inner_product(self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Array) -> Array:
        r"""Compute :math:`\langle J a, J b \rangle`, with J the derivative of the map.

        Parameters
        ----------
        tangent_vec_a, tangent_vec_b : array-like, shape=[..., n_vertices, 2 or 3]
            Velocities of the vertices.
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape.

        Returns
        -------
        inner_product : array-like, shape=[...]
            The inner product.
        """
        vectors = self._check_vectors(tangent_vec_a), self._check_vectors(tangent_vec_b)
        if np.ndim(base_point) > 2:
            return self._each(self.inner_product, *vectors, base_point)
        push = self._lifted(base_point).push
        return self._each(lambda a, b: np.vdot(push(a), push(b)), *vectors)

    def metric_matrix(self, base_point: Array) -> Array:
        """Compute the matrix :math:`J^T J` of the inner product, on flattened vectors.

        Parameters
        ----------
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape.

        Returns
        -------
        matrix : array-like, shape=[..., dim, dim]
            Dense and positive definite.
        """
        return self._each(lambda x: (at := self._lifted(x)).product(at).toarray(), base_point)

    def tangent_frame(self, base_point: Array) -> _CholeskyFrame:
        """Build orthonormal coordinates on a tangent space, with no dense matrix.

        Parameters
        ----------
        base_point : array-like, shape=[n_vertices, 2 or 3]
            Valid shape.

        Returns
        -------
        frame : object
            Its ``coordinates(tangent_vecs)`` and ``vectors(coordinates)`` undo each other.
        """
        return _CholeskyFrame(self._lifted(base_point).metric, self._space.shape)

    def exp(self, tangent_vec: Array, base_point: Array) -> Array:
        """Follow a geodesic for a unit of time, by the equations that `log` solves.

        Parameters
        ----------
        tangent_vec : array-like, shape=[..., n_vertices, 2 or 3]
            Initial velocity.
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape.

        Returns
        -------
        point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape. If the steps cannot resolve the path, ``NoValidPathError`` is raised.
        """
        return self._each(lambda v, x: self._shoot(v, x).frames[-1], tangent_vec, base_point)

    def log(self, point: Array, base_point: Array) -> Array:
        """Compute the initial velocity of the geodesic that :meth:`connect` finds.

        Parameters
        ----------
        point, base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shapes: its end and its start.

        Returns
        -------
        tangent_vec : array-like, shape=[..., n_vertices, 2 or 3]
            Velocity at the base point.
        """
        return self._each(lambda x, y: self.connect(x, y).velocities[0], base_point, point)

    def dist(self, point_a: Array, point_b: Array) -> Array:
        """Compute the length of the geodesic that :meth:`connect` finds.

        Parameters
        ----------
        point_a, point_b : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shapes.

        Returns
        -------
        dist : array-like, shape=[...]
            Distance, in the unit of the vertices.
        """
        return self._each(lambda x, y: self.connect(x, y).length, point_a, point_b)

    def squared_dist(self, point_a: Array, point_b: Array) -> Array:
        """Compute the square of :meth:`dist`.

        Parameters
        ----------
        point_a, point_b : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shapes.

        Returns
        -------
        squared_dist : array-like, shape=[...]
            Squared distance.
        """
        return self.dist(point_a, point_b) ** 2

    def _extended(self, geodesic: Geodesic) -> Callable[[NDArray], NDArray]:
        """Continue a geodesic beyond its ends, by shooting from them."""

        def path(times: NDArray) -> NDArray:
            shapes = geodesic(times.clip(0, 1))
            for end, beyond in (0, times.clip(max=0)), (-1, times.clip(min=1) - 1):
                if (outside := beyond != 0).any():
                    farthest = beyond[np.abs(beyond).argmax()]
                    more = self._shoot(farthest * geodesic.velocities[end], geodesic.frames[end])
                    shapes[outside] = more(beyond[outside] / farthest)
            return shapes

        return path

    def geodesic(
        self,
        initial_point: Array,
        end_point: Array | None = None,
        initial_tangent_vec: Array | None = None,
    ) -> Callable[[Array], Array]:
        """Return the geodesic to a point, or along a vector, as a function of time.

        Parameters
        ----------
        initial_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape at time 0.
        end_point : array-like, shape=[..., n_vertices, 2 or 3]
            Valid shape at time 1.
            Optional, default: None.
        initial_tangent_vec : array-like, shape=[..., n_vertices, 2 or 3]
            Velocity at time 0, in place of the end point.
            Optional, default: None.

        Returns
        -------
        path : callable
            Takes times [n_times] to valid shapes [..., n_times, n_vertices, 2 or 3].
        """
        if (end_point is None) == (initial_tangent_vec is None):
            raise ValueError("Give either an end point or an initial tangent vector.")
        paths = []

        def add_path(start: NDArray, other: NDArray) -> int:
            found = self._shoot(other, start) if end_point is None else self.connect(start, other)
            paths.append(self._extended(found))
            return len(paths)

        other = initial_tangent_vec if end_point is None else end_point
        batch = tuple(self._each(add_path, initial_point, other).shape)

        def path(t: Array) -> Array:
            shapes = np.array([one(np.ravel(t).astype(float)) for one in paths])
            return gs.array(shapes.reshape(batch + shapes.shape[1:]))

        return path
