import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mrep_geomstats import io, study
from mrep_geomstats.cli import main
from mrep_geomstats.geometry import SReps, reflect
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import Figure, Layout, rasterise
from tests import reference, shapes, skeletons


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def save_each(models, lattice, pattern):
    for index, model in enumerate(models):
        path = pattern.parents[1] / str(pattern.relative_to(pattern.parents[1])).format(index)
        path.parent.mkdir(exist_ok=True)
        io.save(io.Cohort.of(["x"], lattice, model[None]), path)


def table(folder, paths):
    lines = [f"{path},{'ab'[index % 2]}" for index, path in enumerate(paths)]
    (folder / "subjects.csv").write_text("\n".join(["path,group", *lines]))
    return folder / "subjects.csv"


@pytest.mark.parametrize("pattern", ["in/s{}.m3d", "s{}/header.xml", "in/s{}.srep.json"])
def test_a_folder_of_sreps_is_analysed_on_their_own_space(tmp_path, pattern):
    sreps = skeletons.sreps(4)
    save_each(sreps, "3x8", tmp_path / pattern)
    (tmp_path / "notes.xml").write_text("<notes/>")
    analysis = study.analyze(tmp_path)
    assert analysis.cohort.names == ["s0", "s1", "s2", "s3"]
    expected = PGA(SReps(66)).fit(MRepAlignment(SReps(66)).fit_transform(sreps))
    assert_allclose(analysis.model.variances, expected.explained_variance_)


def test_files_that_do_not_belong_are_named_and_mirror_images_are_found(tmp_path):
    models = shapes.cohort(6, spread=0.03)
    models[1], models[2] = reflect(models[1]), models[2][:, [0, 1, 2, 3, 7, 8, 9, 4, 5, 6]]
    save_each(models, "3x8", tmp_path / "in/s{}.m3d")
    save_each(shapes.cohort(1, (4, 6)), "4x6", tmp_path / "in/a{}.m3d")
    (tmp_path / "in/cut.m3d").write_text("model {\n")
    analysis = study.analyze(tmp_path / "in")
    assert analysis.cohort.mirrored.tolist() == [False, True, False, False, False]
    assert analysis.failures["a0"] == "a0.m3d has the lattice 4x6, and the others 3x8"
    assert analysis.failures["cut"].startswith("cut.m3d, line 1")
    assert "swapped" in analysis.failures["s2"]
    io.save((np.ones((3, 3, 3), np.uint8), np.eye(4)), tmp_path / "in/map.nii.gz")
    with pytest.raises(ValueError, match=r"mixes .*map.nii.gz"):
        study.analyze(tmp_path / "in")


def test_groups_of_sreps_get_a_whole_report(tmp_path, open_page):
    sreps = skeletons.sreps(12)
    sreps[::2, 10, 3] *= 3
    save_each(sreps, "3x8", tmp_path / "in/s{}.m3d")
    subjects, out = table(tmp_path, [f"in/s{i}.m3d" for i in range(12)]), tmp_path / "out"
    assert main(["analyze", str(subjects), "--group", "group", "-o", str(out), "-qj1"]) == 0
    assert np.argmin(json.loads((out / "tests.json").read_text())["local_pvalues"]) == 10
    assert io.load(out / "model.npz").generate([1]).shape == (66, 7)
    assert "Not drawn" not in open_page(out / "report.html").inner_text("body")


def test_groups_of_scenes_differ_in_the_pose_that_was_changed(tmp_path, open_page):
    layout = Layout([Figure("big", "3x8"), Figure("small", "3x4")])
    shifts = [[0, 3 * (index % 2), 12] for index in range(14)]
    seconds = zip(shifts, shapes.cohort(14, (3, 4), spread=0.03, seed=1), strict=True)
    seconds = [reference.similarity(0.6, np.eye(3), shift, model) for shift, model in seconds]
    scenes = np.concatenate([shapes.cohort(14, spread=0.03), seconds], axis=1)
    save_each(shapes.scatter(scenes), layout, tmp_path / "in/s{}.m3d")
    subjects, out = table(tmp_path, [f"in/s{i}.m3d" for i in range(14)]), tmp_path / "out"
    study.analyze(subjects, out, group="group")
    pvalues = {(x["object"], x["part"]): float(x["pvalue"]) for x in rows_of(out / "objects.csv")}
    assert pvalues["small", "pose"] < 0.01 < 0.05 < pvalues["small", "shape"]
    assert (out / "surfaces/s0_small.ply").exists()
    text = open_page(out / "report.html").inner_text("body")
    assert "Pose and shape" in text and "Not drawn" not in text


def test_branched_models_are_analysed_relative_to_their_parents(tmp_path):
    models = [skeletons.branched(bend) for bend in (-3, 0, 3)]
    save_each(models, skeletons.BRANCHED, tmp_path / "in/s{}.m3d")
    analysis = study.analyze(tmp_path / "in")
    regenerated = analysis.model.generate(analysis.scores / np.sqrt(analysis.model.variances))
    assert_allclose(regenerated, analysis.aligned, atol=1e-6)
    assert "2 is a protrusion of 1." in study.summary(analysis)


def test_real_hippocampi_and_amygdalae_do_not_overlap_and_resume(data, tmp_path, monkeypatch):
    paths = [data / f"subcortical/training_seg_{number}.nii.gz" for number in ("04", "06")]
    options = ["--label", "17", "--label", "18", "-o", str(tmp_path), "-qj1"]
    assert main(["analyze", *map(str, paths), *options]) == 0
    for path in paths:
        labels, affine = io.load(path)
        masks = {}
        for label in 17, 18:
            mesh = io.load(tmp_path / f"surfaces/{path.name[:-7]}_{label}.ply")
            masks[label], truth = rasterise(mesh, labels.shape, affine), labels == label
            assert 2 * np.sum(masks[label] & truth) / (masks[label].sum() + truth.sum()) > 0.91
        assert np.sum(masks[17] & masks[18]) < 0.005 * masks[18].sum()
    monkeypatch.setattr("mrep_geomstats.fitting.scene.fitter.fit_scene", None)
    monkeypatch.setattr("mrep_geomstats.study.pipeline._publish", lambda *arguments: None)
    assert len(study.analyze(paths, tmp_path, scene=[17, 18]).cohort) == 2
