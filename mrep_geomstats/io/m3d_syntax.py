"""The syntax of Pablo's ``.m3d`` files: a tree of ``key = value;`` and ``key { ... }``."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mrep_geomstats.io.skeletal_text import LARGEST

MAX_DEPTH = 64

# No part of this can match in two ways, so the time that it takes is linear.
_ENTRY = re.compile(r"\s*+([^={};\n]*+)\s*+(?:([{}])|=(\s*+\{[^{}]*+\}\s*+|[^;\n]*+);)")


class Block(dict[str, Any]):
    """Text values and blocks by key. Its errors give the line and the key."""

    def __init__(self, path: str = "", line: int = 1) -> None:
        self.path, self.line = path, line
        self.lines: dict[str, int] = {}

    def fault(self, key: str, cause: str) -> ValueError:
        """Make the error that blames a key."""
        return ValueError(f"line {self.lines.get(key, self.line)}: {self.path}{key} {cause}")

    def block(self, key: str) -> "Block":
        """Return a block that must be there."""
        if not isinstance(self.get(key), Block):
            raise self.fault(key, "is no block" if key in self else "is missing")
        return self[key]

    def text(self, key: str, default: str | None = None) -> str:
        """Return a value, which must be there unless it has a default."""
        if not isinstance(value := self.get(key, default), str):
            raise self.fault(key, "is a block, not a value" if key in self else "is missing")
        return value

    def number(self, key: str, default: str | None = None, least: float = -LARGEST) -> float:
        """Return a number between `least` and 1e12."""
        text = self.text(key, default)
        try:
            if least <= float(text) <= LARGEST:
                return float(text)
        except ValueError:
            pass
        wanted = "a positive number" if least > 0 else "a finite number"
        raise self.fault(key, f"must be {wanted} under {LARGEST:g}, got {text[:40]!r}")

    def count(self, key: str, default: str | None = None) -> int:
        """Return a whole number that is not negative."""
        if not re.fullmatch(r"[0-9]{1,9}", text := self.text(key, default)):
            raise self.fault(key, f"must be a whole number, got {text[:40]!r}")
        return int(text)


def parse(text: str) -> Block:
    """Read the tree, or say at which line it breaks."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    stack, position, line = [Block()], 0, 1
    while position < len(text):
        if not (entry := _ENTRY.match(text, position)):
            rest = text[position:].lstrip()
            line = text.count("\n", 0, len(text) - len(rest)) + 1
            found = rest[:40].partition("\n")[0]
            raise ValueError(f"line {line}: expected 'key = value;' or 'key {{', got {found!r}")
        key, brace, value = entry[1].strip(), entry[2], entry[3]
        line += text.count("\n", position, entry.start(1))
        block = stack[-1]
        if brace == "}":
            if key or len(stack) == 1:
                raise ValueError(f"line {line}: unexpected {key[:40] or '}'!r}")
            stack.pop()
        elif not 0 < len(key) < 200:
            raise ValueError(f"line {line}: a key is missing, or over 200 characters long")
        elif key in block:
            raise ValueError(f"line {line}: {block.path}{key} is given twice")
        elif len(stack) > MAX_DEPTH:
            raise ValueError(f"line {line}: blocks are nested more than {MAX_DEPTH} deep")
        else:
            block[key] = Block(f"{block.path}{key}.", line) if brace else value.strip()
            block.lines[key] = line
            stack += [block[key]] if brace else []
        position, line = entry.end(), line + text.count("\n", entry.start(1), entry.end())
    if len(stack) > 1:
        raise ValueError(
            f"line {line}: the file ends inside {stack[-1].path[:-1]}: it is truncated"
        )
    return stack[0]


def lines_of(tree: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    """Write a tree. Numbers keep every digit."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield f"{indent}{key} {{\n"
            yield from lines_of(value, indent + "   ")
            yield f"{indent}}}\n"
        else:
            yield f"{indent}{key} = {value};\n"
