"""Checking a parsed prior against the values that the sampler itself wrote for it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..common.arrays import Array, Columns
from ..priors import Factor, Prior
from .samples import Samples

_TOLERANCE = 0.01  # This is in ln prior, and well above what the rounding of the columns leaves.
_ROWS_PER_TERM = 3
_MOST_PAIRED = 40  # So many parameters of unknown prior may be coupled in pairs.


def at_odds(samples: Samples, prior: Prior) -> list[str]:
    """The parameters whose priors the chain's prior column contradicts, as far as it can tell."""
    run = samples.run
    sampled = samples.sampled
    known = {name: prior.marginals[name] for name in sampled if name in prior.marginals}
    if run.log_prior is None or run.dropped or not known:
        return []
    columns = samples.subsample.unchecked(sampled)
    residual = samples.subsample.sum(run.log_prior) - Prior(known).log(columns)
    usable = np.isfinite([residual, *columns.values()]).all(axis=0)
    if not usable.any():
        return []
    columns, residual = {name: x[usable] for name, x in columns.items()}, residual[usable]
    unknown = [name for name in sampled if name not in known]
    joint = _readable(prior.factors, columns)
    with np.errstate(invalid="ignore"):  # Some samplers' columns include the joint factors.
        residuals = [residual, residual - joint.log(columns)]
        constant = [r for r in residuals if _is_constant(r)]
    if constant:
        offset = min(abs(np.median(r)) for r in constant)
        comparable = run.log_prior_normalised and not unknown
        return list(known) if comparable and offset > _TOLERANCE else []
    if len(joint.factors) < len(prior.factors) and not run.log_prior_normalised:
        return []
    coupled = {
        name for factor in prior.factors if not factor.condition for name in factor.names or ()
    }
    culprits = _explaining(residual, columns, unknown)
    if culprits is None:
        return [] if unknown else list(known)
    return [name for name in culprits if name in known and name not in coupled]


def factors_vary(samples: Samples, factors: Sequence[Factor]) -> bool:
    """Whether the columns show that the factors which cannot be read are more than hard cuts."""
    run = samples.run
    if not (run.log_posterior and run.log_likelihood and run.log_prior):
        return False
    columns = samples.subsample.unchecked(samples.sampled)
    rest = samples.subsample.sum(run.log_posterior) - samples.subsample.sum(run.log_likelihood)
    rest -= samples.subsample.sum(run.log_prior) + _readable(factors, columns).log(columns)
    return not _is_constant(rest[np.isfinite(rest)])


def _readable(factors: Sequence[Factor], columns: Columns) -> Prior:
    known = (f for f in factors if f.log_density and set(f.names or ()) <= set(columns))
    return Prior({}, tuple(known))


def _is_constant(values: Array) -> bool:
    return not len(values) or bool(np.ptp(np.quantile(values, [0.05, 0.95])) < _TOLERANCE)


def _explaining(residual: Array, columns: Columns, unknown: Sequence[str]) -> list[str] | None:
    """The parameters that the residual is a function of; None if no simple function fits."""
    pairs = list(combinations(unknown[:_MOST_PAIRED], 2))
    enough = _ROWS_PER_TERM * (3 * len(columns) + len(pairs))
    if len(residual) < enough:
        return None
    used = np.linspace(0, len(residual) - 1, min(max(enough, 1000), len(residual))).astype(int)
    residual = residual[used]
    z = {name: (x[used] - x.mean()) / (x.std() or 1) for name, x in columns.items()}
    terms = [term for x in z.values() for term in (x, x * x, x * x * x)]
    terms += [z[a] * z[b] for a, b in pairs]
    design = np.array(terms).T
    design -= design.mean(axis=0)
    gram = design.T @ design + 1e-9 * len(design) * np.eye(len(terms))
    fitted = design * np.linalg.solve(gram, design.T @ residual)
    unexplained = np.std(residual - fitted.sum(axis=1))
    if unexplained > 0.1 * residual.std():
        return None
    effects = fitted[:, : 3 * len(z)].reshape(len(design), len(z), 3).sum(axis=2).std(axis=0)
    floor = max(_TOLERANCE / 4, 3 * unexplained)
    return [name for name, effect in zip(z, effects, strict=True) if effect > floor]
