import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann

from mrep_geomstats.tracts import TensorVolume, voxelwise_statistics
from tests.bundles import TILT, random_tensors

AFFINE = nib.affines.from_matvec(TILT * [2, -1, 3], [5, -7, 1])


def volume(seed=0, shape=(3, 4, 5)):
    return TensorVolume(random_tensors(np.prod(shape), seed=seed).reshape(*shape, 3, 3), AFFINE)


def world(indices):
    return nib.affines.apply_affine(AFFINE, indices)


def test_interpolation_is_the_weighted_mean_of_eight_voxels():
    field = volume()
    weights = np.einsum("i,j,k->ijk", [0.8, 0.2], [0.5, 0.5], [0.1, 0.9]).ravel()
    corners = field.tensors[1:3, :2, 2:4].reshape(8, 3, 3)
    tensor, found = field.interpolate(world([1.2, 0.5, 2.9]))
    assert found
    assert distance_riemann(tensor, mean_riemann(corners, sample_weight=weights, tol=1e-12)) < 1e-9


def test_interpolation_passes_through_the_voxels_and_stops_at_their_edge():
    field = volume()
    tensors, found = field.interpolate(world(np.moveaxis(np.indices(field.shape), 0, -1)))
    assert found.all()
    assert tensors == pytest.approx(field.tensors, abs=1e-14)
    tensors, found = field.interpolate(world([[-0.4, 0, 0], [-0.6, 0, 0], [0, 0, 1e30]]))
    assert found.tolist() == [True, False, False]
    assert tensors[0] == pytest.approx(field.tensors[0, 0, 0], abs=1e-14)
    assert not tensors[1:].any()


def test_bad_voxels_are_left_out_and_counted():
    diagonals = [[1, 2, 3], [0, 0, 0], [1, np.nan, 1], [1, 1, -1], [1, 1, 1e-9], [np.inf, 1, 1]]
    field = TensorVolume(np.array([np.diag(d) for d in diagonals])[:, None, None], np.eye(4))
    tensors, found = field.interpolate(np.arange(0.5, 5)[:, None] * [1, 0, 0])
    assert field.exclusions == (6, 1, 2, 2)
    assert found.tolist() == [True, False, False, False, False]
    assert tensors[0] == pytest.approx(np.diag([1, 2, 3]))
    assert not tensors[1:].any()


def test_voxelwise_statistics_are_those_of_the_usable_subjects():
    volumes = [volume(seed) for seed in range(5)]
    volumes[0].tensors[1, 2, 3] = np.nan
    for subject in volumes:
        subject.tensors[0, 0, 0] = 0
    mean, variance, counts = voxelwise_statistics(volumes)
    X = np.array([subject.tensors[1, 2, 3] for subject in volumes[1:]])
    expected = mean_riemann(X, tol=1e-12)
    assert distance_riemann(mean.tensors[1, 2, 3], expected) < 1e-9
    assert variance[1, 2, 3] == pytest.approx(np.mean(distance_riemann(X, expected) ** 2))
    assert (counts[1, 2, 3], counts[2, 2, 2], counts[0, 0, 0], variance[0, 0, 0]) == (4, 5, 0, 0)
    assert np.isfinite(mean.tensors).all()


def test_memory_does_not_grow_with_the_number_of_subjects():
    def peak(n_subjects):
        tracemalloc.start()
        voxelwise_statistics([field] * n_subjects)
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    field = volume(shape=(16, 32, 32))
    assert peak(48) < 1.2 * peak(16) < 80e6


def test_other_grids_and_bad_points_are_refused():
    with pytest.raises(ValueError, match="Volume 1 is not on the grid"):
        voxelwise_statistics([volume(), TensorVolume(volume().tensors, np.eye(4))])
    with pytest.raises(ValueError, match="Volume 1 has its tensors in another unit"):
        voxelwise_statistics([volume(), TensorVolume(1e3 * volume().tensors, AFFINE), volume()])
    with pytest.raises(ValueError, match="finite points"):
        volume().interpolate([0, np.nan, 0])
    with pytest.raises(ValueError, match="voxel-to-world"):
        TensorVolume(volume().tensors, np.zeros((4, 4)))
