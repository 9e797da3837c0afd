"""What the interactive views share: a fragment of a page that a notebook shows too."""

import base64
import html
from abc import ABC, abstractmethod

import jinja2
from numpy.typing import NDArray

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)


def packed(array: NDArray, dtype: str) -> str:
    """Write an array as the text that ``unpack`` in ``controls.js`` reads."""
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


class Widget(ABC):
    """Something that writes its own HTML, and escapes the text in it."""

    @abstractmethod
    def to_html(self) -> str:
        """Return a fragment of a page, with its data and its script."""

    def _repr_html_(self) -> str:
        page = html.escape(f"<!doctype html><meta charset=utf-8>{self.to_html()}")
        style = "width: 100%; height: 480px; border: 0"
        return f'<iframe srcdoc="{page}" title="3-D view" style="{style}"></iframe>'
