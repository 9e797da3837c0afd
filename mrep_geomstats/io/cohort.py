"""Named m-reps or s-reps on one lattice, or in one layout."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats.fitting import Template
from mrep_geomstats.fitting.entries import nested, prefixed
from mrep_geomstats.fitting.scene import SceneTemplate
from mrep_geomstats.geometry import reflect
from mrep_geomstats.geometry.atoms import SPOKE_SIZE, check_atoms
from mrep_geomstats.io.archives import Arrays
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.layout import Layout, lattice_from_arrays, lattice_to_arrays
from mrep_geomstats.surface.mesh import join_meshes


class Cohort:
    """Named m-reps in correspondence. One model is a cohort of one.

    Index it with a name, a position, a slice or an array to get a smaller cohort.

    Parameters
    ----------
    names : sequence of str, length n_models
        Name of each case.
    lattice : Lattice, pair of int, str or Layout
        Lattice of the models, or their layout if they have several figures.
    world_points : array-like, shape=[n_models, n_atoms, 10]
        Each model where its object is, in RAS millimetres.
    mirrored : array-like of bool, shape=[n_models]
        Which cases are mirror images of the others. By default none.
    columns : dict of array-like, each of shape [n_models]
        What else is known of each case, such as the quality of its fit.
    template : Template or SceneTemplate
        What the cases were fitted to, so that new ones can join them.
    description : str
        What a reader should know about the cohort, such as that it is simulated.
    world_sreps : array-like, shape=[n_models, n_spokes, 7]
        If the cases are s-reps, these. `world_points` are then the nearest m-reps, which
        :meth:`from_sreps` finds.
    elongations : array-like, shape=[n_models, n_spokes]
        For m-reps from a file, the length of each spoke over its atom's radius. Only the crest's
        differ from 1. They are drawn and written back, and are no part of the statistics.

    Attributes
    ----------
    source : str
        The names of the inputs and the label that it was made from, if those are known.
    failures : dict of str
        Why other cases of its study are not in it, by name. A part of a cohort has none.
    settings : dict or None
        The other entries of the ``.m3d`` file that a single case came from, to write back.
    """

    KIND = "cohort"

    def __init__(
        self,
        names: Sequence[str],
        lattice: LatticeLike | Layout,
        world_points: ArrayLike,
        mirrored: ArrayLike | None = None,
        columns: dict[str, Any] | None = None,
        template: Template | SceneTemplate | None = None,
        description: str = "",
        world_sreps: ArrayLike | None = None,
        elongations: ArrayLike | None = None,
    ) -> None:
        self.names = [str(name) for name in names]
        self.layout = Layout.of(lattice)
        self.lattice = self.layout.simplest()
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
        self.source = ""
        self.failures: dict[str, str] = {}
        self.settings: dict[str, Any] | None = None
        self.world_sreps = (
            None if world_sreps is None else self.layout.check(np.asarray(world_sreps))
        )
        self.elongations = None if elongations is None else np.asarray(elongations, float)
        for extra in self.world_sreps, self.elongations:
            if extra is not None and extra.shape[:2] != (len(self), self.layout.n_spokes):
                raise ValueError(
                    f"Expected {self.layout.n_spokes} spokes a case, got {extra.shape}."
                )

    @classmethod
    def from_sreps(
        cls, names: Sequence[str], lattice: LatticeLike | Layout, sreps: ArrayLike, **more: Any
    ) -> Self:
        """Make a cohort of s-reps [n_models, n_spokes, 7]. `more` goes to the constructor."""
        sreps, layout = check_atoms(np.asarray(sreps), 2, SPOKE_SIZE), Layout.of(lattice)
        nearest = np.array([layout.nearest_mrep(srep) for srep in sreps])
        return cls(names, layout, nearest, world_sreps=sreps, **more)

    @classmethod
    def of(
        cls, names: Sequence[str], lattice: LatticeLike | Layout, models: NDArray, **more: Any
    ) -> Self:
        """Make a cohort of m-reps or of s-reps, by the shape of the array."""
        make = cls.from_sreps if models.shape[-1] == SPOKE_SIZE else cls
        return make(names, lattice, models, **more)

    @classmethod
    def join(cls, cohorts: Sequence["Cohort"]) -> Self:
        """Put together cohorts that were fitted to one template, with the columns that all have."""
        first, *others = cohorts
        templates = [each.template.to_arrays() if each.template else {} for each in cohorts]
        keys = [key for key in templates[0] if key.endswith(("model", "modes"))]
        if not keys or any(
            not np.array_equal(templates[0][k], x.get(k, ())) for x in templates for k in keys
        ):
            raise ValueError(
                "The cohorts were not fitted to one template, so their atoms do not correspond. "
                "Fit one of them again, with the other's cohort.npz as its --template."
            )
        names = [name for each in cohorts for name in each.names]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"Two of the cohorts have a case named {twice[0]!r}.")
        shared = [key for key in first.columns if all(key in each.columns for each in others)]
        joined = cls(
            names,
            first.lattice,
            np.concatenate([each.world_points for each in cohorts]),
            np.concatenate([each.mirrored for each in cohorts]),
            {key: np.concatenate([each.columns[key] for each in cohorts]) for key in shared},
            first.template,
            " ".join(dict.fromkeys(each.description for each in cohorts if each.description)),
        )
        joined.source = "; ".join(each.source for each in cohorts if each.source)
        failures = (item for each in cohorts for item in each.failures.items())
        joined.failures = {name: cause for name, cause in failures if name not in names}
        return joined

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Cohort({len(self)} models, {self.lattice})"

    def __getitem__(self, which: Any) -> Self:
        if isinstance(which, str) and which not in self.names:
            raise KeyError(which)
        which = self.names.index(which) if isinstance(which, str) else which
        rows = np.atleast_1d(np.arange(len(self))[which])
        part = type(self)(
            [self.names[row] for row in rows],
            self.lattice,
            self.world_points[rows],
            self.mirrored[rows],
            {key: values[rows] for key, values in self.columns.items()},
            self.template,
            self.description,
            *(None if x is None else x[rows] for x in (self.world_sreps, self.elongations)),
        )
        part.settings, part.source = self.settings, self.source
        return part

    def _one_handed(self, models: NDArray) -> NDArray:
        return np.where(self.mirrored[:, None, None], reflect(models), models)

    @property
    def points(self) -> NDArray:
        """The models, with mirrored cases reflected to one handedness: the input to statistics."""
        return self._one_handed(self.world_points)

    @property
    def sreps(self) -> NDArray | None:
        """The s-reps, if the cases are such, reflected as `points` are."""
        return None if self.world_sreps is None else self._one_handed(self.world_sreps)

    @property
    def models(self) -> NDArray:
        """All that is known of the shapes: `sreps` if there are any, and else `points`."""
        return self._one_handed(self.world_points if self.world_sreps is None else self.world_sreps)

    def world_spokes(self, index: int = 0) -> NDArray:
        """Return one case as an s-rep, where its object is: shape [n_spokes, 7]."""
        if self.world_sreps is not None:
            return self.world_sreps[index]
        spokes = np.concatenate(self.layout.spokes(self.world_points[index]))
        spokes[:, 3] *= 1 if self.elongations is None else self.elongations[index]
        return spokes

    def as_mreps(self, keep_crest: bool = False) -> Self:
        """Keep only the nearest m-reps and, if asked, the lengths of the crest as elongations."""
        layout = Layout(figure._replace(polar=None) for figure in self.layout.figures)
        shared = self.mirrored, self.columns, self.template, self.description
        cohort = type(self)(self.names, layout, self.world_points, *shared)
        cohort.settings = self.settings
        if keep_crest:
            crest = [np.arange(x.n_spokes) >= 2 * x.lattice.n_atoms for x in layout.figures]
            ratios = [
                np.vstack(self.layout.spokes(self.world_spokes(i)))[:, 3]
                / cohort.world_spokes(i)[:, 3]
                for i in range(len(self))
            ]
            cohort.elongations = np.where(np.concatenate(crest), ratios, 1)
        return cohort

    def surfaces(self, index: int = 0) -> dict[str, Mesh]:
        """Compute the closed surface of each object of one case, where it is, by name."""
        return self.layout.surfaces(self.world_spokes(index))

    def surface(self, index: int = 0) -> Mesh:
        """Compute the implied surface of one case, where its object is. A scene's are joined."""
        return join_meshes(self.surfaces(index).values())

    def to_arrays(self) -> dict[str, Any]:
        """Return the entries of its ``.npz`` file."""
        return {
            "names": self.names,
            **lattice_to_arrays(self.lattice),
            "world_points": self.world_points,
            "mirrored": self.mirrored,
            "description": self.description,
            "world_sreps": self.world_sreps,
            "elongations": self.elongations,
            "source": self.source or None,
            "failures": list(self.failures.items()) or None,
            **prefixed("columns.", self.columns),
            **prefixed("template.", self.template.to_arrays() if self.template else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo :meth:`to_arrays`."""
        template = nested("template.", arrays)
        kind = SceneTemplate if "guide" in template else Template
        cohort = cls(
            arrays["names"].tolist(),
            lattice_from_arrays(arrays),
            arrays["world_points"],
            arrays["mirrored"],
            nested("columns.", arrays),
            kind.from_arrays(template) if template else None,
            str(arrays["description"]),
            arrays.get("world_sreps"),
            arrays.get("elongations"),
        )
        cohort.source = str(arrays.get("source", ""))
        cohort.failures = {str(name): str(cause) for name, cause in arrays.get("failures", ())}
        return cohort
