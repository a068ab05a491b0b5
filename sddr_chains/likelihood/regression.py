"""Growing a sparse fit term by term, for as long as held-out rows say that it improves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array
from .candidates import Candidates, Points, quadratic
from .selection import forward_selection
from .terms import Dip, Monomial, Term, evaluate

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

    @property
    def squares(self) -> float:
        return float(self.residual @ self.residual)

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
        pull, size = values @ self.residual, len(self.residual)
        chosen = forward_selection(
            gram, pull, self.squares, size=size, most=most, norms=norms, handicaps=cost
        )
        if chosen:
            self.add([terms[k] for k in chosen], values[chosen], overlap[chosen])
        return bool(chosen)


def grow(points: Points, held_out: Points, bounds: Array, seed: int, *, linear: bool) -> Fit:
    """Start from a full quadratic, and add in rounds the terms that help most.

    `linear` says that the two sets of variables have the same quadratics.
    """
    d = len(points.v) // 2
    quadratics = [quadratic(d), quadratic(d, first=d)]
    size = len(quadratics[0])
    most = max(min(size + max(450, 15 * d), len(points.target) // 3), size)
    fit = _LeastSquares(points, most, quadratics[0])
    if not linear:
        straight = _LeastSquares(points, most, quadratics[1])
        if straight.squares < 0.8 * fit.squares:
            fit, quadratics = straight, quadratics[::-1]
    candidates, spare = Candidates(points, bounds, seed), quadratics[1][1:]
    spare_values = fit.weighted(spare)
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
        terms = candidates.dips(fit.residual)
        terms |= _children(fit, candidates, spare, spare_values)
        if not linear:
            likely = np.argsort(-np.abs(spare_values @ fit.residual))[:100]
            terms |= {spare[i]: 1.0 for i in likely if spare[i] not in fit.terms}
        if not fit.add_best(terms, min(most - size, max(20 * 2**round_, min(4 * d, 130)))):
            break
    return _finish(fit, stages, losses, unseen, held_out, seed)


def _children(
    fit: _LeastSquares, candidates: Candidates, spare: list[Monomial], spare_values: Array
) -> dict[Term, float]:
    """Monomials grown from the fit's own, and from the quadratic that it did not start with."""
    d = candidates.dimension
    children: dict[Term, float] = {}
    for family in (0, 1):
        own = {
            i: term
            for i, term in enumerate(fit.terms)
            if term and not isinstance(term, Dip) and term[0] // d == family
        }
        parents, values = list(own.values()), fit.values[list(own)]
        if spare[0][0] // d == family:
            parents, values = parents + spare, np.vstack([values, spare_values])
        children |= candidates.monomials(parents, values, fit.residual)
    return children


def _finish(
    fit: _LeastSquares,
    stages: list[Array],
    losses: list[float],
    unseen: Array,
    held_out: Points,
    seed: int,
) -> Fit:
    """The stage that did best on the held-out points, at which `unseen` holds each term."""
    k = int(np.argmin(losses))
    best, earlier, size = stages[k], stages[max(k - 1, 0)], len(stages[k])
    # The last round's step, scaled by the misfit that it left, is about the size of the next.
    share = min(1.0, 2 * losses[k] / max(losses[max(k - 1, 0)], 1e-300))
    step = np.pad(earlier, (0, size - len(earlier))) - best
    noise = np.random.default_rng(seed).normal(size=(NOISE_DRAWS, size)) @ fit.recipe[:size, :size]
    expected = held_out.root_weights**-2 + np.mean((noise @ unseen[:size]) ** 2, axis=0)
    noise *= np.sqrt(np.mean((best @ unseen[:size] - held_out.target) ** 2 / expected))
    return Fit(fit.terms[:size], best, best + share * step, noise)
