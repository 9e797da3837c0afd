"""``mrep morph``."""

import argparse
from pathlib import Path
from typing import Any

from mrep_geomstats.cli import _common


def add_parsers(subparsers: Any) -> None:
    """Add the command."""
    about = "Deform one solid into another, along a geodesic that never intersects itself."
    parser = subparsers.add_parser("morph", help=about, description=about)
    parser.add_argument(
        "a",
        type=Path,
        metavar="A",
        help="an m-rep, a tetrahedral mesh (VTU, VTK), or a closed or flat triangle mesh "
        "(PLY, STL, OBJ, VTK, VTP)",
    )
    parser.add_argument(
        "b", type=Path, metavar="B", help="the same, on the same lattice or connectivity"
    )
    _common.add_out(parser, "mrep_morph")
    parser.add_argument(
        "--cases",
        nargs=2,
        metavar="NAME",
        help="the case to take from A and from B, if they are whole cohorts",
    )
    parser.add_argument(
        "--frames",
        type=_common.positive,
        default=41,
        metavar="N",
        help="frames to write, with both ends (default: %(default)s)",
    )
    parser.add_argument("--align", action="store_true", help="move B rigidly onto A first")
    parser.add_argument(
        "--subdivisions",
        type=int,
        choices=[1, 2, 3],
        default=2,
        help="how finely m-reps are meshed (default: %(default)s)",
    )
    parser.set_defaults(run=_morph)


def _morph(options: argparse.Namespace) -> int:
    from mrep_geomstats.study.morphing import morph

    ends = [options.a, options.b]
    with _common.keeping(options, options.out / "report.html", ends, options.cases):
        result = morph(
            options.a,
            options.b,
            options.out,
            cases=options.cases,
            n_frames=options.frames,
            align=options.align,
            subdivisions=options.subdivisions,
        )
    lines = [result.notice, *result.summary(), f"Report: {options.out / 'report.html'}"]
    return _common.finish(filter(None, lines), {})
