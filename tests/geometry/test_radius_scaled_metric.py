import numpy as np
import pytest
from geomstats.geometry.hypersphere import Hypersphere
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mrep_geomstats.geometry import MedialAtoms, MReps
from tests import reference, shapes

seeds = st.integers(0, 2**32 - 1)
spreads = st.sampled_from([1e-3, 0.1, 0.6])
units = st.sampled_from([1e-3, 1.0, 1e3])


def draw(n_models, spread=0.4, seed=0, unit=1.0):
    models = shapes.in_units(shapes.cohort(n_models, (2, 3), spread, seed), unit)
    return MReps.from_data(models), models


@given(seeds, spreads, units)
def test_distance_is_equation_15(seed, spread, unit):
    space, (a, b) = draw(2, spread, seed, unit)
    expected = reference.squared_dist(a, b, np.asarray(space.mean_radii))
    assert_allclose(space.metric.squared_dist(a, b), expected)


@given(seeds, spreads, units)
def test_exp_undoes_log_and_keeps_length(seed, spread, unit):
    space, (a, b) = draw(2, spread, seed, unit)
    vector = space.metric.log(b, a)
    assert space.is_tangent(vector, a, atol=1e-12)
    assert_allclose(shapes.in_units(space.metric.exp(vector, a) - b, 1 / unit), 0, atol=1e-12)
    assert_allclose(space.metric.norm(vector, a), space.metric.dist(a, b), rtol=1e-12)


@given(seeds, st.floats(0, 1))
def test_geodesics_follow_the_papers_maps(seed, time):
    space, (a, b) = draw(2, seed=seed)
    expected = reference.exp(a, time * reference.log(a, b))
    assert_allclose(space.metric.geodesic(a, b)(time)[0], expected, atol=1e-12)


@given(seeds, spreads)
def test_transport_is_an_isometry_that_carries_the_velocity(seed, spread):
    space, (a, b, c) = draw(3, spread, seed)
    metric = space.metric
    vectors = metric.log(np.stack([b, c]), a)
    moved = metric.parallel_transport(vectors, a, end_point=b)
    assert_allclose(moved[0], -metric.log(a, b), atol=1e-12)
    assert_allclose(
        metric.inner_product(moved[:, None], moved, b),
        metric.inner_product(vectors[:, None], vectors, a),
    )
    sphere = Hypersphere(2).metric
    stock = sphere.parallel_transport(vectors[1, :, 4:7], a[:, 4:7], vectors[0, :, 4:7])
    assert_allclose(moved[1, :, 4:7], stock, atol=1e-10)


@given(seeds)
def test_matrix_and_basis_agree_with_the_inner_product(seed):
    space, (a, b) = draw(2, seed=seed)
    vector = space.metric.log(b, a)
    flat = vector.ravel()
    assert_allclose(flat @ space.metric.metric_matrix(a) @ flat, space.metric.squared_dist(a, b))
    for atom, basis, radius in zip(
        a, space.metric.orthonormal_basis(a), space.mean_radii, strict=True
    ):
        atoms = MedialAtoms(radius)
        assert atoms.is_tangent(basis, atom, atol=1e-12).all()
        gram = atoms.metric.inner_product(basis[:, None], basis, atom)
        assert_allclose(gram, np.eye(8), atol=1e-12)


@pytest.mark.parametrize("angle", [1e-12, 1e-8, 0.9e-5, 1.1e-5, 1.0, np.pi - 1e-6])
def test_spoke_angles_are_exact_at_every_size(angle):
    a = np.array([0, 0, 0, 1, 1, 0, 0, 0, 0, 1.0])
    b = np.array([0, 0, 0, 1, np.cos(angle), np.sin(angle), 0, 0, 0, 1])
    metric = MedialAtoms(2.0).metric
    assert metric.dist(a, b) == pytest.approx(2 * angle, rel=1e-12, abs=0)
    assert metric.log(b, a)[5] == pytest.approx(angle, rel=1e-9, abs=0)


def test_opposite_spokes_have_a_distance_but_no_log():
    a = np.array([0, 0, 0, 1, 1, 0, 0, 0, 0, 1.0])
    b = a * [1, 1, 1, 1, -1, 1, 1, 1, 1, 1]
    metric = MedialAtoms(2.0).metric
    assert metric.dist(a, b) == pytest.approx(metric.injectivity_radius(a)) == 2 * np.pi
    with pytest.raises(ValueError, match="opposite"):
        metric.log(b, a)


def test_only_spokes_are_curved():
    space = MedialAtoms(2.0)
    atom = shapes.slab()[0]
    basis = space.metric.orthonormal_basis(atom)
    curvatures = space.metric.sectional_curvature(basis[[0, 3, 4, 4]], basis[[1, 4, 5, 6]], atom)
    assert_allclose(curvatures, [0, 0, 1 / 4, 0], atol=1e-14)


def test_batch_axes_broadcast():
    space, models = draw(7)
    metric = space.metric
    a, b = models[:4, None], models[4:]
    logs = metric.log(b, a)
    assert logs.shape == (4, 3, 6, 10)
    assert_allclose(logs[2, 1], metric.log(b[1], a[2, 0]))
    assert_allclose(metric.exp(logs, a), np.broadcast_to(b, logs.shape), atol=1e-12)
    assert_allclose(metric.dist(a, b), metric.norm(logs, a))
    assert metric.geodesic(a, b)([0, 0.5]).shape == (4, 3, 2, 6, 10)
    assert metric.parallel_transport(logs[0, 0], models[0], end_point=a).shape == (4, 1, 6, 10)
    assert metric.metric_matrix(a).shape == (4, 1, 60, 60)


@pytest.mark.parametrize("n_models", [1, 5, 130])
def test_pairwise_distances_equal_single_ones(n_models):
    space, models = draw(n_models)
    for metric, points in ((space.metric, models), (MedialAtoms(2.0).metric, models[:, 0])):
        expected = metric.dist(points[:, None], points)
        assert_allclose(metric.dist_pairwise(points), expected, rtol=1e-11)
        assert_allclose(metric.dist_pairwise(np.stack([points] * 2))[1], expected, rtol=1e-11)


def test_pairwise_distances_keep_the_digits_of_close_models():
    space, models = draw(3)
    near = space.metric.geodesic(models[0], models[1])(1e-9)
    distances = space.metric.dist_pairwise(np.r_[models, near, models[:1]])[0]
    assert_allclose(distances[3:], [1e-9 * distances[1], 0], rtol=1e-5, atol=0)


def test_a_large_batch_gives_what_its_members_do():
    space, models = draw(2500)
    for method in (space.metric.log, space.metric.dist):
        for others in (models[::-1], models[:1], models[0]):
            last = others if others.ndim == 2 else others[-1]
            assert_allclose(method(models, others)[-1], method(models[-1], last))


def test_a_wrong_number_of_atoms_is_refused():
    space, models = draw(2)
    with pytest.raises(ValueError, match=r"\(6, 10\)"):
        space.metric.dist(models[0], models[1, :1])
