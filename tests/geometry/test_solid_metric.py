import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from mrep_geomstats.geometry._solids import geodesics, motion, starts
from mrep_geomstats.geometry.solid_metric import NoValidPathError
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from tests import solids
from tests.geometry.peers import on_numpy

TIMES = np.linspace(0, 1, 200)
BAR, CELLS = solids.block([6, 0.8], (10, 1))
ARC = solids.rolled(BAR, 120)
SPACE = SolidShapes(BAR, CELLS)
METRIC = on_numpy(SPACE.metric)


def test_a_closed_surface_has_geodesics_too():
    bar, cells, _, twisted = solids.twisted_bar((8, 1, 1))
    space = SolidShapes(bar, SolidShapes(bar, cells).faces)
    path = space.metric.connect(bar, twisted)
    assert all(solids.is_valid(space, shape) for shape in path(TIMES))
    assert space.metric.exp(path.velocities[0], bar) == pytest.approx(twisted, abs=1e-4)


def test_the_inner_product_is_the_formula():
    def lift(x):
        edges = np.unique(np.sort(np.r_[CELLS[:, :2], CELLS[:, 1:], CELLS[:, ::2]]), axis=0)
        holds = np.array([np.isin(CELLS, edge).sum(axis=1) == 2 for edge in edges])
        masses = np.bincount(CELLS.ravel()) / CELLS.size
        length = masses @ np.sum(BAR**2, axis=1) * 13.6 / 4.8
        stretches = np.log(np.linalg.norm(x[edges[:, 0]] - x[edges[:, 1]], axis=1))
        return np.r_[
            (np.sqrt(masses)[:, None] * x).ravel(),
            length * np.sqrt(2 / len(CELLS)) * np.log(np.abs(solids.volumes(x, CELLS))),
            length * np.sqrt(3 * holds.mean(axis=1) / 3) * stretches,
        ]

    space = SolidShapes(BAR, CELLS).equip_with_metric(volume_weight=2, stretch_weight=3)
    metric = on_numpy(space.metric)
    vectors = np.random.default_rng(0).normal(size=(2, *BAR.shape))
    a, b = ((lift(ARC + 1e-6 * v) - lift(ARC - 1e-6 * v)) / 2e-6 for v in vectors)
    assert metric.inner_product(*vectors, ARC) == pytest.approx(a @ b, rel=1e-6)
    assert vectors[0].ravel() @ metric.metric_matrix(ARC) @ vectors[1].ravel() == pytest.approx(
        a @ b
    )


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1), st.sampled_from(["plane", "space", "surface"]))
def test_the_jacobian_matches_differences_near_contact(seed, kind):
    dim, rng = 2 if kind == "plane" else 3, np.random.default_rng(seed)
    bar, cells = solids.block([6, 0.5, 0.5][:dim], (12, 1, 1)[:dim])
    cells = SolidShapes(bar, cells).faces if kind == "surface" else cells
    lift = SolidShapes(bar, cells).metric._lift
    point = solids.rolled(bar, 350)[None] + 0.01 * rng.normal(size=bar.shape)
    vector = rng.normal(size=point.shape)
    assert lift(point).values[0, -lift.contacts.n_elements :].any()
    slope = (lift(point + 1e-7 * vector).values - lift(point - 1e-7 * vector).values) / 2e-7
    assert lift(point).push(vector) == pytest.approx(slope, abs=1e-4)


@pytest.mark.parametrize("dim", [2, 3])
def test_contact_and_flatness_are_infinitely_far(dim):
    """Speed times the gap tends to a positive constant, so the length grows as -log(gap)."""
    cube, cells = solids.block(1, (1,) * dim)
    space = SolidShapes(np.r_[cube, cube + 2], np.r_[cells, cells + len(cube)])
    axis, aside = np.eye(dim)[0], np.array([0, 0.3, 0.2])[:dim]
    for shape in (
        lambda gap: np.r_[cube, cube + aside + (1 + gap) * axis],
        lambda gap: np.r_[cube * (1 - axis + gap * axis), cube + 2],
    ):
        norm = on_numpy(space.metric).norm
        rates = [gap * norm(shape(1) - shape(0), shape(gap)) for gap in (1e-6, 1e-9)]
        assert rates[0] == pytest.approx(rates[1], rel=1e-2)
        assert rates[1] > 0.1


