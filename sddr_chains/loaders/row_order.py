"""Recognising rows that are not one Markov chain, in sources that do not say what they hold."""

from dataclasses import replace

import numpy as np

from ..common.arrays import Array
from .bookkeeping import sorted_by, without_bookkeeping
from .not_samples import check_not_dead_points, closing_in, is_sorted
from .run import Run, SampleTable, Sum
from .tables import Part, spread

_ROWS = 20_000  # enough to see either pattern
_MOST_WALKERS = 2000


def with_row_order(run: Run, *, weights_stated: bool = False) -> Run:
    """The run as nested samples or as interleaved walkers, if its rows plainly are."""
    if run.kind == "series":
        run = as_ordered(run, weights_stated=weights_stated) or run
    if run.kind in ("series", "ensemble"):
        run = without_bookkeeping(run)
    if run.kind == "series" and run.weight is None and (walkers := _walkers(run)):
        note = f"The rows repeat with period {walkers}, so they are read as that many walkers."
        return as_ensemble(replace(run, notes=(*run.notes, note)), walkers)
    if run.kind == "series" and len(run.tables) == 1 and (count := _restarts(run)):
        note = f"The rows return to their start {count - 1} times, so are read as {count} chains."
        pieces = enumerate(np.split(np.arange(len(run.tables[0])), count), 1)
        chains = tuple(Part(run.tables[0], rows, f"chain {number}") for number, rows in pieces)
        return replace(run, tables=chains, notes=(*run.notes, note))
    return run


def has_walkers_first(samples: Array) -> bool:
    """Whether a 3-D array's steps run along its second axis: the one it changes less along."""
    if samples.ndim != 3 or not samples.size or min(samples.shape[:2]) < 2:
        return False
    late = samples[-200:, -200:, 0]
    with np.errstate(invalid="ignore"):
        first, second = (np.mean(abs(np.diff(late, axis=axis))) for axis in (0, 1))
    return bool(second < first * (1.2 if len(samples) < samples.shape[1] else 0.8))  # ties: longer


def as_ensemble(run: Run, walkers: int) -> Run:
    """Rows in the order step × walkers + walker. An unfinished last step is left out."""
    tables = tuple(
        Part(table, np.arange(len(table) - rest)) if (rest := len(table) % walkers) else table
        for table in run.tables
    )
    return replace(run, tables=tables, kind="ensemble", walkers=walkers)


def as_ordered(run: Run, *, weights_stated: bool) -> Run | None:
    """The run without a burn-in, if its rows are in order of likelihood or of a column."""
    nested, key = as_nested(run), sorted_by(run)
    if not has_equal_weights(run):
        if nested and not (run.log_likelihood or run.log_posterior):
            return _with_unnamed_contours(run) or nested
    elif (positions := closing_in(run)) is not None and not _walkers(without_bookkeeping(run)):
        if not weights_stated:
            check_not_dead_points(run, positions)
        return nested or _as_independent(run)
    if nested or key is None:
        return nested
    doubt = (
        f"The rows are sorted by {key.name}, so they are read as independent draws. If they come "
        "from a Markov chain, the error is too small: use the rows in their original order."
    )
    return replace(run, kind="independent", doubts=(*run.doubts, doubt))


