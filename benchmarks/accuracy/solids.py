"""The accuracy figures of docs/solids.md.

python -m benchmarks.accuracy.solids              the simulated examples
python -m benchmarks.accuracy.solids COHORT.npz   fitted m-reps, as solids
"""

import sys

import numpy as np

from mrep_geomstats import io
from mrep_geomstats.geometry import MReps, SolidShapes
from mrep_geomstats.learning import PGA, MRepAlignment
from mrep_geomstats.surface import implied_solid, implied_surface
from tests import solids

TIMES = np.linspace(0, 1, 200)


def measure(name, space, start, end):
    """Print the validity and the errors of one geodesic."""
    metric, cells = space.metric, space.simplices
    line = [space.find_failures((1 - t) * start + t * end) for t in TIMES]
    kinds = sorted({failure.kind for failures in line for failure in failures})
    path = metric.connect(start, end)
    shapes = path(TIMES)
    middles = (TIMES[1:] + TIMES[:-1]) / 2
    speeds = metric.norm((path(middles + 1e-5) - path(middles - 1e-5)) / 2e-5, path(middles))
    least = min((solids.volumes(x, cells) / solids.volumes(start, cells)).min() for x in shapes)
    miss = np.abs(metric.exp(path.velocities[0], start) - end).max() / np.abs(end - start).max()
    # A half turn reverses the order in which `connect` takes the ends, so this is a second solve.
    flip = np.array([-1, -1, 1])[: start.shape[1]]
    turned = metric.dist(end * flip, start * flip)
    print(
        f"{name}: {len(cells)} cells, {len(path.frames) - 1} steps, length {path.length:.5f}\n"
        f"  straight path invalid at {sum(map(bool, line))} of 200 times: {kinds}\n"
        f"  geodesic valid at {sum(solids.is_valid(space, x) for x in shapes)} of 200 times; "
        f"least volume ratio {least:.2f}\n"
        f"  speed {np.abs(speeds / path.length - 1).max():.1e}, exp of log {miss:.1e}, "
        f"norm of log {abs(metric.norm(path.velocities[0], start) / path.length - 1):.1e}, "
        f"solved from the other end {abs(turned / path.length - 1):.1e}",
        flush=True,
    )


def examples():
    """Measure the examples, and the convergence of the rolled bar's length."""
    for example in solids.EXAMPLES:
        _, cells, start, end = example()
        measure(example.__name__, SolidShapes(start, cells), start, end)
    _, cells, start, end = solids.rolled_bar()
    space = SolidShapes(start, cells)
    for n_steps in 4, 8, 16, 32, 64:
        path = space.equip_with_metric(n_steps=n_steps, speed_tolerance=np.inf).metric.connect(
            start, end
        )
        print(f"{n_steps} steps: length {path.length:.5f}, speed {path.unevenness:.1e}")


def meshing(path):
    """Mesh all fitted m-reps, and measure how far that moves their surfaces."""
    fits = io.load(path)
    X, _ = implied_solid(fits.points, fits.lattice)
    surfaces = np.array([implied_surface(m, fits.lattice, 2).vertices for m in fits.points])
    moves = np.linalg.norm(X[:, : surfaces.shape[1]] - surfaces, axis=-1)
    print(f"{len(X)} valid solids; the surface moves by at most {moves.max():.3f}", flush=True)


def cohort(path):
    """Measure a geodesic, the mean and the first mode of the first 10 fitted m-reps."""
    fits = io.load(path)[:10]
    models = MRepAlignment(MReps(fits.lattice.n_atoms)).fit_transform(fits.points)
    X, cells = implied_solid(models, fits.lattice)
    space = SolidShapes(X[0], cells)
    pga = PGA(space).fit(X)
    print(f"mean valid: {solids.is_valid(space, pga.base_point_)}")
    print(f"shares of variance: {pga.explained_variance_ratio_.round(2)}", flush=True)
    mode = np.sqrt(pga.explained_variance_[0]) * pga.components_[0]
    deviations = np.linspace(-3, 3, 201)
    shapes = space.metric.geodesic(pga.base_point_, initial_tangent_vec=mode)(deviations)
    line = pga.base_point_ + deviations[:, None, None] * mode
    for name, points in ("geodesic", shapes), ("straight line", line):
        n_valid = sum(solids.is_valid(space, x) for x in points)
        print(f"mode 1 from -3 to 3 deviations, {name}: valid at {n_valid} of 201", flush=True)
    measure("first two", space, X[0], X[1])


if __name__ == "__main__":
    if sys.argv[1:]:
        meshing(sys.argv[1])
        cohort(sys.argv[1])
    else:
        examples()
