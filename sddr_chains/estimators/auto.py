"""The default: the log-posterior's answer joined with the positions', by their precision.

Where the column and the rows describe different posteriors, either may be the wrong one, and the
answer widens to cover both.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..common.errors import Doubt, Refusal
from ..density.positions import LARGEST_ERROR
from ..uncertainty import Estimate
from ..uncertainty.estimate import CERTAIN, DOMINANT, PLAIN, SUSPECT
from .fit import Fit

if TYPE_CHECKING:
    from ..likelihood import Measurement

PRECISE_ENOUGH = 0.015  # No fit is made where the positions give this error.
_NORMAL_975 = 1.96


def estimate(
    fit: Fit, target: Target, point: Array, denominator: Reweighting, *, insist: bool = False
) -> Estimate:
    """With `insist`, the surrogate's answer without a fallback."""
    chain, positions = fit.chain, fit.positions(target)
    plain = positions.at(point, denominator)
    precise = not plain.bound and plain.error <= PRECISE_ENOUGH
    columnless = chain.log_posterior is None and chain.log_likelihood is None
    # One smooth fit cannot weigh modes that no chain has travelled between.
    if not insist and (precise or columnless or chain.modes is not None):
        return plain

    from ..likelihood import Untrusted

    try:
        found = fit.surrogate.measure(target, point, denominator)
        if not found.estimate.error <= LARGEST_ERROR:
            raise Untrusted(f"its fit is uncertain by {found.estimate.error:.1f} at the test point")
        if found.conflict > PLAIN and not found.credibility:
            raise Untrusted("it does not describe the samples, and may not be a log-posterior")
    except Untrusted as cause:
        if insist and not plain.bound:
            raise Refusal(
                f"The log-posterior cannot be used: {cause}. Leave out --method (method= in "
                "Python) for an answer from the samples' positions."
            ) from None
        return plain.noting(f"The log-posterior was not used: {cause}.")

    fitted = found.estimate.widened(found.detail, chain.stuck_share)
    plain = plain if plain.bound else plain.widened(found.credibility * found.detail)
    answer = fitted if insist or plain.bound else _weighted(plain, fitted)
    if found.conflict > SUSPECT:
        answer = _covering(answer, plain, fitted, found)
    return replace(answer, alternatives=(plain, fitted)).noting(*positions.doubts)


def _weighted(plain: Estimate, fitted: Estimate) -> Estimate:
    """The two by their precision. Their errors are independent, since one is the fit's misfit."""
    share = plain.error**2 / (plain.error**2 + fitted.error**2)
    value = share * fitted.value + (1 - share) * plain.value
    method = "blend" if share < DOMINANT else fitted.method
    method = plain.method if share < 1 - DOMINANT else method
    influence = share * fitted.influence + (1 - share) * plain.influence
    error = fitted.error * share**0.5
    return replace(fitted, value=value, error=error, method=method, influence=influence)


def _covering(
    answer: Estimate, plain: Estimate, fitted: Estimate, found: "Measurement"
) -> Estimate:
    """The answer, widened to hold both the column's reading and the rows' as the conflict grows.

    Once the conflict is plain the error covers both, and once it is certain the value lies midway.
    """
    conflict = f"The log-posterior disagrees with the samples by {found.conflict:.0f}σ"
    low, high = plain.interval()
    if plain.bound:  # A false alarm must not cost the estimate, so the limit is approached.
        low = min(high, fitted.value) - 1
    ends = np.array([low, high])
    ends += found.credibility * (np.array(fitted.interval()) - ends)
    low, high = min(low, ends[0]), max(high, ends[1])
    value = np.interp(found.tested_conflict, (PLAIN, CERTAIN), (answer.value, (low + high) / 2))
    enough = max(high - value, value - low) / _NORMAL_975
    if not plain.bound:  # Where the answers nearly agree, less than that covers each at 95%.
        enough = min(enough, max(np.hypot(e.error, e.value - value) for e in (plain, fitted)))
    error = np.interp(found.conflict, (SUSPECT, PLAIN), (answer.error, enough))
    if error <= LARGEST_ERROR and not (plain.bound and found.conflict > PLAIN):
        note = Doubt(f"{conflict}, so the error is widened towards the samples' own answer.")
        return replace(answer, value=value, error=error).noting(note)
    if found.tested_conflict > CERTAIN and found.credibility:
        raise Refusal(
            f"{conflict}, and their answers are too far apart to give either. The rows are wrong "
            "if the run was tempered, has not converged or has lost its weights; the column is "
            "wrong if it predates a reweighting or is not ln(L × prior). Mend whichever applies."
        )
    note = Doubt(f"{conflict}, so only a limit that holds for both is given.")
    slope = max(plain.error, fitted.error)
    limit = Estimate(0.0, slope, "blend", "upper", (note,))
    return limit + Estimate(high - limit.central)
