"""A study's question, from the text of its table: groups, covariates and pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.fitting.jobs import with_failures
from mrep_geomstats.io.tables import heading, is_missing, read_numbers
from mrep_geomstats.learning.permutation import nuisance_basis, own_part

N_RESAMPLES = 9999
SEED = 0  # so that a study gives the same answer each time


def _levels(cells: Sequence[str]) -> tuple[list[str], NDArray]:
    """Return the sorted distinct cells, whatever their case, and each cell's place among them."""
    _, first, codes = np.unique(list(map(heading, cells)), return_index=True, return_inverse=True)
    return [cells[index] for index in first], codes


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(map(repr, texts[:8])) + ", ..." * (len(texts) > 8)


@dataclass(frozen=True)
class Question:
    """The columns that a study asks about, by lower-case heading.

    Attributes
    ----------
    group : str or None
        Holds the two groups.
    covariates : tuple of str
        Hold numbers or categories to allow for.
    paired : str or None
        Is the same on the two cases of a pair.
    reference : str or None
        The group that the other is compared with. By default, the one that sorts first.
    """

    group: str | None = None
    covariates: tuple[str, ...] = ()
    paired: str | None = None
    reference: str | None = None

    @classmethod
    def of(
        cls,
        group: str | None,
        covariates: str | Sequence[str],
        paired: str | None,
        reference: str | None = None,
    ) -> Self:
        """Spell the headings as tables do, and check that they fit together."""
        listed = [covariates] if isinstance(covariates, str) else covariates
        group, paired = (None if text is None else heading(text) for text in (group, paired))
        question = cls(group, tuple(dict.fromkeys(map(heading, listed))), paired, reference)
        if reference is not None and group is None:
            raise ValueError("A reference is one of two groups: name their column too.")
        if paired is not None and group is None:
            raise ValueError("Pairs need groups: name the column that tells their two cases apart.")
        if len(set(question.columns)) < len(question.columns):
            raise ValueError("A column can be only one of the group, a covariate and the pairs.")
        return question

    @property
    def columns(self) -> list[str]:
        """All the headings. There are none if nothing is asked."""
        return [key for key in (self.group, *self.covariates, self.paired) if key is not None]


