"""VTK's polygonal data, through the optional ``vtk`` package."""

from pathlib import Path
from typing import Any

import numpy as np

from mrep_geomstats.io.files import reading, split_name

VTK_ENDINGS = (".vtk", ".vtp")


def require_vtk() -> None:
    """Say how to get VTK, if it is not installed."""
    try:
        import vtkmodules  # noqa: F401
    except ImportError as error:
        raise ValueError("VTK and VTP files need the vtk package: pip install vtk") from error


def arrays_of(data: Any) -> list[Any]:
    """List the numerical arrays of a data set's point data or cell data."""
    arrays = map(data.GetArray, range(data.GetNumberOfArrays()))
    return [array for array in arrays if array is not None]


def _check_text_is_whole(path: Path, output: Any) -> None:
    """Count the numbers of a text file: where they run out, VTK leaves its arrays unwritten."""
    text = np.frombuffer(path.read_bytes().split(b"\n", 2)[2], np.uint8)
    starts = text[1:][(text[:-1] <= ord(" ")) & (text[1:] > ord(" "))]
    found = np.isin(starts, list(b"0123456789+-.nNiI")).sum()  # with nan and inf
    is_grid = output.IsA("vtkUnstructuredGrid")
    needed = 1 + 3 * output.GetNumberOfPoints() + is_grid * output.GetNumberOfCells()
    for kind in ["Cells"] if is_grid else ["Verts", "Lines", "Polys", "Strips"]:
        cells = getattr(output, f"Get{kind}")()
        if cells is not None and cells.GetNumberOfCells():
            needed += 2 + cells.GetNumberOfCells() + cells.GetNumberOfConnectivityIds()
    for array in arrays_of(output.GetPointData()) + arrays_of(output.GetCellData()):
        needed += array.GetNumberOfValues()
    if found < needed:
        raise OSError(f"it has {found:,} numbers, and announces {needed:,}")


def run_reader(reader: Any, path: Path) -> Any:
    """Return what a reader of polygons or of a grid makes of a file, or raise an OSError."""
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkIOLegacy import VTK_ASCII

    # VTK reports a damaged file only to its output window, and returns what it could read.
    messages, window = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    vtkOutputWindow.SetInstance(messages)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        reader.SetFileName(str(path))
        reader.Update()
    finally:
        vtkOutputWindow.SetInstance(window)
        vtkLogger.SetStderrVerbosity(verbosity)
    lines = messages.GetOutput().splitlines()
    if errors := [line for line in lines if "rror" in line or "Cannot" in line]:
        raise OSError(errors[0].split("): ")[-1])
    if not reader.GetOutput().GetNumberOfPoints():
        raise OSError("it has no points")
    if reader.IsA("vtkDataReader") and reader.GetFileType() == VTK_ASCII:
        _check_text_is_whole(path, reader.GetOutput())
    return reader.GetOutput()


def read_polydata(path: Path) -> Any:
    """Read a ``.vtk`` or ``.vtp`` file into a ``vtkPolyData``, with all of its arrays."""
    require_vtk()
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    reader: Any = vtkXMLPolyDataReader() if split_name(path)[1] == ".vtp" else vtkPolyDataReader()
    if isinstance(reader, vtkPolyDataReader):
        for kind in ("Scalars", "Vectors", "Normals", "Tensors", "Fields"):
            getattr(reader, f"ReadAll{kind}On")()
    with reading(path, "VTK polygonal data"):
        return run_reader(reader, path)
