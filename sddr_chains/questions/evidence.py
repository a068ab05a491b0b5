"""One run's evidence, and the difference between two runs'."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..chains import Chain, load
from ..chains.normalisation import Normalisation, normalisation, samplers_evidence
from ..common.errors import Doubt, Refusal
from ..estimators.fit import Fit
from ..uncertainty import Estimate
from .quantities import brief

TENSION = 3.0  # Answers that differ by so many standard errors disagree.
ROWS = "rows"  # This is the method of an ln Z that comes from the fit to the rows.


def ln_evidence(fit: Fit) -> Estimate:
    """ln Z from the rows or from the sampler, whichever is the more precise."""
    own = samplers_evidence(fit.chain)
    try:
        scale = normalisation(fit.chain)
        if scale.unknown:
            raise Refusal(scale.remedy)
        ours = replace(fit.ln_integral + scale.ln_constant, method=ROWS)
    except Refusal as cause:
        if not (own and math.isfinite(own.error)):
            raise
        return own.noting(f"This is the sampler's own ln Z, which the rows cannot check. {cause}")
    if not own:
        return ours
    best, gap = (
        replace(own if own.error < ours.error else ours, alternatives=(ours, own)),
        own - ours,
    )
    if abs(gap.value) > TENSION * gap.error:
        doubt = Doubt(
            f"The sampler's own ln Z for {fit.chain.source} differs from that of its rows by "
            f"{gap}. Some samplers understate their error, and PolyChord leaves the points that "
            "a theory code rejects out of the prior."
        )
        return best.noting(doubt)
    return best


def ln_evidence_ratio(first: Fit, second: Fit) -> tuple[Estimate, Estimate]:
    """Each run's ln Z, up to a constant that the two have in common."""
    fits = first, second
    if all(_is_complete(fit.chain) for fit in fits):
        return ln_evidence(first), ln_evidence(second)
    scales = [normalisation(fit.chain) for fit in fits]
    _require_shared([fit.chain for fit in fits], scales)
    names, flat = scales[0].unknown, scales[0].form == "flat"
    listed = ", ".join(brief(first.chain, name) for name in names)
    note = f"The priors on {listed} are taken to be {'flat and ' * flat}alike, so they cancel."
    if scales[0].form == "as stored":
        note = "The two log-posteriors are taken to leave out the same constants."
    boxes = {name: _box(name, first.chain, second.chain) for name in names if flat}
    found = []
    for fit, scale in zip(fits, scales, strict=True):
        if fit.chain.log_posterior is None:  # The fit checks that the rows follow these priors.
            missing = {n: box for n, box in boxes.items() if n not in fit.chain.prior.marginals}
            fit = Fit(load(fit.chain, priors=missing), fit.seed)
            scale = replace(scale, ln_constant=scale.ln_constant + _ln_volume(missing.values()))
        found.append(replace(fit.ln_integral + scale.ln_constant, method=ROWS).noting(note))
    return found[0], found[1]


def _is_complete(chain: Chain) -> bool:
    own = samplers_evidence(chain)
    return bool(own and math.isfinite(own.error)) or not normalisation(chain).unknown


def _require_shared(chains: Sequence[Chain], scales: Sequence[Normalisation]) -> None:
    """Refuse unless all that is unknown of one run's prior is, as far as is known, the other's."""
    for (chain, other), (ours, theirs) in ((chains, scales), (chains[::-1], scales[::-1])):
        if ours.unknown and ours.form != theirs.form:
            raise Refusal(ours.remedy)
        parts = [{name: _described(run, name) for name in ours.unknown} for run in (chain, other)]
        alone = [n for n in ours.unknown if n not in theirs.unknown or parts[0][n] != parts[1][n]]
        if alone and (ours.form == "as stored" or not set(alone) <= set(chain.unknown_priors)):
            raise Refusal(ours.remedy)
        if alone:
            names = [brief(chain, name) for name in alone]
            raise Refusal(
                f"The prior on {', '.join(names)} in {chain.source} is unknown, and does not "
                "cancel, since the other run does not share it. State what each run used, such as "
                f"--prior '{names[0]}=uniform(LOW,HIGH)' (Python: priors=)."
            )


def _described(chain: Chain, name: str) -> object:
    """All that is known of the prior on one parameter."""
    if name not in chain.sampled:
        return None
    limits = chain.prior.marginals.get(name) or chain.parameter(name)
    factors = {str(factor) for factor in chain.prior.factors if name in (factor.names or ())}
    return str(chain.prior.marginals.get(name)), limits.low, limits.high, factors


def _box(name: str, first: Chain, second: Chain) -> tuple[float, float]:
    """A parameter's limits or, where it has none, some that lie far beyond both runs' rows."""
    x, known = np.append(first[name], second[name]), first.parameter(name)
    low = known.low if math.isfinite(known.low) else x.min() - np.ptp(x)
    return low, known.high if math.isfinite(known.high) else x.max() + np.ptp(x)


def _ln_volume(boxes: Iterable[tuple[float, float]]) -> Estimate:
    return Estimate(sum(math.log(high - low) for low, high in boxes))
