import numpy as np
import pytest

from mrep_geomstats.geometry import reflect
from mrep_geomstats.surface import find_faults, hub_depths, implied_surface
from tests import shapes


def broken(model, condition, lattice="3x8"):
    return {fault.atom for fault in find_faults(model, lattice) if fault.condition == condition}


def rolled(radius, thickness, angle=2.0, n_columns=8):
    """A strip of constant thickness on a cylinder, where r k = thickness / radius inside."""
    row, turn = np.meshgrid([-4.0, 0, 4], np.linspace(0, angle, n_columns), indexing="ij")
    radial = np.stack([np.cos(turn), 0 * turn, np.sin(turn)], axis=-1)
    hubs = radius * radial + row[..., None] * [0, 1, 0]
    parts = [hubs, np.full((*row.shape, 1), thickness), radial, -radial]
    return np.concatenate(parts, axis=-1).reshape(-1, 10)


def test_a_sound_model_has_no_faults_in_either_handedness():
    model = shapes.slab(bend=3)
    assert find_faults(model, "3x8") == find_faults(reflect(model), "3x8") == []
    assert hub_depths(model, implied_surface(model, "3x8"))[9:15] == pytest.approx(1, abs=0.05)


def test_spokes_cross_where_the_closed_form_says():
    assert not broken(rolled(5, 4.7), "curvature")
    faults = [f for f in find_faults(rolled(5, 6), "3x8") if f.condition == "curvature"]
    assert [fault.value for fault in faults] == pytest.approx([6 / 5] * 24)


def test_a_swollen_atom_is_not_medial():
    model = shapes.slab()
    model[11, 3] *= 3
    assert 11 in broken(model, "depth") & broken(model, "slope")
    assert 23 not in broken(model, "slope")
    assert "atom 11: its hub lies" in "".join(map(str, find_faults(model, "3x8")))


def test_a_fold_is_placed():
    model = shapes.slab().reshape(3, 8, 10)
    model[:, [3, 4]] = model[:, [4, 3]]
    assert broken(model.reshape(24, 10), "fold") == {3, 4, 11, 12, 19, 20}


def test_ends_that_meet_cross_though_all_is_well_locally():
    assert not broken(rolled(12, 2, 5.5, 16), "crossing", "3x16")
    model = rolled(12, 2, 6.2, 16)
    assert {atom % 16 for atom in broken(model, "crossing", "3x16")} == {0, 15}
    assert not broken(model, "fold", "3x16") | broken(model, "curvature", "3x16")
