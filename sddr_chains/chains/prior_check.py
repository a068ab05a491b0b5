"""The prior of a run: what its files declare and its user states, checked against its rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Refusal
from ..labels import short_name
from ..priors import Distribution, Expression, Factor, Prior, as_distribution
from ..priors.cuts import breaks, interval, outside
from ..run import Parameter
from ..types import Array
from ..weighted import spread
from .prior_column import at_odds, factors_vary
from .rows import Rows

_WHOLE_VALUES = 2_000_000  # statements about more numbers than this are checked on a sketch
_SEVEN_DIGITS = 1e-6  # as many as our messages print of a limit
_PRESSING = 0.01  # share of the weight within a quarter of a standard deviation of a limit
_NOT_A_REWEIGHTING = (
    "--prior and --cut (Python: priors=, cuts=) state what the run used; to ask about another "
    "prior, use --new-prior (Python: new_priors=)."
)


def settle_prior(
    rows: Rows, priors: Mapping[str, Any], cuts: Sequence[str]
) -> tuple[Prior, tuple[str, ...]]:
    """The prior in terms of the run's own columns, and notes on it."""
    stated = {
        name: _within_limits(rows.parameter(name), shape)
        for name, shape in named_priors(rows, priors, "priors").items()
    }
    stated_cuts = [Factor.cut("stated cut", in_columns(rows, cut).text) for cut in cuts]
    _refuse_excluded_rows(rows, stated, stated_cuts)
    declared = [_in_sampled(rows, factor) for factor in rows.run.prior.factors]
    factors, factor_notes = _joint(rows, declared, stated_cuts, stated)
    marginals, column_notes = _marginals(rows, declared, stated)
    prior = _fold_limits(marginals, factors)
    return prior, (*factor_notes, *column_notes, *_pressed_limits(rows))


def named_priors(rows: Rows, priors: Any, option: str) -> dict[str, Distribution]:
    """A user's priors by full name."""
    if priors is None:
        return {}
    if not hasattr(priors, "items"):
        raise Refusal(f"Give {option}= by name, such as {{'w': (-3, 1)}}.")
    found: dict[str, Distribution] = {}
    for name, spec in priors.items():
        full = rows.resolve(str(name))
        try:
            shape = as_distribution(spec)
        except Refusal as refusal:
            raise Refusal(f"The prior given for {name}: {refusal}") from None
        if found.setdefault(full, shape) != shape:
            raise Refusal(f"Two different priors are given for {full}. Give one.")
    return found


def in_columns(rows: Rows, text: str) -> Expression:
    """A user's expression with full names, and with the run's fixed parameters as numbers."""
    expression = Expression.parse(str(text))
    return expression.renamed({name: _meaning(rows, name) for name in expression.names})


def formulas(rows: Rows) -> dict[str, float | Expression]:
    """The fixed parameters, and the derived ones that are known functions of sampled ones."""
    parameters = rows.run.parameters
    sampled = {p.name for p in parameters if not p.derived}
    known: dict[str, float | Expression] = {
        name: value for name, value in rows.run.fixed.items() if name not in sampled
    }
    waiting = {p.name: p.expression for p in parameters if p.derived and p.expression}
    while ready := [
        n for n, e in waiting.items() if all(x in known or x in sampled for x in e.names)
    ]:
        known |= {name: waiting.pop(name).renamed(known) for name in ready}
    return known


def same_shape(a: Distribution, b: Distribution) -> bool:
    """Whether two priors agree to the digits that files keep."""
    levels = np.array([1e-9, 0.01, 0.2, 0.5, 0.8, 0.99, 1 - 1e-9])
    return bool(
        np.allclose(a.cdf(b.ppf(levels)), levels, atol=1e-4)
        and np.allclose(b.cdf(a.ppf(levels)), levels, atol=1e-4)
    )


