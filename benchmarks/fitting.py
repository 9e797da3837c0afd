"""The main job. Its yardstick is the least that any tool does: read a mask and mesh it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from benchmarks.harness import Row, call, command, data
from mrep_geomstats import datasets, io, study
from mrep_geomstats.fitting import MRepFitter
from tests.objects import kidney


def _read_and_mesh(paths: list[Path]) -> None:
    for path in paths:
        mask = np.asarray(nib.load(path).dataobj) > 0
        box = ndimage.find_objects(mask.astype(np.uint8))[0]
        marching_cubes(ndimage.gaussian_filter(np.pad(mask[box], 8) * 1.0, 0.6), 0.5)


def rows() -> Iterator[Row]:
    """Time the command on real and on simulated cohorts, and single fits from Python."""
    yield Row("`mrep --help`", "", command("--help"))
    if folder := data():
        paths = sorted(folder.glob("hippocampus/labels/*.nii.gz"))
        yardstick = call(lambda: _read_and_mesh(paths), budget=2, memory=False)
        for jobs in (1, 2):
            timing = command("analyze", *paths, "--label", "1+2", "-q", "--jobs", jobs)
            feature, size = f"`mrep analyze --jobs {jobs}`", f"{len(paths)} real hippocampi"
            yield Row(feature, size, timing, "reading and meshing alone", yardstick)

    masks = [datasets.make_label_map(model, "3x8") for model in datasets.make_hippocampi(2000, 0)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{index}.nii.gz") for index in range(len(masks))]
        for mask, path in zip(masks, paths, strict=True):
            io.save(mask, path)
        for count in (20, 200, 2000):
            timing = command("analyze", *paths[:count], "-q", "--jobs", 1)
            yield Row("`mrep analyze --jobs 1`", f"{count:,} simulated hippocampi", timing)
        yield Row("`mrep demo --jobs 2`", "86 simulated hippocampi", command("demo", "-qj2"))
        size = "20 simulated hippocampi"
        timing = command("analyze", *paths[:20], "-qj1", "--lattice", "auto")
        yield Row("`mrep analyze --jobs 1 --lattice auto`", size, timing)
        yield Row("`study.analyze`, no report", size, call(lambda: study.analyze(paths[:20])))

    for size, lattice, cases in (
        ("a simulated hippocampus", "3x8", masks[:5]),
        ("a simulated hippocampus", "5x13", masks[:3]),
        ("a simulated kidney, 0.8 x 0.8 x 5 mm", "3x8", [kidney(seed) for seed in range(3)]),
    ):
        transform, case = MRepFitter(lattice).fit(cases[1:]).transform, cases[:1]
        yield Row(f"`MRepFitter.transform`, {lattice}", size, call(lambda: transform(case)))  # noqa: B023
