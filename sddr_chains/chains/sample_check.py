"""Refusing rows whose weights and log-densities show that they are no posterior sample."""

import numpy as np

from ..common.arrays import Array, is_usable
from ..common.errors import Refusal
from ..common.regression import polynomial_residuals
from ..loaders.run import Run, column_sum
from .derived import UNDECLARED, typical_rows
from .samples import Samples
from .selection import LOG_ZERO, KeptRows

_REPEATED_ROWS = 50  # No sampler retraces this many rows by chance.
_MOST_MISSING = 0.02  # An unfinished nested run may lack this share of the posterior.
_HEAVIEST_POINT = 0.05  # A finished nested run's points each hold under 1 / (live points).
_LAST_WEIGHT = 0.1  # Dead points that stop above this share of the largest weight lack 4% or more.
_SMOOTH = 0.05  # Their ln weight changes by less from row to row: by about 1 / (live points).
_MOST_FAILED = 0.1  # This share of the weight may lie on rows that have no likelihood.
_GAP = 10  # The best rows of a real sample are never this far above all the others in ln L.


def check_sample(samples: Samples) -> None:
    """Refuse stacked dumps, failed evaluations, unfinished nested runs and hot rows."""
    run = samples.run
    undeclared = run.format in UNDECLARED
    for kept in samples.selection.chains:
        if not samples.is_markov or (undeclared and run.kind == "series"):
            _check_written_once(run, kept)
        if not samples.is_markov or undeclared:
            _check_evaluations(run, kept)
        if run.contour:
            _check_finished(run, kept)
        elif undeclared and not samples.is_markov and _ends_early(kept.weights):
            raise _unfinished(run)
    logs = samples.stored(run.log_posterior or run.log_likelihood)
    if undeclared and run.kind != "nested" and logs is not None:
        _check_temperature(samples, logs)


