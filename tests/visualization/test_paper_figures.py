import numpy as np
import pytest
import trimesh
from matplotlib import pyplot

from mrep_geomstats import io, visualization
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA
from mrep_geomstats.visualization.slices import section
from tests import reference, shapes

MODELS = shapes.cohort(20, spread=0.2)
MODEL = io.ShapeModel.from_pga(PGA(MReps(24)).fit(MODELS), "3x8")


def test_only_the_intrinsic_mean_has_equal_spokes():
    models = MODELS.copy()
    models[:, 11, 3], models[:, 11, 7:] = 2, [0, 0, -1]
    models[:, 11, 4:7] = [[0.6, 0, 0.8], [-0.6, 0, 0.8]] * 10  # whose linear average is 0.8 long
    lengths = [
        [np.linalg.norm(line.get_xydata()[1]) for line in axes.lines]
        for axes in visualization.plot_averages(models, 11).axes
    ]
    assert np.allclose(lengths, [[2, 2], [1.6, 2]])


def test_the_running_sum_is_that_of_the_variances():
    (axes,) = visualization.plot_variances(MODEL).axes
    expected = 100 * np.cumsum(MODEL.variances) / MODEL.variances.sum()
    assert axes.lines[0].get_ydata() == pytest.approx(expected)


def test_figures_show_in_a_notebook_and_open_no_window():
    before = pyplot.get_fignums()
    assert visualization.plot_modes(MODEL, 1)._repr_png_().startswith(b"\x89PNG")
    assert pyplot.get_fignums() == before


def test_the_viewer_works_inside_a_notebook_cell(open_page, tmp_path):
    (tmp_path / "cell.html").write_text(visualization.view_modes(MODEL, 2)._repr_html_())
    frame = open_page(tmp_path / "cell.html").frame_locator("iframe")
    count = "c => c.getContext('2d').getImageData(0, 0, 640, 440).data.filter(v => v == 255).length"
    assert frame.locator("[type=range]").count() == 2
    assert frame.locator("canvas").evaluate(count) > 30_000


def test_a_section_of_a_sphere_is_a_circle():
    ball = trimesh.creation.icosphere(4)
    segments = section(ball.vertices + np.array([0, 0, 0.6]), ball.faces)
    length = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).sum()
    assert length == pytest.approx(2 * np.pi * 0.8, rel=0.01)


def test_views_are_named_for_the_side_that_they_show():
    def side_shown(model):
        one = io.ShapeModel("3x8", model, np.empty((0, 24, 10)), np.empty(0), 0.0, model[:, 3])
        (axes,) = visualization.plot_mean(one).axes
        return axes.texts[0].get_text()

    model = shapes.slab(bend=3)
    over = reference.similarity(1, np.diag([-1.0, 1, -1]), np.zeros(3), model)
    assert [side_shown(model), side_shown(over)] == ["from above", "from below"]
