"""Which columns of a table are weights, log-densities or bookkeeping rather than parameters."""

import re
from dataclasses import replace

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .base import NO_WEIGHTS, WEIGHTS_OPTION, Options
from .nested import with_contours
from .parameters import spelling
from .row_order import as_ensemble, check_not_grid, has_equal_weights, with_row_order
from .run import Parameter, Run, Sum
from .tables import RowSubset, sample_rows, usable

_LOG_POSTERIOR = r"(log|ln)_?(post|posterior|prob|probability)"
_LOG_LIKELIHOOD = r"(log|ln)_?likelihood|lnlike|log_like"
_NUMBER = r"(_?(id|idx|index|no|num|number))?"
_CHAIN, _WALKER = f"chain{_NUMBER}", f"walker{_NUMBER}"
_COUNTER = (
    rf"index|idx|id|(n_?)?(step|draw|iter|iteration|sample|row|call|eval|live)s?{_NUMBER}"
    rf"|{_CHAIN}|{_WALKER}"
)
_PROGRESS = (
    r"(.*_)?(n?accept(ed|ance)?|acc_?(rate|frac|ratio)|accept(ance)?(rate|frac(tion)?|ratio))(_.*)?"
    r"|swap_?rate|time_?stamp|elapsed.*|(wall|cpu|run)_?(time|clock)|step_?size|tree_?depth"
    r"|diverg(ing|ent)|(log|ln)_?(z|z_?err|vol)"
)
_STATISTIC = (  # The signs of these columns are unsure, so they are not used.
    rf"chi_?(2|sq).*|(minus|neg)?_?((log|ln)_?(prior|like).*|logl|lnl|{_LOG_POSTERIOR})|.+__"
)
_INVERSE_TEMPERATURE = r"(pt_?)?betas?|inv(erse)?_?(t|temp|temperature)s?"
_TEMPERATURE = rf"(pt_?|chain_?|i_?)?(t|temp|temperature)s?{_NUMBER}|rung"
_LADDER_STEP = 0.02  # Neighbouring temperatures differ by more than this.
_KIND = r"((importance|imp|is|samples?|post(erior)?|nested|ns|(un)?norm(ali[sz]ed)?)_?)?"
_WORD = r"(weights?|wts?|wgh?ts?)"
WEIGHT = rf"{_KIND}{_WORD}|{_WORD}_norm(ali[sz]ed)?|mult|multiplicit(y|ies)"
LOG_WEIGHT = rf"{_KIND}(log|ln)_?{_KIND}({_WORD}|w)|{_WORD}_?(log|ln)"
_PROBABLY = r".*(weight(?!ed)|wgh?t|importance|multiplicit).*|(.*_)?(wts?|l?iw|lw|logw|lnw)(_.*)?"
_POSSIBLY = r"w|ws|w_?i|prob(ability)?|post(erior)?|counts?|freq(uency)?|n_?rep(eat)?s?|repeats?"

_SAMPLE_ROWS = 1000  # These are enough to show the shape of a column.
_FEWEST_ROWS = 100
_SUM_TOLERANCE = 1e-4  # Normalised weights that were rounded to four digits still meet this.
_WIDEST_PARAMETER = 1e15  # No posterior spans more than this factor, but weights often do.


def with_named_columns(run: Run, options: Options) -> Run:
    """Take the weights and log-densities that the user names out of the parameters."""
    if isinstance(spec := options.weights, str):
        option = "--weights (Python: weights=)"
        if spec.lower() == NO_WEIGHTS:
            if not has_equal_weights(run):
                raise Refusal(f"{run.source} has weights of its own. Leave out {option}.")
        elif logarithm := re.fullmatch(r"exp\((.+)\)", spec):
            run, terms = _take_scaled(run, logarithm[1], option)
            run = replace(run, weight=None, log_weight=terms)
        elif spec != "weight" or run.weight is None or _find(run, spec):  # Else it is in use.
            run, column = _take(run, spec, option)
            run = replace(run, weight=column, log_weight=None)
    if isinstance(spec := options.log_posterior, str):
        run, terms = _take_scaled(run, spec, "--log-posterior (Python: log_posterior=)")
        run = replace(run, log_posterior=terms, priors_peak_at_one=False)
    if isinstance(spec := options.log_likelihood, str):
        if run.log_posterior and re.fullmatch(_LOG_POSTERIOR, spec) and not _find(run, spec):
            return replace(run, log_posterior=None, log_likelihood=run.log_posterior)
        run, terms = _take_scaled(run, spec, "--log-likelihood (Python: log_likelihood=)")
        run = replace(run, log_likelihood=terms)
        if options.log_posterior is None and not run.prior.marginals:
            run = replace(run, log_posterior=None)  # Such a source does not vouch for its column.
    return run


