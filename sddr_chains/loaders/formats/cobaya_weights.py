"""Finding and mending the wrong weights that Cobaya's post-processing can write.

A row's new weight should be its old one times its new posterior over its old. For the first rows
that each process handles, Cobaya pairs the old and new posteriors by position. Once a row has been
dropped, as by a new cut, those after it are divided by the old posterior of some other row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.errors import Refusal
from ..run import Run, SampleTable, Sum

_ROUNDING = 0.01  # in ln weight; the columns have eight digits
_WINDOW = 100  # rows; Cobaya pairs at least this many by position
_WINDOWS = 12  # tried in each chain
_LEAST_CORRELATION = 0.1  # sound windows give about 0.6, and wrong ones 0 or less


class _Rows(NamedTuple):
    """What is compared between a run and its parent."""

    points: Array  # each row's position, as one item that can be sorted
    weights: Array
    log_posterior: Array
    excess: Array  # ln(weight / posterior), which post-processing should change only by a constant


@dataclass(frozen=True)
class _Reweighted:
    """A table with other values in its weight column."""

    table: SampleTable
    column: int
    weights: Array

    @property
    def name(self) -> str:
        return self.table.name

    def __len__(self) -> int:
        return len(self.table)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        weights = self.weights if rows is None else self.weights[rows]
        is_weight = np.equal(columns, self.column)
        return np.where(is_weight, weights[:, None], self.table.read(columns, rows))

    def locate(self, row: int) -> str:
        return self.table.locate(row)


def with_parents_weights(run: Run, parent: Run, thin: int) -> Run | None:
    """The run, with any wrong weights rebuilt. None if its rows are not the parent's."""
    names = [p.name for p in parent.parameters if not p.derived]
    if not (run.log_posterior and parent.log_posterior and run.weight is not None and names):
        return None
    if not set(names) <= {p.name for p in run.parameters}:
        return None
    if all(_ends_a_chain(table, run, parent, names) for table in run.tables):
        return run
    old = _Rows(
        *map(np.concatenate, zip(*(_rows(parent, t, names) for t in parent.tables), strict=True))
    )
    order = np.argsort(old.points)
    right, sound = [], True
    for table in run.tables:
        new = _rows(run, table, names)
        found = order[np.searchsorted(old.points, new.points, sorter=order) % len(order)]
        if np.any(old.points[found] != new.points):
            return None
        excess, counts, tolerance = old.excess[found], old.weights[found], _ROUNDING
        if thin > 1 and not np.any(counts % 1):  # each count was divided, then rounded up or down
            excess = excess + np.log(np.maximum(1 / thin, 1 / counts))  # the average outcome
            tolerance += np.log(4)
        right.append(excess + new.log_posterior)
        sound = sound and _agree(new.excess, excess, tolerance)
    if sound:
        return run
    top = max(logs.max() for logs in right)
    tables = (
        _Reweighted(table, run.weight, np.exp(logs - top))
        for table, logs in zip(run.tables, right, strict=True)
    )
    note = (
        "Cobaya wrote wrong weights, as it can when post-processing drops rows. They were rebuilt "
        f"from {parent.source}."
    )
    return replace(run, tables=tuple(tables), notes=(*run.notes, note))


def _rows(run: Run, table: SampleTable, names: Sequence[str], rows: Array | None = None) -> _Rows:
    column = {p.name: p.column for p in run.parameters}
    assert run.weight is not None
    logs, cooling = run.log_posterior or {}, run.log_weight or {}
    wanted = list({run.weight, *logs, *cooling, *(column[name] for name in names)})
    values = dict(zip(wanted, table.read(wanted, rows).T, strict=True))

    def total(terms: Sum) -> Array:
        return sum((factor * values[index] for index, factor in terms.items()), np.zeros(1))

    weights = values[run.weight]
    points = np.column_stack([values[column[name]] for name in names])
    with np.errstate(all="ignore"):
        excess = np.log(weights) + total(cooling) - total(logs)
    return _Rows(
        points.view(f"V{points.itemsize * len(names)}")[:, 0], weights, total(logs), excess
    )


def _agree(new: Array, old: Array, tolerance: float) -> bool:
    finite = np.isfinite(new) & np.isfinite(old)
    if not finite.any():
        return True
    return bool(np.ptp(new[finite] - old[finite]) < tolerance + 1e-6 * np.median(abs(old[finite])))


def _ends_a_chain(table: SampleTable, run: Run, parent: Run, names: Sequence[str]) -> bool:
    """Whether a table is all of a parent's last rows and begins soundly, which is quick to see."""
    first = np.arange(min(_WINDOW, len(table)))
    new = _rows(run, table, names, first)
    for chain in parent.tables:
        if len(chain) >= len(table) and not isinstance(chain, _Reweighted):
            old = _rows(parent, chain, names, first + len(chain) - len(table))
            if np.all(old.points == new.points):
                return _agree(new.excess, old.excess, _ROUNDING)
    return False


def check_weights(run: Run, components: Sequence[int]) -> None:
    """Refuse a post-processed Markov chain whose weights show the fault by themselves.

    A sound row's weight over its posterior is its multiplicity over its old posterior. That rises
    and falls with the `components` of its −ln posterior that it has kept; a wrong row's does not.
    """
    if run.weight is None or not run.log_posterior:
        return
    for table in run.tables:
        starts = np.linspace(0, len(table) - _WINDOW, _WINDOWS).astype(int)
        for start in np.unique(starts) if len(table) >= _WINDOW else ():
            rows = np.arange(start, start + _WINDOW)
            values = table.read([run.weight, *run.log_posterior, *components], rows)
            weights, logs = values[:, 0], values[:, 1:]
            with np.errstate(all="ignore"):
                multiples = weights / weights.min()
                if np.allclose(multiples, multiples.round(), rtol=0, atol=_ROUNDING):
                    continue
                steps = np.diff([np.log(weights) + logs[:, 0], *logs.T])
                correlations = np.corrcoef(steps)[0, 1:]
            if np.isfinite(correlations[0]) and np.nanmax(correlations) < _LEAST_CORRELATION:
                raise Refusal(
                    f"The weights near {table.locate(start)} are wrong, as Cobaya's can be when "
                    "post-processing drops rows. They can be rebuilt from the parent run: load "
                    "this run from a folder that holds the chains and YAML files of both."
                )
