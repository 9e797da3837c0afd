"""Figures. Each function returns an object that a notebook shows, and opens no window."""

from mrep_geomstats.visualization.groups import (
    plot_curves,
    plot_deformation,
    plot_difference,
    plot_pvalues,
)
from mrep_geomstats.visualization.morph import MorphView
from mrep_geomstats.visualization.paper import (
    plot_averages,
    plot_hubs,
    plot_mean,
    plot_modes,
    plot_surfaces,
    plot_variances,
)
from mrep_geomstats.visualization.segmentation import plot_segmentation
from mrep_geomstats.visualization.slices import plot_fits
from mrep_geomstats.visualization.tracts import (
    plot_profiles,
    plot_tract,
    plot_tract_test,
    view_tract,
)
from mrep_geomstats.visualization.viewer import view_modes

__all__ = [
    "MorphView",
    "plot_averages",
    "plot_curves",
    "plot_deformation",
    "plot_difference",
    "plot_fits",
    "plot_hubs",
    "plot_mean",
    "plot_modes",
    "plot_profiles",
    "plot_pvalues",
    "plot_segmentation",
    "plot_surfaces",
    "plot_tract",
    "plot_tract_test",
    "plot_variances",
    "view_modes",
    "view_tract",
]
