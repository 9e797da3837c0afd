"""A mean and its modes, apart from the cohort that they came from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry.atoms import SPOKE_SIZE
from mrep_geomstats.geometry.medial_spaces import SkeletalModels, space_of
from mrep_geomstats.io.archives import Arrays
from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.learning import PGA
from mrep_geomstats.surface.hinges import Hinges, attach_children
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.layout import Layout, lattice_from_arrays, lattice_to_arrays


@dataclass(frozen=True, eq=False, repr=False)
class ShapeModel:
    """The result of a PGA of m-reps, in a form that can be stored and drawn.

    For s-reps, read ``n_spokes, 7`` for ``n_atoms, 10``.

    Attributes
    ----------
    lattice : Lattice or Layout
        Lattice of the models, or their layout if they have several figures.
    mean : array-like, shape=[n_atoms, 10]
        The intrinsic mean.
    modes : array-like, shape=[n_modes, n_atoms, 10]
        Orthonormal tangent vectors at the mean.
    variances : array-like, shape=[n_modes]
        Variance along each mode.
    total_variance : float
        Variance of the cohort, with that of any modes left out.
    mean_radii : array-like, shape=[n_atoms]
        Those of the metric.
    description : str
        Where it came from, and whom to credit.
    least_reach : array-like, shape=[n_figures, 2], or None
        If the modes move children relative to their parents, that of the fitted ``Hinges``.
    """

    KIND = "shape_model"

    lattice: Any
    mean: NDArray
    modes: NDArray
    variances: NDArray
    total_variance: float
    mean_radii: NDArray
    description: str = ""
    least_reach: NDArray | None = None

    def __post_init__(self) -> None:
        layout = Layout.of(self.lattice)
        # Only a layout can draw an s-rep.
        is_srep = layout.check(self.mean).shape[-1] == SPOKE_SIZE
        object.__setattr__(self, "lattice", layout if is_srep else layout.simplest())
        if self.modes.shape != (len(self.variances), *self.mean.shape):
            raise ValueError("A shape model needs one variance for each mode, on one lattice.")

    def __repr__(self) -> str:
        return f"ShapeModel({self.lattice}, {len(self.modes)} modes)"

    @classmethod
    def from_pga(
        cls,
        pga: PGA,
        lattice: LatticeLike | Layout,
        description: str = "",
        hinges: Hinges | None = None,
    ) -> Self:
        """Take the mean and modes of a fitted PGA, and the hinges that made its input, if any."""
        share = pga.explained_variance_ratio_.sum()
        return cls(
            Layout.of(lattice),
            pga.base_point_,
            pga.components_,
            pga.explained_variance_,
            float(pga.explained_variance_.sum() / share) if share else 0.0,
            pga.space_.mean_radii,
            description,
            None if hinges is None else hinges.least_reach_,
        )

    @property
    def space(self) -> SkeletalModels:
        """The space, with the metric in which the modes are orthonormal."""
        return space_of(self.mean, self.mean_radii)

    @property
    def variance_ratios(self) -> NDArray:
        """Share of the total variance along each mode, shape [n_modes]."""
        return self.variances / (self.total_variance or 1)

    def generate(self, deviations: ArrayLike) -> NDArray:
        r"""Compute :math:`Exp_\mu(\sum_k z_k \sqrt{\lambda_k} v_k)`, equation (17).

        Parameters
        ----------
        deviations : array-like, shape=[..., k]
            Standard deviations z along the first k modes.

        Returns
        -------
        models : array-like, shape=[..., n_atoms, 10]
            The m-reps. Child figures follow their parents, and stay attached.
        """
        deviations = np.atleast_1d(deviations)
        if (used := deviations.shape[-1]) > len(self.modes):
            raise ValueError(f"The model has {len(self.modes)} modes, not {used}.")
        vectors = np.tensordot(deviations * np.sqrt(self.variances[:used]), self.modes[:used], 1)
        models = self.space.metric.exp(vectors, self.mean)
        if self.least_reach is None:
            return models
        return attach_children(models, Layout.of(self.lattice), self.mean, self.least_reach)

    def mean_as_cohort(self) -> Cohort:
        """Return the mean as a cohort of one, to save, draw or morph."""
        return Cohort.of(["mean"], self.lattice, self.mean[None], description=self.description)

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        return vars(self) | lattice_to_arrays(self.lattice)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo :meth:`to_arrays`."""
        return cls(
            lattice_from_arrays(arrays),
            arrays["mean"],
            arrays["modes"],
            arrays["variances"],
            float(arrays["total_variance"]),
            arrays["mean_radii"],
            str(arrays["description"]),
            arrays.get("least_reach"),
        )