def test_a_translation_is_a_geodesic_of_its_own_length():
    assert METRIC.dist(ARC, ARC + np.array([30, 40])) == pytest.approx(50)
    assert METRIC.log(ARC + 1e-9, ARC) == pytest.approx(np.full(ARC.shape, 1e-9), rel=1e-2)
    assert METRIC.dist(ARC, ARC) == 0
    assert np.array_equal(METRIC.exp(0 * ARC, ARC), ARC)


def test_dist_is_symmetric_and_the_solver_is_too():
    assert METRIC.dist(BAR, ARC) == METRIC.dist(ARC, BAR)
    steps = geodesics.Resolution(16, 1)
    there, back = (geodesics._connect(METRIC._lift, *e, steps) for e in [(BAR, ARC), (ARC, BAR)])
    assert there.length == pytest.approx(back.length, rel=1e-8)
    assert METRIC.exp(METRIC.log(BAR, ARC), ARC) == pytest.approx(BAR, abs=1e-4)


def test_the_length_converges_at_second_order():
    space = SolidShapes(BAR, CELLS)
    lengths = [
        space.equip_with_metric(n_steps=n, speed_tolerance=np.inf).metric.dist(BAR, ARC)
        for n in (8, 16, 32, 64)
    ]
    gains = np.diff(lengths)
    assert gains[:-1] / gains[1:] == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_nothing_depends_on_the_unit_or_the_pose(unit):
    def moved(x):
        return unit * (x @ [[0.6, 0.8], [-0.8, 0.6]] + 500)

    path, other = METRIC.connect(BAR, ARC), SolidShapes(moved(BAR), CELLS).metric
    found = other.connect(moved(BAR), moved(ARC))
    assert found.length == pytest.approx(unit * path.length, rel=1e-7)
    assert found.frames == pytest.approx(moved(path.frames), abs=1e-4 * unit)


def test_geodesics_take_batches_and_go_on_beyond_their_ends():
    vectors = np.array([0.5, -0.2])[:, None, None] * METRIC.log(ARC, BAR)
    shapes = METRIC.geodesic(BAR, initial_tangent_vec=vectors)([-0.4, 0, 1, 2])
    assert shapes.shape == (2, 4, *BAR.shape)
    assert shapes[0, 3] == pytest.approx(ARC, abs=0.02)
    assert shapes[0, 0] == pytest.approx(shapes[1, 2], abs=0.01)
    assert METRIC.geodesic(BAR, ARC)(0.5)[0] == pytest.approx(shapes[0, 2], abs=0.01)


def test_exp_stays_valid_where_the_straight_line_collapses():
    squeeze = BAR * [0, -3]
    assert not SPACE.belongs(BAR + squeeze)
    assert solids.is_valid(SPACE, METRIC.exp(squeeze, BAR))


def test_parts_that_collide_can_slide_past():
    square, cells = solids.block(1, (1, 1))
    start, end = (np.r_[square, square + np.array([x, 0.8])] for x in (-2, 2))
    space = SolidShapes(start, np.r_[cells, cells + 4])
    lift = space.metric._lift
    path = starts.sliding(lift, start, end)
    assert motion.is_valid(lift.contacts, motion.control_points(path(np.linspace(0, 1, 65))))
    shapes = on_numpy(space.metric).geodesic(start, end)(TIMES)
    assert all(solids.is_valid(space, shape) for shape in shapes)


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (solids.rolled(BAR, 400, flare=0.1), "end point is no valid solid: exterior crossing at"),
        (BAR * [1, -1], "mirror image"),
        (BAR[1:], "one connectivity"),
        (BAR * np.nan, "NaN"),
    ],
)
def test_a_bad_end_is_refused(end, message):
    with pytest.raises(ValueError, match=message):
        METRIC.log(end, BAR)


def test_an_island_cannot_leave_its_ring():
    ring, cells = solids.block(3, (3, 3))
    cells = cells[np.abs(ring[cells].mean(axis=1)).max(axis=1) > 0.5]
    island = np.array([[-0.2, -0.2], [0.2, -0.2], [0, 0.2]])
    space = SolidShapes(np.r_[ring, island], np.r_[cells, [[16, 17, 18]]])
    with pytest.raises(NoValidPathError, match="No valid path"):
        space.metric.dist(space.vertices, np.r_[ring, island + 3])


def test_a_speed_that_stays_uneven_is_reported():
    metric = SolidShapes(BAR, CELLS).equip_with_metric(n_steps=2, speed_tolerance=1e-9).metric
    with pytest.warns(ConvergenceWarning, match="valid, but with 16 steps"):
        metric.dist(BAR, ARC)
