"""Tables made from other tables, and the choice of those worth keeping."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .parameters import unnamed
from .run import Run, SampleTable
from .text import TextTable

T = TypeVar("T", bound=SampleTable)


@dataclass(frozen=True)
class RowSubset:
    """Some rows of a table."""

    table: SampleTable
    rows: Array
    own_name: str = ""

    @property
    def name(self) -> str:
        return self.own_name or self.table.name

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        if rows is None:
            self.remember(columns)
        return self.table.read(columns, self.rows if rows is None else self.rows[rows])

    def remember(self, columns: Sequence[int]) -> None:
        """Have a file keep these columns whole, as its other chains will want them too."""
        if isinstance(self.table, TextTable | RowSubset):
            self.table.remember(columns)

    def locate(self, row: int) -> str:
        return self.table.locate(int(self.rows[row]))


@dataclass(frozen=True)
class Joined:
    """The first `width` columns of tables placed end to end, then some columns held in memory."""

    tables: tuple[SampleTable, ...]
    width: int
    extra: Array

    @property
    def name(self) -> str:
        return self.tables[0].name

    def __len__(self) -> int:
        return len(self.extra)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        rows = np.arange(len(self)) if rows is None else rows
        wanted = np.asarray(columns, int)
        stored = wanted < self.width
        values = np.empty((len(rows), len(wanted)))
        values[:, ~stored] = self.extra[np.ix_(rows, wanted[~stored] - self.width)]
        start = 0
        for table in self.tables:
            low, high = np.searchsorted(rows, [start, start + len(table)])
            values[low:high, stored] = table.read(wanted[stored].tolist(), rows[low:high] - start)
            start += len(table)
        return values

    def locate(self, row: int) -> str:
        for table in self.tables[:-1]:
            if row < len(table):
                return table.locate(row)
            row -= len(table)
        return self.tables[-1].locate(row)


def even_rows(table: SampleTable, count: int, first: int = 0) -> Array:
    """At most `count` evenly spaced rows, from row `first` to the last."""
    return np.unique(np.linspace(first, len(table) - 1, count).astype(int))


def sample_rows(table: SampleTable, columns: Sequence[int], count: int = 100) -> Array:
    """These columns on a few rows from all over the table, which are cheap to read."""
    return table.read(columns, even_rows(table, count))


def as_items(values: Array) -> Array:
    """Each row of an array as one item, so that rows can be sorted and compared whole."""
    return np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}")[:, 0]


def with_columns(run: Run, width: int, **columns: Array | None) -> Run:
    """The run as one table, in which these columns follow its first `width`.

    Each keyword names the field of the run that its column fills, unless it is None.
    """
    given = {field: values for field, values in columns.items() if values is not None}
    fields: dict[str, Any] = {
        field: column if field == "weight" else {column: 1.0}
        for column, field in enumerate(given, width)
    }
    table = Joined(run.tables, width, np.column_stack(list(given.values())))
    return replace(run, tables=(table,), **fields)


def usable(tables: Sequence[T], source: object) -> tuple[list[T], list[str]]:
    """The tables with two rows or more, and a note that names the others."""
    kept = [table for table in tables if len(table) > 1]
    short = ", ".join(
        f"{table.name} ({'one row' if len(table) else 'empty'})"
        for table in tables
        if len(table) < 2
    )
    if not kept:
        raise Refusal(
            f"{source} holds no samples: {short or 'there is no chain'}. "
            "Check that the run has started and that its files were copied whole."
        )
    return kept, [f"Left out: {short}."] if short else []


def open_chains(paths: Iterable[Path], source: object) -> tuple[Run, list[TextTable]]:
    """A run of the usable tables in these files, with every column unnamed, and those tables."""
    tables, notes = usable([TextTable(path) for path in paths], source)
    for table in tables:
        if table.width != tables[0].width:
            raise Refusal(
                f"{table.path} has {table.width} columns but {tables[0].name} has "
                f"{tables[0].width}, so they are not chains of one run. Move one of them away."
            )
        notes += table.notes
    parameters = tuple(unnamed(tables[0].width))
    run = Run("text", str(source), tuple(tables), parameters, notes=tuple(notes))
    return run.with_files(*(table.path for table in tables)), tables


def open_weighted(paths: Iterable[Path], source: object) -> tuple[Run, list[TextTable]]:
    """The same in GetDist's layout: a weight, a logarithm, and then the parameters."""
    run, tables = open_chains(paths, source)
    return replace(run, parameters=tuple(unnamed(tables[0].width - 2, start=2)), weight=0), tables
