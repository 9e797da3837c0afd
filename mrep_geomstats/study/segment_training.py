"""Training a segmenter on folders of images and label maps."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mrep_geomstats import io
from mrep_geomstats.fitting.jobs import Progress
from mrep_geomstats.fitting.labels import Label
from mrep_geomstats.io.archives import encode_archive, read_archive
from mrep_geomstats.io.files import PathLike
from mrep_geomstats.io.images import IMAGE_ENDINGS, read_image
from mrep_geomstats.io.inputs import check_labels
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.segmentation import MRepSegmenter
from mrep_geomstats.segmentation.cohort import object_in
from mrep_geomstats.study.fits import as_template, cohort_of, record_of
from mrep_geomstats.surface.lattice import LatticeLike

# What tells an image's name from its label map's: nnU-Net's channel number, or a word.
_ROLE = re.compile(r"[_.-](0000|im(g|age)|t[12]w?|seg(mentation)?|labels?|mask)$", re.IGNORECASE)


class Training(NamedTuple):
    """A trained segmenter, and what became of the cases.

    Attributes
    ----------
    segmenter : MRepSegmenter
        The fitted estimator.
    cohort : Cohort
        The m-reps of the label maps that it learned from.
    failures, doubts : dict of str
        By name, why a case was left out, and why one that was used should be looked at.
    """

    segmenter: MRepSegmenter
    cohort: io.Cohort
    failures: dict[str, str]
    doubts: dict[str, str]


def _read_mask(path: Path, label: Label) -> Any:
    values, affine = read_image(path)
    return object_in(values, label), affine


def _pair(
    images: Sequence[io.Case], labels: Sequence[io.Case]
) -> tuple[list[tuple[io.Case, io.Case]], dict[str, str]]:
    """Match images to label maps by name, and say which are left over. A tie is no match."""
    pairs, lone_images, lone_labels = [], list(images), list(labels)
    spellings: list[Callable[[str], str]] = [str, lambda name: _ROLE.sub("", name).casefold()]
    for spell in spellings:
        groups: dict[str, tuple[list, list]] = {}
        for side, cases in enumerate((lone_images, lone_labels)):
            for case in cases:
                groups.setdefault(spell(case.name), ([], []))[side].append(case)
        for these, those in groups.values():
            if len(these) == len(those) == 1:
                pairs.append((these[0], those[0]))
                lone_images.remove(these[0])
                lone_labels.remove(those[0])
    if not pairs:
        raise ValueError(
            f"No image has a label map of its name: the first are {images[0].name!r} and "
            f"{labels[0].name!r}. Name them alike, or list them in tables with a name column."
        )
    if same := [a.path.name for a, b in pairs if a.path.resolve() == b.path.resolve()]:
        raise ValueError(
            f"{same[0]} is both an image and its label map: give two folders or two tables."
        )
    failures = {case.name: "no label map has its name" for case in lone_images}
    return pairs, failures | {case.name: "no image has its name" for case in lone_labels}


def train(
    images: PathLike | Iterable[PathLike],
    labels: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    label: Label = None,
    lattice: LatticeLike | None = None,
    template: Any = None,
    n_steps: int | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train a segmenter on images and the label maps of the same names.

    A case that cannot be used is listed in the result's `failures`, and left out.

    Parameters
    ----------
    images, labels : path or iterable of paths
        Files, folders and CSV tables with a ``path`` column. A table of label maps may have
        ``label`` and ``mirror`` columns.
    out : path
        The trained file, an ``.npz`` archive. Without it nothing is written.
    label, lattice, n_steps, n_jobs, progress
        See :class:`~mrep_geomstats.segmentation.MRepSegmenter`.
    template : path, Template, Cohort or ShapeModel
        With an earlier study's ``cohort.npz``, the segmentations correspond to its cases.

    Returns
    -------
    training : Training
        The segmenter, and the m-reps of the training cases.

    Raises
    ------
    ValueError
        If fewer than three cases can be used, or if `out` is somebody else's file.
    """
    segmenter = MRepSegmenter(lattice, label, as_template(template), n_steps=n_steps)
    segmenter.set_params(n_jobs=n_jobs, progress=progress).check_parameters()
    maps = io.find_cases(labels, IMAGE_ENDINGS)
    check_labels(maps, label)
    pairs, failures = _pair(io.find_cases(images, IMAGE_ENDINGS, labels=False), maps)
    if out is not None:
        out = Path(out)
        if out.is_dir():
            raise ValueError(f"{out} is a folder. Name a file, such as {out / 'segmenter.npz'}.")
        folder = OutputFolder(out.parent)
        folder.check([out.name])
        if out.exists() and read_archive(out)[0] != segmenter.KIND:
            raise ValueError(f"{out} holds other results: choose another name.")

    names = [case.name for _, case in pairs]
    # Each case may have a label of its own, so the segmenter is handed masks.
    segmenter.set_params(label=None).fit(
        [partial(read_image, case.path.absolute()) for case, _ in pairs],
        [partial(_read_mask, case.path.absolute(), case.label or label) for _, case in pairs],
        [case.mirror for _, case in pairs],
        names,
        skip_failures=True,
    )
    segmenter.set_params(label=label)
    if out is not None:
        folder.write(out.name, encode_archive(segmenter.KIND, segmenter.to_arrays()))
    fits = {names[index]: record_of(fit) for index, fit in segmenter.fits_.items()}
    return Training(
        segmenter,
        cohort_of(fits, segmenter.template_),
        failures | {names[index]: cause for index, cause in segmenter.failures_.items()},
        {names[index]: doubt for index, doubt in segmenter.doubts_.items()},
    )
