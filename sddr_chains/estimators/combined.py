"""The log-posterior's answer, checked against the positions' and joined with it."""

import math
from dataclasses import dataclass, replace

from ..errors import Refusal
from ..types import Array
from .base import Estimate, Reweighting
from .positions import Positions

PRECISE_ENOUGH = 0.01  # the default fits no surrogate where positions give this error
CONFLICT_SIGMAS = 4.0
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
        precise = not plain.bound and plain.error <= PRECISE_ENOUGH
        if not self.insist and (precise or chain.rows.level is None):
            return plain

        from .surrogate import Untrusted, measure  # imports SciPy

        try:
            fitted = measure(chain, question, point, denominator, influence, self.seed)
            tension = (fitted.value - plain.value) / math.hypot(fitted.error, plain.error)
            if (tension if plain.bound else abs(tension)) > CONFLICT_SIGMAS:
                raise Untrusted(f"it differs by {abs(tension):.0f}σ from the samples at the point")
        except Untrusted as cause:
            if self.insist and not plain.bound:
                raise Refusal(
                    f"The log-posterior cannot be used: {cause}. Leave out --method (method= in "
                    "Python) for an answer from the samples' positions."
                ) from None
            return replace(plain, notes=(*plain.notes, f"The log-posterior was not used: {cause}."))

        fitted = replace(fitted, error=math.hypot(fitted.error, chain.rows.selection.stuck_share))
        share = 1.0 if plain.bound else plain.error**2 / (plain.error**2 + fitted.error**2)
        if self.insist or share > _DOMINANT:
            answer = fitted
        elif share < 1 - _DOMINANT:
            answer = plain
        else:
            value = share * fitted.value + (1 - share) * plain.value
            answer = Estimate(value, fitted.error * share**0.5, "blend")
        notes = self.positions.notes + (() if answer is plain else fitted.notes)
        return replace(answer, notes=notes, parts=(plain, fitted))
