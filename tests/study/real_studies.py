"""Tables of real cases, for the tests and for benchmarks/accuracy/group_tests.py."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from mrep_geomstats import io
from mrep_geomstats.io.tables import encode_table
from tests import objects

HEAD = 1


@contextmanager
def thinned_heads(data, n_cases):
    """Hippocampi of different people. In every other one, the head loses its outer voxels."""
    paths = sorted((data / "hippocampus" / "labels").glob("*.nii.gz"))
    by_person = {(int(path.name[-10:-7]) + 1) // 2: path for path in paths}
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for index, path in enumerate(list(by_person.values())[:n_cases]):
            labels, affine = io.load(path)
            if index % 2:
                labels = np.where((labels == HEAD) & ~ndimage.binary_erosion(labels > 0), 0, labels)
            objects.write(Path(folder, path.name), labels.astype(np.uint8), affine)
            group = "thinned" if index % 2 else "intact"
            rows.append({"path": path.name, "label": "1+2", "group": group})
        Path(folder, "subjects.csv").write_bytes(encode_table(rows))
        yield Path(folder, "subjects.csv")


def atoms_in_head(analysis, table):
    """Whether the voxel nearest to each hub is labelled as the head, in most cases."""
    votes = []
    for name, model in zip(analysis.cohort.names, analysis.cohort.world_points, strict=True):
        labels, affine = io.load(table.with_name(f"{name}.nii.gz"))
        points = nib.affines.apply_affine(affine, np.argwhere(labels))
        nearest = np.linalg.norm(points - model[:, None, :3], axis=-1).argmin(axis=1)
        votes.append(labels[labels > 0][nearest] == HEAD)
    return np.mean(votes, axis=0) > 0.5


@contextmanager
def left_and_right(data, n_subjects=12):
    """Both hippocampi of each whole-head label map."""
    rows = [
        {"path": str(path), "label": label, "side": side, "subject": path.name}
        for path in sorted((data / "subcortical").glob("*.nii.gz"))[:n_subjects]
        for side, label in (("left", 17), ("right", 53))
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "subjects.csv").write_bytes(encode_table(rows))
        yield Path(folder, "subjects.csv")
