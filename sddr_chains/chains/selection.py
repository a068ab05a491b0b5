"""Choosing the rows of a run that sample its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ..common.arrays import Array, is_usable
from ..common.errors import Doubt, Refusal
from ..loaders.run import Run, SampleTable, Sum, column_sum
from .burn_in import arrival_steps, settling_steps

TRACE_STEPS = 1000  # Longer chains are thinned to about this many steps to find their burn-in.
TRACE_ROWS = 40_000  # A whole ensemble is thinned to about this many rows.
LOG_ZERO = -1e29  # Samplers write −1e30 and the like for zero probability.
_FEWEST_RECURRING = 20  # Fewer repeats among the rows that are checked change no error.
SLUGGISH = 0.05  # A walker that moves at less than this share of the typical rate is stuck.


@dataclass(frozen=True)
class KeptRows:
    """The rows kept from one chain's table."""

    table: SampleTable
    index: Array
    multiplicities: Array
    importance: Array
    burn_in: int = 0  # This counts rows of the table.

    def __len__(self) -> int:
        return len(self.index)

    @property
    def weights(self) -> Array:
        return self.multiplicities * self.importance

    def where(self, keep: Array | slice) -> "KeptRows":
        arrays = self.index[keep], self.multiplicities[keep], self.importance[keep]
        return KeptRows(self.table, *arrays, self.burn_in)

    def after(self, row: int) -> "KeptRows":
        """Without the table's first rows."""
        row = min(max(row, self.burn_in), len(self.table))
        return replace(self.where(self.index >= row), burn_in=row)

    def merged(self, group: Array) -> "KeptRows":
        """One row for each group of equal rows. The groups are numbered in order of appearance."""
        _, first, group = np.unique(group, return_index=True, return_inverse=True)
        counts = np.bincount(group, self.multiplicities)
        importance = np.bincount(group, self.weights) / counts
        return replace(self.where(first), multiplicities=counts, importance=importance)

    def sum(self, terms: Sum) -> Array:
        return column_sum(self.table, terms, self.index)


@dataclass(frozen=True)
class Selection:
    """The rows kept from a run, and what a reader should know of the choice."""

    chains: tuple[KeptRows, ...]
    notes: tuple[str, ...] = ()
    stuck_share: float = 0.0  # This share of the rows was left out, which widens the error.


def select(run: Run, burn_in: float | str | None) -> Selection:
    """Weigh the rows, then remove burn-in and stuck walkers."""
    automatic = burn_in is None or burn_in == "auto"
    logs = run.log_posterior or run.log_likelihood or {}
    chains, notes = _weigh(run, logs), []
    for chain in chains:
        if logs and (bad := ~is_usable(chain.sum(logs))).any():
            where, logs = chain.table.locate(int(chain.index[bad][0])), {}
            notes.append(f"The log-posterior is not a number at {where}, so it is not used.")
    if run.kind in ("nested", "independent"):
        if not automatic and burn_in:
            notes.append(f"No burn-in was removed: {run.kind} samples have none.")
        chains = [_merge_resampled(run, chain) for chain in _occupied(run, chains)]
        return Selection(tuple(chains), tuple(notes))
    if not automatic:
        chains = [chain.after(_stated_rows(burn_in, chain, run.walkers)) for chain in chains]
    elif run.marked_burn_in:
        chains = [chain.after(row) for chain, row in zip(chains, run.marked_burn_in, strict=True)]
    chains = list(_occupied(run, chains))
    if run.kind == "series":
        chains = [_merge_resampled(run, _merge_repeats(run, chain, logs)) for chain in chains]
    search = automatic and not run.burn_in_removed
    chains, stuck, share = _without_stuck(run, chains, logs, trim=search)
    if stuck:
        notes.append(Doubt(f"Stuck, so left out, with the error widened: {', '.join(stuck)}."))
    if search:
        chains = _without_burn_in(run, chains, logs)
        if short := [chain.table.name for chain in chains if not chain]:
            notes.append(f"Shorter than the burn-in, so left out: {', '.join(short)}.")
    return Selection(_occupied(run, chains), tuple(notes), share)


