import numpy as np
import pytest
import trimesh

from mrep_geomstats.fitting import Segmentation
from mrep_geomstats.fitting.labels import parse_label, select
from mrep_geomstats.fitting.segmentation import as_segmentation
from mrep_geomstats.surface import Mesh
from tests.objects import banana

MASK, AFFINE = banana()


@pytest.mark.parametrize("radius", [8, 60])  # the larger is traced on blocks of voxels
def test_the_boundary_of_a_ball_is_its_sphere(radius):
    x, y, z = np.ogrid[-62:63, -62:63, -62:63]
    affine = np.array([[0, -2, 0, 124], [2, 0, 0, -124], [0, 0, -2, 124], [0, 0, 0, 1.0]])
    boundary = Segmentation.from_mask(x**2 + y**2 + z**2 < radius**2, affine).boundary
    assert np.linalg.norm(boundary.vertices, axis=1) == pytest.approx(2 * radius, abs=1)
    assert boundary.volume == pytest.approx(4 / 3 * np.pi * (2 * radius) ** 3, rel=0.05)


def test_cleaning_is_recorded():
    dirty = MASK.copy()
    dirty[0, 0, 0], dirty[27, 18, 16] = True, False
    clean, cleaned = Segmentation.from_mask(MASK), Segmentation.from_mask(dirty)
    assert (clean.mask == cleaned.mask).all()
    assert clean.notes == ()
    assert cleaned.notes == ("dropped 1 stray voxel(s)", "filled 1 enclosed voxel(s)")
    assert Segmentation.from_mask(MASK[20:]).notes == ("touches the image border",)


def test_labels_are_selected():
    values = MASK * np.where(np.arange(len(MASK)) < 27, 17, 53)[:, None, None]
    assert (select(values, "53+17") == MASK).all()
    assert (select(values * 1.00001, 17) == (values == 17)).all()
    assert (select(np.where(MASK, 0.5, np.nan)) == MASK).all()
    assert parse_label("17.0") == parse_label([17]) == (17,)
    with pytest.raises(ValueError, match="labels 17, 53"):
        select(values)


@pytest.mark.parametrize(
    ("values", "label", "cause"),
    [
        (0 * MASK, None, "empty"),
        (MASK, 3, "label 3 is missing; it holds 1"),
        (np.r_[MASK, MASK], None, "2 separate pieces"),
        (np.random.default_rng(0).integers(0, 200, MASK.shape), 1, "grey-level"),
        (MASK * np.linspace(0, 1, 33), 1, "grey levels or probabilities"),
        (np.stack([MASK, MASK], axis=-1), None, "three dimensions"),
        (np.ones((2, 2, 2)), None, "too few"),
    ],
)
def test_what_is_no_single_object_is_refused(values, label, cause):
    with pytest.raises(ValueError, match=cause):
        as_segmentation(values, label)


def test_a_mesh_may_have_a_gap_but_must_have_an_inside():
    ball = trimesh.creation.icosphere(4, radius=10)
    solid = Segmentation.from_mesh(Mesh(ball.vertices, ball.faces[3:]))
    assert solid.volume == pytest.approx(ball.volume, rel=0.01)
    with pytest.raises(ValueError, match="not closed"):
        Segmentation.from_mesh(Mesh(ball.vertices, ball.faces[ball.triangles_center[:, 0] > 0]))


def test_a_mesh_with_two_sided_faces_is_the_same_solid():
    ball = trimesh.creation.icosphere(3, radius=10)
    vertices = ball.vertices * [1, 0.7, 0.5]
    both = np.r_[vertices, vertices], np.r_[ball.faces, len(vertices) + ball.faces[:, ::-1]]
    plain = Segmentation.from_mesh(Mesh(vertices, ball.faces))
    assert Segmentation.from_mesh(Mesh(*both)).volume == pytest.approx(plain.volume, rel=1e-3)
