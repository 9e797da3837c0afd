import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import MReps, SimilarityAction, SReps
from mrep_geomstats.learning import PGA, MRepAlignment
from tests import shapes, skeletons
from tests.skeletons import doubled


def test_equal_spokes_give_the_alignment_and_the_variances_of_mreps():
    models = shapes.scatter(shapes.cohort(9, spread=0.3))
    medial = MRepAlignment(MReps(24)).fit_transform(models)
    skeletal = MRepAlignment(SReps(48)).fit_transform(doubled(models))
    assert_allclose(skeletal, doubled(medial), atol=1e-8)
    expected = PGA(MReps(24)).fit(medial).explained_variance_
    assert_allclose(PGA(SReps(48)).fit(skeletal).explained_variance_, expected)


def test_no_rotation_improves_the_alignment_of_unequal_spokes():
    alignment = MRepAlignment(SReps(18))
    aligned = alignment.fit_transform(skeletons.sreps(6, (2, 3)))
    space = alignment.space_

    def cost(turns):
        rotations = Rotation.from_rotvec(0.1 * turns.reshape(-1, 3)).as_matrix()
        moved = SimilarityAction(space)((1.0, rotations, np.zeros(3)), aligned)
        return np.sum(space.metric.dist_pairwise(moved) ** 2)

    assert minimize(cost, np.zeros(18)).fun > (1 - 1e-6) * cost(np.zeros(18))


def test_generated_sreps_keep_their_shared_hubs_and_ignore_units():
    models = skeletons.sreps(8)
    pga = PGA(SReps(66)).fit(models)
    generated = pga.inverse_transform(3 * np.sqrt(pga.explained_variance_))
    assert_allclose(generated[:24, :3], generated[24:48, :3], atol=1e-10)
    in_metres = PGA(SReps(66)).fit(models * np.r_[[1e-3] * 4, 1, 1, 1])
    assert_allclose(1e6 * in_metres.explained_variance_, pga.explained_variance_)
