"""Models of several figures: which atoms make up which figure, and which figure hangs on which."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry.atoms import ATOM_SIZE, SPOKE_SIZE, check_atoms
from mrep_geomstats.surface.blend import blend
from mrep_geomstats.surface.boundary import surface_through
from mrep_geomstats.surface.lattice import Lattice, LatticeLike, as_lattice
from mrep_geomstats.surface.mesh import Mesh, join_meshes
from mrep_geomstats.surface.spokes import (
    Polar,
    atoms_from_spokes,
    from_polar,
    spokes_from_atoms,
    tips,
)

SEAM = 0.4  # width of the seams between figures, as a share of the thinnest one's mean radius


class Figure(NamedTuple):
    """One sheet of atoms.

    Attributes
    ----------
    name : str
        Unique in its layout.
    lattice : Lattice
        The grid of its atoms.
    parent : str or None
        Name of the figure that it is hinged on. Without one it is the root of an object.
    indentation : bool
        Whether it is cut out of its parent, and not added to it.
    polar : pair of int or None
        If its s-rep is sampled on 3D Slicer's polar grid, the lines and the points on each.
    """

    name: str
    lattice: Lattice
    parent: str | None = None
    indentation: bool = False
    polar: Polar | None = None

    @property
    def n_spokes(self) -> int:
        """Number of spokes of its s-rep."""
        n_points = self.polar[0] * self.polar[1] if self.polar else self.lattice.n_atoms
        return 2 * n_points + len(self.lattice.rim)

    def spokes(self, rows: NDArray) -> NDArray:
        """Turn its atoms or its spokes into spokes on its lattice."""
        if rows.shape[-1] == ATOM_SIZE:
            return spokes_from_atoms(rows, self.lattice)
        return from_polar(rows, self.polar, self.lattice) if self.polar else rows

    def surface(self, rows: NDArray, subdivisions: int = 3) -> Mesh:
        """Compute the closed surface through the tips of its spokes, normal to them."""
        spokes = self.spokes(rows)
        return surface_through(tips(spokes), spokes[:, 4:], self.lattice, subdivisions)


@dataclass(frozen=True, init=False)
class Layout:
    """The figures of a scene, or of a branched object, in the order of their atoms.

    A model with a layout is an ordinary point of ``MReps(layout.n_atoms)``, or of
    ``SReps(layout.n_spokes)``. A layout can stand wherever a cohort or a shape model takes
    a lattice.

    Parameters
    ----------
    figures : iterable of Figure
        Each without a parent is an object, together with those that hang on it.

    Examples
    --------
    >>> layout = Layout([Figure("17", "3x8"), Figure("18", "3x4", parent="17")])
    >>> layout.n_atoms, layout.objects
    (36, {'17': [0, 1]})
    """

    figures: tuple[Figure, ...]

    def __init__(self, figures: Iterable[Figure]) -> None:
        checked = tuple(figure._replace(lattice=as_lattice(figure.lattice)) for figure in figures)
        object.__setattr__(self, "figures", checked)
        if not checked or len(set(self.names)) < len(checked):
            raise ValueError(f"A layout needs figures with distinct names, got {self.names}.")
        reached = {index for members in self.objects.values() for index in members}
        for index, figure in enumerate(checked):
            if index not in reached:
                raise ValueError(
                    f"Figure {figure.name} hangs on {figure.parent}, which leads to no root figure."
                )
            if figure.indentation and figure.parent is None:
                raise ValueError(f"Figure {figure.name} is an indentation, and needs a parent.")

    @classmethod
    def of(cls, lattice: "LatticeLike | Layout") -> Self:
        """Return a layout as it is, and a lattice as a layout of one figure."""
        return lattice if isinstance(lattice, cls) else cls([Figure("", lattice)])  # type: ignore[arg-type]

    def simplest(self) -> Any:
        """Return the lattice if that says all there is to say, and else the layout."""
        first, *others = self.figures
        return self if others or first.polar else first.lattice

    def __str__(self) -> str:
        return " + ".join(str(figure.lattice) for figure in self.figures)

    @property
    def names(self) -> list[str]:
        """Name of each figure."""
        return [figure.name for figure in self.figures]

    @property
    def objects(self) -> dict[str, list[int]]:
        """Each object's figures, parents before their children, by the name of its root."""
        objects = {x.name: [index] for index, x in enumerate(self.figures) if x.parent is None}
        for members in objects.values():
            for member in members:  # grows while it is read
                name = self.figures[member].name
                members.extend(i for i, x in enumerate(self.figures) if x.parent == name)
        return objects

    @property
    def n_atoms(self) -> int:
        """Number of atoms of an m-rep."""
        return self.slices()[-1].stop

    @property
    def n_spokes(self) -> int:
        """Number of spokes of an s-rep."""
        return self.slices(SPOKE_SIZE)[-1].stop

    @property
    def edges(self) -> NDArray:
        """Pairs of neighbouring atoms, shape [n_edges, 2]."""
        pairs = zip(self.figures, self.slices(), strict=True)
        return np.concatenate([rows.start + figure.lattice.edges for figure, rows in pairs])

    def slices(self, size: int = ATOM_SIZE) -> list[slice]:
        """Return each figure's rows in an m-rep or, if the size of a row is 7, in an s-rep."""
        counts = [x.lattice.n_atoms if size == ATOM_SIZE else x.n_spokes for x in self.figures]
        return [slice(end - n, end) for n, end in zip(counts, accumulate(counts), strict=True)]

    def object_rows(self, size: int = ATOM_SIZE) -> dict[str, NDArray]:
        """Return the rows of each object, by name; see :meth:`slices`."""
        slices = self.slices(size)
        return {name: np.r_[*(slices[i] for i in found)] for name, found in self.objects.items()}

    def check(self, models: NDArray) -> NDArray:
        """Return m-reps or s-reps with unit spokes, or say how they disagree with the layout."""
        shape = np.shape(models)
        if shape[-2:] not in ((self.n_atoms, ATOM_SIZE), (self.n_spokes, SPOKE_SIZE)):
            raise ValueError(
                f"A model on a {self} lattice has shape ({self.n_atoms}, 10), or as an s-rep "
                f"({self.n_spokes}, 7); got {shape}."
            )
        return check_atoms(models, 2, shape[-1])

    def split(self, models: NDArray) -> list[NDArray]:
        """Cut m-reps [..., n_atoms, 10] or s-reps [..., n_spokes, 7] into their figures."""
        models = self.check(models)
        return [models[..., rows, :] for rows in self.slices(models.shape[-1])]

    def describe(self, atom: int, size: int = ATOM_SIZE) -> str:
        """Name an atom for a reader, counting from 0; with a `size` of 7, a spoke of an s-rep."""
        slices = self.slices(size)
        index = next(i for i, rows in enumerate(slices) if atom < rows.stop)
        (name, lattice, _, _, polar), side = self.figures[index], ""
        atom, polar = atom - slices[index].start, polar if size == SPOKE_SIZE else None
        n_rows, n_columns = polar or lattice
        if size == SPOKE_SIZE:
            number, atom = divmod(atom, n_rows * n_columns)
            side = f", {('up', 'down', 'crest')[number]}"
            if number == 2:
                atom = (atom + 1) * n_columns - 1 if polar else lattice.rim[atom]
        place = ("line {}, step {}" if polar else "row {}, column {}").format(
            *divmod(atom, n_columns)
        )
        return f"{name}: " * (len(self.figures) > 1) + place + side

    def spokes(self, model: NDArray) -> list[NDArray]:
        """Turn an m-rep or an s-rep into each figure's spokes on its lattice."""
        return [x.spokes(rows) for x, rows in zip(self.figures, self.split(model), strict=True)]

    def nearest_mrep(self, srep: NDArray) -> NDArray:
        """Give each atom of an s-rep [n_spokes, 7] one radius, the geometric mean of its two."""
        pairs = zip(self.spokes(srep), self.figures, strict=True)
        return np.concatenate([atoms_from_spokes(spokes, x.lattice) for spokes, x in pairs])

    def skeleton(self, model: NDArray) -> tuple[NDArray, NDArray]:
        """Return a model's hubs [n_atoms, 3], and each one's two tips in turn [2 * n_atoms, 3]."""
        pairs = zip(self.spokes(model), self.figures, strict=True)
        sides = np.hstack([rows[: 2 * x.lattice.n_atoms].reshape(2, -1, 7) for rows, x in pairs])
        return sides[0, :, :3], tips(sides.swapaxes(0, 1)).reshape(-1, 3)

    def figure_surfaces(self, model: NDArray, subdivisions: int = 3) -> list[Mesh]:
        """Compute each figure's own closed surface, for an m-rep or an s-rep."""
        if np.ndim(model) > 2:
            raise ValueError(f"Expected one model, got an array of shape {np.shape(model)}.")
        pairs = zip(self.figures, self.split(model), strict=True)
        return [figure.surface(rows, subdivisions) for figure, rows in pairs]

    def surface(self, model: NDArray, subdivisions: int = 3) -> Mesh:
        """Put the figures' own surfaces in one mesh, whose faces are the same for every model."""
        return join_meshes(self.figure_surfaces(model, subdivisions))

    def surfaces(self, model: NDArray) -> dict[str, Mesh]:
        """Compute one closed surface for each object, with its figures blended.

        Parameters
        ----------
        model : array-like, shape=[n_atoms, 10] or [n_spokes, 7]
            An m-rep or an s-rep.

        Returns
        -------
        surfaces : dict of Mesh
            By the name of each object's root figure.
        """
        meshes, surfaces = self.figure_surfaces(model), {}
        radii = np.array([rows[:, 3].mean() for rows in self.split(model)])
        for name, members in self.objects.items():
            own, cuts = [meshes[i] for i in members], [self.figures[i].indentation for i in members]
            surfaces[name] = blend(own, cuts, SEAM * radii[members].min()) if own[1:] else own[0]
        return surfaces


