"""Figures of tracts: profiles, and the mean curve with its ellipsoids."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.tracts import Fibres, TractProfile, curves
from mrep_geomstats.visualization.canvas import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    draw_surfaces,
    label,
    view_of,
)
from mrep_geomstats.visualization.paper import DEVIATIONS
from mrep_geomstats.visualization.viewer import Viewer

N_ELLIPSOIDS, N_FIBRES = 25, 150
_PANELS = {
    "fa": "Fractional anisotropy",
    "md": "Mean diffusivity",
    "ga": "Geodesic anisotropy",
    "ad": "Axial diffusivity",
    "variance": "Geodesic variance",
    "rd": "Radial diffusivity",
    "n_fibres": "Fibres",
}


@cache
def _sphere(n_points: int = 160) -> Mesh:
    """Spread points over the unit sphere along a golden spiral, and wind their hull outward."""
    z, angle = np.linspace(-1, 1, n_points), np.pi * (3 - np.sqrt(5)) * np.arange(n_points)
    points = np.c_[np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]
    faces = ConvexHull(points).simplices
    return Mesh(points, np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1]))


def _shown(profile: TractProfile) -> tuple[NDArray, float]:
    """Choose the cross-sections to draw, and the factor that keeps their ellipsoids apart."""
    stride = -(-len(profile.arc_length) // N_ELLIPSOIDS)
    shown = np.arange(stride // 2, len(profile.arc_length), stride)
    return shown, 0.55 * stride * profile.step / np.quantile(profile.ad, 0.9)


def _ellipsoids(centres: NDArray, tensors: NDArray) -> NDArray:
    """Return the vertices [..., n_points, 3] of ellipsoids whose half-axes are the eigenvalues."""
    return centres[..., None, :] + _sphere().vertices @ tensors


def _arc_axis(axes: Axes, profile: TractProfile) -> None:
    first, last = profile.ends
    axes.set_xlabel(f"\u2190 {first} end      arc length (mm)      {last} end \u2192")


def plot_tract(profile: TractProfile, fibres: Fibres | None = None) -> Figure:
    """Draw the mean curve with the ellipsoids of its mean tensors, from its broadest side.

    Parameters
    ----------
    profile : TractProfile
        The profile. Red, green and blue show a principal direction along x, y and z.
    fibres : Fibres
        Fibres, of which up to 150 are drawn behind it.

    Returns
    -------
    figure : Figure
        The drawing.
    """
    view, (shown, scale) = view_of(profile.curve), _shown(profile)
    figure = Figure(9, 5.5)
    axes = figure.bare_axes()
    if fibres is not None:
        some = range(0, len(fibres), -(-len(fibres) // N_FIBRES))
        lines = [fibres[index] @ view[:, :2] for index in some]
        axes.add_collection(LineCollection(lines, colors="#cccccc", linewidths=0.6, zorder=0))
    seen = profile.curve @ view[:, :2]
    axes.plot(*seen.T, color=GREY, linewidth=1.2, zorder=0.5)
    vertices = _ellipsoids(profile.curve[shown], scale * profile.tensors[shown])
    paints = 0.25 + 0.75 * np.abs(np.linalg.eigh(profile.tensors[shown])[1][..., 2])
    meshes = [Mesh(points, _sphere().faces) for points in vertices]
    draw_surfaces(axes, meshes, view, np.zeros((len(shown), 2)), list(paints.clip(max=1)))
    beyond = 0.1 * np.ptp(seen, axis=0).max() * unit(curves.tangents_of(seen)[[0, -1]])
    for end, name, step in zip((0, -1), profile.ends, beyond * [[-1], [1]], strict=True):
        x, y = seen[end] + step
        label(axes, x, y, f"{name} end\n{profile.arc_length[end]:g} mm", fontsize=10)
        axes.update_datalim([(x, y)])
    axes.margins(0.09)
    return figure


def plot_profiles(
    profile: TractProfile, groups: Mapping[str, Sequence[TractProfile]] | None = None
) -> Figure:
    """Plot the scalars of the mean tensor, the variance and its modes, against arc length.

    Parameters
    ----------
    profile : TractProfile
        One subject's profile, or a cohort's mean.
    groups : mapping of str to sequence of TractProfile
        Subjects to draw behind it, a colour to each of up to two named groups.

    Returns
    -------
    figure : Figure
        The plots.
    """
    figure = Figure(10, 9)
    panels = figure.subplots(4, 2, sharex=True).ravel()
    figure.subplots_adjust(0.06, 0.06, 0.98, 0.96, wspace=0.16, hspace=0.28)
    for axes, (key, title) in zip(panels, _PANELS.items(), strict=False):
        for members, colour in zip((groups or {}).values(), (BLUE, ORANGE), strict=False):
            lines = [np.c_[member.arc_length, getattr(member, key)] for member in members]
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.7, alpha=0.4))
            if groups and len(groups) > 1:
                places, values = np.concatenate(lines).T
                places, index = np.unique(places, return_inverse=True)
                means = np.bincount(index, values) / np.bincount(index)
                axes.plot(places, means, color=colour, linewidth=2)
        if key != "n_fibres" or not groups:
            axes.plot(profile.arc_length, getattr(profile, key), color="black")
        axes.set_title(title, fontsize=11)
        axes.ticklabel_format(axis="y", scilimits=(-2, 4), useOffset=False)
        axes.autoscale_view()
        # The scalars fill their panels, unless they are all but constant.
        low, high = axes.dataLim.intervaly
        margin = max(0.15 * (high - low), 0.03 * high) or 1
        axes.set_ylim(0 if key in ("variance", "n_fibres") else max(low - margin, 0), high + margin)
    shares = profile.mode_variances[:, :3] / np.maximum(profile.variance, 1e-12)[:, None]
    panels[-1].stackplot(profile.arc_length, shares.T, colors=["#444444", "#888888", "#cccccc"])
    panels[-1].set_title("Share of the variance in modes 1, 2 and 3", fontsize=11)
    panels[-1].set_ylim(0, 1)
    for axes in panels[-2:]:
        _arc_axis(axes, profile)
    for x, name, colour in zip((0.25, 0.75), groups or (), (BLUE, ORANGE), strict=False):
        label(panels[0], x, 0.08, name, color=colour, transform=panels[0].transAxes, fontsize=10)
    return figure


def plot_tract_test(profile: TractProfile, arc_length: NDArray, pvalues: NDArray) -> Figure:
    """Plot corrected p-values along a tract.

    Parameters
    ----------
    profile : TractProfile
        The cohort's mean, which names the ends.
    arc_length, pvalues : array-like, shape=[n]
        The cross-sections that were tested, and their p-values.

    Returns
    -------
    figure : Figure
        The plot, with a line at 0.05.
    """
    figure = Figure(9, 3)
    axes = figure.add_axes((0.09, 0.18, 0.89, 0.77), yscale="log", ylabel="corrected p")
    axes.plot(arc_length, pvalues, ".-", color=GREY)
    axes.plot(arc_length[pvalues <= 0.05], pvalues[pvalues <= 0.05], "o", color=ORANGE)
    axes.axhline(0.05, color=ORANGE, linewidth=0.8, linestyle="--")
    axes.set(xlim=profile.arc_length[[0, -1]], ylim=(1.3, min(0.01, pvalues.min() / 2)))
    _arc_axis(axes, profile)
    return figure


def view_tract(profile: TractProfile) -> Viewer:
    """Show the mean ellipsoids in 3-D, with a slider for each of their first two modes.

    Parameters
    ----------
    profile : TractProfile
        The profile. Each cross-section moves along its own mode.

    Returns
    -------
    viewer : Viewer
        The ellipsoids, with the mean curve as their skeleton.
    """
    (shown, scale), sphere = _shown(profile), _sphere()
    tensors = np.array([[profile.along_mode(k, t)[shown] for t in DEVIATIONS] for k in (0, 1)])
    vertices = _ellipsoids(profile.curve[shown], scale * tensors).reshape(2, 5, -1, 3)
    curve = np.broadcast_to(profile.curve, (2, 5, *profile.curve.shape))
    frames = np.concatenate([curve, vertices], axis=2) @ view_of(profile.curve)
    starts = len(profile.curve) + len(sphere.vertices) * np.arange(len(shown))
    lines = np.arange(len(profile.curve) - 1)[:, None] + [0, 1]
    faces = (starts[:, None, None] + sphere.faces).reshape(-1, 3)
    return Viewer(frames, faces, lines, ["Mode 1", "Mode 2"], view_of(profile.curve))
