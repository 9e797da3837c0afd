import random
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mrep_geomstats import io
from mrep_geomstats.io.m3d import encode_m3d, read_m3d
from mrep_geomstats.io.m3d_syntax import lines_of, parse
from mrep_geomstats.surface.layout import Figure, Layout
from tests import shapes, skeletons

SREP = io.Cohort.from_sreps(["a"], "2x3", skeletons.sreps(1, (2, 3)))
CLASSIC = io.Cohort(["a"], "2x3", shapes.cohort(1, (2, 3)))
TEXTS = [encode_m3d(cohort).decode() for cohort in (SREP, CLASSIC)]
WORLD = """world { origin { x = 10; y = 20; z = 30; } bound { x = 60; y = -80; z = 50; }
spacing { x = 1; y = -1; z = 1; } }"""
reusing_folder = settings(
    max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def read(tmp_path):
    def read_(text, **options):
        (tmp_path / "a.m3d").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_m3d(tmp_path / "a.m3d", **options)

    return read_


def by_hand(more=""):
    """Four classic atoms, turned by 90 degrees about z, so that their bisector is the y axis."""
    atoms = "".join(
        f"primitive[{i}][{j}] {{ x = {j}; y = {i}; z = 0; r = 0.5; theta = 60; elongation = 1.2;"
        f" qx = 0; qy = 0; qz = {0.5**0.5}; qw = {0.5**0.5}; type = EndPrimitive; }}\n"
        for i, j in np.ndindex(2, 2)
    )
    return f"model {{ figure[0] {{ numRows = 2; numColumns = 2;\n{atoms} }} {more} }}"


def test_a_classic_atom_has_the_spokes_of_its_quaternion_and_angle(read):
    cohort, sin = read(by_hand()), 0.75**0.5
    assert cohort.sreps is None
    assert_allclose(cohort.points[0, 3], [1, 1, 0, 0.5, sin, 0.5, 0, -sin, 0.5, 0], atol=1e-12)
    assert_allclose(cohort.world_spokes()[8:, 3], 0.6)


def test_the_world_map_is_applied_and_undone(read):
    cohort = read(by_hand(WORLD))
    assert_allclose(cohort.points[0, 3, :6], [110, -80, 30, 50, 0.75**0.5, -0.5])
    again = read(encode_m3d(cohort), world=False)
    assert_allclose(again.world_spokes(), read(by_hand()).world_spokes(), atol=1e-12)


@pytest.mark.parametrize("as_sreps", [False, True])
def test_trees_of_figures_survive(read, as_sreps):
    layout = Layout(
        [Figure("dent", "3x4", "fin", True), Figure("body", "3x8"), Figure("fin", "3x4", "body"),
         Figure("other", "2x2")]
    )  # fmt: skip
    model = np.concatenate([shapes.cohort(1, figure.lattice)[0] for figure in layout.figures])
    model = np.concatenate(layout.spokes(model)) if as_sreps else model
    again = read(encode_m3d(io.Cohort.of(["a"], layout, model[None])))
    assert again.lattice == layout
    assert_allclose(again.models[0], model, atol=1e-12)


def test_opposite_spokes_and_elongations_survive_the_archive(read, tmp_path):
    model = shapes.slab(3, 3)
    model[:, 4:] = [0, 0, 1, 0, 0, -1]
    text = encode_m3d(io.Cohort(["a"], "3x3", model[None])).decode()
    io.save(read(text.replace("elongation = 1.0", "elongation = 1.5")), tmp_path / "a.npz")
    again = read(encode_m3d(io.load(tmp_path / "a.npz")))
    assert_allclose(again.points[0], model, atol=1e-12)
    assert_allclose(again.elongations[0, 18:], 1.5)


@pytest.mark.parametrize("ending", ["\r\n", "\r", " "])
def test_line_endings_and_a_byte_order_mark_change_nothing(read, ending):
    assert_allclose(read("\ufeff" + TEXTS[0].replace("\n", ending)).sreps, SREP.sreps)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"r\[1\] = .*", "r[1] = -1;", r"primitive\[0\]\[0\].r\[1\] must be a positive"),
        (r" x = .*", " x = nan;", "x must be a finite"),
        (r" y = .*", " y = 1,5;", "y must be a finite"),
        (r" z = .*", " z = 2", "expected 'key = value;'"),
        (r"ux\[0\] = .*", "ux[0] = 7;", "not of unit length"),
        (r"numRows = .*", "numRows = 999999;", "at most 400 atoms"),
        (r"smoothness = .*", "numRows = 2;", "numRows is given twice"),
        (r"type = Quad.*", "type = TubeFigure;", "only a QuadFigure"),
        (r"figureId = .*", "figureId = 3;", "names no figure"),
        (r"primitive\[1\]\[2\]", "primitive[2][2]", "outside the 2x3"),
    ],
)
def test_a_fault_gives_its_line_and_key(read, old, new, message):
    line = TEXTS[0].count("\n", 0, re.search(old, TEXTS[0]).start()) + 1
    with pytest.raises(ValueError, match=f"a.m3d, line {line}: .*{message}"):
        read(re.sub(old, new, TEXTS[0], count=1))


@reusing_folder
@given(st.sampled_from(TEXTS), st.floats(0, 0.999))
def test_any_truncation_is_refused_with_a_line(read, text, share):
    with pytest.raises(ValueError, match=r"a\.m3d, line \d+"):
        read(text[: int(share * len(text.rstrip()))])


@reusing_folder
@given(st.sampled_from([SREP, CLASSIC]), st.integers(0, 10**6))
def test_the_order_of_the_keys_does_not_matter(read, cohort, seed):
    def shuffled(tree):
        items = random.Random(seed).sample(list(tree.items()), len(tree))
        return {key: shuffled(x) if isinstance(x, dict) else x for key, x in items}

    text = "".join(lines_of(shuffled(parse(encode_m3d(cohort).decode()))))
    assert_allclose(read(text).models, cohort.models, atol=1e-12)


@reusing_folder
@given(st.sampled_from(TEXTS), st.data())
def test_moved_lines_and_stray_text_give_a_model_or_a_message(read, text, data):
    lines = text.splitlines()
    place = st.integers(0, len(lines) - 1)
    for _ in range(data.draw(st.integers(1, 3))):
        lines.insert(data.draw(place), lines.pop(data.draw(place)))
    at = data.draw(place)
    stray = st.text("{};=[]0-e9x \0") | st.sampled_from(["{ }", "= 0;", "= 1e400;", "= 1e-300;"])
    lines[at] = data.draw(st.just(lines[at]) | stray.map(lines[at].partition("=")[0].__add__))
    try:
        assert np.isfinite(read("\n".join(lines)).models).all()
    except ValueError as error:
        assert str(error).startswith("a.m3d, line")


@pytest.mark.parametrize("unit", ["a {", "{", "}", " ", "a", "a = {", "a =", "\n", "a{}", "a=;"])
def test_a_million_repeats_are_refused(read, unit):
    with pytest.raises(ValueError, match="line"):
        read("model {" + unit * 10**6 + "x")


@given(st.integers(1, 200))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_deep_nesting_is_kept_or_refused(read, depth):
    text = TEXTS[0] + "a {" * depth + "}" * depth
    if depth > 64:
        with pytest.raises(ValueError, match="nested more than 64"):
            read(text)
    else:
        assert encode_m3d(read(text)).count(b"a {") == depth
