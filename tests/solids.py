"""Simulated solids whose straight path fails, one for each way of failing."""

from itertools import permutations

import igl.predicates
import numpy as np


def block(lengths, counts):
    """A box about the origin, with each square or cube cut into dim! simplices."""
    dim, shape = len(counts), np.add(counts, 1)
    index = np.indices(shape).reshape(dim, -1).T
    lowest = index[(index < counts).all(axis=1)]
    steps = np.eye(dim, dtype=int)
    walks = np.array([np.cumsum([0 * steps[0], *way], axis=0) for way in permutations(steps)])
    corners = (lowest[:, None, None] + walks).reshape(-1, dim + 1, dim)
    return (index / counts - 0.5) * lengths, np.ravel_multi_index(corners.T, shape).T


def rolled(bar, degrees, rise=0.0, flare=0.0):
    """Roll a bar, from its left end, into an arc, a helix (rise) or a spiral (flare)."""
    length = np.ptp(bar[:, 0])
    share = (bar[:, 0] - bar[:, 0].min()) / length
    angle, radius = np.radians(degrees) * share, length / np.radians(degrees)
    arm = radius - bar[:, 1] + flare * (share - 0.5)
    flat = [bar[:, 0].min() + arm * np.sin(angle), radius - arm * np.cos(angle)]
    return np.c_[*flat, bar[:, 2:] + rise * (share[:, None] - 0.5)]


def rolled_bar(counts=(63, 4)):
    """A 12 x 0.8 bar, straight and rolled through 310 degrees."""
    bar, cells = block([12, 0.8], counts)
    return bar, cells, bar, rolled(bar, 310)


def twisted_bar(counts=(12, 2, 2)):
    """A bar in 3-D whose far half is turned over, so that top and bottom change places."""
    bar, cells = block([6, 1.2, 0.8], counts)
    angle = np.radians(200) * (bar[:, 0] / 6 + 0.5)
    across = (bar[:, 1] + 1j * bar[:, 2]) * np.exp(1j * angle)
    return bar, cells, bar, np.c_[bar[:, 0], across.real, across.imag]


def split_ring(counts=(24, 1, 1)):
    """A ring in 3-D with overlapping ends, first one on top and then the other."""
    bar, cells = block([12, 0.6, 0.6], counts)
    return bar, cells, rolled(bar, 380, rise=1.4), rolled(bar, 380, rise=-1.4)


def spiral(counts=(40, 2)):
    """A ring in 2-D with overlapping ends, first one inside and then the other."""
    bar, cells = block([12, 0.4], counts)
    return bar, cells, rolled(bar, 380, flare=0.9), rolled(bar, 380, flare=-0.9)


#: Each example, and the failure that its straight path is there to show.
EXAMPLES = {
    rolled_bar: "local singularity",
    twisted_bar: "interior crossing",
    spiral: "exterior crossing",
    split_ring: "exterior crossing",
}


def volumes(point, cells):
    return np.linalg.det(point[cells[:, 1:]] - point[cells[:, :1]])


def is_valid(space, point):
    """Validity without the package's own tests: determinants, and libigl or all pairs of edges."""
    cells, faces = space.simplices, space.faces
    if cells.shape[1] > point.shape[1] and volumes(point, cells).min() <= 0:
        return False
    if point.shape[1] == 3:
        return not len(igl.predicates.find_self_intersections(point, faces)[1])
    start, end = (point @ [1, 1j])[faces.T]
    sides = [((p[:, None] - start) * np.conj(end - start)).imag for p in (start, end)]
    straddles = sides[0] * sides[1] < -1e-24
    return not (straddles & straddles.T).any()
