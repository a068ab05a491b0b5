"""Which columns of a table are weights, log-densities or bookkeeping rather than parameters."""

import re
from dataclasses import replace

import numpy as np

from ..errors import Refusal
from ..run import Parameter, Run, Sum
from .base import Options
from .nested import from_contours
from .row_order import as_ensemble, with_row_order
from .tables import Part, spread, usable

_WEIGHT = r"weights?|mult|multiplicity"
_LOG_WEIGHT = r"(log|ln)_?(weights?|wt)|log_w"
_LOG_POSTERIOR = r"(log|ln)_?(post|posterior|prob|probability)"
_LOG_LIKELIHOOD = r"(log|ln)_?likelihood|lnlike|log_like"
_COUNTER = r"index|step|draw|iteration|chain|walker|nlive"
_STATISTIC = r"chi2.*|(minus|-)?(log|ln)_?(prior|like).*|logl|lnl|.+__"  # signs unsure: unused


def with_named_columns(run: Run, options: Options) -> Run:
    """Take the weights and log-densities that the user names out of the parameters."""
    if isinstance(spec := options.weights, str):
        option = "--weights (Python: weights=)"
        if logarithm := re.fullmatch(r"exp\((.+)\)", spec):
            run, column = _take(run, logarithm[1], option)
            run = replace(run, weight=None, log_weight={column: 1.0})
        elif spec != "weight" or run.weight is None or _find(run, spec):  # else already in use
            run, column = _take(run, spec, option)
            run = replace(run, weight=column, log_weight=None)
    if isinstance(spec := options.log_posterior, str):
        run, terms = _take_scaled(run, spec, "--log-posterior (Python: log_posterior=)")
        run = replace(run, log_posterior=terms)
    if isinstance(spec := options.log_likelihood, str):
        if run.log_posterior and re.fullmatch(_LOG_POSTERIOR, spec) and not _find(run, spec):
            return replace(run, log_posterior=None, log_likelihood=run.log_posterior)
        run, terms = _take_scaled(run, spec, "--log-likelihood (Python: log_likelihood=)")
        run = replace(run, log_likelihood=terms)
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
    return [p for p in run.parameters if re.fullmatch(pattern, p.name.lower().replace(" ", "_"))]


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
        option = "--weights NAME or --weights 'exp(NAME)' (Python: weights=)"
        if weight := _one(run, f"{_WEIGHT}|{_LOG_WEIGHT}", option):
            spec = weight.name if weight in _find(run, _WEIGHT) else f"exp({weight.name})"
            run = with_named_columns(run, Options(weights=spec))
    if options.log_posterior is None and options.log_likelihood is None:
        option = "--log-posterior NAME (Python: log_posterior=)"
        if post := _one(run, f"(minus|-)?({_LOG_POSTERIOR})", option):
            sign = 1.0 if post in _find(run, _LOG_POSTERIOR) else -1.0
            run = replace(_without(run, post), log_posterior={post.column: sign})
    run = _with_likelihood(run)
    unused = _find(run, f"{_STATISTIC}|{_WEIGHT}|{_LOG_WEIGHT}|(minus)?{_LOG_POSTERIOR}")
    parameters = (replace(p, derived=p.derived or p in unused) for p in run.parameters)
    run = _split(replace(run, parameters=tuple(parameters)))
    counters = (
        p for p in _find(run, _COUNTER) if not np.any(spread(run.tables[0], [p.column]) % 1)
    )
    return with_row_order(_without(run, *counters))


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
    nested = from_contours([table], width, death, np.nan_to_num(born, nan=-np.inf, neginf=-np.inf))
    parameters = _without(run, *likelihood, *birth).parameters
    nested = replace(nested, format=run.format, source=run.source, parameters=parameters)
    nested = replace(nested, files=run.files, notes=run.notes)
    if run.weight is None:
        return nested
    weights = table.read([run.weight])[:, 0]
    expected = nested.tables[0].read([width])[:, 0]
    with np.errstate(invalid="ignore"):
        misfit = abs(weights / weights.sum() - np.exp(expected - np.logaddexp.reduce(expected)))
    if misfit.sum() < 0.1:
        return replace(nested, weight=run.weight, log_weight=None)
    return replace(run, kind="independent", parameters=parameters)  # resampled, cut or reweighted


def _split(run: Run) -> Run:
    """One table per value of a ``chain`` column, or an ensemble by a ``walker`` column."""
    keys = _find(run, "walker") or _find(run, "chain")
    if not keys or len(run.tables) > 1 or run.kind != "series":
        return run
    (table,) = run.tables
    values = table.read([keys[0].column])[:, 0]
    labels = np.unique(values)
    if not np.isfinite(labels).all() or len(labels) > len(table) / 2:
        raise Refusal(f"The {keys[0].name} column of {run.source} does not number any chains.")
    if keys[0].name.lower() == "walker" and len(labels) > 1:
        cycle = np.resize(values[: len(labels)], len(values))
        if np.array_equal(values, cycle):
            return as_ensemble(run, len(labels))
    chains = (
        Part(table, np.flatnonzero(values == label), f"{keys[0].name} {label:g}")
        for label in labels
    )
    tables, notes = usable(list(chains), run.source)
    return replace(run, tables=tuple(tables), notes=(*run.notes, *notes))
