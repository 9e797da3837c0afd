"""The two ends of a morph, as meshes of one connectivity."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats import io
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.images import IMAGE_ENDINGS
from mrep_geomstats.io.solids import SOLID_ENDINGS, read_solid
from mrep_geomstats.study.conversion import merging_loss
from mrep_geomstats.surface import Lattice, Mesh
from mrep_geomstats.surface.solid import Solid, implied_solid

Source = PathLike | io.Cohort | io.ShapeModel | Mesh | tuple[NDArray, NDArray]


def read_end(source: Source, name: str, is_case: bool) -> io.Cohort | Solid:
    """Return one m-rep or one mesh. `name` may be that of the case to take from a cohort."""
    if isinstance(source, str | os.PathLike):
        ending = split_name(source)[1]
        if ending in IMAGE_ENDINGS:
            raise ValueError(f"{Path(source).name} is an image: fit it with mrep analyze first.")
        source = read_solid(source) if ending in SOLID_ENDINGS else io.load(source)
    if isinstance(source, io.ShapeModel):
        source = source.mean_as_cohort()
    if is_case:
        if not isinstance(source, io.Cohort) or name not in source.names:
            raise ValueError(f"There is no case {name!r}: cases are chosen from cohort files.")
        return source[name]
    if isinstance(source, Mesh):
        return Solid(source.vertices, source.faces)
    if isinstance(source, tuple) and len(source) == 2:
        return Solid(np.asarray(source[0], dtype=float), np.asarray(source[1]))
    if not isinstance(source, io.Cohort):
        raise ValueError(f"{name} holds a {type(source).__name__}, not an m-rep or a mesh.")
    if len(source) != 1:
        raise ValueError(
            f"{name} holds {len(source)} m-reps, and one is needed. Choose by name with --cases."
        )
    return source


def _of_models(
    ends: list[io.Cohort], names: list[str], subdivisions: int
) -> tuple[list[Solid], str]:
    """Mesh two m-reps, with the second reflected if it is the first one's mirror image."""
    a, b = ends
    if not (isinstance(a.lattice, Lattice) and isinstance(b.lattice, Lattice)):
        raise ValueError("A morph takes m-reps of one figure on a lattice, and no other layout.")
    if a.lattice != b.lattice:
        raise ValueError(
            f"{names[0]} has a {a.lattice} lattice and {names[1]} a {b.lattice} one: a morph "
            "needs one connectivity. Fit them together."
        )
    solids, notices = [], [a.description, b.description]
    for end, name in zip(ends, names, strict=True):
        if end.world_sreps is not None or end.elongations is not None:
            notices += merging_loss(f"{name} is replaced by its nearest m-rep", end)
        try:
            solids.append(implied_solid(end.world_points[0], a.lattice, subdivisions))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    if a.mirrored[0] != b.mirrored[0]:
        solids[1] = solids[1]._replace(vertices=solids[1].vertices * [-1, 1, 1])
        notices.append(f"{names[1]} has the other handedness, and was reflected in x.")
    return solids, " ".join(dict.fromkeys(filter(None, notices)))


def _check_connectivity(solids: list[Solid], names: list[str]) -> None:
    """Refuse meshes that differ by more than the order and the winding of their simplices."""
    sizes = [f"{len(s.vertices):,} vertices and {len(s.simplices):,} simplices" for s in solids]
    first, second = (np.unique(np.sort(solid.simplices), axis=0) for solid in solids)
    if not np.array_equal(first, second) or solids[0].vertices.shape != solids[1].vertices.shape:
        joined = "joined differently" if sizes[0] == sizes[1] else f"{sizes[0]} against {sizes[1]}"
        raise ValueError(
            f"{names[0]} and {names[1]} differ in connectivity ({joined}). A morph needs the same "
            "simplices on corresponding vertices. The surfaces of mrep analyze have them, unless "
            "they are saved again as STL, which loses the numbering of the vertices."
        )


def solids_of(ends: list, names: list[str], subdivisions: int) -> tuple[list[Solid], str]:
    """Return both ends as meshes of one connectivity, and what a reader should know of them."""
    if type(ends[0]) is not type(ends[1]):
        raise ValueError(f"Of {names[0]} and {names[1]}, one is an m-rep and the other a mesh.")
    if isinstance(ends[0], io.Cohort):
        return _of_models(ends, names, subdivisions)
    _check_connectivity(ends, names)
    return ends, ""
