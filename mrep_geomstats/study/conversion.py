"""From one kind of skeletal file to another, with an account of what is lost."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats import io
from mrep_geomstats.io.files import PathLike, split_name, write_atomically
from mrep_geomstats.io.formats import SKELETAL_ENDINGS, encode_files
from mrep_geomstats.io.inputs import file_name
from mrep_geomstats.surface.spokes import atoms_from_spokes, polar_errors, tips

PLACEHOLDER = "{name}"


class Conversion(NamedTuple):
    """What a conversion did.

    Attributes
    ----------
    files : list of Path
        What was written.
    losses : list of str
        What the new files do not hold, and how much of a difference that makes.
    """

    files: list[Path]
    losses: list[str]


def _loss(what: str, moves: list[NDArray], cohort: io.Cohort) -> list[str]:
    """Say how far tips move, unless that is within the rounding of the files."""
    distances, radius = np.concatenate(moves), cohort.world_points[..., 3].mean()
    if distances.max() < 1e-6 * radius:
        return []
    return [
        f"{what}: spoke tips move by {distances.mean():.3g} on average and at most "
        f"{distances.max():.3g} ({distances.max() / radius:.0%} of the mean radius)."
    ]


def _spokes(cohort: io.Cohort) -> list[list[NDArray]]:
    return [cohort.layout.spokes(cohort.world_spokes(index)) for index in range(len(cohort))]


def merging_loss(what: str, cohort: io.Cohort) -> list[str]:
    """Say how far the tips move when models become plain m-reps."""
    pairs = zip(_spokes(cohort), _spokes(cohort.as_mreps(keep_crest=False)), strict=True)
    moves = [tips(np.vstack(before)) - tips(np.vstack(after)) for before, after in pairs]
    return _loss(what, [np.linalg.norm(move, axis=1) for move in moves], cohort)


def _resampling_loss(cohort: io.Cohort) -> list[str]:
    figure = cohort.layout.figures[0]
    if figure.polar is None or cohort.world_sreps is None:
        return []
    moves = [polar_errors(srep, figure.polar, figure.lattice) for srep in cohort.world_sreps]
    return _loss(f"The polar grid is resampled on a {figure.lattice} lattice", moves, cohort)


def _rooting_loss(cohort: io.Cohort) -> list[str]:
    moves = []
    for parts in _spokes(cohort):
        for spokes, (_, lattice, *_) in zip(parts, cohort.layout.figures, strict=True):
            hubs = atoms_from_spokes(spokes, lattice)[:, :3]
            moves.append(
                np.linalg.norm(spokes[:, :3] - np.r_[hubs, hubs, hubs[lattice.rim]], axis=1)
            )
    return _loss("In .m3d, crest spokes start at their atoms' hubs", moves, cohort)


def _losses(cohort: io.Cohort, ending: str, mreps: bool) -> list[str]:
    losses = [] if ending in (".npz", ".srep.json") and not mreps else _resampling_loss(cohort)
    if cohort.world_sreps is not None and mreps:
        return losses + merging_loss("Unequal spokes become one radius", cohort)
    if cohort.world_sreps is not None and ending == ".npz":
        what = "Its `sreps` lose nothing, but in its `points` unequal spokes become one radius"
        return merging_loss(what, cohort)
    return losses + (_rooting_loss(cohort) if ending == ".m3d" else [])


def _as_cohort(source: Path) -> io.Cohort:
    endings = (*SKELETAL_ENDINGS, ".npz")
    content = io.load(source) if split_name(source)[1] in endings else None
    if isinstance(content, io.ShapeModel):
        return content.mean_as_cohort()
    if not isinstance(content, io.Cohort):
        raise ValueError(
            f"{source.name} holds no skeletal model. These are in {', '.join(endings)} files, and "
            "`mrep analyze` fits them to label maps and meshes."
        )
    return content


def convert(
    source: PathLike,
    target: PathLike,
    *,
    case: str | None = None,
    mreps: bool = False,
    overwrite: bool = False,
) -> Conversion:
    """Convert a skeletal model, by the endings of the files.

    Parameters
    ----------
    source : path
        A ``.m3d``, ``header.xml``, ``.srep.json`` or ``cohort.npz`` file, or a ``model.npz``
        for its mean.
    target : path
        One of the first four, or a ``.vtk``, ``.vtp`` or ``.ply`` file. With ``{name}`` in it,
        each case of a cohort gets a file of its own.
    case : str
        Name of the one case to take from a cohort.
    mreps : bool
        Whether to turn s-reps into the nearest m-reps.
    overwrite : bool
        Whether to replace files that exist with other content.

    Returns
    -------
    conversion : Conversion
        The files written, and what they lose.

    Raises
    ------
    ValueError
        If the source is broken, the target cannot hold it, or a file is in the way. Nothing
        is written then.
    """
    source, target = Path(source), Path(target)
    if source.is_dir() and not (source := source / "header.xml").exists():
        raise ValueError(
            f"{source.parent} is a folder without a header.xml. To convert many files, gather them "
            "in a cohort.npz with mrep analyze, and convert that."
        )
    cohort = _as_cohort(source)
    if case is not None and case not in cohort.names:
        raise ValueError(f"{source.name} has no case {case!r}; its first is {cohort.names[0]!r}.")
    cohort = cohort if case is None else cohort[case]
    losses = _losses(cohort, split_name(target)[1], mreps)
    cohort = cohort.as_mreps(keep_crest=False) if mreps and cohort.sreps is not None else cohort

    jobs = [(target, cohort)]
    if PLACEHOLDER in str(target):
        paths = [Path(str(target).replace(PLACEHOLDER, file_name(name))) for name in cohort.names]
        jobs = [(path, cohort[index]) for index, path in enumerate(paths)]
    files = {
        path.with_name(name): content
        for path, cases in jobs
        for name, content in encode_files(cases, path).items()
    }
    for path, content in files.items():
        if path.is_dir() or (path.exists() and not overwrite and path.read_bytes() != content):
            raise ValueError(f"{path} exists. Move it, choose another name, or use --force.")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    return Conversion(list(files), losses)
