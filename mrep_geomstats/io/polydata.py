"""VTK's polygonal data, through the optional ``vtk`` package."""

from pathlib import Path
from typing import Any

from mrep_geomstats.io.files import reading, split_name

VTK_ENDINGS = (".vtk", ".vtp")


def require_vtk() -> None:
    """Say how to get VTK, if it is not installed."""
    try:
        import vtkmodules  # noqa: F401
    except ImportError as error:
        raise ValueError("VTK and VTP files need the vtk package: pip install vtk") from error


def read_polydata(path: Path) -> Any:
    """Read a ``.vtk`` or ``.vtp`` file into a ``vtkPolyData``, with all of its arrays."""
    require_vtk()
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader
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
    return reader.GetOutput()
