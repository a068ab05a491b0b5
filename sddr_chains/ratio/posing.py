"""A test at a point, stated as a question to the estimators."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..chains import Chain
from ..errors import Refusal
from ..estimators import Estimate, Question, Reweighting, fit
from ..result import Figure
from ..types import Array
from ..weighted import quantile, spread
from .base_run import BaseRun, read_base_run
from .induced import Declared, PriorSide, prior_side
from .integrals import Measured
from .models import Models, ln_constant, make_models
from .quantities import Quantity, hypothesis, labels, read_point
from .support import make_question
from .theory import theory_cuts
from .validity import (
    BASE_PRIOR,
    NEW_PRIOR,
    checked_factor,
    missed_by_new_prior,
    missed_share,
    near_slice,
    reaching_beyond,
)

_NUDGE = 1e-8  # posterior standard deviations, to bring a point on a strict cut inside it
_SHARP = 1e-3  # a prior that changes over so few of them has no usable density


@dataclass(frozen=True)
class Test:
    """Everything that a Savage-Dickey ratio needs but the estimator. Make one with `pose`."""

    __test__ = False  # not for pytest to collect

    chain: Chain
    quantities: tuple[Quantity, ...]
    point: Array
    question: Question
    models: Models
    prior: PriorSide
    base_run: BaseRun | None = None

    @property
    def denominator(self) -> Reweighting | None:
        return self.models.denominator

    @property
    def labels(self) -> dict[str, str]:
        return labels(self.chain, self.quantities)

    @property
    def hypothesis(self) -> str:
        return hypothesis(self.chain, self.quantities, self.point)

    def ln_prior(self, points: Array) -> Array:
        """What the question's ln density at (n, d) points is compared with; good for drawing."""
        points = np.atleast_2d(np.asarray(points, float))
        prior = self.prior
        if isinstance(prior, Declared) and set(prior.base.marginals) == set(self.question.names):
            at = dict(zip(self.question.names, np.vstack([self.inner, points]).T, strict=True))
            values = prior.base.log(at)
            return values[1:] - values[0] + self.divisor.value
        return np.array([prior.ln_divisor(self.question, x, rough=True).value for x in points])

    def with_new_priors(self, new_priors: Mapping[str, Any]) -> "Test":
        """The same test with other `new_priors`."""
        stated = {name: self.models.base.marginals[name] for name in self.models.stated}
        models = make_models(self.chain, self.quantities, new_priors, stated, self.base_run)
        samples = None if isinstance(self.prior, Declared) else self.prior.chain
        prior, question = prior_side(self.chain, self.quantities, models, samples), self.question
        if models.numerator != self.models.numerator:
            question = make_question(
                self.chain, self.quantities, self.point, prior, models.numerator
            )
        return replace(self, question=question, models=models, prior=prior)

    def moved(self, point: Array) -> "Test":
        """The same test at another point."""
        question, numerator = self.question, self.models.numerator
        if question.numerator != numerator:  # it keeps to one side of a step in the prior
            question = make_question(self.chain, self.quantities, point, self.prior, numerator)
        return replace(self, point=point, question=question)

    def estimate(self, method: str = "auto", rng: Any = None) -> Estimate:
        """The posterior's side of the ratio."""
        self.shift  # noqa: B018 - its refusals come first, being quick and more to the point
        ln_factor = ln_constant(self.question.numerator)  # such a factor needs no fit of its own
        question = self.question if ln_factor is None else replace(self.question, numerator=None)
        found = fit(self.chain, question, method=method, rng=rng).at(self.inner, self.denominator)
        whole, *parts = (
            replace(e, value=e.value + (ln_factor or 0)) for e in (found, *found.parts)
        )
        return replace(whole, parts=tuple(parts))

    def figure(self, method: str = "auto", rng: Any = None) -> Figure:
        """ln B01 with its error."""
        return self.as_figure(self.estimate(method, rng))

    def as_figure(self, estimate: Estimate) -> Figure:
        value, error = Measured(estimate.value, estimate.error).less(self.shift)
        return Figure(estimate.method, value, error, "upper" if estimate.bound else None)

    @cached_property
    def inner(self) -> Array:
        """The point as the estimators take it: within one period, and just inside a strict cut."""
        point = np.array(
            [
                axis.low + (x - axis.low) % (axis.high - axis.low) if axis.periodic else x
                for axis, x in zip(self.question.axes, self.point, strict=True)
            ]
        )
        if self._allows(point):
            return point
        if self._allows(nudged := point + _NUDGE * self._inward(point)):
            return nudged
        raise self._outside(point)

    @cached_property
    def divisor(self) -> Measured:
        divisor = self.prior.ln_divisor(self.question, self.inner)
        if not isinstance(self.prior, Declared):
            return divisor
        logarithmic = [axis.logarithmic for axis in self.question.axes]
        for rough in (True, False):
            step = self._inward(self.inner, robust=not rough)
            step /= np.abs(step[logarithmic] / self.inner[logarithmic]).max(initial=1)
            beside = self.prior.ln_divisor(self.question, self.inner + _SHARP * step, rough=rough)
            change = divisor.less(beside)
            if abs(change.value) < 0.05 + 2 * min(change.error, 0.1):
                return divisor
        raise Refusal(
            f"The prior density at {self.hypothesis} vanishes or is singular, or nearly so, and "
            "the ratio is undefined. Test a region about the point, or parameters whose prior "
            "density is finite there."
        )

    @cached_property
    def shift(self) -> Measured:
        """The prior's side, with what may lie beyond the run's prior added to its error."""
        divisor = self.divisor
        missed = missed_by_new_prior(self.chain, self.models), self._missed_by_base()
        return Measured(divisor.value, math.hypot(divisor.error, *missed))

    def _missed_by_base(self) -> float:
        chain, base = self.chain, self.models.base
        model = BASE_PRIOR if self.models.stated else NEW_PRIOR
        ratio = checked_factor(chain, self.models.numerator, model)
        if not (names := reaching_beyond(chain.prior, base)):
            return 0.0
        offsets = np.column_stack([q.values(chain) for q in self.quantities]) - self.inner
        names += [name for name in self.models.stated if name not in names]
        return missed_share(
            chain, base, *near_slice(chain, offsets, ratio, chain.columns(names)), model
        )

    def _inward(self, point: Array, *, robust: bool = False) -> Array:
        """A step of about one standard deviation towards the posterior's mean."""
        x = np.array([quantity.values(self.chain) for quantity in self.quantities]).T
        mean, sd = self.chain.weights @ x, spread(x, self.chain.weights)
        if robust:  # slower, but not misled by the long tails of a quantity such as a ratio
            low, high = np.array([quantile(c, [0.16, 0.84], self.chain.weights) for c in x.T]).T
            sd = np.where(high > low, np.minimum(sd, (high - low) / 2), sd)
        return (mean - point) / (np.linalg.norm((mean - point) / sd) or 1)

    def _allows(self, point: Array) -> bool:
        axes = self.question.axes
        at = dict(zip(self.question.names, point[:, None], strict=True))
        own = [(self.models.extended.marginals.get(name), x) for name, x in at.items()]
        return (
            all(axis.low <= x <= axis.high for axis, x in zip(axes, point, strict=True))
            and all(cut.evaluate(at).all() for cut in self.question.cuts)
            and all(shape.low <= x <= shape.high for shape, x in own if shape)
            and self.prior.ln_divisor(self.question, point).value > -math.inf
        )

    def _outside(self, point: Array) -> Refusal:
        at = dict(zip(self.question.names, point[:, None], strict=True))
        for cut in theory_cuts(self.chain):
            if set(cut.names) <= set(at) and not cut.evaluate(at).all():
                return Refusal(
                    f"The theory code rejects {self.hypothesis}: it keeps only {cut}, which acts "
                    "as part of the prior. Test a point inside that."
                )
        if not isinstance(self.prior, Declared):
            return Refusal(
                f"Too few prior samples lie near {self.hypothesis} to measure the prior there. "
                "Test a point inside the prior, or give more prior samples."
            )
        names = [name for quantity in self.quantities for name in quantity.parameters]
        lines = self.chain.prior.block(names)[1].lines()
        new = [line for line in self.prior.extended.block(names)[1].lines() if line not in lines]
        also = f" or the new prior ({'; '.join(new)})" if new else ""
        return Refusal(
            f"The test point {self.hypothesis} lies outside the run's prior ({'; '.join(lines)})"
            f"{also}, or where its density vanishes. The base model must lie inside the prior. For "
            "an amplitude that is sampled in its logarithm, test NAME=-inf."
        )


def pose(
    chain: Chain,
    point: Mapping[str, Any],
    *,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
) -> Test:
    """Set up the test that `savage_dickey` makes with these arguments, without estimating it."""
    quantities, values = read_point(chain, point)
    if not np.isfinite(values).all():
        raise Refusal(
            "A test point must be finite. Only a lone log-amplitude can be tested at -inf, by "
            "savage_dickey() or shelf(), and other parameters need no value there."
        )
    pinned = {quantity.name for quantity in quantities if quantity.is_parameter}
    for q in quantities:
        if q.formula and not q.is_parameter and set(q.parameters) <= pinned:
            raise Refusal(f"The other tested values already fix {q.name}. Leave it out.")
    base_run = None if base is None else read_base_run(base, chain, quantities, values)
    models = make_models(chain, quantities, new_priors, base_priors, base_run)
    prior = prior_side(chain, quantities, models, prior_samples)
    chain.columns(name for quantity in quantities for name in quantity.in_columns.names)
    question = make_question(chain, quantities, values, prior, models.numerator)
    return Test(chain, quantities, values, question, models, prior, base_run)
