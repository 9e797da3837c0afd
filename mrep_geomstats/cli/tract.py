"""``mrep tract``."""

import argparse
from pathlib import Path
from typing import Any

from mrep_geomstats.cli import _common

_PASSED = "order frame space array check step origin match group reference covariates paired"


def add_parsers(subparsers: Any) -> None:
    """Add the command."""
    about = "Average diffusion tensors along a fibre tract, and compare groups along it."
    parser = subparsers.add_parser("tract", help=about, description=about)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="TRACT",
        help="one subject's bundle (TRK, TCK, VTK, VTP), a folder of them, or a CSV table with a "
        "path column and optional name and tensors columns",
    )
    _common.add_out(parser, "mrep_tract")
    files = parser.add_argument_group("reading").add_argument
    files(
        "--tensors",
        action="append",
        type=Path,
        metavar="VOLUME",
        help="NIfTI, NRRD, or one of FSL's L1 to V3 files (default: the bundle's own tensors)",
    )
    files(
        "--order",
        choices=["fsl", "mrtrix", "lower"],
        help="order of the six components, if the volume does not state it",
    )
    files(
        "--frame",
        choices=["world", "lps", "voxel", "fsl", "header"],
        help="axes of the tensors (default: a NRRD header's; fsl, world and voxel for the three "
        "orders; the points' for a bundle's own)",
    )
    files(
        "--space",
        choices=["ras", "lps"],
        help="space of the fibres (default: that of 3D Slicer's tag, or else ras)",
    )
    files("--array", metavar="NAME", help="which of a VTK file's tensors (default: tensor1)")
    files(
        "--no-check",
        dest="check",
        action="store_false",
        help="accept fibres that miss the tensors or do not follow their directions",
    )
    method = parser.add_argument_group("statistics").add_argument
    method(
        "--step", type=float, default=1.0, metavar="MM", help="between cross-sections (default: 1)"
    )
    method(
        "--origin",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="a point, in RAS, in the cross-section of arc length 0 (default: the middle)",
    )
    method(
        "--match",
        choices=["auto", "position", "shape"],
        default="auto",
        help="how subjects get one arc length: by position if they are registered (default: auto)",
    )
    _common.add_question(method)
    _common.add_jobs(parser)
    parser.set_defaults(run=_tract)


def _tract(options: argparse.Namespace) -> int:
    from mrep_geomstats.study.tract_report import tract_summary
    from mrep_geomstats.study.tracts import analyze_tracts

    settings = {key: getattr(options, key) for key in _PASSED.split()}
    advice = (
        "--tensors is one volume for all. Give each bundle its own in a table's tensors column."
    )
    settings["tensors"] = tensors = _common.single(options.tensors, advice)
    kept = _common.keeping(options, options.out / "report.html", options.inputs, tensors)
    with kept, _common.running(options) as running:
        analysis = analyze_tracts(options.inputs, options.out, **settings, **running)
    failures = analysis.failures | (
        {"the group test": analysis.untested} if analysis.untested else {}
    )
    return _common.finish(
        [*tract_summary(analysis), f"Report: {options.out / 'report.html'}"], failures
    )
