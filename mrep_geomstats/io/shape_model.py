"""A mean and its modes, apart from the cohort that they came from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.geometry import MReps
from mrep_geomstats.io.archives import Arrays
from mrep_geomstats.learning import PGA
from mrep_geomstats.surface import Lattice, as_lattice
from mrep_geomstats.surface.boundary import check_model
from mrep_geomstats.surface.lattice import LatticeLike


@dataclass(frozen=True, eq=False, repr=False)
class ShapeModel:
    """The result of a PGA of m-reps, in a form that can be stored and drawn.

    Attributes
    ----------
    lattice : Lattice
        Lattice of the models.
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
    """

    KIND = "shape_model"

    lattice: Lattice
    mean: NDArray
    modes: NDArray
    variances: NDArray
    total_variance: float
    mean_radii: NDArray
    description: str = ""

    def __post_init__(self) -> None:
        check_model(self.mean, self.lattice)
        if self.modes.shape != (len(self.variances), *self.mean.shape):
            raise ValueError("A shape model needs one variance for each mode, on one lattice.")

    def __repr__(self) -> str:
        return f"ShapeModel({self.lattice}, {len(self.modes)} modes)"

    @classmethod
    def from_pga(cls, pga: PGA, lattice: LatticeLike, description: str = "") -> Self:
        """Take the mean and modes of a fitted PGA of m-reps on a lattice."""
        share = pga.explained_variance_ratio_.sum()
        return cls(
            as_lattice(lattice),
            pga.base_point_,
            pga.components_,
            pga.explained_variance_,
            float(pga.explained_variance_.sum() / share) if share else 0.0,
            pga.space_.mean_radii,
            description,
        )

    @property
    def space(self) -> MReps:
        """The space, with the metric in which the modes are orthonormal."""
        return MReps(self.lattice.n_atoms, self.mean_radii)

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
            The m-reps.
        """
        deviations = np.atleast_1d(deviations)
        if (used := deviations.shape[-1]) > len(self.modes):
            raise ValueError(f"The model has {len(self.modes)} modes, not {used}.")
        vectors = np.tensordot(deviations * np.sqrt(self.variances[:used]), self.modes[:used], 1)
        return self.space.metric.exp(vectors, self.mean)

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo :meth:`to_arrays`."""
        return cls(
            as_lattice(tuple(arrays["lattice"])),
            arrays["mean"],
            arrays["modes"],
            arrays["variances"],
            float(arrays["total_variance"]),
            arrays["mean_radii"],
            str(arrays["description"]),
        )
