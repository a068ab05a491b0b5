"""Finding the columns that are functions of the others, in sources that do not mark them.

Each column is fitted by a polynomial in the columns before it. A small misfit is not enough, as
sampled parameters can be tightly correlated. Either the misfit must be mere rounding, or the
log-posterior must show that the column is not needed.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from math import isfinite

import numpy as np

from ..common.arrays import Array, is_usable
from ..common.regression import ROWS_PER_TERM, affordable_degree, polynomial_residuals
from ..loaders.nested import distinct_rows
from .samples import Samples

UNDECLARED = ("table", "arrays", "anesthetic", "GetDist text", "GetDist MCSamples", "MultiNest")
"""The formats that need not say which columns were sampled."""

_ROWS = 2000
_FEWEST_ROWS = 100
_FEW_COLUMNS = 15  # Among more, a fit is slow, so it is tried only if a linear one nearly works.
_CLOSE = 0.1  # A fit that leaves more of a column's scatter does not explain the column.
_ROUNDED = 0.01  # Rounding that leaves more of it can no longer show a function to be exact.
_UNEXPLAINED = 0.25  # Leaving out a sampled parameter adds 0.5 to the log-posterior's variance.
_FLAT = 2.0  # A prior that the log-posterior cannot show is uniform, and its kurtosis is 1.8.
_PEAKED = 4.5  # A lone ln L cannot show a Gaussian prior (3) either. A fit's error has more.


def with_derived(samples: Samples, with_priors: Collection[str]) -> Samples:
    """The rows, with the parameters that follow from the others marked as derived."""
    run = samples.run
    sampled = run.sampled
    if run.format not in UNDECLARED or run.prior.marginals or len(sampled) < 2:
        return samples
    stated = {p.name for p in sampled if p.name in with_priors or isfinite(p.high - p.low)}
    if len(stated) == len(sampled):
        return samples
    if len(stated) > 1:  # A lone prior may be that of a derived parameter which is being tested.
        sampled.sort(key=lambda p: p.name not in stated)
    index = np.unique(typical_rows(samples))
    columns = samples.rows_at(index).unchecked([p.name for p in sampled])
    columns = {name: x for name, x in columns.items() if is_usable(x).all() and np.ptp(x)}
    if len(columns) < 2:
        return samples
    values = np.column_stack(list(columns.values()))
    # Each walker's rows are put together, and a point that it stayed at is counted once.
    order = np.argsort(samples.steps_and_walkers[1][index], kind="stable")
    order = order[distinct_rows(values[order])[0]]
    if len(order) < _FEWEST_ROWS + ROWS_PER_TERM * len(columns):
        return samples
    logs = samples.stored(run.log_posterior or run.log_likelihood)
    log_density = None if logs is None else logs[index[order]]
    flattest = _FLAT if run.log_posterior else _PEAKED
    found = [list(columns)[j] for j in _functions(values[order], log_density, flattest)]
    if not found:
        return samples
    note = f"Read as derived, as they are functions of other columns: {', '.join(found)}."
    return replace(
        samples, run=run.with_derived(p for p in sampled if p.name in found).noting(note)
    )


def typical_rows(samples: Samples) -> Array:
    """Increasing indices of rows, picked in proportion to their weight."""
    shares = (np.arange(_ROWS) + 0.5) / _ROWS
    return np.searchsorted(np.cumsum(samples.weights), shares)


def _functions(values: Array, log_density: Array | None, flattest: float) -> list[int]:
    """The columns that are functions of those that remain.

    A misfit with less kurtosis than `flattest` may be a parameter's scatter within a tight prior.
    """
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    residuals = lru_cache(maxsize=1)(lambda basis: polynomial_residuals(scores[:, basis], scores))
    # A function of nearly Gaussian columns is either nearly linear in them or far from Gaussian.
    linear_misfit = abs(np.diag(np.linalg.qr(scores, mode="r"))) / len(scores) ** 0.5
    is_skewed = (abs(np.mean(scores**3, axis=0)) > 0.5) | (abs(_kurtosis(scores) - 3) > 1)
    found: dict[int, tuple[tuple[int, ...], Array]] = {}

    def examine(j: int, among: int) -> None:
        basis = tuple(i for i in range(among) if i != j and i not in found)
        is_cheap = len(basis) <= _FEW_COLUMNS or j - 1 in found  # That one left its fit behind.
        is_suspect = is_skewed[j] or linear_misfit[j] < 3 * _CLOSE
        if basis and (linear_misfit[j] < _CLOSE / 2 or (is_cheap and is_suspect)):
            residual = residuals(basis)[:, j]
            # Differences are compared, as any two slow random walks look related.
            moves, left = np.diff(scores[:, j]), np.diff(residual)
            if np.median(abs(left[moves != 0] / moves[moves != 0])) < _CLOSE:
                found[j] = basis, residual

    count = values.shape[1]
    for j in range(count):
        examine(j, among=j)
    # A chi-squared may precede its arguments.
    if affordable_degree(count - len(found) - 1, len(scores)) > 2:
        for j in np.flatnonzero(is_skewed):
            if j not in found:
                examine(int(j), among=count)
    if not found:
        return []
    rounding = _rounding(values) / values.std(axis=0)
    exact = [j for j, fit in found.items() if _is_exact(scores, rounding, j, *fit)]
    smooth = [j for j, (_, residual) in found.items() if _kurtosis(residual) > flattest]
    likely = sorted({*exact, *smooth})
    if len(likely) > len(exact) and _explains(np.delete(scores, likely, axis=1), log_density):
        return likely
    return sorted(exact)


def _is_exact(
    scores: Array, rounding: Array, j: int, basis: Sequence[int], residual: Array
) -> bool:
    """Whether rounding the column and its arguments accounts for the misfit."""
    slopes = np.linalg.lstsq(scores[:, basis], scores[:, j], rcond=None)[0]
    error = rounding[j] + abs(slopes) @ rounding[list(basis)]
    return bool(residual.std() < min(2 * error, _ROUNDED))


def _rounding(values: Array) -> Array:
    """Each column's typical error from being written with few digits, or held as floats."""
    values = values[:: len(values) // 100 + 1]
    sizes = 10 ** np.floor(np.log10(np.where(values == 0, 1, abs(values))))
    errors = np.where((values == values.astype(np.float32)).all(axis=0), 1e-7, 1e-12)
    for digits in range(10, -1, -1):
        whole = values / sizes * 10.0**digits
        errors[(abs(whole - whole.round()) < 1e-4).all(axis=0)] = 0.3 * 10.0**-digits
    return errors * sizes.max(axis=0)


def _explains(scores: Array, log_density: Array | None) -> bool:
    """Whether the log-posterior varies, and is a function of these columns alone."""
    if log_density is None or log_density.var() < _UNEXPLAINED:
        return False
    return bool(polynomial_residuals(scores, log_density).var() < _UNEXPLAINED)


def _kurtosis(values: Array) -> Array:
    return np.mean(values**4, axis=0) / (np.mean(values**2, axis=0) ** 2 + 1e-300)
