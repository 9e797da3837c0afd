"""Estimators for m-reps and, wherever the method allows, for any geomstats space."""

from mrep_geomstats.learning._validation import SpreadError
from mrep_geomstats.learning.alignment import MRepAlignment
from mrep_geomstats.learning.gaussian import TangentGaussian
from mrep_geomstats.learning.intrinsic_mean import IntrinsicMean
from mrep_geomstats.learning.permutation import association_test, block_test
from mrep_geomstats.learning.pga import PGA
from mrep_geomstats.learning.tangent_coordinates import TangentCoordinates
from mrep_geomstats.learning.two_sample import two_sample_test

__all__ = [
    "PGA",
    "IntrinsicMean",
    "MRepAlignment",
    "SpreadError",
    "TangentCoordinates",
    "TangentGaussian",
    "association_test",
    "block_test",
    "two_sample_test",
]
