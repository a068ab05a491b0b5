"""The prior of a run: what its files declare and its user states, checked against its rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.arrays import Array, std
from ..common.errors import Refusal
from ..common.names import short_name
from ..expressions import Expression
from ..expressions.conditions import breaks
from ..loaders.run import Parameter
from ..priors import Distribution, Factor, Prior, as_distribution
from ..priors.roots import interval
from .prior_column import at_odds, factors_vary
from .samples import Samples

_WHOLE_VALUES = 2_000_000  # Statements about more numbers than this are checked on a subsample.
_PRESSING = 0.01  # This much weight within a quarter of a standard deviation presses on a limit.
_NOT_A_REWEIGHTING = (
    "--prior and --cut (Python: priors=, cuts=) state what the run used; to ask about another "
    "prior, use --new-prior or --new-cut (Python: new_priors=, new_cuts=)."
)


@dataclass(frozen=True)
class SettledPrior:
    """A run's prior in terms of its own columns, and what was learnt while checking it."""

    prior: Prior
    theory_cuts: tuple[Expression, ...]  # The rows obey these, which they need not in a fork.
    discredited: tuple[str, ...]  # The run's own prior column contradicts these parameters' priors.
    notes: tuple[str, ...]


def settle_prior(samples: Samples, priors: Mapping[str, Any], cuts: Sequence[str]) -> SettledPrior:
    """Join what the files declare with what the user states, and refuse a contradiction."""
    stated = {
        name: _within_limits(samples.parameter(name), shape) for name, shape in priors.items()
    }
    stated_cuts = [Factor.cut("stated cut", in_columns(samples, cut).text) for cut in cuts]
    _refuse_excluded_rows(samples, stated, stated_cuts)
    declared = [_in_sampled(samples, factor) for factor in samples.run.prior.factors]
    factors, notes = _joint(samples, declared, stated_cuts, stated)
    marginals, discredited = _marginals(samples, declared, stated)
    if discredited:
        notes.append(
            f"The priors in the files disagree with the chain's own prior column, so those on "
            f"{', '.join(discredited)} are used only if stated."
        )
    obeyed = tuple(
        cut
        for cut in samples.run.theory_cuts
        if not {*cut.names} <= {*samples.names}
        or np.mean(cut(samples.subsample.unchecked(cut.names))) > 0.999  # Files round numbers.
    )
    notes += _pressed_limits(samples)
    return SettledPrior(_fold_limits(marginals, factors), obeyed, tuple(discredited), tuple(notes))


def named_priors(samples: Samples, priors: Any, option: str) -> dict[str, Distribution]:
    """A user's priors by full name."""
    if priors is None:
        return {}
    if not hasattr(priors, "items"):
        raise Refusal(f"Give {option}= by name, such as {{'w': (-3, 1)}}.")
    found: dict[str, Distribution] = {}
    for name, spec in priors.items():
        full = samples.resolve(str(name))
        try:
            shape = as_distribution(spec)
        except Refusal as refusal:
            raise Refusal(f"The prior given for {name}: {refusal}") from None
        if found.setdefault(full, shape) != shape:
            raise Refusal(f"Two different priors are given for {full}. Give one.")
    return found


def in_columns(samples: Samples, text: str) -> Expression:
    """A user's expression with full names, and with the run's fixed parameters as numbers."""
    expression = Expression.parse(str(text))
    return expression.renamed({name: _meaning(samples, name) for name in expression.names})


def formulas(samples: Samples) -> dict[str, float | Expression]:
    """The fixed parameters, and the derived ones that are known functions of sampled ones."""
    parameters, sampled = samples.run.parameters, samples.sampled
    known: dict[str, float | Expression] = {
        name: value for name, value in samples.run.fixed.items() if name not in sampled
    }
    waiting = {p.name: p.expression for p in parameters if p.derived and p.expression}
    while ready := [
        n for n, e in waiting.items() if all(x in known or x in sampled for x in e.names)
    ]:
        known |= {name: waiting.pop(name).renamed(known) for name in ready}
    return known


