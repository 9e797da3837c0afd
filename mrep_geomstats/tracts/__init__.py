"""Tensor volumes, and statistics of tensors along fibre tracts."""

from mrep_geomstats.tracts.cohort import TractCohort, match_profiles
from mrep_geomstats.tracts.fibres import Fibres
from mrep_geomstats.tracts.profile import TractProfile, tract_profile
from mrep_geomstats.tracts.volumes import TensorVolume, VoxelStatistics, voxelwise_statistics

__all__ = [
    "Fibres",
    "TensorVolume",
    "TractCohort",
    "TractProfile",
    "VoxelStatistics",
    "match_profiles",
    "tract_profile",
    "voxelwise_statistics",
]
