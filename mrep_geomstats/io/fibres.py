"""Fibre bundles: TRK, TCK, and VTK or VTP with their tensors."""

import warnings
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.files import PathLike, check_size, reading, split_name
from mrep_geomstats.io.meshes import tagged_space
from mrep_geomstats.io.polydata import VTK_ENDINGS, arrays_of, read_polydata
from mrep_geomstats.io.tensors import LPS, Frames, check_choice
from mrep_geomstats.tracts.averages import turn
from mrep_geomstats.tracts.fibres import Fibres

FIBRE_ENDINGS = (".trk", ".tck", *VTK_ENDINGS)
MAX_BYTES = 2**30
#: What takes the coordinates of each space to RAS.
SPACES = {"ras": np.eye(3), "lps": LPS}

_FRAME_OF = {"ras": "world", "lps": "lps"}
# VTK keeps a symmetric tensor as xx yy zz xy yz xz.
_VTK_SYMMETRIC = [0, 3, 5, 3, 1, 4, 5, 4, 2]


def _read_streamlines(path: Path) -> tuple[NDArray, NDArray]:
    """Return the points and the counts of a TRK or TCK file, which nibabel gives in RAS."""
    kind = f"a {path.suffix[1:].upper()} file"
    with reading(path, kind), warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always")
        header = nib.streamlines.load(path, lazy_load=True).header
        lines = nib.streamlines.load(path).streamlines
        if len(lines) < header.get("nb_streamlines", 0):
            raise OSError(f"it has {len(lines)} of {header['nb_streamlines']} fibres")
    if any("vox_to_ras" in str(doubt.message) for doubt in doubts):
        raise ValueError(
            f"{path.name} has no voxel-to-RAS matrix, so the place of its fibres is unknown: "
            "save it again with its reference image"
        )
    return lines.get_data().reshape(-1, 3), np.array([len(line) for line in lines], dtype=int)


def _tensor_array(point_data: Any, name: str | None) -> Any:
    """Choose among the point arrays. In two-tensor files, the first follows the fibre."""
    arrays, active = arrays_of(point_data), point_data.GetTensors()
    found = {a.GetName(): a for a in arrays if a.GetNumberOfComponents() == 9 or a is active}
    if name is not None and name not in found:
        raise ValueError(f"it has no tensors named {name!r}, only: {', '.join(found) or 'none'}")
    if (chosen := found.get(name or "tensor1", active)) is not None:
        return chosen
    if len(found) > 1:
        raise ValueError(f"it has several tensors: give --array, one of {', '.join(found)}")
    return next(iter(found.values()), None)


def _read_lines(polydata: Any, array: str | None) -> tuple[NDArray, NDArray, NDArray | None]:
    """Return the points, the counts and the tensors of VTK's lines."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    points, lines = vtk_to_numpy(polydata.GetPoints().GetData()), polydata.GetLines()
    indices = vtk_to_numpy(lines.GetConnectivityArray())
    if ((indices < 0) | (indices >= len(points))).any():
        raise ValueError("it is damaged: its lines use points that it does not have")
    tensors = _tensor_array(polydata.GetPointData(), array)
    if tensors is not None:
        tensors = vtk_to_numpy(tensors)
        if len(tensors) != len(points):
            raise ValueError("it is damaged: it has not one tensor for each point")
        entries = _VTK_SYMMETRIC if tensors.shape[1] == 6 else slice(None)
        tensors = tensors[indices][:, entries].reshape(-1, 3, 3)
    return points[indices], np.diff(vtk_to_numpy(lines.GetOffsetsArray())), tensors


def read_fibres_and_frames(
    path: PathLike, space: str | None = None, frame: str | None = None, array: str | None = None
) -> tuple[Fibres, str, Frames]:
    """Do as :func:`read_fibres`, and also return the space and the frames of the tensors."""
    path, ending, tensors = Path(path), split_name(path)[1], None
    matrices = {_FRAME_OF[name]: matrix for name, matrix in SPACES.items()}
    check_choice("space", space, SPACES)
    check_choice("frame", frame, matrices)
    if ending not in FIBRE_ENDINGS:
        raise ValueError(f"{path.name} does not end in one of {', '.join(FIBRE_ENDINGS)}")
    check_size(path, MAX_BYTES)
    if ending in VTK_ENDINGS:
        polydata = read_polydata(path)
        points, counts, tensors = _read_lines(polydata, array)
        space = space or tagged_space(path, polydata)
    else:
        points, counts = _read_streamlines(path)
    if not len(points):
        raise ValueError(f"{path.name} holds no fibres")
    space = space or "ras"
    frames = Frames(matrices, frame or _FRAME_OF[space])
    tensors = None if tensors is None else turn(tensors, matrices[frames.chosen])
    return Fibres(points * SPACES[space].diagonal(), counts, tensors), space, frames


def read_fibres(
    path: PathLike, space: str | None = None, frame: str | None = None, array: str | None = None
) -> Fibres:
    """Read a bundle of fibres, with its tensors if it has any.

    Parameters
    ----------
    path : path
        A TRK, TCK, VTK or VTP file of at most 1 GiB. The last two need ``vtk``.
    space : {"ras", "lps"}
        Space of the coordinates. By default that of 3D Slicer's tag, and otherwise RAS.
    frame : {"world", "lps"}
        Axes of the tensors, by default those of the coordinates.
    array : str
        Name of the tensors. By default ``tensor1``, or else the file's active tensors.

    Returns
    -------
    fibres : Fibres
        Points and tensors in RAS.
    """
    return read_fibres_and_frames(path, space, frame, array)[0]
