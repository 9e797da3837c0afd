"""Segmenting image files: masks, m-reps, scores and slices out."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrep_geomstats import io
from mrep_geomstats.fitting.jobs import Jobs, Progress, with_failures
from mrep_geomstats.io.archives import read_archive
from mrep_geomstats.io.files import PathLike, reading
from mrep_geomstats.io.formats import encode
from mrep_geomstats.io.images import IMAGE_ENDINGS, encode_nifti, read_image
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.io.tables import is_missing, read_numbers
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.segmentation.case import Knowledge, segment_case
from mrep_geomstats.study import page
from mrep_geomstats.study.segment_results import FILES, Segmentations, files_of, write_results
from mrep_geomstats.surface.grids import voxel_volume
from mrep_geomstats.visualization.segmentation import plot_segmentation

POINT_COLUMNS = "point_x", "point_y", "point_z"


class _Done(NamedTuple):
    """What is kept of one image, which is far less than its mask."""

    world_point: NDArray
    mirrored: bool
    scores: NDArray
    columns: dict[str, object]
    files: tuple[bytes, ...]


def load_segmenter(path: PathLike) -> MRepSegmenter:
    """Read a trained file, whatever its ending. It holds plain arrays, and can run no code."""
    kind, arrays = read_archive(path)
    if kind != MRepSegmenter.KIND:
        raise ValueError(
            f"{Path(path).name} holds a {kind.replace('_', ' ')}, not a trained segmenter: "
            "`mrep train` makes one."
        )
    with reading(Path(path), "a segmenter that this release can use"):
        return MRepSegmenter.from_arrays(arrays)


def _segment_file(
    known: Knowledge, options: tuple[str, bool], case: io.Case, point: ArrayLike | None, draw: bool
) -> _Done:
    image = read_image(case.path)
    result = segment_case(known, image, point, *options)
    columns = {
        "doubtful": bool(result.doubts),
        "doubts": "; ".join(result.doubts),
        "volume_mm3": np.count_nonzero(result.mask) * voxel_volume(result.affine),
        "match": result.match,
        "agreement": result.agreement,
        "mahalanobis": result.mahalanobis,
    }
    files: tuple[bytes, ...] = ()
    if draw:
        slices = page.picture("", plot_segmentation, image, result.surface, case.name)
        files = (
            encode_nifti(result.mask, result.affine),
            encode(result.surface, "a.ply"),
            slices.png,
        )
    return _Done(result.world_point, result.mirrored, result.scores, columns, files)


def _points(cases: Sequence[io.Case]) -> dict[str, list[float]]:
    """Read the points that tables give, by name."""
    cells = {}
    for case in cases:
        headed = {re.sub(r"[\W_]+", "_", key): cell for key, cell in case.cells.items()}
        row = {f"{case.name}, {key}": headed.get(key, "") for key in POINT_COLUMNS}
        missing = [is_missing(cell) for cell in row.values()]
        if any(missing) and not all(missing):
            raise ValueError(f"The point of {case.name} needs all of {', '.join(POINT_COLUMNS)}.")
        if not any(missing):
            cells[case.name] = row
    flat = {key: cell for row in cells.values() for key, cell in row.items()}
    numbers = read_numbers(flat, "point") if flat else []
    if numbers is None:
        raise ValueError(f"The columns {', '.join(POINT_COLUMNS)} must hold numbers.")
    return dict(zip(cells, np.reshape(numbers, (-1, 3)).tolist(), strict=True))


def _sources(path: Path) -> Iterator[str]:
    """Identify an image by its place and by its content, so that it may move or be mended."""
    yield str(path.resolve())
    if path.is_file():
        with path.open("rb") as file:
            yield hashlib.file_digest(file, "sha256").hexdigest()


def _prepare(out: PathLike, cases: Sequence[io.Case]) -> OutputFolder:
    folder = OutputFolder(out, "segment")
    names = [*FILES, *(file for case in cases for file in files_of(case.name))]
    targets = {(folder.path / name).resolve() for name in names}
    if clash := next((case.path for case in cases if case.path.resolve() in targets), None):
        raise ValueError(f"The mask of {clash} would replace it: choose another output folder.")
    folder.check(names)
    for case in cases:
        if folder.came_from_elsewhere(mask := files_of(case.name)[0], _sources(case.path)):
            raise ValueError(
                f"{folder.path / mask} is the mask of another image of that name. Segment both in "
                "one run, which tells their names apart, or choose another output folder."
            )
    return folder


def segment(
    segmenter: PathLike | MRepSegmenter,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    point: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Segmentations:
    """Segment images with a trained segmenter.

    An image that cannot be read, or that shows no such object, is listed in `failures`.

    Parameters
    ----------
    segmenter : path or MRepSegmenter
        What :func:`train` made.
    inputs : path or iterable of paths
        Images, folders of them, and CSV tables with a ``path`` column. A table may give each
        image a point, in the columns ``point_x``, ``point_y`` and ``point_z``.
    out : path
        Folder for ``NAME.nii.gz``, ``surfaces/``, ``slices/``, ``cohort.npz``,
        ``segmentations.csv``, ``scores.csv`` and ``report.html``. Without it nothing is written.
    point : array-like, shape=[3]
        A point of the object, in RAS millimetres, for the images that a table gives none.
    n_jobs, progress
        See :class:`~mrep_geomstats.segmentation.MRepSegmenter`.

    Returns
    -------
    segmentations : Segmentations
        The m-reps, their scores, and the failures.

    Raises
    ------
    ValueError
        If no image could be segmented, or if a result would replace somebody else's file.
    """
    trained = segmenter if isinstance(segmenter, MRepSegmenter) else load_segmenter(segmenter)
    trained.check_parameters()
    cases = io.find_cases(inputs, IMAGE_ENDINGS, labels=False)
    points, folder = _points(cases), None if out is None else _prepare(out, cases)
    shared = trained.knowledge_, (trained.prior, trained.refine)
    tasks = [
        (
            *shared,
            replace(case, path=case.path.absolute()),
            points.get(case.name, point),
            bool(folder),
        )
        for case in cases
    ]
    done, failures = {}, {}
    results = Jobs(n_jobs, progress).map(_segment_file, tasks, "Segmenting")
    for case, result in zip(cases, results, strict=True):
        if isinstance(result, ValueError):
            failures[case.name] = str(result)
            continue
        done[case.name] = result._replace(files=())
        if folder:
            for name, content in zip(files_of(case.name), result.files, strict=True):
                folder.write(name, content)
            folder.note_sources(files_of(case.name)[0], _sources(case.path))
    if not done:
        raise with_failures("No image could be segmented.", failures)

    models, mirrored, scores, rows, _ = zip(*done.values(), strict=True)
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    cohort = io.Cohort(list(done), trained.lattice_, models, mirrored, columns, trained.template_)
    cohort.failures = failures
    found = Segmentations(cohort, np.array(scores), failures)
    if folder:
        write_results(found, [case.name for case in cases], folder)
    return found
