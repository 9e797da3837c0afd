"""A segmented surface over the image that it was found in."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from mrep_geomstats.segmentation.image import as_image
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.grids import CORNERS
from mrep_geomstats.visualization.canvas import Figure, label
from mrep_geomstats.visualization.slices import section

PIXELS = 120
CONTOUR = "#ff8c1a"
# The world's axes that point right, up and through each plane, and the sides that they lead to.
PLANES = {"sagittal": (1, 2, 0), "coronal": (0, 2, 1), "axial": (0, 1, 2)}
SIDES = "RAS"
LETTERS = {"color": "white", "bbox": {"facecolor": "black", "linewidth": 0, "pad": 1.5}}


def plot_segmentation(image: Any, surface: Mesh, title: str = "") -> Figure:
    """Draw the contour of a surface on slices of an image.

    The slices are normal to the world's axes: one sagittal, three coronal and one axial. They
    are evenly spaced across the surface.

    Parameters
    ----------
    image : image
        An array, a pair ``(array, affine)`` or a nibabel image.
    surface : Mesh
        The object's boundary, in world coordinates.
    title : str
        Text above the slices.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A row of slices on one grey scale. Letters mark the right, anterior and superior sides.
    """
    low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
    centre, half = (low + high) / 2, 0.62 * (high - low).max()
    image, ticks = as_image(image), np.linspace(-half, half, PIXELS)
    crop = image.around(centre + half * (2 * CORNERS - 1))
    crop = crop.coarsened(ticks[1] - ticks[0])
    darkest, brightest = np.percentile(crop.values, [1, 99])
    cuts = [("sagittal", 0.5), *(("coronal", share) for share in (0.25, 0.5, 0.75)), ("axial", 0.5)]

    figure = Figure(9.5, 2.45)
    axes = figure.bare_axes()
    for column, (name, share) in enumerate(cuts):
        right, up, through = order = PLANES[name]
        origin, plane, x = centre.copy(), np.eye(3)[:, order], 2.05 * column
        origin[through] = low[through] + share * (high - low)[through]
        points = origin + np.stack(np.meshgrid(ticks, ticks), axis=-1) @ plane[:, :2].T
        values = np.where(image.contains(points), crop.at(points), darkest)
        extent = x - 1, x + 1, -1, 1
        axes.imshow(values, "gray", vmin=darkest, vmax=brightest, origin="lower", extent=extent)
        segments = section((surface.vertices - origin) @ plane, surface.faces) / half + [x, 0]
        axes.add_collection(LineCollection(list(segments), colors=CONTOUR, linewidths=1.2))
        label(axes, x, -1.13, f"{name}, {'xyz'[through]} = {origin[through]:.4g} mm")
        label(axes, x + 0.92, 0, SIDES[right], **LETTERS)
        label(axes, x, 0.9, SIDES[up], **LETTERS)
    label(axes, 2.05 * (len(cuts) - 1) / 2, 1.15, title, fontsize=11)
    axes.set(xlim=(-1, 2.05 * len(cuts) - 1.05), ylim=(-1.28, 1.32))
    return figure
