"""Paths of solid shapes side by side: as a strip of figures, and as an animation."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colors
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.surface.mesh import Mesh, unit
from mrep_geomstats.visualization.canvas import LIGHT, SURFACE, Figure, label, view_of
from mrep_geomstats.visualization.widgets import TEMPLATES, Widget, packed

FAILED = "#c4281c"


class MorphView(Widget):
    """Paths that play side by side, with failures in red. A notebook shows it by itself.

    Parameters
    ----------
    space : SolidShapes
        Space of the shapes.
    paths : mapping of str to array-like, each of shape [n_times, n_vertices, 2 or 3]
        Shapes at equal times from 0 to 1, valid or not, by the title of their path.

    Attributes
    ----------
    failures : dict of str to list of list of Failure
        Those of each path at each time.
    """

    def __init__(self, space: SolidShapes, paths: Mapping[str, NDArray]) -> None:
        self.failures = {
            title: [space.find_failures(shape) for shape in path] for title, path in paths.items()
        }
        shapes = np.array(list(paths.values()), dtype=float)
        self._flat = shapes.shape[-1] == 2
        failed = np.zeros(shapes.shape[:-1], bool)
        for row, path in enumerate(self.failures.values()):
            for time, failures in enumerate(path):
                for failure in failures:
                    failed[row, time, failure.vertices] = True
        # Each shape is drawn about its own centre, so that ends far apart still fill the view.
        shapes -= (shapes.min(axis=2, keepdims=True) + shapes.max(axis=2, keepdims=True)) / 2
        if self._flat:
            self._faces, shapes = space.simplices, np.pad(shapes, [(0, 0)] * 3 + [(0, 1)])
        else:
            self._faces, shapes = space.faces, shapes @ view_of(np.concatenate(shapes[0, [0, -1]]))
        self._shapes = shapes / np.linalg.norm(shapes, axis=-1).max()
        corners = failed[..., self._faces]
        self._failed = corners.sum(axis=-1) > (0 if self._flat else 1)
        self._states = [
            [", ".join(failure.kind for failure in failures) or "valid" for failures in path]
            for path in self.failures.values()
        ]

    def plot(self, n_columns: int = 5) -> Figure:
        """Draw each path as a row of shapes, at up to `n_columns` of its times."""
        n_paths, n_times = self._shapes.shape[:2]
        times = np.unique(np.linspace(0, n_times - 1, n_columns).round().astype(int))
        reach = 1.04 * np.abs(self._shapes[:, times, :, :2]).max(axis=(0, 1, 2))
        inch = 2 * reach.max() * len(times) / 10
        width, height = 2 * reach.max(), 2 * reach[1] + 0.95 * inch
        figure = Figure(10, n_paths * height / inch)
        axes = figure.bare_axes()
        for row, title in enumerate(self.failures):
            top = reach[1] - row * height
            label(axes, (len(times) - 1) * width / 2, top + 0.3 * inch, title, weight="bold")
            for column, time in enumerate(times):
                mesh = Mesh(self._shapes[row, time], self._faces)
                corners = mesh.vertices[mesh.faces]
                light = 0.35 + 0.65 * np.abs(unit(mesh.face_vectors) @ LIGHT)
                failed = self._failed[row, time]
                paints = colors.to_rgba_array([SURFACE, FAILED])[failed.astype(int), :3]
                paints *= light[:, None]
                order = np.lexsort((failed, corners[..., 2].sum(axis=1)))
                polygons = corners[order, :, :2] + [column * width, -row * height]
                edges = paints[order] * (0.75 if self._flat else 1)
                axes.add_collection(PolyCollection(polygons, fc=paints[order], ec=edges, lw=0.3))
                lines = [f"t = {time / (n_times - 1):.2f}", *self._states[row][time].split(", ")]
                for index, line in enumerate(lines):
                    below = top - 2 * reach[1] - (0.06 + 0.14 * index) * inch
                    label(axes, column * width, below, line, fontsize=8)
        top = reach[1] + 0.4 * inch
        axes.set(xlim=(-width / 2, (len(times) - 0.5) * width), ylim=(top - n_paths * height, top))
        return figure

    def to_html(self) -> str:
        """Return a fragment of a page, with its data and its script."""
        return TEMPLATES.get_template("morph.html").render(
            titles=list(self.failures),
            last=self._shapes.shape[1] - 1,
            flat=self._flat,
            data={
                "shapes": packed(32767 * self._shapes, "<i2"),
                "faces": packed(self._faces, "<i4"),
                "failed": packed(np.packbits(self._failed, bitorder="little"), "u1"),
                "states": self._states,
                "flat": self._flat,
            },
        )
