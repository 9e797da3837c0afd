"""Files: images, meshes, tables, cohorts and shape models."""

from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.fibres import read_fibres
from mrep_geomstats.io.formats import load, read_segmentation, save
from mrep_geomstats.io.inputs import Case, find_cases
from mrep_geomstats.io.m3d import read_m3d
from mrep_geomstats.io.shape_model import ShapeModel
from mrep_geomstats.io.tensors import read_tensors

__all__ = [
    "Case",
    "Cohort",
    "ShapeModel",
    "find_cases",
    "load",
    "read_fibres",
    "read_m3d",
    "read_segmentation",
    "read_tensors",
    "save",
]
