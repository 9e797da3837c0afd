"""Example data: a shape model of the hippocampus, draws from it, and the real cases."""

from mrep_geomstats.datasets.download import fetch_hippocampi
from mrep_geomstats.datasets.simulated import (
    load_hippocampus_model,
    make_hippocampi,
    make_label_map,
)

__all__ = ["fetch_hippocampi", "load_hippocampus_model", "make_hippocampi", "make_label_map"]
