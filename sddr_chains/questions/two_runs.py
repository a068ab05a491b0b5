"""Setting the difference of two runs' ln Z beside the Savage-Dickey ratio, which checks it.

Where two models meet, the ratio gives their Bayes factor with one run's likelihood alone. The
difference of ln Z departs from it by just as much as the two runs' ln L differ there.
"""

import math
from dataclasses import replace

from ..chains import Chain
from ..common.errors import Doubt, Refusal
from ..uncertainty import Estimate
from ..uncertainty.estimate import CERTAIN, DOMINANT
from .evidence import ROWS, TENSION

ONE_RUN, TWO_RUNS, SAMPLERS = "Savage-Dickey", "two runs", "evidence ratio"
_HARMLESS = 0.05  # A theory code's accuracy settings move ln L by about this much.
_SAMPLERS_BIAS = 1.0  # A nested sampler's ln Z can be this much further off than it says.
_FAR_APART = 20.0  # Rival models of one data set seldom differ by more in their best ln L.
ONLY_PRIORS = "To take only a base model's priors, use --base-prior (Python: base_priors=)."


def joined(
    ratio: Estimate, ln_z: tuple[Estimate, Estimate], runs: tuple[Chain, Chain], meeting: str
) -> Estimate:
    """The best value from the Savage-Dickey `ratio` and the runs' `ln_z`, if they agree."""
    both = difference(*ln_z)
    gap = both - ratio
    size = {None: abs(gap.value), "upper": gap.value, "lower": -gap.value}[ratio.bound]
    from_rows = all(z.method == ROWS for z in ln_z)
    if size > CERTAIN * gap.error + (_HARMLESS if from_rows else _SAMPLERS_BIAS):
        raise _different(
            runs,
            f"at {meeting}, where the models meet, their ln L differ by "
            f"{'at least ' * bool(ratio.bound)}{size:.2f}",
        )
    alternatives = (replace(ratio, method=ONE_RUN), both, *ratio.alternatives, *both.alternatives)
    if ratio.bound:
        return replace(both, alternatives=alternatives).noting(unchecked(*runs))
    shared = min(ln_z[1].error, ratio.error) ** 2  # Both values rest on the second run's rows.
    own = ratio.error**2 - shared, both.error**2 - shared
    share = own[0] / (sum(own) or 1)
    error = math.sqrt(shared + share * own[1])
    note = f"The two runs' ln Z give {both}, which agrees: their ln L is the same at {meeting}."
    if size > TENSION * gap.error:
        share = share if from_rows else 0.0
        error = math.hypot(error, max(share, 1 - share) * size / 2)
        note = Doubt(
            f"The two runs' ln Z give {both}, which disagrees with the Savage-Dickey {ratio}, so "
            "the error covers both. Check that the runs share their data and accuracy settings."
        )
    method = TWO_RUNS if share > DOMINANT else f"{ONE_RUN} and {TWO_RUNS}" if share else ONE_RUN
    notes = (*ratio.notes, *both.notes, note)
    return Estimate(ratio.value + share * gap.value, error, method, None, notes, alternatives)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """One ln Z less another, beside the same from the samplers' own values."""
    own = [z for run in (first, second) for z in run.alternatives or [run] if z.method != ROWS]
    others = [replace(own[0] - own[1], method=SAMPLERS)] if len(own) == 2 else []
    others = [other for other in others if math.isfinite(other.error)]
    notes = first.notes + second.notes
    return replace(first - second, method=TWO_RUNS, notes=notes, alternatives=tuple(others))


def unchecked(first: Chain, second: Chain) -> str:
    """What is assumed of two runs whose ln L cannot be compared. Refuses if the files deny it."""
    names = set(first.likelihoods), set(second.likelihoods)
    assumed = "The runs are taken to share their data and the constants in their likelihoods"
    if not all(names):
        return f"{assumed}. Their files do not both list their likelihoods."
    if names[0] == names[1]:
        return f"{assumed}, since both list {', '.join(first.likelihoods)}."
    if names[0] < names[1] or names[1] < names[0]:
        raise _different((first, second), "one lists more of them than the other")
    best = [run.log_likelihood.max() for run in (first, second) if run.log_likelihood is not None]
    if len(best) == 2 and (gap := abs(best[0] - best[1])) > _FAR_APART:
        raise _different((first, second), f"their best ln L differ by {gap:.0f}")
    return Doubt(f"{assumed}, under other names.{_listed(first, second)}")


def _different(runs: tuple[Chain, Chain], sign: str) -> Refusal:
    return Refusal(
        f"{runs[0].source} and {runs[1].source} do not have the same likelihood: {sign}."
        f"{_listed(*runs)} A Bayes factor needs runs on the same data. {ONLY_PRIORS}"
    )


def _listed(first: Chain, second: Chain) -> str:
    if not (first.likelihoods and second.likelihoods):
        return ""
    return "".join(
        f" Only {run.source} lists {', '.join(only)}."
        for run, other in ((first, second), (second, first))
        if (only := [name for name in run.likelihoods if name not in other.likelihoods])
    )
