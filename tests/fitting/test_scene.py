import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats import io
from mrep_geomstats.fitting.scene import SceneFitter
from mrep_geomstats.fitting.scene.contact import overlap
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import Mesh
from mrep_geomstats.surface.hinges import Hinges
from mrep_geomstats.surface.layout import Figure, Layout
from tests import skeletons


def is_one_solid(mesh):
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    return solid.is_watertight and solid.body_count == 1 and mesh.volume > 0


def pair(size=1.0):
    """A bent slab, and a ball that is pressed flat against one side of one of its ends."""
    x, y, z = np.ogrid[-18:24, -12:14, -9:14]
    slab = (x / 15) ** 2 + ((y - 0.02 * x**2) / (7 + 0.1 * x)) ** 2 + (z / 4.5) ** 2 < 1
    ball = (x - 9) ** 2 + (y - 2) ** 2 + (z - 5) ** 2 < (6.5 * size) ** 2
    return np.where(slab & (z < 2 + 9 * (x < 2)), 1, 2 * (ball & (z >= 2) & (x >= 2)))


@pytest.fixture(scope="module")
def fitter():
    return SceneFitter([1, 2], lattice="3x6,3x4").fit([pair(0.95), pair(), pair(1.05)])


def test_the_overlap_of_two_balls_is_their_lens():
    sphere = trimesh.creation.icosphere(4)
    first, second = (Mesh(sphere.vertices + np.array([x, 0, 0]), sphere.faces) for x in (0, 1))
    assert overlap(first, second) == pytest.approx(5 / 16, rel=0.01)


def test_objects_that_touch_are_fitted_without_overlap(fitter):
    (fit,) = fitter.fit_each([pair()])
    assert str(fitter.layout_) == "3x6 + 3x4"
    assert min(fit.dice.values()) > 0.92
    assert overlap(*fitter.layout_.surfaces(fit.world_point).values()) < 0.002


def test_a_turned_and_mirrored_scene_corresponds_even_in_its_round_object(fitter):
    affine = np.eye(4)
    affine[:3] = np.c_[Rotation.random(random_state=1).as_matrix() * [1, -1, 1], [30, -20, 5]]
    plain, moved = fitter.fit_each([pair(), (pair(), affine)])
    assert (plain.mirrored, moved.mirrored) == (False, True)
    aligned = MRepAlignment(MReps(30)).fit_transform([plain.point, moved.point])
    assert_allclose(*aligned[..., :4], atol=0.3)


def test_a_stored_template_fits_alike_and_failures_name_their_label(fitter, tmp_path):
    io.save(fitter.template_, tmp_path / "t.npz")
    again = SceneFitter(template=io.load(tmp_path / "t.npz")).fit([])
    fit, failure = again.fit_each([{1: pair() == 1, 2: pair() == 2}, pair() % 2])
    assert_allclose(fit.point, fitter.transform([pair()])[0], atol=1e-9)
    assert "label 2 is missing" in str(failure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [1]}, "two labels"),
        ({"labels": [1, "1+2"]}, "each used once"),
        ({"labels": [1, 2, 3], "lattice": "3x8,3x4"}, "one for each"),
        ({"labels": [1], "protrusions": {2: 3, 3: 2}}, "no root"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SceneFitter(**options).fit([pair()])


def test_fitting_and_pga_recover_the_modes_of_a_two_figure_population():
    grid = [(bend, swing) for bend in (-3, 0, 3) for swing in (-18, 18)]
    truths = np.array([skeletons.branched(*pair) for pair in grid])
    fitter = SceneFitter([1], protrusions={2: 1}, lattice="3x8,3x4")
    fits = fitter.fit_transform([skeletons.label_map(model) for model in truths])

    def analysed(models):
        carried = Hinges(fitter.layout_).fit_transform(
            MRepAlignment(MReps(36)).fit_transform(models)
        )
        pga = PGA(MReps(36)).fit(carried)
        return pga, pga.transform(carried)[:, :2]

    (found, scores), (true, _) = analysed(fits), analysed(truths)
    assert found.explained_variance_ratio_[:2].sum() > 0.85
    explained = scores @ np.linalg.lstsq(scores, grid)[0]
    assert (explained.var(axis=0) / np.var(grid, axis=0)).min() > 0.9
    assert_allclose(
        found.explained_variance_[:2] ** 0.5, true.explained_variance_[:2] ** 0.5, rtol=0.25
    )
    assert is_one_solid(fitter.layout_.surfaces(fits[0])["1"])


def test_an_indentation_is_cut_out_of_its_parent():
    x, y, z = np.ogrid[-22:23, -15:16, -11:12]
    body = (x / 19) ** 2 + (y / 12) ** 2 + (z / 8) ** 2 < 1
    hollow = body & (((x - 3) / 9) ** 2 + (y / 5) ** 2 + ((z - 7) / 6) ** 2 < 1)
    fitter = SceneFitter([1], indentations={2: 1}, lattice="3x5").fit([1 * body + hollow])
    (fit,) = fitter.fit_each([1 * body + hollow])
    assert fitter.layout_ == Layout([Figure("1", "3x5"), Figure("2", "3x5", "1", True)])
    (surface,) = fitter.layout_.surfaces(fit.world_point).values()
    assert is_one_solid(surface) and fit.dice["1"] > 0.96
    assert np.mean(surface.signed_distance(np.argwhere(hollow)) > 0) > 0.9


def test_a_child_that_does_not_touch_its_parent_is_refused():
    apart = pair()
    apart[..., 11:13] *= apart[..., 11:13] != 2
    apart[apart == 1] *= np.argwhere(apart == 1)[:, 2] < 11
    with pytest.raises(ValueError, match="label 2, it does not touch"):
        SceneFitter([1], protrusions={2: 1}).fit([apart])
