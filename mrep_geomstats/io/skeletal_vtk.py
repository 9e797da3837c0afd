"""Surfaces, sheets and spokes as VTK files, for 3D Slicer and ParaView."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.files import split_name
from mrep_geomstats.io.polydata import require_vtk
from mrep_geomstats.surface.mesh import join_meshes
from mrep_geomstats.surface.spokes import atoms_from_spokes, tips


def _text(polydata: Any, ending: str) -> str:
    from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    if ending == ".vtp":
        writer: Any = vtkXMLPolyDataWriter()
        writer.SetDataModeToBinary()  # which is base64
    else:
        writer = vtkPolyDataWriter()
        writer.SetHeader("mrep_geomstats SPACE=RAS")
        writer.SetFileVersion(vtkPolyDataWriter.VTK_LEGACY_READER_VERSION_4_2)
    writer.SetInputData(polydata)
    writer.WriteToOutputStringOn()
    writer.Write()
    return writer.GetOutputString()


def encode_cells(
    ending: str,
    points: NDArray,
    arrays: Mapping[str, NDArray],
    polygons: NDArray | None = None,
    lines: NDArray | None = None,
) -> bytes:
    """Return the content of a ``.vtk`` or ``.vtp`` file, tagged as RAS.

    `arrays` have a value or a vector for each point. Each row of `polygons` or `lines` is a cell.
    """
    require_vtk()
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    polydata, vertices, tag = vtkPolyData(), vtkPoints(), vtkStringArray()
    vertices.SetData(numpy_to_vtk(points, deep=True))
    polydata.SetPoints(vertices)
    for rows, assign in (polygons, polydata.SetPolys), (lines, polydata.SetLines):
        if rows is not None:
            cells = vtkCellArray()
            indices = numpy_to_vtkIdTypeArray(rows.astype(np.int64).ravel(), deep=True)
            cells.SetData(rows.shape[1], indices)
            assign(cells)
    data = polydata.GetPointData()
    for name, values in arrays.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        data.AddArray(array)
        if values.ndim == 1 and data.GetScalars() is None:
            data.SetActiveScalars(name)
        elif values.ndim == 2:
            data.SetActiveVectors(name)
    tag.SetName("SPACE")
    tag.InsertNextValue("RAS")
    polydata.GetFieldData().AddArray(tag)
    return _text(polydata, ending).encode()


def encode_views(case: Cohort, name: str) -> dict[str, bytes]:
    """Return, by name, the files that show a cohort's first case.

    The named file gets its closed surfaces, ``NAME_sheet`` its medial sheets, and
    ``NAME_spokes`` its spokes, whose ``side`` is 0 up, 1 down and 2 on the crest.
    """
    (stem, ending), layout = split_name(name), case.layout
    meshes = case.surfaces().values()
    surface = join_meshes(meshes)
    objects = np.arange(len(meshes)).repeat([len(mesh.vertices) for mesh in meshes])

    lattices, parts = [x.lattice for x in layout.figures], layout.spokes(case.world_spokes())
    atoms = np.concatenate(list(map(atoms_from_spokes, parts, lattices)))
    quads = [rows.start + x.quads for rows, x in zip(layout.slices(), lattices, strict=True)]
    figures = np.arange(len(lattices)).repeat([x.n_atoms for x in lattices])
    on_sheet = {"radius": atoms[:, 3], "figure": figures}

    spokes = np.concatenate(parts)
    ends = np.stack([spokes[:, :3], tips(spokes)], axis=1).reshape(-1, 3)
    sides = [np.arange(3).repeat([x.n_atoms, x.n_atoms, len(x.rim)]) for x in lattices]
    on_spokes = {"side": np.concatenate(sides).repeat(2), "spokeLength": spokes[:, 3].repeat(2)}
    pairs = np.arange(len(ends)).reshape(-1, 2)
    return {
        f"{stem}_sheet{ending}": encode_cells(ending, atoms[:, :3], on_sheet, np.vstack(quads)),
        f"{stem}_spokes{ending}": encode_cells(ending, ends, on_spokes, lines=pairs),
        name: encode_cells(ending, surface.vertices, {"object": objects}, surface.faces),
    }
