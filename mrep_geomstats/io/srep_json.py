"""3D Slicer's ``.srep.json`` files, which hold one s-rep on a polar grid."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.skeletal_text import LARGEST, faults_of, read_bytes
from mrep_geomstats.surface.layout import Figure, Layout
from mrep_geomstats.surface.spokes import from_polar, lattice_for, lists_lattice, polar_of, to_polar

MAX_POINTS = 4000
_SIGNS = {"RAS": np.array([1, 1, 1]), "LPS": np.array([-1, -1, 1])}


def _at(document: Any, *keys: str | int) -> Any:
    for depth, key in enumerate(keys, start=1):
        try:
            document = document[key]
        except (LookupError, TypeError):
            raise ValueError(f"{_spelt(keys[:depth])} is missing") from None
    return document


def _spelt(keys: tuple[str | int, ...]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]


def _vector(document: Any, *keys: str | int) -> NDArray:
    system, value = _at(document, *keys, "CoordinateSystem"), _at(document, *keys, "Value")
    if system not in list(_SIGNS):
        raise ValueError(f"{_spelt(keys)}.CoordinateSystem must be LPS or RAS")
    numbers = isinstance(value, list) and all(type(x) is float and abs(x) < LARGEST for x in value)
    if not numbers or len(value) != 3:
        raise ValueError(f"{_spelt(keys)}.Value must be three finite numbers")
    return _SIGNS[system] * value


def _spoke(document: Any, line: int, step: int, side: str) -> NDArray:
    keys = "EllipticalSRep", "Skeleton", line, step, side
    hub, vector = _vector(document, *keys, "SkeletalPoint"), _vector(document, *keys, "Direction")
    if not (length := np.linalg.norm(vector)):
        raise ValueError(f"{_spelt(keys)}.Direction has length zero")
    return np.r_[hub, length, vector / length]


def _grid(document: Any) -> tuple[int, int]:
    lines, n_lines, steps = (
        _at(document, "EllipticalSRep", key) for key in ("Skeleton", "CrestPoints", "Steps")
    )
    if not isinstance(lines, list) or not lines or len(lines) != n_lines:
        raise ValueError("EllipticalSRep.Skeleton must have as many lines as CrestPoints")
    for index, line in enumerate(lines):
        if not isinstance(line, list) or not line or len(line) - 1 != steps:
            raise ValueError(f"EllipticalSRep.Skeleton[{index}] must have Steps + 1 points")
    if len(lines) * len(lines[0]) > MAX_POINTS:
        raise ValueError(f"EllipticalSRep.Skeleton is over the limit of {MAX_POINTS} points")
    return len(lines), len(lines[0])


def read_srep_json(path: PathLike) -> Cohort:
    """Read an s-rep of 3D Slicer.

    Parameters
    ----------
    path : path
        A file of at most 16 MiB and 4,000 skeletal points.

    Returns
    -------
    cohort : Cohort
        One case, in RAS. Its `sreps` stay on the polar grid, line by line, unless that only
        lists the atoms of a lattice.

    Raises
    ------
    ValueError
        With the line or the key at fault.
    """
    content = read_bytes(Path(path))
    with faults_of(Path(path)):
        try:
            document = json.loads(content, parse_int=float)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno}: not JSON ({error.msg})") from error
        except RecursionError:
            raise ValueError("line 1 on: it is nested too deeply") from None
        polar = _grid(document)
        places: list[Any] = [
            (*at, side) for side in ("UpSpoke", "DownSpoke") for at in np.ndindex(polar)
        ]
        places += [(line, polar[1] - 1, "CrestSpoke") for line in range(polar[0])]
        spokes = np.array([_spoke(document, *place) for place in places])
        lattice = lattice_for(spokes, polar)
        names = [split_name(path)[0]]
        if lists_lattice(spokes, polar, lattice):
            return Cohort.from_sreps(names, lattice, [from_polar(spokes, polar, lattice)])
        return Cohort.from_sreps(names, Layout([Figure("", lattice, polar=polar)]), [spokes])


def _entry(spoke: NDArray) -> dict[str, Any]:
    vectors = {"SkeletalPoint": spoke[:3], "Direction": spoke[3] * spoke[4:]}
    return {
        key: {"CoordinateSystem": "LPS", "Value": (_SIGNS["LPS"] * vector).tolist()}
        for key, vector in vectors.items()
    }


def encode_srep_json(case: Cohort) -> bytes:
    """Return the content of the file of a cohort's first case, which has one figure."""
    (figure,), spokes = case.layout.figures, case.world_spokes()
    n_lines, n_steps = figure.polar or polar_of(figure.lattice)
    spokes = spokes if figure.polar else to_polar(spokes, figure.lattice)
    sides = spokes[:-n_lines].reshape(2, n_lines, n_steps, 7).transpose(1, 2, 0, 3)
    lines = [[{"UpSpoke": _entry(up), "DownSpoke": _entry(down)} for up, down in x] for x in sides]
    for line, crest in zip(lines, spokes[-n_lines:], strict=True):
        line[-1]["CrestSpoke"] = _entry(crest)
    srep = {"CrestPoints": n_lines, "Steps": n_steps - 1, "Skeleton": lines}
    return json.dumps({"EllipticalSRep": srep}, indent=1).encode()
