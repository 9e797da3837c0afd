import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mrep_geomstats.datasets import make_hippocampi
from mrep_geomstats.fitting.cloud import Samples
from mrep_geomstats.geometry import MReps
from mrep_geomstats.segmentation import network
from mrep_geomstats.segmentation.image import Image
from mrep_geomstats.segmentation.likelihood import ImageTerm
from mrep_geomstats.segmentation.prior import ShapePrior, placed, pose_of
from mrep_geomstats.surface import Lattice
from mrep_geomstats.surface.grids import CORNERS, affine_of
from tests.shapes import scatter, slab


def test_the_networks_gradient_is_that_of_finite_differences():
    rng = np.random.default_rng(0)
    patch, slopes = rng.normal(size=(2, 16, 8, 24))
    weights = {k: v.astype(float) for k, v in network.initial_weights(patch.shape, rng).items()}
    gradients = network.Pass(weights, patch).gradients(slopes)
    for name, values in weights.items():
        step = 1e-8 * rng.normal(size=values.shape)
        ahead, behind = (network.Pass(weights | {name: values + s}, patch) for s in (step, -step))
        change = np.vdot(slopes, ahead.logits - behind.logits) / 2
        assert np.vdot(gradients[name], step) == pytest.approx(change, rel=1e-3), name


def test_shifted_copies_make_a_correlation():
    rng = np.random.default_rng(0)
    x, kernel = rng.normal(size=(1, 5, 6, 7)), rng.normal(size=(2, 2, 2))
    ours = (kernel.ravel() @ network._neighbours(x, CORNERS)).reshape(5, 6, 7)
    theirs = ndimage.correlate(x[0], kernel, origin=-1)
    np.testing.assert_allclose(ours[:-1, :-1, :-1], theirs[:-1, :-1, :-1])


def test_the_image_term_measures_the_gap_to_a_sphere_and_trusts_sharp_edges_more():
    grid = Image(np.empty((61, 61, 61)), affine_of(np.eye(3) / 30, -1.0))
    depth = 0.6 - np.linalg.norm(grid.centres, axis=-1)
    normals = Rotation.random(20, random_state=0).apply([1, 0, 0])
    gaps = np.linspace(-0.1, 0.1, 20)
    samples = Samples((0.6 + gaps[:, None]) * normals, normals, np.ones(20))
    sharp, vague = (ImageTerm(grid._replace(values=k * depth))(samples) for k in (60, 3))
    np.testing.assert_allclose(sharp[0], gaps, atol=0.005)
    assert (sharp[1] > 3 * vague[1]).all()


@given(st.integers(0, 10**6), st.floats(0.01, 100), st.booleans())
def test_a_pose_is_recovered(seed, scale, mirrored):
    linear = scale * Rotation.random(random_state=seed).as_matrix() * [1, 1, -1 if mirrored else 1]
    pose, model = affine_of(linear, np.array([3.0, -70, 20])), slab(bend=3)
    np.testing.assert_allclose(pose_of(placed(model, pose), model, mirrored), pose, atol=1e-8)


@pytest.fixture(scope="module")
def learned():
    models = scatter(make_hippocampi(12, rng=0))
    return models, ShapePrior.learn(models, Lattice(3, 8), 5)


def test_the_scores_of_the_training_models_are_standard(learned):
    models, prior = learned
    scores = np.array([prior.scores(model) for model in models])
    np.testing.assert_allclose(scores.T @ scores / len(models), np.eye(5), atol=0.03)


def test_the_prior_costs_the_squared_mahalanobis_distance_and_a_pose_nothing(learned):
    _, prior = learned
    chart, deviations = prior.template.chart, np.array([1.0, -2, 0, 0.5, 3])
    tangent_vec = np.tensordot(deviations, prior.modes, 1)
    model = MReps(24, prior.mean_radii).metric.exp(0.1 * tangent_vec, prior.mean)
    np.testing.assert_allclose(prior.scores(model), 0.1 * deviations, atol=0.01)
    u = chart.components(tangent_vec)
    assert u @ prior.pga_precision @ u == pytest.approx(deviations @ deviations, rel=0.01)
    assert u @ prior.pose_precision @ u > 1e6
    turn = Rotation.from_rotvec([1e-3, 0, 2e-3]).as_matrix()
    u = chart.coordinates(placed(prior.mean, affine_of(1.001 * turn, 0.1)))
    assert u @ prior.pga_precision @ u < 0.1
