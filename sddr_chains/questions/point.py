"""A base model that fixes some quantities: the Savage-Dickey ratio itself."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..chains.target import Target
from ..common.arrays import Array, covariance, quantile, std
from ..common.errors import Refusal
from ..estimators.fit import Fit
from ..priors.distributions import number
from ..uncertainty import Estimate
from .dormant import allowing_for_dormant
from .prior_density import DeclaredPrior, PriorSide
from .quantities import shortened
from .question import Question
from .reweighting_checks import (
    BASE_PRIOR,
    NEW_PRIOR,
    checked_factor,
    missed_by_new_prior,
    missed_share,
    near_slice,
    widened_names,
)
from .target import make_target

_NUDGE = 1e-8  # A point on a strict cut is moved inside by so many posterior standard deviations.
_SHARP = 1e-3  # A prior that changes over so few of them has no usable density.


@dataclass(frozen=True)
class PointQuestion(Question):
    """The posterior density at a point, over the prior density there."""

    kind = "point"
    values: Array

    def ln_b01(self, fit: Fit, method: str) -> Estimate:
        divisor = self.divisor.widened(
            missed_by_new_prior(self.chain, self.models), self._missed_by_base()
        )
        density = fit.density(self.target, self.inner, self.models.denominator, method)
        if density.value == -math.inf:
            raise Refusal(
                f"The added data rule out {self.base_model}, so there is nothing to test."
            )
        tested = self.target.values(self.chain)
        root = np.linalg.cholesky(covariance(tested, self.chain.weights))
        offsets = np.linalg.solve(root, (tested - self.inner).T)
        distance = np.linalg.norm(offsets, axis=0)
        pairs = zip(self.values, self.target.axes, strict=True)
        at_zero = all(value in (0, axis.low, axis.high) for value, axis in pairs)
        found = density - divisor
        return allowing_for_dormant(self.chain, found, tested, distance, at_zero=at_zero)

    def answer(self, fit: Fit, method: str) -> Estimate:
        return super().answer(fit, method).noting(*self._implied_base_prior())

    def ln_divisor(self, prior: PriorSide) -> Estimate:
        return prior.ln_divisor(self.target, self.inner)

    @property
    def ln_prior(self) -> float:
        return self.prior.ln_density(self.target, self.inner)

    @property
    def point(self) -> dict[str, float]:
        return {q.name: float(x) for q, x in zip(self.quantities, self.values, strict=True)}

    @property
    def base_model(self) -> str:
        return shortened(self.chain, ", ".join(f"{n} = {number(x)}" for n, x in self.point.items()))

    def call(self) -> tuple[str, dict[str, Any]]:
        return "savage_dickey", {"point": self.point}

    def require_drawable(self) -> None:
        """Refuse unless the answer is the ratio of two heights, as a figure shows it."""
        if self.ln_prior == -math.inf:
            raise Refusal(
                f"The extended model's prior excludes {self.base_model}, so there are no heights "
                "to draw there. Draw the test under the run's own prior."
            )

    @cached_property
    def target(self) -> Target:
        return make_target(
            self.chain, self.quantities, self.values, self.prior, self.models.numerator
        )

    @cached_property
    def inner(self) -> Array:
        """The point as the estimators take it: within one period, and just inside a strict cut."""
        point = np.array(
            [
                axis.low + (x - axis.low) % (axis.high - axis.low) if axis.periodic else x
                for axis, x in zip(self.target.axes, self.values, strict=True)
            ]
        )
        if self._allows(point):
            return point
        if self._allows(nudged := point + _NUDGE * self._inward(point)):
            return nudged
        raise self._outside(point)

    @cached_property
    def divisor(self) -> Estimate:
        divisor = self.ln_divisor(self.prior)
        if not isinstance(self.prior, DeclaredPrior):
            return divisor
        logarithmic = [axis.logarithmic for axis in self.target.axes]
        for rough in (True, False):
            step = self._inward(self.inner, robust=not rough)
            step /= np.abs(step[logarithmic] / self.inner[logarithmic]).max(initial=1)
            beside = self.prior.ln_divisor(self.target, self.inner + _SHARP * step, rough=rough)
            change = divisor - beside
            if abs(change.value) < 0.05 + 2 * min(change.error, 0.1):
                return divisor
        raise Refusal(
            f"The prior density at {self.base_model} vanishes or is singular, or nearly so, and "
            "the ratio is undefined. Test a region about the point, or parameters whose prior "
            "density is finite there."
        )

    def _missed_by_base(self) -> float:
        chain, base = self.chain, self.models.base
        model = BASE_PRIOR if self.models.stated else NEW_PRIOR
        ratio = checked_factor(chain, self.models.numerator, model)
        if not (names := widened_names(chain.prior, base)):
            return 0.0
        offsets = self.target.values(chain) - self.inner
        names += [name for name in self.models.stated if name not in names]
        return missed_share(
            chain, base, *near_slice(chain, offsets, ratio, chain.columns(names)), model
        )

    def _inward(self, point: Array, *, robust: bool = False) -> Array:
        """A step of about one standard deviation towards the posterior's mean."""
        x = self.target.values(self.chain)
        mean, sd = self.chain.weights @ x, std(x, self.chain.weights)
        if robust:  # This is slower, but the long tails of a ratio do not mislead it.
            low, high = np.array([quantile(c, [0.16, 0.84], self.chain.weights) for c in x.T]).T
            sd = np.where(high > low, np.minimum(sd, (high - low) / 2), sd)
        return (mean - point) / (np.linalg.norm((mean - point) / sd) or 1)

    def _allows(self, point: Array) -> bool:
        axes = self.target.axes
        at = dict(zip(self.target.names, point[:, None], strict=True))
        return (
            all(axis.low <= x <= axis.high for axis, x in zip(axes, point, strict=True))
            and all(cut.evaluate(at).all() for cut in self.target.cuts)
            and self.prior.ln_divisor(self.target, point).value > -math.inf
        )

    def _outside(self, point: Array) -> Refusal:
        at, base = dict(zip(self.target.names, point[:, None], strict=True)), self.base_model
        for cut in self.chain.theory_cuts:
            if set(cut.names) <= set(at) and not cut.evaluate(at).all():
                return Refusal(
                    f"The theory code rejects {base}: it keeps only {cut}, which acts "
                    "as part of the prior. Test a point inside that."
                )
        if not isinstance(self.prior, DeclaredPrior):
            return Refusal(
                f"Too few prior samples lie near {base} to measure the prior there. "
                "Test a point inside the prior, or give more prior samples."
            )
        names = [name for quantity in self.quantities for name in quantity.parameters]
        lines = self.chain.prior.block(names)[1].lines()
        new = [line for line in self.prior.base.block(names)[1].lines() if line not in lines]
        also = f" or the new prior ({'; '.join(new)})" if new else ""
        return Refusal(
            f"The test point {base} lies outside the run's prior ({'; '.join(lines)})"
            f"{also}, or where its density vanishes. The base model must lie inside the prior. For "
            "an amplitude that is sampled in its logarithm, test NAME=-inf."
        )

    def _implied_base_prior(self) -> Iterator[str]:
        """The base model's prior, wherever it is not simply the run's on the other parameters."""
        prior, models = self.prior, self.models
        if models.solved:
            yield f"The base model computes {models.solved} from {self.base_model}."
            return
        conditioned = (
            f"The base model's prior is the extended model's, conditioned on {self.base_model}"
        )
        if not isinstance(prior, DeclaredPrior):
            yield f"{conditioned}. The error includes that of the prior samples."
            yield from (f"Prior samples: {note}" for note in prior.chain.notes)
            return
        tested = [name for quantity in self.quantities for name in quantity.parameters]
        free = [n for n in prior.base.block(tested)[0] if n not in self.point]
        if len(free) <= sum(not q.is_parameter for q in self.quantities):
            return
        if not set(free).isdisjoint(models.stated):
            conditioned = f"The base model's stated priors are conditioned on {self.base_model}"
        columns, weights = prior.base_draws(self.inner)
        spans = [
            "{} from {:.3g} to {:.3g}".format(
                name, *quantile(columns[name], [0.025, 0.975], weights)
            )
            for name in free
            if len(columns.get(name, ()))
        ]
        central = f": its central 95% has {', '.join(spans)}" if spans else ""
        yield f"{conditioned}{central}. For another, give --base-prior (Python: base_priors=)."
