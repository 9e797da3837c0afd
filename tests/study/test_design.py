"""Groups, covariates and pairs, from the text of a table."""

import pytest
from numpy.testing import assert_allclose

from mrep_geomstats.io.inputs import match_rows
from mrep_geomstats.io.tables import read_numbers
from mrep_geomstats.study.design import Design, Question


def numbers(*cells):
    return read_numbers({f"case {index}": cell for index, cell in enumerate(cells)}, "age")


def design(group, covariates=(), paired=None, /, **columns):
    cells = zip(*(text.split("|") for text in columns.values()), strict=True)
    rows = {f"s{index}": dict(zip(columns, row, strict=True)) for index, row in enumerate(cells)}
    return Design.read(rows, Question.of(group, covariates, paired))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("63,5", "70", "-0,25"), [63.5, 70, -0.25]),
        (("63.5", "1.234", "\u22122e1"), [63.5, 1.234, -20]),
        (("1,234", "63,5"), [1.234, 63.5]),
        (("1,234", "1,450,000", "950"), [1234, 1450000, 950]),
        (("1.234,5", "2.000"), [1234.5, 2000]),
        (("1\u00a0450,5", "1'300"), [1450.5, 1300]),
        (("1.234", "2"), [1.234, 2]),
        (("F", "M", "1"), None),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    assert numbers(*cells) == expected


@pytest.mark.parametrize("odd", ["1,234", "1.234", "sixty", "1e999", "6_3"])
def test_a_doubtful_number_names_its_case(odd):
    with pytest.raises(ValueError, match=f"'age' of case 1 is '{odd}'"):
        numbers("950", odd, "12")


def test_groups_ignore_case_and_missing_values_are_listed():
    found = design(
        " Group", ["AGE", "sex"], group="b|A|B|a|NA|a", age="1|2,5|3|4|5|", sex="F|m|M|f|f|f"
    )
    assert (found.names, found.levels) == (["s1", "s3", "s0", "s2"], ["A", "b"])
    assert found.left_out == {
        "s4": "it has no value for 'group'",
        "s5": "it has no value for 'age'",
    }
    assert_allclose(found.matrix(), [[2.5, 1], [4, 0], [1, 0], [3, 1]])


def test_pairs_are_put_in_order_and_single_cases_are_listed():
    found = design("side", (), "id", side="L|R|R|L|L", id="x|y|x|y|z")
    assert found.names == ["s0", "s3", "s2", "s1"]
    assert "no usable partner" in found.left_out["s4"]


@pytest.mark.parametrize(
    ("question", "columns", "cause"),
    [
        (("grp",), {}, "No column is headed 'grp'. There are: 'g'"),
        (("g",), {"g": "a|b|c|a"}, "two groups.*'a', 'b', 'c'"),
        (("g",), {"g": "a|b|b|b"}, "Too few"),
        (("g", (), "id"), {"id": "1|1|2|2"}, "two cases in the group 'a'"),
        ((None, (), "g"), {}, "Pairs need groups"),
        (("g", "g"), {}, "only one of"),
        (("g", "age"), {"age": "60 y|61 y|62 y|63 y"}, "without their units"),
        (("g", "site"), {"site": "x|x|y|y"}, "covariates determine it"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(question, columns, cause):
    with pytest.raises(ValueError, match=cause):
        Design.check(design(*question, **{"g": "a|a|b|b", **columns}))


def test_rows_match_cases_by_name_or_by_file(tmp_path):
    (tmp_path / "a.csv").write_text("Name;g\nONE;x\ntwo.nii.gz;y\nthree.1;z\n")
    rows, unmatched = match_rows([tmp_path / "a.csv"], ["one", "two", "three"])
    assert {name: cells["g"] for name, cells in rows.items()} == {"one": "x", "two": "y"}
    assert unmatched == ["three.1"]
    (tmp_path / "b.csv").write_text("path,g\ngone/one.nii.gz,x\n")
    assert list(match_rows([tmp_path / "b.csv"], ["one"])[0]) == ["one"]
