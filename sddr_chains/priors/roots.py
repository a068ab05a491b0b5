"""Solving for one parameter: where a cut starts, and where an expression takes a value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array, Columns
from ..expressions import Expression
from .distributions import Distribution, number

_TAIL = np.geomspace(1e-12, 0.01, 6)
_SHARES = np.concatenate([[0], _TAIL, np.linspace(0.02, 0.98, 48), 1 - _TAIL[::-1], [1]])

Miss = Callable[[Array, Array], Array]
"""The expression less its target, at values of the unknown and for rows of the other columns."""


def bisect(holds: Callable[[Array], Array], inside: Array, outside: Array) -> tuple[Array, Array]:
    """Narrow pairs of values onto the place where a condition stops holding."""
    for _ in range(52):
        middle = (inside + outside) / 2
        kept = holds(middle)
        inside, outside = np.where(kept, middle, inside), np.where(kept, outside, middle)
    return inside, outside


def interval(condition: Expression, shape: Distribution) -> tuple[float, float] | None:
    """The limits that a condition on one parameter sets, if it keeps one stretch of `shape`."""
    (name,) = condition.names
    grid = shape.ppf(np.linspace(1e-15, 1 - 1e-15, 4097))
    kept = np.flatnonzero(condition.evaluate({name: grid}))
    if not len(kept) or kept[-1] - kept[0] >= len(kept):
        return None
    ends = np.array([kept[0], kept[-1]])
    beyond = np.clip(ends + np.array([-1, 1]), 0, len(grid) - 1)
    inside, _ = bisect(lambda x: condition.evaluate({name: x}), grid[ends], grid[beyond])
    inside[np.abs(inside) < 1e-12 * np.abs(grid[ends] - grid[beyond])] = 0
    low, high = np.where(ends == beyond, [shape.low, shape.high], inside)
    return float(number(low)), float(number(high))


@dataclass(frozen=True)
class Constraint:
    """The requirement that `expression` equals `value`."""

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

        nodes = shape.ppf(_SHARES)
        with np.errstate(invalid="ignore"):
            grid, misses = _monotonic_cells(miss, np.unique(nodes[np.isfinite(nodes)]), count)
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
            met = np.abs(miss(high, row) - miss(low, row)) <= 0.1 * rise  # It is no jump or pole.
        return row[met], low[met], (rise / (after - before))[met]


def _monotonic_cells(miss: Miss, nodes: Array, count: int) -> tuple[Array, Array]:
    """A grid per row with a node on each turning point, so that no cell hides a pair of roots."""
    grid = np.tile(nodes, (count, 1))
    misses = miss(grid, np.arange(count)[:, None])
    trend = np.sign(np.diff(misses))
    row, node = np.nonzero((trend[:, :-1] != 0) & (trend[:, 1:] != trend[:, :-1]))
    if len(row):
        low, high, before = nodes[node], nodes[node + 2], trend[row, node]
        for _ in range(80):
            a, b = (2 * low + high) / 3, (low + 2 * high) / 3
            onward = (miss(b, row) - miss(a, row)) * before > 0
            low, high = np.where(onward, a, low), np.where(onward, high, b)
        grid[row, node + 1], misses[row, node + 1] = low, miss(low, row)
    return grid, misses
