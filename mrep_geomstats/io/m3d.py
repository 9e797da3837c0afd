"""Pablo's ``.m3d`` files, with classic atoms or s-rep atoms, and any number of figures."""

import copy
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from mrep_geomstats.geometry import atoms_from_frame, frame_from_atoms
from mrep_geomstats.io.cohort import Cohort
from mrep_geomstats.io.files import PathLike, split_name
from mrep_geomstats.io.m3d_syntax import Block, lines_of, parse
from mrep_geomstats.io.skeletal_text import LARGEST, faults_of, read_bytes
from mrep_geomstats.surface import Lattice, as_lattice
from mrep_geomstats.surface.layout import Figure, Layout
from mrep_geomstats.surface.mesh import unit
from mrep_geomstats.surface.spokes import atoms_from_spokes, spokes_from_atoms

MAX_FIGURES = 256
_QUATERNION = "qx", "qy", "qz", "qw"
_CLASSIC_KEYS = {"r", "theta", "elongation", *_QUATERNION}


def _keys(lattice: Lattice) -> list[str]:
    return [f"primitive[{row}][{column}]" for row, column in np.ndindex(*lattice)]


def _direction(block: Block, keys: tuple[str, ...]) -> NDArray:
    vector = np.array([block.number(key) for key in keys])
    if not 0.9 < np.linalg.norm(vector) < 1.1:
        raise block.fault(keys[0], f"with {', '.join(keys[1:])} is not of unit length")
    return unit(vector)


def _spoke(atom: Block, k: int) -> NDArray:
    direction = _direction(atom, (f"ux[{k}]", f"uy[{k}]", f"uz[{k}]"))
    return np.r_[*map(atom.number, "xyz"), atom.number(f"r[{k}]", least=1 / LARGEST), direction]


def _read_figure(block: Block) -> tuple[Lattice, NDArray, bool]:
    """Return a figure's lattice, its spokes, and whether its atoms are classic ones."""
    if block.text("type", "QuadFigure") != "QuadFigure":
        raise block.fault("type", f"is {block['type'][:40]!r}, and only a QuadFigure can be read")
    size = block.count("numRows"), block.count("numColumns")
    try:
        lattice = as_lattice(size)
    except ValueError as error:
        raise block.fault("numRows", f"and numColumns are unusable. {str(error)[:-1]}") from None
    keys = _keys(lattice)
    if extra := sorted({key for key in block if key.startswith("primitive[")} - set(keys)):
        raise block.fault(extra[0], f"lies outside the {lattice} lattice")
    atoms = [block.block(key) for key in keys]
    rim = [atoms[index] for index in lattice.rim]
    if "ux[0]" in atoms[0] or "r[0]" in atoms[0]:
        sides = enumerate((atoms, atoms, rim))
        return lattice, np.array([_spoke(atom, k) for k, side in sides for atom in side]), False

    turns = Rotation.from_quat([_direction(atom, _QUATERNION) for atom in atoms]).as_matrix()
    model = atoms_from_frame(
        np.array([[atom.number(key) for key in "xyz"] for atom in atoms]),
        np.array([atom.number("r", least=1 / LARGEST) for atom in atoms]),
        turns[..., [0, 2, 1]] * [1, 1, -1],
        np.radians([atom.number("theta") for atom in atoms]),
    )
    spokes = spokes_from_atoms(model, lattice)
    spokes[2 * len(atoms) :, 3] *= [atom.number("elongation", "1", 1 / LARGEST) for atom in rim]
    return lattice, spokes, True


def _read_parents(model: Block, n_figures: int) -> dict[int, int | None]:
    """Return the parent of each figure that ``figureTrees`` names."""
    parents: dict[int, int | None] = {}
    nodes: list[tuple[Block, int | None]] = []
    if "figureTrees" in model:
        nodes.append((model.block("figureTrees"), None))
    for node, parent in nodes:  # grows while it is read
        for child in node.values():
            if isinstance(child, Block) and "figureId" in child:
                index = child.count("figureId")
                if index >= n_figures or index in parents:
                    raise child.fault("figureId", "names no figure, or one that is named already")
                parents[index] = parent
                nodes.append((child, index))
    return parents


