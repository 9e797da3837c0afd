"""Coordinates for the models near a given one, and derivatives in them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.cloud import Samples
from mrep_geomstats.geometry import MReps
from mrep_geomstats.surface import Lattice
from mrep_geomstats.surface.boundary import BASE_LEVEL, cage_of, refinement
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.validity import sheet_orientations

_BLOCK = 260  # rows of a Jacobian that are made at once: few enough to stay in the cache
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def cross(a: NDArray, b: NDArray) -> NDArray:
    """Compute cross products of rows, without the overhead of ``np.cross``."""
    return a.take(_NEXT, 1) * b.take(_LAST, 1) - a.take(_LAST, 1) * b.take(_NEXT, 1)


class Stencils:
    """The constant arrays that fits on one lattice share.

    Attributes
    ----------
    cage : Cage
        The lattice's cage.
    sampler : array-like, shape=[3, n_samples, 3 * n_knots]
        Takes the cage's coefficients to the samples of the surface and to two tangents there,
        whose cross product points outward.
    blend : array-like, shape=[n_samples, n_knots]
        Spreads values at the knots over the samples.
    edges : array-like, shape=[n_edges, 2]
        Neighbouring atoms.
    corners : array-like, shape=[3, 4 * n_cells]
        Each corner of the sheet, the next and the previous, counterclockwise about spoke 0.
    runs : array-like, shape=[3, n_runs]
        Three successive atoms of a row or a column.
    """

    def __init__(self, lattice: Lattice, right_handed: bool, rough: bool) -> None:
        self.cage = cage = cage_of(lattice)
        _, position, *tangents = cage.level(BASE_LEVEL)
        order = 1 if right_handed else -1
        # Single precision halves the cost of the products that dominate a fit.
        masks = position, *tangents[::order]
        self.sampler = np.stack([mask @ cage.control for mask in masks]).astype(np.float32)
        self.blend = (position @ refinement(cage.quads, BASE_LEVEL)[0]).toarray()
        self.blend[: cage.n_knots] = np.eye(cage.n_knots)
        if rough:  # the vertices of the first subdivision, which come first
            n_samples = 4 * len(cage.quads) + 2
            self.sampler, self.blend = self.sampler[:, :n_samples].copy(), self.blend[:n_samples]
        self.edges = lattice.edges
        self.corners = np.stack([np.roll(lattice.quads, k, 1).ravel() for k in (0, -order, order)])
        middles = lattice.grid[:, 1:-1].ravel(), lattice.grid[1:-1].ravel()
        steps = np.array([[-1], [0], [1]])
        self.runs = np.c_[middles[0] + steps, middles[1] + lattice.n_columns * steps]


_stencils_of = lru_cache(maxsize=6)(Stencils)


class Chart:
    """Eight coordinates an atom, in the orthonormal basis at a base model.

    To first order this is the exponential map. Spokes move in their tangent plane and are
    then normalised, so none can turn by a right angle or more.

    Parameters
    ----------
    base : array-like, shape=[n_atoms, 10]
        The model at the origin.
    lattice : Lattice
        Its lattice.
    rough : bool
        Whether to sample the surface a quarter as densely.
    """

    def __init__(self, base: NDArray, lattice: Lattice, rough: bool = False) -> None:
        self.base, self.lattice, self.rough = base, lattice, rough
        self.dim = 8 * lattice.n_atoms
        self.basis = MReps(lattice.n_atoms, base[:, 3]).metric.orthonormal_basis(base)
        self._right_handed = bool(sheet_orientations(base, lattice).sum() > 0)

    @property
    def stencils(self) -> Stencils:
        """The lattice's constant arrays, which each process builds once."""
        return _stencils_of(self.lattice, self._right_handed, self.rough)

    def components(self, vectors: NDArray) -> NDArray:
        """Express tangent vectors [..., n_atoms, 10] in the basis, shape [..., dim]."""
        by_atom = np.vecdot(vectors[..., None, :], self.basis) / np.vecdot(self.basis, self.basis)
        return by_atom.reshape(*vectors.shape[:-2], self.dim)

    def vectors(self, components: NDArray) -> NDArray:
        """Build the tangent vectors [..., n_atoms, 10] that have components [..., dim]."""
        by_atom = components.reshape(*components.shape[:-1], len(self.base), 1, 8)
        return (by_atom @ self.basis)[..., 0, :]

    def coordinates(self, models: NDArray) -> NDArray:
        """Compute the coordinates of models [..., n_atoms, 10], shape [..., dim]."""
        offsets = models - self.base
        offsets[..., 3] = self.base[:, 3] * np.log(models[..., 3] / self.base[:, 3])
        for spoke in (slice(4, 7), slice(7, 10)):
            cosines = np.vecdot(models[..., spoke], self.base[:, spoke]).clip(0.3)
            offsets[..., spoke] = models[..., spoke] / cosines[..., None]
        return self.components(offsets)


