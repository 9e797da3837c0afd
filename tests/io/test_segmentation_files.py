"""Label maps and meshes, as people save them, give the object of the clean file."""

import gzip

import nibabel as nib
import nrrd
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from mrep_geomstats import io
from mrep_geomstats.fitting import Segmentation
from tests.objects import banana, write

MASK, AFFINE = banana()
CLEAN = Segmentation.from_mask(MASK, AFFINE)
IMAGE = nib.Nifti1Image(MASK.astype(np.uint8), AFFINE)
LPS = np.array([-1, -1, 1])


def in_axes(codes):
    start, end = nib.io_orientation(AFFINE), nib.orientations.axcodes2ornt(codes)
    image = IMAGE.as_reoriented(nib.orientations.ornt_transform(start, end))
    return np.asarray(image.dataobj), image.affine


def shifted(by, sides=(1, 1, 1)):
    return AFFINE @ nib.affines.from_matvec(np.diag(sides), by)


def save_nrrd(path):
    values, affine = in_axes("LIA")
    world = LPS[:, None] * affine[:3]
    header = {"space": "LPS", "space directions": world[:, :3].T, "space origin": world[:, 3]}
    nrrd.write(str(path), values, header)


def save_in_metres(path):
    image = nib.Nifti1Image(IMAGE.dataobj, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
    image.header.set_xyzt_units("meter")
    nib.save(image, path)


LOW = np.argwhere(MASK).min(axis=0)
WRITERS = {
    "lps.nii": lambda path: write(path, *in_axes("LPS")),
    "lia.mgz": lambda path: nib.save(nib.MGHImage(*in_axes("LIA")), path),
    "float 255 é.NII.GZ": lambda path: write(path, MASK[..., None] * 255.0, AFFINE),
    "border.nii.gz": lambda path: write(path, MASK[LOW[0] :], shifted([LOW[0], 0, 0])),
    "speck.nii": lambda path: write(path, np.pad(MASK, 100), shifted([-100] * 3)),
    "finer.nii.gz": lambda path: write(
        path, MASK.repeat(2, 2), shifted([0, 0, -0.25], (1, 1, 0.5))
    ),
    "metres.nii": save_in_metres,
    "slicer.seg.nrrd": save_nrrd,
    "detached.nhdr": save_nrrd,
}


@pytest.mark.parametrize("name", WRITERS)
def test_label_maps_give_the_same_boundary(name, tmp_path):
    WRITERS[name](tmp_path / name)
    boundary = io.read_segmentation(tmp_path / name).boundary
    assert_allclose(boundary.vertices, CLEAN.boundary.vertices, atol=1e-4)


def save_polydata(path, vertices, faces, header):
    points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(vertices))
    for face in faces.tolist():
        cells.InsertNextCell(3, face)
    polydata.SetPoints(points)
    polydata.SetPolys(cells)
    writer = vtkPolyDataWriter() if path.suffix == ".vtk" else vtkXMLPolyDataWriter()
    if path.suffix == ".vtk":
        writer.SetHeader(header)
    writer.SetInputData(polydata)
    writer.SetFileName(str(path))
    writer.Write()


@pytest.mark.parametrize("ending", ["ply", "stl", "obj", "vtk", "vtp"])
def test_meshes_are_read_and_truncated_ones_refused(ending, tmp_path):
    path, mesh = tmp_path / f"mesh.{ending}", CLEAN.boundary
    if ending.startswith("vt"):
        save_polydata(
            path, mesh.vertices * (LPS if ending == "vtk" else 1), mesh.faces, "SPACE=LPS"
        )
    else:
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(path)
    read = io.load(path)
    assert_allclose(read.vertices[read.faces], mesh.vertices[mesh.faces], atol=1e-3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ValueError, match=r"truncated|not closed"):
        io.read_segmentation(path)


@pytest.mark.parametrize("name", ["lps.nii", "finer.nii.gz", "lia.mgz", "slicer.seg.nrrd"])
@pytest.mark.parametrize("share", [0, 0.1, 0.8])
def test_truncated_images_are_refused(name, share, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        io.read_segmentation(path)


def test_a_comment_outside_utf_8_is_no_damage(tmp_path):
    text = trimesh.creation.box().export(file_type="obj")
    (tmp_path / "a.obj").write_bytes(f"# Größe geprüft\n{text}".encode("latin-1"))
    assert io.load(tmp_path / "a.obj").volume == pytest.approx(1)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((4000, 4000, 4000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 4000 4000 4000\n\n"
    )
    for name in ("a.nii.gz", "a.nrrd"):
        with pytest.raises(ValueError, match="too large: 4000 x 4000 x 4000"):
            io.read_segmentation(tmp_path / name)


def test_real_meshes_are_solids(data):
    for path in data.glob("meshes/*.vtk"):
        assert io.read_segmentation(path).volume == pytest.approx(
            abs(io.load(path).volume), rel=0.02
        )
