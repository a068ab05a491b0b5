"""The constant that turns a run's log column into ln(L × prior), with the prior normalised.

Samplers leave different parts of it out. What the files and the user's statements give is put
back; the part of the prior that remains unknown is described, so that it can cancel between runs.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array, quantile
from ..common.errors import Refusal
from ..priors import Distribution, Prior
from ..priors.distributions import Normal, Uniform
from ..priors.integrals import ln_integral
from ..uncertainty import Estimate
from .chain import Chain

_ROUNDING = 0.02  # Logarithms that vary by less than this are constant but for a file's digits.
_SIX_DIGITS = 1e-5  # Large ones are rounded by this share of their size.
_PRIOR_OPTION = "--prior 'NAME=uniform(LOW,HIGH)' (Python: priors=)"


@dataclass(frozen=True)
class Normalisation:
    """`ln_constant` plus a chain's `log_posterior` is ln(Lπ), but for the priors on `unknown`."""

    ln_constant: Estimate
    unknown: tuple[str, ...] = ()
    form: str = ""  # This is how the column holds those priors. Only like forms cancel.
    remedy: str = ""  # This tells the user how to supply what is missing.


def normalisation(chain: Chain) -> Normalisation:
    run = chain.run
    if not (run.log_likelihood or run.log_posterior):
        raise Refusal(
            f"{chain.source} holds no likelihood values, and ln Z needs them. Name their column "
            "with --log-likelihood (Python: log_likelihood=)."
        )
    known, unknown = _split(chain)
    remedy = _ask_for_priors(chain)
    constant = Estimate(0.0) - ln_integral(known)
    if not run.log_posterior:  # The chain adds the priors itself.
        return Normalisation(constant, unknown, "flat", remedy)
    if run.log_likelihood:
        rest = _constant(chain, _prior_in_column(chain) - _at_rows(chain, known))
        if unknown and run.log_prior and run.log_prior_normalised:
            coupled = any(factor not in known.factors for factor in chain.prior.factors)
            return Normalisation(constant, unknown if coupled else (), "normalised", remedy)
        if rest is None:
            raise Refusal(remedy if unknown else _unexplained(chain))
        return Normalisation(constant - Estimate(rest), unknown, "constant", remedy)
    peaks = [_ln_peak(shape) for shape in known.marginals.values()]
    if run.priors_peak_at_one and np.isfinite(peaks).all():
        own = None if unknown else chain.stored(run.log_prior)
        if own is not None and _constant(chain, own - _at_rows(chain, known)) is None:
            raise Refusal(_unexplained(chain))
        return Normalisation(constant + Estimate(sum(peaks)), unknown, "peak of one", remedy)
    remedy = (
        f"Nothing in {chain.source} says which constants its log-posterior includes, and ln Z "
        "depends on them. Give ln L alone with --log-likelihood COLUMN (Python: log_likelihood=), "
        f"and every prior with {_PRIOR_OPTION}. Only if the run's prior function returned 0 "
        "throughout its limits is the log-posterior itself ln L: --log-likelihood log_posterior."
    )
    return Normalisation(Estimate(0.0), tuple(sorted(chain.sampled)), "as stored", remedy)


def true_log_likelihood(chain: Chain) -> Array | None:
    """ln L at each row, with the constant that `normalisation` gives it."""
    if chain.run.log_likelihood or chain.log_likelihood is None:
        return chain.log_likelihood
    shapes = _split(chain)[0].marginals.values()
    return chain.log_likelihood + sum(map(_ln_peak, shapes))


def samplers_evidence(chain: Chain) -> Estimate | None:
    """The sampler's own ln Z, for the declared prior normalised over its cuts."""
    run, (known, _) = chain.run, _split(chain)
    if not run.ln_evidence:
        return None
    found, joint = run.ln_evidence, ln_integral(known)
    if run.priors_peak_at_one:  # It normalised the box alone, and took the Gaussians for data.
        boxes = (_ln_peak(s) + math.log(s.high - s.low) for s in known.marginals.values())
        found += Estimate(sum(boxes))
    if run.format.startswith("Cobaya"):
        return found - joint if not chain.unknown_priors else None
    # Elsewhere the files do not say whether the sampler counted the volume that a cut removes.
    return found.widened(joint.value) if math.isfinite(found.value) else None


def _split(chain: Chain) -> tuple[Prior, tuple[str, ...]]:
    """The part of the prior that can be normalised, and the parameters of the rest."""
    prior = chain.prior
    opaque = [name for f in prior.factors if not f.log_density for name in f.names or ()]
    missing = [name for name in chain.unknown_priors if name in (*chain.sampled, *chain.dropped)]
    unknown, rest = prior.block([*missing, *opaque])
    known = prior.without(rest)
    shapes = {name: shape for name, shape in known.marginals.items() if name in chain.sampled}
    return Prior(shapes, tuple(f for f in known.factors if f.names)), tuple(sorted(unknown))


def _prior_in_column(chain: Chain) -> Array:
    if chain.log_posterior is None or chain.log_likelihood is None:
        raise Refusal(f"The log columns of {chain.source} are not all numbers. Mend those rows.")
    return chain.log_posterior - chain.log_likelihood


def _at_rows(chain: Chain, prior: Prior) -> Array:
    return prior.log(chain.columns(prior.names))


def _constant(chain: Chain, values: Array) -> float | None:
    """The one value that nearly all rows have, if there is one."""
    assert chain.log_posterior is not None
    low, middle, high = quantile(values.clip(-1e30, 1e30), [0.05, 0.5, 0.95], chain.weights)
    allowed = _ROUNDING + _SIX_DIGITS * abs(chain.log_posterior.max())
    return float(middle) if high - low < allowed else None


def _ln_peak(shape: Distribution) -> float:
    """ln of the factor that normalises a box or a Gaussian of height one; NaN for other shapes."""
    x = float(shape.ppf(0.5))
    if isinstance(shape, Normal):
        return float(shape.logpdf(x)) + ((x - shape.mean) / shape.sd) ** 2 / 2
    return float(shape.logpdf(x)) if isinstance(shape, Uniform) else math.nan


def _ask_for_priors(chain: Chain) -> str:
    return (
        f"ln Z depends on every prior, and in {chain.source} these are unknown or improper: "
        f"{', '.join(chain.unknown_priors)}. State what the run used with {_PRIOR_OPTION} and, "
        "for a joint limit, --cut (Python: cuts=)."
    )


def _unexplained(chain: Chain) -> str:
    return (
        f"The priors do not account for the columns of {chain.source}, so the run used others too. "
        "Check --prior and --log-likelihood (Python: priors=, log_likelihood=)."
    )
