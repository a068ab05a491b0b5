"""Tables made from other tables, and the choice of those worth keeping."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .run import SampleTable
from .text import TextTable

T = TypeVar("T", bound=SampleTable)


@dataclass(frozen=True)
class Part:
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
        return self.table.read(columns, self.rows if rows is None else self.rows[rows])

    def locate(self, row: int) -> str:
        return self.table.locate(int(self.rows[row]))


@dataclass(frozen=True)
class Joined:
    """The first `width` columns of tables placed end to end, then some columns held in memory."""

    parts: tuple[SampleTable, ...]
    width: int
    extra: Array

    @property
    def name(self) -> str:
        return self.parts[0].name

    def __len__(self) -> int:
        return len(self.extra)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        rows = np.arange(len(self)) if rows is None else rows
        wanted = np.asarray(columns, int)
        stored = wanted < self.width
        values = np.empty((len(rows), len(wanted)))
        values[:, ~stored] = self.extra[np.ix_(rows, wanted[~stored] - self.width)]
        start = 0
        for part in self.parts:
            low, high = np.searchsorted(rows, [start, start + len(part)])
            values[low:high, stored] = part.read(wanted[stored].tolist(), rows[low:high] - start)
            start += len(part)
        return values

    def locate(self, row: int) -> str:
        for part in self.parts[:-1]:
            if row < len(part):
                return part.locate(row)
            row -= len(part)
        return self.parts[-1].locate(row)


def spread(table: SampleTable, columns: Sequence[int], count: int = 100) -> Array:
    """These columns on a few rows from all over the table."""
    return table.read(columns, np.unique(np.linspace(0, len(table) - 1, count).astype(int)))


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


def open_chains(paths: Iterable[Path], source: object) -> tuple[list[TextTable], list[str]]:
    """The usable tables in these files, all equally wide, and notes on what was left out."""
    tables, notes = usable([TextTable(path) for path in paths], source)
    for table in tables:
        if table.width != tables[0].width:
            raise Refusal(
                f"{table.path} has {table.width} columns but {tables[0].name} has "
                f"{tables[0].width}, so they are not chains of one run. Move one of them away."
            )
        notes += table.notes
    return tables, notes
