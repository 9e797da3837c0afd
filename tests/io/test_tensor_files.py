import nibabel as nib
import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from mrep_geomstats.geometry.tensor_scalars import fractional_anisotropy, mean_diffusivity
from mrep_geomstats.io.fibres import read_fibres
from mrep_geomstats.io.polydata import read_polydata
from mrep_geomstats.io.tensors import encode_tensors, read_tensors
from mrep_geomstats.tracts import TensorVolume
from tests import bundles


@pytest.fixture(params=[1, -1], ids=["right-handed", "left-handed"])
def volume(request):
    tensors = bundles.random_tensors(60).reshape(3, 4, 5, 3, 3)
    tensors[0, 0, 0] = 0
    axes = bundles.TILT[:, [1, 2, 0]] * [2, 1.5 * request.param, 3]
    return TensorVolume(tensors, nib.affines.from_matvec(axes, [4, 5, -6]))


def assert_same(read, volume):
    assert read.tensors == pytest.approx(volume.tensors, abs=2e-9)
    assert read.affine == pytest.approx(volume.affine, abs=1e-6)
    assert read.exclusions == (60, 1, 0, 0)


@pytest.mark.parametrize("order", bundles.ORDERS)
@pytest.mark.parametrize("frame", ["world", "voxel", "fsl"])
def test_nifti_is_turned_into_world_axes(tmp_path, volume, order, frame):
    path = bundles.write_nifti(tmp_path / "t.nii", volume, order, frame)
    assert_same(read_tensors(path, order, frame), volume)
    with pytest.raises(ValueError, match=f"does not state the order.*--order {order} leaves 0%"):
        read_tensors(path)
    for other in bundles.ORDERS.keys() - {order}:
        with pytest.raises(ValueError, match=f"not positive definite; --order {order}"):
            read_tensors(path, other)


@pytest.mark.parametrize("kind", ["symmetric-", "masked-symmetric-", "", "masked-"])
def test_nrrd_honours_its_space_its_frame_and_its_mask(tmp_path, volume, kind):
    assert_same(
        read_tensors(bundles.write_nrrd(tmp_path / "t.nrrd", volume, f"3D-{kind}matrix")), volume
    )


def test_fsl_files_are_found_by_file_prefix_or_folder(tmp_path, volume):
    for path in (bundles.write_eigen_files(tmp_path, volume), tmp_path / "dti", tmp_path):
        assert_same(read_tensors(path), volume)
    (tmp_path / "dti_L2.nii.gz").unlink()
    with pytest.raises(ValueError, match="no file dti_L2"):
        read_tensors(tmp_path)


def test_a_written_volume_reads_back(tmp_path, volume):
    (tmp_path / "t.nrrd").write_bytes(encode_tensors(volume))
    assert_same(read_tensors(tmp_path / "t.nrrd"), volume)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((4, 4, 4), "no tensor"), ((4, 4, 4, 33), "no tensor"), ((4, 4, 4, 6), "zero")],
)
def test_other_images_are_refused(tmp_path, shape, message):
    nib.save(nib.Nifti1Image(np.zeros(shape), np.eye(4)), tmp_path / "t.nii")
    with pytest.raises(ValueError, match=message):
        read_tensors(tmp_path / "t.nii", "fsl")


@pytest.mark.parametrize(("space", "tag"), [("RAS", False), ("LPS", True), ("LPS", False)])
def test_vtk_fibres_and_their_tensors_come_in_ras(tmp_path, space, tag):
    fibres = bundles.bundle(n=3)
    path = bundles.write_vtk(tmp_path / "f.vtk", fibres, space, tag)
    read = read_fibres(path, None if tag else space.lower())
    assert read.counts.tolist() == fibres.counts.tolist()
    assert read.points == pytest.approx(fibres.points)
    assert read.tensors == pytest.approx(fibres.tensors)


