"""An interactive 3-D view that needs nothing but a browser."""

from collections.abc import Sequence

import igl
import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io import ShapeModel
from mrep_geomstats.surface import Layout
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.spokes import tips_of
from mrep_geomstats.visualization.canvas import PIECES, view_of
from mrep_geomstats.visualization.paper import DEVIATIONS, along_modes, check_shape_model
from mrep_geomstats.visualization.widgets import TEMPLATES, Widget, packed


class Viewer(Widget):
    """A surface that can be turned, and deformed by sliders. A notebook shows it by itself.

    A slider follows the polynomial through its five frames. Several add their displacements.

    Parameters
    ----------
    frames : array-like, shape=[n_sliders, 5, n_points, 3]
        The points at -3, -1.5, 0, 1.5 and 3 on each slider, with x to the right and y up.
    faces : array-like, shape=[n_faces, 3]
        Triangles among the points, wound outward.
    lines : array-like, shape=[n_lines, 2]
        Segments among the points, which can be shown over the surface.
    titles : sequence of str, length n_sliders
        Text beside each slider.
    view : array-like, shape=[3, 3]
        The rotation from RAS to the frames, whose rows are drawn as a compass.
    pieces : array-like, shape=[n_faces]
        Number of the piece that each face belongs to, which gives its colour.
    """

    def __init__(
        self,
        frames: NDArray,
        faces: NDArray,
        lines: NDArray,
        titles: Sequence[str],
        view: NDArray,
        pieces: NDArray | int = 0,
    ) -> None:
        self.frames, self.faces, self.lines, self.titles = frames, faces, lines, list(titles)
        self.view, self.pieces = view, np.broadcast_to(pieces, len(faces))

    def to_html(self) -> str:
        """Return a fragment of a page, with its data and its script."""
        middle = self.frames[0, 2].mean(axis=0)
        frames = (self.frames - middle) / np.linalg.norm(self.frames - middle, axis=-1).max()
        powers = np.linalg.solve(
            np.vander(DEVIATIONS, increasing=True), frames.reshape(len(frames), 5, -1)
        )
        return TEMPLATES.get_template("viewer.html").render(
            titles=self.titles,
            base=packed(powers[0, 0], "<f4"),
            powers=packed(powers[:, 1:], "<f4"),
            faces=packed(self.faces, "<i4"),
            lines=packed(self.lines, "<i4"),
            compass=packed(self.view, "<f4"),
            colours=packed(255 * PIECES[self.pieces % len(PIECES), :3], "u1"),
        )


def view_models(models: NDArray, lattice: LatticeLike, titles: Sequence[str]) -> Viewer:
    """Show m-reps that deform along sliders.

    Parameters
    ----------
    models : array-like, shape=[n_sliders, 5, n_atoms, 10]
        The models at -3, -1.5, 0, 1.5 and 3 on each slider. Those at 0 are all the same.
    lattice : Lattice, pair of int or str
        Their lattice.
    titles : sequence of str, length n_sliders
        Text beside each slider.

    Returns
    -------
    viewer : Viewer
        The surface, with the sheet and the spokes as lines.
    """
    layout, flat = Layout.of(lattice), np.concatenate(models)
    meshes = [layout.surface(model, 3 if layout.n_atoms < 16 else 2) for model in flat]
    skeletons = [np.concatenate(layout.skeleton(model)) for model in flat]
    points = np.concatenate([skeletons, [mesh.vertices for mesh in meshes]], axis=1)
    view, faces = view_of(tips_of(models[0, 2])), meshes[2].faces
    frames = (points @ view).reshape(*models.shape[:2], -1, 3)
    tips = np.arange(2 * layout.n_atoms)
    lines = np.r_[layout.edges, np.c_[tips // 2, layout.n_atoms + tips]]
    pieces = igl.vertex_components(faces)[faces[:, 0]]
    return Viewer(frames, 3 * layout.n_atoms + faces, lines, titles, view, pieces)


def view_modes(model: ShapeModel, n_modes: int = 6) -> Viewer:
    """Show the mean, with a slider in standard deviations for each leading mode.

    Parameters
    ----------
    model : ShapeModel
        The shape model.
    n_modes : int
        Most sliders.

    Returns
    -------
    viewer : Viewer
        The view.
    """
    shares = check_shape_model(model).variance_ratios[:n_modes]
    models = along_modes(model, len(shares))
    titles = [f"Mode {mode} ({share:.0%})" for mode, share in enumerate(shares, start=1)]
    return view_models(models, model.lattice, titles)
