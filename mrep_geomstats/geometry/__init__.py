"""Manifolds, metrics and group actions, written on ``geomstats.backend``."""

from mrep_geomstats.geometry.actions import AtomGroupAction, SimilarityAction, reflect
from mrep_geomstats.geometry.atoms import (
    atoms_from_frame,
    frame_from_atoms,
    implied_boundary_points,
    join_atoms,
    split_atoms,
)
from mrep_geomstats.geometry.medial_spaces import MedialAtoms, MReps
from mrep_geomstats.geometry.radius_scaled_metric import RadiusScaledMetric

__all__ = [
    "AtomGroupAction",
    "MReps",
    "MedialAtoms",
    "RadiusScaledMetric",
    "SimilarityAction",
    "atoms_from_frame",
    "frame_from_atoms",
    "implied_boundary_points",
    "join_atoms",
    "reflect",
    "split_atoms",
]
