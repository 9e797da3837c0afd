"""``mrep analyze`` and ``mrep demo``."""

import argparse
import sys
from pathlib import Path
from typing import Any

from mrep_geomstats.cli import _common


def add_parsers(subparsers: Any) -> None:
    """Add both commands."""
    about = "Run the whole job offline, on simulated hippocampi."
    demo = subparsers.add_parser("demo", help=about, description=about)
    _common.add_out(demo, "mrep_demo")
    demo.add_argument(
        "--cases",
        type=_common.positive,
        default=86,
        metavar="N",
        help="shapes to draw (default: 86)",
    )
    _common.add_jobs(demo)
    demo.set_defaults(run=_demo)

    about = "Fit m-reps to segmentations, align them, and report their mean and modes."
    parser = subparsers.add_parser("analyze", help=about, description=about)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a label map (NIfTI, MGZ, NRRD), a mesh (PLY, STL, OBJ, VTK, VTP), a folder of "
        "them, or a CSV table with a path column and optional name, label and mirror columns; "
        "or, with no fitting, m-reps and s-reps (.m3d, header.xml, .srep.json), or an earlier "
        "run's cohort.npz, with or without a table",
    )
    _common.add_out(parser)
    parser.add_argument(
        "--label",
        action="append",
        metavar="L",
        help="the object's value, such as 17, or a union, such as 1+2; repeat it for a scene",
    )
    for kind, about in ("protrusion", "grows out of"), ("indentation", "is a hollow in"):
        parser.add_argument(
            f"--{kind}",
            action="append",
            nargs=2,
            default=[],
            metavar=("CHILD", "PARENT"),
            help=f"label CHILD {about} label PARENT, as a figure of its own; may be repeated",
        )
    parser.add_argument(
        "--lattice",
        metavar="RxC",
        help="atoms across by atoms along the object, or auto (default: 3x8); for a "
        "scene also one for each label, such as 3x8,3x4",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="E",
        help="mean of 1 - Dice that --lattice auto aims for (default: 0.06)",
    )
    parser.add_argument(
        "--template",
        type=Path,
        metavar="FILE",
        help="an earlier study's cohort.npz, for these cases to join",
    )
    parser.add_argument(
        "--mirror",
        choices=["auto", "never"],
        default="auto",
        help="whether mirror images of the other cases are recognised (default: auto)",
    )
    parser.add_argument("--keep-size", action="store_true", help="align without scaling")
    _common.add_question(parser.add_argument)
    _common.add_jobs(parser)
    parser.set_defaults(run=_analyze)


def _finish(analysis: Any, out: Path) -> int:
    from mrep_geomstats import study

    lines = [
        analysis.cohort.description,
        *study.summary(analysis),
        f"Report: {out / 'report.html'}",
    ]
    untested = analysis.findings.design.left_out if analysis.findings else {}
    for name, cause in untested.items():
        print(f"mrep: {name} is left out of the tests: {cause}", file=sys.stderr)
    return max(_common.finish(filter(None, lines), analysis.failures), int(bool(untested)))


def _demo(options: argparse.Namespace) -> int:
    from mrep_geomstats import study

    with _common.running(options) as running:
        return _finish(study.demo(options.out, options.cases, **running), options.out)


def _analyze(options: argparse.Namespace) -> int:
    from mrep_geomstats import study

    labels, hinges = options.label or [], [*options.protrusion, *options.indentation]
    if len(dict(hinges)) < len(hinges):
        raise ValueError("A figure can be hinged on one parent only.")
    if options.tolerance is not None and "auto" not in (options.lattice or "").lower():
        raise ValueError("--tolerance is what --lattice auto aims for: give that too.")
    kept = _common.keeping(options, options.out / "report.html", options.inputs, labels, hinges)
    with kept, _common.running(options) as running:
        analysis = study.analyze(
            options.inputs,
            options.out,
            label=labels[0] if len(labels) == 1 else None,
            scene=labels if len(labels) > 1 else (),
            protrusions=dict(options.protrusion),
            indentations=dict(options.indentation),
            lattice=options.lattice,
            tolerance=0.06 if options.tolerance is None else options.tolerance,
            template=options.template,
            mirror=options.mirror,
            scaling=not options.keep_size,
            group=options.group,
            reference=options.reference,
            covariates=options.covariates,
            paired=options.paired,
            **running,
        )
    return _finish(analysis, options.out)