def _check_written_once(run: Run, kept: KeptRows) -> None:
    """A sampler that saves its progress may append all its rows so far, time after time."""
    table = kept.table
    first = min(run.parameters, key=lambda parameter: parameter.derived)
    terms = run.log_posterior or run.log_likelihood or {first.column: 1.0}
    values = column_sum(table, terms)
    copies = []
    for start in range(0, len(table) // 2 - _REPEATED_ROWS, len(table) // 20 + 1):
        stretch = values[start : start + _REPEATED_ROWS]
        if np.count_nonzero(stretch[1:] != stretch[:-1]) > 5 and len(set(stretch)) > 10:
            later = start + 1 + np.flatnonzero(values[start + 1 : -_REPEATED_ROWS] == stretch[0])
            for offset, value in enumerate(stretch):
                later = later[values[later + offset] == value]
            copies += later[:1].tolist()
    if copies:
        raise Refusal(
            f"The rows from {table.locate(copies[0])} on repeat earlier ones, so the file holds "
            "several dumps of one run. Keep only the last dump."
        )


def _check_evaluations(run: Run, kept: KeptRows) -> None:
    """Where a likelihood fails, codes return NaN, a huge number or zero."""
    terms = run.log_posterior or run.log_likelihood
    if not terms:
        return
    logs = column_sum(kept.table, terms)
    failed = ~(abs(logs) < -LOG_ZERO)
    if failed.all():
        return
    best = logs[~failed].max()
    lower = logs[~failed & (logs < best)]
    is_tied = best == 0 or np.count_nonzero(logs == best) > len(logs) / 100
    is_filler = (
        is_tied and len(lower) > len(logs) / 100 and best - lower.max() > _GAP + len(run.sampled)
    )
    share = kept.weights[logs[kept.index] == best].sum() / kept.weights.sum() if is_filler else 0
    row = int(np.argmax(logs == best))
    if failed.any() and run.kind != "ensemble" and (run.weight is not None or run.log_weight):
        with np.errstate(all="ignore"):
            exponents = column_sum(kept.table, run.log_weight or {})
            weights = np.exp(exponents - np.nanmax(exponents))
            weights *= 1 if run.weight is None else column_sum(kept.table, {run.weight: 1.0})
            if (lost := np.nansum(weights[failed]) / np.nansum(weights)) > max(share, 0.5):
                share, row = lost, int(np.nanargmax(weights * failed))
    if share > _MOST_FAILED:
        raise Refusal(
            f"Rows whose log-likelihood is {logs[row] + 0:g}, such as {kept.table.locate(row)}, "
            f"hold {share:.0%} of the weight. They look like failed evaluations, which misled the "
            "sampler. Make the likelihood return -inf where it fails, and run it again."
        )


def _check_finished(run: Run, kept: KeptRows) -> None:
    """A weight over its likelihood is a prior volume, which shrinks by 1 / (live points) a row.

    It stops shrinking at the final live points. If it never does, then they are missing, and
    each would have weighed at least as much as the last row.
    """
    ln_l = kept.sum(run.contour or {})
    if not is_usable(ln_l).all():
        return
    order = np.argsort(ln_l, kind="stable")
    weights = kept.weights[order] / kept.weights.sum()
    ln_volumes = np.log(kept.weights[order]) - ln_l[order]

    def shrinkage(count: int) -> float:
        """Per row, over this many last rows."""
        earlier, later = np.split(ln_volumes[-2 * (count // 2) :], 2)
        return float(np.median(earlier) - np.median(later)) / (count // 2)

    missing = 0.0
    if len(order) > 40 and (usual := shrinkage(len(order) // 2)) > 1 / len(order):
        last = shrinkage(max(int(0.5 / usual), 10))
        if 0.7 < last / usual < 1.4:
            missing = np.median(weights[-10:]) / usual
    if missing > _MOST_MISSING or weights[-3:].max() > _HEAVIEST_POINT:
        raise _unfinished(run)


def _ends_early(weights: Array) -> bool:
    """Without ln L, whether smooth weights end large, yet without the final live points.

    Those share one volume, so their weights only rise. A dead point's volume shrinks, so its
    weight often falls.
    """
    if len(weights) < 100 or weights[-1] < _LAST_WEIGHT * weights.max():
        return False
    late = np.log(weights[-len(weights) // 5 :])
    near, far = (np.median(abs(late[lag:] - late[:-lag])) for lag in (1, 10))
    is_nested = weights[0] < _LAST_WEIGHT * weights[-1] and near < min(_SMOOTH, far / 2)
    steps = np.diff(late[-max(len(weights) // 100, 10) :])
    return bool(is_nested and np.mean(steps < -_SMOOTH / 1000) > 0.2)


def _unfinished(run: Run) -> Refusal:
    return Refusal(
        f"The weights in {run.source} have not died away by its best points, so the nested run "
        "is unfinished or lacks its final live points. Let it finish, and save it whole."
    )


def _check_temperature(samples: Samples, logs: Array) -> None:
    """A log-posterior that is quadratic in d parameters has a variance of at most d / 2.

    A slope against a prior's edge adds to that, so the linear part is taken out first.
    """
    index = typical_rows(samples)
    if _trimmed_variance(logs[index]) <= len(samples.sampled):
        return
    columns = samples.rows_at(index).unchecked(samples.sampled)
    varying = [x for x in columns.values() if is_usable(x).all() and np.ptp(x)]
    if not varying:
        return
    positions = np.column_stack(varying)
    curved = polynomial_residuals(positions, logs[index], degree=1)
    if polynomial_residuals(positions, logs[index], degree=2).var() > 0.05 * curved.var():
        return
    excess = _trimmed_variance(curved) / (len(varying) / 2)
    n_eff = min(samples.bootstrap.n_eff(logs), len(index))
    if excess > 2 + 5 * np.sqrt((2 + 12 / len(varying)) / n_eff):
        raise Refusal(
            f"The log-posterior in {samples.source} varies {excess**0.5:.2g} times as much as it "
            "would over samples of that posterior. If the rows are at several temperatures, keep "
            "those at temperature 1; if all are at another, give --temperature. If they need "
            "weights, give --weights. If the column is a chi-squared, write it as -0.5*NAME. "
            "Otherwise the chain has not yet reached the posterior: run it for longer."
        )


def _trimmed_variance(values: Array) -> float:
    """The variance, unaffected by the odd row that is left of a burn-in."""
    return float(np.clip(values, *np.quantile(values, [0.005, 0.995])).var())
