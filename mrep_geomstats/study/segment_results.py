"""What the segmentation of a set of images found, and the files that it leaves."""

import glob
from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import NDArray

from mrep_geomstats import io
from mrep_geomstats.io.formats import encode
from mrep_geomstats.io.inputs import file_name
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import encode_table
from mrep_geomstats.study import page
from mrep_geomstats.study.results import encode_scores, surface_file

FILES = "report.html", "cohort.npz", "segmentations.csv", "scores.csv"
MAX_PICTURES = 30  # in the report


class Segmentations(NamedTuple):
    """What became of a set of images.

    Attributes
    ----------
    cohort : Cohort
        The m-reps. Its columns are those of ``segmentations.csv``.
    scores : array-like, shape=[n_models, n_modes]
        Their places along the modes of the prior, in standard deviations.
    failures : dict of str
        Why an image has no segmentation, by name.
    """

    cohort: io.Cohort
    scores: NDArray
    failures: dict[str, str]

    @property
    def doubts(self) -> dict[str, str]:
        """Why a result should be looked at, by name."""
        pairs = zip(self.cohort.names, self.cohort.columns["doubts"].tolist(), strict=True)
        return {name: doubts for name, doubts in pairs if doubts}


def files_of(name: str) -> tuple[str, str, str]:
    """Return where the mask, the surface and the slices of an image go."""
    return f"{file_name(name)}.nii.gz", surface_file(name), f"slices/{file_name(name)}.png"


def _report(found: Segmentations, folder: OutputFolder) -> bytes:
    cohort, doubts = found.cohort, found.doubts
    columns = cohort.columns
    table = [
        {
            "name": name,
            "volume (mm³)": f"{columns['volume_mm3'][index]:.5g}",
            **{key: f"{columns[key][index]:.2f}" for key in ("match", "agreement", "mahalanobis")},
            "mirrored": "yes" if cohort.mirrored[index] else "",
            "doubts": doubts.get(name, ""),
        }
        for index, name in enumerate(cohort.names)
    ]
    shown = sorted(cohort.names, key=lambda name: name not in doubts)[:MAX_PICTURES]
    pictures = [
        page.Picture(
            (folder.path / files_of(name)[2]).read_bytes(),
            f"{name}: {doubts[name]}" if name in doubts else name,
        )
        for name in shown
    ]
    total = len(cohort) + len(found.failures)
    sections: dict[str, list[page.Block]] = {
        "Results": [
            f"Segmented {len(cohort)} of {total} images, as valid m-reps on a "
            f"{cohort.lattice} lattice. Match is the correlation of the intensities across the "
            "boundary with those of the training cases. Agreement is the Dice that the image term "
            "expects, and no measure against a true outline. Mahalanobis is the shape's distance "
            f"from the mean, over {found.scores.shape[1]} modes.",
            page.Table(table),
        ],
        "Failures": page.causes("These images have no segmentation.", found.failures),
        "Slices": ["Doubtful results come first. The folder slices holds every case.", *pictures],
    }
    notice = f"{len(doubts)} doubtful result(s): look at their slices." if doubts else ""
    return page.render("Segmentation", sections, notice)


def write_results(found: Segmentations, names: Sequence[str], folder: OutputFolder) -> None:
    """Write what concerns all images, and remove the earlier results of those that failed."""
    cohort, rows = found.cohort, {name: {"name": name, "status": "failed"} for name in names}
    for index, name in enumerate(cohort.names):
        rows[name] |= {"status": "ok", "mirrored": cohort.mirrored[index]}
        rows[name] |= {key: values[index] for key, values in cohort.columns.items()}
    table = [row | {"error": found.failures.get(name)} for name, row in rows.items()]
    folder.write("cohort.npz", encode(cohort, "cohort.npz"))
    folder.write("segmentations.csv", encode_table(table))
    folder.write("scores.csv", encode_scores(cohort.names, found.scores))
    folder.write("report.html", _report(found, folder))
    folder.remove_stale(glob.escape(file) for name in found.failures for file in files_of(name))
