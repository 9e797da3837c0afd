"""Figures. Each function returns an object that a notebook shows, and opens no window."""

from mrep_geomstats.visualization.paper import (
    plot_averages,
    plot_hubs,
    plot_mean,
    plot_modes,
    plot_surfaces,
    plot_variances,
)
from mrep_geomstats.visualization.slices import plot_fits
from mrep_geomstats.visualization.viewer import view_modes

__all__ = [
    "plot_averages",
    "plot_fits",
    "plot_hubs",
    "plot_mean",
    "plot_modes",
    "plot_surfaces",
    "plot_variances",
    "view_modes",
]
