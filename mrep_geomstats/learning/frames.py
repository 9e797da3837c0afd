"""Orthonormal frames of a tangent space, in the space's own metric.

A frame has ``coordinates(tangent_vecs)`` and ``vectors(coordinates)``. It may also say what each
coordinate belongs to: ``sites`` (the factor of a product), ``parts`` (a mask for each named kind
of change) and ``spheres`` (the pairs that turn a spoke, and their radii, if all else is flat).
"""

import math
from typing import Protocol

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.euclidean import EuclideanMetric
from geomstats.geometry.manifold import Manifold
from geomstats.geometry.nfold_manifold import NFoldMetric
from geomstats.geometry.product_manifold import ProductRiemannianMetric
from numpy.typing import NDArray

from mrep_geomstats.geometry import RadiusScaledMetric
from mrep_geomstats.geometry._arrays import Array


class Frame(Protocol):
    """An orthonormal basis of one tangent space."""

    def coordinates(self, tangent_vecs: Array) -> Array:
        """Take tangent vectors [n, *shape] to their coordinates [n, dim]."""

    def vectors(self, coordinates: Array) -> Array:
        """Take coordinates [n, dim] to tangent vectors [n, *shape]."""


def _apply_blocks(blocks: Array, rows: Array) -> Array:
    """Multiply rows [n, n_blocks * a] by a block-diagonal matrix [n_blocks, a, b]."""
    by_block = gs.moveaxis(gs.reshape(rows, (len(rows), *blocks.shape[:2])), 0, 1)
    return gs.reshape(gs.moveaxis(gs.matmul(by_block, blocks), 0, 1), (len(rows), -1))


class _BlockFrame:
    """A basis and its dual, both of shape [n_blocks, dim of a block, ambient size of a block]."""

    def __init__(self, shape: tuple[int, ...], basis: Array, dual: Array) -> None:
        self.shape, self.basis, self.dual = shape, basis, gs.copy(gs.moveaxis(dual, 1, 2))
        self.sites = np.arange(len(basis)).repeat(basis.shape[1])

    def coordinates(self, tangent_vecs: Array) -> Array:
        return _apply_blocks(self.dual, tangent_vecs)

    def vectors(self, coordinates: Array) -> Array:
        return gs.reshape(_apply_blocks(self.basis, coordinates), (len(coordinates), *self.shape))


