"""The range that the tested quantities can occupy, as the estimators need to know it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..chains import Chain
from ..chains.prior_check import refuse_excluded
from ..errors import Refusal
from ..estimators import Axis, Question, Reweighting
from ..estimators.sample import factor
from ..priors import Expression, Factor, Prior
from ..priors.cuts import breaks, interval, outside
from ..priors.distributions import LogUniform
from ..priors.steps import steps
from ..types import Array, Columns
from .induced import PriorSide
from .integrals import draws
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
    cuts = [f.condition for f in run.factors if f.condition and {*f.condition.names} <= {*axes}]
    sides = _sides_of_steps(chain, run, dict(zip(axes, point, strict=True)), cuts)
    if crossed := tuple(side for side in sides if breaks(side, chain.columns(side.names)).any()):
        names = [name for part in (numerator, *crossed) if part for name in part.names]
        numerator = Reweighting(tuple(dict.fromkeys(names)), _Within(crossed, numerator))
    cuts += sides
    for cut in [cut for cut in cuts if len(cut.names) == 1 and cut.names[0] in run.marginals]:
        if limits := interval(cut, run.marginals[name := cut.names[0]]):
            low, high = max(axes[name].low, limits[0]), min(axes[name].high, limits[1])
            axes[name] = replace(axes[name], low=low, high=high)
    return Question(tuple(axes.values()), tuple(dict.fromkeys(cuts)), numerator)


def _sides_of_steps(
    chain: Chain, run: Prior, point: Mapping[str, float], known: Sequence[Expression]
) -> list[Expression]:
    """For each other jump of the prior, the point's side of it: no fit may smooth across one."""
    tested = [name for name in point if name in run.marginals]
    formulas = [f.log_density for f in run.factors if f.log_density and f.condition not in known]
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


@dataclass(frozen=True)
class _Within:
    """A reweighting that also leaves out whatever breaks some conditions."""

    conditions: tuple[Expression, ...]
    other: Reweighting | None

    def __call__(self, columns: Columns) -> Array:
        kept = np.all([condition.evaluate(columns) for condition in self.conditions], axis=0)
        return np.where(kept, self.other.log(columns) if self.other else 0.0, -np.inf)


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
