"""Recognising by their behaviour the columns that record a sampler's progress."""

from dataclasses import replace

import numpy as np

from ..common.arrays import Array
from .run import Parameter, Run
from .tables import spread

_ROWS = 400
_FEWEST_MOVES = 30  # a parameter's moves are all but never nine tenths in one direction
_TAIL_STRETCH = 4  # sorted Gaussian values lie ten times further apart in the tails


def sorted_by(run: Run) -> Parameter | None:
    """The column that the rows were sorted by. Unlike a counter, it thins out at an end."""
    if len(run.tables[0]) < 100:
        return None
    values = spread(run.tables[0], [p.column for p in run.parameters], _ROWS)
    for parameter, column in zip(run.parameters, values.T, strict=True):
        if np.isfinite(column).all() and np.any(column % 1) and _one_way(column, 0.97):
            shares = np.array([0.005, 0.025, 0.25, 0.75, 0.975, 0.995])
            low, _, middle, _, high = np.diff(np.quantile(column, shares)) / np.diff(shares)
            if max(low, high) > _TAIL_STRETCH * middle:
                return parameter
    return None


def without_bookkeeping(run: Run) -> Run:
    """The run with its counters, clocks and running averages marked as not sampled."""
    table, sampled = run.tables[0], [p for p in run.parameters if not p.derived]
    if len(table) < 100 or len(sampled) < 2:
        return run
    columns, length = [p.column for p in sampled], min(_ROWS, len(table) // 16)
    overall = spread(table, columns, _ROWS)
    ends = [len(table) // share for share in (8, 4, 2, 1)]
    stretches = np.array([table.read(columns, np.arange(end - length, end)) for end in ends])
    with np.errstate(all="ignore"):
        found = [
            p
            for j, p in enumerate(sampled)
            if _one_way(overall[:, j], 0.9)
            or _one_way(stretches[..., j], 0.9)
            or _is_label(overall[:, j])
            or _is_running_average(stretches[..., j], ends)
        ]
    if len(found) in (0, len(sampled)):
        return run
    note = f"Read as bookkeeping, not as sampled: {', '.join(p.name for p in found)}."
    parameters = tuple(replace(p, derived=p.derived or p in found) for p in run.parameters)
    return replace(run, parameters=parameters, notes=(*run.notes, note))


def _one_way(values: Array, share: float) -> bool:
    """Whether this share of the moves are in one direction. A counter may start again."""
    rises, falls = (np.count_nonzero(sign * np.diff(values) > 0) for sign in (1, -1))
    return bool(rises + falls >= _FEWEST_MOVES and max(rises, falls) >= share * (rises + falls))


def _is_label(values: Array) -> bool:
    """Whether whole numbers only ever rise, as those of chains placed end to end do."""
    return bool(np.ptp(values) and not np.any(values % 1) and np.all(np.diff(values) >= 0))


def _is_running_average(stretches: Array, ends: list[int]) -> bool:
    """An average over all the steps so far moves half as far when they are twice as many."""
    moves = abs(np.diff(stretches)).mean(axis=1)
    slowing = moves[:-1] / moves[1:]
    is_smooth = moves[-1] < 5 * abs(stretches[-1].mean()) / ends[-1]
    return bool(is_smooth and np.all((slowing > 1.5) & (slowing < 3.5)))
