"""A study's question, through the command."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from mrep_geomstats import datasets, io, study
from mrep_geomstats.cli import main
from tests import objects, shapes
from tests.study import real_studies

ATOM, GROUPS = 12, ["<b>control</b>", "=patient()"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A simulated cohort whose patients are 10% smaller and have one wide atom, and its table."""
    folder, rng = tmp_path_factory.mktemp("groups"), np.random.default_rng(0)
    models, ages = datasets.make_hippocampi(32, rng), rng.uniform(20, 80, 32)
    models[1::2, ATOM, 3] *= 1.4
    models[1::2, :, :4] *= 0.9
    models[:, 10, 3] *= np.exp((ages - 50) / 80)
    names = [f"s{index}" for index in range(32)]
    io.save(io.Cohort(names, "3x8", shapes.scatter(models, scale=0.03)), folder / "cohort.npz")
    rows = [
        f"{name};{GROUPS[index % 2]};{ages[index]:.1f};{index // 2};secret".replace(".", ",")
        for index, name in enumerate(names)
    ]
    rows[0], rows[1] = "s0;;50;0;secret", "stranger;=patient();50;0;secret"
    text = "\r\n".join(["Name;GROUP;Age;Pair;Address", "", *rows, ";;;;"])
    (folder / "subjects.csv").write_text(text, encoding="utf-8-sig")
    return [str(folder / "cohort.npz"), str(folder / "subjects.csv")]


@pytest.fixture(scope="module")
def out(inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    options = ["--group", "Group", "--covariate", "age", "-o", str(out), "-j", "1", "-q"]
    assert main(["analyze", *inputs, *options]) == 1
    return out


def test_the_difference_its_place_and_its_size_are_found(out):
    tests = json.loads((out / "tests.json").read_text())
    assert tests["pvalue"] < 0.01
    assert 0 <= tests["accuracy"] <= 1
    assert tests["size"]["percent"] == pytest.approx(-10, abs=3)
    assert tests["size"]["pvalue"] < 0.01
    assert np.argmin(tests["trends"]["age"]["local_pvalues"]) == 10
    assert tests["groups"] == dict.fromkeys(GROUPS, 15)
    assert tests["left_out"].keys() == {"s0", "s1", "stranger"}
    atoms = list(csv.DictReader((out / "atoms.csv").read_text().splitlines()))
    assert [row["atom"] for row in atoms if float(row["width_pvalue"]) < 0.05] == [str(ATOM)]
    assert float(atoms[ATOM]["width_percent"]) == pytest.approx(40, abs=10)


def test_groups_stay_text_and_other_columns_stay_out(out, open_page):
    page = open_page(out / "report.html")
    text = page.inner_text("body")
    assert all(word in text for word in [*GROUPS, "stranger", "Widening", "discriminating"])
    assert "Not drawn" not in text
    assert not page.locator("b").count()
    fits = (out / "fits.csv").read_text()
    assert ",'=patient()," in fits
    assert "secret" not in fits
    assert io.load(out / "cohort.npz").columns.keys() == {"group", "age"}


def test_a_new_question_leaves_the_cohort_and_no_old_answer(tmp_path):
    models = datasets.make_hippocampi(4, rng=0)
    cohort = io.Cohort(list("abcd"), "3x8", models, columns={"sex": list("FMFM")})
    io.save(cohort, tmp_path / "in.npz")
    study.analyze(tmp_path / "in.npz", tmp_path, group="sex")
    assert json.loads((tmp_path / "tests.json").read_text())["accuracy"] is None
    written = (tmp_path / "cohort.npz").stat().st_ino
    study.analyze(tmp_path / "cohort.npz", tmp_path)
    assert (tmp_path / "cohort.npz").stat().st_ino == written
    assert not (tmp_path / "tests.json").exists()


def test_pairs_and_kept_size_give_the_same_size(inputs):
    findings = study.analyze(inputs, group="group", paired="pair", scaling=False).findings
    assert findings.test.pvalue < 0.01
    assert findings.sizes["size"].percent == pytest.approx(-10, abs=3)


def test_faults_of_the_question_are_named(inputs):
    with pytest.raises(ValueError, match=r"no column 'group'.*Give a table"):
        study.analyze(inputs[0], group="group")
    with pytest.raises(ValueError, match="already fitted"):
        study.analyze(inputs, lattice="3x5")


def test_label_maps_are_fitted_and_compared(tmp_path):
    for index in range(4):
        objects.write(tmp_path / f"{index}.nii", *objects.banana(index, size=1 + index % 2 / 2))
    (tmp_path / "t.csv").write_text("path,g\n0.nii,a\n1.nii,b\n2.nii,a\n3.nii,b\ngone.nii,b")
    with pytest.raises(ValueError, match="No column is headed 'h'"):
        study.analyze(tmp_path / "t.csv", tmp_path / "out", group="h")
    assert not (tmp_path / "out").exists()
    analysis = study.analyze(tmp_path / "t.csv", group="g", lattice="3x5")
    assert list(analysis.failures) == ["gone"]
    assert analysis.findings.sizes["size"].percent == pytest.approx(50, abs=20)


def test_a_thinned_head_is_found_in_real_hippocampi(data):
    with real_studies.thinned_heads(data, 20) as table:
        analysis = study.analyze(table, group="group")
        in_head = real_studies.atoms_in_head(analysis, table)
    test = analysis.findings.test
    assert test.pvalue <= 0.01
    assert in_head[test.local_pvalues.argmin()]
    assert in_head[test.part_pvalues["width"] <= 0.05].all()


def test_real_left_and_right_hippocampi_make_a_paired_study(data):
    with real_studies.left_and_right(data, 4) as table:
        analysis = study.analyze(table, group="side", paired="subject")
    assert analysis.cohort.mirrored.sum() == 4
    assert len(analysis.findings.design.names) == 8
    assert analysis.findings.test.pvalue > 0.1  # four pairs can be exchanged in only 8 ways


def test_a_new_question_still_lists_the_cases_that_failed(tmp_path):
    cohort = io.Cohort(list("abcd"), "3x8", datasets.make_hippocampi(4, rng=0))
    cohort.failures = {"e": "the mask is empty"}
    io.save(cohort, tmp_path / "in.npz")
    (tmp_path / "sex.csv").write_text("name,sex\na,F\nb,M\nc,F\nd,M\ne,F\n")
    analysis = study.analyze([tmp_path / "in.npz", tmp_path / "sex.csv"], tmp_path, group="sex")
    assert not analysis.failures
    assert analysis.findings.design.left_out == {"e": "it could not be fitted"}
    assert study.summary(analysis)[0].startswith("4 of 5 cases")
    assert all("mask is empty" in (tmp_path / x).read_text() for x in ("report.html", "fits.csv"))
    assert io.load(tmp_path / "cohort.npz").failures == cohort.failures


def test_the_reference_group_sets_the_sign_and_a_corrected_table_is_stored(inputs, tmp_path):
    options = {"group": "group", "reference": "=PATIENT()"}
    findings = study.analyze(inputs, tmp_path, **options).findings
    assert findings.sizes["size"].percent == pytest.approx(11, abs=4)
    table = Path(inputs[1]).read_text("utf-8-sig").replace("s2;<b>control</b>", "s2;=patient()")
    (tmp_path / "mended.csv").write_text(table)
    study.analyze([tmp_path / "cohort.npz", tmp_path / "mended.csv"], tmp_path, **options)
    assert io.load(tmp_path / "cohort.npz")["s2"].columns["group"] == "=patient()"
