"""A first model for an object of which nothing is known."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from mrep_geomstats.fitting.cloud import Cloud, Samples
from mrep_geomstats.surface import Lattice
from mrep_geomstats.surface.mesh import unit


def _progress(samples: Samples) -> NDArray:
    """Rank the samples from one end of the object to the other, as shares of its area.

    The slowest mode of diffusion over the boundary follows the object round its bends.
    """
    points, _, areas = samples
    distances = cdist(points, points)
    links = np.outer(areas, areas) * (np.exp(-(distances**2) / (3 * areas.mean())) + 1e-9)
    laplacian = np.diag(links.sum(axis=1)) - links
    mode = eigh(laplacian, np.diag(areas), subset_by_index=[1, 1])[1][:, 0]
    order = np.argsort(mode * np.sign(mode @ points[:, 0]))
    progress = np.empty(len(points))
    progress[order] = (areas[order].cumsum() - areas[order] / 2) / areas.sum()
    return progress


def seed_model(cloud: Cloud, lattice: Lattice) -> NDArray:
    """Lay a lattice along an object's centre line, across the width of each section.

    Parameters
    ----------
    cloud : Cloud
        The object's boundary.
    lattice : Lattice
        Lattice to lay out.

    Returns
    -------
    model : array-like, shape=[n_atoms, 10]
        A rough model on a right-handed lattice, in the cloud's coordinates.
    """
    points, _, areas = samples = cloud.at_most(1000)
    progress = _progress(samples)

    # A smooth centre line, evenly divided between stations just inside the two ends.
    times = np.linspace(0, 1, 201)
    curve = np.polynomial.polynomial.polyfit(progress, points, 3, w=np.sqrt(areas))
    line = np.polynomial.polynomial.polyval(times, curve).T
    arc = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    inset = min(0.15, 0.25 * arc[-1])
    stations = np.searchsorted(arc, np.linspace(inset, arc[-1] - inset, lattice.n_columns))
    tangents = unit(np.gradient(line, axis=0))

    # Carry a frame along it without twisting, and measure each section in that frame.
    sides = [unit(np.cross([0, 0, 1.0], tangents[0]))]
    for tangent in tangents[1:]:
        sides.append(unit(sides[-1] - (sides[-1] @ tangent) * tangent))
    frames = np.stack([sides, np.cross(tangents, sides)], axis=1)
    nearest = np.rint(200 * progress).astype(int)
    local = np.vecdot(frames[nearest], (points - line[nearest])[:, None]) @ [1, 1j]

    def section_mean(values: NDArray, width: float) -> NDArray:
        weights = areas * np.exp(-(((progress - times[stations, None]) / width) ** 2) / 2)
        return weights @ values / weights.sum(axis=1)

    # The square of a point's complex coordinate has twice the angle of the section's long axis.
    angles = np.unwrap(np.angle(section_mean(local**2, 0.3))) / 2
    squared, excess = section_mean(np.abs(local) ** 2, 0.08), np.abs(section_mean(local**2, 0.08))
    half_width, half_thickness = np.sqrt(squared + excess), np.sqrt(squared - excess)
    across = (
        np.cos(angles)[:, None] * frames[stations, 0]
        + np.sin(angles)[:, None] * frames[stations, 1]
    )
    along = tangents[stations]
    up = np.cross(along, across)

    row = np.linspace(-1, 1, lattice.n_rows)[:, None, None]
    column = np.linspace(-1, 1, lattice.n_columns)[:, None]
    reach = np.maximum(half_width - 0.6 * half_thickness, 0.4 * half_width)[:, None]
    hubs = line[stations] + row * reach * across
    radii = half_thickness[:, None] * (0.9 - 0.25 * row**2) * (1 - 0.2 * column**4)
    lean = 0.6 * row * across + 0.6 * column**5 * along
    return np.concatenate([hubs, radii, unit(lean + up), unit(lean - up)], axis=-1).reshape(-1, 10)
