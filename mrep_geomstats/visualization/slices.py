"""Fitted surfaces over the voxels that they were fitted to."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.fitting import Segmentation
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.grids import indices_of
from mrep_geomstats.visualization.canvas import ORANGE, Figure, label, view_of

PIXELS = 160


def section(vertices: NDArray, faces: NDArray) -> NDArray:
    """Cut triangles with the plane z = 0, into segments of shape [n, 2, 2]."""
    starts, ends = vertices[faces], vertices[np.roll(faces, 1, axis=1)]
    cut = (starts[..., 2] > 0) != (ends[..., 2] > 0)
    starts, ends = starts[cut], ends[cut]
    shares = starts[:, 2:] / (starts[:, 2:] - ends[:, 2:])
    return (starts + shares * (ends - starts))[:, :2].reshape(-1, 2, 2)


def plot_fits(
    surfaces: Sequence[Mesh], segmentations: Sequence[Segmentation], titles: Sequence[str]
) -> Figure:
    """Draw fitted surfaces over their masks, in the three principal planes of each.

    Parameters
    ----------
    surfaces : sequence of Mesh
        Implied surfaces, where their objects are.
    segmentations : sequence of Segmentation
        The objects.
    titles : sequence of str
        Text above each case, which may have several lines.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A column for each case: voxels in grey, and the surface in orange.
    """
    figure, bottom = Figure(1, 1), 0.0
    axes = figure.bare_axes()
    grid = np.stack(np.meshgrid(np.linspace(-1, 1, PIXELS), np.linspace(-1, 1, PIXELS)), axis=-1)
    for column, (surface, case, title) in enumerate(
        zip(surfaces, segmentations, titles, strict=True)
    ):
        view, both = view_of(surface.vertices), np.r_[surface.vertices, case.boundary.vertices]
        centre = case.boundary.vertices.mean(axis=0)
        reach = 1.05 * np.abs((both - centre) @ view).max(axis=0)
        scale, x, top = min(1 / reach[0], 1.8 / (reach[1] + 2 * reach[2])), 2.1 * column, 0.0
        for order in ([0, 1, 2], [0, 2, 1], [1, 2, 0]):
            plane, half = view[:, order], reach[order[:2]]
            indices = indices_of(case.affine, centre + (grid * half) @ plane[:, :2].T)
            inside = ndimage.map_coordinates(case.mask, np.moveaxis(indices, -1, 0), order=0)
            (w, h), y = scale * half, top - scale * half[1]
            extent = (x - w, x + w, y - h, y + h)
            axes.imshow(inside, "Greys", vmin=0, vmax=2.5, origin="lower", extent=extent)
            segments = section((surface.vertices - centre) @ plane, surface.faces)
            axes.add_collection(LineCollection(list(scale * segments + [x, y]), colors=ORANGE))
            top -= 2 * h
        bottom = min(bottom, top)
        for row, line in enumerate(title.splitlines()):
            label(axes, x, 0.3 - 0.16 * row, line)
    axes.set(xlim=(-1.05, 2.1 * len(surfaces) - 1.05), ylim=(bottom, 0.45))
    figure.set_size_inches(2.5 * len(surfaces), 2.5 / 2.1 * (0.45 - bottom))
    return figure
