import numpy as np
import pytest
import trimesh

from mrep_geomstats import io
from mrep_geomstats.cli import main
from mrep_geomstats.geometry import reflect
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.io.solids import read_solid
from mrep_geomstats.study.morphing import morph
from mrep_geomstats.surface import Mesh
from tests import shapes, solids

BAR, CELLS, _, ROLLED = solids.rolled_bar((16, 1))
BEAM, TETRAHEDRA, _, TWISTED = solids.twisted_bar((6, 1, 1))


def save_flat(path, vertices, cells=CELLS):
    io.save(Mesh(np.insert(vertices, 1, 7.0, axis=1), cells), path)
    return str(path)


def test_the_command_writes_frames_and_an_animation(tmp_path, capsys, open_page):
    a = save_flat(tmp_path / "<b>a.ply", BAR)
    b = save_flat(tmp_path / "b.ply", ROLLED, CELLS[::-1, ::-1])
    out = tmp_path / "out"
    assert main(["morph", a, b, "-o", str(out), "--frames", "30"]) == 0
    assert main(["morph", a, b, "-o", str(out), "--frames", "21"]) == 0
    assert "The straight path fails in" in capsys.readouterr().out
    frames = [io.load(path).vertices for path in sorted(out.glob("frames/*.ply"))]
    assert len(frames) == 21
    assert np.array_equal([frames[0], frames[-1]], [io.load(a).vertices, io.load(b).vertices])
    assert np.array_equal(np.load(out / "morph.npz")["frames"], np.delete(frames, 1, axis=2))

    page = open_page(out / "report.html")
    assert page.inner_text("h1") == "From <b>a.ply to b.ply"
    page.fill("input[type=range]", "12")
    assert page.inner_text("button") == "Play"
    straight, geodesic = page.locator(".state").all_inner_texts()
    assert "exterior crossing" in straight
    assert geodesic == "valid"
    reds = page.locator("canvas").evaluate_all(
        """(all) => all.map((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data
             .filter((v, i, d) => i % 4 == 0 && d[i + 3] == 255 && v > 3 * d[i + 1]).length)"""
    )
    assert reds[0] > 0 == reds[1]


def test_m_reps_come_from_cohorts_and_may_be_mirror_images(tmp_path):
    models = [shapes.slab(2, 3), reflect(shapes.slab(2, 3, bend=3.0))]
    cohort = io.Cohort(["left", "right"], (2, 3), models, mirrored=[False, True])
    io.save(cohort, path := tmp_path / "cohort.npz")
    result = morph(path, path, tmp_path, cases=("left", "right"), n_frames=3, subdivisions=1)
    assert "right has the other handedness" in result.notice
    assert all(solids.is_valid(result.space, frame) for frame in result.frames)
    assert trimesh.load(tmp_path / "frames/001.ply").is_volume
    with pytest.raises(ValueError, match="holds 2 m-reps"):
        morph(path, path)
    with pytest.raises(ValueError, match="no case 'middle'"):
        morph(path, path, cases=("left", "middle"))
    with pytest.raises(ValueError, match="one connectivity"):
        morph(cohort[0], io.Cohort(["other"], (3, 8), [shapes.slab()]))
    with pytest.raises(ValueError, match="one is an m-rep and the other a mesh"):
        morph(cohort[0], cohort.surface())


def test_stl_gives_the_same_geodesic_as_arrays(tmp_path):
    faces = SolidShapes(BEAM, TETRAHEDRA).faces
    for name, vertices in ("a.stl", BEAM), ("b.stl", TWISTED):
        trimesh.Trimesh(vertices, faces, process=False).export(tmp_path / name)
    found = morph(tmp_path / "a.stl", tmp_path / "b.stl", n_frames=2).geodesic
    wanted = morph(Mesh(BEAM, faces), Mesh(TWISTED, faces), n_frames=2).geodesic
    assert found.length == pytest.approx(wanted.length, rel=1e-5)


@pytest.mark.parametrize("name", ["beam.vtu", "beam.vtk"])
def test_tetrahedra_are_read_as_vtk_writes_them(tmp_path, name, capfd):
    vtk = pytest.importorskip("vtk")
    grid, points = vtk.vtkUnstructuredGrid(), vtk.vtkPoints()
    for vertex in BEAM:
        points.InsertNextPoint(vertex)
    grid.SetPoints(points)
    grid.InsertNextCell(vtk.VTK_TRIANGLE, 3, [0, 1, 2])
    for cell in TETRAHEDRA:
        grid.InsertNextCell(vtk.VTK_TETRA, 4, cell.tolist())
    xml = name.endswith("vtu")
    writer = vtk.vtkXMLUnstructuredGridWriter() if xml else vtk.vtkUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetFileName(str(path := tmp_path / name))
    writer.Write()
    vertices, cells = read_solid(path)
    assert vertices == pytest.approx(BEAM, abs=1e-6)
    assert np.array_equal(cells, TETRAHEDRA)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="truncated"):
        read_solid(path)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("start", "cells"), [(ROLLED, CELLS), (TWISTED, TETRAHEDRA)])
def test_alignment_undoes_a_rigid_motion(start, cells):
    end = start * [-1, -1, 1][: start.shape[1]] + 9
    result = morph((start, cells), (end, cells), align=True, n_frames=2)
    assert result.geodesic.length == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("vertices", "cells", "message"),
    [
        (solids.rolled(BAR, 400, flare=0.2), CELLS, "b.ply is no valid solid: exterior crossing"),
        (BAR * [1, -1], CELLS, "mirror image"),
        (*solids.block([12, 0.8], (8, 1)), "34 vertices and 32 simplices against 18"),
        (BAR[::-1], np.roll(np.arange(len(BAR)), 1)[CELLS], "joined differently"),
    ],
)
def test_bad_ends_are_refused_and_nothing_is_written(tmp_path, capsys, vertices, cells, message):
    ends = save_flat(tmp_path / "a.ply", BAR), save_flat(tmp_path / "b.ply", vertices, cells)
    assert main(["morph", *ends, "-o", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_no_file_of_the_users_and_no_input_is_replaced(tmp_path):
    ends = (BAR, CELLS), (1.1 * BAR, CELLS)
    morph(*ends, tmp_path, n_frames=3)
    with pytest.raises(ValueError, match="among the results"):
        morph(tmp_path / "frames/000.ply", tmp_path / "frames/001.ply", tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="in the way"):
        morph(*ends, tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
