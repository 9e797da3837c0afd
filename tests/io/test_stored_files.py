import csv
import pickle
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_array_equal

from mrep_geomstats import io
from mrep_geomstats.fitting import Template
from mrep_geomstats.geometry import reflect
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import encode_table
from tests import shapes


@pytest.fixture
def cohort():
    template = Template.from_model(shapes.slab(), "3x8")
    columns = {"dice": [0.9, 0.8, 0.7], "notes": ["", "é", "x"]}
    return io.Cohort(["a", "b é", "c"], "3x8", shapes.cohort(3), [0, 1, 0], columns, template)


def test_a_cohort_survives_a_round_trip(cohort, tmp_path):
    io.save(cohort, tmp_path / "c.npz")
    read = io.load(tmp_path / "c.npz")
    assert (read.names, read.lattice) == (["a", "b é", "c"], (3, 8))
    assert_array_equal(read.world_points, cohort.world_points)
    assert_array_equal(read["b é"].points[0], reflect(cohort.world_points[1]))
    assert_array_equal(read.template.precision, cohort.template.precision)
    assert read[1:].columns["notes"].tolist() == ["é", "x"]


def test_a_surface_is_written_as_other_readers_expect(cohort, tmp_path):
    io.save(cohort.surface(0), tmp_path / "s.ply")
    read = trimesh.load_mesh(tmp_path / "s.ply", process=False)
    assert_array_equal(read.vertices, cohort.surface(0).vertices)
    assert read.is_volume
    assert b"SPACE=RAS" in (tmp_path / "s.ply").read_bytes()[:100]


def test_foreign_and_future_archives_are_refused(cohort, tmp_path):
    path = tmp_path / "c.npz"
    io.save(cohort, path)
    whole = dict(np.load(path))
    for arrays, cause in [
        (whole | {"format_version": 99}, "version 99"),
        (whole | {"names": np.array([{}], dtype=object)}, "plain arrays"),
        (whole | {"lattice": [2, 2]}, "need points of shape"),
        ({"a": 1}, "not written by"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=cause):
            io.load(path)
    path.write_bytes(pickle.dumps(whole))
    with pytest.raises(ValueError, match=r"not an \.npz"):
        io.load(path)


def test_a_failed_write_leaves_the_old_file(cohort, tmp_path, monkeypatch):
    io.save(cohort, tmp_path / "c.npz")

    def fill_disk(path, content):
        path.write_text("half")
        raise OSError("no space")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OSError, match="no space"):
        io.save(cohort[0], tmp_path / "c.npz")
    assert len(io.load(tmp_path / "c.npz")) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["c.npz"]


def test_only_our_own_unchanged_files_are_replaced_or_removed(tmp_path):
    first = OutputFolder(tmp_path)
    for name in ("same.csv", "edited.csv", "stale.csv"):
        first.write(name, b"1")
    (tmp_path / "edited.csv").write_text("my notes")
    (tmp_path / "mine.csv").write_text("1")
    second = OutputFolder(tmp_path)
    second.write("same.csv", b"2")
    for name in ("edited.csv", "mine.csv"):
        with pytest.raises(ValueError, match=f"{name} is in the way"):
            second.write(name, b"2")
    second.remove_stale(["*.csv"])
    found = {path.name: path.read_text() for path in tmp_path.glob("*.csv")}
    assert found == {"same.csv": "2", "edited.csv": "my notes", "mine.csv": "1"}


def test_a_folder_keeps_to_one_command_and_its_results_are_no_input(tmp_path):
    OutputFolder(tmp_path / "out", "morph").write("frames/000.ply", b"1")
    with pytest.raises(ValueError, match="results of mrep morph"):
        OutputFolder(tmp_path / "out", "analyze")
    (tmp_path / "out/frames/mine.ply").touch()
    assert [case.name for case in io.find_cases(tmp_path)] == ["mine"]
    assert len(io.find_cases(tmp_path / "out/frames")) == 2


def test_a_missing_data_file_is_named_without_its_folder(tmp_path):
    fields = (
        "type: uchar\ndimension: 3\nsizes: 4 4 4\nspacings: 1 1 1\nencoding: raw\ndata file: a.raw"
    )
    (tmp_path / "a.nhdr").write_text(f"NRRD0004\n{fields}\n")
    with pytest.raises(ValueError, match=r"No such file or directory: a\.raw"):
        io.load(tmp_path / "a.nhdr")


def test_text_cannot_become_a_formula():
    text = encode_table([{"name": "=1+1", "score": -2.5}, {"name": 'a,"b"'}]).decode()
    assert list(csv.reader(text.splitlines()))[1:] == [["'=1+1", "-2.5"], ['a,"b"', ""]]


def test_cases_are_named_apart_and_stray_files_ignored(tmp_path):
    for name in [
        "s1/mri/aseg.mgz",
        "s2/mri/aseg.mgz",
        "é b.nii.gz",
        "._é b.nii.gz",
        "x.ply",
        "x.stl",
        "a.txt",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    names = [case.name for case in io.find_cases(tmp_path)]
    assert names == ["s1_aseg", "s2_aseg", "x_ply", "x_stl", "é b"]
    table = tmp_path / "t.csv"
    table.write_text(
        "\ufeffPath; Label;mirror\r\ns1\\mri\\aseg.mgz;17;\r\n;;\r\ns1/mri/aseg.mgz;53;Yes"
    )
    found = [
        (case.name, case.label, case.mirror, case.path.exists()) for case in io.find_cases(table)
    ]
    assert found == [("aseg_17", (17,), None, True), ("aseg_53", (53,), True, True)]
    with pytest.raises(ValueError, match="Two cases are named"):
        io.find_cases([tmp_path / "x.ply", tmp_path / "x.ply"])
