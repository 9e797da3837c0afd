"""``mrep convert``."""

import argparse
from pathlib import Path
from typing import Any

from mrep_geomstats.cli import _common


def add_parsers(subparsers: Any) -> None:
    """Add the command."""
    about = "Convert a skeletal model between Pablo, SlicerSALT, VTK and this package's files."
    parser = subparsers.add_parser("convert", help=about, description=about)
    parser.add_argument(
        "source",
        type=Path,
        metavar="A",
        help="a .m3d, header.xml, .srep.json or cohort.npz file, or a model.npz for its mean",
    )
    parser.add_argument(
        "target",
        type=Path,
        metavar="B",
        help="a .m3d, .xml, .srep.json, .npz, .vtk, .vtp or .ply file; with {name} in it, one "
        "for each case",
    )
    parser.add_argument("--case", metavar="NAME", help="the one case to take from a cohort")
    parser.add_argument("--mreps", action="store_true", help="give unequal spokes one radius")
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    parser.set_defaults(run=_convert)


def _convert(options: argparse.Namespace) -> int:
    from mrep_geomstats.study.conversion import convert

    files, losses = convert(
        options.source,
        options.target,
        case=options.case,
        mreps=options.mreps,
        overwrite=options.force,
    )
    return _common.finish([*losses, *(f"Wrote {path}" for path in files)], {})
