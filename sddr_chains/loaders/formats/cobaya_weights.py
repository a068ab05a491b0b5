"""Finding and mending the wrong weights that Cobaya's post-processing can write.

A row's new weight should be its old one times its new posterior over its old. For the first rows
that each process handles, Cobaya pairs the old and new posteriors by position. Once a row has been
dropped, as by a new cut, those after it are divided by the old posterior of some other row.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from ...common.errors import Refusal
from ..run import Run, SampleTable, column_sum
from ..tables import Joined, as_items

_ROUNDING = 0.01  # Rounding to eight digits moves a ln weight by less than this.
_WINDOW = 100  # Cobaya pairs at least this many rows by position.
_WINDOWS = 12  # This many windows are tried in each chain.
_LEAST_CORRELATION = 0.1  # Sound windows give about 0.6, and wrong ones 0 or less.


class _Rows(NamedTuple):
    """What is compared between a run and its parent."""

    points: Array  # Each row's position is one item that can be sorted.
    weights: Array
    log_posterior: Array
    excess: Array  # Post-processing should change ln(weight / posterior) only by a constant.


def with_parents_weights(run: Run, width: int, parent: Run, thin: int) -> Run | None:
    """The run, `width` columns wide, with any wrong weights rebuilt from the parent's.

    None if its rows are not the parent's.
    """
    names = [p.name for p in parent.sampled]
    if not (run.log_posterior and parent.log_posterior and run.weight is not None and names):
        return None
    if not set(names) <= {p.name for p in run.parameters}:
        return None
    if all(_ends_a_chain(table, run, parent, names) for table in run.tables):
        return run
    chains = [_rows(parent, table, names) for table in parent.tables]
    old = _Rows(*map(np.concatenate, zip(*chains, strict=True)))
    order = np.argsort(old.points)
    right, sound = [], True
    for table in run.tables:
        new = _rows(run, table, names)
        found = order[np.searchsorted(old.points, new.points, sorter=order) % len(order)]
        if np.any(old.points[found] != new.points):
            return None
        excess, counts, tolerance = old.excess[found], old.weights[found], _ROUNDING
        if thin > 1 and not np.any(counts % 1):  # Each count was divided, then rounded up or down.
            excess = excess + np.log(np.maximum(1 / thin, 1 / counts))  # This is the average.
            tolerance += np.log(4)
        right.append(excess + new.log_posterior)
        sound = sound and _agree(new.excess, excess, tolerance)
    if sound:
        return run
    top = max(logs.max() for logs in right)
    tables = (
        Joined((table,), width, np.exp(logs - top)[:, None])
        for table, logs in zip(run.tables, right, strict=True)
    )
    note = (
        "Cobaya wrote wrong weights, as it can when post-processing drops rows. They were rebuilt "
        f"from {parent.source}."
    )
    return replace(run, tables=tuple(tables), weight=width).noting(note)


def _rows(run: Run, table: SampleTable, names: Sequence[str], rows: Array | None = None) -> _Rows:
    column = {p.name: p.column for p in run.parameters}
    assert run.weight is not None
    logs, cooling = run.log_posterior or {}, run.log_weight or {}
    wanted = [run.weight, *logs, *cooling, *(column[name] for name in names)]
    values = table.read(wanted, rows)
    weights, log_posterior = values[:, 0], column_sum(table, logs, rows)
    with np.errstate(all="ignore"):
        excess = np.log(weights) + column_sum(table, cooling, rows) - log_posterior
    return _Rows(as_items(values[:, -len(names) :]), weights, log_posterior, excess)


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
        if len(chain) >= len(table) and not isinstance(chain, Joined):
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
