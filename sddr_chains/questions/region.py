"""Hypotheses that are regions: one side of a value, or an interval."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.convergence import NEAR_SHARE, check_convergence, refuse_divergent
from ..common.arrays import Array
from ..common.errors import Refusal
from ..common.options import TestOptions
from ..density.counting import ln_ratio, ln_share, upper_limit
from ..estimators.fit import Fit
from ..expressions.syntax import quote
from ..uncertainty import Estimate
from .models import make_models
from .prior_density import PriorSide
from .quantities import Quantity, find, shortened
from .question import Question
from .reweighting_checks import missed_by_new_prior


@dataclass(frozen=True)
class RegionQuestion(Question):
    """The posterior odds of two regions over their prior odds.

    The quantities are the regions' conditions. Without a second, that region is the whole prior.
    """

    kind = "region"

    def ln_b01(self, fit: Fit, method: str) -> Estimate:
        chain, models = self.chain, self.models
        doubts = check_convergence(chain, chain.columns(q.name for q in self.measured))
        regions = [condition.values(chain) for condition in self.quantities]
        filled = [
            inside for inside in regions if not ln_share(chain, models.denominator, inside).bound
        ]
        missed = math.hypot(*(missed_by_new_prior(chain, models, x) for x in (None, *filled)))
        share = chain.weights @ (models.denominator.at_rows(chain)[0] * regions[0])
        finding = f"The hypothesis holds {share:.3g} of the posterior."
        return self.count(missed).noting(*doubts, finding)

    def count(self, missed: float) -> Estimate:
        """ln B01, given the share of an evidence that the samples may not account for."""
        chain, (inside, *outside) = self.chain, self.quantities
        above, below = self.models.numerator, self.models.denominator
        odds = self.ln_divisor(self.prior).widened(missed, chain.stuck_share)
        for condition in self.quantities:
            refuse_divergent(chain, np.where(_in_or_beside(chain, condition), 0.0, 1.0))
        top = ln_share(chain, above, inside.values(chain))
        bottom = ln_share(chain, below, *(condition.values(chain) for condition in outside))
        if top.bound and bottom.bound:
            raise Refusal("Too few samples lie in either region. Widen them, or sample for longer.")
        if top.bound or bottom.bound:
            n_eff = min(map(chain.bootstrap.n_eff, chain.columns(inside.in_columns.names).values()))
            if top.bound:
                found = upper_limit(chain, above, top, n_eff, missed) - bottom
            else:
                found = replace(
                    top - upper_limit(chain, below, bottom, n_eff, missed), bound="lower"
                )
        else:
            found = ln_ratio(chain, top, bottom)
        return replace(found - odds, method=self.kind)

    def ln_divisor(self, prior: PriorSide) -> Estimate:
        masses = [prior.ln_mass(c, base=c is self.quantities[0]) for c in self.quantities]
        for condition, mass in zip(self.quantities, masses, strict=True):
            if mass.value == -math.inf and prior is self.prior:
                raise Refusal(
                    f"The region {condition.name} holds too little of the prior to measure, if "
                    "any. Give one that divides the prior, or test a single value as a point."
                )
        return masses[0] - masses[1] if len(masses) > 1 else masses[0]

    @property
    def measured(self) -> tuple[Quantity, ...]:
        names = (name for condition in self.quantities for name in condition.in_columns.names)
        return tuple(find(self.chain, quote(name)) for name in dict.fromkeys(names))

    @property
    def base_model(self) -> str:
        return shortened(self.chain, self.quantities[0].name)

    @property
    def extended_model(self) -> str:
        others = self.quantities[1:]
        return shortened(self.chain, others[0].name) if others else "the whole prior"

    def call(self) -> tuple[str, dict[str, Any]]:
        options = self.models.options
        return "region", {"hypothesis": options["region"], "against": options.get("against")}


def region_question(chain: Chain, options: TestOptions) -> RegionQuestion:
    conditions, against = [_condition(chain, str(options["region"]))], options.get("against")
    if against != "all":
        conditions.append(_condition(chain, against or conditions[0].in_columns.negated().text))
    return RegionQuestion(
        chain, tuple(conditions), make_models(chain, conditions, np.zeros(0), options)
    )


def _in_or_beside(chain: Chain, condition: Quantity) -> Array:
    """The rows in a region or, if they are few, those at the extremes, where it may lie."""
    inside = condition.values(chain)
    if inside.mean() >= NEAR_SHARE:
        return inside
    for x in chain.columns(condition.in_columns.names).values():
        low, high = np.quantile(x, [NEAR_SHARE, 1 - NEAR_SHARE])
        inside = inside | (x <= low) | (x >= high)
    return inside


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
