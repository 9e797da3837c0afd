"""Triangle meshes: PLY, STL, OBJ, VTK and VTP."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.files import PathLike, check_size, reading, split_name
from mrep_geomstats.io.polydata import VTK_ENDINGS, read_polydata
from mrep_geomstats.surface import Mesh

MESH_ENDINGS = (".ply", ".stl", ".obj", *VTK_ENDINGS)
MAX_BYTES = 2**30


def tagged_space(path: Path, polydata: Any = None) -> str | None:
    """Return ``"ras"`` or ``"lps"`` if the file carries 3D Slicer's tag, and else None."""
    field = polydata and polydata.GetFieldData().GetAbstractArray("SPACE")
    with path.open("rb") as file:
        text = f"SPACE={field.GetValue(0)}".encode() if field else file.read(1024)
    tag = re.search(rb"SPACE=(RAS|LPS)", text)
    return tag[1].decode().lower() if tag else None


def _triangles(polydata: Any) -> tuple[NDArray, NDArray]:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkTriangleFilter

    triangulate = vtkTriangleFilter()
    triangulate.SetInputData(polydata)
    triangulate.Update()
    output = triangulate.GetOutput()
    faces = vtk_to_numpy(output.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return vtk_to_numpy(output.GetPoints().GetData()), faces.copy()


def read_mesh(path: PathLike) -> Mesh:
    """Read a surface, with its vertices in the file's order.

    Parameters
    ----------
    path : path
        A PLY, STL, OBJ, VTK or VTP file of at most 1 GiB. The last two need ``vtk``.

    Returns
    -------
    mesh : Mesh
        Triangles. A file tagged ``SPACE=LPS`` is turned to RAS; others keep their coordinates.
    """
    path, ending, polydata = Path(path), split_name(path)[1], None
    check_size(path, MAX_BYTES)
    if ending in VTK_ENDINGS:
        polydata = read_polydata(path)
        vertices, faces = _triangles(polydata)
    else:
        import trimesh

        with reading(path, f"a mesh in {ending[1:].upper()} format"):
            loaded = trimesh.load_mesh(
                path, ending[1:], process=False, maintain_order=True, skip_materials=True
            )
            vertices, faces = loaded.vertices, loaded.faces
    if not len(faces):
        raise ValueError(f"{path.name} holds no faces: it is truncated, or not a surface")
    return Mesh(vertices * ([-1, -1, 1] if tagged_space(path, polydata) == "lps" else 1), faces)


def encode_ply(mesh: Mesh) -> bytes:
    """Return the content of a binary PLY file, in double precision and tagged as RAS."""
    header = (
        "ply\nformat binary_little_endian 1.0\ncomment SPACE=RAS\n"
        f"element vertex {len(mesh.vertices)}\n"
        "property double x\nproperty double y\nproperty double z\n"
        f"element face {len(mesh.faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = np.empty(len(mesh.faces), dtype=[("count", "u1"), ("indices", "<i4", 3)])
    faces["count"], faces["indices"] = 3, mesh.faces
    return header.encode() + mesh.vertices.astype("<f8").tobytes() + faces.tobytes()
