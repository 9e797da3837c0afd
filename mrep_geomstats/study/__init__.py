"""Whole jobs from files to results. A notebook can do all that ``mrep`` does."""

from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.pipeline import analyze
from mrep_geomstats.study.report import summary
from mrep_geomstats.study.simulated import demo

__all__ = ["Analysis", "analyze", "demo", "summary"]
