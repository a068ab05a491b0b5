"""Choosing the rows of a run that sample its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ..errors import Doubt, Refusal
from ..run import Run
from ..types import Array
from .burn_in import settling_steps
from .store import Store, sound
from .stuck import arrivals, frozen

TRACE_STEPS = 1000  # longer chains are thinned to about this many steps to find their burn-in
TRACE_ROWS = 40_000  # the same for a whole ensemble
LOG_ZERO = -1e29  # samplers write −1e30 and the like for zero probability


@dataclass(frozen=True)
class Part:
    """The rows kept from one table."""

    store: Store
    index: Array
    weights: Array
    level: Array | None  # the log-posterior, or failing that the log-likelihood
    burn_in: int = 0  # rows of the table

    def where(self, keep: Array | slice) -> "Part":
        level = None if self.level is None else self.level[keep]
        return replace(self, index=self.index[keep], weights=self.weights[keep], level=level)

    def after(self, row: int) -> "Part":
        """Without the table's first rows."""
        row = min(max(row, self.burn_in), len(self.store.table))
        return replace(self.where(self.index >= row), burn_in=row)


@dataclass(frozen=True)
class Selection:
    """The rows kept from a run, and what a reader should know of the choice."""

    parts: tuple[Part, ...]
    notes: tuple[str, ...] = ()
    stuck_share: float = 0.0  # of the rows; they are left out, and widen the error


def select(run: Run, burn_in: float | str | None) -> Selection:
    """Weigh the rows, then remove burn-in and stuck walkers."""
    automatic = burn_in is None or burn_in == "auto"
    parts, notes = _weigh(run)
    if run.kind in ("nested", "independent"):
        if not automatic and burn_in:
            notes.append(f"No burn-in was removed: {run.kind} samples have none.")
        return Selection(_occupied(run, parts), tuple(notes))
    if not automatic:
        parts = [part.after(_stated_rows(burn_in, part, run.walkers)) for part in parts]
    elif run.marked_burn_in:
        parts = [part.after(row) for part, row in zip(parts, run.marked_burn_in, strict=True)]
    parts = list(_occupied(run, parts))
    if run.kind == "series":
        parts = [_merge_repeats(run, part) for part in parts]
    search = automatic and not run.burn_in_removed
    parts, stuck, share = _without_stuck(run, parts, trim=search)
    if stuck:
        notes.append(Doubt(f"Stuck, so left out, with the error widened: {', '.join(stuck)}."))
    if search:
        parts = _without_burn_in(run, parts)
        if short := [part.store.table.name for part in parts if not len(part.index)]:
            notes.append(f"Shorter than the burn-in, so left out: {', '.join(short)}.")
    return Selection(_occupied(run, parts), tuple(notes), share)


def _occupied(run: Run, parts: Sequence[Part]) -> tuple[Part, ...]:
    if kept := tuple(part for part in parts if len(part.index)):
        return kept
    raise Refusal(
        f"{run.source} has no rows with any weight, once burn-in is removed. "
        "Check that the run has written samples, and that any --burn-in is shorter than it."
    )


def _weigh(run: Run) -> tuple[list[Part], list[str]]:
    """Each table's rows of positive weight and probability."""
    logs = run.log_posterior or run.log_likelihood
    parts, exponents, notes = [], [], []
    for table in run.tables:
        store, rows = Store(table), np.arange(len(table))
        weight = {} if run.weight is None else {run.weight: 1.0}
        store.fetch([*weight, *(run.log_weight or {}), *(logs or {})])
        weights = store.total(weight, rows) if weight else np.ones(len(rows))
        exponent = store.total(run.log_weight or {}, rows)
        level = store.total(logs, rows) if logs else None
        possible = np.full(len(rows), True) if level is None else ~(level < LOG_ZERO)
        for bad, what in (
            (weights < 0, "negative"),
            (possible & ~(sound(weights) & (exponent < np.inf)), "NaN or infinite"),
        ):
            if bad.any():
                where = table.locate(int(bad.argmax()))
                raise Refusal(f"The weight at {where} is {what}. Mend or remove that row.")
        keep = possible & (weights > 0) & (exponent > -np.inf)
        if level is not None and (bad := keep & ~sound(level)).any():
            where = table.locate(int(bad.argmax()))
            notes.append(f"The log-posterior is not a number at {where}, so it is not used.")
        parts.append(Part(store, rows, weights, level).where(keep))
        exponents.append(exponent[keep])
    top = max((exponent.max() for exponent in exponents if len(exponent)), default=0.0)
    parts = [
        replace(part, weights=part.weights * np.exp(exponent - top))
        for part, exponent in zip(parts, exponents, strict=True)
    ]
    if notes:
        parts = [replace(part, level=None) for part in parts]
    return [part.where(part.weights > 0) for part in parts], notes[:1]


