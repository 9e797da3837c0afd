"""Training and segmenting, beside boosted trees on intensity offsets, which have no shape model.

Training on all 185 cases takes minutes, and is timed only if MREP_LONG is set.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.harness import Row, call, command, data
from mrep_geomstats import io
from mrep_geomstats.segmentation import MRepSegmenter

PEER = "scikit-learn, boosted trees on 100 intensity offsets"
OFFSETS = np.random.default_rng(0).normal(0, 3, (100, 3)).round().clip(-8, 8).astype(int)


def _features(values: np.ndarray) -> np.ndarray:
    """List, for each voxel, its place and the intensities at fixed offsets."""
    smooth = ndimage.gaussian_filter((values - values.mean()) / values.std(), 0.7)
    padded = np.pad(smooth.astype(np.float32), 8, "edge")
    shifted = [padded[tuple(map(slice, start, start + values.shape))] for start in OFFSETS + 8]
    places = [axis / axis.max() for axis in np.indices(values.shape)]
    return np.stack([*shifted, *places], axis=-1).reshape(values.size, -1)


def rows() -> Iterator[Row]:
    """Time training, one crop, a search of a head-sized image, and the commands."""
    if (root := data()) is None:
        return
    folders = [root / "hippocampus" / kind for kind in ("images", "labels")]
    paths = [sorted(folder.glob("hippocampus_*.nii.gz")) for folder in folders]
    images, labels = ([io.load(path) for path in each[:10]] for each in paths)
    segmenter = MRepSegmenter(label="1+2", n_steps=200, n_jobs=2)
    trees = HistGradientBoostingClassifier(max_iter=200, early_stopping=False)

    def boost() -> None:
        features = np.concatenate([_features(values)[::3] for values, _ in images])
        trees.fit(features, np.concatenate([values.ravel()[::3] > 0 for values, _ in labels]))

    ours = call(lambda: segmenter.fit(images, labels), memory=False)
    yield Row("`MRepSegmenter.fit`", "10 cases, 200 steps", ours, PEER, call(boost, memory=False))

    values, affine = io.load(paths[0][-1])
    theirs = call(lambda: trees.predict(_features(values)), memory=False)
    yield Row(
        "`segment`", "a crop", call(lambda: segmenter.segment((values, affine))), PEER, theirs
    )
    head = np.pad(values, [(60, 196 - side) for side in values.shape])
    yield Row("`segment`", "a crop in 256³ voxels", call(lambda: segmenter.segment(head)))

    with tempfile.TemporaryDirectory() as folder:
        io.save(segmenter, file := Path(folder) / "segmenter.npz")
        yield Row("`mrep segment`", "1 crop", command("segment", file, paths[0][-1], "-qj1"))
        yield Row("`mrep segment`", "20 crops", command("segment", file, *paths[0][10:30], "-qj2"))
        for kind, each in zip(("images", "labels"), paths, strict=True):
            Path(folder, f"{kind}.csv").write_text("\n".join(["path", *map(str, each[:10])]))
        tables = Path(folder, "images.csv"), Path(folder, "labels.csv")
        timing = command("train", *tables, "--label", "1+2", "--steps", 200, "-qj2")
        yield Row("`mrep train`", "10 cases, 200 steps", timing)
    if os.environ.get("MREP_LONG"):
        yield Row("`mrep train`", "185 cases", command("train", *folders, "--label", "1+2", "-qj2"))
