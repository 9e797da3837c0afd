"""Meshes of solids: tetrahedra, triangles in a plane, or closed surfaces."""

import re
from pathlib import Path

import numpy as np

from mrep_geomstats.io.files import PathLike, check_size, reading, split_name
from mrep_geomstats.io.meshes import MAX_BYTES, MESH_ENDINGS, read_mesh, tagged_space
from mrep_geomstats.io.polydata import require_vtk, run_reader
from mrep_geomstats.surface.solid import Solid

SOLID_ENDINGS = (*MESH_ENDINGS, ".vtu")
_VTK_TETRA, _VTK_TRIANGLE = 10, 5


def _is_grid(path: Path) -> bool:
    if split_name(path)[1] != ".vtk":
        return split_name(path)[1] == ".vtu"
    with reading(path, "a VTK file"), path.open("rb") as file:
        return bool(re.search(rb"(?i)DATASET\s+UNSTRUCTURED_GRID", file.read(1024)))


def _read_grid(path: Path) -> Solid:
    """Read the tetrahedra of a VTK unstructured grid, or its triangles if it has none."""
    require_vtk()
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOLegacy import vtkUnstructuredGridReader
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

    xml = split_name(path)[1] == ".vtu"
    reader = vtkXMLUnstructuredGridReader() if xml else vtkUnstructuredGridReader()
    check_size(path, MAX_BYTES)
    with reading(path, "a VTK unstructured grid"):
        grid = run_reader(reader, path)
        types = np.array([grid.GetCellType(cell) for cell in range(grid.GetNumberOfCells())])
        vertices = np.array(vtk_to_numpy(grid.GetPoints().GetData()), dtype=float)
        starts = vtk_to_numpy(grid.GetCells().GetOffsetsArray())[:-1]
        indices = vtk_to_numpy(grid.GetCells().GetConnectivityArray())
    # Mesh generators also list the points, lines and triangles of the boundary.
    if not len(types) or not np.isin(types, [1, 3, _VTK_TRIANGLE, _VTK_TETRA]).all():
        raise ValueError(
            f"{path.name} must hold linear tetrahedra or triangles, and no other cells"
        )
    kind, n_corners = (_VTK_TETRA, 4) if _VTK_TETRA in types else (_VTK_TRIANGLE, 3)
    vertices *= [-1, -1, 1] if tagged_space(path, grid) == "lps" else 1
    return Solid(vertices, indices[starts[types == kind, None] + np.arange(n_corners)])


def read_solid(path: PathLike) -> Solid:
    """Read a mesh, with its vertices in the file's order.

    Parameters
    ----------
    path : path
        Triangles in a PLY, STL, OBJ, VTK or VTP file, or tetrahedra in a VTU or VTK file.

    Returns
    -------
    solid : Solid
        Vertices [n, 3] and simplices. Where each triangle has vertices of its own, as in STL,
        equal ones are joined. Vertices that no simplex uses are left out.
    """
    path = Path(path)
    if split_name(path)[1] not in SOLID_ENDINGS:
        raise ValueError(f"{path.name} is no mesh, which ends in {', '.join(SOLID_ENDINGS)}")
    if _is_grid(path):
        vertices, simplices = _read_grid(path)
    else:
        mesh = read_mesh(path)
        vertices, simplices = mesh.vertices, mesh.faces
    if not simplices.size or simplices.min() < 0 or simplices.max() >= len(vertices):
        raise ValueError(f"{path.name} is damaged: it has no cells, or they use missing vertices")
    if simplices.size == len(vertices):
        _, first, same = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
        simplices = first[same.ravel()][simplices]
    used, renumbered = np.unique(simplices, return_inverse=True)
    return Solid(vertices[used], renumbered.reshape(simplices.shape))
