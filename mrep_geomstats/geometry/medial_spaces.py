"""The manifolds of medial atoms, of m-reps and of s-reps."""

import numbers
from typing import Self

import geomstats.backend as gs
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.manifold import Manifold
from geomstats.geometry.nfold_manifold import NFoldManifold
from geomstats.geometry.positive_reals import PositiveReals
from geomstats.geometry.product_manifold import ProductManifold

from mrep_geomstats.geometry._arrays import Array, as_array
from mrep_geomstats.geometry.atoms import (
    ATOM_SIZE,
    SPOKE_SIZE,
    check_atoms,
    join_atoms,
    split_atoms,
)
from mrep_geomstats.geometry.radius_scaled_metric import RadiusScaledMetric

# Spokes that were stored in single precision are still unit vectors.
ATOL = 1e-6


class MedialSpace:
    """What atoms, m-reps and s-reps share: every operation goes atom by atom."""

    shape: tuple[int, ...]
    point_ndim: int
    spokes_per_atom = 2

    def _set_mean_radii(self, mean_radii: Array | None) -> None:
        self.has_mean_radii = mean_radii is not None
        radii = gs.cast(gs.array(1.0 if mean_radii is None else mean_radii), gs.float64)
        if tuple(radii.shape) not in ((), self.shape[:-1]):
            raise ValueError(
                f"Expected one mean radius for each atom, shape {self.shape[:-1]}, "
                f"got {tuple(radii.shape)}."
            )
        if not gs.all(gs.logical_and(radii > 0, radii < float("inf"))):
            raise ValueError(f"Mean radii must be positive and finite, got {mean_radii}.")
        self.mean_radii = radii * gs.ones(self.shape[:-1])

    def _all_atoms(self, holds: Array) -> Array:
        return gs.all(holds, axis=-1) if self.point_ndim == 2 else holds

    @staticmethod
    def default_metric() -> type[RadiusScaledMetric]:
        """Return the metric that the space is equipped with by default.

        Returns
        -------
        metric : type
            Its class.
        """
        return RadiusScaledMetric

    def belongs(self, point: Array, atol: float = ATOL) -> Array:
        """Check that all values are finite, radii positive and spokes of unit length.

        Parameters
        ----------
        point : array-like, shape=[..., *shape]
            Point to check. Any other shape gives False.
        atol : float
            Tolerance on the length of the spokes.
            Optional, default: 1e-6.

        Returns
        -------
        belongs : array-like, shape=[...]
            Whether the point is on the manifold.
        """
        point = as_array(point)
        if tuple(point.shape[-self.point_ndim :]) != self.shape:
            return gs.zeros(point.shape[: -self.point_ndim], dtype=bool)
        _, radii, spokes = split_atoms(point)
        finite = gs.all(gs.abs(point) < float("inf"), axis=-1)
        unit = gs.all(gs.abs(gs.linalg.norm(spokes, axis=-1) - 1) <= atol, axis=-1)
        return self._all_atoms(finite & unit & (radii > 0))

    def is_tangent(self, vector: Array, base_point: Array, atol: float = ATOL) -> Array:
        """Check that the velocity of each spoke is orthogonal to the spoke.

        Parameters
        ----------
        vector : array-like, shape=[..., *shape]
            Ambient vector.
        base_point : array-like, shape=[..., *shape]
            Point of the space.
        atol : float
            Tolerance on the scalar products.
            Optional, default: 1e-6.

        Returns
        -------
        is_tangent : array-like, shape=[...]
            Whether the vector is tangent at the base point.
        """
        along = gs.sum(split_atoms(vector)[2] * split_atoms(base_point)[2], axis=-1)
        return self._all_atoms(gs.all(gs.abs(along) <= atol, axis=-1))

    def to_tangent(self, vector: Array, base_point: Array) -> Array:
        r"""Project a vector on the tangent space.

        On each spoke it becomes :math:`v - \langle v, n \rangle n`.

        Parameters
        ----------
        vector : array-like, shape=[..., *shape]
            Ambient vector.
        base_point : array-like, shape=[..., *shape]
            Point of the space.

        Returns
        -------
        tangent_vec : array-like, shape=[..., *shape]
            Tangent vector at the base point.
        """
        hubs, radii, turns = split_atoms(vector)
        spokes = split_atoms(base_point)[2]
        return join_atoms(hubs, radii, turns - gs.sum(turns * spokes, axis=-1)[..., None] * spokes)

    def projection(self, point: Array) -> Array:
        """Normalise the spokes, and raise radii that are not positive to ``gs.atol``.

        Parameters
        ----------
        point : array-like, shape=[..., *shape]
            Ambient point.

        Returns
        -------
        projected : array-like, shape=[..., *shape]
            Nearest point of the space.

        Raises
        ------
        ValueError
            If a spoke is zero.
        """
        hubs, radii, spokes = split_atoms(point)
        lengths = gs.sqrt(gs.sum(spokes**2, axis=-1))[..., None]
        if gs.any(lengths == 0):
            raise ValueError("A spoke of length zero has no nearest direction.")
        return join_atoms(hubs, gs.where(radii > 0, radii, gs.atol), spokes / lengths)

    def random_point(self, n_samples: int = 1, bound: float = 1.0) -> Array:
        """Draw independent atoms.

        Hubs and spokes are uniform, and radii within 1.5 times the mean.

        Parameters
        ----------
        n_samples : int
            Number of points.
            Optional, default: 1.
        bound : float
            Half the side of the cube that holds the hubs.
            Optional, default: 1.0.

        Returns
        -------
        points : array-like, shape=[n_samples, *shape], or [*shape] for one sample
            Points of the space. They do not describe plausible objects.
        """
        size = self.shape[:-1] if n_samples == 1 else (n_samples, *self.shape[:-1])
        uniform = 2 * gs.random.rand(*size, 4) - 1
        radii = self.mean_radii * 1.5 ** uniform[..., 3]
        spokes = gs.random.normal(size=(*size, self.spokes_per_atom, 3))
        return self.projection(join_atoms(bound * uniform[..., :3], radii, spokes))

    def random_tangent_vec(self, base_point: Array, n_samples: int = 1) -> Array:
        """Draw tangent vectors that are short enough for `log` to undo `exp`.

        Parameters
        ----------
        base_point : array-like, shape=[..., *shape]
            Point of the space.
        n_samples : int
            Number of vectors at a single base point. A batch gets one for each point.
            Optional, default: 1.

        Returns
        -------
        tangent_vec : array-like, shape=[..., *shape]
            Projection of a vector that is uniform in a cube, its radius part scaled by r.
        """
        base_point = as_array(base_point)
        size = tuple(base_point.shape)
        if n_samples > 1 and size == self.shape:
            size = (n_samples, *size)
        elif n_samples not in (1, size[0]):
            raise ValueError("A batch of base points needs as many samples as it has points.")
        hubs, rates, turns = split_atoms(2 * gs.random.rand(*size) - 1)
        return self.to_tangent(join_atoms(hubs, rates * base_point[..., 3], turns), base_point)


