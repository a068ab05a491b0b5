"""What a loader hands over: a sampler's output, described but not yet read or judged."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np

from ..common.arrays import Array
from ..expressions import Expression
from ..priors import Prior
from ..uncertainty import Estimate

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
    """A linear combination of a table's columns, at these rows or at all of them."""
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
    label: str = ""  # This is LaTeX, without dollars.
    derived: bool = False
    scale: float = 1.0  # The physical value is the stored value times this.
    low: float = -math.inf  # The run enforced these limits, which are in physical units.
    high: float = math.inf
    periodic: bool = False
    expression: Expression | None = None  # The files may give a derived parameter's formula.
    why_no_prior: str = ""  # This says why a prior that the files declare cannot be trusted.


@dataclass(frozen=True)
class Run:
    """One sampler run. All its tables have the same columns.

    A row's weight is its `weight` column times exp(`log_weight`); either may be absent.
    """

    format: str
    source: str  # This is the path, or a few words for an object.
    tables: tuple[SampleTable, ...]  # Each is a chain, or an ensemble listed step by step.
    parameters: tuple[Parameter, ...]
    kind: RowKind = "series"
    walkers: int = 1
    files: tuple[str, ...] = ()  # These are all the files used, sidecars included.

    weight: int | None = None
    log_weight: Sum | None = None
    log_posterior: Sum | None = None  # This is ln(Lπ) plus a constant, at temperature 1.
    log_likelihood: Sum | None = None  # This is the true ln L, without any prior.
    birth: Sum | None = None  # In a nested run, each point was drawn within this `contour`.
    contours_follow_posterior: bool = False  # The nested sampler was given Lπ in place of L.
    log_prior: Sum | None = None  # Our 1-D priors are checked against the run's own ln π.
    log_prior_normalised: bool = True  # If not, it is right only up to a constant.
    priors_peak_at_one: bool = False  # In `log_posterior`, no box or Gaussian is normalised.
    log_likelihood_offset: float = 0.0  # The stored ln L lacks this constant.
    likelihoods: tuple[str, ...] = ()  # The files give their likelihoods these names.
    divergent: int | None = None  # This column is 1 where a Hamiltonian sampler diverged.

    prior: Prior = field(default_factory=Prior)  # This is as much as the files declare.
    theory_cuts: tuple[Expression, ...] = ()  # The theory code enforces these undeclared cuts.
    fixed: Mapping[str, float] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()  # These parameters were sampled but have no column.

    burn_in_removed: bool = False
    marked_burn_in: tuple[int, ...] = ()  # The sampler disowns each table's first so many rows.
    ln_evidence: Estimate | None = None  # This is the sampler's own. Its error may be NaN.
    temperature: float | None = None  # It is None if the files do not say.
    notes: tuple[str, ...] = ()  # Any that call the answer into question are a `Doubt`.

    @property
    def contour(self) -> Sum | None:
        """The logarithm that a nested run's dead points rise in. None for any other run."""
        logs = self.log_posterior if self.contours_follow_posterior else self.log_likelihood
        return logs if self.kind == "nested" else None

    @property
    def sampled(self) -> list[Parameter]:
        """The parameters that are not derived."""
        return [parameter for parameter in self.parameters if not parameter.derived]

    def with_derived(self, derived: Iterable[Parameter]) -> "Run":
        """The run with these of its parameters marked as derived too."""
        columns = {parameter.column for parameter in derived}
        marked = (replace(p, derived=p.derived or p.column in columns) for p in self.parameters)
        return replace(self, parameters=tuple(marked))

    def with_files(self, *paths: object) -> "Run":
        """The run with these files on record too. None stands for one that is absent."""
        return replace(self, files=(*self.files, *(str(path) for path in paths if path)))

    def noting(self, *notes: str) -> "Run":
        """The run with these further notes."""
        return replace(self, notes=(*self.notes, *notes))