def _with_unnamed_contours(run: Run) -> Run | None:
    """The run as nested samples, if its weights follow a column that only rises or only falls."""
    values = spread(run.tables[0], [p.column for p in run.parameters])
    for key, column in zip(run.parameters, values[: len(values) // 2].T, strict=True):
        if is_sorted(column) and column[0] != column[-1]:
            nested = _with_contours(run, {key.column: 1.0 if column[0] < column[-1] else -1.0})
            if nested.log_likelihood:
                parameters = (replace(p, derived=p.derived or p == key) for p in run.parameters)
                return replace(nested, parameters=tuple(parameters))
    return None


def has_equal_weights(run: Run) -> bool:
    logs = _log_weights(run, np.unique(np.linspace(0, len(run.tables[0]) - 1, 100).astype(int)))
    return bool(np.all(logs == logs[0]))


def as_nested(run: Run) -> Run | None:
    """Dead points rise in likelihood, and like shells of samples begin with next to no weight."""
    table = run.tables[0]
    if len(table) < 100:
        return None
    rows = np.unique(np.linspace(0, len(table) - 1, 400).astype(int))
    log_weights = _log_weights(run, rows)
    log_weights = log_weights[np.isfinite(log_weights)]
    counts = np.exp(np.clip(log_weights, -1, 30))
    are_counts = not run.log_weight and np.allclose(counts, counts.round(), rtol=1e-9)
    for logs in filter(None, (run.log_likelihood, run.log_posterior)):
        levels = _total(table, logs, rows[: len(rows) // 2])
        if np.all(levels[1:] >= levels[:-1]) and len(set(levels)) > len(levels) / 2:
            return _as_independent(run) if are_counts else _with_contours(run, logs)
    if are_counts or len(log_weights) < 100:
        return None
    early, late = log_weights[: len(log_weights) // 5], log_weights[len(log_weights) // 2 :]
    typical = np.logaddexp.reduce(log_weights) - np.log(len(log_weights))
    rising = np.mean(np.diff(early[: 2 * len(early) // 3]) > 0) > 0.95
    negligible = np.median(early) < min(typical - 7, np.median(late) - 4)
    return _as_independent(run) if rising or negligible else None


def _as_independent(run: Run) -> Run:
    note = "The rows are in the order of nested or importance sampling, so there is no burn-in."
    return replace(run, kind="independent", notes=(*run.notes, note))


def _with_contours(run: Run, logs: Sum) -> Run:
    """Dead points, whose weights reveal whether the column holds ln L or twice that."""
    rows = np.arange(min(len(run.tables[0]), _ROWS) // 2)
    with np.errstate(invalid="ignore"):
        steps = np.diff([_total(run.tables[0], logs, rows), _log_weights(run, rows)])
    steps = steps[:, np.all(abs(steps) < 100, axis=0)]
    slope = (
        np.polyfit(steps[0], steps[1], 1)[0] if steps.shape[1] > 10 and np.ptp(steps[0]) else np.nan
    )
    factor = next((factor for factor in (1.0, 0.5) if abs(slope / factor - 1) < 0.2), None)
    note = "The rows are in order of likelihood, so they are read as nested samples."
    run = replace(run, kind="nested", notes=(*run.notes, note))
    if logs is run.log_likelihood and factor != 0.5:  # the source tells the two logs apart
        return run
    scaled = {column: factor * value for column, value in logs.items()} if factor else None
    return replace(run, log_posterior=None, log_likelihood=scaled)


def _walkers(run: Run) -> int | None:
    """A flattened ensemble's rows resemble those one step back, not their neighbours."""
    table = run.tables[0]
    columns = [parameter.column for parameter in run.parameters if not parameter.derived][:1]
    rows = np.arange(max(len(table) - _ROWS, len(table) // 2), len(table))
    if not columns or len(rows) < 200:
        return None
    values = table.read(columns, rows)[:, 0]
    if not np.isfinite(values).all() or not np.ptp(values):
        return None
    ranks = np.searchsorted(np.sort(values), values)  # or two outliers would look like a period
    spectrum = abs(np.fft.rfft(ranks - ranks.mean(), 2 * len(rows))) ** 2
    similarity = np.fft.irfft(spectrum)[: min(_MOST_WALKERS + 2, len(rows) // 4)]
    lag = 1 + int(similarity[1:-1].argmax())
    excess = (similarity[lag] - max(similarity[lag - 1], similarity[lag + 1], 0)) / similarity[0]
    return lag if lag > 3 and excess > 7 / np.sqrt(len(rows)) else None


def _restarts(run: Run) -> int | None:
    """Walkers laid end to end each begin in the same small ball, and with their burn-in."""
    table = run.tables[0]
    columns = [parameter.column for parameter in run.parameters if not parameter.derived][:3]
    counts = [n for n in range(6, min(_MOST_WALKERS, len(table) // 50) + 1) if not len(table) % n]
    if not columns or not counts:
        return None
    with np.errstate(all="ignore"):
        values = spread(table, columns)
        ball = 0.02 * np.subtract(*np.quantile(values, [0.75, 0.25], axis=0))
        for count in reversed(counts):
            starts = np.arange(min(count, 8)) * (len(table) // count)
            if np.all(np.ptp(table.read(columns, starts), axis=0) < ball):
                ends = table.read(columns, starts[1:] - 1)
                return count if np.all(np.ptp(ends, axis=0) > 10 * ball) else None
    return None


def _log_weights(run: Run, rows: Array) -> Array:
    table = run.tables[0]
    weights = np.ones(len(rows)) if run.weight is None else table.read([run.weight], rows)[:, 0]
    with np.errstate(all="ignore"):
        return np.log(weights) + _total(table, run.log_weight or {}, rows)


def _total(table: SampleTable, terms: Sum, rows: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return (table.read(list(terms), rows) * list(terms.values())).sum(axis=1)