class MedialAtoms(MedialSpace, ProductManifold):
    r"""The space of medial atoms.

    .. math:: M(1) = R^3 \times R^+ \times S^2 \times S^2

    A point is ``(x, y, z, r, n0, n1)``, of shape ``(10,)``: the centre and radius of a
    sphere inscribed in an object, and the directions in which it touches the boundary.

    Parameters
    ----------
    mean_radius : float
        Length that makes widening and bending commensurate with translation.
        Without it the metric uses 1, and this package's learners take it from their data.
        Optional, default: None.
    equip : bool
        Whether to equip the space with :class:`RadiusScaledMetric`.
        Optional, default: True.

    Examples
    --------
    >>> thin = gs.array([0.0, 0, 0, 1, 0, 0, 1, 0, 0, -1])
    >>> wide = gs.array([0.0, 0, 0, 4, 0, 0, 1, 0, 0, -1])
    >>> path = MedialAtoms(mean_radius=2.0).metric.geodesic(thin, wide)
    >>> float(path(0.5)[0, 3])
    2.0
    """

    def __init__(self, mean_radius: float | None = None, equip: bool = True) -> None:
        factors = (Euclidean(3), PositiveReals(), Hypersphere(2), Hypersphere(2))
        super().__init__(factors, point_ndim=1, equip=equip)
        self._set_mean_radii(mean_radius)

    def __repr__(self) -> str:
        """Name the space."""
        return f"MedialAtoms(mean_radius={self.mean_radius:g})"

    @property
    def mean_radius(self) -> float:
        """Length that scales the radius and spoke terms of the metric."""
        return float(self.mean_radii)

    @classmethod
    def from_data(cls, points: Array) -> Self:
        """Build the space whose mean radius is the arithmetic mean of those given.

        Parameters
        ----------
        points : array-like, shape=[..., 10]
            Medial atoms.

        Returns
        -------
        space : MedialAtoms
            Space with the paper's metric for these atoms.
        """
        atoms = gs.reshape(check_atoms(points, 1), (-1, ATOM_SIZE))
        return cls(float(gs.mean(atoms[:, 3])))