def _take_scaled(run: Run, spec: str, option: str) -> tuple[Run, Sum]:
    """The column that is written as ``NAME``, ``-NAME`` or ``-0.5*NAME``."""
    factor, name = 1.0, spec
    scaled = re.fullmatch(r"(-?)(?:(\d*\.?\d+)\s*\*\s*)?(.+)", spec)
    if scaled and all(p.name != spec for p in run.parameters):
        factor, name = float(scaled[1] + (scaled[2] or "1")), scaled[3]
    run, column = _take(run, name, option)
    return run, {column: factor}


def _take(run: Run, name: str, option: str) -> tuple[Run, int]:
    found = next((p for p in run.parameters if p.name == name), None)
    if found is None:
        names = ", ".join(p.name for p in run.parameters)
        raise Refusal(f"{run.source} has no column {name!r} for {option}. Its columns: {names}.")
    return _without(run, found), found.column


def _without(run: Run, *taken: Parameter) -> Run:
    return replace(run, parameters=tuple(p for p in run.parameters if p not in taken))


def _find(run: Run, pattern: str) -> list[Parameter]:
    return [p for p in run.parameters if re.fullmatch(pattern, spelling(p.name))]


def _one(run: Run, pattern: str, option: str) -> Parameter | None:
    found = _find(run, pattern)
    if len(found) > 1:
        names = " and ".join(p.name for p in found)
        raise Refusal(f"{run.source} has both {names}. Choose one with {option}.")
    return found[0] if found else None


def interpret(run: Run, options: Options) -> Run:
    """A table whose columns are all parameters so far, read by their names and the options."""
    run = with_named_columns(run, options)
    if options.weights is None:
        run = _with_weights(run)
    if options.log_posterior is None and options.log_likelihood is None:
        option = "--log-posterior NAME (Python: log_posterior=)"
        if post := _one(run, f"(minus_?)?({_LOG_POSTERIOR})", option):
            sign = 1.0 if post in _find(run, _LOG_POSTERIOR) else -1.0
            run = replace(_without(run, post), log_posterior={post.column: sign})
    run = _split(_with_likelihood(_cold_rows(run)))
    for counter in _find(run, _COUNTER):
        if not np.any(sample_rows(run.tables[0], [counter.column]) % 1):
            run = _without(run, counter)
    unused = _find(run, f"{_STATISTIC}|{_PROGRESS}")
    if run.weight is not None or run.log_weight:
        unused += _find(run, f"{WEIGHT}|{LOG_WEIGHT}")
    run = run.with_derived(unused)
    check_not_grid(run)
    if options.weights is None:
        names = {p.name for p in unused}
        _check_no_weights_missed(run, [p for p in run.parameters if p.name not in names])
    return with_row_order(run, weights_stated=options.weights is not None)


def _with_weights(run: Run) -> Run:
    """Use the column that is named as weights, or as their logarithms."""
    weight = _one(run, f"{WEIGHT}|{LOG_WEIGHT}", WEIGHTS_OPTION)
    if weight is None:
        return run
    spec = weight.name if weight in _find(run, WEIGHT) else f"exp({weight.name})"
    if "weight" not in spelling(weight.name):
        note = f"The weights are {spec}. If it is a parameter, give --weights {NO_WEIGHTS}."
        run = run.noting(note)
    return with_named_columns(run, Options(weights=spec))


