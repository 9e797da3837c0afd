"""Measure the figures of docs/fitting.md: ``python -m benchmarks.accuracy.fitting [PART...]``."""

import sys

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks.harness import data
from mrep_geomstats import io
from mrep_geomstats.fitting import Fit, MRepFitter, Segmentation
from mrep_geomstats.geometry import MReps
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import hub_depths, implied_surface
from tests.objects import kidney

ORGANS = {"caudate": 11, "putamen": 12, "thalamus": 10, "amygdala": 18}


def _read(folder: str, label: object) -> list[Segmentation]:
    paths = sorted(data().glob(f"{folder}/**/*.nii.gz"))
    return [io.read_segmentation(path, label) for path in paths]


def _report(name: str, cases: list[Segmentation], lattice: str) -> None:
    fitter = MRepFitter(lattice, n_jobs=-1).fit(cases)
    pairs = zip(fitter.fit_each(cases), cases, strict=True)
    pairs = [(fit, case) for fit, case in pairs if isinstance(fit, Fit)]
    fits, space = [fit for fit, _ in pairs], MReps(fitter.lattice_.n_atoms)
    dice = np.array([fit.dice for fit in fits])
    own = [hub_depths(f.world_point, implied_surface(f.world_point, fitter.lattice_)) for f in fits]
    labelled = [hub_depths(fit.world_point, case.boundary) for fit, case in pairs]
    alignment = MRepAlignment(space)
    modes = PGA(space, 0.95).fit(alignment.fit_transform([fit.point for fit in fits])).n_components_
    turn = np.degrees(Rotation.from_matrix(alignment.rotations_).magnitude().max())
    print(
        f"{name}: {len(fits)} of {len(cases)} valid on {fitter.lattice_}; "
        f"Dice {dice.mean():.4f} (lowest {dice.min():.3f}); "
        f"distance {np.mean([fit.mean_distance for fit in fits]):.3f} mm; {modes} modes; "
        f"hubs 0.8 r inside the surface {np.mean(np.array(own) >= 0.8):.1%}, "
        f"inside the labels' boundary {np.mean(np.array(labelled) >= 0.8):.1%}; "
        f"largest turn from the mean {turn:.0f} degrees"
    )


def hippocampi() -> None:
    """Fit all the hippocampi, and 75 of them as a study of their own."""
    cases = _read("hippocampus/labels", "1+2")
    _report("hippocampus", cases, "3x8")
    _report("the first 75", cases[:75], "3x8")
    _report("the last 75", cases[-75:], "3x8")


def fine() -> None:
    """Fit all the hippocampi on a fine lattice."""
    _report("hippocampus", _read("hippocampus/labels", "1+2"), "5x13")


def organs() -> None:
    """Fit other objects, on the lattices that they call for."""
    for name, label in ORGANS.items():
        _report(name, _read("subcortical", label), "auto")
    _report("SynthSeg's hippocampus", _read("subcortical", 17), "3x8")
    _report("SynthSeg's hippocampus", _read("subcortical", 17), "auto")
    _report("simulated kidney", [Segmentation.from_mask(*kidney(k)) for k in range(12)], "auto")


def _resampled(case: Segmentation, linear: np.ndarray) -> Segmentation:
    """Sample an object on a grid whose voxels have other sides or directions."""
    grid = np.eye(4)
    grid[:3] = np.c_[linear, np.array(case.mask.shape) / 2 - linear @ np.full(3, 50)]
    mask = ndimage.affine_transform(case.mask * 1.0, grid, output_shape=(100,) * 3, order=1)
    return Segmentation.from_mask(mask > 0.5, case.affine @ grid)


def resampling() -> None:
    """Measure how far hubs move when an object's voxels change, with the template held."""
    cases = _read("hippocampus/labels", "1+2")
    fitter = MRepFitter(n_jobs=-1).fit(cases)
    cases = cases[::6]
    clean = fitter.transform(cases)
    turn = Rotation.from_rotvec([0.3, -0.2, 0.4]).as_matrix()
    for name, others in {
        "0.7 x 0.7 x 0.9 mm voxels": [_resampled(c, np.diag([0.7, 0.7, 0.9])) for c in cases],
        "a grid turned by 31 degrees": [_resampled(case, turn) for case in cases],
        "its boundary as a mesh": [case.boundary for case in cases],
    }.items():
        moves = np.linalg.norm((fitter.transform(others) - clean)[..., :3], axis=-1)
        print(
            f"{name}: mean {moves.mean():.2f} mm, {np.mean(moves < 0.5):.1%} under 0.5 mm, "
            f"largest {moves.max():.2f} mm"
        )


if __name__ == "__main__":
    for part in (hippocampi, fine, organs, resampling):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
