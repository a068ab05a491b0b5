"""What rows show by their order: nested samples, walkers, grids, and columns that count."""

from dataclasses import replace

import numpy as np

from ..common.arrays import Array
from ..common.errors import Doubt, Refusal
from .base import NO_WEIGHTS, WEIGHTS_OPTION
from .run import Parameter, Run, Sum, column_sum
from .tables import RowSubset, even_rows, sample_rows

_ROWS = 20_000  # These are enough to show any of the patterns.
_MOST_WALKERS = 2000
_SAMPLE_ROWS = 400
_FEWEST_MOVES = 30  # A parameter's moves are all but never nine tenths in one direction.
_TAIL_STRETCH = 4  # Sorted Gaussian values lie ten times further apart in the tails.
_CLOUD_ROWS = 3000
_FEWEST_ROWS = 200  # A tenth of them must show the size of a cloud of points.
_FEWEST_NODES = 50  # Fewer rows are too few for an answer, whatever they are.
_LEAST_FILLED = 0.2  # Cuts and failed evaluations may leave only this share of a grid's nodes.
_SHAPE_ALLOWANCE = 1.15  # A posterior's contours may enclose somewhat more than a Gaussian's.


def with_row_order(run: Run, *, weights_stated: bool = False) -> Run:
    """The run as nested samples or as interleaved walkers, if its rows plainly are."""
    if run.kind == "series":
        run = as_ordered(run, weights_stated=weights_stated) or run
    if run.kind in ("series", "ensemble"):
        run = without_bookkeeping(run)
    if run.kind == "series" and run.weight is None and (walkers := _walkers(run)):
        note = f"The rows repeat with period {walkers}, so they are read as that many walkers."
        return as_ensemble(run.noting(note), walkers)
    if run.kind == "series" and len(run.tables) == 1 and (count := _restarts(run)):
        note = f"The rows return to their start {count - 1} times, so are read as {count} chains."
        pieces = enumerate(np.split(np.arange(len(run.tables[0])), count), 1)
        chains = tuple(RowSubset(run.tables[0], rows, f"chain {number}") for number, rows in pieces)
        return replace(run, tables=chains).noting(note)
    return run


def has_walkers_first(samples: Array) -> bool:
    """Whether a 3-D array's steps run along its second axis: the one it changes less along.

    If it changes about as much along both, the longer one is taken.
    """
    if samples.ndim != 3 or not samples.size or min(samples.shape[:2]) < 2:
        return False
    late = samples[-200:, -200:, 0]
    with np.errstate(invalid="ignore"):
        first, second = (np.mean(abs(np.diff(late, axis=axis))) for axis in (0, 1))
    return bool(second < first * (1.2 if len(samples) < samples.shape[1] else 0.8))


def as_ensemble(run: Run, walkers: int) -> Run:
    """Rows in the order step × walkers + walker. An unfinished last step is left out."""
    tables = tuple(
        RowSubset(table, np.arange(len(table) - rest)) if (rest := len(table) % walkers) else table
        for table in run.tables
    )
    return replace(run, tables=tables, kind="ensemble", walkers=walkers)


def as_ordered(run: Run, *, weights_stated: bool) -> Run | None:
    """The run without a burn-in, if its rows are in order of likelihood or of a column."""
    nested, key = as_nested(run), _sorted_by(run)
    if not has_equal_weights(run):
        if nested and not (run.log_likelihood or run.log_posterior):
            return _with_unnamed_contours(run) or nested
    elif (positions := _closing_in(run)) is not None and not _walkers(without_bookkeeping(run)):
        if not weights_stated:
            _check_not_dead_points(run, positions)
        return nested or _as_independent(run)
    if nested or key is None:
        return nested
    doubt = (
        f"The rows are sorted by {key.name}, so they are read as independent draws. If they come "
        "from a Markov chain, the error is too small: use the rows in their original order."
    )
    return replace(run, kind="independent").noting(Doubt(doubt))


