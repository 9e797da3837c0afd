"""The geodesic between two solids, from files to frames and a report."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats import io
from mrep_geomstats.geometry.solid_metric import Geodesic
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.io.archives import encode_archive
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.images import IMAGE_ENDINGS
from mrep_geomstats.io.meshes import encode_ply
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.solids import SOLID_ENDINGS, read_solid
from mrep_geomstats.learning.procrustes import nearest_rotation
from mrep_geomstats.study import page
from mrep_geomstats.study.conversion import merging_loss
from mrep_geomstats.surface import Lattice, Mesh
from mrep_geomstats.surface.solid import Solid, implied_solid
from mrep_geomstats.visualization.morph import MorphView

MAX_FRAMES = 1000
_FRAME = "frames/{:03d}.ply"
STRAIGHT, GEODESIC = "Straight path", "Geodesic"

Source = PathLike | io.Cohort | Mesh | tuple[NDArray, NDArray]


class Morph(NamedTuple):
    """The geodesic between two solids, beside the straight path.

    Attributes
    ----------
    space : SolidShapes
        The space, whose reference shape is the first solid.
    geodesic : Geodesic
        The path: call it with any times from 0 to 1.
    times : array-like, shape=[n_frames]
        Times of the frames.
    frames : array-like, shape=[n_frames, n_vertices, 2 or 3]
        The geodesic at those times.
    view : MorphView
        The animation, and the failures of both paths at those times.
    notice : str
        What the reader should know about the ends, such as that one was reflected.
    """

    space: SolidShapes
    geodesic: Geodesic
    times: NDArray
    frames: NDArray
    view: MorphView
    notice: str

    def summary(self) -> list[str]:
        """Say in a few sentences what was found."""
        straight = self.view.failures[STRAIGHT]
        kinds = ", ".join(dict.fromkeys(failure.kind for found in straight for failure in found))
        verdict = f"fails in {sum(map(bool, straight))} of" if kinds else "is valid in all"
        return [
            f"The geodesic is valid at all times. Its length is {self.geodesic.length:.4g}, and "
            f"its speed is constant to {100 * self.geodesic.unevenness:.2g}%.",
            f"The straight path {verdict} {len(straight)} frames{': ' if kinds else ''}{kinds}.",
        ]


def _read(source: Source, name: str, is_case: bool) -> io.Cohort | Solid:
    """Return one m-rep or one mesh. `name` may be that of the case to take from a cohort."""
    if isinstance(source, str | os.PathLike):
        ending = split_name(source)[1]
        if ending in IMAGE_ENDINGS:
            raise ValueError(f"{Path(source).name} is an image: fit it with mrep analyze first.")
        source = read_solid(source) if ending in SOLID_ENDINGS else io.load(source)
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
            "simplices on corresponding vertices; mrep analyze gives surfaces that have them."
        )


def _solids(ends: list, names: list[str], subdivisions: int) -> tuple[list[Solid], str]:
    """Return both ends as meshes of one connectivity, and what a reader should know of them."""
    if type(ends[0]) is not type(ends[1]):
        raise ValueError(f"Of {names[0]} and {names[1]}, one is an m-rep and the other a mesh.")
    if isinstance(ends[0], io.Cohort):
        return _of_models(ends, names, subdivisions)
    _check_connectivity(ends, names)
    return ends, ""


def _space_of(vertices: NDArray, simplices: NDArray, name: str) -> SolidShapes:
    try:
        return SolidShapes(vertices, simplices)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _flattened(start: NDArray, end: NDArray) -> tuple[NDArray, tuple[int, float]]:
    """Drop a coordinate that all vertices of both ends share, and return its axis and value."""
    ends = np.array([start, end])
    extents = np.ptp(ends, axis=(0, 1))
    if len(extents) == 3 and extents.min() <= 1e-9 * extents.max():
        axis = int(extents.argmin())
        return np.delete(ends, axis, axis=2), (axis, start[0, axis])
    return ends, (2, 0.0)


def _aligned(moving: NDArray, fixed: NDArray, weights: NDArray) -> NDArray:
    """Move a shape rigidly to where it is nearest another."""
    dim, centre = fixed.shape[1], weights @ fixed
    moving = moving - weights @ moving
    products = np.pad((fixed - centre).T * weights @ moving, (0, 3 - dim))
    if dim == 2:  # which keeps the plane from being turned over
        products[2, 2] = np.abs(products).sum()
    return moving @ nearest_rotation(products)[:dim, :dim].T + centre


def _report(result: Morph, names: list[str]) -> bytes:
    n_vertices, n_cells = result.space.shape[0], len(result.space.simplices)
    failures = [
        {"Time": f"{time:.3f}", "Failure": str(failure), "Vertices": str(len(failure.vertices))}
        for time, found in zip(result.times, result.view.failures[STRAIGHT], strict=True)
        for failure in found
    ]
    caption = "Each shape is drawn about its own centre. Red marks where it fails."
    method = (
        f"The shapes are embeddings of one mesh of {n_vertices:,} vertices and {n_cells:,} "
        "simplices. The straight path moves each vertex along a line. The geodesic is locally "
        "shortest in a metric that puts flat cells and self-contact infinitely far away. That "
        "metric is this package's own construction, after the aim of Fletcher's 2005 slides."
    )
    sections: dict[str, list[page.Block]] = {
        "Animation": [*result.summary(), result.view],
        "Frames": [page.picture(caption, result.view.plot)],
        "Failures of the straight path": [page.Table(failures)] if failures else [],
        "Method": [method],
    }
    return page.render(f"From {names[0]} to {names[1]}", sections, result.notice)


def _folder(out: PathLike, n_frames: int, inputs: Iterable[Path]) -> OutputFolder:
    """Check, before any work is done, that the results would replace nothing of value."""
    folder = OutputFolder(out, "morph")
    folder.check(["report.html", "morph.npz", *map(_FRAME.format, range(n_frames))])
    folder.check_spared(inputs, "frames")
    return folder


def _write(folder: OutputFolder, result: Morph, names: list[str], plane: tuple[int, float]) -> None:
    space, frames, triangles = result.space, result.frames, result.space.faces
    arrays = {"times": result.times, "frames": frames, "simplices": space.simplices}
    if space.shape[1] == 2:
        frames, triangles = np.insert(frames, plane[0], plane[1], axis=2), space.simplices
    shown, faces = np.unique(triangles, return_inverse=True)
    for index, frame in enumerate(frames):
        folder.write(_FRAME.format(index), encode_ply(Mesh(frame[shown], faces.reshape(-1, 3))))
    folder.write("morph.npz", encode_archive("morph", arrays))
    folder.write("report.html", _report(result, names))
    folder.remove_stale(["frames/*.ply"])


def morph(
    a: Source,
    b: Source,
    out: PathLike | None = None,
    *,
    cases: tuple[str, str] | None = None,
    n_frames: int = 41,
    align: bool = False,
    subdivisions: int = 2,
) -> Morph:
    """Find a geodesic, which never intersects itself, between two m-reps or two meshes.

    Parameters
    ----------
    a, b : path, Cohort, Mesh, or pair of vertices and simplices
        Two m-reps on one lattice, each a cohort of one. Or two meshes of one connectivity:
        tetrahedra, closed surfaces, or triangles in a plane across an axis.
    out : path
        Folder for ``report.html``, ``morph.npz`` and ``frames/000.ply`` onward.
    cases : pair of str
        If `a` and `b` are larger cohorts, the name of the case to take from each.
    n_frames : int
        Number of frames, with both ends: from 2 to 1,000.
    align : bool
        Whether to move `b` rigidly onto `a` first.
    subdivisions : int
        How finely m-reps are meshed, from 1 to 3.

    Returns
    -------
    morph : Morph
        The geodesic, its frames and their animation.

    Raises
    ------
    ValueError
        If an end is not valid, the connectivities differ, or no valid path is found.
    """
    if n_frames not in range(2, MAX_FRAMES + 1):
        raise ValueError(f"The number of frames must be from 2 to {MAX_FRAMES}, got {n_frames}.")
    paths = [Path(end) if isinstance(end, str | os.PathLike) else None for end in (a, b)]
    folder = None if out is None else _folder(out, n_frames, filter(None, paths))
    names = list(cases or (p.name if p else key for p, key in zip(paths, "AB", strict=True)))
    ends = [_read(end, name, bool(cases)) for end, name in zip((a, b), names, strict=True)]
    ((start, simplices), (end, _)), notice = _solids(ends, names, subdivisions)
    (start, end), plane = _flattened(start, end)
    space = _space_of(start, simplices, names[0])
    end = space.check_point(end, names[1])
    if align:
        end = _aligned(end, start, space.mesh.vertex_shares)
        notice = f"{notice} {names[1]} was moved rigidly onto {names[0]}.".strip()

    geodesic, times = space.metric.connect(start, end), np.linspace(0, 1, n_frames)
    frames, line = geodesic(times), start + times[:, None, None] * (end - start)
    view = MorphView(space, {STRAIGHT: line, GEODESIC: frames})
    result = Morph(space, geodesic, times, frames, view, notice)
    if folder:
        _write(folder, result, names, plane)
    return result
