"""Differences, p-values and deformations painted on surfaces, and the curves of a model."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mrep_geomstats.learning.evaluation import Curves
from mrep_geomstats.surface import Mesh, implied_surface
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.spokes import tips_of
from mrep_geomstats.visualization.canvas import (
    BLUE,
    ORANGE,
    Figure,
    label,
    seen_from,
    surface_grid,
    view_of,
)

_OVER = np.diag([1.0, -1, -1])
_SIDE = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_BAR = 0.65  # inches


def _painted_grid(
    meshes: Sequence[Mesh],
    views: NDArray,
    n_columns: int,
    titles: Sequence[str],
    values: Sequence[NDArray],
    scale: ScalarMappable,
    legend: str,
) -> Figure:
    """Draw a grid of surfaces with a value at each vertex, over a colour bar."""
    figure = surface_grid(meshes, views, n_columns, titles, [scale.to_rgba(v) for v in values])
    width, height = figure.get_size_inches()
    figure.set_size_inches(width, height + _BAR)
    bar = _BAR / (height + _BAR)
    figure.axes[0].set_position((0.01, bar, 0.98, 0.99 - bar))
    axes = figure.add_axes((0.3, 0.72 * bar, 0.4, 0.18 * bar))
    figure.colorbar(scale, axes, orientation="horizontal").set_label(legend, fontsize=9)
    axes.tick_params(labelsize=8)
    return figure


def _outward(surface: Mesh, other: Mesh) -> NDArray:
    """Return how far each vertex of the other surface lies along its counterpart's normal."""
    return np.vecdot(other.vertices - surface.vertices, surface.normals)


def _diverging(values: Sequence[NDArray]) -> ScalarMappable:
    reach = max(np.abs(values).max(), 1e-3)
    return ScalarMappable(Normalize(-reach, reach), "RdBu_r")


def plot_difference(means: NDArray, lattice: LatticeLike) -> Figure:
    """Paint on one model how far another's surface lies outside it.

    Parameters
    ----------
    means : array-like, shape=[2, n_atoms, 10]
        Two aligned models, such as the `means` of a two-sample test.
    lattice : Lattice, pair of int or str
        Their lattice.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The first surface from three sides, coloured by the displacement along its normal.
    """
    first, second = (implied_surface(model, lattice) for model in means)
    views = view_of(tips_of(means[0])) @ np.array([np.eye(3), _SIDE, _OVER])
    values, titles = [_outward(first, second)] * 3, list(map(seen_from, views))
    return _painted_grid([first] * 3, views, 3, titles, values, _diverging(values), "outward (mm)")


def plot_pvalues(
    mean: NDArray, lattice: LatticeLike, pvalues: Mapping[str, NDArray], alpha: float = 0.05
) -> Figure:
    """Paint each atom's p-value on the part of the surface that is nearest to its spokes.

    Parameters
    ----------
    mean : array-like, shape=[n_atoms, 10]
        The model to paint.
    lattice : Lattice, pair of int or str
        Its lattice.
    pvalues : mapping of str to array-like, each of shape [n_atoms]
        P-values by title, such as the `part_pvalues` of a test.
    alpha : float
        Larger p-values are grey.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A column for each title, with both faces of the sheet. Up to 60 atoms are numbered.
    """
    surface, tips, n_columns = implied_surface(mean, lattice), tips_of(mean), len(pvalues)
    owners = KDTree(tips).query(surface.vertices)[1] // (len(tips) // len(mean))
    view, colours = view_of(tips), colormaps["autumn"].with_extremes(over="#dddddd")
    figure = _painted_grid(
        [surface] * 2 * n_columns,
        np.repeat([view, view @ _OVER], n_columns, axis=0),
        n_columns,
        [f"{title}, {seen_from(side)}" for side in (view, view @ _OVER) for title in pvalues],
        [np.asarray(values)[owners] for values in pvalues.values()] * 2,
        ScalarMappable(LogNorm(min(1e-4, alpha / 10), alpha * (1 + 1e-9)), colours),
        "p",
    )
    if len(mean) <= 60:
        axes, middles = figure.axes[0], tips.reshape(len(mean), -1, 3).mean(axis=1) @ view
        for shift in np.arange(n_columns) * np.ptp(axes.get_xlim()) / n_columns:
            for atom, (x, y, _) in enumerate(middles):
                label(axes, x + shift, y, str(atom), fontsize=7)
    return figure


def plot_deformation(models: NDArray, lattice: LatticeLike, titles: Sequence[str]) -> Figure:
    """Draw models along a path, coloured by how far they lie outside the middle one.

    Parameters
    ----------
    models : array-like, shape=[n_steps, n_atoms, 10]
        Such as the predictions of a regression, or steps along a discriminating direction.
    lattice : Lattice, pair of int or str
        Their lattice.
    titles : sequence of str, length n_steps
        Text above each.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The surfaces and, under them, their other faces.
    """
    meshes, n = [implied_surface(model, lattice, 2) for model in models], len(models)
    view, values = view_of(tips_of(models[n // 2])), [_outward(meshes[n // 2], m) for m in meshes]
    views, titles = np.repeat([view, view @ _OVER], n, axis=0), [*titles, *[""] * n]
    scale = _diverging(values)
    return _painted_grid(meshes * 2, views, n, titles, values * 2, scale, "outward (mm)")


def plot_curves(curves: Mapping[str, Curves], unit: str = "mm") -> Figure:
    """Plot the compactness, generalisation and specificity of models.

    Parameters
    ----------
    curves : mapping of str to Curves
        By the name of the model, as :func:`~mrep_geomstats.learning.compare_with_linear` gives.
    unit : str
        Of the errors.

    Returns
    -------
    figure : matplotlib.figure.Figure
        Three panels, against the number of modes.
    """
    figure = Figure(10, 3)
    panels = figure.subplots(1, 3)
    titles = (
        "compactness (share of own variance)",
        f"generalisation ({unit})",
        f"specificity ({unit})",
    )
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True), start=1):
        axes.set_prop_cycle(color=[BLUE, ORANGE, "#3a8f5b", "#7a5aa6"])
        for name, each in curves.items():
            axes.plot(each.n_modes, each[index], ".-", label=name)
        axes.set_title(title, fontsize=10)
        axes.set(xlabel="modes", ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, loc="lower right")
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.17, top=0.9)
    return figure
