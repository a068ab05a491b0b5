"""Growing a sparse fit term by term, for as long as held-out rows say that it improves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...types import Array
from .candidates import Candidates, Points, quadratic
from .selection import forward_selection
from .terms import Dip, Term, evaluate

MOST_ADDED = 450  # terms beyond the quadratic
NOISE_DRAWS = 6
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Fit:
    """Coefficients on some terms: the best fit's, and a rougher one's from the way to it."""

    terms: list[Term]
    best: Array
    rough: Array
    noise: Array  # random departures from the best, as large as held-out rows show it to err


class _LeastSquares:
    """A fit that terms can be added to, kept as an orthonormal basis of those that it has."""

    def __init__(self, points: Points, most: int, start: Sequence[Term]) -> None:
        self.points = points
        self.terms: list[Term] = []
        self.values = np.empty((most, len(points.target)))  # each term, times the root weights
        self.basis = np.empty_like(self.values)
        self.recipe = np.zeros((most, most))  # basis = recipe @ values
        self.coefficients = np.zeros(0)
        self.residual = points.target * points.root_weights
        self.add(start, self.weighted(start), np.zeros((len(start), 0)))

    def weighted(self, terms: Sequence[Term]) -> Array:
        values = evaluate(terms, self.points.v)
        values *= self.points.root_weights
        return values

    def add(self, terms: Sequence[Term], values: Array, overlap: Array) -> None:
        """Append terms, given their weighted values and their overlap with the present basis."""
        old, size = len(self.terms), len(self.terms) + len(terms)
        rest = values - overlap @ self.basis[:old]
        again = rest @ self.basis[:old].T  # what rounding left of the old basis
        rest -= again @ self.basis[:old]
        gram = rest @ rest.T
        inverse = np.linalg.inv(np.linalg.cholesky(gram + np.diag(1e-13 * np.diag(gram))))
        self.values[old:size], self.basis[old:size] = values, inverse @ rest
        self.recipe[old:size, :old] = -inverse @ (overlap + again) @ self.recipe[:old, :old]
        self.recipe[old:size, old:size] = inverse
        self.terms += terms
        self.coefficients = np.pad(self.coefficients, (0, len(terms)))
        for _ in range(2):  # the second pass mends the rounding of the first
            self.coefficients += self.basis[:size] @ self.residual @ self.recipe[:size, :size]
            fitted = self.coefficients @ self.values[:size]
            self.residual = self.points.target * self.points.root_weights - fitted

    def add_best(self, handicaps: Mapping[Term, float], most: int) -> bool:
        """Forward selection among candidates. Returns whether any was worth adding."""
        terms, cost = list(handicaps), np.array(list(handicaps.values()))
        values = self.weighted(terms)
        overlap = values @ self.basis[: len(self.terms)].T
        gram = values @ values.T
        norms = np.diag(gram).copy()
        gram -= overlap @ overlap.T
        pull, squares = values @ self.residual, self.residual @ self.residual
        chosen = forward_selection(
            gram, pull, squares, size=len(self.residual), most=most, norms=norms, handicaps=cost
        )
        if chosen:
            self.add([terms[k] for k in chosen], values[chosen], overlap[chosen])
        return bool(chosen)


def grow(points: Points, held_out: Points, bounds: Array, seed: int, linear: bool) -> Fit:
    """Start from the full quadratic, and add in rounds the terms that help most."""
    d = len(points.v) // 2
    start, seeds = quadratic(d), quadratic(d, first=d)
    most = max(min(len(start) + MOST_ADDED, len(points.target) // 3), len(start))
    fit, candidates = _LeastSquares(points, most, start), Candidates(points, bounds, seed)
    if not linear:
        other = _LeastSquares(points, most, seeds)
        if other.residual @ other.residual < 0.8 * (fit.residual @ fit.residual):
            fit, seeds = other, start
    seeds = seeds[1:]  # the parents of terms in the other set of variables
    seed_values = fit.weighted(seeds)
    unseen = np.empty((most, len(held_out.target)))
    enough = 3e-5 * max(1, d / 6) ** 2.5  # few parameters can be followed further out
    stages: list[Array] = []
    losses: list[float] = []
    for round_ in range(_MOST_ROUNDS):
        done, size = len(stages[-1]) if stages else 0, len(fit.terms)
        unseen[done:size] = evaluate(fit.terms[done:], held_out.v)
        miss = np.abs(fit.coefficients @ unseen[:size] - held_out.target) * held_out.root_weights
        stages.append(fit.coefficients)
        losses.append(float(np.minimum(miss, np.quantile(miss, 0.99)).mean()))
        stalled = round_ > 1 and min(losses[-2:]) > 0.85 * min(losses[:-2])
        if losses[-1] < enough or stalled or size == most:
            break
        parents = {i: t for i, t in enumerate(fit.terms) if t and not isinstance(t, Dip)}
        values = np.vstack([fit.values[list(parents)], seed_values])
        terms = candidates.monomials([*parents.values(), *seeds], values, fit.residual)
        if not linear:
            scores = np.abs(seed_values @ fit.residual)
            terms |= {seeds[i]: 1.0 for i in np.argsort(-scores)[:100] if seeds[i] not in fit.terms}
        count = min(most - size, max(20 * 2**round_, 4 * d))
        if not fit.add_best(terms | candidates.dips(fit.residual), count):
            break
    k = int(np.argmin(losses))
    best, earlier = stages[k], stages[max(k - 1, 0)]
    # The last round's step, scaled by the misfit that it left, is about the size of the next.
    share = min(1.0, 2 * losses[k] / max(losses[max(k - 1, 0)], 1e-300))
    step = np.pad(earlier, (0, len(best) - len(earlier))) - best
    size = len(best)
    noise = np.random.default_rng(seed).normal(size=(NOISE_DRAWS, size)) @ fit.recipe[:size, :size]
    expected = held_out.root_weights**-2 + np.mean((noise @ unseen[:size]) ** 2, axis=0)
    noise *= np.sqrt(np.mean((best @ unseen[:size] - held_out.target) ** 2 / expected))
    return Fit(fit.terms[:size], best, best + share * step, noise)
