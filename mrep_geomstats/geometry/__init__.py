"""Manifolds, metrics and group actions, written on ``geomstats.backend``."""

from mrep_geomstats.geometry.actions import AtomGroupAction, SimilarityAction, reflect
from mrep_geomstats.geometry.atoms import (
    atoms_from_frame,
    frame_from_atoms,
    implied_boundary_points,
    join_atoms,
    split_atoms,
)
from mrep_geomstats.geometry.diffusion_tensors import DiffusionTensorMetric, DiffusionTensors
from mrep_geomstats.geometry.medial_spaces import MedialAtoms, MReps, SReps
from mrep_geomstats.geometry.radius_scaled_metric import RadiusScaledMetric
from mrep_geomstats.geometry.rigid_quotient import RigidMotionBundle
from mrep_geomstats.geometry.solid_metric import Geodesic, NoValidPathError, SolidMetric
from mrep_geomstats.geometry.solid_shapes import Failure, SolidShapes
from mrep_geomstats.geometry.tensor_scalars import (
    axial_diffusivity,
    fractional_anisotropy,
    geodesic_anisotropy,
    is_positive_definite,
    mean_diffusivity,
    radial_diffusivity,
)

__all__ = [
    "AtomGroupAction",
    "DiffusionTensorMetric",
    "DiffusionTensors",
    "Failure",
    "Geodesic",
    "MReps",
    "MedialAtoms",
    "NoValidPathError",
    "RadiusScaledMetric",
    "RigidMotionBundle",
    "SReps",
    "SimilarityAction",
    "SolidMetric",
    "SolidShapes",
    "atoms_from_frame",
    "axial_diffusivity",
    "fractional_anisotropy",
    "frame_from_atoms",
    "geodesic_anisotropy",
    "implied_boundary_points",
    "is_positive_definite",
    "join_atoms",
    "mean_diffusivity",
    "radial_diffusivity",
    "reflect",
    "split_atoms",
]
