"""Δχ² between the two models' best fits, and its significance by Wilks's theorem."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..estimators.fit import Fit
from ..expressions import Expression
from ..expressions.syntax import quote
from ..priors import Prior
from ..priors.distributions import Normal
from ..uncertainty import Estimate
from .point import PointQuestion
from .prior_density import DeclaredPrior
from .question import Question
from .within import WithinQuestion

if TYPE_CHECKING:
    from ..likelihood.best_fit import Domain

_LARGEST_ERROR = 1.0  # With a larger error in Δχ², even one standard deviation would be in doubt.
HELD_BACK = (
    "The extended model's best fit lies on a limit of its prior. A wider prior may give a larger "
    "gain in χ² and a larger significance."
)
_TOLERANCE = 1e-3  # The search for a peak may fall short by this much.


@dataclass(frozen=True)
class BestFit:
    """As much as is known, with notes on why the rest is not."""

    delta_chi2: float | None = None
    error: float | None = None
    sigma: float | None = None
    notes: tuple[str, ...] = ()


def compare_best_fits(question: Question, answer: Estimate, fit: Fit) -> BestFit:
    """Compare the best fits if that was asked for, or if the answer used the fit anyway."""
    asked = question.models.options.get("best_fit")
    used = any(other.method == "surrogate" for other in answer.alternatives)
    if not (used if asked is None else asked):
        return BestFit()
    if not isinstance(question, PointQuestion):
        return BestFit(notes=("Δχ² is given only for tests of a point.",))

    from ..likelihood import Untrusted

    try:
        return _compare(question, fit)
    except Untrusted as cause:
        return BestFit(notes=(f"The log-posterior gives no Δχ²: {cause}.",) if asked else ())


def _compare(question: PointQuestion, fit: Fit) -> BestFit:
    from ..likelihood import Untrusted
    from ..likelihood.best_fit import BestFits
    from ..likelihood.surrogate import repeatably

    models, within, slices = question.models, None, [question]
    if isinstance(question, WithinQuestion):
        within, slices = question.extended, [question.extended, question.base]
    if question.chain.modes is not None:
        raise Untrusted("the chains lie in separate modes")
    # The fit must pass the same checks on each slice as it does for the Bayes factor.
    measured = [fit.measure(one.target, one.inner, one.models.denominator) for one in slices]
    if not all(each.is_sound for each in measured):
        raise Untrusted("it agrees too poorly with the samples")
    if not isinstance(question.prior, DeclaredPrior):
        raise Untrusted("the prior is known only from samples, so it cannot be taken out")
    data, other = (_as_data(prior, question) for prior in (models.base, models.extended))
    if data.without(other).names or other.without(data).names:
        raise Untrusted("the two models have different Gaussian priors, which count as data")
    domains = _domain(question, models.base, question), _domain(question, models.extended, within)
    with repeatably():
        fits = BestFits(fit.surrogate.posterior, data.times(*models.denominator.data).log, *domains)
        errors = (2 * math.hypot(each.estimate.error, each.detail) for each in measured)
        change = fits.delta_chi2.widened(*errors)
    if 0 < change.value < _TOLERANCE:
        change = replace(change, value=0.0)
    if not change.error <= _LARGEST_ERROR:
        raise Untrusted(f"its fit leaves that uncertain by {change.error:.1f}")

    on_limit = fits.on_a_limit([name for q in question.quantities for name in q.parameters])
    if within and any(question.point[name] != x for name, x in within.point.items()):
        fault = "neither model holds the other"
    elif on_limit[0]:
        fault = "the base model lies on or beyond a limit of the extended model's prior"
    elif dormant := fits.dormant:
        fault = f"{', '.join(dormant)} means nothing in the base model"
    else:
        notes = (HELD_BACK,) if on_limit[1] else ()
        freedom = len(question.point) - len(within.point if within else ())
        return BestFit(change.value, change.error, _wilks(max(-change.value, 0), freedom), notes)
    return BestFit(
        change.value, change.error, notes=(f"Wilks's theorem does not hold, since {fault}.",)
    )


def _as_data(prior: Prior, question: PointQuestion) -> Prior:
    """The Gaussian and joint priors on shared parameters, without their limits."""
    shared = set(question.chain.sampled) - set(question.point)
    gaussians = {
        name: replace(shape, low=-math.inf, high=math.inf)
        for name, shape in prior.marginals.items()
        if name in shared and isinstance(shape, Normal)
    }
    smooth = (f for f in prior.factors if f.log_density and not f.condition)
    return Prior(gaussians, tuple(f for f in smooth if set(f.names or ()) <= shared))


def _domain(question: PointQuestion, prior: Prior, fixing: PointQuestion | None) -> "Domain":
    """Where a model with this prior may lie, beyond keeping to the run's 1-D limits."""
    from ..likelihood.best_fit import Domain

    chain = question.chain
    limits = [factor.condition for factor in (*chain.prior.factors, *prior.factors)]
    for name, shape in prior.without(chain.prior).marginals.items():
        ends = ((">=", shape.low), ("<=", shape.high))
        limits += [
            Expression.parse(f"{quote(name)} {op} {x!r}") for op, x in ends if math.isfinite(x)
        ]
    known = (x for x in (*limits, *chain.theory_cuts) if x and set(x.names) <= set(chain.sampled))
    formulas = fixing.target.formulas if fixing else []
    return Domain(tuple(dict.fromkeys(known)), formulas, fixing.inner if fixing else np.zeros(0))


def _wilks(gain: float, freedom: int) -> float:
    """The two-sided Gaussian significance of a fall in χ² by `gain`."""
    from scipy.special import chdtrc, ndtri

    return abs(float(ndtri(chdtrc(freedom, gain) / 2)))
