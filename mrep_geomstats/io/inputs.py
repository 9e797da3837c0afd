"""From files, folders and tables to a list of named cases."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mrep_geomstats.fitting.labels import Label, label_name, parse_label
from mrep_geomstats.io.files import PathLike, as_paths, split_name
from mrep_geomstats.io.formats import SEGMENTATION_ENDINGS, SKELETAL_ENDINGS
from mrep_geomstats.io.output import RECORDS, OutputFolder
from mrep_geomstats.io.salt import model_name
from mrep_geomstats.io.tables import TABLE_ENDINGS, read_table

# Other tools' images and meshes. In a folder they are cases that fail, so that none goes missing.
_UNREADABLE = ".mha", ".mhd", ".hdr", ".mnc", ".gipl", ".off", ".gii", ".byu"
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
    **dict.fromkeys(["", "auto"]),
}


@dataclass(frozen=True)
class Case:
    """One input file, and what its row in a table says of it.

    Attributes
    ----------
    name : str
        Unique in the study.
    path : Path
        The file, which may not exist.
    label : tuple of int or None
        The table's ``label``.
    mirror : bool or None
        The table's ``mirror``.
    cells : dict of str
        The whole row, by lower-case heading.
    """

    name: str
    path: Path
    label: tuple[int, ...] | None = None
    mirror: bool | None = None
    cells: dict[str, str] = field(default_factory=dict)


def file_name(name: str) -> str:
    """Spell a case's name so that any file system takes it, and it stays in its folder."""
    safe = re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|]', "_", name)
    return safe.encode(errors="replace")[:200].decode(errors="ignore")


def _key(name: str) -> str:
    """Spell names alike if some file system would confuse their files."""
    return unicodedata.normalize("NFC", file_name(name)).casefold()


def _walk(
    folder: Path, endings: Sequence[str], seen: set[Path], outputs: Sequence[OutputFolder] = ()
) -> Iterator[Path]:
    """List files at any depth, less hidden ones and, below the top, earlier runs' results."""
    top = not seen
    seen.add(folder.resolve())
    outputs = [*outputs, OutputFolder(folder)] if (folder / RECORDS).exists() else outputs
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _walk(path, endings, seen, outputs)
        elif split_name(path)[1] in endings and (
            top or not any(out.is_ours(path.relative_to(out.path).as_posix()) for out in outputs)
        ):
            yield path


def _files_in(folder: Path, endings: Sequence[str]) -> list[Path]:
    """List a folder's cases. An unreadable one is left out only if a readable copy is beside it."""
    files = list(_walk(folder, (*endings, *_UNREADABLE * (".nii" in endings)), set()))
    stems = {file: (file.parent, split_name(file)[0]) for file in files}
    readable = {stems[file] for file in files if split_name(file)[1] in endings}
    return [x for x in files if split_name(x)[1] in endings or stems[x] not in readable]


def locate(folder: Path, cell: str) -> Path:
    """Find a table's file, which may be spelt for another system."""
    text = cell.replace("\\", "/")
    spellings = [cell, text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    paths = [folder / os.path.expanduser(spelling) for spelling in spellings]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[1])


def read_mirror(cells: Mapping[str, str]) -> bool | None:
    """Read whether a row asks for its case to be mirrored."""
    if (answer := cells.get("mirror", "").casefold()) not in _ANSWERS:
        raise ValueError(f"mirror must be yes, no or empty, got {cells['mirror']!r}")
    return _ANSWERS[answer]


def _read_label(cells: Mapping[str, str], needed: bool) -> tuple[int, ...] | None:
    try:
        return parse_label(cells.get("label") or None)
    except ValueError as error:
        if needed:
            raise ValueError(f"{error}. If the column holds no voxel values, rename it") from error
        return None


def _rows(table: Path, keys: Sequence[str], labels: bool) -> Iterator[Case]:
    for line, cells in read_table(table, keys):
        try:
            if not any(map(cells.get, keys)):
                raise ValueError(f"the {' or '.join(keys)} is empty")
            mirror, label = read_mirror(cells), _read_label(cells, needed=labels)
        except ValueError as error:
            raise ValueError(f"{table.name}, line {line}: {error}.") from error
        path = locate(table.parent, cells.get("path", ""))
        yield Case(cells.get("name", ""), path, label, mirror, cells)


