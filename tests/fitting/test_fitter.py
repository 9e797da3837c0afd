import pickle

import igl
import nibabel as nib
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter, Segmentation, Template
from mrep_geomstats.geometry import MReps, reflect
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import find_faults, hub_depths, implied_surface
from mrep_geomstats.surface.grids import affine_of
from tests import reference, shapes
from tests.objects import banana, farthest, kidney

CASES = [banana(seed) for seed in range(4)]
MIRROR = np.diag([-1.0, 1, 1, 1])


@pytest.fixture(scope="module")
def fitter():
    return MRepFitter().fit(CASES)


@pytest.fixture(scope="module")
def models(fitter):
    return fitter.transform(CASES)


def test_a_new_case_is_fitted_closely_and_its_dice_is_true(fitter):
    mask, affine = banana(9)
    (fit,) = fitter.fit_each([(mask, affine)])
    surface = implied_surface(fit.world_point, "3x8")
    centres = nib.affines.apply_affine(affine, np.argwhere(np.ones_like(mask)))
    inside = igl.fast_winding_number(surface.vertices, surface.faces, centres) > 0.5
    assert fit.dice == pytest.approx(
        2 * (inside & mask.ravel()).sum() / (inside.sum() + mask.sum()), abs=1e-3
    )
    assert fit.dice > 0.96
    assert fit.mean_distance < 0.15
    assert not find_faults(fit.world_point, "3x8")
    assert hub_depths(fit.world_point, surface).min() > 0.8
    assert np.ptp(fit.world_point[8:16, 0]) > 24  # the 8 lie along the object


def test_a_cohort_in_random_poses_and_another_order_gives_the_same_atoms(models):
    turns, moved = Rotation.random(4, random_state=0).as_matrix(), []
    for (mask, affine), turn in zip(CASES, turns, strict=True):
        moved.append((mask, nib.affines.from_matvec(turn, [9, 8, 7]) @ affine))
    found = MRepFitter().fit_transform(moved[::-1])[::-1]
    for model, turn, other in zip(models, turns, found, strict=True):
        assert farthest(reference.similarity(1, turn, [9, 8, 7], model), other) < 0.01


def test_sides_are_recognised_and_can_be_stated(fitter, models):
    mixed = [*CASES[:3], (CASES[3][0], MIRROR @ CASES[3][1])]
    fits = list(MRepFitter().fit(mixed).fit_each(mixed))
    assert [fit.mirrored for fit in fits] == [False, False, False, True]
    assert farthest(fits[3].world_point, reflect(models[3])) < 0.01
    assert farthest(fits[3].point, models[3]) < 0.01
    assert not next(fitter.fit_each(mixed[3:], mirrored=[False])).mirrored
    stated = [None, None, None, False]
    fits = MRepFitter().fit(mixed, mirrored=stated).fit_each(mixed, stated)
    assert [fit.mirrored for fit in fits] == [True, True, True, False]


def test_another_sampling_of_the_same_solid_moves_the_hubs_by_under_a_voxel_on_average(
    fitter, models
):
    turn = [0.3, -0.2, 0.4]
    unequal, oblique = fitter.transform([banana(0, (0.7, 1, 0.8)), banana(0, turn=turn)])
    oblique = reference.similarity(1, Rotation.from_rotvec(turn).as_matrix().T, 0, oblique)
    for model in (unequal, oblique):
        assert np.linalg.norm((model - models[0])[:, :3], axis=1).mean() < 1


def test_the_unit_of_length_does_not_matter(fitter, models):
    (model,) = fitter.transform([(CASES[0][0], np.diag([1e-3, 1e-3, 1e-3, 1]) @ CASES[0][1])])
    assert_allclose(shapes.in_units(model, 1000), models[0], atol=1e-6)


