"""Imports point down the package's layers, and the lowest two could move into geomstats."""

import ast
import sys
from pathlib import Path

import pytest

import mrep_geomstats

ROOT = Path(mrep_geomstats.__file__).parent
LAYERS = [
    ["geometry"],
    ["learning"],
    ["surface"],
    ["fitting", "segmentation", "tracts"],
    ["io", "visualization", "datasets"],
    ["study"],
    ["cli"],
]
LEVEL = {package: level for level, layer in enumerate(LAYERS) for package in layer}
UPSTREAM = {"geomstats", "autograd", "numpy", "scipy", "sklearn", "joblib", "mrep_geomstats"}


def imports(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, (start + alias.name).split(".")) for alias in node.names)


@pytest.mark.parametrize(
    "package", [path.parent.name for path in sorted(ROOT.glob("*/__init__.py"))]
)
def test_imports_never_point_up(package):
    own = [(file, name[1]) for file, name in imports(package) if name[0] == "mrep_geomstats"]
    assert not [(file, other) for file, other in own if LEVEL.get(other, 0) > LEVEL[package]]


@pytest.mark.parametrize("package", ["geometry", "learning"])
def test_the_lowest_layers_need_only_what_geomstats_does(package):
    assert {name[0] for _, name in imports(package)} - sys.stdlib_module_names <= UPSTREAM
