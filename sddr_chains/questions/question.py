"""What every kind of question has in common."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from ..chains import Chain
from ..estimators.fit import Fit
from ..priors import Factor
from ..uncertainty import Estimate
from .models import Models
from .prior_density import DeclaredPrior, PriorSide, prior_side
from .quantities import Quantity, shortened


@dataclass(frozen=True)
class Question(ABC):
    """A base model set against an extended one, both of which one chain can speak for."""

    kind: ClassVar[Literal["point", "shelf", "region"]]

    chain: Chain
    quantities: tuple[Quantity, ...]
    models: Models

    @abstractmethod
    def ln_b01(self, fit: Fit, method: str) -> Estimate:
        """The Bayes factor, with notes on how it was measured."""

    @abstractmethod
    def ln_divisor(self, prior: PriorSide) -> Estimate:
        """The prior's side of the ratio: ln of a density at a point, or of a region's odds."""

    @property
    @abstractmethod
    def base_model(self) -> str:
        """The base model in words, such as "w = -1"."""

    @abstractmethod
    def call(self) -> tuple[str, dict[str, Any]]:
        """The name of the public call that asks this question, and its own arguments."""

    @property
    def extended_model(self) -> str:
        free = f"{', '.join(q.name for q in self.quantities)} free"
        return shortened(self.chain, ", ".join([free, *self.models.new_cuts]))

    @property
    def point(self) -> dict[str, float]:
        """The values that the base model fixes, by full name."""
        return {}

    @property
    def measured(self) -> tuple[Quantity, ...]:
        """The quantities that a report describes."""
        return self.quantities

    @property
    def labels(self) -> dict[str, str]:
        found = {q.name: self.chain.parameter(q.name).label for q in self.measured if q.is_column}
        return {name: label for name, label in found.items() if label}

    @property
    def ln_prior(self) -> float:
        """The prior's side as a report gives it."""
        return self.ln_divisor(self.prior).value

    @cached_property
    def prior(self) -> PriorSide:
        return prior_side(self.chain, self.quantities, self.models)

    def answer(self, fit: Fit, method: str) -> Estimate:
        """The Bayes factor, beside whatever it can be compared with."""
        models, found = self.models, self._beside_theory_cuts(self.ln_b01(fit, method))
        if not (base_run := models.base_run):
            return found
        as_run = all(models.base.marginals[n] == base_run.marginals.get(n) for n in models.stated)
        return base_run.compared(found, self.chain, same_priors=as_run and models.extended_is_run)

    def _beside_theory_cuts(self, found: Estimate) -> Estimate:
        """Add the value with the theory code's undeclared cuts counted as prior, if it differs."""
        chain, models, prior = self.chain, self.models, self.prior
        if not isinstance(prior, DeclaredPrior) or prior.solved:
            return found
        cuts = [
            Factor.cut("theory", cut.text)
            for cut in chain.theory_cuts
            if set(cut.names) <= set(chain.prior.marginals)
            and not set(cut.names).isdisjoint(prior.extended.marginals)
        ]
        if not cuts:
            return found
        # The cuts hold at every row, so they change the priors but neither reweighting.
        models = replace(
            models, base=models.base.times(*cuts), extended=models.extended.times(*cuts)
        )
        counted = prior_side(chain, self.quantities, models)
        change = (self.ln_divisor(prior) - self.ln_divisor(counted)).value
        if not 1e-3 < abs(change) < math.inf:
            return found
        texts = [shortened(chain, str(cut)) for cut in cuts]
        kept, options = " and ".join(texts), " ".join(f"--cut '{text}'" for text in texts)
        other = replace(found.bare(), method=f"with {kept} as prior", value=found.value + change)
        return replace(found, alternatives=(*found.alternatives, other)).noting(
            f"The theory code keeps only {kept}, which the files do not declare as a prior. The "
            f"answer uses the declared prior; counting the cut gives {other} ({options})."
        )
