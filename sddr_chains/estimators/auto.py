"""The default: the log-posterior's answer, checked against the positions' and joined with it."""

import math
from dataclasses import replace

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..common.errors import Doubt, Refusal
from ..uncertainty import Estimate
from .fit import Fit

# No surrogate is fitted where positions give ±0.01 or, for a long run, that to the nearest 0.01.
PRECISE_ENOUGH, LONG_RUN = 0.01, 100_000
DOUBT_SIGMAS, CONFLICT_SIGMAS = 3.0, 4.0
_DOMINANT = 0.9  # An estimate with this share of the weight is given alone.


def estimate(
    fit: Fit, target: Target, point: Array, denominator: Reweighting, *, insist: bool = False
) -> Estimate:
    """With `insist`, the surrogate's answer without a fallback."""
    chain, positions = fit.chain, fit.positions(target)
    plain = positions.at(point, denominator)
    rows = sum(segment.removed + segment.kept for segment in chain.segments)
    precise = not plain.bound and plain.error <= PRECISE_ENOUGH * (1.5 if rows > LONG_RUN else 1)
    if not insist and (precise or (chain.log_posterior is None and chain.log_likelihood is None)):
        return plain

    from ..likelihood import Untrusted

    try:
        fitted, doubted = fit.surrogate.measure(target, point, denominator, plain.influence)
        tension = (fitted.value - plain.value) / math.hypot(fitted.error, plain.error)
        tension = tension if plain.bound else abs(tension)
        if tension > CONFLICT_SIGMAS:
            raise Untrusted(f"it differs by {tension:.0f}σ from the samples at the test point")
        doubted = doubted or tension > DOUBT_SIGMAS
        if doubted and plain.bound:
            raise Untrusted("it agrees too poorly with the samples to be followed beyond them")
    except Untrusted as cause:
        if insist and not plain.bound:
            raise Refusal(
                f"The log-posterior cannot be used: {cause}. Leave out --method (method= in "
                "Python) for an answer from the samples' positions."
            ) from None
        return plain.noting(f"The log-posterior was not used: {cause}.")

    fitted = fitted.widened(chain.stuck_share)
    if doubted:
        answer = _either(plain, fitted)
        if insist:
            answer = replace(fitted, error=2**0.5 * answer.error, notes=answer.notes)
    else:
        answer = fitted if insist or plain.bound else _both(plain, fitted)
    return replace(answer, alternatives=(plain, fitted)).noting(*positions.doubts)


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
