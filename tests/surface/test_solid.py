import numpy as np
import pytest

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter
from mrep_geomstats.geometry import MReps, reflect
from mrep_geomstats.geometry.solid_shapes import SolidShapes
from mrep_geomstats.learning import MRepAlignment
from mrep_geomstats.surface import implied_surface
from mrep_geomstats.surface.solid import implied_solid
from tests import shapes, solids


@pytest.mark.parametrize("lattice", [(2, 3), (3, 8), (4, 5)])
def test_the_solid_fills_the_implied_surface(lattice):
    model = shapes.slab(*lattice, bend=3.0)
    vertices, cells = implied_solid(model, lattice)
    surface, space = implied_surface(model, lattice, 2), SolidShapes(vertices, cells)
    assert solids.is_valid(space, vertices)
    assert np.array_equal(np.unique(space.faces), np.arange(len(surface.vertices)))
    assert vertices[: len(surface.vertices)] == pytest.approx(surface.vertices, abs=0.02)
    assert solids.volumes(vertices, cells).sum() / 6 == pytest.approx(surface.volume, rel=2e-3)


def test_each_spoke_is_an_edge():
    model = shapes.slab()
    vertices, cells = implied_solid(model, "3x8", 1)
    hubs = np.linalg.norm(vertices - model[:, None, :3], axis=-1).argmin(axis=1)
    for tip, hub in enumerate(np.tile(hubs, 2)):
        assert (np.isin(cells, [tip, hub]).sum(axis=1) == 2).any()


def test_a_mirror_image_has_the_same_cells_but_cannot_join_a_cohort():
    model = shapes.slab(bend=3.0)
    plain, mirrored = (implied_solid(m, "3x8", 1) for m in (model, reflect(model)))
    assert np.array_equal(np.sort(plain.simplices), np.sort(mirrored.simplices))
    with pytest.raises(ValueError, match="Model 1 is a mirror image"):
        implied_solid([model, reflect(model)], "3x8", 1)


def test_a_model_that_crosses_itself_is_refused():
    model = shapes.slab()
    model[:, :3] = solids.rolled(model[:, [0, 2, 1]], 420)[:, [0, 2, 1]]
    with pytest.raises(ValueError, match="implies no valid solid"):
        implied_solid(model, "3x8", 1)


def test_real_hippocampi_are_joined_by_a_valid_geodesic(data):
    paths = sorted(data.glob("hippocampus/labels*/*.nii.gz"))[:3]
    models = MRepFitter().fit_transform([io.read_segmentation(path, "1+2") for path in paths])
    X, cells = implied_solid(MRepAlignment(MReps(24)).fit_transform(models), "3x8", 1)
    space = SolidShapes(X[0], cells)
    shapes = space.metric.geodesic(X[0], X[1])(np.linspace(0, 1, 50))
    assert all(solids.is_valid(space, shape) for shape in [*X, *shapes])
