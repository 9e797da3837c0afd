"""A report as one HTML file that works offline."""

import base64
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jinja2

from mrep_geomstats import __version__
from mrep_geomstats.visualization.widgets import Widget

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()


class Picture(NamedTuple):
    """A PNG image and its caption. Make one with :func:`picture`."""

    png: bytes
    caption: str


class Table(NamedTuple):
    """Rows of text, each with the same headings. There is at least one."""

    rows: Sequence[Mapping[str, str]]


#: A string is a paragraph of plain text.
Block = str | Picture | Table | Widget


def picture(caption: str, plot: Callable[..., Any], *arguments: Any) -> Picture:
    """Draw a figure of :mod:`mrep_geomstats.visualization`, and keep it as an image."""
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still spelt out in the page's tables.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return Picture(plot(*arguments)._repr_png_(), caption)


def causes(about: str, by_name: Mapping[str, str], heading: str = "Case") -> list[Block]:
    """Return a sentence and a table of why cases are left out, or nothing if none is."""
    rows = [{heading: name, "Cause": cause} for name, cause in by_name.items()]
    return [about, Table(rows)] if rows else []


def render(title: str, sections: Mapping[str, Sequence[Block]], notice: str = "") -> bytes:
    """Return the content of a page, in which all text is shown as text.

    Parameters
    ----------
    title : str
        Title of the page.
    sections : mapping of str to sequence of blocks
        Paragraphs, pictures, tables and widgets, by heading. Empty sections are left out.
    notice : str
        What the reader must not miss, such as that the data are simulated.

    Returns
    -------
    page : bytes
        HTML in UTF-8.
    """
    sections = {heading: blocks for heading, blocks in sections.items() if blocks}
    template = _TEMPLATES.get_template("page.html")
    text = template.render(title=title, sections=sections, notice=notice, version=__version__)
    return text.encode(errors="replace")
