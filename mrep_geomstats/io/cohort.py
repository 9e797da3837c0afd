"""Named m-reps on one lattice."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.fitting import Template
from mrep_geomstats.geometry import reflect
from mrep_geomstats.geometry.medial_spaces import check_atoms
from mrep_geomstats.io.archives import Arrays, nested, prefixed
from mrep_geomstats.surface import Mesh, as_lattice, implied_surface
from mrep_geomstats.surface.lattice import LatticeLike


class Cohort:
    """Named m-reps in correspondence. One model is a cohort of one.

    Index it with a name, a position, a slice or an array to get a smaller cohort.

    Parameters
    ----------
    names : sequence of str, length n_models
        Name of each case.
    lattice : Lattice, pair of int or str
        Lattice of the models.
    world_points : array-like, shape=[n_models, n_atoms, 10]
        Each model where its object is, in RAS millimetres.
    mirrored : array-like of bool, shape=[n_models]
        Which cases are mirror images of the others. By default none.
    columns : dict of array-like, each of shape [n_models]
        What else is known of each case, such as the quality of its fit.
    template : Template
        What the cases were fitted to, so that new ones can join them.
    description : str
        What a reader should know about the cohort, such as that it is simulated.
    """

    KIND = "cohort"

    def __init__(
        self,
        names: Sequence[str],
        lattice: LatticeLike,
        world_points: ArrayLike,
        mirrored: ArrayLike | None = None,
        columns: dict[str, Any] | None = None,
        template: Template | None = None,
        description: str = "",
    ) -> None:
        self.names = [str(name) for name in names]
        self.lattice = as_lattice(lattice)
        self.world_points = check_atoms(world_points, 2)
        self.mirrored = np.zeros(len(self), bool) if mirrored is None else np.array(mirrored, bool)
        self.columns = {key: np.asarray(values) for key, values in (columns or {}).items()}
        self.template, self.description = template, description
        if self.world_points.shape != (len(self), self.lattice.n_atoms, 10):
            raise ValueError(
                f"{len(self)} names on a {self.lattice} lattice need points of shape "
                f"({len(self)}, {self.lattice.n_atoms}, 10), got {self.world_points.shape}."
            )
        for key, values in {"mirrored": self.mirrored, **self.columns}.items():
            if values.shape != (len(self),):
                raise ValueError(f"{key} needs one value a case, got shape {values.shape}.")

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Cohort({len(self)} models, {self.lattice})"

    def __getitem__(self, which: Any) -> Self:
        if isinstance(which, str) and which not in self.names:
            raise KeyError(which)
        which = self.names.index(which) if isinstance(which, str) else which
        rows = np.atleast_1d(np.arange(len(self))[which])
        return type(self)(
            [self.names[row] for row in rows],
            self.lattice,
            self.world_points[rows],
            self.mirrored[rows],
            {key: values[rows] for key, values in self.columns.items()},
            self.template,
            self.description,
        )

    @property
    def points(self) -> NDArray:
        """The models, with mirrored cases reflected to one handedness: the input to statistics."""
        return np.where(self.mirrored[:, None, None], reflect(self.world_points), self.world_points)

    def surface(self, index: int = 0) -> Mesh:
        """Compute the implied surface of one case, where its object is."""
        return implied_surface(self.world_points[index], self.lattice)

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        return {
            "names": self.names,
            "lattice": self.lattice,
            "world_points": self.world_points,
            "mirrored": self.mirrored,
            "description": self.description,
            **prefixed("columns", self.columns),
            **prefixed("template", self.template.to_arrays() if self.template else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo :meth:`to_arrays`."""
        template = nested("template", arrays)
        return cls(
            arrays["names"].tolist(),
            tuple(arrays["lattice"]),
            arrays["world_points"],
            arrays["mirrored"],
            nested("columns", arrays),
            Template.from_arrays(template) if template else None,
            str(arrays["description"]),
        )
