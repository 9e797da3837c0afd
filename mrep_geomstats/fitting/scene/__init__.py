"""Several objects, and objects of several figures, fitted together."""

from mrep_geomstats.fitting.scene.fitter import SceneFitter
from mrep_geomstats.fitting.scene.subject import SceneFit, SceneTemplate

__all__ = ["SceneFit", "SceneFitter", "SceneTemplate"]
