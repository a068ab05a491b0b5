"""Where an expression takes a value, solved for one of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..priors import Distribution, Expression
from ..priors.cuts import bisect
from ..types import Array, Columns

_TAIL = np.geomspace(1e-12, 0.01, 6)
_LEVELS = np.concatenate([[0], _TAIL, np.linspace(0.02, 0.98, 48), 1 - _TAIL[::-1], [1]])

Miss = Callable[[Array, Array], Array]
"""The expression less its target, at values of the unknown and for rows of the other columns."""


@dataclass(frozen=True)
class Surface:
    """The set on which `expression` equals `value`."""

    expression: Expression
    value: float

    def roots(
        self, name: str, shape: Distribution, columns: Columns, count: int
    ) -> tuple[Array, Array, Array]:
        """Every solution for `name` within its prior: its row, its value, and |slope| there."""
        others = [key for key in self.expression.names if key != name]

        def miss(x: Array, rows: Array) -> Array:
            at = {key: columns[key][rows] for key in others}
            return self.expression.evaluate(at | {name: x}) - self.value

        levels = shape.ppf(_LEVELS)
        with np.errstate(invalid="ignore"):
            grid, misses = _monotonic_cells(miss, np.unique(levels[np.isfinite(levels)]), count)
            side = np.sign(misses)
            left, right = side[:, :-1], side[:, 1:]
            crossing = (left * right < 0) | ((left == 0) & (right != 0))
            crossing[:, -1] |= (right[:, -1] == 0) & (left[:, -1] != 0)
            row, cell = np.nonzero(crossing)
            first, last, start = grid[row, cell], grid[row, cell + 1], side[row, cell]
            low, high = bisect(lambda x: miss(x, row) * start > 0, first, last)
            step = np.maximum(1e-6 * (last - first), 1e-7 * np.abs(low))
            before, after = np.maximum(low - step, first), np.minimum(high + step, last)
            rise = np.abs(miss(after, row) - miss(before, row))
            met = np.abs(miss(high, row) - miss(low, row)) <= 0.1 * rise  # not a jump or a pole
        return row[met], low[met], (rise / (after - before))[met]


def _monotonic_cells(miss: Miss, levels: Array, count: int) -> tuple[Array, Array]:
    """A grid per row with a node on each turning point, so that no cell hides a pair of roots."""
    grid = np.tile(levels, (count, 1))
    misses = miss(grid, np.arange(count)[:, None])
    trend = np.sign(np.diff(misses))
    row, node = np.nonzero((trend[:, :-1] != 0) & (trend[:, 1:] != trend[:, :-1]))
    if len(row):
        low, high, before = levels[node], levels[node + 2], trend[row, node]
        for _ in range(80):
            a, b = (2 * low + high) / 3, (low + 2 * high) / 3
            onward = (miss(b, row) - miss(a, row)) * before > 0
            low, high = np.where(onward, a, low), np.where(onward, high, b)
        grid[row, node + 1], misses[row, node + 1] = low, miss(low, row)
    return grid, misses