class SkeletalModels(MedialSpace, NFoldManifold):
    """What m-reps and s-reps share: a model is rows of atoms or of spokes."""

    def __init__(self, atom: Manifold, n_atoms: int, mean_radii: Array | None, equip: bool) -> None:
        if not isinstance(n_atoms, numbers.Integral) or n_atoms < 1:
            what = "n_atoms" if self.spokes_per_atom == 2 else "n_spokes"
            raise ValueError(f"{what} must be a positive integer, got {n_atoms!r}.")
        self.n_atoms: int = int(n_atoms)
        super().__init__(atom, self.n_atoms, equip=equip)
        self._set_mean_radii(mean_radii)

    def __repr__(self) -> str:
        """Name the space."""
        radii = ", mean_radii=..." if self.has_mean_radii else ""
        return f"{type(self).__name__}({self.n_atoms}{radii})"

    def new(self, equip: bool = True) -> Self:
        """Build another space of the same size and with the same mean radii.

        Parameters
        ----------
        equip : bool
            Whether to equip it with :class:`RadiusScaledMetric`.
            Optional, default: True.

        Returns
        -------
        space : MReps or SReps
            The new space.
        """
        radii = self.mean_radii if self.has_mean_radii else None
        return type(self)(self.n_atoms, radii, equip=equip)  # type: ignore[call-arg, arg-type]

    @classmethod
    def from_data(cls, points: Array) -> Self:
        r"""Build the space with the paper's metric for a cohort.

        .. math:: \bar r_a = \frac{1}{N} \sum_i r_{ia}

        Parameters
        ----------
        points : array-like, shape=[..., n_atoms, 10] or [..., n_spokes, 7]
            Aligned models.

        Returns
        -------
        space : MReps or SReps
            Space whose mean radii are those of the cohort.
        """
        radii = check_atoms(points, 2, 4 + 3 * cls.spokes_per_atom)[..., 3]
        n_atoms = radii.shape[-1]
        means = gs.mean(gs.reshape(radii, (-1, n_atoms)), axis=0)
        return cls(n_atoms, means)  # type: ignore[call-arg]


class MReps(SkeletalModels):
    r"""The space of m-reps with n atoms, :math:`M(n) = M(1)^n`.

    A point has shape ``(n_atoms, 10)``, with the atoms of a lattice row by row.

    Parameters
    ----------
    n_atoms : int
        Number of atoms in a model.
    mean_radii : array-like, shape=[n_atoms]
        Mean radius of each atom over a cohort. Without them the metric uses 1, and this
        package's learners take them from their data. Stock learners and bare distances
        cannot do that, so build the space with :meth:`from_data`.
        Optional, default: None.
    equip : bool
        Whether to equip the space with :class:`RadiusScaledMetric`.
        Optional, default: True.

    Examples
    --------
    >>> points = MReps(24).random_point(5)
    >>> space = MReps.from_data(points)
    >>> space.dim, space.metric.dist_pairwise(points).shape
    (192, (5, 5))
    """

    def __init__(self, n_atoms: int, mean_radii: Array | None = None, equip: bool = True) -> None:
        super().__init__(MedialAtoms(), n_atoms, mean_radii, equip)


class SReps(SkeletalModels):
    r"""The space of s-reps with n spokes, :math:`(R^3 \times R^+ \times S^2)^n`.

    A point has shape ``(n_spokes, 7)``. Each row is a spoke ``(x, y, z, r, n)``: its skeletal
    point, its own length and its direction. Files give the up spokes, the down spokes and then
    the crest spokes. Spokes that share a skeletal point in all models of a cohort share it in
    their alignment, their mean and their modes too.

    Parameters
    ----------
    n_spokes : int
        Number of spokes in a model.
    mean_radii : array-like, shape=[n_spokes]
        Mean length of each spoke over a cohort; see :class:`MReps`.
        Optional, default: None.
    equip : bool
        Whether to equip the space with :class:`RadiusScaledMetric`.
        Optional, default: True.

    Examples
    --------
    >>> SReps.from_data(SReps(66).random_point(5)).dim
    396
    """

    spokes_per_atom = 1

    def __init__(self, n_spokes: int, mean_radii: Array | None = None, equip: bool = True) -> None:
        spoke = ProductManifold((Euclidean(3), PositiveReals(), Hypersphere(2)), point_ndim=1)
        super().__init__(spoke, n_spokes, mean_radii, equip)


def space_of(points: Array, mean_radii: Array | None = None) -> SkeletalModels:
    """Return the space of m-reps or s-reps, by the shape of the array.

    Parameters
    ----------
    points : array-like, shape=[..., n_atoms, 10] or [..., n_spokes, 7]
        Models.
    mean_radii : array-like, shape=[n_atoms] or [n_spokes]
        Those of the metric; see :class:`MReps`.

    Returns
    -------
    space : MReps or SReps
        The space that they belong to.
    """
    return (SReps if points.shape[-1] == SPOKE_SIZE else MReps)(points.shape[-2], mean_radii)
