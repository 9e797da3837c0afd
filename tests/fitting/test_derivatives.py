"""The analytic derivatives of a fit, against central differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mrep_geomstats.fitting import Template, penalties
from mrep_geomstats.fitting.chart import State
from mrep_geomstats.geometry import reflect
from tests import shapes


@pytest.fixture(params=[np.array, reflect], ids=["right-handed", "left-handed"])
def states(request):
    chart = Template.from_model(request.param(shapes.slab(3, 5, bend=3)), "3x5").chart
    place, direction = np.random.default_rng(0).normal(size=(2, chart.dim))
    return [State(chart, 0.02 * place + h * direction) for h in (0, 1e-4, -1e-4)], direction


def test_the_jacobian_and_the_gradient_of_the_surface(states):
    (state, ahead, behind), direction = states
    normals = state.surface.normals
    assert np.mean(np.vecdot(normals, state.surface.points) > 0) > 0.8
    expected = np.vecdot(ahead.surface.points - behind.surface.points, normals) / 2e-4
    jacobian = state.jacobian(state.chart.stencils.sampler[0], normals)
    assert_allclose(jacobian @ direction, expected, atol=0.02)
    assert_allclose(state.pull_back(normals), jacobian.sum(axis=0), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "margins"),
    [
        ("mediality", {}),
        ("evenness", {}),
        ("sheet_folds", {"SHEET_SINE": 2}),
        ("crest_angles", {"CREST_COSINES": (2, 3)}),
        ("crest_directions", {"OUTWARD_COSINE": 2}),
        ("clearance", {"CLEARANCE": 100}),
    ],
)
def test_the_jacobians_of_the_penalties(states, name, margins, monkeypatch):
    for key, value in margins.items():  # so that every hinge is active
        monkeypatch.setattr(penalties, key, value)
    (_, jacobian), (ahead, _), (behind, _) = map(getattr(penalties, name), states[0])
    assert len(ahead) > 10
    assert_allclose(jacobian @ states[1], (ahead - behind) / 2e-4, atol=0.02, rtol=1e-3)
