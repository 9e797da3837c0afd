import csv
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrep_geomstats.cli import main
from mrep_geomstats.study.tract_inputs import TractReader, average_tensor_files
from mrep_geomstats.study.tracts import analyze_tracts
from mrep_geomstats.tracts import Fibres, TensorVolume, tract_profile
from tests import bundles

OBLIQUE = Rotation.from_rotvec([-0.3, 0.2, 0.5]).as_matrix()
LINES = bundles.lines(12)


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def run(*arguments):
    return main(["tract", *map(str, arguments), "-q", "-j", "1"])


@pytest.fixture(scope="module")
def volume():
    return bundles.volume(OBLIQUE)


@pytest.mark.parametrize("flip", [False, True])
def test_every_format_gives_the_same_profile(tmp_path, volume, flip):
    expected = tract_profile(Fibres.from_lines(LINES), volume)
    if flip:
        mirror = np.diag([-1.0, 1, 1, 1])
        mirror[0, 3] = volume.shape[0] - 1
        volume = TensorVolume(volume.tensors[::-1], volume.affine @ mirror)
    trk, tck = (
        bundles.write_streamlines(tmp_path / "f.trk", LINES, volume),
        bundles.write_streamlines(tmp_path / "f.tck", LINES),
    )
    vtk = bundles.write_vtk(tmp_path / "f.vtk", Fibres.from_lines(LINES), "LPS")
    for fibres, tensors, order in [
        (trk, bundles.write_nifti(tmp_path / "a.nii", volume, "fsl", "fsl"), "fsl"),
        (tck, bundles.write_nifti(tmp_path / "b.nii", volume, "mrtrix", "world"), "mrtrix"),
        (vtk, bundles.write_nifti(tmp_path / "c.nii", volume, "lower", "voxel", True), None),
        (tck, bundles.write_eigen_files(tmp_path, volume), None),
        (vtk, bundles.write_nrrd(tmp_path / "d.nrrd", volume), None),
    ]:
        profile = analyze_tracts(fibres, tensors=tensors, order=order).profile
        assert profile.n_fibres.tolist() == expected.n_fibres.tolist()
        assert profile.fa == pytest.approx(expected.fa, abs=1e-6)
        assert profile.tensors == pytest.approx(expected.tensors, abs=2e-9)


@pytest.mark.parametrize(
    ("space", "frame", "message"),
    [
        ("LPS", "fsl", r"miss the volume.*\. --space lps would fit"),
        ("RAS", "voxel", r"disagree with.*\. --frame voxel would fit"),
        ("RAS", "world", r"disagree with.*\. --frame world would fit"),
        ("LPS", "world", r"\. --space lps --frame world would fit"),
    ],
)
def test_a_misfit_is_refused_with_the_options_that_fit(tmp_path, volume, space, frame, message):
    fibres = bundles.write_vtk(tmp_path / "f.vtk", Fibres.from_lines(LINES), space, tag=False)
    tensors = bundles.write_nifti(tmp_path / "t.nii", volume, "fsl", frame)
    with pytest.raises(ValueError, match=message):
        TractReader("fsl").read(fibres, tensors)
    assert TractReader("fsl", frame, space.lower()).read(fibres, tensors).agreement.angle < 1


def test_a_bundle_is_checked_against_its_own_tensors(tmp_path):
    def write(tensors_of):
        return bundles.write_vtk(tmp_path / "f.vtk", bundles.bundle(tensors_of, n=4))

    with pytest.raises(ValueError, match="--frame lps would fit"):
        analyze_tracts(write(lambda x: bundles.LPS @ bundles.field(x) @ bundles.LPS))
    with pytest.raises(ValueError, match="cannot be used"):
        analyze_tracts(write(lambda x: 0 * bundles.field(x)))
    across = write(lambda x: np.linalg.inv(bundles.field(x)))
    with pytest.raises(ValueError, match="No other --space or --frame fits"):
        analyze_tracts(across)
    assert analyze_tracts(across, check=False).subjects["f"].agreement.angle > 85
    assert analyze_tracts(write(lambda x: 0 * bundles.field(x) + np.eye(3))).profile.fa.max() < 1e-9


