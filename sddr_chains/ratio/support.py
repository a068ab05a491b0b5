"""The range that the tested quantities can occupy, as the estimators need to know it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..chains import Chain
from ..chains.prior_check import refuse_excluded
from ..errors import Refusal
from ..estimators import Axis, Question, Reweighting
from ..estimators.sample import factor
from ..priors import Expression, Factor, Prior
from ..priors.cuts import interval, outside
from ..priors.distributions import LogUniform
from ..types import Array
from .induced import PriorSide
from .quantities import Quantity
from .theory import theory_cuts

_GAP = 0.05  # posterior standard deviations between a true edge and the last draw that finds it


def make_question(
    chain: Chain,
    quantities: Sequence[Quantity],
    point: Array,
    prior: PriorSide,
    numerator: Reweighting | None,
) -> Question:
    theory = tuple(Factor.cut("theory", cut.text) for cut in theory_cuts(chain))
    run = Prior(chain.prior.marginals, (*chain.prior.factors, *theory))
    axes = {
        q.name: _axis(chain, q, value, run, prior, numerator)
        for q, value in zip(quantities, point, strict=True)
    }
    cuts = []
    for joint in run.factors:
        if not (joint.log_density and set(joint.names or ()) <= set(axes)):
            continue
        if joint.condition:
            cuts.append(joint.condition)
        elif any(word in joint.log_density.text for word in ("inf", "log(", "<", ">")):
            cuts.append(Expression.parse(f"({joint.log_density}) > -1e9"))
    for cut in [cut for cut in cuts if len(cut.names) == 1 and cut.names[0] in run.marginals]:
        if limits := interval(cut, run.marginals[name := cut.names[0]]):
            low, high = max(axes[name].low, limits[0]), min(axes[name].high, limits[1])
            axes[name] = replace(axes[name], low=low, high=high)
    return Question(tuple(axes.values()), tuple(dict.fromkeys(cuts)), numerator)


def _axis(
    chain: Chain,
    quantity: Quantity,
    value: float,
    run: Prior,
    prior: PriorSide,
    numerator: Reweighting | None,
) -> Axis:
    x, low, high = quantity.values(chain), -math.inf, math.inf
    if not np.ptp(x):
        raise Refusal(f"{quantity.name} is {x[0]:g} in every row. Test what the run varied.")
    if not quantity.is_parameter or quantity.name not in run.marginals:
        known = [f for f in run.factors if set(f.names or ()) <= set(run.marginals)]
        low, high = prior.limits(quantity, replace(run, factors=tuple(known)))
        weighted = x[factor(chain, numerator)[0] > 0]
        low, high = min(low, weighted.min()), max(high, weighted.max())
        if not low <= value <= high and np.abs([low - value, high - value]).min() < _GAP * x.std():
            low, high = min(low, value), max(high, value)
    if not quantity.is_column:
        return Axis(quantity.name, low, high, expression=quantity.in_columns)
    parameter, shape = chain.parameter(quantity.name), run.marginals.get(quantity.name)
    if shape:
        low, high = shape.low, shape.high
        if not parameter.periodic:
            what = f"prior {quantity.name} ~ {shape}"
            refuse_excluded(chain.rows, what, outside(shape, x), np.arange(len(x)))
    if not shape:  # limits that the run enforced are exact, where they are the ones that bind
        low = parameter.low if low < parameter.low + _GAP * x.std() else low
        high = parameter.high if high > parameter.high - _GAP * x.std() else high
    return Axis(quantity.name, low, high, parameter.periodic, isinstance(shape, LogUniform))
