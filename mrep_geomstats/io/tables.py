"""Tables, read as people save them and written so that text stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrep_geomstats.io.files import PathLike, check_size

TABLE_ENDINGS = (".csv", ".tsv")
MAX_BYTES = 2**26

_MISSING = {
    "",
    "-",
    "\u2013",
    "\u2014",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "null",
}


class Row(NamedTuple):
    """A row of a table: its line in the file, and its cells by lower-case heading."""

    line: int
    cells: dict[str, str]


def heading(text: str) -> str:
    """Spell a column's name as :func:`read_table` does."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def is_missing(cell: str) -> bool:
    """Tell whether a cell is empty, or says that it has no value, as NA does."""
    return heading(cell) in _MISSING


def _as_number(cell: str, mark: str) -> float | None:
    """Read a cell with this decimal mark. The other mark, or a space, may separate thousands."""
    text, between = cell.replace("\u2212", "-"), rf"[{',' if mark == '.' else '.'}\s'\u2019]"
    whole = rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+|\d+"
    if not re.fullmatch(
        rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?", text
    ):
        return None
    number = float(re.sub(between, "", text).replace(mark, "."))
    return number if math.isfinite(number) else None


def read_numbers(cells: Mapping[str, str], column: str) -> list[float] | None:
    """Read a column of numbers, written with decimal points or with decimal commas.

    Parameters
    ----------
    cells : mapping of str to str
        The cells, by the name of their row.
    column : str
        Its heading, for messages.

    Returns
    -------
    numbers : list of float, or None
        None if most cells are text.

    Raises
    ------
    ValueError
        If a few cells are text, or if a cell such as 1,234 can be read in two ways.
    """
    readings = {
        name: {mark: x for mark in ".," if (x := _as_number(cell, mark)) is not None}
        for name, cell in cells.items()
    }
    if texts := [name for name, ways in readings.items() if not ways]:
        if 2 * len(texts) > len(cells):
            return None
        raise ValueError(
            f"The {column!r} of {texts[0]} is {cells[texts[0]]!r}, among numbers. Write a number, "
            "or leave the cell empty."
        )
    marks = {next(iter(ways)) for ways in readings.values() if len(ways) == 1}
    # 1.234 is a fraction, unless it stands among hundreds.
    hundreds = any(re.fullmatch(r"-?\d{3,}", cell) for cell in cells.values())
    numbers = []
    for name, ways in readings.items():
        if len(set(ways.values())) > 1 and len(marks) != 1 and (hundreds or "," in cells[name]):
            raise ValueError(
                f"The {column!r} of {name} is {cells[name]!r}, which can be a fraction or "
                "thousands. Write it without a separator, or with a fourth decimal."
            )
        numbers.append(ways[max(ways, key=lambda mark: mark in marks)])
    return numbers


def _split(
    text: str, keys: Sequence[str], name: str
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Find the heading row, which shows the delimiter, and return it and the rows below."""
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines[:50]):
        splits = {
            mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True))
            for mark in ",;\t|"
        }
        marks = [mark for mark, cells in splits.items() if set(keys) & set(map(heading, cells))]
        if marks:
            mark = max(marks, key=lambda mark: len(splits[mark]))
            reader = csv.reader(lines[start + 1 :], delimiter=mark, skipinitialspace=True)
            rows = [(start + 1 + reader.line_num, cells) for cells in reader]
            return [heading(cell) for cell in splits[mark]], rows
    raise ValueError(f"{name} has no column headed {' or '.join(map(repr, keys))}.")


def read_table(path: PathLike, keys: Sequence[str] = ("path",)) -> list[Row]:
    """Read a table in UTF-8, separated by commas, semicolons or tabs.

    Lines above the headings and empty rows are passed over, as are the case of headings and
    spaces around cells.

    Parameters
    ----------
    path : path
        The file, of at most 64 MiB.
    keys : sequence of str
        Headings, of which the table must have one.

    Returns
    -------
    rows : list of Row
        Every row has every column, and its cells are text.
    """
    path = Path(path)
    check_size(path, MAX_BYTES)
    try:
        headings, lines = _split(path.read_text(encoding="utf-8-sig"), keys, path.name)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not in UTF-8: save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a readable table: {error}.") from error
    if repeated := [name for name in headings if name and headings.count(name) > 1]:
        raise ValueError(f"{path.name} has two columns headed {repeated[0]!r}.")
    rows = []
    for line, cells in lines:
        cells = [cell.strip() for cell in cells] + [""] * len(headings)
        if any(cells[len(headings) :]):
            raise ValueError(
                f"{path.name}, line {line}: there are more cells than headings. "
                "Put quotes around cells that hold the separator."
            )
        if any(cells):
            rows.append(Row(line, {k: v for k, v in zip(headings, cells, strict=False) if k}))
    return rows


def _cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run text that starts like a formula; after an apostrophe it will not.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    return "" if value is None else f"{value:.10g}"


def encode_table(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return the content of a CSV file, with a column for each key of any row."""
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(errors="replace")