def _with_unnamed_contours(run: Run) -> Run | None:
    """The run as nested samples, if its weights follow a column that only rises or only falls."""
    values = sample_rows(run.tables[0], [p.column for p in run.parameters])
    for key, column in zip(run.parameters, values[: len(values) // 2].T, strict=True):
        if _is_sorted(column) and column[0] != column[-1]:
            nested = _as_dead_points(run, {key.column: 1.0 if column[0] < column[-1] else -1.0})
            if nested.log_likelihood:
                return nested.with_derived([key])
    return None


def has_equal_weights(run: Run) -> bool:
    logs = _log_weights(run, even_rows(run.tables[0], 100))
    return bool(np.all(logs == logs[0]))


def as_nested(run: Run) -> Run | None:
    """Dead points rise in likelihood, and like shells of samples begin with next to no weight."""
    table = run.tables[0]
    if len(table) < 100:
        return None
    rows = even_rows(table, 400)
    log_weights = _log_weights(run, rows)
    log_weights = log_weights[np.isfinite(log_weights)]
    counts = np.exp(np.clip(log_weights, -1, 30))
    are_counts = not run.log_weight and np.allclose(counts, counts.round(), rtol=1e-9)
    for logs in filter(None, (run.log_likelihood, run.log_posterior)):
        values = column_sum(table, logs, rows[: len(rows) // 2])
        if np.all(values[1:] >= values[:-1]) and len(set(values)) > len(values) / 2:
            return _as_independent(run) if are_counts else _as_dead_points(run, logs)
    if are_counts or len(log_weights) < 100:
        return None
    early, late = log_weights[: len(log_weights) // 5], log_weights[len(log_weights) // 2 :]
    typical = np.logaddexp.reduce(log_weights) - np.log(len(log_weights))
    rising = np.mean(np.diff(early[: 2 * len(early) // 3]) > 0) > 0.95
    negligible = np.median(early) < min(typical - 7, np.median(late) - 4)
    return _as_independent(run) if rising or negligible else None


def _as_independent(run: Run) -> Run:
    note = "The rows are in the order of nested or importance sampling, so there is no burn-in."
    return replace(run, kind="independent").noting(note)


def _as_dead_points(run: Run, logs: Sum) -> Run:
    """Dead points, whose weights reveal whether the column holds ln L or twice that."""
    rows = np.arange(min(len(run.tables[0]), _ROWS) // 2)
    with np.errstate(invalid="ignore"):
        steps = np.diff([column_sum(run.tables[0], logs, rows), _log_weights(run, rows)])
    steps = steps[:, np.all(abs(steps) < 100, axis=0)]
    can_fit = steps.shape[1] > 10 and np.ptp(steps[0])
    slope = np.polyfit(steps[0], steps[1], 1)[0] if can_fit else np.nan
    factor = next((factor for factor in (1.0, 0.5) if abs(slope / factor - 1) < 0.2), None)
    note = "The rows are in order of likelihood, so they are read as nested samples."
    run = replace(run, kind="nested").noting(note)
    if logs is run.log_likelihood and factor != 0.5:  # The source tells the two logs apart.
        return run
    scaled = {column: factor * value for column, value in logs.items()} if factor else None
    return replace(run, log_posterior=None, log_likelihood=scaled)


def _walkers(run: Run) -> int | None:
    """A flattened ensemble's rows resemble those one step back, not their neighbours."""
    table = run.tables[0]
    columns = [p.column for p in run.sampled][:1]
    rows = np.arange(max(len(table) - _ROWS, len(table) // 2), len(table))
    if not columns or len(rows) < 200:
        return None
    values = table.read(columns, rows)[:, 0]
    if not np.isfinite(values).all() or not np.ptp(values):
        return None
    ranks = np.searchsorted(np.sort(values), values)  # Two outliers could fake a period.
    spectrum = abs(np.fft.rfft(ranks - ranks.mean(), 2 * len(rows))) ** 2
    similarity = np.fft.irfft(spectrum)[: min(_MOST_WALKERS + 2, len(rows) // 4)]
    lag = 1 + int(similarity[1:-1].argmax())
    excess = (similarity[lag] - max(similarity[lag - 1], similarity[lag + 1], 0)) / similarity[0]
    return lag if lag > 3 and excess > 7 / np.sqrt(len(rows)) else None


def _restarts(run: Run) -> int | None:
    """Walkers laid end to end each begin in the same small ball, and with their burn-in."""
    table = run.tables[0]
    columns = [p.column for p in run.sampled][:3]
    counts = [n for n in range(6, min(_MOST_WALKERS, len(table) // 50) + 1) if not len(table) % n]
    if not columns or not counts:
        return None
    with np.errstate(all="ignore"):
        values = sample_rows(table, columns)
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
        return np.log(weights) + column_sum(table, run.log_weight or {}, rows)


def _sorted_by(run: Run) -> Parameter | None:
    """The column that the rows were sorted by. Unlike a counter, it thins out at an end."""
    if len(run.tables[0]) < 100:
        return None
    values = sample_rows(run.tables[0], [p.column for p in run.parameters], _SAMPLE_ROWS)
    for parameter, column in zip(run.parameters, values.T, strict=True):
        if np.isfinite(column).all() and np.any(column % 1) and _one_way(column, 0.97):
            shares = np.array([0.005, 0.025, 0.25, 0.75, 0.975, 0.995])
            low, _, middle, _, high = np.diff(np.quantile(column, shares)) / np.diff(shares)
            if max(low, high) > _TAIL_STRETCH * middle:
                return parameter
    return None


def without_bookkeeping(run: Run) -> Run:
    """The run with its counters, clocks and running averages marked as not sampled."""
    table, sampled = run.tables[0], run.sampled
    if len(table) < 100 or len(sampled) < 2:
        return run
    columns, length = [p.column for p in sampled], min(_SAMPLE_ROWS, len(table) // 16)
    overall = sample_rows(table, columns, _SAMPLE_ROWS)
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
    return run.with_derived(found).noting(note)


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


def check_not_grid(run: Run) -> None:
    """Refuse rows that step through a lattice of parameter values."""
    table, columns = run.tables[0], [p.column for p in run.sampled]
    if len(table) < _FEWEST_NODES or not columns:
        return
    some = sample_rows(table, columns, _CLOUD_ROWS)
    axes = [c for c, x in zip(columns, some.T, strict=True) if 2 < len(set(x)) <= len(x) / 3]
    is_lattice = len(axes) > 1 and _fills_lattice(table.read(axes))
    if is_lattice or _is_scan(table.read(columns, np.arange(min(len(table), 100)))):
        raise Refusal(
            f"The rows of {run.source} lie on a grid, so they are not samples of a posterior. "
            "Sum the likelihood over the grid yourself, or run a sampler."
        )


def _fills_lattice(values: Array) -> bool:
    """Whether each row has its own node. Counts from 0 or 1 may be of steps and walkers."""
    nodes, size = np.zeros(len(values), int), 1
    for axis in values.T:
        ticks, position = np.unique(axis, return_inverse=True)
        occupied, finer = np.unique(nodes * len(ticks) + position, return_inverse=True)
        if len(occupied) > nodes.max() + 1:  # Else this column follows from the earlier ones.
            nodes, size = finer, size * len(ticks)
    is_filled = nodes.max() + 1 == len(values) >= _LEAST_FILLED * size
    if not (is_filled and np.isfinite(values).all()):
        return False
    return bool(np.any(values % 1) or not np.isin(values.min(axis=0), (0, 1)).all())


def _is_scan(values: Array) -> bool:
    """Whether every column that varies does so smoothly from row to row."""
    with np.errstate(invalid="ignore"):
        steps, bends = (np.median(abs(np.diff(values, n, axis=0)), axis=0) for n in (1, 2))
    varies = np.any(values != values[0], axis=0)
    return bool(varies.any() and np.all(bends[varies] < 0.2 * steps[varies]))


def _closing_in(run: Run) -> Array | None:
    """Some rows' positions, from the outside in, if the table is in order of likelihood.

    Such rows close in on a point to the very end, and unlike a burn-in, from all sides.
    """
    table, columns = run.tables[0], [p.column for p in run.sampled]
    if len(table) < _FEWEST_ROWS or not columns:
        return None
    values = sample_rows(table, columns, _CLOUD_ROWS)
    values = values[:, np.isfinite(values).all(axis=0)]
    count = len(values)
    for ordered in (values, values[::-1]):
        positions = _whitened(ordered, ordered[4 * count // 10 :])
        late = positions[4 * count // 10 : 9 * count // 10] - positions[-count // 10 :].mean(axis=0)
        radii = np.linalg.norm(late, axis=1)
        if not radii.all():
            continue
        ranks = np.argsort(np.argsort(radii))
        trend = np.corrcoef(ranks, np.arange(len(late)))[0, 1]
        directions = late / radii[:, None]
        moved = np.any(late[1:] != late[:-1], axis=1)
        alike = np.sum(directions[1:] * directions[:-1], axis=1)[moved]
        if trend < -max(0.3, 5 / max(len(alike), 1) ** 0.5) and alike.mean() < 0.5:
            return _whitened(ordered, ordered[-count // 10 :])
    return None


def _is_sorted(values: Array) -> bool:
    return bool(np.all(values[1:] >= values[:-1]) or np.all(values[1:] <= values[:-1]))


def _whitened(values: Array, core: Array) -> Array:
    """Coordinates in which the core is a unit ball, without those that follow from the others."""
    inner, outer = core - core.mean(axis=0), values - core.mean(axis=0)
    axes = []
    for j in range(min(values.shape[1], len(core) // 4)):
        size = inner[:, j].std()
        if size > 0.1 * core[:, j].std() > 0 and not _is_sorted(values[:, j]):
            unit, axis = inner[:, j] / size, outer[:, j] / size
            shares = unit @ inner / len(core)
            inner, outer = inner - np.outer(unit, shares), outer - np.outer(axis, shares)
            axes.append(axis)
    return np.reshape(axes, (len(axes), len(values))).T


def _check_not_dead_points(run: Run, positions: Array) -> None:
    """Refuse unweighted rows that close in further than sorted posterior samples would."""
    count, dimension = positions.shape
    outer, inner = (positions[start * count // 20 :][: count // 10] for start in (1, 17))
    ln_sizes = [np.linalg.slogdet(np.atleast_2d(np.cov(x.T)))[1] / 2 for x in (outer, inner)]
    # The ln ratio of the volumes that hold 90% and 10% of a Gaussian, to within 2%.
    gaussian = np.sqrt(3.3 * (dimension + 1))
    noise = np.sqrt(dimension / len(inner))
    if ln_sizes[0] - ln_sizes[1] > _SHAPE_ALLOWANCE * gaussian + 2 * noise:
        raise Refusal(
            f"The rows of {run.source} close in on one point as a nested sampler's dead points "
            "do, and without their weights those are no posterior sample. Save the weights too "
            f"and name them with {WEIGHTS_OPTION}. Only if the rows were already resampled to "
            f"equal weight, give --weights {NO_WEIGHTS}."
        )
