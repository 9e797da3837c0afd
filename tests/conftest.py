import os
from pathlib import Path

import matplotlib
import pytest
from geomstats.test.conf import pytest_collection_modifyitems  # noqa: F401
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data; tests that need it are skipped without it."""
    if not os.environ.get("MREP_DATA"):
        pytest.skip("MREP_DATA is not set")
    return Path(os.environ["MREP_DATA"]).resolve()