class _AtomFrame(_BlockFrame):
    """The coordinates of each atom: three of position, one of width, and two for each spoke."""

    def __init__(self, space: Manifold, base_point: Array) -> None:
        basis = space.metric.orthonormal_basis(base_point)
        basis = gs.reshape(basis, (-1, *basis.shape[-2:]))
        # The vectors are orthogonal in the ambient space too.
        super().__init__(space.shape, basis, basis / gs.sum(basis**2, axis=-1)[..., None])
        place = np.arange(space.dim) % basis.shape[1]
        self.parts = {"position": place < 3, "width": place == 3, "direction": place > 3}
        radii = np.repeat(gs.to_numpy(space.mean_radii), (basis.shape[1] - 4) // 2)
        self.spheres = np.flatnonzero(place > 3).reshape(-1, 2), radii


class _IdentityFrame:
    """The axes of a Euclidean space."""

    spheres = np.empty((0, 2), int), np.empty(0)

    def coordinates(self, tangent_vecs: Array) -> Array:
        return tangent_vecs

    def vectors(self, coordinates: Array) -> Array:
        return coordinates


class _ProductFrame:
    """The frames of the factors of a product or a power, one after the other."""

    def __init__(self, space: Manifold, base_point: Array) -> None:
        self.space, self.is_power = space, isinstance(space.metric, NFoldMetric)
        factors = [space.base_manifold] * space.n_copies if self.is_power else space.factors
        points = [point[0] for point in self._split(base_point[None])]
        self.frames = list(map(tangent_frame, factors, points))
        scales = getattr(space.metric, "scales", None)
        self.scales = [1.0] * len(factors) if scales is None else list(map(math.sqrt, scales))
        dims = list(map(_dim_of, self.frames, points))
        self.sites, self.ends = np.arange(len(dims)).repeat(dims), np.cumsum([0, *dims]).tolist()
        if self.is_power and len(set(dims)) == 1:
            self.parts = {
                name: np.tile(mask, len(dims))
                for name, mask in _parts_of_factor(self.frames[0]).items()
            }

    def _split(self, array: Array) -> list[Array]:
        if self.is_power:
            return list(gs.moveaxis(array, 1, 0))
        return self.space.project_from_product(array)

    def coordinates(self, tangent_vecs: Array) -> Array:
        each = zip(self.frames, self.scales, self._split(tangent_vecs), strict=True)
        return gs.concatenate([scale * frame.coordinates(v) for frame, scale, v in each], axis=1)

    def vectors(self, coordinates: Array) -> Array:
        each = zip(self.frames, self.scales, self.ends, self.ends[1:], strict=False)
        vecs = [frame.vectors(coordinates[:, a:b] / scale) for frame, scale, a, b in each]
        return gs.stack(vecs, axis=1) if self.is_power else self.space.embed_to_product(vecs)


def _dim_of(frame: Frame, base_point: Array) -> int:
    return frame.coordinates(0 * base_point[None]).shape[1]


def _parts_of_factor(frame: Frame) -> dict[str, NDArray]:
    """Name the parts of one copy in a power: its own, or its factors by their numbers."""
    if isinstance(frame, _ProductFrame):
        return {f"factor {k}": frame.sites == k for k in range(len(frame.frames))}
    return getattr(frame, "parts", {})


def _generic_frame(space: Manifold, base_point: Array) -> Frame:
    """Project the ambient axes on the tangent space, and orthonormalise them in the metric.

    In a quotient, such as Kendall's shape space, only horizontal vectors count.
    """
    size, name = math.prod(space.shape), type(space).__name__
    if gs.is_complex(base_point):
        raise ValueError(f"Cannot build coordinates on {name}: its points are complex.")
    axes = space.to_tangent(gs.reshape(gs.eye(size), (size, *space.shape)), base_point)
    bundle = getattr(space.metric, "_fiber_bundle", None)
    horizontal = bundle is not None and space.metric._total_space.shape == space.shape
    if bundle is not None and horizontal:
        axes = bundle.horizontal_lift(axes, base_point=base_point)
        axes = bundle.tangent_riemannian_submersion(axes, bundle.lift(base_point))
    _, singular_values, span = gs.linalg.svd(gs.reshape(axes, (size, size)))
    rank = int(gs.sum(singular_values > 1e-8 * singular_values[0]))
    if rank != space.dim and not horizontal:
        raise ValueError(
            f"Cannot build coordinates on {name}: its `to_tangent` spans "
            f"{rank} dimensions, but the space has {space.dim}."
        )
    span = span[:rank]
    vectors = gs.reshape(span, (rank, *space.shape))
    gram = gs.stack([space.metric.inner_product(vectors, vec, base_point) for vec in vectors])
    values, rotation = gs.linalg.eigh(gs.reshape(gram, (rank, rank)))
    if not values[0] > 0:
        raise ValueError(f"The metric of {name} is not positive definite.")
    basis, dual = (
        (rotation * values**power) @ gs.moveaxis(rotation, 0, 1) @ span for power in (-0.5, 0.5)
    )
    return _BlockFrame(space.shape, basis[None], dual[None])


def tangent_frame(space: Manifold, base_point: Array) -> Frame:
    """Build an orthonormal frame, or take the metric's own ``tangent_frame``.

    Parameters
    ----------
    space : Manifold
        Space equipped with a metric.
    base_point : array-like, shape=[*space.shape]
        Point of the space.

    Returns
    -------
    frame : Frame
        Takes tangent vectors at the point to coordinates and back.
    """
    metric = space.metric
    if hasattr(metric, "tangent_frame"):
        return metric.tangent_frame(base_point)
    if isinstance(metric, RadiusScaledMetric):
        return _AtomFrame(space, base_point)
    products = NFoldMetric.inner_product, ProductRiemannianMetric.inner_product
    if getattr(type(metric), "inner_product", None) in products:
        return _ProductFrame(space, base_point)
    plain = type(metric) is EuclideanMetric and space.shape == (space.dim,)
    if plain and gs.all(metric.metric_matrix_ == gs.eye(space.dim)):
        return _IdentityFrame()
    return _generic_frame(space, base_point)
