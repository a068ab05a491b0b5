"""What a point test asks of the estimators: its axes, their edges and any reweighting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..chains import Chain
from ..chains.prior_check import refuse_excluded
from ..chains.target import Axis, Reweighting, Target
from ..common.arrays import Array
from ..common.errors import Refusal
from ..expressions import Expression
from ..expressions.conditions import breaks, steps
from ..priors import Factor, Prior
from ..priors.distributions import LogUniform
from ..priors.integrals import draws
from ..priors.roots import interval
from .prior_density import PriorSide
from .quantities import Quantity

_GAP = 0.05  # The last draw of a prior may stop so many standard deviations short of its edge.


def make_target(
    chain: Chain,
    quantities: Sequence[Quantity],
    point: Array,
    prior: PriorSide,
    numerator: Reweighting,
) -> Target:
    run = chain.prior.times(*(Factor.cut("theory", cut.text) for cut in chain.theory_cuts))
    axes = {
        q.name: _axis(chain, q, value, run, prior, numerator)
        for q, value in zip(quantities, point, strict=True)
    }
    cuts = [f.condition for f in run.factors if f.condition and {*f.condition.names} <= {*axes}]
    sides = _sides_of_steps(chain, run, dict(zip(axes, point, strict=True)), cuts)
    crossed = [side for side in sides if breaks(side, chain.columns(side.names)).any()]
    within = numerator.above.times(*(Factor.cut("side", side.text) for side in crossed))
    numerator = replace(numerator, above=within)
    cuts += sides
    for cut in [cut for cut in cuts if len(cut.names) == 1 and cut.names[0] in run.marginals]:
        if limits := interval(cut, run.marginals[name := cut.names[0]]):
            low, high = max(axes[name].low, limits[0]), min(axes[name].high, limits[1])
            axes[name] = replace(axes[name], low=low, high=high)
    return Target(tuple(axes.values()), tuple(dict.fromkeys(cuts)), numerator)


def _sides_of_steps(
    chain: Chain, run: Prior, point: Mapping[str, float], known: Sequence[Expression]
) -> list[Expression]:
    """For each other jump of the prior, the point's side of it: no fit may smooth across one."""
    tested = [name for name in point if name in run.marginals]
    formulas = [f.formula for f in run.factors if f.formula and f.condition not in known]
    sides = []
    for step in dict.fromkeys(step for formula in formulas for step in steps(formula, tested)):
        if step in known or _is_everywhere_the_same(step, run):
            continue
        columns = chain.columns(step.names)
        # A point on the border counts as lying towards the samples.
        at = {n: point[n] + 1e-9 * (chain.weights @ x - point[n]) for n, x in columns.items()}
        sides.append(side := step if step.evaluate(at) else step.negated())
        if not side.evaluate(columns).any():
            raise Refusal(
                f"The test point lies outside the run's prior, or past a step in it that no sample "
                f"crosses ({'; '.join(run.block(step.names)[1].lines())}). Test a point inside."
            )
    return sides


def _is_everywhere_the_same(step: Expression, run: Prior) -> bool:
    columns, _ = draws(Prior({name: run.marginals[name] for name in step.names}))
    return len(np.unique(step.evaluate(columns))) == 1


def _axis(
    chain: Chain,
    quantity: Quantity,
    value: float,
    run: Prior,
    prior: PriorSide,
    numerator: Reweighting,
) -> Axis:
    x, low, high = quantity.values(chain), -math.inf, math.inf
    if not np.ptp(x):
        raise Refusal(f"{quantity.name} is {x[0]:g} in every row. Test what the run varied.")
    if not quantity.is_parameter or quantity.name not in run.marginals:
        known = [f for f in run.factors if set(f.names or ()) <= set(run.marginals)]
        low, high = prior.limits(quantity, replace(run, factors=tuple(known)))
        weighted = x[numerator.at_rows(chain)[0] > 0]
        low, high = min(low, weighted.min()), max(high, weighted.max())
        if not low <= value <= high and np.abs([low - value, high - value]).min() < _GAP * x.std():
            low, high = min(low, value), max(high, value)
    axis = Axis(quantity.name, quantity.in_columns, quantity.formula, low, high)
    if not quantity.is_column:
        return axis
    parameter, shape = chain.parameter(quantity.name), run.marginals.get(quantity.name)
    if shape:
        low, high = shape.low, shape.high
        if not parameter.periodic:
            refuse_excluded(chain, f"prior {quantity.name} ~ {shape}", shape.excludes(x))
    else:  # The limits that the run enforced are exact, where they are the ones that bind.
        low = parameter.low if low < parameter.low + _GAP * x.std() else low
        high = parameter.high if high > parameter.high - _GAP * x.std() else high
    logarithmic = isinstance(shape, LogUniform)
    return replace(axis, low=low, high=high, periodic=parameter.periodic, logarithmic=logarithmic)