def name_cases(cases: list[Case]) -> list[Case]:
    """Name cases for their files, adding what tells those apart that would share a name."""
    names = [case.name or model_name(case.path) for case in cases]
    sharing: dict[str, list[int]] = {}
    for index, case in enumerate(cases):
        if not case.name:
            sharing.setdefault(_key(names[index]), []).append(index)
    for group in sharing.values():
        paths = [Path(os.path.abspath(cases[index].path)) for index in group]  # noqa: PTH100
        folders = [path.parent.parts for path in paths]
        common = set.intersection(*(set(enumerate(parts)) for parts in folders))
        several_labels = len({cases[index].label for index in group}) > 1
        for index, parts, path in zip(group, folders, paths, strict=True):
            words = [part for depth, part in enumerate(parts) if (depth, part) not in common]
            twins = {other.name for other in paths if other.parent == path.parent}
            words.append(path.name.replace(".", "_") if len(twins) > 1 else names[index])
            if several_labels and (label := cases[index].label):
                words.append(label_name(label))
            names[index] = "_".join(words)
    counts = Counter(map(_key, names))
    if repeated := [name for name in names if counts[_key(name)] > 1]:
        raise ValueError(
            f"Two cases are named {repeated[0]!r}. List each case once (a table stands for its "
            "files), or give each its own name in a table's name column."
        )
    # A file's name may hold bytes that are no text.
    names = [name.encode(errors="replace").decode() for name in names]
    return [replace(case, name=name) for case, name in zip(cases, names, strict=True)]


def check_labels(cases: Sequence[Case], label: Label) -> None:
    """Refuse a label that a table would override in every row: its column may mean a class."""
    own = {case.label for case in cases}
    if label is not None and None not in own and own != {parse_label(label)}:
        raise ValueError(
            f"The label {label} was asked for, but the table's label column gives every case a "
            "voxel value of its own. Leave the option out, or rename the column."
        )


def match_rows(
    tables: Iterable[PathLike], names: Sequence[str]
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Match the rows of tables to cases that are already fitted. No other file is opened.

    Parameters
    ----------
    tables : iterable of paths
        CSV tables with a ``name`` or a ``path`` column.
    names : sequence of str
        Names of the cases. A row may spell one in another case, or with its file's ending.
        Failing that, its file's name is tried.

    Returns
    -------
    rows : dict
        The cells of each case that has a row, by its name.
    unmatched : list of str
        Names of the other rows.
    """
    known, rows, unmatched = {_key(name): name for name in names}, {}, []
    for case in name_cases(
        [row for table in tables for row in _rows(Path(table), ("path", "name"), False)]
    ):
        stem, ending = split_name(case.name)
        spellings = [
            case.name,
            case.name.removeprefix("'"),
            *[stem] * (ending in SEGMENTATION_ENDINGS + SKELETAL_ENDINGS),
            f"{case.name}_{label_name(case.label)}",
            *[model_name(case.path)] * bool(case.cells.get("path")),
        ]
        name = next((known[key] for key in map(_key, spellings) if key in known), None)
        if name in rows:
            raise ValueError(f"Two rows stand for the case {name!r}.")
        if name is None:
            unmatched.append(case.name)
        else:
            rows[name] = case.cells
    return rows, unmatched


def find_cases(
    inputs: PathLike | Iterable[PathLike],
    endings: Sequence[str] = SEGMENTATION_ENDINGS,
    labels: bool = True,
) -> list[Case]:
    """List the cases that files, folders and tables stand for.

    A table has a ``path`` column, relative to itself, and may have ``name``, ``label`` and
    ``mirror`` columns. A folder stands for its files at any depth.

    Parameters
    ----------
    inputs : path or iterable of paths
        Files, folders and CSV tables.
    endings : sequence of str
        Endings of the files to take from folders.
    labels : bool
        Whether a ``label`` column must hold voxel values.

    Returns
    -------
    cases : list of Case
        Named for their files, less the endings. Files of one name get their folders' names too.
    """
    return name_cases(list_cases(inputs, endings, labels))


def list_cases(
    inputs: PathLike | Iterable[PathLike], endings: Sequence[str], labels: bool = True
) -> list[Case]:
    """Do as :func:`find_cases`, but leave the cases without a name if no table gives one."""
    cases: list[Case] = []
    for path in as_paths(inputs):
        if not path.exists():
            raise ValueError(f"There is no file or folder {path}.")
        if path.is_dir():
            found = [Case("", file) for file in _files_in(path, endings)]
            if not found:
                raise ValueError(f"{path} holds no file that ends in {', '.join(endings)}.")
            cases += found
        elif split_name(path)[1] in TABLE_ENDINGS:
            cases += _rows(path, ("path",), labels)
        elif not path.name.startswith("._"):
            cases.append(Case("", path))
    if not cases:
        raise ValueError("The input lists no case.")
    return cases
