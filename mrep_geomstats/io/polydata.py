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


def _check_text_is_whole(path: Path, polydata: Any) -> None:
    """Count the numbers of a text file: where they run out, VTK leaves its arrays unwritten."""
    text = np.frombuffer(path.read_bytes().split(b"\n", 2)[2], np.uint8)
    starts = text[1:][(text[:-1] <= ord(" ")) & (text[1:] > ord(" "))]
    found = np.isin(starts, list(b"0123456789+-.nNiI")).sum()  # with nan and inf
    needed = 1 + 3 * polydata.GetNumberOfPoints()
    for kind in ("Verts", "Lines", "Polys", "Strips"):
        if (cells := getattr(polydata, f"Get{kind}")()).GetNumberOfCells():
            needed += 2 + cells.GetNumberOfCells() + cells.GetNumberOfConnectivityIds()
    for data in (polydata.GetPointData(), polydata.GetCellData()):
        arrays = filter(None, map(data.GetArray, range(data.GetNumberOfArrays())))
        needed += sum(array.GetNumberOfValues() for array in arrays)
    if found < needed:
        raise OSError(f"it has {found:,} numbers, and announces {needed:,}")


def read_polydata(path: Path) -> Any:
    """Read a ``.vtk`` or ``.vtp`` file into a ``vtkPolyData``, with all of its arrays."""
    require_vtk()
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkIOLegacy import VTK_ASCII, vtkPolyDataReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    reader: Any = vtkXMLPolyDataReader() if split_name(path)[1] == ".vtp" else vtkPolyDataReader()
    if isinstance(reader, vtkPolyDataReader):
        for kind in ("Scalars", "Vectors", "Normals", "Tensors", "Fields"):
            getattr(reader, f"ReadAll{kind}On")()
    # VTK reports a damaged file only to its output window, and returns what it could read.
    messages, window = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    with reading(path, "VTK polygonal data"):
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
        if isinstance(reader, vtkPolyDataReader) and reader.GetFileType() == VTK_ASCII:
            _check_text_is_whole(path, reader.GetOutput())
    return reader.GetOutput()
