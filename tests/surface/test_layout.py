import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from mrep_geomstats.surface import Mesh, implied_surface
from mrep_geomstats.surface.blend import blend
from mrep_geomstats.surface.layout import Figure, Layout
from tests import shapes, skeletons


def ball(x):
    sphere = trimesh.creation.icosphere(4)
    return Mesh(sphere.vertices + np.array([x, 0, 0]), sphere.faces)


@pytest.mark.parametrize("cut", [False, True])
def test_two_balls_blend_into_one_closed_surface_of_the_known_volume(cut):
    surface = blend([ball(0), ball(1)], [False, cut], width=0.1)
    closed = trimesh.Trimesh(surface.vertices, surface.faces)
    assert closed.is_watertight and closed.is_winding_consistent and closed.euler_number == 2
    whole, lens = 4 * np.pi / 3, 5 * np.pi / 12
    assert surface.volume == pytest.approx((1 if cut else 2) * whole - lens, rel=0.015)


def test_the_seam_is_filled_and_the_rest_is_left_alone():
    surface = blend([ball(0), ball(1)], [False, False], width=0.2)
    x, from_axis = surface.vertices[:, 0], np.linalg.norm(surface.vertices[:, 1:], axis=1)
    assert from_axis[np.abs(x - 0.5) < 0.06].min() > 0.75**0.5 + 0.04
    assert_allclose(np.hypot(x, from_axis)[x < 0], 1, atol=5e-3)


def test_an_mrep_and_its_spokes_have_the_same_surface():
    layout, model = Layout.of("3x8"), shapes.slab(bend=2)
    (spokes,) = layout.spokes(model)
    assert_allclose(
        layout.surface(spokes).vertices, implied_surface(model, "3x8").vertices, atol=1e-12
    )
    assert_allclose(layout.nearest_mrep(spokes), model)


def test_atoms_are_counted_figure_by_figure():
    layout = skeletons.BRANCHED
    assert (layout.n_atoms, layout.n_spokes, str(layout)) == (36, 100, "3x8 + 3x4")
    assert layout.describe(29) == "2: row 1, column 1"
    assert layout.describe(66 + 24 + 4, size=7) == "2: row 1, column 3, crest"
    assert list(layout.surfaces(skeletons.branched())) == ["1"]


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ([("a", "2x2"), ("a", "2x2")], "distinct names"),
        ([("a", "2x2", "b"), ("b", "2x2", "a")], "no root"),
        ([("a", "2x2"), ("b", "2x2", "c")], "no root"),
        ([("a", "2x2", None, True)], "needs a parent"),
    ],
)
def test_what_is_no_forest_is_refused(figures, message):
    with pytest.raises(ValueError, match=message):
        Layout(Figure(*figure) for figure in figures)
