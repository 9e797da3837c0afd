"""The smallest lattice that represents a cohort to a stated error."""

from collections.abc import Sequence

import numpy as np

from mrep_geomstats.fitting.case import Fit, fit_case
from mrep_geomstats.fitting.cloud import Cloud
from mrep_geomstats.fitting.cohort import choose_sample, learn_template
from mrep_geomstats.fitting.jobs import Jobs
from mrep_geomstats.fitting.segmentation import Segmentation
from mrep_geomstats.surface import Lattice

ATOM_COUNTS = 8, 12, 18, 24, 33, 44, 60, 80, 108
N_CASES = 8
# The search gives up when two steps up have left this share of the error.
STALLED = 0.95


def _ladder(aspect: float) -> list[Lattice]:
    """List ever larger lattices whose cells are about square on an object of that aspect."""
    rows = [max(2, round((count / aspect) ** 0.5)) for count in ATOM_COUNTS]
    lattices = (Lattice(n, max(n, round(c / n))) for n, c in zip(rows, ATOM_COUNTS, strict=True))
    return list(dict.fromkeys(lattices))


def search_lattices(
    objects: Sequence[Segmentation], mirrors: Sequence[bool | None], tolerance: float, jobs: Jobs
) -> dict[Lattice, float]:
    """Fit a few cases on ever larger lattices, until their error is small enough.

    Parameters
    ----------
    objects : sequence of Segmentation
        The cohort. Eight cases at even quantiles of volume stand for it.
    mirrors : sequence of bool or None
        For each, whether it is to be mirrored. None leaves that to its shape.
    tolerance : float
        Mean of 1 - Dice to reach.
    jobs : Jobs
        Runs the fits.

    Returns
    -------
    errors : dict
        Mean of 1 - Dice on each lattice tried, in order. It is 1 where more than a quarter of
        the cases could not be fitted.
    """
    sample = choose_sample([case.volume for case in objects], mirrors, N_CASES)
    objects, mirrors = [objects[i] for i in sample], [mirrors[i] for i in sample]
    clouds = [Cloud(case) for case in objects]
    errors: dict[Lattice, float] = {}
    for lattice in _ladder(np.median([cloud.spreads[0] / cloud.spreads[1] for cloud in clouds])):
        template = learn_template(clouds, lattice, mirrors, Jobs(jobs.n_jobs), passes=[N_CASES])
        cases = [(template, *case) for case in zip(objects, mirrors, strict=True)]
        fits = [
            fit for fit in jobs.map(fit_case, cases, f"Trying {lattice}") if isinstance(fit, Fit)
        ]
        enough = len(fits) >= 0.75 * len(cases)
        errors[lattice] = 1 - float(np.mean([fit.dice for fit in fits])) if enough else 1.0
        *earlier, latest = errors.values()
        stalled = len(earlier) > 2 and STALLED * earlier[-2] < min(earlier[-1], latest) < 1
        if latest <= tolerance or stalled:
            break
    return errors
