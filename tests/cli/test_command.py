import subprocess
import sys

import pytest

from mrep_geomstats import io
from tests.objects import banana, write


def mrep(*arguments, flags=()):
    line = [sys.executable, *flags, "-m", "mrep_geomstats", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_help_imports_no_heavy_library():
    run = mrep("--help", flags=["-X", "importtime"])
    assert "analyze" in run.stdout
    assert "numpy" not in run.stderr


def test_the_demo_runs_on_two_processes_and_says_that_it_is_simulated(tmp_path):
    run = mrep("demo", "--cases", 3, "--jobs", 2, "-o", tmp_path)
    assert run.returncode == 0
    assert "Fitting: 100%" in run.stderr
    assert "is simulated" in run.stdout
    assert "is simulated" in (tmp_path / "report.html").read_text("utf-8")
    assert io.load(tmp_path / "cohort.npz").columns["dice"].min() > 0.95


@pytest.mark.parametrize(("label", "status"), [(1, 1), (7, 2)])
def test_the_exit_status_tells_some_failures_from_all(label, status, tmp_path):
    mask, affine = banana()
    write(tmp_path / "good.nii", mask, affine)
    write(tmp_path / "other.nii", mask * 2.0, affine)
    run = mrep(
        "analyze", tmp_path, "--label", label, "--lattice", "2x4", "-qj1", "-o", tmp_path / "out"
    )
    assert run.returncode == status
    assert f"label {label} is missing; it holds 2" in run.stderr
    assert "Traceback" not in run.stderr
    assert (tmp_path / "out").exists() == (status == 1)
