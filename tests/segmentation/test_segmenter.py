import copy

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from sklearn.exceptions import NotFittedError

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.surface import find_faults
from mrep_geomstats.surface.grids import affine_of, transform
from tests.scans import dice, image, labels, scan, trained

NEW = 7
VALUES, TRUTH, AFFINE = scan(NEW)


@pytest.fixture(scope="module")
def plain():
    return trained().segment(image(NEW))


def hub_gap(a, b):
    return np.linalg.norm(a[:, :3] - b[:, :3], axis=1).mean()


def test_an_unseen_object_gets_a_valid_model_in_correspondence(plain):
    assert dice(plain.mask, TRUTH) > 0.9
    assert not find_faults(plain.world_point, "3x8")
    assert not plain.mirrored
    (fitted,) = MRepFitter(template=trained().template_).fit_transform([labels(NEW)])
    assert hub_gap(plain.point, fitted) < 1.5  # neighbouring hubs are about 5 mm apart


def test_the_mean_alone_keeps_its_shape_and_fits_worse(plain):
    rigid = copy.copy(trained()).set_params(prior="mean").segment(image(NEW))
    assert rigid.mahalanobis < 0.2 < plain.mahalanobis
    assert dice(rigid.mask, TRUTH) < dice(plain.mask, TRUTH) - 0.02


def test_intensity_scale_and_axis_order_change_nothing(plain):
    turned = 3e4 * VALUES[::-1].transpose(2, 0, 1) - 1e6
    affine = AFFINE @ affine_of(np.diag([-1, 1, 1]), np.array([len(VALUES) - 1, 0, 0]))
    result = trained().segment((turned, affine[:, [2, 0, 1, 3]]))
    assert hub_gap(result.world_point, plain.world_point) < 0.01
    assert dice(result.mask.transpose(1, 2, 0)[::-1], plain.mask) > 0.999


def test_finer_voxels_change_little(plain):
    zooms = np.array([2, 1, 3])
    finer = ndimage.zoom(VALUES, zooms, order=3, mode="nearest", grid_mode=True)
    result = trained().segment((finer, AFFINE @ affine_of(np.diag(1 / zooms), 0.5 / zooms - 0.5)))
    assert result.mask.shape == finer.shape
    assert hub_gap(result.world_point, plain.world_point) < 0.3


def test_a_mirror_image_is_recognised(plain):
    result = trained().segment((VALUES, np.diag([-1, 1, 1, 1]) @ AFFINE))
    assert result.mirrored
    assert hub_gap(result.point, plain.point) < 0.3


def test_a_crop_may_lie_in_any_way():
    turn = affine_of(Rotation.from_rotvec([1.2, -0.7, 2.0]).as_matrix())
    assert dice(trained().segment((VALUES, turn @ AFFINE)).mask, TRUTH) > 0.88


def test_a_larger_image_is_searched_and_a_point_chooses_between_two_objects():
    large = np.random.default_rng(0).normal(90, 5, (130, 120, 90))
    truths = np.zeros((2, *large.shape), bool)
    for truth, corner in zip(
        truths, [(2, 4, 6), np.subtract(large.shape, TRUTH.shape)], strict=True
    ):
        box = tuple(map(slice, corner, np.add(corner, TRUTH.shape)))
        large[box], truth[box] = VALUES, TRUTH
    large[:3, -3:] = np.nan
    found = trained().segment((large, AFFINE))
    assert max(dice(found.mask, truth) for truth in truths) > 0.9
    assert any("another place" in doubt for doubt in found.doubts)
    for truth in truths:
        pointed = trained().segment((large, AFFINE), transform(AFFINE, np.argwhere(truth)[0]))
        assert dice(pointed.mask, truth) > 0.9
        assert not any("another place" in doubt for doubt in pointed.doubts)


