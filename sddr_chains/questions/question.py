"""What every kind of question has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, ClassVar, Literal

import numpy as np

from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import TestOptions
from ..estimators.fit import Fit, fit_of
from ..priors import Factor, Prior
from ..priors.integrals import ln_integral
from ..uncertainty import Estimate
from ..uncertainty.estimate import ln_sum
from .base_run import BaseRun
from .evidence import ln_evidence_ratio
from .models import Models, make_models, require_known
from .prior_density import DeclaredPrior, PriorSide, prior_side
from .quantities import Quantity, shortened
from .reweighting_checks import missed_by_new_prior
from .two_runs import TWO_RUNS, joined, unchecked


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

    def estimate(self, fit: Fit, method: str) -> Estimate:
        """The Bayes factor from all that is given: every mode, and the base model's run."""
        found = self._over_modes(fit, method)
        if base_run := self.models.base_run:
            return self._with_base_run(found, base_run, fit, method).noting(*base_run.notes)
        return found

    def answer(self, fit: Fit, method: str) -> Estimate:
        """That, beside whatever it can be compared with."""
        return self._beside_theory_cuts(self.estimate(fit, method))

    def ln_extended_over_run(self, fit: Fit) -> Estimate:
        """The extended model's ln Z less the run's."""
        return _ln_change_of_evidence(self.chain, self.models)

    def _over_modes(self, fit: Fit, method: str) -> Estimate:
        """`ln_b01` or, where chains sit in separate modes, its mean over their evidences."""
        if fit.modes and self.kind == "point" and self.models.extended_is_run:
            with suppress(Refusal):  # The whole chain then answers for any weights, or refuses.
                shares = fit.ln_mode_shares
                own = [replace(self, chain=mode.chain).ln_b01(mode, method) for mode in fit.modes]
                return ln_sum([*map(add, own, shares)]).noting(*fit.ln_integral.notes)
        return self.ln_b01(fit, method)

    def _with_base_run(self, ratio: Estimate, base: BaseRun, fit: Fit, method: str) -> Estimate:
        """Check the Savage-Dickey ratio against the two runs' ln Z, and join them."""
        runs = base.chain, self.chain
        default = ratio if method == "auto" else self._over_modes(fit, "auto")
        try:
            if default.bound:
                self._require_same_parameters(base.chain)
            changes = self._ln_base_over_run(base), self.ln_extended_over_run(fit)
            ln_z = ln_evidence_ratio(fit_of(base.chain, self.models.options.get("rng")), fit)
        except Refusal as cause:
            return ratio.noting(f"Only the base run's priors are used. {cause}", unchecked(*runs))
        both = joined(default, (ln_z[0] + changes[0], ln_z[1] + changes[1]), runs, self.base_model)
        if method == "auto":
            return both
        others = (other for other in both.alternatives if other.method == TWO_RUNS)
        return replace(ratio, alternatives=(*ratio.alternatives, *others))

    def _require_same_parameters(self, base: Chain) -> None:
        """A bound cannot show that the base run is of this test's model, so its parameters must."""
        absent = len(set(self.chain.sampled) - set(base.sampled))
        extra = len(set(base.sampled) - set(self.chain.sampled))
        if extra or (self.kind == "point" and absent != len(self.quantities)):
            raise Refusal(
                "The runs differ in more parameters than those tested. `sddr compare` (Python: "
                "compare) gives the Bayes factor between them as they are."
            )

    def _ln_base_over_run(self, base: BaseRun) -> Estimate:
        """The base model's ln Z less that of its own run, which may have had other priors."""
        data, as_run = self.models.options.get("add_data"), self.chain.prior.marginals
        if not (data is None or isinstance(data, Mapping) or callable(data)):
            raise Refusal("An array of ln L says nothing of its rows. Give a function.")
        changed = self.models.base.without(Prior({**as_run, **base.marginals})).marginals
        options: TestOptions = {"new_priors": changed, "add_data": data}
        return _ln_change_of_evidence(base.chain, make_models(base.chain, (), np.zeros(0), options))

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


def _ln_change_of_evidence(chain: Chain, models: Models) -> Estimate:
    """What the extended model's new priors, cuts and data add to the run's ln Z."""
    if not models.denominator:
        return Estimate(0.0)
    changed = models.denominator.of_priors.names
    old, new = (prior.block(changed)[1] for prior in (chain.prior, models.extended))
    require_known(chain, new, new.names)
    ratio, ln_mean = models.denominator.at_rows(chain)
    error = math.hypot(chain.bootstrap.error(ratio), missed_by_new_prior(chain, models))
    return Estimate(ln_mean, error) + ln_integral(old) - ln_integral(new)
