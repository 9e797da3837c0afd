import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrep_geomstats.tracts import Fibres, match_profiles, tract_profile
from tests import bundles


def moved(fibres, rotation_vector, shift):
    turn = Rotation.from_rotvec(rotation_vector).as_matrix()
    return Fibres(fibres.points @ turn.T + shift, fibres.counts, turn @ fibres.tensors @ turn.T)


def test_registered_subjects_of_any_extent_share_their_arc_length():
    spans = (-1.1, 1.1), (-1.1, 0.37), (-0.44, 1.1)
    profiles = [tract_profile(bundles.bundle(seed=k, span=span)) for k, span in enumerate(spans)]
    cohort = match_profiles(profiles)
    assert cohort.match == "position"
    assert cohort.shared.sum() == pytest.approx(0.81 * bundles.RADIUS, abs=4)
    assert cohort.mean.variance[cohort.shared].max() < 1e-3
    at_origin = [bundles.arc_length_of(p.curve[p.arc_length == 0][0]) for p in cohort.profiles]
    assert np.ptp(at_origin) < 0.1


def test_subjects_in_their_own_spaces_are_matched_by_shape_and_turned():
    fibres = bundles.bundle()
    # The last is turned so far that on its own it would run the other way.
    poses = ([0, 0, 0], 0), ([0.2, -0.1, 0], 30), ([0, 0.1, -0.2], -12), ([0, 0, -1.2], 5)
    profiles = [tract_profile(moved(fibres, *pose)) for pose in poses]
    assert profiles[-1].md[0] > profiles[-1].md[-1]
    cohort = match_profiles(profiles)
    assert cohort.match == "shape"
    assert cohort.mean.variance.max() < 1e-5
    assert cohort.mean.fa == pytest.approx(bundles.TRUE_FA, abs=2e-3)


def test_a_bend_places_a_subject_that_is_cut_short_in_its_own_space():
    x = np.linspace(-40, 40, 161)
    line, tensors = np.c_[x, np.hypot(x, 8), 0 * x] / 1.3, np.exp(x / 40)[:, None, None] * np.eye(3)
    whole, cut = (Fibres.from_lines([line[k:]], [tensors[k:]]) for k in (0, 45))
    cohort = match_profiles([tract_profile(whole), tract_profile(moved(cut, [0.1, 0, 0.2], 20))])
    assert np.sqrt(cohort.mean.variance.max()) < 0.02


def test_groups_differ_where_the_lesion_is_and_nowhere_else():
    rng = np.random.default_rng(0)

    def subject(seed, lesion):
        def tensors_of(points):
            inside = np.abs(bundles.arc_length_of(points) - 15) < 4
            scale = size * np.exp(lesion * inside + rng.normal(0, 0.05, len(points)))
            return scale[:, None, None] * bundles.field(points)

        size = np.exp(rng.normal(0, 0.02))
        return tract_profile(bundles.bundle(tensors_of, n=8, seed=seed), step=2)

    cohort = match_profiles([subject(k, 0.25 * (k >= 10)) for k in range(20)])
    result = cohort.compare(range(10), range(10, 20), n_resamples=999, rng=0)
    from_lesion = np.abs(bundles.arc_length_of(cohort.mean.curve[cohort.shared]) - 15)
    assert result.pvalue < 0.01
    assert (result.local_pvalues[from_lesion < 3] < 0.01).all()
    assert (result.local_pvalues[from_lesion > 6] > 0.05).all()


def test_profiles_need_one_step_and_one_unit():
    fields = bundles.field, bundles.field, lambda points: 1e3 * bundles.field(points)
    with pytest.raises(ValueError, match="Profile 2 has its tensors in another unit"):
        match_profiles([tract_profile(bundles.bundle(field, n=2)) for field in fields])
    with pytest.raises(ValueError, match="same step"):
        match_profiles([tract_profile(bundles.bundle(n=2), step=step) for step in (1, 2)])
