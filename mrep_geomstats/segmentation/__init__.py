"""From grey-level images to m-reps, under a PGA prior."""

from mrep_geomstats.segmentation.case import Segmented
from mrep_geomstats.segmentation.segmenter import MRepSegmenter

__all__ = ["MRepSegmenter", "Segmented"]
