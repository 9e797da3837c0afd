"""Statistics of anatomical shape with medial models (m-reps), on geomstats."""

__version__ = "0.1.0"