def _meaning(samples: Samples, name: str) -> str | float:
    try:
        return samples.resolve(name)
    except Refusal:
        fixed = [v for full, v in samples.run.fixed.items() if name in (full, short_name(full))]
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
    samples: Samples, stated: Mapping[str, Distribution], cuts: Iterable[Factor]
) -> None:
    conditions = [cut.condition for cut in cuts if cut.condition]
    names = list(dict.fromkeys([*stated, *(name for c in conditions for name in c.names)]))
    if not names:
        return
    whole = len(names) <= 6 or len(names) * len(samples) <= _WHOLE_VALUES
    checked = samples if whole else samples.subsample
    columns = checked.unchecked(names)
    for name, shape in stated.items():
        if not samples.parameter(name).periodic:
            refuse_excluded(checked, f"prior {name} ~ {shape}", shape.excludes(columns[name]))
    for condition in conditions:
        refuse_excluded(checked, f"cut {condition}", breaks(condition, columns))


def refuse_excluded(samples: Samples, what: str, excluded: Array) -> None:
    """Refuse a prior or cut that excludes some of the rows."""
    if excluded.any():
        raise Refusal(
            f"The {what} excludes samples that hold {100 * samples.weights @ excluded:.3g}% "
            f"of the weight (first at {samples.locate(int(excluded.argmax()))}), so the run "
            f"did not use it. {_NOT_A_REWEIGHTING}"
        )


def _in_sampled(samples: Samples, factor: Factor) -> Factor:
    return factor.renamed(formulas(samples)) if factor.names else factor


def _joint(
    samples: Samples, declared: Sequence[Factor], cuts: Sequence[Factor], stated: Mapping[str, Any]
) -> tuple[list[Factor], list[str]]:
    """The joint factors. One that cannot be evaluated is left naming all that it may involve."""
    sampled = samples.sampled
    cuts = [_in_sampled(samples, cut) for cut in cuts]
    cut_names = {name for cut in cuts for name in cut.names or ()}
    factors, notes = [], []
    for factor in (*declared, *cuts):
        names = factor.names
        if names == ():
            continue
        hidden = names is None or not set(names) <= {*sampled, *samples.run.dropped}
        if factor.log_density and not hidden:
            factors.append(factor)
        elif factor.condition and len(factor.condition.names) == 1:
            notes.append(f"The limit {factor} on a derived parameter is not counted as prior.")
        elif (
            not factor.log_density
            and cuts
            and set(names or ()) <= cut_names
            and not factors_vary(samples, declared)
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
    samples: Samples, factors: Sequence[Factor], stated: Mapping[str, Distribution]
) -> tuple[dict[str, Distribution], list[str]]:
    """The 1-D priors, without any that the chain's own prior column discredits, and those."""
    declared = dict(samples.run.prior.marginals)
    doubted = at_odds(samples, Prior(declared, tuple(factors)))
    reshaped = {f.names[0] for f in factors if f.names and len(f.names) == 1 and not f.log_density}
    changed = [n for n in stated if n not in declared or not stated[n].resembles(declared[n])]
    for name in changed:
        if name in declared and name not in {*doubted, *reshaped}:
            raise Refusal(
                f"The stated prior {name} ~ {stated[name]} contradicts the run's files, which "
                f"give {declared[name]}. {_NOT_A_REWEIGHTING}"
            )
    marginals = declared | dict(stated)
    if checkable := {name: stated[name] for name in changed if name not in reshaped}:
        remaining = at_odds(samples, Prior(declared | checkable, tuple(factors)))
        blamed = [name for name in checkable if name in remaining]
        if blamed and (len(remaining) == 1 or not doubted):
            given = ", ".join(f"{name} ~ {stated[name]}" for name in blamed)
            raise Refusal(
                f"The stated prior {given} disagrees with the chain's own prior column, so the "
                f"run used another. {_NOT_A_REWEIGHTING}"
            )
        doubted = remaining
    return {n: shape for n, shape in marginals.items() if n in stated or n not in doubted}, doubted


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


def _pressed_limits(samples: Samples) -> Iterable[str]:
    """Notes on derived parameters whose limits cut into the posterior."""
    # A limit of zero is the quantity's nature, as for a chi-squared, and cuts nothing.
    limited = {
        p.name: limits
        for p in samples.run.parameters
        if p.derived and (limits := [x for x in (p.low, p.high) if x and math.isfinite(x)])
    }
    weights = samples.subsample.weights
    for name, x in samples.subsample.unchecked(limited).items():
        if not np.isfinite(x).all():
            continue
        margin = std(x, weights) / 4
        for limit in limited[name]:
            if weights @ (np.abs(x - limit) < margin) > _PRESSING:
                yield (
                    f"The samples press against the limit of {limit:g} on the derived parameter "
                    f"{name}, which is no part of the declared prior."
                )
