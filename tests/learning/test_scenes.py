import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.learning.scenes import PoseShapePGA
from tests import reference, shapes

OBJECTS = {"a": slice(24), "b": slice(24, 36)}


def scenes(pose, shape, n=30):
    rng = np.random.default_rng(0)
    first = shapes.cohort(n, spread=0.05) if shape else [shapes.slab(bend=3)] * n
    turns = Rotation.from_rotvec(pose * rng.normal(0, 0.15, (n, 3))).as_matrix()
    shifts = [0, 0, 15] + pose * rng.normal(0, 1.5, (n, 3))
    second = [
        reference.similarity(0.6, *x, shapes.slab(3, 4)) for x in zip(turns, shifts, strict=True)
    ]
    return np.concatenate([first, second], axis=1)


def variance(pga):
    return pga.explained_variance_.sum()


@pytest.mark.parametrize("scaling", [True, False])
def test_relative_pose_is_all_in_the_pose_modes(scaling):
    world = shapes.scatter(scenes(pose=1, shape=0), scale=0.3 * scaling)
    aligned = MRepAlignment(MReps(36), scaling).fit_transform(world)
    split = PoseShapePGA(MReps(36), OBJECTS, scaling).fit(aligned)
    total = variance(PGA(MReps(36)).fit(aligned))
    assert variance(split.pose_) == pytest.approx(total, rel=1e-9)
    assert variance(split.shape_) < 1e-18 * total
    assert split.pose_.explained_variance_ratio_[:6].sum() > 0.99


def test_the_parts_add_up_and_shape_is_found_in_the_object_that_has_it():
    aligned = MRepAlignment(MReps(36)).fit_transform(shapes.scatter(scenes(pose=1, shape=1)))
    space = MReps.from_data(aligned)
    split = PoseShapePGA(space, OBJECTS).fit(aligned)
    parts = [
        variance(x) for own in (split.object_poses_, split.object_shapes_) for x in own.values()
    ]
    assert_allclose(sum(parts), variance(PGA(space).fit(aligned)), rtol=0.02)
    assert parts[3] < 1e-18 * parts[2]


def test_objects_must_share_out_the_atoms():
    with pytest.raises(ValueError, match="exactly one object"):
        PoseShapePGA(MReps(36), {"a": slice(24), "b": slice(20, 36)}).fit(scenes(1, 0, n=3))
