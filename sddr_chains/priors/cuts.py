"""Hard cuts as they meet numbers: their limits on one parameter, and rows that break them."""

from collections.abc import Callable

import numpy as np

from ..types import Array, Columns
from .distributions import Distribution, number
from .expression import Expression

_ROUNDING = 1e-5  # relative; the coarsest samplers write six digits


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


def outside(shape: Distribution, x: Array) -> Array:
    """Which values lie beyond a prior's limits by more than a file's rounding."""
    slack = _ROUNDING * np.abs(x)
    return (x + slack < shape.low) | (x - slack > shape.high)


def breaks(condition: Expression, columns: Columns) -> Array:
    """Which rows break a condition by more than a file's rounding. Rows with a NaN do not."""
    broken = ~condition.evaluate(columns)
    for name in condition.names if broken.any() else ():
        broken &= ~np.isnan(columns[name])
        for step in (1 - 2 * _ROUNDING, 1 + 2 * _ROUNDING):
            broken &= ~condition.evaluate({**columns, name: columns[name] * step})
    return broken