def aligned(new: Distribution, old: Distribution) -> Distribution:
    """The new prior, without the differences from the old one that are only rounding."""
    noise = 1e-12 * float(np.ptp(old.ppf([0.1, 0.9])))
    low, high = (
        was if math.isclose(now, was, rel_tol=_SEVEN_DIGITS, abs_tol=noise) else now
        for now, was in ((new.low, old.low), (new.high, old.high))
    )
    if (low, high) == (old.low, old.high) and same_shape(new, old):
        return old
    return replace(new, low=low, high=high)


def _meaning(rows: Rows, name: str) -> str | float:
    try:
        return rows.resolve(name)
    except Refusal:
        fixed = [v for full, v in rows.run.fixed.items() if name in (full, short_name(full))]
        if len(fixed) != 1:
            raise
        return fixed[0]


def _within_limits(parameter: Parameter, shape: Distribution) -> Distribution:
    """A stated prior, with its open ends closed by the limits that the run enforced."""
    if parameter.derived and parameter.expression:
        raise Refusal(
            f"The files give {parameter.name} = {parameter.expression}, so its prior follows from "
            "the sampled parameters'. State theirs instead, if they are unknown."
        )
    if parameter.derived:
        return shape
    width = float(np.ptp(shape.ppf([0.01, 0.99])))
    for stated, known in ((shape.low, parameter.low), (shape.high, parameter.high)):
        close = abs(stated - known) <= min(1e-4 * width, 1e-3 * abs(known)) + 1e-6 * abs(known)
        if math.isfinite(stated) and math.isfinite(known) and not close:
            raise Refusal(
                f"The stated prior {parameter.name} ~ {shape} contradicts the run's files, which "
                f"limit it to [{parameter.low:g}, {parameter.high:g}]. {_NOT_A_REWEIGHTING}"
            )
    return shape.truncated(parameter.low, parameter.high)


def _refuse_excluded_rows(
    rows: Rows, stated: Mapping[str, Distribution], cuts: Iterable[Factor]
) -> None:
    conditions = [cut.condition for cut in cuts if cut.condition]
    names = list(dict.fromkeys([*stated, *(name for c in conditions for name in c.names)]))
    if not names:
        return
    whole = len(names) <= 6 or len(names) * len(rows) <= _WHOLE_VALUES
    index = np.arange(len(rows)) if whole else rows.sketch_rows
    columns = rows.at(names, index)
    for name, shape in stated.items():
        if not rows.parameter(name).periodic:
            refuse_excluded(rows, f"prior {name} ~ {shape}", outside(shape, columns[name]), index)
    for condition in conditions:
        refuse_excluded(rows, f"cut {condition}", breaks(condition, columns), index)


def refuse_excluded(rows: Rows, what: str, excluded: Array, index: Array) -> None:
    """Refuse a prior or cut that excludes some of the rows at `index`."""
    if excluded.any():
        share = np.average(excluded, weights=rows.weights[index])
        raise Refusal(
            f"The {what} excludes samples that hold {100 * share:.2g}% "
            f"of the weight (first at {rows.locate(int(index[excluded.argmax()]))}), so the run "
            f"did not use it. {_NOT_A_REWEIGHTING}"
        )


def _in_sampled(rows: Rows, factor: Factor) -> Factor:
    return factor.renamed(formulas(rows)) if factor.names else factor