def implied_surface(model: NDArray, lattice: LatticeLike | Layout, subdivisions: int = 3) -> Mesh:
    r"""Compute the closed surface through the tips of the spokes, normal to them.

    It is a Catmull-Clark limit surface through every :math:`y_k = x + r n_k` with normal
    :math:`n_k`. Each rim atom closes it with a crest point :math:`x + r b` with normal b, the
    unit bisector of its spokes.

    Parameters
    ----------
    model : array-like, shape=[n_atoms, 10]
        An m-rep, or an s-rep of shape [n_spokes, 7].
    lattice : Lattice, pair of int, str or Layout
        Its lattice. The figures of a layout each keep their own surface.
    subdivisions : int
        From 2 to 6. Each one makes four times as many faces.

    Returns
    -------
    surface : Mesh
        Triangles wound outward, with vertices on the limit surface and its exact normals.
        The first vertices are the tips of the spokes 0, of the spokes 1, and the crest points.
    """
    return Layout.of(lattice).surface(model, subdivisions)


def lattice_to_arrays(lattice: Lattice | Layout) -> dict[str, Any]:
    """Return the entries of an ``.npz`` file that describe a lattice or a layout."""
    if not isinstance(lattice, Layout):
        return {"lattice": lattice}
    figures, names = lattice.figures, lattice.names
    return {
        "lattice": [figure.lattice for figure in figures],
        "figure_names": names,
        "figure_parents": [-1 if x.parent is None else names.index(x.parent) for x in figures],
        "figure_indentations": [figure.indentation for figure in figures],
        "figure_polar": [figure.polar or (0, 0) for figure in figures],
    }


def lattice_from_arrays(arrays: Mapping[str, NDArray]) -> Any:
    """Undo :func:`lattice_to_arrays`."""
    if "figure_names" not in arrays:
        return as_lattice(tuple(arrays["lattice"]))
    keys = "figure_names", "lattice", "figure_parents", "figure_indentations", "figure_polar"
    names, *others = (arrays[key].tolist() for key in keys)
    return Layout(
        Figure(name, grid, None if up < 0 else names[up], cut, tuple(polar) if polar[0] else None)
        for name, grid, up, cut, polar in zip(names, *others, strict=True)
    )
