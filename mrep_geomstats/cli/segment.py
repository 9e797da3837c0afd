"""``mrep train`` and ``mrep segment``."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mrep_geomstats.cli import _common


def add_parsers(subparsers: Any) -> None:
    """Add both commands."""
    about = "Learn an object's shape and appearance from images and their label maps."
    train = subparsers.add_parser("train", help=about, description=about)
    train.add_argument(
        "images",
        type=Path,
        metavar="IMAGES",
        help="a folder of images (NIfTI, MGZ, NRRD), or a CSV table with a path column",
    )
    train.add_argument(
        "labels", type=Path, metavar="LABELS", help="the same of label maps, named as the images"
    )
    _common.add_out(train, "segmenter.npz", "the trained file")
    train.add_argument(
        "--label", action="append", metavar="L", help="the object's value, or a union, such as 1+2"
    )
    train.add_argument("--lattice", metavar="RxC", help="as in analyze (default: 3x8)")
    train.add_argument(
        "--template",
        type=Path,
        metavar="FILE",
        help="an earlier study's cohort.npz, for the segmentations to correspond to",
    )
    train.add_argument(
        "--steps",
        type=_common.positive,
        metavar="N",
        help="training steps of the image term (default: 100 a case, up to 3300)",
    )
    _common.add_jobs(train)
    train.set_defaults(run=_train)

    about = "Find the object in new images, as a mask and an m-rep."
    segment = subparsers.add_parser("segment", help=about, description=about)
    segment.add_argument("file", type=Path, metavar="FILE", help="what mrep train wrote")
    segment.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="an image, a folder of them, or a CSV table with a path column and optional name, "
        "point_x, point_y and point_z columns",
    )
    _common.add_out(segment, "mrep_segmented")
    segment.add_argument(
        "--point",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="any point of the object, in RAS millimetres (default: search the image)",
    )
    _common.add_jobs(segment)
    segment.set_defaults(run=_segment)


def _warn(doubts: Mapping[str, str]) -> None:
    for name, doubt in doubts.items():
        print(f"mrep: {name} is doubtful: {doubt}", file=sys.stderr)


def _train(options: argparse.Namespace) -> int:
    from mrep_geomstats.study.segment_training import train

    advice = "A segmenter finds one object. For a union of labels, write 1+2."
    label, inputs = _common.single(options.label, advice), [options.images, options.labels]
    with _common.keeping(options, options.out, inputs, label), _common.running(options) as running:
        segmenter, cohort, failures, doubts = train(
            options.images,
            options.labels,
            options.out,
            label=label,
            lattice=options.lattice,
            template=options.template,
            n_steps=options.steps,
            **running,
        )
    _warn(doubts)
    lines = [
        f"Trained on {len(cohort)} cases: a {cohort.lattice} lattice, "
        f"{len(segmenter.prior_.modes)} modes.",
        f"Segmenter: {options.out}",
    ]
    return _common.finish(lines, failures)


def _segment(options: argparse.Namespace) -> int:
    from mrep_geomstats.study.segmenting import segment

    with _common.running(options) as running:
        found = segment(options.file, options.inputs, options.out, point=options.point, **running)
    _warn(found.doubts)
    lines = [
        f"Segmented {len(found.cohort)} image(s), of which {len(found.doubts)} doubtful.",
        f"M-reps, for mrep analyze: {options.out / 'cohort.npz'}",
        f"Report: {options.out / 'report.html'}",
    ]
    return _common.finish(lines, found.failures)