def test_the_command_writes_a_profile_and_spares_other_files(tmp_path, capsys, open_page):
    path, out = bundles.write_vtk(tmp_path / "f.vtk", bundles.bundle(n=6)), tmp_path / "out"
    assert run(path, "-o", out, "--step", 2) == 0
    assert "from the left end" in capsys.readouterr().out
    rows = table(out / "profile.csv")
    assert list(rows[0])[:6] == ["arc_length", "n_fibres", "fa", "md", "ga", "variance"]
    assert (rows[0]["towards"], rows[-1]["towards"]) == ("left", "right")
    assert [float(row["fa"]) for row in rows] == pytest.approx([bundles.TRUE_FA] * len(rows), 0.01)
    page = open_page(out / "report.html")
    assert (page.locator("img").count(), page.locator("canvas").count()) == (2, 1)
    (out / "profile.csv").write_text("mine")
    assert run(path, "-o", out) == 2
    assert (out / "profile.csv").read_text() == "mine"
    assert run(bundles.write_streamlines(tmp_path / "f.tck", LINES), "-o", tmp_path / "new") == 2
    assert "--tensors" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_groups_in_a_table_are_compared_though_a_case_fails(tmp_path, capsys, volume, open_page):
    rng, rows = np.random.default_rng(0), ["path;tensors;name;Group", "lost.tck;0.nii;lost;<b>"]
    for k in range(12):
        scale = np.exp(rng.normal(0, 0.02) + 0.3 * (k % 2))
        subject = TensorVolume(scale * volume.tensors, volume.affine)
        bundles.write_nifti(tmp_path / f"{k}.nii", subject, "mrtrix", "world")
        bundles.write_streamlines(tmp_path / f"{k}.tck", bundles.lines(6, seed=k))
        rows.append(f"{k}.tck;{k}.nii;=s{k};{'patient' if k % 2 else '<b>'}")
    (tmp_path / "study.csv").write_text("\n".join(rows))
    out, options = tmp_path / "out", ["--order", "mrtrix", "--step", 4, "--group", "group"]
    assert run(tmp_path / "study.csv", "-o", out, *options) == 1
    assert "lost failed: there is no file lost.tck" in capsys.readouterr().err
    tests = json.loads((out / "tests.json").read_text())
    assert tests["pvalue"] < 0.01
    assert tests["groups"] == {"<b>": 6, "patient": 6}
    ratios = [float(row["md_patient"]) / float(row["md_<b>"]) for row in table(out / "tests.csv")]
    assert np.log(ratios) == pytest.approx(0.3, abs=0.03)
    assert {row["name"] for row in table(out / "subjects.csv")} == {f"'=s{k}" for k in range(12)}
    assert "<b> (6) against patient (6)" in open_page(out / "report.html").inner_text("body")

    mean = average_tensor_files([tmp_path / "0.nii", tmp_path / "1.nii"], "mrtrix")
    assert mean.variance[volume.usable] == pytest.approx(3 * 0.15**2, rel=0.2)
    assert np.array_equal(mean.n_subjects, 2 * volume.usable)


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("niral/baseline.vtk", 0),
        ("slicerdmri/fiber_vtk.vtk", 1),
        ("slicerdmri/fiber_vtp.vtp", 1),
        ("slicerdmri/tractography.vtp", 0),
    ],
)
def test_real_bundles_run(data, name, left_out):
    (subject,) = analyze_tracts(data / "diffusion" / name).subjects.values()
    assert subject.exclusions[1:] == (0, 0, left_out)
    assert subject.agreement.angle < 2
    assert subject.profile.n_fibres.max() >= 0.9 * subject.n_fibres
    assert np.linalg.eigvalsh(subject.profile.tensors).min() > 0
    assert np.isfinite(subject.profile.modes).all()


def test_a_foreign_bundle_fails_and_a_short_one_does_not_shorten_the_test(tmp_path):
    each = {f"s{seed}": bundles.bundle(n=6, seed=seed) for seed in range(6)}
    each["short"] = bundles.bundle(n=6, span=(-1.1, 0))
    line = np.linspace(0, 80, 60)[:, None] * [0, 0, 1]
    straight = [line + np.array([x, 0, 0]) for x in range(3)]
    each["other"] = Fibres.from_lines(straight, [[np.diag([3e-4, 3e-4, 17e-4])] * 60] * 3)
    for name, fibres in each.items():
        bundles.write_vtk(tmp_path / f"{name}.vtk", fibres, "RAS")
    rows = [f"{name}.vtk,{index % 2}" for index, name in enumerate(each)]
    (tmp_path / "all.csv").write_text("\n".join(["path,group", *rows]))
    analysis = analyze_tracts(tmp_path / "all.csv", group="group")
    assert list(analysis.failures) == ["other"]
    assert list(analysis.design.left_out) == ["short"]
    assert analysis.cohort.match == "position"
    assert np.ptp(analysis.tested) == pytest.approx(2.2 * bundles.RADIUS, rel=0.1)


def test_a_far_origin_and_a_repeated_volume_are_refused(capsys):
    with pytest.raises(ValueError, match="must be in RAS millimetres"):
        tract_profile(bundles.bundle(n=4), origin=[300, 0, 0])
    assert run("a.tck", "--tensors", "a.nii", "--tensors", "b.nii") == 2
    assert "tensors column" in capsys.readouterr().err