def test_an_object_that_is_cut_off_is_doubtful():
    longest = np.argmax(VALUES.shape)
    cut = VALUES.take(range(VALUES.shape[longest] - 12), longest)
    assert "reaches beyond the image" in trained().segment((cut, AFFINE)).doubts


@pytest.mark.parametrize(
    ("case", "point", "cause"),
    [
        (np.random.default_rng(0).normal(size=(90, 80, 80)), None, "no object like those"),
        (np.full((40, 40, 40), 7), None, "blank"),
        (np.full((40, 40, 40), np.nan), None, "blank"),
        (VALUES[0], None, "three dimensions"),
        (np.stack([VALUES] * 2, -1), None, "three dimensions"),
        (VALUES + 1j, None, "real number"),
        ((VALUES, np.diag([1e-3, 1e-3, 1e-3, 1])), None, "too little"),
        ((VALUES, np.diag([1e3, 1e3, 1e3, 1])), None, "too much"),
        ((VALUES, np.zeros((4, 4))), None, "not an invertible"),
        (VALUES, [-9, 0, 0], "outside the image"),
        (VALUES, [1, 2], "three finite numbers"),
    ],
)
def test_an_unusable_image_is_refused_with_its_cause(case, point, cause):
    with pytest.raises(ValueError, match=cause):
        trained().segment(case, point)


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ((image(NEW), (TRUTH[1:], AFFINE)), "do not match: .* voxels"),
        ((image(NEW), (TRUTH, AFFINE @ affine_of(np.eye(3), 2.0))), "different places"),
        ((labels(NEW), image(NEW)), "label map cannot be used: it is a grey-level image"),
        (
            ((np.random.default_rng(0).normal(size=TRUTH.shape), AFFINE), labels(NEW)),
            "no such object",
        ),
    ],
)
def test_an_image_and_a_label_map_that_do_not_match_are_named(pair, cause):
    X, y = zip(*((image(index), labels(index)) for index in range(4)), pair, strict=True)
    with pytest.raises(ValueError, match=f"In case 4: .*{cause}"):
        MRepSegmenter(template=trained().template_).fit(X, y)


def test_misuse_is_explained():
    with pytest.raises(NotFittedError):
        MRepSegmenter().segment(VALUES)
    with pytest.raises(TypeError, match="list of one"):
        trained().predict(image(NEW))
    with pytest.raises(ValueError, match="at least 3 usable cases"):
        MRepSegmenter().fit([image(0)], [labels(0)])
    with pytest.raises(ValueError, match="prior must be"):
        MRepSegmenter(prior="flat").fit([], [])


def test_a_saved_segmenter_holds_plain_arrays_and_gives_the_same_result(plain, tmp_path):
    io.save(trained(), tmp_path / "s.npz")
    with np.load(tmp_path / "s.npz", allow_pickle=False) as file:
        arrays = dict(file)
    result = io.load(tmp_path / "s.npz").segment(image(NEW))
    np.testing.assert_allclose(result.world_point, plain.world_point, atol=1e-3)
    for change, cause in [
        ({"version": 2}, "version 2"),
        ({"network0/stem": np.zeros(3)}, "lack weights"),
        ({"prior/mean": arrays["prior/mean"] * np.nan}, "not finite"),
        ({"window/near": np.array([print], object)}, "plain arrays"),
    ]:
        np.savez(tmp_path / "bad.npz", **(arrays | change))
        with pytest.raises(ValueError, match=cause):
            io.load(tmp_path / "bad.npz")


def test_real_hippocampi_are_segmented_after_a_short_training(data):
    def read(kind, numbers):
        return [io.load(data / f"hippocampus/{kind}/hippocampus_{n:03}.nii.gz") for n in numbers]

    known, unseen = (3, 6, 11, 14, 17, 23), (33, 37, 45)
    segmenter = MRepSegmenter(label="1+2", n_steps=120)
    segmenter.fit(read("images", known), read("labels", known))
    assert segmenter.score(read("images", unseen), read("labels", unseen)) > 0.8
