"""Recognising columns of weights, which read as parameters would give a wrong answer."""

import re

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .naming import spelling
from .run import Parameter, Run
from .tables import spread

WEIGHTS_OPTION = "--weights NAME or --weights 'exp(NAME)' (Python: weights=)"
NO_WEIGHTS = "none"

_KIND = r"((importance|imp|is|samples?|post(erior)?|nested|ns|(un)?norm(ali[sz]ed)?)_?)?"
_WORD = r"(weights?|wts?|wgh?ts?)"
WEIGHT = rf"{_KIND}{_WORD}|{_WORD}_norm(ali[sz]ed)?|mult|multiplicit(y|ies)"
LOG_WEIGHT = rf"{_KIND}(log|ln)_?{_KIND}({_WORD}|w)|{_WORD}_?(log|ln)"
_PROBABLY = r".*(weight(?!ed)|wgh?t|importance|multiplicit).*|(.*_)?(wts?|l?iw|lw|logw|lnw)(_.*)?"
_POSSIBLY = r"w|ws|w_?i|prob(ability)?|post(erior)?|counts?|freq(uency)?|n_?rep(eat)?s?|repeats?"

_ROWS = 1000  # enough to see the shape of a column
_FEWEST_ROWS = 100
_SUM_TOLERANCE = 1e-4  # normalised weights that were rounded to four digits still meet this
_WIDEST_PARAMETER = 1e15  # no posterior spans more than this factor, but weights often do


def check_no_weights_missed(run: Run, others: list[Parameter]) -> None:
    """Refuse if one of these columns looks like weights."""
    for parameter in others:
        if re.fullmatch(_PROBABLY, spelling(parameter.name)):
            raise _refusal(run, parameter, "its name suggests")
    if run.weight is not None or run.log_weight or len(run.tables[0]) < _FEWEST_ROWS or not others:
        return
    values = spread(run.tables[0], [p.column for p in others], _ROWS)
    with np.errstate(all="ignore"):
        if others[0].column == 0 and _has_getdist_layout(values):
            hint = " In GetDist's layout, begin --names with weight,minuslogpost."
            raise _refusal(run, others[0], "the first two columns suggest", hint)
        for parameter, column in zip(others, values.T, strict=True):
            if _are_weights(column, parameter.name) or _is_normalised(run, parameter, column):
                raise _refusal(run, parameter, "its values suggest")


def _refusal(run: Run, parameter: Parameter, evidence: str, hint: str = "") -> Refusal:
    return Refusal(
        f"The column {parameter.name} of {run.source} may hold weights, as {evidence}. Name the "
        f"weights with {WEIGHTS_OPTION}, or give --weights {NO_WEIGHTS} if there are none.{hint}"
    )


def _are_weights(values: Array, name: str) -> bool:
    """Whether values are a Markov chain's multiplicities, or as uneven as weights are."""
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95])
    if not (values.min() >= 0 and high > low):
        return False
    if re.fullmatch(_POSSIBLY, spelling(name)):
        is_skewed = values.mean() > median + 0.1 * values.std()
        return bool(values.std() > 0.2 * values.mean() and (is_skewed or low < 0.25 * median))
    if np.any(values % 1):
        return bool(high > _WIDEST_PARAMETER * low and low < median < 0.1 * high)
    # The time that a chain waits at a point is geometric, so is most often one step.
    counts = np.unique(values, return_counts=True)[1]
    return bool(values.min() == 1 and len(counts) > 3 and counts[0] > 2 * np.median(counts))


def _is_normalised(run: Run, parameter: Parameter, values: Array) -> bool:
    """Whether a column or its exponential sums to one. It is read whole only if it may."""
    size = sum(map(len, run.tables))
    for convert in (np.positive, np.exp):
        some = convert(values)
        if some.min() >= 0 and np.ptp(some) and 0.2 < size * some.mean() < 5:
            total = sum(convert(table.read([parameter.column])).sum() for table in run.tables)
            if abs(total - 1) < _SUM_TOLERANCE:
                return True
    return False


def _has_getdist_layout(values: Array) -> bool:
    """Whether the second column is -ln L or -2 ln L for the later ones, weighted by the first."""
    weights = values[:, 0]
    if values.shape[1] < 3 or not (np.isfinite(values).all() and 0 <= weights.min() < max(weights)):
        return False
    weights = weights / weights.sum()
    offsets = values[:, 1:] - weights @ values[:, 1:]
    cost, positions = offsets[:, 0], offsets[:, 1:] / (offsets[:, 1:].std(axis=0) + 1e-300)
    precision = np.linalg.pinv((positions.T * weights) @ positions, 1e-3, hermitian=True)
    chi2 = np.sum(positions @ precision * positions, axis=1)
    chi2 -= weights @ chi2
    misfit = min(weights @ (cost - factor * chi2) ** 2 for factor in (0.5, 1))
    return bool(misfit < 0.3 * weights @ cost**2)
