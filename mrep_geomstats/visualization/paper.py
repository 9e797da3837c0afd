"""Figures 3 to 8 of the paper, for any cohort."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from mrep_geomstats.geometry import MedialAtoms, implied_boundary_points
from mrep_geomstats.geometry.atoms import check_atoms
from mrep_geomstats.io import ShapeModel
from mrep_geomstats.learning import IntrinsicMean
from mrep_geomstats.learning.pga import n_modes_for
from mrep_geomstats.surface import Layout, implied_surface
from mrep_geomstats.surface.lattice import LatticeLike
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.spokes import tips_of
from mrep_geomstats.visualization.canvas import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    seen_from,
    surface_grid,
    view_of,
)

DEVIATIONS = np.array([-3, -1.5, 0, 1.5, 3])


def check_shape_model(model: ShapeModel) -> ShapeModel:
    """Refuse a bare PGA, which knows no lattice."""
    if not isinstance(model, ShapeModel):
        raise TypeError(
            f"Expected a ShapeModel, got a {type(model).__name__}. Of a fitted PGA, make one with "
            "io.ShapeModel.from_pga(pga, lattice)."
        )
    return model


def along_modes(model: ShapeModel, n_modes: int) -> NDArray:
    """Generate each leading mode at the `DEVIATIONS`, shape [n_modes, 5, n_atoms, 10]."""
    return model.generate(np.eye(n_modes)[:, None] * DEVIATIONS[:, None])


def plot_surfaces(
    models: NDArray, lattice: LatticeLike, names: Sequence[str] | None = None
) -> Figure:
    """Draw the surfaces of up to 16 models, spread over the cohort: the paper's figure 3.

    Parameters
    ----------
    models : array-like, shape=[n_models, n_atoms, 10]
        M-reps. Each is seen broadside, so they need not be aligned.
    lattice : Lattice, pair of int or str
        Their lattice.
    names : sequence of str, length n_models
        Their names. By default, their indices.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The surfaces, at one scale.
    """
    models = Layout.of(lattice).check(models)
    models = models.reshape(-1, *models.shape[-2:])
    shown = np.linspace(0, len(models) - 1, min(16, len(models))).round().astype(int)
    models = models[shown]
    models[..., :3] -= tips_of(models).mean(axis=1, keepdims=True)
    meshes = [implied_surface(model, lattice, subdivisions=2) for model in models]
    views = np.array([view_of(tips) for tips in tips_of(models)])
    titles = [str(index if names is None else names[index]) for index in shown]
    return surface_grid(meshes, views, min(4, len(shown)), titles, compass=False)


def plot_hubs(aligned: NDArray) -> Figure:
    """Overlay the hubs of aligned models, a colour to each atom: the paper's figure 4.

    Parameters
    ----------
    aligned : array-like, shape=[n_models, n_atoms, 10]
        Aligned m-reps.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The hubs, with the sheet seen broadside and edge on.
    """
    aligned = check_atoms(aligned, 2)
    hubs = aligned[..., :3] @ view_of(tips_of(aligned).mean(axis=0))
    atoms = np.broadcast_to(np.arange(hubs.shape[1]) % 10, hubs.shape[:2])
    figure = Figure(10, 3.4)
    panels = figure.subplots(1, 2, sharex=True, sharey=True, gridspec_kw={"bottom": 0.15})
    for axes, axis, name in zip(panels, (1, 2), ("width", "thickness"), strict=True):
        size = np.clip(600 / len(hubs), 1, 16)
        axes.scatter(hubs[..., 0], hubs[..., axis], size, atoms, cmap="tab10", linewidths=0)
        axes.set(aspect="equal", xlabel="length (mm)", ylabel=f"{name} (mm)")
    figure.subplots_adjust(left=0.07, right=0.99, top=0.97, wspace=0.1)
    return figure


def plot_mean(model: ShapeModel) -> Figure:
    """Draw the mean's surface, and its atoms: the paper's figure 5.

    Parameters
    ----------
    model : ShapeModel
        The shape model.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The mean broadside, edge on, and with its sheet and spokes.
    """
    mean, tips = check_shape_model(model).mean, tips_of(model.mean)
    view, surface = view_of(tips), implied_surface(model.mean, model.lattice)
    side, oblique = (view @ [[1, 0, 0], [0, c, -s], [0, s, c]] for c, s in ((0, 1), (0.8, 0.6)))
    titles = [seen_from(view), seen_from(side), "sheet and spokes"]
    figure = surface_grid([surface] * 3, np.array([view, side, oblique]), 3, titles)
    (axes,) = figure.axes
    left, right = axes.get_xlim()
    shift, skeleton = [2 * (right - left) / 3, 0], Layout.of(model.lattice).skeleton(mean)
    hubs, tips = (points @ oblique[:, :2] + shift for points in skeleton)
    spokes = np.stack([hubs.repeat(2, axis=0), tips], axis=1)
    axes.add_collection(LineCollection(list(spokes), colors=[BLUE, ORANGE], linewidths=1))
    axes.add_collection(LineCollection(list(hubs[model.lattice.edges]), colors="k", linewidths=0.8))
    return figure


def linear_average(atoms: NDArray) -> NDArray:
    """Average atoms [n, ..., 10] as vectors, and return the two spokes, shape [..., 2, 3]."""
    return (implied_boundary_points(atoms) - atoms[..., None, :3]).mean(axis=0)


def plot_averages(aligned: NDArray, atom: int | None = None) -> Figure:
    """Compare the intrinsic mean of one atom with its linear average: the paper's figure 6.

    The linear average is that of the hubs and of the tips of the spokes. Its spokes differ in
    length, so it is no medial atom.

    Parameters
    ----------
    aligned : array-like, shape=[n_models, n_atoms, 10]
        Aligned m-reps.
    atom : int
        Which atom. By default, the one whose linear average has the most unequal spokes.

    Returns
    -------
    figure : matplotlib.figure.Figure
        Both averages in the plane of the mean's spokes, over the cohort's own spokes.
    """
    aligned = check_atoms(aligned, 2)
    linear = linear_average(aligned)
    if atom is None:
        atom = int(np.ptp(np.log(np.linalg.norm(linear, axis=-1)), axis=-1).argmax())
    atoms = aligned[:, atom]
    mean = IntrinsicMean(MedialAtoms()).fit(atoms).estimate_
    plane = np.stack([unit(mean[4:7] + mean[7:]), unit(mean[4:7] - mean[7:])], axis=1)
    each = (implied_boundary_points(atoms) - atoms[:, None, :3]).reshape(-1, 3) @ plane
    averages = {"intrinsic mean": linear_average(mean[None]), "linear average": linear[atom]}

    figure = Figure(7, 3.6)
    for axes, (name, spokes) in zip(figure.subplots(1, 2), averages.items(), strict=True):
        lengths = np.linalg.norm(spokes, axis=1)
        axes.scatter(*each.T, s=6, color="#bbbbbb", linewidths=0)
        axes.add_patch(Circle((0, 0), lengths.max(), fill=False, color=GREY, linestyle=":"))
        for tip, length, colour in zip(unit(spokes @ plane), lengths, (BLUE, ORANGE), strict=True):
            axes.plot(*np.c_[[0, 0], length * tip], "o-", color=colour, label=f"{length:.3f} mm")
        ratio = lengths.max() / lengths.min()
        axes.set_title(f"{name} of atom {atom}\nspokes {ratio:.3f} : 1", fontsize=10)
        axes.set(aspect="equal", xlim=(-1.7 * mean[3], 1.7 * mean[3]))
        axes.set_ylim(axes.get_xlim())
        axes.set_axis_off()
        axes.legend(loc="lower left", frameon=False, fontsize=9)
    figure.subplots_adjust(left=0.01, right=0.99, bottom=0.01, top=0.86)
    return figure


def plot_modes(model: ShapeModel, n_modes: int = 3) -> Figure:
    """Draw the leading modes from -3 to 3 standard deviations: the paper's figure 7.

    Parameters
    ----------
    model : ShapeModel
        The shape model.
    n_modes : int
        Most modes to draw, one to a row.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The generated surfaces, at one scale and from one side.
    """
    n_modes = min(n_modes, len(check_shape_model(model).modes))
    models = along_modes(model, n_modes)
    meshes = [
        implied_surface(each, model.lattice, subdivisions=2) for each in np.concatenate(models)
    ]
    titles = [
        f"{step:+g} SD" if step else f"mode {mode + 1} ({model.variance_ratios[mode]:.0%})"
        for mode in range(n_modes)
        for step in DEVIATIONS
    ]
    return surface_grid(meshes, view_of(tips_of(model.mean)), len(DEVIATIONS), titles)


def plot_variances(model: ShapeModel) -> Figure:
    """Plot each mode's share of the variance, and their running sum: the paper's figure 8.

    Parameters
    ----------
    model : ShapeModel
        The shape model.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The plot, with the number of modes that hold 95% marked.
    """
    check_shape_model(model)
    shares, enough = 100 * model.variance_ratios, n_modes_for(0.95, model.variance_ratios)
    shares = shares[: max(2 * enough, 10)]
    modes = np.arange(1, len(shares) + 1)
    figure = Figure(7, 3.4)
    axes = figure.add_axes((0.1, 0.15, 0.88, 0.82))
    axes.stairs(shares, np.r_[0, modes] + 0.5, fill=True, color=BLUE, label="each mode")
    axes.plot(modes, shares.cumsum(), ".-", color=ORANGE, label="running sum")
    if shares.sum() >= 95:
        axes.axvline(enough, color=GREY, linestyle=":", label=f"95% in {enough}")
    axes.set(xlabel="mode", ylabel="variance (%)", ylim=(0, 104))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center right", framealpha=1, edgecolor="none")
    return figure
