"""What a loader hands over: a sampler's output, described but not yet read or judged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from ..common.arrays import Array
from ..expressions import Expression
from ..priors import Prior

RowKind = Literal["series", "ensemble", "nested", "independent"]
"""How rows depend on each other."""

Sum = Mapping[int, float]
"""A linear combination of table columns: {1: -0.5} is minus half of column 1."""


class SampleTable(Protocol):
    """The numeric rows of one chain, read on demand."""

    @property
    def name(self) -> str:
        """What messages call it: a file name, or "chain 2"."""

    def __len__(self) -> int: ...

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        """A (rows, columns) float array. `rows` are increasing indices; None is all of them."""

    def locate(self, row: int) -> str:
        """Where a user finds this row, such as "run.2.txt, line 17"."""


def column_sum(table: SampleTable, terms: Sum, rows: Array | None = None) -> Array:
    """A linear combination of a table's columns, on some rows or on all."""
    with np.errstate(invalid="ignore", over="ignore"):
        return (table.read(list(terms), rows) * list(terms.values())).sum(axis=1)


@dataclass(frozen=True)
class ArrayTable:
    """A table that is already in memory."""

    name: str
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        return (self.values if rows is None else self.values[rows])[:, list(columns)]

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"


@dataclass(frozen=True)
class Parameter:
    """One named column."""

    name: str
    column: int
    label: str = ""  # LaTeX, without dollars
    derived: bool = False
    scale: float = 1.0  # physical value = stored value × scale
    low: float = -math.inf  # limits that the run enforced, in physical units: support, not shape
    high: float = math.inf
    periodic: bool = False
    expression: Expression | None = None  # a derived parameter's formula, where the files give it
    why_no_prior: str = ""  # a sentence, where the files declare a prior that cannot be trusted


@dataclass(frozen=True)
class Run:
    """One sampler run. All its tables have the same columns.

    A row's weight is its `weight` column times exp(`log_weight`); either may be absent.
    """

    format: str
    source: str  # the path, or a few words for an object
    tables: tuple[
        SampleTable, ...
    ]  # one per chain; one per ensemble, with row = step × walkers + walker
    parameters: tuple[Parameter, ...]
    kind: RowKind = "series"
    walkers: int = 1
    files: tuple[str, ...] = ()  # every file used, sidecars included

    weight: int | None = None
    log_weight: Sum | None = None
    log_posterior: Sum | None = None  # ln(Lπ) + constant, at temperature 1
    log_likelihood: Sum | None = None  # ln L; stands in for a missing log_posterior
    birth: Sum | None = None  # nested runs: the ln L contour that each point was drawn within
    log_prior: Sum | None = None  # the run's own ln of its 1-D priors, to check ours against
    log_prior_normalised: bool = True  # False where that column is only right up to a constant
    divergent: int | None = None  # the column that is 1 where a Hamiltonian sampler diverged

    prior: Prior = field(default_factory=Prior)  # as far as the files declare it
    theory_cuts: tuple[Expression, ...] = ()  # conditions enforced by the theory code, undeclared
    fixed: Mapping[str, float] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()  # parameters known to be sampled that have no column

    burn_in_removed: bool = False
    marked_burn_in: tuple[int, ...] = ()  # per table: leading rows that the sampler itself disowns
    ln_evidence: tuple[float, float] | None = None  # ln Z and its error (NaN if not given)
    temperature: float | None = None  # at which it was sampled; None if the files do not say
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # reasons to distrust any answer, which every report must show
