"""Shaded surfaces on matplotlib axes, and figures that show in a notebook."""

import io
from collections.abc import Sequence

import igl
import numpy as np
from matplotlib import colors, figure
from matplotlib.axes import Axes
from matplotlib.collections import TriMesh
from matplotlib.tri import Triangulation
from numpy.typing import NDArray

from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.placement import principal_axes

SURFACE, BLUE, ORANGE, GREY = "#e3c9a0", "#2b6ca3", "#d1600f", "#666666"
# For the objects or figures of one model, in turn.
PIECES = colors.to_rgba_array([SURFACE, "#9fc5e8", "#a9d3a0", "#e8a9a0", "#c9b3e0", "#e6de8a"])
PIECE_NAMES = "tan", "blue", "green", "red", "violet", "yellow"
LIGHT = unit(np.array([-0.3, 0.5, 0.8]))
DPI = 110
_SIDES = ("the left", "the right"), ("behind", "the front"), ("below", "above")


class Figure(figure.Figure):
    """A matplotlib figure that a notebook shows by itself, and that pyplot knows nothing of."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), dpi=DPI, facecolor="white")

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        return buffer.getvalue()

    def bare_axes(self) -> Axes:
        """Add axes that fill the figure, with equal scales and no frame."""
        axes = self.add_axes((0.01, 0.01, 0.98, 0.98), aspect="equal")
        axes.set_axis_off()
        return axes


def label(axes: Axes, x: float, y: float, text: str, **style: object) -> None:
    """Write centred text, in which a dollar sign starts no formula."""
    text = text if len(text) <= 34 else f"{text[:16]}\u2026{text[-17:]}"
    style = {"ha": "center", "va": "center", "fontsize": 9, "parse_math": False, **style}
    axes.text(x, y, text, **style)  # type: ignore[arg-type]


def view_of(points: NDArray) -> NDArray:
    """Return the rotation whose columns point right, up and to the viewer, for a broadside view.

    The first of the points is put on the left and below, so that similar objects look alike.
    """
    return principal_axes(points, behind=points[0])[1]


def seen_from(view: NDArray) -> str:
    """Name a view [3, 3] for the axis of RAS that points most nearly to the viewer."""
    axis = int(np.abs(view[:, 2]).argmax())
    return f"from {_SIDES[axis][int(view[axis, 2] > 0)]}"


def draw_compass(axes: Axes, view: NDArray, place: NDArray, length: float) -> None:
    """Draw arrows to the right, the front and the top, less any that points at the viewer."""
    for letter, way in zip("RAS", view[:, :2], strict=True):
        if (seen := np.linalg.norm(way)) > 0.45:
            axes.plot(*np.c_[place, place + length * way], color=GREY, linewidth=1)
            x, y = place + length * way * (1 + 0.45 / seen)
            label(axes, x, y, letter, color=GREY, fontsize=7)


def draw_surfaces(
    axes: Axes,
    meshes: Sequence[Mesh],
    views: NDArray,
    places: NDArray,
    paints: Sequence[NDArray | str] | None = None,
) -> None:
    """Draw closed surfaces in parallel projection, smoothly shaded.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    meshes : sequence of Mesh, length n
        Surfaces wound outward.
    views : array-like, shape=[3, 3] or [n, 3, 3]
        Rotations whose columns point right, up and to the viewer.
    places : array-like, shape=[n, 2]
        Where the origin of each surface goes.
    paints : sequence of colours, or of arrays of shape [n_vertices, 3]
        Colour of each surface, or of each of its vertices.
    """
    points, faces, shades, start = [], [], [], 0
    views = np.broadcast_to(views, (len(meshes), 3, 3))
    if paints is None:
        paints = [PIECES[igl.vertex_components(mesh.faces) % len(PIECES)] for mesh in meshes]
    for mesh, view, place, paint in zip(meshes, views, places, paints, strict=True):
        points.append(mesh.vertices @ view + [*place, 0])
        faces.append(start + mesh.faces[mesh.face_vectors @ view[:, 2] > 0])
        light = 0.35 + 0.65 * (mesh.normals @ view @ LIGHT).clip(0)
        shades.append(light[:, None] * colors.to_rgba_array(paint)[:, :3])
        start += len(mesh.vertices)
    (x, y, depth), triangles = np.concatenate(points).T, np.concatenate(faces)
    back_to_front = triangles[depth[triangles].sum(axis=1).argsort()]
    axes.add_collection(
        TriMesh(Triangulation(x, y, back_to_front), facecolors=np.concatenate(shades)),
        autolim=False,
    )
    axes.update_datalim(np.c_[x, y])
    axes.margins(0.01)
    axes.autoscale_view()


def surface_grid(
    meshes: Sequence[Mesh],
    views: NDArray,
    n_columns: int,
    titles: Sequence[str],
    paints: Sequence[NDArray | str] | None = None,
    compass: bool = True,
) -> Figure:
    """Draw surfaces side by side at one scale, row by row, each under its title.

    See :func:`draw_surfaces` for the parameters. With `compass`, the first surface in each view
    has the axes of RAS beside it.
    """
    views = np.broadcast_to(views, (len(meshes), 3, 3))
    seen = np.concatenate([m.vertices @ view[:, :2] for m, view in zip(meshes, views, strict=True)])
    low, high = seen.min(axis=0), seen.max(axis=0)
    rows, columns = np.divmod(np.arange(len(meshes)), n_columns)
    # Scenes need wider gaps between them than between their own objects.
    width = (1.4 if igl.vertex_components(meshes[0].faces).any() else 1.06) * (high - low)[0]
    inches = min(10 / n_columns, 3.4) / width
    low = low - [0, compass * 0.4 / inches]
    height = (high - low)[1] + 0.35 / inches
    places = np.c_[columns * width, -rows * height]
    figure = Figure(n_columns * width * inches, (rows[-1] + 1) * height * inches)
    axes = figure.bare_axes()
    draw_surfaces(axes, meshes, views, places, paints)
    left, top = (low[0] + high[0] - width) / 2, low[1] + height
    axes.set(xlim=(left, left + n_columns * width), ylim=(top - (rows[-1] + 1) * height, top))
    for (x, y), title in zip(places, titles, strict=True):
        label(axes, x + left + width / 2, y + high[1] + 0.12 / inches, title)
    for index in np.unique(views, axis=0, return_index=True)[1] if compass else ():
        corner = places[index] + [left + 0.3 / inches, low[1] + 0.3 / inches]
        draw_compass(axes, views[index], corner, 0.15 / inches)
    return figure