def test_images_arrays_meshes_and_functions_are_cases(fitter, models):
    mask, affine = CASES[0]
    image = nib.Nifti1Image(mask * 255.0, affine)
    same = fitter.transform(
        [image, (mask[..., None], affine), lambda: Segmentation.from_mask(mask, affine)]
    )
    assert farthest(same, models[0]) < 1e-9
    boundary = Segmentation.from_mask(mask, affine).boundary
    soup = boundary.vertices[boundary.faces[:, ::-1]].reshape(-1, 3)
    clean, inward = fitter.transform(
        [
            trimesh.Trimesh(boundary.vertices, boundary.faces),
            (soup, np.arange(len(soup)).reshape(-1, 3)),
        ]
    )
    assert farthest(clean, inward) < 0.01
    assert np.linalg.norm((clean - models[0])[:, :3], axis=1).max() < 0.5


def test_it_follows_scikit_learn(fitter, models):
    assert_allclose(pickle.loads(pickle.dumps(fitter)).transform(CASES[:1])[0], models[0])
    joined = clone(MRepFitter(template=fitter.template_))
    pipeline = make_pipeline(joined, MRepAlignment(MReps(24)), PGA(MReps(24), 2))
    assert pipeline.fit_transform(CASES[:3]).shape == (3, 2)


def test_any_mrep_can_be_the_template():
    template = Template.from_model(reflect(shapes.slab(3, 6, bend=3)), "3x6")
    (fit,) = MRepFitter(template=template).fit([]).fit_each(CASES[:1])
    assert fit.world_point.shape == (18, 10)
    assert fit.dice > 0.93


def test_a_jack_fails_and_is_named(fitter):
    x, y, z = np.ogrid[-20:21, -20:21, -20:21]
    jack = (x**2 + y**2 < 7) | (y**2 + z**2 < 7) | (z**2 + x**2 < 7)
    with pytest.raises(ValueError, match=r"case 1: the fit stays (poor|invalid)"):
        fitter.transform([CASES[0], jack])


def test_auto_takes_the_first_lattice_that_is_good_enough_on_thick_slices():
    cases = [kidney(seed, (1.5, 1.5, 5)) for seed in range(2)]
    fitter = MRepFitter("auto", tolerance=0.02).fit(cases)
    *coarser, chosen = fitter.lattice_errors_.values()
    assert chosen <= 0.02 < min(coarser)
    assert min(fit.dice for fit in fitter.fit_each(cases)) > 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"lattice": "3"}, "lattice"), ({"label": "a"}, "label"), ({"mirror": True}, "mirror")],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        MRepFitter(**options).fit(CASES)


def test_real_hippocampi_are_fitted_in_one_pose(data):
    images = [nib.load(path) for path in sorted(data.glob("hippocampus/labels/*.gz"))[::19]]
    fits = list(MRepFitter(label="1+2").fit(images).fit_each(images))
    assert np.mean([fit.dice for fit in fits]) > 0.94
    assert np.mean([fit.mean_distance for fit in fits]) < 0.16
    turns = MRepAlignment(MReps(24)).fit([fit.point for fit in fits]).rotations_
    assert Rotation.from_matrix(turns).magnitude().max() < 0.6


def test_an_object_without_handedness_takes_it_from_its_side_of_the_midline():
    x, y, z = np.ogrid[-16:17, -10:11, -7:8]
    mask = (x / 14) ** 2 + (y / 8) ** 2 + (z / 4.5) ** 2 < 1
    left, right = ((mask, affine_of(np.eye(3), [at, 0, 0])) for at in (-60, 30))
    stated = MRepFitter("2x5").fit([left] * 3 + [right] * 3, mirrored=[False] * 3 + [True] * 3)
    template = Template.from_arrays(stated.template_.to_arrays())
    fits = MRepFitter(template=template).fit([]).fit_each([left, right])
    assert [fit.mirrored for fit in fits] == [False, True]


def test_no_real_left_amygdala_is_taken_for_a_mirror_image(data):
    cases = [io.read_segmentation(path, 18) for path in sorted(data.glob("subcortical/*.nii.gz"))]
    assert [fit.mirrored for fit in MRepFitter().fit(cases).fit_each(cases)] == [False] * 12
