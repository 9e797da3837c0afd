import numpy as np
import pytest
from numpy.testing import assert_allclose

from mrep_geomstats import io
from mrep_geomstats.geometry.medial_spaces import space_of
from mrep_geomstats.learning import PGA
from mrep_geomstats.surface.hinges import Hinges
from mrep_geomstats.surface.layout import Figure, Layout
from tests import reference, shapes, skeletons
from tests.skeletons import BRANCHED, branched


def depth(model, layout=BRANCHED):
    parent, child = layout.figure_surfaces(model, 2)[-2:]
    return -parent.signed_distance(child.vertices).min()


def test_a_child_that_only_follows_its_parent_has_no_variance_of_its_own():
    models = np.array([branched(bend) for bend in np.linspace(-4, 4, 7)])
    hinges = Hinges(BRANCHED)
    carried = hinges.fit_transform(models)
    assert carried[:, 24:, :3].var(axis=0).sum() < 0.01 * models[:, 24:, :3].var(axis=0).sum()
    assert_allclose(hinges.inverse_transform(carried), models, atol=1e-8)
    assert_allclose(hinges.transform(models[2]), carried[2], atol=1e-8)
    in_metres = Hinges(BRANCHED).fit_transform(shapes.in_units(models, 1e-3))
    assert_allclose(shapes.in_units(in_metres, 1e3), carried, atol=1e-7)


def test_a_child_follows_a_bend_that_the_data_never_showed():
    hinges = Hinges(BRANCHED).fit(np.array([branched(swing=swing) for swing in (-5, 0, 5)]))
    model, truth = hinges.mean_.copy(), branched(bend=5)
    model[:24] = truth[:24]
    followed = hinges.inverse_transform(model)
    assert np.abs(followed - truth)[:, :3].max() < 0.15 * np.abs(model - truth)[:, :3].max()


def test_a_grandchild_follows_too():
    layout = Layout([*BRANCHED.figures, Figure("3", "3x4", "2")])

    def tree(swing):
        model = branched(swing=swing)
        twig = reference.similarity(0.3, np.eye(3), [4, 0, 7], shapes.slab(3, 4))
        return np.r_[model, reference.similarity(1.0, skeletons.turn(swing), [7, 0, 2.6], twig)]

    models = np.array([tree(swing) for swing in (-20, 0, 20)])
    hinges = Hinges(layout)
    carried = hinges.fit_transform(models)
    assert np.ptp(carried[:, 36:], axis=0).max() < 1e-6
    assert_allclose(hinges.inverse_transform(carried), models, atol=1e-8)


@pytest.mark.parametrize("as_sreps", [False, True])
def test_generated_children_stay_attached_where_plain_pga_lets_go(tmp_path, as_sreps):
    models = np.array([branched(sunk=sunk) for sunk in np.linspace(-1, 0.5, 5)])
    models = np.array([np.vstack(BRANCHED.spokes(x)) for x in models]) if as_sreps else models
    hinges = Hinges(BRANCHED)
    pga = PGA(space_of(models)).fit(hinges.fit_transform(models))
    io.save(io.ShapeModel.from_pga(pga, BRANCHED, hinges=hinges), tmp_path / "model.npz")
    far = [[-8], [8]]
    assert min(map(depth, io.ShapeModel.from_pga(pga, BRANCHED).generate(far))) < -1
    least = min(map(depth, models))
    assert min(map(depth, io.load(tmp_path / "model.npz").generate(far))) > 0.49 * least > 0
