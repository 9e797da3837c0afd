"""`geometry` and `learning` follow the docstring rules of geomstats' contributing guide.

ruff checks the layout and the imperative mood, with the rules that geomstats selects.
"""

import ast
import inspect
import re
from pathlib import Path

import pytest

from mrep_geomstats import geometry, learning

PACKAGES = geometry, learning


def public():
    """List the exported classes and functions, and the methods that this package gives them."""
    found = {}
    for member in (getattr(package, name) for package in PACKAGES for name in package.__all__):
        found[member.__qualname__] = member
        for name, method in inspect.getmembers(member, inspect.isroutine):
            if name == "__call__" or not name.startswith("_"):
                method = inspect.unwrap(method)
                if (getattr(method, "__module__", None) or "").startswith("mrep_geomstats"):
                    found[method.__qualname__] = method
    return found


def section(docstring, *headings):
    """Return the type and the description of each name under some headings."""
    entries = {}
    for heading in headings:
        pattern = rf"^{heading}\n-+\n(.*?)(?=\n\n|\Z)"
        body = "".join(re.findall(pattern, docstring, re.MULTILINE | re.DOTALL))
        for line, about in re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.MULTILINE):
            names, _, kind = line.partition(" : ")
            entries |= {name.strip("* "): (kind, about.strip()) for name in names.split(",")}
    return entries


def documented(node):
    """List the docstrings of a module or a class, and of all that is public in it."""
    yield ast.get_docstring(node)
    for child in node.body if not isinstance(node, ast.FunctionDef) else ():
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not child.name.startswith("_"):
            yield from documented(child)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_summaries_are_under_79_characters(package):
    paths = Path(package.__file__).parent.glob("[!_]*.py")
    docstrings = [text for path in paths for text in documented(ast.parse(path.read_bytes()))]
    docstrings += map(inspect.getdoc, [package, *public().values()])
    assert not [text for text in docstrings if len(text.partition("\n")[0]) >= 79]


@pytest.mark.parametrize("name", public())
def test_parameters_have_a_type_a_description_and_their_default(name):
    member = public()[name]
    docstring, bare = inspect.getdoc(member), member.__init__ is ValueError.__init__
    entries, is_class = section(docstring, "Parameters", "Attributes"), inspect.isclass(member)
    for key, parameter in ({} if bare else inspect.signature(member).parameters).items():
        if key != "self":
            kind, about = entries.get(key, ("", ""))
            assert kind and about, key
            optional = parameter.default is not parameter.empty
            assert not optional or re.search(r"^ *Optional, default: .+\.$", about, re.M), key
    assert is_class or section(docstring, "Returns", "Raises")