def _stated_rows(burn_in: object, part: Part, walkers: int) -> int:
    """A fraction, or a count of rows (of steps, for an ensemble), as rows of the table."""
    size = float(burn_in) if isinstance(burn_in, Real) and not isinstance(burn_in, bool) else -1.0
    if not (0 <= size < 1 or (size >= 1 and size.is_integer())):
        raise Refusal(f"Burn-in must be a fraction below 1 or a whole number, not {burn_in!r}.")
    steps = len(part.store.table) // walkers
    return walkers * round(size * steps if size < 1 else size)


def _sampled_columns(run: Run) -> list[int]:
    sampled = [parameter for parameter in run.parameters if not parameter.derived]
    return [parameter.column for parameter in sampled or run.parameters]


def _merge_repeats(run: Run, part: Part) -> Part:
    """Turn rejected steps, written as repeated rows, into multiplicities."""
    columns = _sampled_columns(run)

    def repeats(rows: Array) -> Array:
        both = np.union1d(rows, rows + 1)
        values, at = part.store.read(columns, part.index[both]), np.searchsorted(both, rows)
        return ((values[at] == values[at + 1]) | np.isnan(values[at])).all(axis=1)

    key = part.store.read(columns[:1], part.index)[:, 0] if part.level is None else part.level
    same = key[1:] == key[:-1]
    if same.sum() <= 0.02 * len(same):  # as few as rounding gives
        return part
    suspects = np.flatnonzero(same)
    if not repeats(suspects[:: len(suspects) // TRACE_STEPS + 1]).all():
        same[suspects] = repeats(suspects)
    firsts = np.flatnonzero(np.append(True, ~same))
    return replace(part.where(firsts), weights=np.add.reduceat(part.weights, firsts))


def _strands(run: Run, part: Part) -> list[Array]:
    """The positions in a part of each walker's rows."""
    walker = part.index % run.walkers
    ends = np.cumsum(np.bincount(walker, minlength=run.walkers))
    return np.split(np.argsort(walker, kind="stable"), ends[:-1])


def _without_stuck(
    run: Run, parts: list[Part], *, trim: bool
) -> tuple[list[Part], list[str], float]:
    """Leave out frozen and trapped strands; with `trim`, also each one's way into the bulk."""
    strands = [(i, w, rows) for i, p in enumerate(parts) for w, rows in enumerate(_strands(run, p))]
    if run.kind == "ensemble":
        keys = [part.store.read(_sampled_columns(run)[:1], part.index)[:, 0] for part in parts]
        rates = [np.count_nonzero(np.diff(keys[i][r])) / max(len(r), 1) for i, _, r in strands]
    else:
        rates = [1 / part.weights.mean() for part in parts]
    starts = np.where(frozen(np.array(rates)), -1, 0)
    moving = [k for k, (_, _, rows) in enumerate(strands) if len(rows) and starts[k] == 0]
    levels = [part.level for part in parts if part.level is not None]
    if levels:
        starts[moving] = arrivals([levels[strands[k][0]][strands[k][2]] for k in moving])
    keep = [np.full(len(part.index), True) for part in parts]
    stuck, lost = [], 0
    for (i, walker, rows), start in zip(strands, starts, strict=True):
        if start < 0:
            keep[i][rows] = False
            name = parts[i].store.table.name
            stuck.append(f"walker {walker} of {name}" if run.kind == "ensemble" else name)
            lost += len(rows)
        elif trim and run.kind == "ensemble":
            keep[i][rows[:start]] = False
    kept = [part.where(mask) for part, mask in zip(parts, keep, strict=True)]
    return list(_occupied(run, kept)), stuck, lost / sum(map(len, keep))


def _trace(run: Run, part: Part) -> tuple[Array, Array]:
    """Evenly spaced steps, and the (step, walker, quantity) array that shows the burn-in."""
    columns = _sampled_columns(run)
    if run.kind == "series":
        at = np.arange(0, len(part.index), len(part.index) // (2 * TRACE_STEPS) + 1)
        values = part.store.read(columns, part.index[at])
        extra = [] if part.level is None else [part.level[at]]
        return part.index[at], np.column_stack([values, *extra])[:, None]
    walkers = np.unique(part.index % run.walkers)
    first, last = part.index[[0, -1]] // run.walkers
    most = max(min(2 * TRACE_STEPS, TRACE_ROWS // len(walkers)), 200)
    steps = np.arange(first, last, (last - first) // most + 1)
    rows = (steps[:, None] * run.walkers + walkers).ravel()
    values = part.store.read(columns, rows).reshape(len(steps), len(walkers), len(columns))
    return steps, values


def _without_burn_in(run: Run, parts: list[Part]) -> list[Part]:
    steps, traces = zip(*(_trace(run, part) for part in parts), strict=True)
    usable = np.all([sound(trace).all(axis=(0, 1)) for trace in traces], axis=0)
    if not usable.any():
        return parts
    cuts = settling_steps([trace[..., usable] for trace in traces])
    return [
        part.after(int(np.append(at, len(part.store.table))[cut]) * run.walkers if cut else 0)
        for part, at, cut in zip(parts, steps, cuts, strict=True)
    ]