def _occupied(run: Run, chains: Sequence[KeptRows]) -> tuple[KeptRows, ...]:
    if kept := tuple(filter(len, chains)):
        return kept
    raise Refusal(
        f"{run.source} has no rows with any weight, once burn-in is removed. "
        "Check that the run has written samples, and that any --burn-in is shorter than it."
    )


def _weigh(run: Run, logs: Sum) -> list[KeptRows]:
    """Each table's rows of positive weight and probability."""
    weight, log_weight = {} if run.weight is None else {run.weight: 1.0}, run.log_weight or {}
    found = []
    for table in run.tables:
        table.read([*weight, *log_weight, *logs])  # One pass over the file reads them all.
        weights = column_sum(table, weight) if weight else np.ones(len(table))
        exponent, possible = column_sum(table, log_weight), ~(column_sum(table, logs) < LOG_ZERO)
        for bad, what in (
            (weights < 0, "negative"),
            (possible & ~(is_usable(weights) & (exponent < np.inf)), "NaN or infinite"),
        ):
            if bad.any():
                where = table.locate(int(bad.argmax()))
                raise Refusal(f"The weight at {where} is {what}. Mend or remove that row.")
        index = np.flatnonzero(possible & (weights > 0) & (exponent > -np.inf))
        found.append((table, index, weights[index], exponent[index]))
    top = max(exponent.max(initial=-np.inf) for *_, exponent in found)
    are_counts = not any(np.any(weights % 1) for _, _, weights, _ in found)
    chains = []
    for table, index, weights, exponent in found:
        counts = weights if are_counts else np.ones(len(index))
        importance = weights / counts * np.exp(exponent - top)
        chains.append(KeptRows(table, index, counts, importance).where(importance > 0))
    return chains


