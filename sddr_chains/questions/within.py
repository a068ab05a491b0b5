"""Two sub-models of one run: each is set against the run, and the answers are subtracted."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..chains import Chain
from ..chains.target import Reweighting
from ..common.errors import Refusal
from ..estimators.fit import Fit
from ..uncertainty import Estimate
from .point import PointQuestion
from .prior_density import DeclaredPrior, PriorSide
from .quantities import Quantity, shortened


@dataclass(frozen=True)
class WithinQuestion(PointQuestion):
    """A point test whose extended model fixes some of the quantities too."""

    within: tuple[tuple[Quantity, float], ...]

    def ln_b01(self, fit: Fit, method: str) -> Estimate:
        base, extended = (sub_model.ln_b01(fit, method) for sub_model in (self.base, self.extended))
        if base.bound and base.bound == extended.bound:
            fixed = self.extended.base_model
            raise Refusal(
                f"The chain gives only a limit for either {self.base_model} or {fixed}, so it "
                f"cannot compare them. Run the sampler with {fixed}."
            )
        others = {other.method: other for other in extended.alternatives}
        alternatives = tuple(
            _difference(self.chain, own, other)
            for own in base.alternatives
            if (other := others.get(own.method)) and not (own.bound and other.bound)
        )
        found = _difference(self.chain, base, extended)
        return replace(found, alternatives=alternatives).noting(*base.notes, *extended.notes)

    def ln_extended_over_run(self, fit: Fit) -> Estimate:
        if (found := self.extended.ln_b01(fit, "auto")).bound:
            raise Refusal(f"The chain gives only a limit for {self.extended.base_model}.")
        return found.bare()

    def ln_divisor(self, prior: PriorSide) -> Estimate:
        return super().ln_divisor(prior) - self.extended.ln_divisor(self._conditioned(prior))

    @property
    def ln_prior(self) -> float:
        return super().ln_prior - self.extended.ln_divisor(self._conditioned(self.prior)).value

    def require_drawable(self) -> None:
        raise Refusal(
            "A test with --within (Python: within=) is a ratio of two posterior densities, so it "
            "has no figure of a posterior and a prior. Draw each sub-model's own test."
        )

    @property
    def extended_model(self) -> str:
        free = ", ".join(q.name for q in self.quantities if q not in self.extended.quantities)
        words = [f"{free} free"] * bool(free) + [self.extended.base_model, *self.models.new_cuts]
        return shortened(self.chain, ", ".join(words))

    def _conditioned(self, prior: PriorSide) -> PriorSide:
        """The prior's side for the slice on which the extended model lies."""
        if not isinstance(prior, DeclaredPrior):
            return prior
        return replace(prior, quantities=self.extended.quantities, base=prior.extended, solved=None)

    @cached_property
    def base(self) -> PointQuestion:
        """The base model against the run."""
        models = replace(self.models, extended=self.chain.prior, denominator=Reweighting())
        return PointQuestion(self.chain, self.quantities, models, self.values)

    @cached_property
    def extended(self) -> PointQuestion:
        """The extended model against the run."""
        own, (quantities, values) = self.models, zip(*self.within, strict=True)
        models = replace(
            self.base.models, base=own.extended, numerator=own.denominator, stated=(), solved=None
        )
        return PointQuestion(self.chain, quantities, models, np.array(values))


def _difference(chain: Chain, first: Estimate, second: Estimate) -> Estimate:
    """The first less the second, unless they are bounds of one kind."""
    method = first.method if first.method == second.method else "blend"
    found = replace(first.bare() - second, method=method)
    if first.bound or second.bound:
        return replace(found, bound=first.bound or (-second).bound)
    if first.influence is None or second.influence is None:
        return found
    # The noise of the rows is shared. What is left of each error counts as independent.
    left = sum(
        max(x.error**2 - chain.bootstrap.error(x.influence) ** 2, 0) for x in (first, second)
    )
    shared = chain.bootstrap.error(first.influence - second.influence)
    return replace(found, error=math.sqrt(left + shared**2))
