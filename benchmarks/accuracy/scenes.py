"""The figures in docs/scenes.md: ``python -m benchmarks.accuracy.scenes [pair|branch|six|modes]``.

All but ``modes`` need the subcortical label maps in MREP_DATA.
"""

import sys
from collections.abc import Iterator

import numpy as np
import trimesh

from benchmarks import harness
from mrep_geomstats import io
from mrep_geomstats.fitting import SceneFit, SceneFitter
from mrep_geomstats.fitting.scene.contact import overlap
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import Hinges, Mesh, rasterise
from tests import skeletons


def _is_one_solid(mesh: Mesh) -> bool:
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    return solid.is_watertight and solid.body_count == 1


def _real(fitter: SceneFitter) -> Iterator[str]:
    """Score each object's surface against the file's own voxels, with nothing cleaned."""
    folder = harness.data()
    assert folder is not None, "MREP_DATA is not set"
    paths = sorted(folder.glob("subcortical/*.nii.gz"))
    cases = [lambda path=path: io.load(path) for path in paths]
    layout, scores, overlaps, closed = fitter.fit(cases).layout_, [], [], 0
    for path, fit in zip(paths, fitter.fit_each(cases), strict=True):
        if not isinstance(fit, SceneFit):
            yield f"{path.name} failed: {fit}"
            continue
        (labels, affine), surfaces, row = io.load(path), layout.surfaces(fit.world_point), []
        for name, members in layout.objects.items():
            truth = np.isin(labels, [int(layout.names[index]) for index in members])
            inside = rasterise(surfaces[name], labels.shape, affine)
            row.append(2 * np.count_nonzero(inside & truth) / (inside.sum() + truth.sum()))
        scores.append(row)
        overlaps.append(fit.overlap)
        closed += all(map(_is_one_solid, surfaces.values()))
    for name, column in zip(layout.objects, np.transpose(scores), strict=True):
        yield f"{name}: mean Dice {column.mean():.4f}, lowest {column.min():.3f}"
    yield f"{len(scores)} fitted, {closed} closed; largest overlap {max(overlaps):.3%}"


def _modes() -> Iterator[str]:
    """Fit 24 simulated two-figure objects whose bend, swing and length vary independently."""
    draws = np.random.default_rng(0).normal(size=(24, 3))
    parameters = np.linalg.qr(draws - draws.mean(axis=0))[0] * 24**0.5
    truths = np.array([skeletons.branched(*row) for row in parameters * [2.5, 9, 0.1] + [0, 0, 1]])
    fitter = SceneFitter(protrusions={2: 1}, lattice="3x8,3x4")
    fits = fitter.fit_transform([skeletons.label_map(model) for model in truths])
    for name, models in ("true models", truths), ("fits", fits):
        hinges = Hinges(fitter.layout_)
        carried = hinges.fit_transform(MRepAlignment(MReps(36)).fit_transform(models))
        pga = PGA(MReps(36), 3).fit(carried)
        correlations = np.corrcoef(pga.transform(carried).T, parameters.T)[:3, 3:]
        yield (
            f"{name}: deviations {np.sqrt(pga.explained_variance_).round(2)}, share "
            f"{pga.explained_variance_ratio_.sum():.3f}, r {np.diag(correlations).round(3)}"
        )
    model = io.ShapeModel.from_pga(pga, fitter.layout_, hinges=hinges)
    generated = model.generate(np.random.default_rng(1).uniform(-3, 3, (100, 3)))
    attached = sum(overlap(*fitter.layout_.figure_surfaces(x, 2)) > 0 for x in generated)
    yield f"{attached} of 100 children generated within 3 deviations overlap their parents"


STUDIES = {
    "pair": lambda: _real(SceneFitter([17, 18])),
    "branch": lambda: _real(SceneFitter(protrusions={18: 17})),
    "six": lambda: _real(SceneFitter([10, 11, 12, 13, 17, 18])),
    "modes": _modes,
}

if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        for line in STUDIES[study]():
            print(f"{study}: {line}", flush=True)
