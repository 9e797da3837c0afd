"""One figure as an s-rep: its spokes, the nearest m-rep, and 3D Slicer's polar grid.

The spokes are rows ``(x, y, z, r, n)``: those that point up, those that point down, and the crest.
"""

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.geometry import implied_boundary_points
from mrep_geomstats.surface.boundary import cage_of
from mrep_geomstats.surface.lattice import MAX_ATOMS, Lattice
from mrep_geomstats.surface.mesh import unit

#: Number of lines from the spine to the crest, and of points on each.
Polar = tuple[int, int]


def tips(spokes: NDArray) -> NDArray:
    """Compute the ends x + r n of spokes [..., 7], shape [..., 3]."""
    return implied_boundary_points(spokes)[..., 0, :]


def tips_of(models: NDArray) -> NDArray:
    """Return the tips of all spokes of each model, shape [..., 2 * n_atoms, 3]."""
    return implied_boundary_points(models).reshape(*models.shape[:-2], -1, 3)


def swap_spokes(atoms: NDArray) -> NDArray:
    """Exchange the spokes 0 and 1 of atoms [..., 10]."""
    return atoms[..., [0, 1, 2, 3, 7, 8, 9, 4, 5, 6]]


def spokes_from_atoms(model: NDArray, lattice: Lattice) -> NDArray:
    """Write an m-rep [n_atoms, 10] as the s-rep with the same surface, shape [n_spokes, 7]."""
    cage = cage_of(lattice)
    return np.c_[model[cage.atom_of_knot, :4], cage.knots(model)[1]]


def atoms_from_spokes(spokes: NDArray, lattice: Lattice) -> NDArray:
    """Find the m-rep nearest an s-rep [n_spokes, 7]: each radius is a geometric mean of two."""
    up, down = spokes[: 2 * lattice.n_atoms].reshape(2, -1, 7)
    hubs, radii = (up[:, :3] + down[:, :3]) / 2, np.sqrt(up[:, 3] * down[:, 3])
    return np.c_[hubs, radii, up[:, 4:], down[:, 4:]]


def polar_of(lattice: Lattice) -> Polar:
    """Return the polar grid that holds every atom of a lattice: a line for each rim atom."""
    return len(lattice.rim), (min(lattice) + 1) // 2


def _lattice_spokes(lattice: Lattice, n_steps: int) -> NDArray:
    """Return the spoke of a lattice that stands for each spoke of a polar grid.

    A line runs from the spine to its rim atom, through the nearest atom of each ring of the
    lattice. Line 0 ends in the middle of column 0.
    """
    crest = np.roll(np.arange(len(lattice.rim)), lattice.n_rows // 2)
    depths = np.linspace(polar_of(lattice)[1] - 1, 0, n_steps).round().astype(int)
    rows, columns = np.divmod(lattice.rim[crest, None], lattice.n_columns)
    atoms = lattice.grid[
        rows.clip(depths, lattice.n_rows - 1 - depths),
        columns.clip(depths, lattice.n_columns - 1 - depths),
    ].ravel()
    return np.r_[atoms, lattice.n_atoms + atoms, 2 * lattice.n_atoms + crest]


def to_polar(spokes: NDArray, lattice: Lattice) -> NDArray:
    """List a lattice's spokes on the grid :func:`polar_of`. Inner ones repeat, and none is lost."""
    return spokes[_lattice_spokes(lattice, polar_of(lattice)[1])]


def from_polar(spokes: NDArray, polar: Polar, lattice: Lattice) -> NDArray:
    """Average the spokes of a polar grid that one spoke of a lattice stands for."""
    owners = _lattice_spokes(lattice, polar[1])
    shares = np.arange(owners.max() + 1)[:, None] == owners
    shares = shares / shares.sum(axis=1, keepdims=True)
    means = shares @ spokes
    return np.c_[means[:, :3], np.exp(shares @ np.log(spokes[:, 3])), unit(means[:, 4:])]


def polar_errors(spokes: NDArray, polar: Polar, lattice: Lattice) -> NDArray:
    """Measure how far :func:`from_polar` moves the tip of each spoke."""
    kept = from_polar(spokes, polar, lattice)[_lattice_spokes(lattice, polar[1])]
    return np.linalg.norm(tips(kept) - tips(spokes), axis=1)


def lists_lattice(spokes: NDArray, polar: Polar, lattice: Lattice) -> bool:
    """Tell whether a polar s-rep is what :func:`to_polar` makes of one on this lattice."""
    tolerance = 1e-9 * spokes[:, 3].max()
    return polar_of(lattice) == polar and polar_errors(spokes, polar, lattice).max() < tolerance


def lattice_for(spokes: NDArray, polar: Polar) -> Lattice:
    """Choose a lattice for a polar s-rep: the one that it was listed from, or else a long one."""
    n_lines, n_steps = polar
    total = n_lines // 2 + 2  # of rows and columns
    if n_lines % 2 or n_lines < 4:
        raise ValueError(f"a polar grid needs an even number of lines, at least 4; got {n_lines}")
    lattices = [Lattice(n_rows, total - n_rows) for n_rows in range(2, total - 1)]
    lattices = [x for x in lattices if polar_of(x)[1] <= n_steps and x.n_atoms <= MAX_ATOMS]
    if not lattices:
        raise ValueError(f"a polar grid of {n_lines} lines needs more than {MAX_ATOMS} atoms")
    for lattice in lattices:
        if lists_lattice(spokes, polar, lattice):
            return lattice
    # It depends on the grid alone, so that the models of a cohort get the same one.
    long = [x for x in lattices if x.n_rows % 2 and x.n_rows <= x.n_columns]
    return long[-1] if long else lattices[0]
