import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules.util.numpy_support import vtk_to_numpy

from mrep_geomstats import io
from mrep_geomstats.cli import main
from mrep_geomstats.io.m3d import read_m3d
from mrep_geomstats.io.polydata import read_polydata
from mrep_geomstats.study.conversion import convert
from tests import shapes, skeletons

REAL = ["ellipsoid.m3d", "hippo.m3d", "mcfEll.m3d", "srep.m3d"]
REAL += [f"{name}/header.xml" for name in ("hippo", "mcfEll", "nine_by_nine")]
TARGETS = "a.m3d", "header.xml", "a.srep.json", "a.npz"


@pytest.fixture
def srep(tmp_path):
    io.save(io.Cohort.from_sreps(["in"], "3x8", skeletons.sreps(1)), tmp_path / "in.m3d")
    return tmp_path / "in.m3d"


def numbers(path):
    """Read the atoms of a .m3d file without the package's parser."""
    atoms = re.findall(r"(primitive\S+\])\s*\{(.*?)\}", path.read_text(), re.S)
    entry = r"(\S+) =\s+([-\d.e]+);"
    return {(a, key): float(x) for a, body in atoms for key, x in re.findall(entry, body)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", REAL)
def test_real_files_survive_every_format(data, tmp_path, name, target):
    source = data / "sreps" / name
    losses = convert(source, tmp_path / target).losses
    before, after = io.load(source), io.load(tmp_path / target)
    assert before.lattice == after.lattice
    if name.endswith(".xml") and target == "a.m3d":  # which has no place for the crest's points
        assert "crest spokes start" in losses[0]
        after.world_sreps[0, -len(after.lattice.rim) :, :3] = before.sreps[
            0, -len(after.lattice.rim) :, :3
        ]
    assert_allclose(after.sreps, before.sreps, rtol=0, atol=1e-9)
    if name.endswith(".m3d") and target == "a.m3d":
        assert numbers(tmp_path / target) == pytest.approx(numbers(source), abs=1e-6, rel=0)


@pytest.mark.parametrize("name", ["hippo", "mcfEll"])
def test_both_formats_of_one_model_agree(data, name):
    pablo = read_m3d(data / f"sreps/{name}.m3d", world=False)
    salt, n = io.load(data / "sreps" / name / "header.xml"), pablo.lattice.n_atoms
    assert salt.names == [name]
    assert_allclose(salt.sreps[0, :n], pablo.sreps[0, :n], rtol=0, atol=1e-6)


@pytest.mark.parametrize("lattice", [(2, 2), (2, 5), (3, 8), (4, 7), (8, 3), (7, 7)])
def test_any_lattice_survives_the_polar_grid(tmp_path, lattice):
    cohort = io.Cohort.from_sreps(["a"], lattice, skeletons.sreps(1, lattice))
    io.save(cohort, tmp_path / "a.srep.json")
    assert_allclose(io.load(tmp_path / "a.srep.json").sreps, cohort.sreps, atol=1e-12)


def ellipsoid_json(a=15.0, b=8.0, c=4.0, lines=24):
    """The medial spokes of an ellipsoid on Slicer's grid, in closed form."""

    def spoke(hub, tip):
        pairs = ("SkeletalPoint", hub), ("Direction", np.subtract(tip, hub))
        return {key: {"CoordinateSystem": "LPS", "Value": list(map(float, x))} for key, x in pairs}

    skeleton, (p, q) = [], (a - c**2 / a, b - c**2 / b)
    for angle in np.pi - 2 * np.pi * np.arange(lines) / lines:
        rim = np.array([p * np.cos(angle), q * np.sin(angle), 0])
        spine, line = rim * [1 - q**2 / p**2, 0, 0], []
        for hub in (spine + step * (rim - spine) for step in (0, 0.45, 0.9)):
            top = hub * [a / p, b / q, 0] + [0, 0, c * (1 - np.sum((hub[:2] / [p, q]) ** 2)) ** 0.5]
            line.append({"UpSpoke": spoke(hub, top), "DownSpoke": spoke(hub, top * [1, 1, -1])})
        line[-1]["CrestSpoke"] = spoke(rim, rim * [a / p, b / q, 0])
        skeleton.append(line)
    return {"EllipticalSRep": {"CrestPoints": lines, "Steps": 2, "Skeleton": skeleton}}


def test_a_polar_srep_is_kept_and_its_resampling_is_measured(tmp_path):
    (source := tmp_path / "e.srep.json").write_text(json.dumps(ellipsoid_json()))
    cohort = io.load(source)
    assert (cohort.names, cohort.sreps.shape, str(cohort.lattice)) == (["e"], (1, 168, 7), "5x9")
    assert cohort.sreps[0, 0, 0] > 0  # the file's -x, in RAS
    assert cohort.surface().volume == pytest.approx(4 / 3 * np.pi * 15 * 8 * 4, rel=0.03)
    convert(source, tmp_path / "e.npz")
    assert not convert(tmp_path / "e.npz", tmp_path / "f.srep.json").losses
    assert_allclose(io.load(tmp_path / "f.srep.json").sreps, cohort.sreps, atol=1e-12)
    assert "resampled on a 5x9" in convert(source, tmp_path / "header.xml").losses[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"DownSpoke"', '"Down"', r"Skeleton\[0\]\[0\].DownSpoke is missing"),
        ('"LPS"', "[]", "CoordinateSystem must be LPS or RAS"),
        ('"Value": [', '"Value": [NaN, ', "three finite numbers"),
        ('"Steps": 2', '"Steps": 3', r"Steps \+ 1 points"),
        ('"Steps": 2,', '\n"Steps": 2', "line 2: not JSON"),
        ("{", "[" * 10**5, "nested too deeply"),
    ],
    ids=range(6),
)
def test_broken_json_gives_its_line_or_key(tmp_path, old, new, message):
    (tmp_path / "e.srep.json").write_text(json.dumps(ellipsoid_json()).replace(old, new, 1))
    with pytest.raises(ValueError, match=f"e.srep.json, .*{message}"):
        io.load(tmp_path / "e.srep.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<nRows>3", "<nRows>4", "up.vtp has 24 points"),
        ("down.vtp", "gone.vtp", "no file .*gone.vtp"),
        ("crest.vtp", "", "<crestSpoke> is missing"),
        ("</nCols>", "", r"not XML.*line \d+"),
    ],
)
def test_a_broken_header_names_the_cause(srep, tmp_path, old, new, message):
    convert(srep, header := tmp_path / "case/header.xml")
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"case/header.xml, .*{message}"):
        io.load(header)


