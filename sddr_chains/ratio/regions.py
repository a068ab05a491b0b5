"""Hypotheses that are regions: one side of a value, or an interval."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..chains import Chain, load
from ..chains.convergence import NEAR_SHARE, judge, refuse_divergent
from ..errors import Refusal, warns_of_doubts
from ..estimators.sample import factor
from ..priors.syntax import quote
from ..result import Figure, Result
from ..types import Array
from . import report
from .induced import PriorSide, prior_side
from .integrals import Measured
from .masses import measure_mass
from .models import Models, make_models
from .quantities import Quantity, find, spelled
from .theory import counted_as_prior
from .validity import missed_by_new_prior


@warns_of_doubts
def region(
    source: Any,
    hypothesis: str,
    *,
    against: str | None = None,
    prior_odds: float = 1.0,
    new_priors: Mapping[str, Any] | None = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Result:
    """The Bayes factor of one region of a chain's prior against another.

    Each hypothesis has the run's prior, restricted to its region and normalised again. The
    Bayes factor is the posterior odds of the regions over their prior odds.

    Parameters
    ----------
    source
        A `Chain`, or anything that `load` takes.
    hypothesis
        A condition, such as ``"mnu > 0.1"`` or ``"-1.1 < w < -0.9"``. Positive ln B01 favours it.
    against
        Another condition, or "all" for the whole prior. By default, wherever `hypothesis` fails.
    prior_odds, new_priors, prior_samples, **load_options
        As for `savage_dickey`.

    Returns
    -------
    Result
        A bound if too few samples lie in one of the regions.
    """
    chain = load(source, **load_options)
    inside = _condition(chain, hypothesis)
    outside = None
    if against != "all":
        outside = _condition(
            chain, inside.in_columns.negated().text if against is None else against
        )
    conditions = [inside, *([outside] if outside else [])]
    models = make_models(chain, (), new_priors)
    prior = prior_side(chain, conditions, models, prior_samples)
    names = tuple(
        dict.fromkeys(name for condition in conditions for name in condition.in_columns.names)
    )
    quantities = [find(chain, quote(name)) for name in names]
    notes = judge(chain.rows, chain.columns(names))
    ratio, _ = factor(chain, models.denominator)
    missed = math.hypot(
        missed_by_new_prior(chain, models),
        *(
            missed_by_new_prior(chain, models, within)
            for condition in conditions
            if models.denominator
            and measure_mass(chain, ratio * (within := condition.values(chain))).measured
        ),
    )
    figure, ln_prior = region_figure(chain, models, prior, inside, outside, missed, "region")

    def ln_odds(side: PriorSide) -> float:
        masses = [side.ln_mass(condition, base=False).value for condition in conditions]
        return masses[0] - sum(masses[1:])

    with_cut, cut_notes = counted_as_prior(chain, conditions, models, prior, figure, ln_odds)
    other = "the whole prior" if outside is None else spelled(chain, outside)
    share = chain.weights @ (ratio * inside.values(chain))
    finding = f"The alternative is {other}. The hypothesis holds {share:.3g} of the posterior."
    return report.conclude(
        chain,
        quantities,
        models,
        prior,
        figure,
        remarks=[*notes, finding, *cut_notes],
        alternatives=with_cut,
        point={},
        hypothesis=spelled(chain, inside),
        ln_prior=ln_prior,
        prior_odds=prior_odds,
        provenance=report.provenance(
            "region",
            chain,
            hypothesis=hypothesis,
            against=against,
            prior_odds=prior_odds,
            new_priors=new_priors,
            prior_samples=prior_samples,
        ),
    )


def region_figure(
    chain: Chain,
    models: Models,
    prior: PriorSide,
    inside: Quantity,
    outside: Quantity | None,
    missed: float,
    method: str,
) -> tuple[Figure, float]:
    """ln B of the base model `inside` against the extended one `outside`, and ln prior odds.

    `missed` is the share of an evidence that the samples may not account for.
    """
    odds = _prior_mass(prior, inside, base=True)
    (above, ln_above), (below, ln_below) = (
        factor(chain, models.numerator),
        factor(chain, models.denominator),
    )
    within: Array = np.ones(len(chain))
    if outside:
        odds, within = odds.less(_prior_mass(prior, outside, base=False)), outside.values(chain)
    top, bottom = (
        measure_mass(chain, above * inside.values(chain)),
        measure_mass(chain, below * within),
    )
    if chain.run.divergent is not None:
        for condition in filter(None, (inside, outside)):
            refuse_divergent(chain.rows, _in_or_beside(chain, condition))
    shift = ln_above - ln_below - odds.value
    errors = odds.error, missed, chain.rows.selection.stuck_share
    if top.measured and bottom.measured:
        error = math.hypot(chain.bootstrap.error(top.influence - bottom.influence), *errors)
        return Figure(method, top.ln_value - bottom.ln_value + shift, error), odds.value
    if not (top.measured or bottom.measured):
        raise Refusal(
            "Too few samples lie in either region. Widen them, or run the sampler longer."
        )
    sparse, full, sign, ratio = (
        (bottom, top, -1, below) if top.measured else (top, bottom, 1, above)
    )
    columns = chain.columns(inside.in_columns.names).values()
    n_eff = min(map(chain.bootstrap.n_eff, columns)) / (chain.weights @ ratio**2)
    centre, spread = sparse.ln_limit(n_eff, unseen=missed)
    error = math.hypot(spread, full.error, *errors)
    value = sign * (centre - full.ln_value) + shift
    return Figure(method, value, error, "upper" if sign > 0 else "lower"), odds.value


def _in_or_beside(chain: Chain, condition: Quantity) -> Array:
    """The rows in a region or, if they are few, those at the extremes, where it may lie."""
    inside = condition.values(chain)
    if inside.mean() >= NEAR_SHARE:
        return inside
    for x in chain.columns(condition.in_columns.names).values():
        low, high = np.quantile(x, [NEAR_SHARE, 1 - NEAR_SHARE])
        inside = inside | (x <= low) | (x >= high)
    return inside


def _prior_mass(prior: PriorSide, condition: Quantity, *, base: bool) -> Measured:
    mass = prior.ln_mass(condition, base=base)
    if mass.value == -math.inf:
        raise Refusal(
            f"The region {condition.name} holds too little of the prior to measure, if any. Give "
            "one that divides the prior; for a single value, use the ratio at a point."
        )
    return mass


def _condition(chain: Chain, text: str) -> Quantity:
    condition = find(chain, text)
    if not condition.in_columns.is_condition:
        raise Refusal(f"{text!r} is not a condition, such as 'mnu > 0.1' or '-1.1 < w < -0.9'.")
    name, *others = condition.in_columns.names
    if not others and (p := chain.parameter(name)).periodic and math.isfinite(p.high - p.low):
        turns = np.arange(-1, 2)[:, None] + (np.arange(1000) + 0.5) / 1000
        before, own, after = condition.in_columns.evaluate({name: p.low + turns * (p.high - p.low)})
        if any(x.any() and not x.all() and np.any(x != own) for x in (before, after)):
            raise Refusal(
                f"{text!r} has a border outside [{p.low:g}, {p.high:g}], where the periodic {name} "
                "lies. Write it within that range, joining its two ends with 'or'."
            )
    return condition
