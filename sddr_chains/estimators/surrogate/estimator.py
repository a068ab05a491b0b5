"""The surrogate's density at a test point, and its error budget."""

import math

import numpy as np

from ...chains import Chain
from ...types import Array
from ..base import Estimate, Question, Reweighting
from .integration import Integral
from .posterior import Posterior
from .space import Space, Untrusted

FARTHEST = 2.5  # standard deviations from the test point to the nearest sample
LARGEST_ERROR = 0.6
_NEIGHBOURS = 50
DEBUG = {}


def measure(
    chain: Chain, question: Question, point: Array, denominator: Reweighting | None, seed: int
) -> Estimate:
    """Answer a question from the log-posterior, or raise `Untrusted`."""
    needed = [*question.names]
    needed += [name for r in (question.numerator, denominator) if r for name in r.names]
    if other := [name for name in needed if name not in chain.sampled]:
        raise Untrusted(f"it is a function of the sampled parameters, and {other[0]} is not one")
    posterior = _fitted(chain, seed)
    space = posterior.space
    x = np.array([column[0] for column in space.columns(np.zeros((1, space.dimension))).values()])
    x[[space.names.index(name) for name in question.names]] = point
    fixed = np.isin(space.names, question.names)
    values = np.clip(space.standardise(x), space.low, space.high)

    root = np.linalg.cholesky(np.cov(space.u[:, fixed].T, aweights=space.weights, ddof=0).reshape(len(point), -1))
    whiten = np.linalg.inv(root).T
    distance = np.linalg.norm((space.u[:, fixed] - values[fixed]) @ whiten, axis=1)
    gap = float(distance.min())
    if gap > FARTHEST:
        raise Untrusted(f"the test point lies {gap:.1f}σ beyond the last sample, too far to trust its fit")

    def ln_factor(reweighting: Reweighting | None, u: Array) -> Array:
        return reweighting.log(space.columns(u)) if reweighting else np.zeros(len(u))

    key = (question, tuple(point), seed)
    if key not in chain.cache:
        chain.cache[key] = posterior.through(fixed, values, lambda u: ln_factor(question.numerator, u))
    section = chain.cache[key]
    whole = posterior.whole.times(ln_factor(denominator, posterior.whole.u))
    ln_unit = (np.log(space.sd) + np.log(np.where(space.logarithmic, x, 1)))[fixed].sum()
    sigmas = float(np.linalg.norm(values[fixed] @ whiten))
    parts = [
        section.error,
        whole.error,
        *_fit_error(section, whole),
        *_residual_error(posterior, distance),
        _edge_error(posterior, section, whole, sigmas),
        *_extrapolation_error(posterior, section, fixed, distance),
        0.005 * gap**3,
        0.001,
    ]
    error = math.hypot(*parts)
    DEBUG.update(parts=parts, scatter=posterior.model.scatter, terms=len(posterior.model.terms), edges=len(posterior.edges), gap=gap, value=section.value - whole.value - ln_unit)
    if not error <= LARGEST_ERROR:
        raise Untrusted(f"its fit is uncertain by {error:.1f} at the test point")
    notes = (_edges_note(space, posterior),) if posterior.edges else ()
    return Estimate(float(section.value - whole.value - ln_unit), error, "surrogate", notes=notes)


def _fitted(chain: Chain, seed: int) -> Posterior:
    key = ("surrogate", seed)
    if key not in chain.cache:
        try:
            chain.cache[key] = Posterior(chain, seed)
        except Untrusted as failure:
            chain.cache[key] = str(failure)
    if isinstance(found := chain.cache[key], str):
        raise Untrusted(found)
    return found


def _fit_error(section: Integral, whole: Integral):
    """From how the answer differs between the two fits, and how it moved as each last grew."""
    first, second, *rough = section.departures @ section.weights - whole.departures @ whole.weights
    apart = [i.weights @ (i.departures[0] - i.departures[1]) ** 2 for i in (section, whole)]
    return (first - second) / 2, math.hypot(rough[0] - first, rough[1] - second) / 2, (apart[0] - apart[1]) / 4


def _residual_error(posterior: Posterior, distance: Array):
    """From the held-out residuals: their mean near the point, and what their scatter may hide."""
    model, weights = posterior.model, posterior.space.weights
    near = np.argsort(distance)[: max(_NEIGHBOURS, len(distance) // 50)]
    local = np.average(model.residual[near], weights=weights[near])
    return float(local - weights @ model.residual) / 2, model.scatter**2 / 2


def _extrapolation_error(posterior: Posterior, section: Integral, fixed: Array, distance: Array):
    """From how far the fit, beyond the last rows, departs from a smooth continuation of itself."""
    space, model = posterior.space, posterior.model
    nearest = np.argsort(distance)[:5]
    gap = distance[nearest].mean()
    picks = np.searchsorted(np.cumsum(section.weights), (np.arange(200) + 0.5) / 200)
    draws = section.u[picks]
    inward = space.u[nearest].mean(axis=0) - draws.mean(axis=0)
    free = ~fixed
    slope = np.linalg.lstsq(space.u[:, fixed] * space.weights[:, None] ** .5, space.u[:, free] * space.weights[:, None] ** .5)[0]
    inward[free] = inward[fixed] @ slope
    steps = 1 + 0.5 * np.arange(5)
    path = [model.fits(draws + t * inward)[:2].mean() for t in (0, *steps)]
    cubic, quartic = (np.polyfit(steps[: k + 1], path[1 : k + 2], k)[-1] - path[0] for k in (3, 4))
    return quartic, .0*cubic, np.sqrt(np.mean(model.residual[nearest] ** 2)) * min(gap / 0.3, 4) ** 2 / 4


def _edge_error(posterior: Posterior, section: Integral, whole: Integral, sigmas: float) -> float:
    """From where the undeclared edges lie, which is less sure the further out the point is."""
    return math.hypot(
        *(
            section.weights @ edge.beyond(section.u, edge.blur * (1 + sigmas**2 / 2))
            for edge in posterior.edges
        )
    )


def _edges_note(space: Space, posterior: Posterior) -> str:
    involved = [np.abs(edge.normal) > 0.3 * np.abs(edge.normal).max() for edge in posterior.edges]
    names = ", ".join(np.array(space.names)[np.any(involved, axis=0)])
    return (
        f"The samples end at limits in {names} that no file declares. "
        "They are taken as edges of the posterior; the prior is as declared."
    )
