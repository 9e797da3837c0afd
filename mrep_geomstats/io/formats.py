"""Reading and writing by a file's ending."""

from pathlib import Path
from typing import Any

from mrep_geomstats.fitting import Segmentation, Template
from mrep_geomstats.fitting.labels import Label
from mrep_geomstats.fitting.segmentation import as_segmentation
from mrep_geomstats.io.archives import encode_archive, read_archive
from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.files import PathLike, reading, split_name, write_atomically
from mrep_geomstats.io.images import IMAGE_ENDINGS, encode_nifti, read_image
from mrep_geomstats.io.meshes import MESH_ENDINGS, encode_ply, read_mesh
from mrep_geomstats.io.shape_model import ShapeModel
from mrep_geomstats.surface import Mesh

SEGMENTATION_ENDINGS = (*IMAGE_ENDINGS, *MESH_ENDINGS)

# What an .npz file can hold. Each has a KIND, `to_arrays` and `from_arrays`.
_STORED: tuple[Any, ...] = (Cohort, ShapeModel, Template)


def _load_archive(path: Path) -> Any:
    kind, arrays = read_archive(path)
    for stored in _STORED:
        if kind == stored.KIND:
            with reading(path, f"a whole {kind.replace('_', ' ')}"):
                return stored.from_arrays(arrays)
    raise ValueError(f"{path.name} holds a {kind!r}, which this release cannot load")


def load(path: PathLike) -> Any:
    """Read a file, by its ending. No file can make this run code.

    Parameters
    ----------
    path : path
        The file.

    Returns
    -------
    content : object
        From ``.npz``, the Cohort, ShapeModel or Template that was saved. From a mesh file, a
        Mesh. From an image, its values and its voxel-to-RAS matrix.

    Raises
    ------
    ValueError
        If the file is missing, damaged or of an unknown kind.
    """
    path, ending = Path(path), split_name(path)[1]
    if ending == ".npz":
        return _load_archive(path)
    if ending in MESH_ENDINGS:
        return read_mesh(path)
    if ending in IMAGE_ENDINGS:
        return read_image(path)
    known = ", ".join((".npz", *SEGMENTATION_ENDINGS))
    raise ValueError(f"{path.name} has none of the known endings: {known}")


def encode(obj: Any, path: PathLike) -> bytes:
    """Return what :func:`save` would write."""
    ending = split_name(path)[1]
    if ending == ".npz" and isinstance(obj, _STORED):
        return encode_archive(obj.KIND, obj.to_arrays())
    if ending == ".ply" and isinstance(obj, Mesh):
        return encode_ply(obj)
    if ending == ".nii.gz" and isinstance(obj, tuple):
        return encode_nifti(*obj)
    raise ValueError(f"A {type(obj).__name__} cannot be saved as {Path(path).name}.")


def save(obj: Any, path: PathLike) -> None:
    """Write a file, by its ending, whole or not at all.

    Parameters
    ----------
    obj : object
        A Cohort, ShapeModel or Template for ``.npz``; a Mesh for ``.ply``; a pair of values
        and voxel-to-RAS matrix for ``.nii.gz``.
    path : path
        The file, which is replaced if it exists.
    """
    write_atomically(path, encode(obj, path))


def read_segmentation(path: PathLike, label: Label = None) -> Segmentation:
    """Read one object from a label map or a closed mesh, and clean it.

    Parameters
    ----------
    path : path
        A NIfTI, MGZ or NRRD label map, or a PLY, STL, OBJ, VTK or VTP mesh.
    label : int, sequence of int or str
        The object's value in a label map, or a union such as ``"1+2"``. Without it the map
        must hold a single value besides 0.

    Returns
    -------
    segmentation : Segmentation
        The object, in RAS millimetres.
    """
    if split_name(path)[1] not in SEGMENTATION_ENDINGS:
        known = ", ".join(SEGMENTATION_ENDINGS)
        raise ValueError(f"{Path(path).name} is no label map or mesh, which end in {known}")
    return as_segmentation(load(path), label)
