"""Estimators for m-reps and, where the method allows, any geomstats space."""

from mrep_geomstats.learning._validation import SpreadError
from mrep_geomstats.learning.alignment import MRepAlignment
from mrep_geomstats.learning.discrimination import discriminate, make_classifier
from mrep_geomstats.learning.effects import atom_changes, mode_shares
from mrep_geomstats.learning.evaluation import compare_with_linear, model_curves
from mrep_geomstats.learning.exact_pga import ExactPGA
from mrep_geomstats.learning.extrinsic_mean import ExtrinsicMean
from mrep_geomstats.learning.gaussian import TangentGaussian
from mrep_geomstats.learning.intrinsic_mean import IntrinsicMean
from mrep_geomstats.learning.permutation import association_test, block_test
from mrep_geomstats.learning.pga import PGA
from mrep_geomstats.learning.projection import project
from mrep_geomstats.learning.regression import TangentRegression, regression_test
from mrep_geomstats.learning.scenes import PoseShapePGA
from mrep_geomstats.learning.tangent_coordinates import TangentCoordinates
from mrep_geomstats.learning.two_sample import two_sample_test

__all__ = [
    "PGA",
    "ExactPGA",
    "ExtrinsicMean",
    "IntrinsicMean",
    "MRepAlignment",
    "PoseShapePGA",
    "SpreadError",
    "TangentCoordinates",
    "TangentGaussian",
    "TangentRegression",
    "association_test",
    "atom_changes",
    "block_test",
    "compare_with_linear",
    "discriminate",
    "make_classifier",
    "mode_shares",
    "model_curves",
    "project",
    "regression_test",
    "two_sample_test",
]