def _joint(
    rows: Rows, declared: Sequence[Factor], cuts: Sequence[Factor], stated: Mapping[str, Any]
) -> tuple[list[Factor], list[str]]:
    """The joint factors. One that cannot be evaluated is left naming all that it may involve."""
    sampled = [p.name for p in rows.run.parameters if not p.derived]
    cuts = [_in_sampled(rows, cut) for cut in cuts]
    cut_names = {name for cut in cuts for name in cut.names or ()}
    factors, notes = [], []
    for factor in (*declared, *cuts):
        names = factor.names
        if names == ():
            continue
        hidden = names is None or not set(names) <= {*sampled, *rows.run.dropped}
        if factor.log_density and not hidden:
            factors.append(factor)
        elif factor.condition and len(factor.condition.names) == 1:
            notes.append(f"The limit {factor} on a derived parameter is not counted as prior.")
        elif (
            not factor.log_density
            and cuts
            and set(names or ()) <= cut_names
            and not factors_vary(rows, declared)
        ):
            notes.append(f"The run's prior {factor.name!r} is taken to be the stated cut.")
        elif not hidden and names and len(names) == 1 and names[0] in stated:
            notes.append(f"The stated prior on {names[0]} is taken to include {factor.name!r}.")
        elif hidden:
            own = [name for name in names or () if name in sampled]
            free = [name for name in stated if name not in own]
            factors.append(Factor(factor.name, tuple(n for n in sampled if n not in free), None))
            if free:
                notes.append(
                    f"The run's prior {factor.name!r} cannot be evaluated, and is taken not to "
                    f"involve {', '.join(free)}, whose priors were stated."
                )
        else:
            factors.append(factor)
    return list({(str(f), f.names): f for f in factors}.values()), notes


def _marginals(
    rows: Rows, factors: Sequence[Factor], stated: Mapping[str, Distribution]
) -> tuple[dict[str, Distribution], list[str]]:
    """The 1-D priors, without any that the chain's own prior column discredits."""
    declared = dict(rows.run.prior.marginals)
    doubted = at_odds(rows, Prior(declared, tuple(factors)))
    reshaped = {f.names[0] for f in factors if f.names and len(f.names) == 1 and not f.log_density}
    changed = [n for n in stated if n not in declared or not same_shape(stated[n], declared[n])]
    for name in changed:
        if name in declared and name not in {*doubted, *reshaped}:
            raise Refusal(
                f"The stated prior {name} ~ {stated[name]} contradicts the run's files, which "
                f"give {declared[name]}. {_NOT_A_REWEIGHTING}"
            )
    marginals = declared | dict(stated)
    if checkable := {name: stated[name] for name in changed if name not in reshaped}:
        remaining = at_odds(rows, Prior(declared | checkable, tuple(factors)))
        blamed = [name for name in checkable if name in remaining]
        if blamed and (len(remaining) == 1 or not doubted):
            given = ", ".join(f"{name} ~ {stated[name]}" for name in blamed)
            raise Refusal(
                f"The stated prior {given} disagrees with the chain's own prior column, so the "
                f"run used another. {_NOT_A_REWEIGHTING}"
            )
        doubted = remaining
    if not doubted:
        return marginals, []
    note = (
        f"The priors in the files disagree with the chain's own prior column, so those on "
        f"{', '.join(doubted)} are used only if stated."
    )
    return {n: shape for n, shape in marginals.items() if n in stated or n not in doubted}, [note]


def _fold_limits(marginals: dict[str, Distribution], factors: Iterable[Factor]) -> Prior:
    """Cuts that only limit one parameter become limits of its distribution."""
    joint = []
    for factor in factors:
        name, *others = factor.names or ("",)
        single = name in marginals and not others
        if single and factor.condition and (limits := interval(factor.condition, marginals[name])):
            marginals[name] = marginals[name].truncated(*limits)
        else:
            joint.append(factor)
    return Prior(marginals, tuple(joint))


def _pressed_limits(rows: Rows) -> Iterable[str]:
    """Notes on derived parameters whose limits cut into the posterior."""
    # A limit of zero is the quantity's nature, as for a chi-squared, and cuts nothing.
    limited = {
        p.name: limits
        for p in rows.run.parameters
        if p.derived and (limits := [x for x in (p.low, p.high) if x and math.isfinite(x)])
    }
    if not limited:
        return
    weights = rows.weights[rows.sketch_rows] / rows.weights[rows.sketch_rows].sum()
    for name, x in rows.sketch(limited).items():
        if not np.isfinite(x).all():
            continue
        reach = spread(x, weights) / 4
        for limit in limited[name]:
            if weights @ (np.abs(x - limit) < reach) > _PRESSING:
                yield (
                    f"The samples press against the limit of {limit:g} on the derived parameter "
                    f"{name}, which is no part of the declared prior."
                )
