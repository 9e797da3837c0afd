"""SlicerSALT's s-reps: a ``header.xml`` that names three ``.vtp`` files of spokes."""

from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.meshes import tagged_space
from mrep_geomstats.io.polydata import read_polydata
from mrep_geomstats.io.skeletal_text import LARGEST, faults_of, read_bytes
from mrep_geomstats.io.skeletal_vtk import encode_cells
from mrep_geomstats.surface import as_lattice

SIDES = "up", "down", "crest"


def model_name(path: PathLike) -> str:
    """Name a model for its file or, if that is just ``header.xml``, for its folder."""
    if Path(path).name.lower() == "header.xml":
        return Path(path).resolve().parent.name or "header"
    return split_name(path)[0]


def is_header(path: Path) -> bool:
    """Tell an s-rep's header, even a broken one, from any other XML file."""
    if path.name.lower() == "header.xml" or not path.is_file():
        return True
    with path.open("rb") as file:
        return b"<s-rep" in file.read(1024)


def _locate(folder: Path, name: str) -> Path:
    """Find a file of spokes. The name may carry a stale folder, even one that still exists."""
    given = PureWindowsPath(name)  # which splits at either kind of slash
    places = [folder / given.name, folder / given.as_posix()]
    inside = not given.anchor and ".." not in given.parts
    return next(filter(Path.is_file, places[::-1] if inside else places), places[0])


def _read_spokes(path: Path, count: int) -> NDArray:
    polydata = read_polydata(path)
    from vtkmodules.util.numpy_support import vtk_to_numpy

    if (found := polydata.GetNumberOfPoints()) != count:
        raise ValueError(f"{path.name} has {found} points, and nRows and nCols ask for {count}")
    columns = [vtk_to_numpy(polydata.GetPoints().GetData())]
    for key, shape in ("spokeLength", (count,)), ("spokeDirection", (count, 3)):
        array = polydata.GetPointData().GetArray(key)
        if array is None or vtk_to_numpy(array).shape != shape:
            raise ValueError(f"{path.name} has no point array {key} of shape {shape}")
        columns.append(vtk_to_numpy(array))
    spokes = np.column_stack(columns).astype(float)
    lengths = np.linalg.norm(spokes[:, 4:].clip(-2, 2), axis=1)
    usable = (
        (np.abs(spokes) < LARGEST).all(axis=1) & (spokes[:, 3] > 0) & (np.abs(lengths - 1) < 0.1)
    )
    if not usable.all():
        raise ValueError(
            f"{path.name}, point {usable.argmin()}: a spoke needs finite numbers, a positive "
            "spokeLength and a spokeDirection of unit length"
        )
    spokes[:, 4:] /= lengths[:, None]
    return spokes * [-1, -1, 1, 1, -1, -1, 1] if tagged_space(path, polydata) == "lps" else spokes


def read_salt(path: PathLike) -> Cohort:
    """Read an s-rep of SlicerSALT. It needs the ``vtk`` package.

    Parameters
    ----------
    path : path
        The header.

    Returns
    -------
    cohort : Cohort
        One case, with `sreps`. Its crest spokes start where the file has them.

    Raises
    ------
    ValueError
        With the line, the element or the file at fault.
    """
    path = Path(path)
    content = read_bytes(path)
    with faults_of(path):
        try:
            root = ElementTree.fromstring(content)
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(f"not XML: {error}") from error

        def text(tag: str) -> str:
            if not (found := root.findtext(tag, "").strip()):
                raise ValueError(f"<{tag}> is missing or empty")
            return found

        lattice = as_lattice(f"{text('nRows')}x{text('nCols')}")
        counts = lattice.n_atoms, lattice.n_atoms, len(lattice.rim)
        paths = [_locate(path.parent, text(f"{side}Spoke")) for side in SIDES]
        spokes = np.concatenate(list(map(_read_spokes, paths, counts)))
        return Cohort.from_sreps([model_name(path)], lattice, [spokes])


def _element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend([_element(*child) for child in content.items()])
    else:
        element.text = str(content)
    return element


def encode_salt(case: Cohort, name: str) -> dict[str, bytes]:
    """Return, by name, the files of a cohort's first case, which has one figure."""
    (figure,), (spokes,) = case.layout.figures, case.layout.spokes(case.world_spokes())
    lattice, stem = figure.lattice, split_name(name)[0]
    names = [f"{side}.vtp" if stem.lower() == "header" else f"{stem}.{side}.vtp" for side in SIDES]
    loop = np.arange(len(lattice.rim) + 1) % len(lattice.rim)
    cells = {"polygons": lattice.quads}, {"polygons": lattice.quads}, {"lines": loop[None]}
    files, sides = {}, np.split(spokes, [lattice.n_atoms, 2 * lattice.n_atoms])
    for file, side, joints in zip(names, sides, cells, strict=True):
        arrays = {"spokeLength": side[:, 3], "spokeDirection": side[:, 4:]}
        files[file] = encode_cells(".vtp", side[:, :3], arrays, **joints)

    header = {"nRows": lattice.n_rows, "nCols": lattice.n_columns, "meshType": "Quad"}
    header |= {"color": {"red": 0, "green": 0.5, "blue": 0}, "isMean": False, "meanStatPath": ""}
    header |= {f"{side}Spoke": file for side, file in zip(SIDES, names, strict=True)}
    root = _element("s-rep", header)
    ElementTree.indent(root)
    return files | {name: ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"}
