"""The whole job on a simulated cohort, offline."""

import numpy as np
from scipy.spatial.transform import Rotation

from mrep_geomstats import datasets
from mrep_geomstats.fitting.jobs import Progress
from mrep_geomstats.io.files import PathLike
from mrep_geomstats.io.images import encode_nifti
from mrep_geomstats.io.output import OutputFolder
from mrep_geomstats.study import results
from mrep_geomstats.study.analysis import Analysis
from mrep_geomstats.study.pipeline import analyze
from mrep_geomstats.surface.placement import move


def demo(
    out: PathLike, n_cases: int = 86, *, n_jobs: int | None = None, progress: Progress | None = None
) -> Analysis:
    """Draw simulated hippocampi, turn them into label maps, and analyse those.

    Parameters
    ----------
    out : path
        Folder for the results of :func:`analyze`, and for the maps in ``simulated_labels/``.
    n_cases : int
        Number of shapes. The paper has 86.
    n_jobs, progress
        See :class:`~mrep_geomstats.fitting.MRepFitter`.

    Returns
    -------
    analysis : Analysis
        The result.
    """
    rng, folder = np.random.default_rng(0), OutputFolder(out, "analyze")
    models, source = datasets.make_hippocampi(n_cases, rng), datasets.load_hippocampus_model()
    names = [f"simulated_labels/simulated_{number:03}.nii.gz" for number in range(1, n_cases + 1)]
    folder.check([*results.FILES, *names])
    for name, model in zip(names, models, strict=True):
        turn = Rotation.from_rotvec(rng.normal(scale=0.1, size=3)).as_matrix()
        posed = move(model, turn, rng.normal(scale=5, size=3), rng.lognormal(sigma=0.04))
        folder.write(name, encode_nifti(*datasets.make_label_map(posed, source.lattice)))
    folder.remove_stale(["simulated_labels/*.nii.gz"])
    description = (
        f"This cohort is simulated: {n_cases} shapes drawn from a model and turned into 1 mm "
        f"label maps. None is a person's. {source.description}"
    )
    inputs = [folder.path / name for name in names]
    return analyze(inputs, out, description=description, n_jobs=n_jobs, progress=progress)
