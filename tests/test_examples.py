"""The notebooks run, offline, and the docs agree with the code."""

import json
import re
import runpy
import warnings
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_stored_with_its_figures(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    names = {"__name__": "notebook"}
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for cell in cells:
            exec(compile("".join(cell["source"]), f"{path.name}, {cell['id']}", "exec"), names)
    pyplot.close("all")
    assert any("image/png" in out.get("data", {}) for cell in cells for out in cell["outputs"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_api_reference_is_current():
    expected = runpy.run_path(ROOT / "docs/make_api.py")["reference"]()
    assert (ROOT / "docs/api.md").read_text("utf-8") == expected, "run python docs/make_api.py"