def _world_map(model: Any) -> tuple[NDArray, NDArray]:
    """Return the factor and the offset that take each column of a spoke to the world."""
    if "world" not in model:
        return np.ones(7), np.zeros(7)
    world = model.block("world")
    origin, bound, spacing = (
        np.array([world.block(key).number(axis) for axis in "xyz"])
        for key in ("origin", "bound", "spacing")
    )
    if (side := np.abs(bound - origin).max()) < 1 / LARGEST:
        raise world.fault("bound", "equals the origin")
    signs = np.where(spacing < 0, -1.0, 1.0)
    return np.r_[side * signs, side, signs], np.r_[origin, np.zeros(4)]


def read_m3d(path: PathLike, world: bool = True) -> Cohort:
    """Read a Pablo model.

    Parameters
    ----------
    path : path
        A file of at most 16 MiB and 256 figures.
    world : bool
        Whether to apply the file's map from Pablo's unit cube to the world, if it has one.

    Returns
    -------
    cohort : Cohort
        One case. A file with s-rep atoms gives `sreps` as well as the nearest m-rep.

    Raises
    ------
    ValueError
        With the line and the key at fault.
    """
    text = read_bytes(Path(path)).decode("utf-8-sig", errors="replace")
    with faults_of(Path(path)):
        tree = parse(text)
        model = tree.block("model")
        listed = [key for key in model if re.fullmatch(r"figure\[\d+\]", key)]
        count = model.count("figureCount", str(len(listed)))
        if not max(1, len(listed)) <= count <= MAX_FIGURES:
            cause = f"is {count} for {len(listed)} figure(s); from 1 to {MAX_FIGURES} can be read"
            raise model.fault("figureCount", cause)
        blocks = [model.block(f"figure[{index}]") for index in range(count)]
        lattices, spokes, classic = zip(*map(_read_figure, blocks), strict=True)
        names = [block.text("name", "") for block in blocks]
        names = names if all(names) and len(set(names)) == count else list(map(str, range(count)))
        parents, figures = _read_parents(model, count), []
        for index, block in enumerate(blocks):
            parent, cut = parents.get(index), not block.count("positiveSpace", "1")
            if cut and parent is None:
                raise block.fault("positiveSpace", "is 0, but the figure has no parent to indent")
            hinge = None if parent is None else names[parent]
            figures.append(Figure(names[index], lattices[index], hinge, cut))
        if not world:
            model.pop("world", None)
        factor, offset = _world_map(model)
        srep = factor * np.concatenate(spokes) + offset
        cohort = Cohort.from_sreps([split_name(path)[0]], Layout(figures).simplest(), [srep])
    cohort = cohort.as_mreps(keep_crest=True) if all(classic) else cohort
    cohort.settings = tree
    return cohort


def _classic_atoms(spokes: NDArray, lattice: Lattice) -> list[dict[str, Any]]:
    model, crest = atoms_from_spokes(spokes, lattice), spokes[2 * lattice.n_atoms :]
    hubs, radii, frames, _ = frame_from_atoms(model)
    bisectors, normals = frames[..., 0], frames[..., 2]
    bisectors[lattice.rim] = crest[:, 4:]
    turns = Rotation.from_matrix(np.stack([bisectors, -normals, np.cross(normals, bisectors)], -1))
    angles = np.arctan2(np.vecdot(model[:, 4:7], normals), np.vecdot(model[:, 4:7], bisectors))
    rows = np.c_[hubs, radii, turns.as_quat(), np.degrees(angles)].tolist()
    atoms = [dict(zip((*"xyzr", *_QUATERNION, "theta"), row, strict=True)) for row in rows]
    for index, length in zip(lattice.rim, crest[:, 3], strict=True):
        atoms[index]["elongation"] = float(length / radii[index])
    return atoms


