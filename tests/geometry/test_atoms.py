import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import atoms_from_frame, frame_from_atoms, implied_boundary_points


def test_boundary_points_are_equation_1():
    atom = np.array([1, 2, 3, 2, 0, 0.6, 0.8, 0, 0.6, -0.8])
    assert_allclose(implied_boundary_points(atom), [[1, 3.2, 4.6], [1, 3.2, 1.4]])


@given(st.integers(0, 2**32 - 1), st.floats(0.01, np.pi / 2 - 0.01))
def test_frame_and_object_angle_come_back(seed, angle):
    frames = Rotation.random(4, random_state=seed).as_matrix()
    atoms = atoms_from_frame(np.ones(3), 2.0, frames, angle)
    assert_allclose((atoms[:, 4:7] * atoms[:, 7:]).sum(1), np.cos(2 * angle), atol=1e-14)
    _, _, found_frames, found_angles = frame_from_atoms(atoms)
    assert_allclose(found_frames, frames, atol=1e-12)
    assert_allclose(found_angles, angle)


@pytest.mark.parametrize("sign", [1, -1], ids=["equal", "opposite"])
def test_degenerate_spokes_get_a_frame_that_gives_them_back(sign):
    spoke = np.array([2, -3, 6]) / 7
    atom = np.r_[0, 0, 0, 1, spoke, sign * spoke]
    parts = frame_from_atoms(atom)
    assert_allclose(parts[2].T @ parts[2], np.eye(3), atol=1e-14)
    assert np.linalg.det(parts[2]) > 0
    assert_allclose(atoms_from_frame(*parts), atom, atol=1e-14)
