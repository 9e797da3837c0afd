"""Write docs/api.md from the public names and their docstrings."""

import importlib
import inspect
import re
from pathlib import Path

PACKAGES = "geometry learning surface fitting segmentation tracts io visualization datasets study"


def _row(name: str, member: object) -> str:
    summary = re.sub(r":\w+:`~?([^`]*)`", r"`\1`", inspect.getdoc(member).splitlines()[0])
    summary = summary.replace("``", "`").replace("|", r"\|")
    source = member.__module__.replace(".", "/")
    return f"| [`{name}`](../{source}.py) | {summary} |"


def reference() -> str:
    """Return the page."""
    lines = [
        "# API reference",
        "",
        "Each name links to its source. `help(name)` gives its parameters, shapes and formula.",
    ]
    for name in PACKAGES.split():
        package = importlib.import_module(f"mrep_geomstats.{name}")
        about = inspect.getdoc(package).splitlines()[0].replace("``", "`")
        lines += [
            "",
            f"## `mrep_geomstats.{name}`",
            "",
            about,
            "",
            "| name | what it is |",
            "|---|---|",
        ]
        lines += [_row(member, getattr(package, member)) for member in package.__all__]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), "utf-8")
