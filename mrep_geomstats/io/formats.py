"""Reading and writing by a file's ending."""

from pathlib import Path
from typing import Any

from mrep_geomstats.fitting import Segmentation, Template
from mrep_geomstats.fitting.labels import Label
from mrep_geomstats.fitting.scene import SceneTemplate
from mrep_geomstats.fitting.segmentation import as_segmentation
from mrep_geomstats.io.archives import encode_archive, read_archive
from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.fibres import read_fibres
from mrep_geomstats.io.files import PathLike, reading, split_name, write_atomically
from mrep_geomstats.io.images import IMAGE_ENDINGS, encode_nifti, read_image
from mrep_geomstats.io.m3d import encode_m3d, read_m3d
from mrep_geomstats.io.meshes import MESH_ENDINGS, encode_ply, read_mesh
from mrep_geomstats.io.polydata import VTK_ENDINGS
from mrep_geomstats.io.salt import encode_salt, read_salt
from mrep_geomstats.io.shape_model import ShapeModel
from mrep_geomstats.io.skeletal_vtk import encode_cells, encode_views
from mrep_geomstats.io.srep_json import encode_srep_json, read_srep_json
from mrep_geomstats.io.tensors import encode_tensors
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.surface import Mesh
from mrep_geomstats.tracts import TensorVolume

SEGMENTATION_ENDINGS = (*IMAGE_ENDINGS, *MESH_ENDINGS)
_SKELETAL_READERS = {".m3d": read_m3d, ".xml": read_salt, ".srep.json": read_srep_json}
SKELETAL_ENDINGS = tuple(_SKELETAL_READERS)

# What an .npz file can hold. Each has a KIND, `to_arrays` and `from_arrays`.
_STORED: tuple[Any, ...] = (Cohort, ShapeModel, Template, SceneTemplate, MRepSegmenter)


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
        From ``.npz``, the Cohort, ShapeModel, template or MRepSegmenter that was saved. From
        ``.m3d``, ``header.xml`` or ``.srep.json``, a Cohort of one. From a mesh file, a Mesh.
        From an image, its values and its voxel-to-RAS matrix. From ``.trk`` or ``.tck``, Fibres.

    Raises
    ------
    ValueError
        If the file is missing, damaged or of an unknown kind.
    """
    path, ending = Path(path), split_name(path)[1]
    if ending == ".npz":
        return _load_archive(path)
    if ending in SKELETAL_ENDINGS:
        return _SKELETAL_READERS[ending](path)
    if ending in MESH_ENDINGS:
        return read_mesh(path)
    if ending in IMAGE_ENDINGS:
        return read_image(path)
    if ending in (".trk", ".tck"):
        return read_fibres(path)
    known = ", ".join((".npz", ".trk", ".tck", *SKELETAL_ENDINGS, *SEGMENTATION_ENDINGS))
    raise ValueError(f"{path.name} has none of the known endings: {known}")


def encode(obj: Any, path: PathLike) -> bytes:
    """Return the content of a file that stands alone."""
    ending = split_name(path)[1]
    if ending == ".npz" and isinstance(obj, _STORED):
        return encode_archive(obj.KIND, obj.to_arrays())
    if ending == ".ply" and isinstance(obj, Mesh):
        return encode_ply(obj)
    if ending in VTK_ENDINGS and isinstance(obj, Mesh):
        return encode_cells(ending, obj.vertices, {}, obj.faces)
    if ending == ".nrrd" and isinstance(obj, TensorVolume):
        return encode_tensors(obj)
    if ending == ".nii.gz" and isinstance(obj, tuple):
        return encode_nifti(*obj)
    raise ValueError(
        f"A {type(obj).__name__} cannot be saved as {Path(path).name}. Meshes go in .ply, .vtk or "
        ".vtp, images in .nii.gz, tensor volumes in .nrrd, and cohorts and models in .npz."
    )


def encode_files(obj: Any, path: PathLike) -> dict[str, bytes]:
    """Return, by name, what :func:`save` would write in the folder of a path."""
    name, ending = Path(path).name, split_name(path)[1]
    if not isinstance(obj, Cohort) or ending == ".npz":
        return {name: encode(obj, path)}
    if ending not in (known := (".npz", *SKELETAL_ENDINGS, *VTK_ENDINGS, ".ply")):
        raise ValueError(f"Models cannot be saved as {name}: the endings are {', '.join(known)}.")
    if len(obj) > 1:
        raise ValueError(
            f"{name} holds one model, and the cohort has {len(obj)}. Choose a case, or let "
            "`mrep convert` write them all by putting {name} in the path."
        )
    if ending in VTK_ENDINGS:
        return encode_views(obj, name)
    if ending == ".ply":
        return {name: encode_ply(obj.surface())}
    if ending == ".m3d":
        return {name: encode_m3d(obj)}
    if (count := len(obj.layout.figures)) > 1:
        raise ValueError(f"{name} holds one figure, and the model has {count}: use .m3d or .npz.")
    return encode_salt(obj, name) if ending == ".xml" else {name: encode_srep_json(obj)}


def save(obj: Any, path: PathLike) -> None:
    """Write a file, by its ending, whole or not at all.

    Parameters
    ----------
    obj : object
        A Cohort, ShapeModel, template or MRepSegmenter for ``.npz``; a Mesh or a Cohort of one
        for ``.ply``, ``.vtk`` or ``.vtp``; a Cohort of one for ``.m3d``, ``.xml`` or
        ``.srep.json``; a pair of values and voxel-to-RAS matrix for ``.nii.gz``; a TensorVolume
        for ``.nrrd``.
    path : path
        The file, which is replaced if it exists. Beside a header go its three files of spokes,
        and beside a model's VTK surface ``NAME_sheet`` and ``NAME_spokes``.
    """
    for name, content in encode_files(obj, path).items():
        write_atomically(Path(path).with_name(name), content)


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
