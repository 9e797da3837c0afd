import numpy as np
import pytest

from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import atom_changes, discriminate
from tests import shapes
from tests.learning.spaces import SPACES, points_on


def test_unaligned_models_are_told_apart_by_the_atom_that_differs():
    models, labels = shapes.cohort(60, (2, 4)), np.array(["a", "a", "b"] * 20)
    models[labels == "b", 5, 3] *= 2.5
    result = discriminate(MReps(8), shapes.scatter(models), labels, rng=0)
    assert result.accuracy > 0.9
    ahead = MReps(8).metric.exp(result.direction, result.base_point)
    assert atom_changes(result.base_point, ahead).width.argmax() == 5
    assert result.pipeline.predict(shapes.scatter(models, seed=1)[:3]).tolist() == [0, 0, 1]


def test_shuffled_labels_give_chance_though_every_subject_is_there_twice():
    models, rng = shapes.cohort(24, (2, 4)).repeat(2, axis=0), np.random.default_rng(0)
    subjects = np.arange(48) // 2
    labels = [rng.permutation(np.arange(24) % 2).repeat(2) for _ in range(8)]
    results = [discriminate(MReps(8), models, y, subjects=subjects, rng=0) for y in labels]
    assert np.mean([result.accuracy for result in results]) == pytest.approx(0.5, abs=0.1)


def test_other_spaces_need_no_alignment():
    space = SPACES["spd"][0]()
    points, labels = points_on(space, 20), np.arange(20) % 2
    points[1::2] *= 3
    assert discriminate(space, points, labels, rng=0).auc == 1
    with pytest.raises(ValueError, match=r"two classes.*\[17, 3\]"):
        discriminate(space, points, np.arange(20) > 16)
