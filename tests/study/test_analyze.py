"""The main job, from files to results."""

import csv
import shutil

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mrep_geomstats import io, study
from mrep_geomstats.cli import main
from mrep_geomstats.fitting import fitter
from tests import shapes
from tests.objects import banana, farthest, write

NAMES = ["a", "b é", "<i>$\\c$ & =d", "e"]
OPTIONS = {"lattice": "2x5"}


def rows(path):
    with path.open(encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed, name in enumerate(NAMES):
        write(folder / "in" / f"{name}.nii.gz", *banana(seed))
    mask, affine = banana()
    write(folder / "in/empty.nii.gz", mask & False, affine)
    (folder / "in/cut.nii.gz").write_bytes((folder / "in/a.nii.gz").read_bytes()[:300])
    return folder, study.analyze(folder / "in", folder / "out", **OPTIONS)


@pytest.fixture
def again(done, tmp_path, monkeypatch):
    """A copy of the finished study, and the list of the fits that are made from now on."""
    shutil.copytree(done[0], tmp_path, dirs_exist_ok=True)
    calls, fit_case = [], fitter.fit_case
    monkeypatch.setattr(fitter, "fit_case", lambda *case: calls.append(1) or fit_case(*case))
    return tmp_path, calls


def test_the_files_agree_with_each_other_and_leave_failed_cases_out(done):
    out, analysis = done[0] / "out", done[1]
    cohort, model = io.load(out / "cohort.npz"), io.load(out / "model.npz")
    fits, scores = rows(out / "fits.csv"), rows(out / "scores.csv")
    assert cohort.names == sorted(NAMES) == list(scores)
    assert len(list(out.glob("surfaces/*.ply"))) == 4
    assert "empty" in fits["empty"]["error"]
    assert "truncated" in fits["cut"]["error"]
    assert [fits[name]["status"] for name in ("a", "cut")] == ["ok", "failed"]
    assert_allclose(io.load(out / "surfaces/a.ply").vertices, cohort["a"].surface().vertices)
    values = np.array([[float(row[f"mode_{k}"]) for k in (1, 2, 3)] for row in scores.values()])
    assert_allclose(model.generate(values / np.sqrt(model.variances)), analysis.aligned, atol=1e-6)


def test_the_report_works_offline_and_shows_names_as_text(done, open_page):
    page = open_page(done[0] / "out/report.html")
    assert NAMES[2] in page.locator("td").all_inner_texts()
    assert page.locator("td i").count() == 0
    widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
    assert len(widths) == 8
    assert min(widths) > 500

    def drawn():
        page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
        return page.eval_on_selector("canvas", "canvas => canvas.toDataURL()")

    views = [drawn()]
    for slider in page.locator("[type=range]").all():
        slider.fill("2.5")
        views.append(drawn())
    page.locator("canvas").press("ArrowLeft")
    views.append(drawn())
    assert len(set(views)) == 5
    page.get_by_text("Reset").click()
    assert drawn() == views[0]


def test_a_run_resumes_with_the_same_result(done, again):
    folder, calls = again
    for path in folder.glob("out/.mrep/fits/*.npz"):
        if "dice" in np.load(path):
            path.write_bytes(b"cut off")
            break
    analysis = study.analyze(folder / "in", folder / "out", **OPTIONS)
    assert len(calls) == 1
    assert_allclose(analysis.cohort.world_points, done[1].cohort.world_points, atol=1e-9)


def test_changed_input_and_options_are_fitted_again_and_new_cases_join(done, again):
    folder, calls = again
    write(folder / "in/a.nii.gz", *banana(3))
    (folder / "in/e.nii.gz").unlink()
    with pytest.raises(ValueError, match="drop 1 of its cases"):
        study.analyze(folder / "in", folder / "out", template=folder / "out/cohort.npz")
    joined = study.analyze(folder / "in", folder / "out", template=done[0] / "out/cohort.npz")
    assert len(calls) <= 1
    assert farthest(joined.cohort["a"].world_points, done[1].cohort["e"].world_points) < 1e-9
    assert not (folder / "out/surfaces/e.ply").exists()
    calls.clear()
    assert study.analyze(folder / "in", folder / "out", lattice="2x4").cohort.lattice == (2, 4)
    assert len(calls) == 3


def test_somebody_elses_file_stops_the_run_before_any_work(again):
    folder, calls = again
    (folder / "in/report.html").write_text("mine")
    with pytest.raises(ValueError, match=r"report\.html is in the way"):
        study.analyze(folder / "in", folder / "in")
    assert (calls, (folder / "in/report.html").read_text()) == ([], "mine")


@pytest.mark.parametrize(
    ("table", "stored", "options", "cause"),
    [
        ("path,label\nin/a.nii.gz,1\nin/e.nii.gz,2", False, {"label": "1+2"}, "rename the column"),
        ("path,mirror\nin/a.nii.gz,yes", True, {}, "disagrees with how a was fitted"),
        (
            "path,dx\nin/a.nii.gz,x\nin/e.nii.gz,x\nin/b é.nii.gz,y\nlost/f.nii.gz,y",
            False,
            {"group": "dx", **OPTIONS},
            "f: there is no file f.nii.gz, nor its folder",
        ),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused(again, table, stored, options, cause):
    (again[0] / "t.csv").write_text(table, "utf-8")
    with pytest.raises(ValueError, match=cause):
        study.analyze([again[0] / "out/cohort.npz"] * stored + [again[0] / "t.csv"], **options)


def test_rows_match_by_file_and_any_heading_is_kept_for_the_next_question(again):
    lines = [f"id{k},in/{name}.nii.gz,{k % 2},ill" for k, name in enumerate(NAMES)]
    lines[2] = f"{NAMES[2]},,0,ill"
    (again[0] / "t.csv").write_text("\n".join(["name,path,status,label", *lines]), "utf-8")
    first = study.analyze(
        [again[0] / "out/cohort.npz", again[0] / "t.csv"], again[0] / "new", group="status"
    )
    second = study.analyze(again[0] / "new/cohort.npz", group="status")
    assert first.findings.design.names == second.findings.design.names
    assert len(second.findings.design.names) == 4


def test_one_skeletal_file_does_not_hide_a_folder_of_meshes(done, tmp_path):
    io.save(done[1].cohort[0], tmp_path / "mean.m3d")
    io.save(done[1].cohort.surface(0), tmp_path / "subject.vtk")
    with pytest.raises(ValueError, match=r"mixes skeletal models .*subject\.vtk"):
        study.analyze(tmp_path)


def test_training_refuses_to_pair_files_with_themselves(done):
    with pytest.raises(ValueError, match="both an image and its label map"):
        study.train(done[0] / "in", done[0] / "in")


def test_one_case_has_a_report_and_no_modes(done, tmp_path):
    assert study.analyze(done[0] / "in/a.nii.gz", tmp_path, **OPTIONS).pga is None
    assert "need at least two cases" in (tmp_path / "report.html").read_text("utf-8")
    assert len(io.load(tmp_path / "model.npz").modes) == 0


def test_a_case_without_correspondence_is_left_out_and_an_outlier_flagged():
    models = shapes.cohort(12)
    models[5, 11, 4:7] *= -1
    models[8, :, 2] *= 4
    analysis = study.Analysis.of(io.Cohort(list("abcdefghijkl"), "3x8", models))
    assert list(analysis.failures) == ["f"]
    assert np.compress(analysis.outliers, analysis.cohort.names).tolist() == ["i"]


def test_a_dask_cluster_gives_the_same_fits(done, again):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        analysis = study.analyze(done[0] / "in", n_jobs=2, **OPTIONS)
    assert again[1] == []  # nothing was fitted in this process
    assert analysis.failures == done[1].failures
    assert_allclose(analysis.cohort.world_points, done[1].cohort.world_points, atol=1e-6)


def test_a_case_in_another_unit_fails_and_leaves_the_millimetres():
    models = shapes.cohort(4)
    models[1] = shapes.in_units(models[1], 1e-3)
    analysis = study.Analysis.of(io.Cohort(list("abcd"), "3x8", models))
    assert list(analysis.failures) == ["b"]
    assert "0.001 times as long" in analysis.failures["b"]
    assert_allclose(analysis.alignment.scales_, 1, atol=0.05)


def test_a_case_that_is_listed_twice_is_named():
    models = shapes.cohort(3)[[0, 1, 2, 1]]
    lines = study.summary(study.Analysis.of(io.Cohort(list("abcd"), "3x8", models)))
    assert "Copies of another case, but kept: 1 case(s) (d equals b)." in lines


def test_a_file_that_cannot_be_read_is_a_case_unless_it_has_a_readable_copy(tmp_path):
    for name in "a.nii.gz", "a.mha", "b.mha", "notes.txt":
        (tmp_path / name).touch()
    assert [case.path.name for case in io.find_cases(tmp_path)] == ["a.nii.gz", "b.mha"]


def test_cohorts_of_one_template_are_analysed_together(done, tmp_path):
    folder, whole = done
    parts = [tmp_path / "first.npz", tmp_path / "second.npz"]
    io.save(whole.cohort[:2], parts[0])
    io.save(whole.cohort[2:], parts[1])
    assert_allclose(study.analyze(parts).scores, whole.scores, atol=1e-9)
    with pytest.raises(ValueError, match="Two of the cohorts have a case named"):
        study.analyze([parts[0], folder / "out/cohort.npz"])
    io.save(io.Cohort(["z"], "2x5", whole.aligned[:1]), parts[1])
    with pytest.raises(ValueError, match="not fitted to one template"):
        study.analyze(parts)


def test_the_default_folder_is_not_given_to_another_study(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "left", "right":
        io.save(io.Cohort([name], "3x8", shapes.cohort(1)), f"{name}.npz")
    runs = "left.npz", "left.npz", "mrep_out/cohort.npz", "right.npz", "right.npz -o mrep_out"
    assert [main(["analyze", "-qj1", *run.split()]) for run in runs] == [0, 0, 0, 2, 0]
    assert "holds the results of other inputs" in capsys.readouterr().err