class State:
    """The model at some coordinates, with its knots, its sampled surface, and their derivatives.

    Attributes
    ----------
    model : array-like, shape=[n_atoms, 10]
        The m-rep.
    knots, normals : array-like, shape=[n_knots, 3]
        See :meth:`Cage.knots`.
    d_hubs, d_radii, d_knots, d_normals : array-like, shape=[n, 8, 3] or, for radii, [n, 8]
        Derivatives with respect to the coordinates of the atom that each belongs to.
    surface : Samples
        The implied boundary at the base level of subdivision.
    tangents : array-like, shape=[2, n_samples, 3]
        Two tangents at each of its samples.
    """

    def __init__(self, chart: Chart, coordinates: NDArray | None = None) -> None:
        self.chart = chart
        self.coordinates = np.zeros(chart.dim) if coordinates is None else coordinates
        cage, base, basis = chart.stencils.cage, chart.base, chart.basis
        n_atoms = len(base)
        offsets = chart.vectors(self.coordinates)
        growth = np.exp(offsets[:, 3] / base[:, 3])
        self.model = model = base + offsets
        model[:, 3] = base[:, 3] * growth
        raw = np.concatenate([model[:, 4:7], model[:, 7:]])
        spokes = unit(raw)
        model[:, 4:7], model[:, 7:] = spokes[:n_atoms], spokes[n_atoms:]
        self.knots, self.normals = cage.knots(model)

        self.d_hubs, self.d_radii = basis[..., :3], basis[..., 3] * growth[:, None]
        d_spokes = _d_unit(raw, spokes, np.concatenate([basis[..., 4:7], basis[..., 7:]]))
        top, bottom = cage.rim, n_atoms + cage.rim
        d_crest = _d_unit(
            spokes[top] + spokes[bottom],
            self.normals[2 * n_atoms :],
            d_spokes[top] + d_spokes[bottom],
        )
        self.d_normals = np.concatenate([d_spokes, d_crest])
        atom = cage.atom_of_knot
        self.d_knots = (
            self.d_hubs[atom]
            + self.d_radii[atom, :, None] * self.normals[:, None]
            + model[atom, 3, None, None] * self.d_normals
        )

        self._untilted = cage.tangents @ self.knots
        coefficients = cage.coefficients(self.knots, self.normals).astype(np.float32)
        sampled = (chart.stencils.sampler @ coefficients).astype(float)
        points, self.tangents = sampled[0], sampled[1:]
        vectors = cross(*self.tangents)
        areas = np.sqrt(np.vecdot(vectors, vectors)) + 1e-30
        self.surface = Samples(points, vectors / areas[:, None], areas)

    def pull_back(self, forces: NDArray) -> NDArray:
        """Turn a gradient in the surface's samples, [n_samples, 3], into one in the coordinates."""
        stencils, normals = self.chart.stencils, self.normals
        cage = stencils.cage
        on_coefficients = (stencils.sampler[0].T @ forces.astype(np.float32)).reshape(3, -1, 3)
        on_tilts = on_coefficients[1:]
        along = np.vecdot(on_tilts, normals)[..., None]
        on_knots = on_coefficients[0] - np.sum(cage.tangents.mT @ (along * normals), axis=0)
        slopes = np.vecdot(self._untilted, normals)[..., None]
        on_normals = -np.sum(slopes * on_tilts + along * self._untilted, axis=0)
        by_knot = self.d_knots @ on_knots[..., None] + self.d_normals @ on_normals[..., None]
        gradient = np.zeros((len(self.model), 8))
        np.add.at(gradient, cage.atom_of_knot, by_knot[..., 0])
        return gradient.ravel()

    def jacobian(self, weights: NDArray, directions: NDArray) -> NDArray:
        """Differentiate rows of the chart's sampler, each along a direction of its own.

        Parameters
        ----------
        weights : array-like, shape=[n_rows, 3 * n_knots]
            Rows of the sampler: positions or tangents of the surface.
        directions : array-like, shape=[n_rows, 3]
            Directions, which are held fixed.

        Returns
        -------
        jacobian : array-like, shape=[n_rows, dim]
            Derivatives, in single precision.
        """
        cage, n_atoms, n_rows = self.chart.stencils.cage, len(self.model), len(weights)
        single = np.float32
        if not n_rows:
            return np.empty((0, self.chart.dim), single)
        if n_rows > _BLOCK:
            blocks = (slice(start, start + _BLOCK) for start in range(0, n_rows, _BLOCK))
            return np.concatenate([self.jacobian(weights[b], directions[b]) for b in blocks])
        normals, tangents = self.normals.astype(single), self._untilted.astype(single)
        directions = directions.T.astype(single)
        on_knots, *on_tilts = np.ascontiguousarray(weights.T).reshape(3, cage.n_knots, n_rows)
        # This is `pull_back` for each row, with the rows on the last axis.
        facing = normals @ directions
        along = np.concatenate([facing * on_tilt for on_tilt in on_tilts])
        coupling = (cage.tangents[..., None] * self.normals[:, None]).astype(single)
        by_knot = (coupling.reshape(len(along), -1).T @ along).reshape(cage.n_knots, 3, n_rows)
        slopes = np.vecdot(tangents, normals)[..., None]
        by_knot = on_knots[:, None] * directions - by_knot
        by_normal = (slopes[0] * on_tilts[0] + slopes[1] * on_tilts[1])[:, None] * directions
        by_normal += tangents.transpose(1, 2, 0) @ along.reshape(2, cage.n_knots, n_rows).swapaxes(
            0, 1
        )
        each = self.d_knots.astype(single) @ by_knot - self.d_normals.astype(single) @ by_normal
        total = each[:n_atoms] + each[n_atoms : 2 * n_atoms]
        total[cage.rim] += each[2 * n_atoms :]
        return total.reshape(self.chart.dim, n_rows).T


def _d_unit(vectors: NDArray, units: NDArray, d_vectors: NDArray) -> NDArray:
    """Differentiate the normalisation that took vectors to the given units."""
    across = d_vectors - (d_vectors @ units[..., None]) * units[:, None]
    lengths = np.vecdot(vectors, units)
    return across / np.copysign(np.maximum(np.abs(lengths), 0.05), lengths)[:, None, None]
