import os
import shutil
from pathlib import Path

import matplotlib
import pytest
from geomstats.test.conf import pytest_collection_modifyitems  # noqa: F401
from hypothesis import settings
from threadpoolctl import threadpool_limits

# The tests run side by side, and their matrices are small.
os.environ["OMP_NUM_THREADS"] = "1"
threadpool_limits(1)
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data; tests that need it are skipped without it."""
    if not os.environ.get("MREP_DATA"):
        pytest.skip("MREP_DATA is not set")
    return Path(os.environ["MREP_DATA"]).resolve()


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium; tests that need it are skipped where it is not on the PATH."""
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test if the page has an error or asks for anything else."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def open_(path):
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert not faults