@dataclass(frozen=True)
class Covariate:
    """A column of numbers, or of categories with the first as the reference.

    Attributes
    ----------
    name : str
        Its heading.
    values : array-like, shape=[n_cases, 1] or [n_cases, n_levels - 1]
        The numbers, or a column of 0 and 1 for each other category.
    levels : list of str
        The categories. Numbers have none.
    """

    name: str
    values: NDArray
    levels: list[str]

    @classmethod
    def read(cls, name: str, cells: Mapping[str, str]) -> Self:
        """Read a column from its cells, by the name of the case."""
        if (numbers := read_numbers(cells, name)) is not None:
            return cls(name, np.array(numbers)[:, None], [])
        levels, codes = _levels(list(cells.values()))
        if len(levels) > max(2, len(cells) // 2):
            raise ValueError(
                f"The covariate {name!r} holds neither plain numbers nor a few categories: "
                f"{_listed(levels)}. Write numbers without their units, and ages for dates."
            )
        return cls(name, np.eye(len(levels))[codes, 1:], levels)


@dataclass(frozen=True)
class Design:
    """The cases that can answer a question, and why the others cannot.

    Attributes
    ----------
    question : Question
        The columns.
    names : list of str
        The cases, the first group's first. Pairs are in the same order in both.
    levels : list of str
        The two groups, the reference first; none without a group.
    n_first : int
        Size of the first group.
    covariates : list of Covariate
        With a row for each name.
    left_out : dict of str
        The cause, by name.
    """

    question: Question
    names: list[str]
    levels: list[str]
    n_first: int
    covariates: list[Covariate] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, rows: Mapping[str, Mapping[str, str]], question: Question) -> Self:
        """Read a design from a table's rows.

        Parameters
        ----------
        rows : mapping
            Each case's cells by lower-case heading, by its name.
        question : Question
            The columns to read.

        Returns
        -------
        design : Design
            A case with a missing value, or without its partner, is in its `left_out`.

        Raises
        ------
        ValueError
            If a column is not there or cannot be read, or if there are not two groups.
        """
        known = list(dict.fromkeys(key for cells in rows.values() for key in cells))
        if absent := [key for key in question.columns if key not in known]:
            found = f"There are: {_listed(known)}." if known else "Give a table that has it."
            raise ValueError(f"No column is headed {absent[0]!r}. {found}")
        left_out = {}
        for name, cells in rows.items():
            if missing := [key for key in question.columns if is_missing(cells.get(key, ""))]:
                left_out[name] = f"it has no value for {_listed(missing)}"
        names = [name for name in rows if name not in left_out]
        design = cls(question, names, [], len(names), left_out=left_out)
        if question.group is not None:
            design = design._grouped([rows[name][question.group] for name in names])
        if question.paired is not None:
            design = design._paired([rows[name][question.paired] for name in design.names])
        design._check_sizes()
        covariates = [
            Covariate.read(key, {name: rows[name][key] for name in design.names})
            for key in question.covariates
        ]
        return replace(design, covariates=covariates)

    def _grouped(self, cells: list[str]) -> Self:
        levels, codes = _levels(cells)
        if len(levels) != 2:
            raise ValueError(
                f"The column {self.question.group!r} must hold two groups, but the usable cases "
                f"have {len(levels)}: {_listed(levels) or 'none'}. A cell that is empty, or holds "
                "a mark such as NA, - or ?, counts as missing."
            )
        if (reference := self.question.reference) is not None:
            if heading(str(reference)) not in map(heading, levels):
                raise ValueError(f"The reference {reference!r} is neither of {_listed(levels)}.")
            if heading(str(reference)) == heading(levels[1]):
                levels, codes = levels[::-1], 1 - codes
        names = [self.names[index] for index in np.argsort(codes, kind="stable")]
        return replace(self, names=names, levels=levels, n_first=int(np.sum(codes == 0)))

    def _paired(self, cells: list[str]) -> Self:
        sides: tuple[dict[str, str], dict[str, str]] = {}, {}
        for name, cell, second in zip(self.names, cells, self.second.tolist(), strict=True):
            if (twin := sides[second].setdefault(heading(cell), name)) != name:
                raise ValueError(
                    f"The pair {cell!r} has two cases in the group {self.levels[second]!r}: "
                    f"{twin!r} and {name!r}."
                )
        whole = sides[0].keys() & sides[1].keys()
        alone = {
            name: f"it has no usable partner in the group {self.levels[1 - index]!r}"
            for index, side in enumerate(sides)
            for key, name in side.items()
            if key not in whole
        }
        names = [side[key] for side in sides for key in sorted(whole)]
        return replace(self, names=names, n_first=len(whole), left_out=self.left_out | alone)

    def _check_sizes(self) -> None:
        sizes = [self.n_first, len(self.names) - self.n_first][: len(self.levels) or 1]
        if min(sizes) < 2:
            counts = " and ".join(map(str, sizes))
            raise with_failures(f"Too few cases can be tested: {counts}.", self.left_out)

    @property
    def second(self) -> NDArray:
        """Whether each case is in the second group."""
        return np.arange(len(self.names)) >= self.n_first

    def matrix(self, without: str | None = None) -> NDArray:
        """Return the covariates, or all but one, side by side: shape [n_cases, q]."""
        columns = [each.values for each in self.covariates if each.name != without]
        return np.hstack([np.empty((len(self.names), 0)), *columns])

    def places(self, names: Sequence[str]) -> tuple[NDArray, NDArray]:
        """Return where the cases of the first group are among some names, and of the second."""
        known = {name: index for index, name in enumerate(names)}
        places = np.array([known[name] for name in self.names])
        return places[: self.n_first], places[self.n_first :]

    @property
    def test_options(self) -> dict[str, Any]:
        """The keyword arguments of a two-sample test."""
        options = {"paired": self.question.paired is not None, "covariates": self.matrix()}
        return options | {"n_resamples": N_RESAMPLES, "rng": SEED}

    @property
    def groups(self) -> dict[str, list[str]]:
        """The names in each group. Without a group it is empty."""
        members = self.names[: self.n_first], self.names[self.n_first :]
        return dict(zip(self.levels, members, strict=False))

    def record(self) -> dict[str, Any]:
        """Return what ``tests.json`` says of the question and its cases."""
        return {
            "group": self.question.group,
            "groups": {level: len(names) for level, names in self.groups.items()},
            "paired": self.question.paired,
            "covariates": self.question.covariates,
            "left_out": self.left_out,
        }

    def check(self) -> None:
        """Refuse, before any fitting, groups that the covariates determine."""
        n, columns = self.n_first, self.matrix()
        if self.question.paired is not None:
            own_part(np.ones(n), nuisance_basis(columns[n:] - columns[:n], intercept=False))
        elif self.levels:
            own_part(1.0 * self.second, nuisance_basis(columns))
        elif all(covariate.levels for covariate in self.covariates):
            raise ValueError(
                "Categories alone give no trend. To compare two, name them as the group."
            )
