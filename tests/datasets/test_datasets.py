import functools
import hashlib
import http.server
import tarfile
import threading

import numpy as np
import pytest

from mrep_geomstats import datasets
from mrep_geomstats.datasets import download
from mrep_geomstats.surface import find_faults, implied_surface


def test_draws_are_valid_repeatable_and_spread_as_the_model_says():
    source, models = datasets.load_hippocampus_model(), datasets.make_hippocampi(30, rng=0)
    assert "Vanderbilt" in source.description
    assert not any(find_faults(model, "3x8") for model in models[:5])
    assert (datasets.make_hippocampi(2, rng=1) == datasets.make_hippocampi(2, rng=1)).all()
    spread = source.space.metric.squared_dist(models, source.mean).mean()
    assert spread == pytest.approx(source.variances.sum(), rel=0.2)
    mask, _ = datasets.make_label_map(source.mean, "3x8", (0.5, 1, 1))
    assert mask.sum() / 2 == pytest.approx(implied_surface(source.mean, "3x8").volume, rel=0.02)
    assert 2800 < np.sum(mask) / 2 < 3800  # a hippocampus, in cubic millimetres


@pytest.fixture
def url(tmp_path):
    """A stand-in for the archive, served on loopback."""
    for name in ("imagesTr/a.nii.gz", "labelsTr/a.nii.gz", "labelsTr/._a.nii.gz"):
        (path := tmp_path / "Task04_Hippocampus" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    with tarfile.open(tmp_path / "set.tar", "w") as archive:
        archive.add(tmp_path / "Task04_Hippocampus", "Task04_Hippocampus")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/set.tar"
        server.shutdown()


def test_a_download_is_checked_unpacked_and_kept(url, tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for address, cause in ((url, "MD5"), (f"{url}x", "404")):
        with pytest.raises(OSError, match=cause):
            datasets.fetch_hippocampi(home, address)
        assert not list(home.iterdir())
    checksum = hashlib.md5((tmp_path / "set.tar").read_bytes()).hexdigest()
    monkeypatch.setattr(download, "MD5", checksum)
    found = datasets.fetch_hippocampi(home, url)
    assert [path.name for path in found.labels.iterdir()] == ["a.nii.gz"]
    assert datasets.fetch_hippocampi(home, f"{url}x") == found
