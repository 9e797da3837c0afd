"""Dice of the segmenter on unseen hippocampi, and what its prior is worth.

    python benchmarks/accuracy/segmentation.py $MREP_DATA/hippocampus WORK --folds 1

Cases 2k - 1 and 2k, which may be one person, are in fold k mod 5. Everything is learned from the
other folds. The trained files are kept in WORK, and used again if they are there.
"""

import argparse
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from mrep_geomstats import io
from mrep_geomstats.fitting import MRepFitter
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.surface import find_faults

VARIANTS = {
    "mean alone": {"prior": "mean"},
    "no prior": {"prior": "none"},
    "PGA stage alone": {"prior": "pga", "refine": False},
    "PGA, then atoms": {"prior": "pga", "refine": True},
}


def noisy(image: tuple, seed: int) -> tuple:
    """Add white Gaussian noise with the standard deviation of the whole image."""
    values, affine = image
    return values + np.random.default_rng(seed).normal(0, values.std(), values.shape), affine


def measure(segmenter: MRepSegmenter, images: list, labels: list, fits: np.ndarray) -> list[tuple]:
    """List each case's Dice (0 if refused), validity, flag, and hubs' distance from its fit's."""
    rows = []
    for result, (values, _), fit in zip(segmenter.segment_each(images), labels, fits, strict=True):
        if isinstance(result, ValueError):
            rows.append((0.0, False, True, np.nan))
        else:
            mask, truth = result.mask, values > 0
            valid = not find_faults(result.world_point, segmenter.lattice_)
            dice = 2 * np.sum(mask & truth) / (mask.sum() + truth.sum())
            gap = np.linalg.norm((result.point - fit)[:, :3], axis=1).mean()
            rows.append((dice, valid, bool(result.doubts), gap))
    return rows


def main() -> None:
    """Train on each fold's complement and on ten cases of it, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--folds", type=int, nargs="+", default=range(5))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    names = sorted(path.name for path in options.data.glob("labels/hippocampus_*.nii.gz"))
    folds = np.array([(int(name[12:15]) + 1) // 2 % 5 for name in names])

    def read(kind: str, indices: np.ndarray) -> list:
        return [io.load(options.data / kind / names[index]) for index in indices]

    print(
        "| training cases | images | model | cases | mean Dice | least | valid | flagged | hubs |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    for size in ("all", "10"):
        results = defaultdict(list)
        for fold in options.folds:
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if size != "all":
                train = np.random.default_rng(fold).choice(train, int(size), replace=False)
            if not (path := options.work / f"fold{fold}_{size}.npz").exists():
                segmenter = MRepSegmenter(label="1+2", n_jobs=options.jobs)
                io.save(segmenter.fit(read("images", train), read("labels", train)), path)
            segmenter = io.load(path).set_params(n_jobs=options.jobs)
            clean, labels = read("images", test), read("labels", test)
            fits = MRepFitter(label="1+2", template=segmenter.template_).fit_transform(labels)
            for kind, images in {"clean": clean, "noisy": list(map(noisy, clean, test))}.items():
                for name, variant in VARIANTS.items():
                    segmenter.set_params(**variant)
                    results[kind, name] += measure(segmenter, images, labels, fits)
        for (kind, name), rows in results.items():
            dice, valid, flagged, gaps = np.transpose(rows)
            figures = f"{dice.mean():.3f} | {dice.min():.3f} | {valid.sum():g} | {flagged.sum():g}"
            figures += f" | {np.nanmean(gaps):.2f} mm"
            print(f"| {size} | {kind} | {name} | {len(rows)} | {figures} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
