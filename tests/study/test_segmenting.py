import csv
import logging

import nibabel as nib
import numpy as np
import pytest

from mrep_geomstats import io, study
from mrep_geomstats.cli import main
from mrep_geomstats.io.images import encode_nifti
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.segmentation import cohort
from mrep_geomstats.study.segment_training import train
from mrep_geomstats.study.segmenting import load_segmenter, segment
from mrep_geomstats.surface import rasterise
from mrep_geomstats.surface.grids import transform
from tests.scans import N_TRAINING, dice, image, labels, scan, trained

ODD_NAME = "=<i>$x$"


def mrep(*arguments):
    try:
        return main([*map(str, arguments), "-qj1"])
    finally:
        logging.disable(logging.NOTSET)


def save(content, path):
    path.parent.mkdir(exist_ok=True)
    io.save(content, path)
    return path


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A table of three images and a blank one, segmented by the command."""
    folder = tmp_path_factory.mktemp("segment")
    for index in (7, 8, 9):
        save(image(index), folder / f"{index}.nii.gz")
    save((np.zeros((40, 40, 40)), np.eye(4)), folder / "blank.nii.gz")
    inside = transform(scan(7)[2], np.argwhere(scan(7)[1])[500])
    point = ";".join(f"{value:.1f}".replace(".", ",") for value in inside)
    lines = ["path;name;point_x;point_y;point_z", f"7.nii.gz;;{point}", f"8.nii.gz;{ODD_NAME}"]
    (folder / "cases.csv").write_text("\n".join([*lines, "9.nii.gz", "blank.nii.gz"]))
    file = save(trained(), folder / "segmenter.npz")
    return folder, mrep("segment", file, folder / "cases.csv", "-o", folder / "out")


def test_masks_lie_on_their_images_and_are_those_of_the_models(run):
    folder, status = run
    mask, (_, truth, affine) = nib.load(folder / "out/7.nii.gz"), scan(7)
    found = np.asarray(mask.dataobj) > 0
    np.testing.assert_allclose(mask.affine, affine, atol=1e-4)
    assert dice(found, truth) > 0.9
    surface = io.load(folder / "out/cohort.npz")["7"].surface()
    assert np.array_equal(found, rasterise(surface, found.shape, mask.affine))
    table = rows(folder / "out/segmentations.csv")
    assert status == 1
    assert [row["status"] for row in table] == ["ok", "ok", "ok", "failed"]
    assert "blank" in table[3]["error"]
    assert float(table[0]["volume_mm3"]) == found.sum()
    assert table[1]["name"] == f"'{ODD_NAME}"
    scores = [float(v) for k, v in rows(folder / "out/scores.csv")[0].items() if k != "name"]
    assert np.linalg.norm(scores) == pytest.approx(float(table[0]["mahalanobis"]))


def test_the_models_go_into_an_analysis(run):
    assert study.analyze(run[0] / "out/cohort.npz").cohort.names == ["7", ODD_NAME, "9"]


def test_the_report_shows_slices_failures_and_names_as_text(run, open_page):
    page = open_page(run[0] / "out/report.html")
    assert page.locator("img").count() == 3
    assert ODD_NAME in page.inner_text("body")
    assert "the image is blank" in page.inner_text("body")


def test_no_image_and_no_foreign_file_is_replaced(tmp_path):
    path = save(image(7), tmp_path / "a.nii.gz")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="would replace it"):
        segment(trained(), path, tmp_path)
    with pytest.raises(ValueError, match="in the way"):
        segment(trained(), save(image(8), tmp_path / "other/a.nii.gz"), tmp_path)
    with pytest.raises(ValueError, match="in the way"):
        train(path, tmp_path / "other/a.nii.gz", path)
    assert path.read_bytes() == before


def test_masks_within_the_input_folder_are_not_taken_for_images(tmp_path):
    save(image(7), tmp_path / "a.nii.gz")
    OutputFolder(tmp_path / "out", "segment").write("earlier.nii.gz", encode_nifti(*labels(7)))
    found = segment(trained(), tmp_path, tmp_path / "out")
    assert (found.cohort.names, found.failures) == (["a"], {})


def test_another_kind_of_file_is_no_segmenter(run):
    with pytest.raises(ValueError, match="holds a cohort, not a trained segmenter"):
        load_segmenter(run[0] / "out/cohort.npz")


def test_training_pairs_files_by_name_and_goes_on_past_bad_ones(tmp_path, monkeypatch, capsys):
    # The same cases give the same window, so the networks need not be trained again.
    monkeypatch.setattr(cohort, "train_networks", lambda *_: trained().knowledge_[0].networks)
    for index in range(N_TRAINING + 2):
        save(image(index), tmp_path / f"images/c{index}_0000.nii.gz")
    for index in range(N_TRAINING):
        save((3.0 * scan(index)[1], scan(index)[2]), tmp_path / f"labels/c{index}.nii.gz")
    save((3.0 * scan(0)[1], scan(0)[2]), tmp_path / f"labels/c{N_TRAINING}.nii.gz")
    out = tmp_path / "segmenter.npz"
    assert mrep("train", tmp_path / "images", tmp_path / "labels", "--label", 3, "-o", out) == 1
    printed = capsys.readouterr()
    assert "c5 failed: the image and the label map do not match" in printed.err
    assert "c6_0000 failed: no label map has its name" in printed.err
    assert "Trained on 5 cases" in printed.out
    assert load_segmenter(out).score([image(7)], [(3 * scan(7)[1], scan(7)[2])]) > 0.9


def test_a_mask_is_not_replaced_by_that_of_another_image_of_its_name(tmp_path):
    first, second = (save(image(index), tmp_path / f"s{index}/T1.nii.gz") for index in (7, 8))
    segment(trained(), first, tmp_path / "out")
    with pytest.raises(ValueError, match="mask of another image"):
        segment(trained(), second, tmp_path / "out")
    moved = first.parent.rename(tmp_path / "moved")
    assert not segment(trained(), moved, tmp_path / "out").failures