def _cold_rows(run: Run) -> Run:
    """Only the rows at temperature 1, if a column shows several.

    Parameters are called ``beta`` and ``T`` too, but do not keep to a few values.
    """
    for key in _find(run, f"{_INVERSE_TEMPERATURE}|{_TEMPERATURE}"):
        columns = [key.column, *(p.column for p in run.parameters)]
        some = np.vstack([sample_rows(table, columns, 1000) for table in run.tables])
        values, counts = np.unique(some[:, 0], return_counts=True)
        if key in _find(run, _INVERSE_TEMPERATURE):
            values, counts = values[::-1], counts[::-1]
        most = max(len(np.unique(column)) for column in some.T)
        is_ladder = len(values) > 1 and len(values) < most / 10
        has_cold = len(values) > 1 and values[0] == 1 and abs(values[1] - 1) > _LADDER_STEP
        if has_cold and (is_ladder or counts[0] > len(some) / 20):
            cold = [RowSubset(t, np.flatnonzero(t.read([key.column]) == 1)) for t in run.tables]
            tables, _ = usable(cold, run.source)
            note = f"Of several temperatures, only the rows with {key.name} = 1 are kept."
            run = replace(_without(run, key), tables=tuple(tables)).noting(note)
            walkers = max(int(np.count_nonzero(cold[0].rows < run.walkers)), 1)
            return as_ensemble(run, walkers) if run.kind == "ensemble" else run
        if is_ladder and values.min() >= 0:
            raise Refusal(
                f"The column {key.name} of {run.source} takes only {len(values)} values, so the "
                "rows seem to be at several temperatures. Keep only those at temperature 1, or "
                "rename the column if it means something else."
            )
    return run


def _with_likelihood(run: Run) -> Run:
    """Dead points come with anesthetic's ``logL`` and ``logL_birth``; NaN is born of the prior."""
    likelihood, birth = _find(run, "logl"), _find(run, "logl_birth")
    terms = run.log_likelihood or {p.column: 1.0 for p in likelihood}
    if not (terms and birth) or len(run.tables) > 1:
        if run.log_likelihood:
            return run
        found = _find(run, _LOG_LIKELIHOOD)[:1]
        return replace(_without(run, *found), log_likelihood={p.column: 1.0 for p in found} or None)
    (table,) = run.tables
    death, born = table.read([*terms, birth[0].column]).T
    width = max(run.weight or 0, *terms, *(p.column for p in run.parameters)) + 1
    run = _without(run, *likelihood, *birth)
    nested = with_contours(run, width, death, np.nan_to_num(born, nan=-np.inf, neginf=-np.inf))
    if run.weight is None:
        return nested
    weights = table.read([run.weight])[:, 0]
    expected = nested.tables[0].read([width])[:, 0]
    with np.errstate(invalid="ignore"):
        misfit = abs(weights / weights.sum() - np.exp(expected - np.logaddexp.reduce(expected)))
    if misfit.sum() < 0.1:
        return replace(nested, weight=run.weight, log_weight=None)
    return replace(run, kind="independent")  # The rows were resampled, cut or reweighted.


def _split(run: Run) -> Run:
    """One table per value of a ``chain`` column, or an ensemble by a ``walker`` column."""
    keys = _find(run, _WALKER) or _find(run, _CHAIN)
    if not keys or len(run.tables) > 1 or run.kind != "series":
        return run
    (table,) = run.tables
    values = table.read([keys[0].column])[:, 0]
    labels = np.unique(values)
    if not np.isfinite(labels).all() or len(labels) > len(table) / 2:
        raise Refusal(f"The {keys[0].name} column of {run.source} does not number any chains.")
    if _find(run, _WALKER) and len(labels) > 1:
        cycle = np.resize(values[: len(labels)], len(values))
        if np.array_equal(values, cycle):
            return as_ensemble(run, len(labels))
    chains = (
        RowSubset(table, np.flatnonzero(values == label), f"{keys[0].name} {label:g}")
        for label in labels
    )
    tables, notes = usable(list(chains), run.source)
    return replace(run, tables=tuple(tables)).noting(*notes)


def _check_no_weights_missed(run: Run, others: list[Parameter]) -> None:
    """Refuse if one of these columns looks like weights."""
    for parameter in others:
        if re.fullmatch(_PROBABLY, spelling(parameter.name)):
            raise _refusal(run, parameter, "its name suggests")
    if run.weight is not None or run.log_weight or len(run.tables[0]) < _FEWEST_ROWS or not others:
        return
    values = sample_rows(run.tables[0], [p.column for p in others], _SAMPLE_ROWS)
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
