"""The lattice of a figure, the boundary that it implies, its validity and its voxels."""

from mrep_geomstats.surface.hinges import Hinges
from mrep_geomstats.surface.lattice import Lattice, as_lattice
from mrep_geomstats.surface.layout import Figure, Layout, implied_surface
from mrep_geomstats.surface.mesh import Mesh
from mrep_geomstats.surface.raster import rasterise
from mrep_geomstats.surface.solid import Solid, implied_solid
from mrep_geomstats.surface.validity import Fault, find_faults, hub_depths

__all__ = [
    "Fault",
    "Figure",
    "Hinges",
    "Lattice",
    "Layout",
    "Mesh",
    "Solid",
    "as_lattice",
    "find_faults",
    "hub_depths",
    "implied_solid",
    "implied_surface",
    "rasterise",
]
