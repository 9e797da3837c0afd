"""The grid on which a figure's atoms are sampled."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The surface operator is dense, so its memory grows with the square of the number of atoms.
MAX_ATOMS = 400


class Lattice(NamedTuple):
    """A grid of atoms, numbered row by row. The columns follow the object's length.

    Attributes
    ----------
    n_rows, n_columns : int
        Number of atoms across the object and along it.
    """

    n_rows: int
    n_columns: int

    def __str__(self) -> str:
        return f"{self.n_rows}x{self.n_columns}"

    @property
    def n_atoms(self) -> int:
        """Number of atoms."""
        return self.n_rows * self.n_columns

    @property
    def grid(self) -> NDArray:
        """Index of each atom, shape [n_rows, n_columns]."""
        return np.arange(self.n_atoms).reshape(self)

    @property
    def rim(self) -> NDArray:
        """Atoms on the border: along row 0, down the last column and back round."""
        grid = self.grid
        return np.r_[grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[:0:-1, 0]]

    @property
    def quads(self) -> NDArray:
        """Cells of the medial sheet, shape [n_cells, 4], wound as the rim is."""
        grid = self.grid
        corners = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
        return np.stack(corners, axis=-1).reshape(-1, 4)

    @property
    def edges(self) -> NDArray:
        """Pairs of neighbouring atoms, shape [n_edges, 2]."""
        grid = self.grid
        return np.c_[
            np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()],
            np.r_[grid[:, 1:].ravel(), grid[1:].ravel()],
        ]


LatticeLike = Lattice | tuple[int, int] | str


def as_lattice(lattice: LatticeLike) -> Lattice:
    """Read a lattice given as ``(3, 8)`` or ``"3x8"``.

    Parameters
    ----------
    lattice : Lattice, pair of int or str
        Numbers of rows and columns: at least 2 each, and at most 400 atoms.

    Returns
    -------
    lattice : Lattice
        The same, checked.
    """
    text = lattice if isinstance(lattice, str) else "x".join(map(str, np.ravel(lattice)))
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not match:
        raise ValueError(f"A lattice is rows by columns, such as 3x8; got {lattice!r}.")
    parsed = Lattice(int(match[1]), int(match[2]))
    if min(parsed) < 2 or parsed.n_atoms > MAX_ATOMS:
        raise ValueError(
            f"A lattice needs at least 2 rows and 2 columns, and at most {MAX_ATOMS} atoms; "
            f"got {parsed}."
        )
    return parsed
