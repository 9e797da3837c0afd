"""The geodesic between two solids, from files to frames and a report."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry.solid_metric import Geodesic
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.io.archives import encode_archive
from mrep_geomstats.io.files import PathLike
from mrep_geomstats.io.meshes import encode_ply
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.learning.procrustes import rigid_motion
from mrep_geomstats.study import page
from mrep_geomstats.study.morph_inputs import Source, read_end, solids_of
from mrep_geomstats.surface import Mesh
from mrep_geomstats.visualization.morph import MorphView

MAX_FRAMES = 1000
_FRAME = "frames/{:03d}.ply"
STRAIGHT, GEODESIC = "Straight path", "Geodesic"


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


def _names(a: Path | None, b: Path | None) -> list[str]:
    """Name the ends for their files, with their folders if that is what tells them apart."""
    if a and b and a.name == b.name:
        return [f"{path.resolve().parent.name}/{path.name}" for path in (a, b)]
    return [a.name if a else "A", b.name if b else "B"]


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
    a, b : path, Cohort, ShapeModel, Mesh, or pair of vertices and simplices
        Two m-reps on one lattice, each a cohort of one or a model's mean. Or two meshes of one
        connectivity: tetrahedra, closed surfaces, or triangles in a plane across an axis.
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
    names = list(cases or _names(*paths))
    ends = [read_end(end, name, bool(cases)) for end, name in zip((a, b), names, strict=True)]
    ((start, simplices), (end, _)), notice = solids_of(ends, names, subdivisions)
    (start, end), plane = _flattened(start, end)
    space = _space_of(start, simplices, names[0])
    end = space.check_point(end, names[1])
    if align:
        rotation, shift = rigid_motion(end, start, space.mesh.vertex_shares)
        end = end @ rotation.T + shift
        notice = f"{notice} {names[1]} was moved rigidly onto {names[0]}.".strip()

    geodesic, times = space.metric.connect(start, end), np.linspace(0, 1, n_frames)
    frames, line = geodesic(times), start + times[:, None, None] * (end - start)
    view = MorphView(space, {STRAIGHT: line, GEODESIC: frames})
    result = Morph(space, geodesic, times, frames, view, notice)
    if folder:
        _write(folder, result, names, plane)
    return result
