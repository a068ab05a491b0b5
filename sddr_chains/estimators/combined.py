"""The log-posterior's answer, checked against the positions' and joined with it."""

import math
from dataclasses import dataclass, replace

from ..errors import Doubt, Refusal
from ..types import Array
from .base import Estimate, Reweighting
from .positions import Positions

# The default fits no surrogate where positions give ±0.01; for a long run, to the nearest 0.01.
PRECISE_ENOUGH, LONG_RUN = 0.01, 100_000
DOUBT_SIGMAS, CONFLICT_SIGMAS = 3.0, 4.0
_DOMINANT = 0.9  # a share of the weight at which an estimate is given alone


@dataclass(frozen=True)
class Combined:
    """The default estimator or, with `insist`, the surrogate without a fallback."""

    positions: Positions
    seed: int
    insist: bool = False

    def at(self, point: Array, denominator: Reweighting | None = None) -> Estimate:
        chain, question = self.positions.chain, self.positions.sample.question
        plain, influence = self.positions.with_influence(point, denominator)
        enough = PRECISE_ENOUGH * (1.5 if sum(map(len, chain.run.tables)) > LONG_RUN else 1)
        precise = not plain.bound and plain.error <= enough
        if not self.insist and (precise or chain.rows.level is None):
            return plain

        from .surrogate import Untrusted, measure  # imports SciPy

        try:
            fitted, doubted = measure(chain, question, point, denominator, influence, self.seed)
            tension = (fitted.value - plain.value) / math.hypot(fitted.error, plain.error)
            tension = tension if plain.bound else abs(tension)
            if tension > CONFLICT_SIGMAS:
                raise Untrusted(f"it differs by {tension:.0f}σ from the samples at the test point")
            doubted = doubted or tension > DOUBT_SIGMAS
            if doubted and plain.bound:
                raise Untrusted("it agrees too poorly with the samples to be followed beyond them")
        except Untrusted as cause:
            if self.insist and not plain.bound:
                raise Refusal(
                    f"The log-posterior cannot be used: {cause}. Leave out --method (method= in "
                    "Python) for an answer from the samples' positions."
                ) from None
            return replace(plain, notes=(*plain.notes, f"The log-posterior was not used: {cause}."))

        fitted = replace(fitted, error=math.hypot(fitted.error, chain.rows.selection.stuck_share))
        if doubted:
            answer = _either(plain, fitted)
            if self.insist:
                answer = replace(
                    answer, value=fitted.value, error=2**0.5 * answer.error, method=fitted.method
                )
        else:
            answer = fitted if self.insist or plain.bound else _both(plain, fitted)
        return replace(answer, notes=self.positions.notes + answer.notes, parts=(plain, fitted))


def _both(plain: Estimate, fitted: Estimate) -> Estimate:
    """The two, weighted by their precision."""
    share = plain.error**2 / (plain.error**2 + fitted.error**2)
    if share > _DOMINANT:
        return fitted
    if share < 1 - _DOMINANT:
        return replace(plain, notes=())
    value = share * fitted.value + (1 - share) * plain.value
    return replace(fitted, value=value, error=fitted.error * share**0.5, method="blend")


def _either(plain: Estimate, fitted: Estimate) -> Estimate:
    """Even odds that the log-posterior is right, or that only the positions are."""
    error = math.hypot(
        (fitted.value - plain.value) / 2, math.hypot(plain.error, fitted.error) / 2**0.5
    )
    note = Doubt("The log-posterior agrees poorly with the samples, so the error covers both.")
    return Estimate((plain.value + fitted.value) / 2, error, "blend", notes=(*fitted.notes, note))
