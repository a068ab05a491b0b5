"""A table's columns, each read from disk at most once."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..run import Sum, Table
from ..types import Array

_HUGE = 1e100  # no real value is larger, and squares of larger ones overflow


def sound(values: Array) -> Array:
    """Which values are numbers that statistics can be computed from."""
    return np.abs(values) < _HUGE


class Store:
    """Remembers whole columns. A request for a small share of the rows reads only those."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._whole: dict[int, Array] = {}

    def fetch(self, columns: Iterable[int]) -> None:
        """Read, in one pass, those of the columns that are not yet in memory."""
        if missing := sorted(set(columns) - set(self._whole)):
            values = np.ascontiguousarray(self.table.read(missing).T, dtype=float)
            self._whole.update(zip(missing, values, strict=True))

    def read(self, columns: Sequence[int], rows: Array) -> Array:
        """A (rows, columns) array; `rows` are increasing indices."""
        if 4 * len(rows) > len(self.table):
            self.fetch(columns)
        found = {column: self._whole[column][rows] for column in columns if column in self._whole}
        if missing := sorted(set(columns) - set(found)):
            values = self.table.read(missing, rows) if len(rows) else np.zeros((0, len(missing)))
            found.update(zip(missing, values.T, strict=True))
        values = np.array([found[column] for column in columns], float)
        return values.reshape(len(columns), len(rows)).T

    def total(self, terms: Sum, rows: Array) -> Array:
        """A linear combination of columns."""
        with np.errstate(invalid="ignore", over="ignore"):
            return (self.read(list(terms), rows) * list(terms.values())).sum(axis=1)
