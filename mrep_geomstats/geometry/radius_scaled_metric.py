"""The metric of medial atoms, m-reps and s-reps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import geomstats.backend as gs
from geomstats.geometry.riemannian_metric import RiemannianMetric
from geomstats.vectorization import get_batch_shape

from mrep_geomstats.geometry import _sphere
from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry.atoms import ATOM_SIZE, SPOKE_SIZE, split_atoms

# Numbers, or pairs of spokes, that are handled at once: few enough to stay in the cache.
_BLOCK = 65536
_ALMOST_ONE = 1 - 2**-53


class _Parts(NamedTuple):
    """Atoms or tangent vectors, components first."""

    hub: Array  # [3, ...]
    radius: Array  # [...]
    spokes: Array  # [3, n_spokes, ...]


# By the size of an atom: the order that puts the spokes' x first, then their y and their z.
_ROWS = {ATOM_SIZE: gs.array([0, 1, 2, 3, 4, 7, 5, 8, 6, 9]), SPOKE_SIZE: gs.arange(SPOKE_SIZE)}
# Likewise, the weights of the components of its hub, its radius and its spokes.
_WEIGHTS = {
    size: gs.array(
        [
            [share] * 3 + [0] * (size - 3),
            [0] * 3 + [share] + [0] * (size - 4),
            [0] * 4 + [1] * (size - 4),
        ]
    )
    for size, share in ((ATOM_SIZE, 1.0), (SPOKE_SIZE, 0.5))
}


def _join(hub: Array, radius: Array, spokes: Array) -> Array:
    rows = gs.concatenate([hub, radius[None], *(spokes[:, k] for k in range(spokes.shape[1]))])
    return gs.moveaxis(rows, 0, -1)


class RadiusScaledMetric(RiemannianMetric):
    r"""Product metric in which widening and bending are measured as lengths.

    Tangent vectors are ambient velocities :math:`(\dot x, \dot r, \dot n_0, \dot n_1)`, so
    the paper's :math:`\rho` is :math:`\dot r / r`. With :math:`\bar r` the mean radius of
    each atom, taken from the space, equations (12) and (15) read

    .. math:: \|v\|^2 = \sum_{atoms} |\dot x|^2
        + \bar r^2 \left( (\dot r / r)^2 + |\dot n_0|^2 + |\dot n_1|^2 \right).

    A spoke of an s-rep is half an atom: it counts
    :math:`(|\dot x|^2 + \bar r^2 (\dot r / r)^2) / 2 + \bar r^2 |\dot n|^2`. So two spokes
    that share their hub and their length measure exactly what their medial atom does.

    The mean radii change lengths and angles, but not geodesics. Every method broadcasts
    over any leading axes. Below, ``*shape`` is ``10`` for atoms, ``n_atoms, 10`` for m-reps and
    ``n_spokes, 7`` for s-reps. The formulas are written for atoms.

    Parameters
    ----------
    space : MedialAtoms, MReps or SReps
        Space to equip.
    signature : tuple of int
        Signature of the metric. None means that it is positive definite.
        Optional, default: None.
    """

    def _checked(self, *values: Array) -> list[Array]:
        shape, arrays = self._space.shape, list(map(as_array, values))
        for array in arrays:
            if tuple(array.shape[-len(shape) :]) != shape:
                raise ValueError(
                    f"Expected an array whose shape ends in {shape}, got {tuple(array.shape)}."
                )
        return arrays

    def _blocks(self, *values: Array) -> list[list[Array]]:
        """Cut a large batch along its first axis. A small one gives no blocks."""
        arrays = self._checked(*values)
        shape = max((array.shape for array in arrays), key=lambda shape: (len(shape), shape[0]))
        step = max(1, _BLOCK // max(1, math.prod(shape[1:])))
        if len(shape) <= self._space.point_ndim or shape[0] <= step:
            return []
        return [
            [x[k : k + step] if x.ndim == len(shape) and len(x) > 1 else x for x in arrays]
            for k in range(0, shape[0], step)
        ]

    def _diagonal(self, base_point: Array) -> Array:
        """Return the weight of each ambient component, shape [..., *shape]."""
        hub, radius, spokes = _WEIGHTS[self._space.shape[-1]]
        weights = self._space.mean_radii[..., None] ** 2
        return hub + weights * (radius / base_point[..., 3:4] ** 2 + spokes)

    def _split(self, *values: Array) -> list[_Parts]:
        """Split arrays into parts with equally many batch axes, so that they broadcast."""
        shape, arrays = self._space.shape, self._checked(*values)
        ndim = max(array.ndim for array in arrays)
        parts = []
        for array in arrays:
            array = array[(None,) * (ndim - array.ndim)]
            rows = array.reshape((-1, shape[-1])).T[_ROWS[shape[-1]]]
            rows = rows.reshape((shape[-1], *array.shape[:-1]))
            spokes = rows[4:].reshape((3, self._space.spokes_per_atom, *rows.shape[1:]))
            parts.append(_Parts(rows[:3], rows[3], spokes))
        return parts

    def metric_matrix(self, base_point: Array) -> Array:
        r"""Compute the diagonal matrix of the inner product of flattened ambient vectors.

        An atom contributes :math:`(1, 1, 1, \bar r^2 / r^2, \bar r^2, \dots, \bar r^2)`.

        Parameters
        ----------
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        matrix : array-like, shape=[..., 10 * n_atoms, 10 * n_atoms]
            Inner-product matrix.
        """
        (base_point,) = self._checked(base_point)
        diagonal = self._diagonal(base_point)
        batch_shape = get_batch_shape(self._space.point_ndim, base_point)
        diagonal = gs.reshape(diagonal, (*batch_shape, -1, 1))
        return diagonal * gs.eye(diagonal.shape[-2])

    def inner_product(self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Array) -> Array:
        """Compute the inner product of two tangent vectors.

        Parameters
        ----------
        tangent_vec_a, tangent_vec_b : array-like, shape=[..., *shape]
            Tangent vectors at the base point.
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        inner_product : array-like, shape=[...]
            Inner product, in squared units of length.
        """
        vec_a, vec_b, base_point = self._checked(tangent_vec_a, tangent_vec_b, base_point)
        products, diagonal = vec_a * vec_b, self._diagonal(base_point)
        if diagonal.ndim == self._space.point_ndim and products.dtype == diagonal.dtype:
            rows = products.reshape((*products.shape[: -diagonal.ndim], math.prod(diagonal.shape)))
            return rows @ diagonal.reshape(-1)
        products = products * diagonal
        return products.sum(tuple(range(-self._space.point_ndim, 0)))

    def norm(self, vector: Array, base_point: Array) -> Array:
        """Compute the norm of a tangent vector, with a gradient of zero at zero.

        Parameters
        ----------
        vector : array-like, shape=[..., *shape]
            Tangent vector at the base point.
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        norm : array-like, shape=[...]
            Length of the vector.
        """
        return _sphere.safe_sqrt(self.squared_norm(vector, base_point))[()]

    def exp(self, tangent_vec: Array, base_point: Array) -> Array:
        r"""Compute the Riemannian exponential, section V-A.

        .. math:: (x + \dot x,\ r e^{\dot r / r},\ Exp_{n_0} \dot n_0,\ Exp_{n_1} \dot n_1)

        Parameters
        ----------
        tangent_vec : array-like, shape=[..., *shape]
            Tangent vector at the base point.
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        point : array-like, shape=[..., *shape]
            End of the geodesic with that initial velocity.
        """
        if blocks := self._blocks(tangent_vec, base_point):
            return gs.concatenate([self.exp(*block) for block in blocks])
        vec, base = self._split(tangent_vec, base_point)
        return _join(
            base.hub + vec.hub,
            base.radius * gs.exp(vec.radius / base.radius),
            _sphere.exp(vec.spokes, base.spokes),
        )

    def log(self, point: Array, base_point: Array) -> Array:
        r"""Compute the Riemannian logarithm, section V-A.

        .. math:: (x' - x,\ r \log(r' / r),\ Log_{n_0} n_0',\ Log_{n_1} n_1')

        Parameters
        ----------
        point : array-like, shape=[..., *shape]
            Point to reach.
        base_point : array-like, shape=[..., *shape]
            Point to start from.

        Returns
        -------
        tangent_vec : array-like, shape=[..., *shape]
            Initial velocity of the shortest geodesic.

        Raises
        ------
        ValueError
            If a spoke is opposite to its counterpart.
        """
        if blocks := self._blocks(point, base_point):
            return gs.concatenate([self.log(*block) for block in blocks])
        end, base = self._split(point, base_point)
        return _join(
            end.hub - base.hub,
            base.radius * gs.log(end.radius / base.radius),
            _sphere.log(end.spokes, base.spokes),
        )

    def squared_dist(self, point_a: Array, point_b: Array) -> Array:
        r"""Compute the squared geodesic distance, equations (12) and (15).

        .. math:: \sum_{atoms} |x - x'|^2 + \bar r^2 \left( \log^2(r / r')
            + \angle(n_0, n_0')^2 + \angle(n_1, n_1')^2 \right)

        Parameters
        ----------
        point_a, point_b : array-like, shape=[..., *shape]
            Points of the space. Their spokes may be opposite.

        Returns
        -------
        squared_dist : array-like, shape=[...]
            Squared distance.
        """
        if blocks := self._blocks(point_a, point_b):
            return gs.concatenate([self.squared_dist(*block) for block in blocks])
        a, b = self._split(point_a, point_b)
        shift, turns = a.hub - b.hub, _sphere.squared_dist(a.spokes, b.spokes)
        # A single spoke is half of the atom that has it twice.
        angular = gs.log(a.radius / b.radius) ** 2 + turns[0] + turns[-1]
        each = _sphere.dot(shift, shift) + self._space.mean_radii**2 * angular
        each = each if self._space.spokes_per_atom == 2 else each / 2
        return gs.sum(each, axis=-1) if self._space.point_ndim == 2 else each

    def dist(self, point_a: Array, point_b: Array) -> Array:
        """Compute the geodesic distance. Its gradient at zero is taken to be zero.

        Parameters
        ----------
        point_a, point_b : array-like, shape=[..., *shape]
            Points of the space.

        Returns
        -------
        dist : array-like, shape=[...]
            Square root of :meth:`squared_dist`.
        """
        return _sphere.safe_sqrt(self.squared_dist(point_a, point_b))[()]

    def dist_pairwise(self, points: Array, n_jobs: int = 1, **joblib_kwargs: object) -> Array:
        """Compute the distance between every two points.

        Parameters
        ----------
        points : array-like, shape=[..., n_samples, *shape]
            Points of the space.
        n_jobs : int
            Ignored: the work is vectorised.
            Optional, default: 1.
        **joblib_kwargs : dict
            Ignored.

        Returns
        -------
        dist : array-like, shape=[..., n_samples, n_samples]
            Symmetric matrix with a zero diagonal.
        """
        (points,) = self._checked(points)
        batch_shape = get_batch_shape(self._space.point_ndim, points)
        n_samples = batch_shape[-1]
        if len(batch_shape) > 1:
            return gs.stack([self.dist_pairwise(group) for group in points])
        radii = gs.reshape(self._space.mean_radii, (-1, 1))
        hubs, lengths, spokes = split_atoms(gs.reshape(points, (n_samples, -1, points.shape[-1])))
        flat = gs.concatenate([hubs, radii * gs.log(lengths[..., None])], axis=-1)
        flat = (
            gs.reshape(flat - flat[0], (n_samples, -1)) * (self._space.spokes_per_atom / 2) ** 0.5
        )
        norms = gs.sum(flat**2, axis=1)
        spokes = gs.reshape(spokes, (n_samples, -1, 3))
        left, right = gs.moveaxis(spokes, 0, 1), gs.moveaxis(spokes, 0, 2)
        weights = gs.flatten(radii**2 * gs.ones(self._space.spokes_per_atom))

        step, rows = max(4, _BLOCK // (n_samples * len(weights))), []
        for start in range(0, n_samples, step):
            # Scalar products, as matrix products, are quick but lose the digits of short distances.
            some, rest = slice(start, start + step), slice(start, None)
            cosines = gs.clip(gs.matmul(left[:, some], right[..., rest]), -_ALMOST_ONE, _ALMOST_ONE)
            turns = gs.einsum("s,sij->ij", weights, gs.arccos(cosines) ** 2)
            sizes = norms[some, None] + norms[rest]
            block = turns + sizes - 2 * gs.matmul(flat[some], gs.moveaxis(flat[rest], 0, 1))
            if gs.any(gs.triu(block < 1e-4 * (sizes + gs.sum(weights)), 1)):
                block = self.squared_dist(points[some, None], points[rest])
            rows.append(gs.concatenate([gs.zeros((block.shape[0], start)), block], axis=1))
        upper = gs.triu(gs.concatenate(rows), 1)
        return _sphere.safe_sqrt(upper + gs.moveaxis(upper, 0, 1))

    def _geodesic_from_exp(
        self, initial_point: Array, initial_tangent_vec: Array
    ) -> Callable[[Array], Array]:
        """Make the path that `geodesic` returns. Time is the last batch axis of its points."""
        ndim = self._space.point_ndim
        start = self._checked(initial_point, initial_tangent_vec)
        point, velocity = (gs.expand_dims(array, -ndim - 1) for array in start)

        def path(time: Array) -> Array:
            return self.exp(gs.reshape(as_array(time), (-1,) + (1,) * ndim) * velocity, point)

        return path

    def parallel_transport(
        self,
        tangent_vec: Array,
        base_point: Array,
        direction: Array | None = None,
        end_point: Array | None = None,
    ) -> Array:
        r"""Transport a tangent vector along a geodesic.

        :math:`\dot x` and :math:`\dot r / r` stay constant, and each :math:`\dot n` turns
        with its spoke.

        Parameters
        ----------
        tangent_vec : array-like, shape=[..., *shape]
            Tangent vector at the base point.
        base_point : array-like, shape=[..., *shape]
            Start of the geodesic.
        direction : array-like, shape=[..., *shape]
            Initial velocity of the geodesic. Give this or `end_point`.
            Optional, default: None.
        end_point : array-like, shape=[..., *shape]
            End of the geodesic.
            Optional, default: None.

        Returns
        -------
        transported : array-like, shape=[..., *shape]
            Tangent vector at the end of the geodesic.
        """
        if (direction is None) == (end_point is None):
            raise ValueError("Give exactly one of `direction` and `end_point`.")
        if direction is None:
            direction = self.log(end_point, base_point)
        vec, base, along = self._split(tangent_vec, base_point, direction)
        radius = vec.radius * gs.exp(along.radius / base.radius)
        spokes = _sphere.parallel_transport(vec.spokes, base.spokes, along.spokes)
        return _join(vec.hub + gs.zeros(radius.shape), radius, spokes)

    def injectivity_radius(self, base_point: Array | None = None) -> Array:
        r"""Compute the radius within which `exp` is one to one: :math:`\pi \min \bar r`.

        Parameters
        ----------
        base_point : array-like, shape=[..., *shape]
            Point of the space. Only its batch shape matters.
            Optional, default: None.

        Returns
        -------
        radius : array-like, shape=[...]
            Length of half a turn of the thinnest atom's spoke.
        """
        batch_shape = get_batch_shape(self._space.point_ndim, base_point)
        return gs.pi * gs.amin(self._space.mean_radii) * gs.ones(batch_shape)

    def christoffels(self, base_point: Array | None = None) -> Array:
        """Refuse, since the ambient matrix would miss the spheres' curvature.

        Parameters
        ----------
        base_point : array-like, shape=[..., *shape]
            Point of the space.
            Optional, default: None.

        Raises
        ------
        NotImplementedError
            Always.
        """
        raise NotImplementedError(
            "Medial atoms have extrinsic coordinates, without Christoffel symbols. "
            "`curvature` and `sectional_curvature` are available."
        )

    def curvature(
        self, tangent_vec_a: Array, tangent_vec_b: Array, tangent_vec_c: Array, base_point: Array
    ) -> Array:
        r"""Compute the curvature tensor.

        .. math:: R(a, b) c = \langle b, c \rangle a - \langle a, c \rangle b

        That formula holds on each spoke; positions and radii are flat.

        Parameters
        ----------
        tangent_vec_a, tangent_vec_b, tangent_vec_c : array-like, shape=[..., *shape]
            Tangent vectors at the base point.
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        curvature : array-like, shape=[..., *shape]
            Tangent vector at the base point.
        """
        a, b, c, base = self._split(tangent_vec_a, tangent_vec_b, tangent_vec_c, base_point)
        spokes = (
            _sphere.dot(b.spokes, c.spokes) * a.spokes
            - _sphere.dot(a.spokes, c.spokes) * b.spokes
            + gs.zeros(base.spokes.shape)
        )
        flat = gs.zeros(spokes[:, 0].shape)
        return _join(flat, flat[0], spokes)

    def orthonormal_basis(self, base_point: Array) -> Array:
        r"""Compute an orthonormal basis of each atom's tangent space.

        Its eight vectors move the hub along x, y and z, widen the atom, and turn each spoke
        in two directions. Coordinates in it are the paper's
        :math:`(x, \bar r \rho, \bar r v_0, \bar r v_1)`.

        Parameters
        ----------
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        basis : array-like, shape=[..., 8, 10] or [..., n_atoms, 8, 10] or [..., n_spokes, 6, 7]
            Tangent vectors, atom by atom.
        """
        (base,) = self._split(base_point)
        radii, size = self._space.mean_radii, self._space.shape[-1]
        stretch = (2 / self._space.spokes_per_atom) ** 0.5
        zeros = gs.zeros(base.spokes.shape)
        unit = gs.eye(size)
        # Each vector is one of three full tangent vectors, with all but one part masked.
        first, second = (
            _join(zeros[:, 0] + stretch, stretch * base.radius / radii, tangent / radii)
            for tangent in _sphere.tangent_basis(base.spokes)
        )
        vectors = [first * unit[row] for row in range(4)]
        for spoke in (gs.sum(unit[row : row + 3], axis=0) for row in range(4, size, 3)):
            vectors += [first * spoke, second * spoke]
        return gs.stack(vectors, axis=-2)
