"""From label maps and meshes to m-reps in correspondence."""

from mrep_geomstats.fitting.case import Fit
from mrep_geomstats.fitting.fitter import MRepFitter
from mrep_geomstats.fitting.scene import SceneFit, SceneFitter, SceneTemplate
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.fitting.template import Template

__all__ = [
    "Fit",
    "MRepFitter",
    "SceneFit",
    "SceneFitter",
    "SceneTemplate",
    "Segmentation",
    "Template",
]
