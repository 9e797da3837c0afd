import numpy as np
import pytest
from geomstats.geometry.spd_matrices import SPDMatrices
from scipy.spatial.transform import Rotation

from mrep_geomstats.learning import PGA
from mrep_geomstats.tracts import Fibres, tract_profile
from tests import bundles
from tests.bundles import TRUE_FA, arc_length_of, true_md

LINE = np.linspace(-20, 20, 41)[:, None] * [0, 1, 0]


@pytest.mark.parametrize("ragged", [0, 0.7])
@pytest.mark.parametrize("source", ["fibres", "volume"])
def test_a_bent_half_reversed_bundle_gives_the_true_fa_and_trend_in_md(source, ragged):
    volume = bundles.volume() if source == "volume" else None
    profile = tract_profile(bundles.bundle(ragged=ragged), volume, origin=bundles.lines()[0][50])
    dense = profile.n_fibres >= 10
    assert profile.ends == ("left", "right")
    assert np.abs(profile.fa - TRUE_FA).max() < 0.002
    assert profile.md[dense] == pytest.approx(true_md(arc_length_of(profile.curve[dense])), 0.01)
    slope = np.polyfit(profile.arc_length[dense], profile.md[dense], 1)[0]
    assert slope == pytest.approx(true_md(1) - true_md(0), rel=0.03)


def test_neither_the_order_nor_the_direction_of_the_fibres_matters():
    lines = bundles.lines(ragged=0.7)
    others = [line[::-1] if index % 3 else line for index, line in enumerate(lines[::-1])]
    a, b = (tract_profile(Fibres.from_lines(x, map(bundles.field, x))) for x in (lines, others))
    assert a.n_fibres.tolist() == b.n_fibres.tolist()
    assert a.tensors == pytest.approx(b.tensors, abs=1e-10)


def test_fibres_count_only_where_they_reach_even_if_they_miss_the_origin():
    lines = [LINE, LINE[::-1], LINE[:11] + 0.0, LINE[:24:-1], LINE[:1]]
    tensors = [
        np.tile(size * np.eye(3), (len(line), 1, 1))
        for size, line in zip([1, 1, 8, 27, 5], lines, strict=True)
    ]
    profile = tract_profile(Fibres.from_lines(lines, tensors), origin=[3, 0, 0])
    assert profile.ends == ("posterior", "anterior")
    assert profile.curve == pytest.approx(LINE)
    assert profile.n_fibres.tolist() == [3] * 11 + [2] * 14 + [3] * 16
    assert profile.md == pytest.approx([2] * 11 + [1] * 14 + [3] * 16)
    assert profile.n_short == 1


def test_tensors_turn_with_their_fibres():
    middle = bundles.CENTRE + bundles.TILT @ [0, bundles.RADIUS, 0]
    line = bundles.lines(1)[0]
    turns = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.15, (12, 3))).as_matrix()
    pivot = Fibres.from_lines([line]).points_at(
        np.array(0), Fibres.from_lines([line]).lengths[0] / 2
    )
    lines = [(line - pivot) @ turn.T + middle for turn in turns]
    tensors = [turn @ bundles.field(line) @ turn.T for turn in turns]
    profile = tract_profile(Fibres.from_lines(lines, tensors))
    assert profile.residual < 1e-3
    assert profile.variance.max() < 1e-8
    assert profile.fa == pytest.approx(TRUE_FA, abs=1e-3)


def test_noise_does_not_spin_straight_fibres_about_their_length():
    lines = LINE + np.random.default_rng(0).normal(0, 0.1, (30, 41, 3))
    tensors = np.tile(np.diag([0.8, 1.7, 0.2]), (30, 41, 1, 1))
    profile = tract_profile(Fibres.from_lines(lines, tensors))
    assert np.linalg.eigvalsh(profile.tensors[20]) == pytest.approx([0.2, 0.8, 1.7], abs=1e-3)


def test_the_modes_of_a_cross_section_are_its_pga():
    tensors = bundles.random_tensors(20 * 41).reshape(20, 41, 3, 3)
    profile = tract_profile(Fibres.from_lines([LINE] * 20, tensors))
    pga = PGA(SPDMatrices(3)).fit(tensors[:, 7])
    assert profile.tensors[7] == pytest.approx(pga.base_point_, abs=1e-12)
    assert profile.mode_variances[7] == pytest.approx(pga.explained_variance_)
    cosines = SPDMatrices(3).metric.inner_product(
        profile.modes[7], pga.components_, pga.base_point_
    )
    assert np.abs(cosines) == pytest.approx(1)
    distance = SPDMatrices(3).metric.dist(profile.along_mode(1, 3)[7], pga.base_point_)
    assert distance == pytest.approx(3 * np.sqrt(pga.explained_variance_[1]))


def test_bad_tensors_are_left_out_and_counted():
    tensors = np.tile(np.eye(3), (3, 41, 1, 1))
    tensors[0, 3], tensors[1, 5], tensors[:, 9] = np.nan, -np.eye(3), 0
    fibres = Fibres.from_lines([LINE] * 3, tensors)
    profile = tract_profile(fibres)
    assert fibres.exclusions == (123, 3, 1, 1)
    assert profile.n_missing == 5
    assert -11 not in profile.arc_length
    assert profile.md == pytest.approx(1)


@pytest.mark.parametrize("turns", [0.9, 2.5])
def test_a_ring_and_a_helix_keep_their_length(turns):
    angle = np.linspace(0, 2 * np.pi * turns, 300)
    helix = np.c_[20 * np.cos(angle), 20 * np.sin(angle), 3 * angle * (turns > 1)]
    shifts = np.random.default_rng(0).normal(size=(10, 3))
    lines = [(helix + shift)[:: (-1) ** k] for k, shift in enumerate(shifts)]
    sizes = [(1 + angle)[:: (-1) ** k, None, None] * np.eye(3) for k in range(10)]
    fibres = Fibres.from_lines(lines, sizes)
    profile = tract_profile(fibres)
    assert np.ptp(profile.arc_length) == pytest.approx(fibres.lengths[0], abs=6)
    assert profile.variance.max() < 0.02


@pytest.mark.parametrize(
    ("scale", "options", "message"),
    [
        (1e-3, {}, "millimetres"),
        (0, {}, "two distinct points"),
        (1, {"step": 1e-9}, "over the limits"),
        (1, {"step": np.nan}, "step"),
        (1, {"origin": [1, 2]}, "origin"),
        (np.nan, {}, "Fibre 0 has a NaN"),
    ],
)
def test_bad_input_is_refused(scale, options, message):
    with pytest.raises(ValueError, match=message):
        tract_profile(
            Fibres.from_lines([scale * LINE], [np.tile(np.eye(3), (41, 1, 1))]), **options
        )
