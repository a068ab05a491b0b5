"""Amplitudes sampled in their logarithm, whose base model lies at −∞.

Once an amplitude is too small to matter, the likelihood is the base model's. The posterior over
the prior is then flat, and the height of that shelf is the Bayes factor.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.convergence import check_convergence
from ..chains.target import Reweighting
from ..common.arrays import Array, kish_size
from ..common.errors import Refusal
from ..density.counting import ln_ratio, ln_share
from ..estimators.fit import Fit
from ..expressions.syntax import quote
from ..priors.distributions import LogUniform
from ..priors.roots import bisect
from ..uncertainty import Estimate
from .dormant import allowing_for_dormant
from .prior_density import Cdf, PriorSide
from .quantities import as_number, find, shortened
from .question import Question
from .region import RegionQuestion
from .reweighting_checks import (
    BASE_PRIOR,
    checked_factor,
    missed_by_new_prior,
    missed_share,
    widened_names,
)

_ENDS = np.geomspace(0.04, 1, 21)  # Shelves that hold these shares of the prior are tried.
_MARGIN = 0.7  # Only this much of a flat stretch is used, since a slope starts before it is seen.
_SHORT = 0.25  # A shelf with less of the prior than this may be all trend.
_SEEN_SIGMAS = 3.5  # A slope must be this significant, since many stretches are tried.


@dataclass(frozen=True)
class ShelfQuestion(Question):
    """The region below the end of the shelf, against the whole prior."""

    kind = "shelf"
    below: float | None

    def ln_b01(self, fit: Fit, method: str) -> Estimate:
        chain, models, (amplitude,) = self.chain, self.models, self.quantities
        doubts = check_convergence(chain, {amplitude.name: amplitude.values(chain)})
        (end, top), profile = self._end, self._profile
        missed, slack = missed_by_new_prior(chain, models), 0.0
        if (on_shelf := profile.ln_share(end)).bound:
            finding = "is too empty to measure; the bound assumes that L is no higher at zero"
        elif fault := profile.fault(end):
            raise self._not_flat(f"below {top:.4g} {fault}")
        else:
            columns = chain.columns(widened_names(chain.prior, models.base))
            beyond = missed_share(chain, models.base, on_shelf.influence, columns, BASE_PRIOR)
            rise = profile.rise(end)
            # A trend moves the shelf's mean away from the value at its low end.
            trend = rise.value / 4 if end > _SHORT else math.hypot(rise.value, rise.error) / 2
            slack, finding = (
                math.hypot(beyond, trend),
                f"is flat: ln density changes by {rise} along it",
            )
        found = replace(self._region.count(math.hypot(missed, slack)), method="shelf")
        x = amplitude.values(chain)
        is_logarithm = not isinstance(chain.prior.marginals.get(amplitude.name), LogUniform)
        sizes = [base ** (x - x.max()) for base in (math.e, 10.0)] if is_logarithm else [x]
        found = allowing_for_dormant(chain, found, x[:, None], *sizes, at_zero=True)
        return found.noting(*doubts, f"The shelf below {amplitude.name} = {top:.4g} {finding}.")

    def ln_divisor(self, prior: PriorSide) -> Estimate:
        return self._region.ln_divisor(prior)

    @property
    def point(self) -> dict[str, float]:
        return {self.quantities[0].name: -math.inf}

    @property
    def base_model(self) -> str:
        return shortened(self.chain, f"{self.quantities[0].name} at zero amplitude")

    def call(self) -> tuple[str, dict[str, Any]]:
        return "shelf", {"name": self.quantities[0].name, "below": self.below}

    @cached_property
    def _profile(self) -> "_Profile":
        (amplitude,) = self.quantities
        if self.models.solved:
            raise Refusal(f"Give the shelf's amplitude as a parameter, not as {amplitude.name!r}.")
        checked_factor(self.chain, self.models.numerator, BASE_PRIOR)
        shares = self.prior.cdf(amplitude, base=True)(amplitude.values(self.chain))
        return _Profile(self.chain, self.models.numerator, shares)

    @cached_property
    def _end(self) -> tuple[float, float]:
        """Where the shelf ends: as a share of the prior, and as an amplitude."""
        profile, (amplitude,) = self._profile, self.quantities
        cdf = self.prior.cdf(amplitude, base=True)
        if self.below is None:
            if not (end := profile.find_end()):
                raise self._not_flat("the posterior slopes at the very bottom of the prior")
            return end, _inverse(cdf, end, amplitude.values(self.chain))
        top = as_number(self.below, "below")
        if not (end := float(cdf(np.array(top)))):
            raise Refusal(f"The prior has nothing below {top:g}. Give a larger --below.")
        return end, top

    @cached_property
    def _region(self) -> RegionQuestion:
        (amplitude,) = self.quantities
        text = quote(amplitude.name) if amplitude.is_column else amplitude.name
        inside = find(self.chain, f"({text}) <= {self._end[1]!r}")
        return RegionQuestion(self.chain, (inside,), self.models)

    def _not_flat(self, fault: str) -> Refusal:
        return Refusal(
            f"There is no flat shelf in {self.quantities[0].name}: {fault}. The prior must reach "
            "amplitudes too small to affect the likelihood. Run the sampler with a lower limit or "
            "for longer, or give the shelf's upper end with --below (Python: below=)."
        )


@dataclass(frozen=True)
class _Profile:
    """The posterior of u, the prior's cumulative probability, in which a shelf is uniform."""

    chain: Chain
    reweighting: Reweighting
    u: Array

    def ln_share(self, end: float, start: float = -1.0) -> Estimate:
        return ln_share(self.chain, self.reweighting, (self.u > start) & (self.u <= end))

    def rise(self, end: float, degree: int = 1) -> Estimate:
        """The change of ln density across [0, end], or its curvature."""
        inside, v = self.ln_share(end).influence, 2 * self.u / end - 1
        shape, variance = (6 * v, 12) if degree == 1 else (5 * (3 * v**2 - 1), 20)
        mean = self.chain.weights @ (inside * shape)
        # The error is at least what a flat shelf would give, which few rows cannot understate.
        floor = math.sqrt(variance / kish_size(self.chain.weights * inside))
        return Estimate(mean, max(self.chain.bootstrap.error(inside * (shape - mean)), floor))

    def slopes(self, end: float) -> bool:
        trends = (self.rise(end, degree) for degree in (1, 2))
        return any(abs(trend.value) > _SEEN_SIGMAS * trend.error for trend in trends)

    def find_end(self) -> float:
        """Most of the longest flat stretch; else the longest empty one; else zero."""
        flat = empty = 0.0
        for end in _ENDS:
            if not flat and self.ln_share(end).bound:
                empty = end
            elif not self.slopes(end):
                flat = end
            elif self.slopes(min(1.5 * end, 1)):  # So it was no fluke.
                break
        end = _MARGIN * flat
        if flat and (not empty or not (self.ln_share(end).bound or self.fault(end))):
            return end
        return empty

    def fault(self, end: float) -> str | None:
        """Why [0, end] cannot be taken for a shelf."""
        rise = self.rise(end)
        if self.slopes(end):
            return f"the posterior is not flat (ln density changes by {rise})"
        # Any smooth slope looks flat over a short stretch, so compare with what lies above it.
        above = min(2 * end, 1.0)
        if (higher := self.ln_share(above, end)).value == -math.inf:
            return None
        step = ln_ratio(self.chain, higher, self.ln_share(end))
        scale = 2 * end / above  # This is the shelf's length over the distance between the centres.
        steady = scale * (step.value - math.log((above - end) / end))
        curvature = self.rise(above, degree=2)
        bends = abs(curvature.value) > steady**2 + _SEEN_SIGMAS * curvature.error
        fits_a_slope = abs(rise.value - steady) < _SEEN_SIGMAS * rise.error and not bends
        if fits_a_slope and abs(steady) > 2.8 * scale * step.error:
            return f"ln density changes by {rise}, as a steady slope of {steady:+.2f} would make it"
        return None


def _inverse(cdf: Cdf, share: float, x: Array) -> float:
    """The value below which this share of the prior lies."""
    low, high = x.min(), x.max()
    while cdf(np.array(low)) > share:
        low -= high - low
    return float(bisect(lambda value: cdf(value) < share, low, high)[1])