def test_a_copied_header_reads_its_own_spokes_and_not_the_stale_folder(srep, tmp_path):
    convert(srep, header := tmp_path / "new/header.xml")
    io.save(io.Cohort.from_sreps(["a"], "3x8", skeletons.sreps(1, seed=1)), tmp_path / "header.xml")
    header.write_text(header.read_text().replace("up.vtp", str(tmp_path / "up.vtp")))
    assert_allclose(io.load(header).sreps, io.load(srep).sreps)


def test_one_radius_is_the_geometric_mean_and_the_loss_is_stated(srep, tmp_path, capsys):
    assert main(["convert", str(srep), str(tmp_path / "b.m3d"), "--mreps"]) == 0
    lengths, after = io.load(srep).sreps[0, :, 3], io.load(tmp_path / "b.m3d")
    assert after.sreps is None
    assert_allclose(after.points[0, :, 3], np.sqrt(lengths[:24] * lengths[24:48]))
    stated = float(re.search(r"at most (\S+)", capsys.readouterr().out)[1])
    assert stated >= 0.995 * np.abs(after.points[0, :, 3] - lengths[:24]).max()


@pytest.mark.parametrize("ending", [".vtk", ".vtp"])
def test_vtk_files_hold_the_surface_the_sheet_and_the_spokes(srep, tmp_path, ending):
    convert(srep, tmp_path / f"v{ending}")
    spokes = io.load(srep).sreps[0]
    tips = spokes[:, :3] + spokes[:, 3:4] * spokes[:, 4:]
    assert_allclose(io.load(tmp_path / f"v{ending}").vertices[:66], tips, atol=1e-6)
    sheet, lines = (read_polydata(tmp_path / f"v_{part}{ending}") for part in ("sheet", "spokes"))
    assert (sheet.GetNumberOfPolys(), lines.GetNumberOfLines()) == (14, 66)
    assert_allclose(vtk_to_numpy(lines.GetPoints().GetData())[1::2], tips, atol=1e-6)
    assert lines.GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "RAS"


def test_no_file_is_replaced_unless_asked(srep, tmp_path):
    (theirs := tmp_path / "down.vtp").write_text("mine")
    arguments = ["convert", str(srep), str(tmp_path / "header.xml")]
    assert main(arguments) == 2
    assert (theirs.read_text(), (tmp_path / "up.vtp").exists()) == ("mine", False)
    assert main([*arguments, "--force"]) == main(arguments) == 0


def test_a_cohort_needs_a_case_or_a_pattern(tmp_path):
    cohort = io.Cohort(["a", "../b"], "3x8", shapes.cohort(2), mirrored=[False, True])
    io.save(cohort, source := tmp_path / "cohort.npz")
    with pytest.raises(ValueError, match="holds one model"):
        convert(source, tmp_path / "x.m3d")
    files = convert(source, tmp_path / "out/{name}.m3d").files
    assert {file.parent for file in files} == {tmp_path / "out"}
    assert_allclose(io.load(files[1]).points[0], cohort.world_points[1], atol=1e-12)
    shutil.rmtree(tmp_path / "out")
    assert len(convert(source, tmp_path / "out/{name}.m3d", case="a").files) == 1
