"""Whole jobs from files to results. A notebook can do all that ``mrep`` does."""

from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.conversion import convert
from mrep_geomstats.study.morphing import Morph, morph
from mrep_geomstats.study.pipeline import analyze
from mrep_geomstats.study.report import summary
from mrep_geomstats.study.segment_results import Segmentations
from mrep_geomstats.study.segment_training import Training, train
from mrep_geomstats.study.segmenting import load_segmenter, segment
from mrep_geomstats.study.simulated import demo
from mrep_geomstats.study.tract_inputs import TractReader, average_tensor_files
from mrep_geomstats.study.tract_report import tract_summary
from mrep_geomstats.study.tract_results import TractAnalysis
from mrep_geomstats.study.tracts import analyze_tracts

__all__ = [
    "Analysis",
    "Morph",
    "Segmentations",
    "TractAnalysis",
    "TractReader",
    "Training",
    "analyze",
    "analyze_tracts",
    "average_tensor_files",
    "convert",
    "demo",
    "load_segmenter",
    "morph",
    "segment",
    "summary",
    "tract_summary",
    "train",
]