@pytest.mark.parametrize("ending", ["vtk", "vtp"])
def test_what_vtk_writes_is_read_with_symmetric_tensors_too(tmp_path, ending):
    fibres = bundles.bundle(n=3)
    polydata = read_polydata(bundles.write_vtk(tmp_path / "first.vtk", fibres))
    entries = fibres.tensors[::-1, [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]]
    polydata.GetPointData().SetTensors(array := numpy_to_vtk(entries, deep=True))
    array.SetName("symmetric")
    writer = vtkPolyDataWriter() if ending == "vtk" else vtkXMLPolyDataWriter()
    writer.SetInputData(polydata)
    writer.SetFileName(str(tmp_path / f"f.{ending}"))
    writer.Write()
    assert read_fibres(tmp_path / f"f.{ending}").tensors == pytest.approx(fibres.tensors, abs=1e-9)


@pytest.mark.parametrize("ending", ["trk", "tck", "vtk"])
def test_truncated_fibres_are_refused(tmp_path, ending):
    path, lines = tmp_path / f"f.{ending}", bundles.lines(4)
    if ending == "vtk":
        bundles.write_vtk(path, bundles.bundle(n=4))
    else:
        bundles.write_streamlines(path, lines)
    content = path.read_bytes()
    for cut in (4 + 12 * len(lines[-1]), 120, len(content) // 2, len(content)):
        path.write_bytes(content[:-cut])
        with pytest.raises(ValueError, match="truncated"):
            read_fibres(path)


def test_a_trk_file_that_does_not_say_where_it_is_or_holds_nothing_is_refused(tmp_path):
    path = bundles.write_streamlines(tmp_path / "f.trk", bundles.lines(2))
    content = path.read_bytes()
    path.write_bytes(content[:440] + bytes(64) + content[504:])
    with pytest.raises(ValueError, match="no voxel-to-RAS"):
        read_fibres(path)
    with pytest.raises(ValueError, match="holds no fibres"):
        read_fibres(bundles.write_streamlines(tmp_path / "f.tck", []))


def test_fa_and_md_equal_those_of_fsl(data):
    folder = data / "diffusion/fsl_dtifit"
    tensors = read_tensors(folder).tensors
    for name, function in (("FA", fractional_anisotropy), ("MD", mean_diffusivity)):
        expected = nib.load(folder / f"dti_{name}.nii.gz").get_fdata()
        assert function(tensors) == pytest.approx(expected, rel=5e-6)


def test_principal_directions_follow_the_helix(data):
    def angles(frame):
        volume = read_tensors(data / "diffusion/slicerdmri/helix-DTI.nhdr", frame=frame)
        x, y, _ = nib.affines.apply_affine(volume.affine, np.argwhere(volume.usable)).T
        # The voxels lie around a right-handed helix of radius 50 and pitch 100.
        tangents = np.c_[-y, x, np.hypot(x, y) / np.pi]
        directions = np.linalg.eigh(volume.tensors[volume.usable])[1][..., 2]
        cosines = np.vecdot(directions, tangents) / np.linalg.norm(tangents, axis=1)
        return np.degrees(np.arccos(np.abs(cosines)))

    # The file twists its tensors about the helix, as the strands of a rope are.
    assert np.median(angles(None)) < 20
    assert np.median(angles("world")) > 45


def test_real_files_are_read(data):
    folder = data / "diffusion/slicerdmri"
    old, new = (read_fibres(folder / name) for name in ("fiber_vtk.vtk", "fiber_vtp.vtp"))
    assert old.tensors == pytest.approx(new.tensors, abs=1e-8)
    assert new.exclusions == (1079, 0, 0, 1)
    default, first, second = (
        read_fibres(folder / "tractography.vtp", array=name).tensors
        for name in (None, "tensor1", "tensor2")
    )
    assert np.array_equal(default, first)
    assert not np.allclose(default, second)
    assert read_tensors(data / "diffusion/dmri_explorer/tensor.nii.gz", "mrtrix").usable.all()