def _srep_atoms(spokes: NDArray, lattice: Lattice) -> list[dict[str, Any]]:
    hubs = atoms_from_spokes(spokes, lattice)[:, :3].tolist()
    atoms = [dict(zip("xyz", hub, strict=True)) for hub in hubs]
    everyone, rows = range(lattice.n_atoms), iter(spokes[:, 3:].tolist())
    for k, owners in enumerate((everyone, everyone, lattice.rim)):
        keys = f"r[{k}]", f"ux[{k}]", f"uy[{k}]", f"uz[{k}]"
        for index in owners:
            atoms[index].update(zip(keys, next(rows), strict=True))
    return atoms


def _tree(layout: Layout, index: int) -> dict[str, Any]:
    figure = layout.figures[index]
    children = [i for i, other in enumerate(layout.figures) if other.parent == figure.name]
    return {
        "attachmentMode": 0 if figure.parent is None else 1 + figure.indentation,
        "blendAmount": 0,
        "blendExtent": 0,
        "childCount": len(children),
        "figureId": index,
        "linkCount": 0,
        **{f"child[{k}]": _tree(layout, child) for k, child in enumerate(children)},
    }


def _new_settings(name: str, layout: Layout) -> dict[str, Any]:
    def value(text: str) -> str:
        return re.sub(r"[;{}\r\n]", "_", text) or "default"

    roots = [members[0] for members in layout.objects.values()]
    trees = {f"tree[{k}]": _tree(layout, root) for k, root in enumerate(roots)}
    model = {"figureCount": len(layout.figures), "name": value(name)}
    model["figureTrees"] = {"count": len(roots), **trees}
    for index, figure in enumerate(layout.figures):
        model[f"figure[{index}]"] = {
            "name": value(figure.name),
            "numColumns": figure.lattice.n_columns,
            "numLandmarks": 0,
            "numRows": figure.lattice.n_rows,
            "positivePolarity": 1,
            "positiveSpace": int(not figure.indentation),
            "smoothness": 50,
            "type": "QuadFigure",
            "color": {"blue": 0, "green": 0.5, "red": 0},
        }
    return {"model": model}


def encode_m3d(case: Cohort) -> bytes:
    """Return the content of the file of a cohort's first case.

    An s-rep gets s-rep atoms, and an m-rep classic ones. A case that was read from such a file
    keeps that file's other entries, its map to the world among them.
    """
    layout, classic = case.layout, case.world_sreps is None
    tree = copy.deepcopy(case.settings) or _new_settings(case.names[0], layout)
    factor, offset = _world_map(tree["model"])
    for index, spokes in enumerate(layout.spokes(case.world_spokes())):
        block, lattice = tree["model"][f"figure[{index}]"], layout.figures[index].lattice
        spokes = (spokes - offset) / factor
        atoms = (_classic_atoms if classic else _srep_atoms)(spokes, lattice)
        # Pablo gives inner atoms a third direction too, which is no spoke.
        spare = frame_from_atoms(atoms_from_spokes(spokes, lattice))[2][..., 0].tolist()
        for number, (key, atom) in enumerate(zip(_keys(lattice), atoms, strict=True)):
            kind = "EndPrimitive" if number in lattice.rim else "StandardPrimitive"
            third = {} if classic else zip(("ux[2]", "uy[2]", "uz[2]"), spare[number], strict=True)
            kept = {
                name: value
                for name, value in block.get(key, {}).items()
                if not (re.match(r"(r|u[xyz])\[", name) if classic else name in _CLASSIC_KEYS)
            }
            block[key] = {"selected": 1, **dict(third), **kept, "type": kind, **atom}
    return "".join(lines_of(tree)).encode(errors="replace")