def _stated_rows(burn_in: object, chain: KeptRows, walkers: int) -> int:
    """A fraction, or a count of rows (of steps, for an ensemble), as rows of the table."""
    size = float(burn_in) if isinstance(burn_in, Real) and not isinstance(burn_in, bool) else -1.0
    if not (0 <= size < 1 or (size >= 1 and size.is_integer())):
        raise Refusal(f"Burn-in must be a fraction below 1 or a whole number, not {burn_in!r}.")
    return walkers * round(size * (len(chain.table) // walkers) if size < 1 else size)


def _sampled_columns(run: Run) -> list[int]:
    return [parameter.column for parameter in run.sampled or run.parameters]


def _merge_repeats(run: Run, chain: KeptRows, logs: Sum) -> KeptRows:
    """Turn rejected steps, written as repeated rows, into multiplicities."""
    columns = _sampled_columns(run)

    def repeats(rows: Array) -> Array:
        both = np.union1d(rows, rows + 1)
        values, at = chain.table.read(columns, chain.index[both]), np.searchsorted(both, rows)
        return ((values[at] == values[at + 1]) | np.isnan(values[at])).all(axis=1)

    key = chain.sum(logs or {columns[0]: 1.0})
    same = key[1:] == key[:-1]
    if same.sum() <= 0.02 * len(same):  # Rounding alone gives a few.
        return chain
    suspects = np.flatnonzero(same)
    if not repeats(suspects[:: len(suspects) // TRACE_STEPS + 1]).all():
        same[suspects] = repeats(suspects)
    return chain.merged(np.cumsum(np.append(False, ~same)))


def _merge_resampled(run: Run, chain: KeptRows) -> KeptRows:
    """Turn draws that recur anywhere into multiplicities: resampling adds no information."""
    columns = _sampled_columns(run)
    some = chain.table.read(columns[:3], chain.index[:: len(chain) // (2 * TRACE_STEPS) + 1])
    repeated = len(some) - len(np.unique(some, axis=0))
    if repeated < _FEWEST_RECURRING:
        return chain
    # Rounding makes rows agree by chance, about as often as a column's step over its width.
    steps = [np.diff(np.unique(x)).min(initial=np.inf) / x.std() for x in some.T if x.std() > 0]
    if repeated < len(some) ** 2 * np.prod(np.minimum(steps, 1)):  # This is seven times chance.
        return chain
    _, first, group = np.unique(
        chain.table.read(columns, chain.index), axis=0, return_index=True, return_inverse=True
    )
    return chain.merged(first[group.ravel()])


def _rows_by_walker(chain: KeptRows, walkers: int) -> list[Array]:
    walker = chain.index % walkers
    ends = np.cumsum(np.bincount(walker, minlength=walkers))
    return np.split(np.argsort(walker, kind="stable"), ends[:-1])


def _without_stuck(
    run: Run, chains: list[KeptRows], logs: Sum, *, trim: bool
) -> tuple[list[KeptRows], list[str], float]:
    """Leave out frozen and trapped walkers and, with `trim`, each one's way into the bulk.

    A single chain counts as one walker. Also gives their names and their share of the rows.
    """
    walkers = [
        (i, number, rows)
        for i, chain in enumerate(chains)
        for number, rows in enumerate(_rows_by_walker(chain, run.walkers))
    ]
    if run.kind == "ensemble":
        keys = [chain.sum({_sampled_columns(run)[0]: 1.0}) for chain in chains]
        rates = [np.count_nonzero(np.diff(keys[i][r])) / max(len(r), 1) for i, _, r in walkers]
    else:
        rates = [1 / np.mean(chain.weights) for chain in chains]
    starts = np.where(rates < SLUGGISH * np.median(rates), -1, 0)
    moving = [k for k, (_, _, rows) in enumerate(walkers) if len(rows) and starts[k] == 0]
    if logs:
        traces = [chain.sum(logs) for chain in chains]
        starts[moving] = arrival_steps([traces[walkers[k][0]][walkers[k][2]] for k in moving])
    keep = [np.full(len(chain), True) for chain in chains]
    stuck, lost = [], 0
    for (i, number, rows), start in zip(walkers, starts, strict=True):
        if start < 0:
            keep[i][rows] = False
            name = chains[i].table.name
            stuck.append(f"walker {number} of {name}" if run.kind == "ensemble" else name)
            lost += len(rows)
        elif trim and run.kind == "ensemble":
            keep[i][rows[:start]] = False
    kept = [chain.where(mask) for chain, mask in zip(chains, keep, strict=True)]
    return list(_occupied(run, kept)), stuck, lost / sum(map(len, keep))


def _trace(run: Run, chain: KeptRows, logs: Sum) -> tuple[Array, Array]:
    """Evenly spaced steps, and the (step, walker, quantity) array that shows the burn-in."""
    columns = _sampled_columns(run)
    if run.kind == "series":
        some = chain.where(slice(None, None, len(chain) // (2 * TRACE_STEPS) + 1))
        extra = [some.sum(logs)] if logs else []
        return some.index, np.column_stack([some.table.read(columns, some.index), *extra])[:, None]
    walkers = np.unique(chain.index % run.walkers)
    first, last = chain.index[[0, -1]] // run.walkers
    most = max(min(2 * TRACE_STEPS, TRACE_ROWS // len(walkers)), 200)
    steps = np.arange(first, last, (last - first) // most + 1)
    rows = (steps[:, None] * run.walkers + walkers).ravel()
    return steps, chain.table.read(columns, rows).reshape(len(steps), len(walkers), len(columns))


def _without_burn_in(run: Run, chains: list[KeptRows], logs: Sum) -> list[KeptRows]:
    steps, traces = zip(*(_trace(run, chain, logs) for chain in chains), strict=True)
    usable = np.all([is_usable(trace).all(axis=(0, 1)) for trace in traces], axis=0)
    if not usable.any():
        return chains
    cuts = settling_steps([trace[..., usable] for trace in traces])
    return [
        chain.after(int(np.append(at, len(chain.table))[cut]) * run.walkers if cut else 0)
        for chain, at, cut in zip(chains, steps, cuts, strict=True)
    ]
