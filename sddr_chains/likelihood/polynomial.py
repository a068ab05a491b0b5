"""A log-likelihood as a sparse polynomial, grown for as long as held-out rows improve."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common.arrays import Array
from .terms import Dip, Term, evaluate, forward_selection

_SHORTLIST = 350  # So many monomials are tried in each round.
_MOST_ADDED = 450  # So many terms may join those that a fit starts with.
_MOST_ROUNDS = 12
_LARGE = 600  # A fit that may have so many terms is slow, and gets half as many rounds.
_STALLED = 0.8  # Growth ends when two rounds leave more than this of the held-out miss.
_EXACT = 3e-5  # No Bayes factor could feel this miss, even well beyond the rows.
_BINS = 24  # Dips are looked for in so many bins of each parameter.
_DIP_WIDTHS = (0.12, 0.3, 0.7, 1.5, 3.0)  # These are in standard deviations.
_TAIL_WIDTHS = (1, 1.5, 2, 2.5, 3, 4, 6)  # A dip at the centre with such a width is a heavy tail.


@dataclass(frozen=True)
class Points:
    """Rows to fit."""

    v: Array  # Its shape is (variables, n).
    target: Array
    weights: Array

    def miss(self, fitted: Array) -> float:
        """The typical size of a fit's residuals, which no few wild rows can spoil."""
        misses = np.abs(fitted - self.target) * self.weights**0.5
        return float(np.minimum(misses, np.quantile(misses, 0.99)).mean())


@dataclass(frozen=True)
class Polynomial:
    terms: list[Term]
    coefficients: Array
    variables: int

    def __call__(self, v: Array) -> Array:
        stems, slopes = self._factored
        return np.einsum("ij,ij->j", evaluate(stems, v), slopes[:, 1:] @ v + slopes[:, :1])

    @cached_property
    def _factored(self) -> tuple[list[Term], Array]:
        """The same as a few stems, each times a linear function: far quicker to evaluate."""
        slopes: dict[Term, Array] = defaultdict(lambda: np.zeros(1 + self.variables))
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            if isinstance(term, Dip) or not term:
                slopes[term][0] += coefficient
            else:
                slopes[term[:-1]][1 + term[-1]] += coefficient
        return list(slopes), np.array(list(slopes.values()))


def fit_polynomial(
    points: Points,
    held_out: Points,
    starts: Sequence[Sequence[Term]],
    degree: int,
    bounds: Array | None = None,
) -> Polynomial:
    """Begin with the best of the starts, and add in rounds the terms that help most.

    `bounds` are those of the first variables, in which dips and cusps are then tried too.
    """
    fit, *others = (_LeastSquares(points, start) for start in starts)
    for other in others:
        if other.residual @ other.residual < _STALLED * fit.residual @ fit.residual:
            fit = other
    most = min(len(fit.terms) + _MOST_ADDED, len(points.target) // 3)
    stages: list[Polynomial] = []
    misses: list[float] = []
    for count in range(_MOST_ROUNDS if most < _LARGE else _MOST_ROUNDS // 2):
        stages.append(Polynomial(fit.terms, fit.coefficients, len(points.v)))
        misses.append(held_out.miss(stages[-1](held_out.v)))
        stalled = count > 1 and min(misses[-2:]) > _STALLED * min(misses[:-2])
        room = min(most - len(fit.terms), max(20 * 2**count, 2 * len(points.v)))
        if misses[-1] < _EXACT or stalled or room <= 0:
            break
        # Dips go first, since where one fits it holds far better beyond the rows.
        dips = [] if bounds is None else _dips(fit, bounds)
        dipped = bool(dips) and fit.add_best(dips, 1)
        if not (fit.add_best([*dips, *_monomials(fit, degree)], room) or dipped):
            break
    return stages[int(np.argmin(misses))]


class _LeastSquares:
    """A weighted fit that terms can be added to, kept as an orthonormal basis of its terms."""

    def __init__(self, points: Points, terms: Sequence[Term]) -> None:
        self.points, self.root_weights = points, points.weights**0.5
        self.terms: list[Term] = []
        self.basis = np.zeros((0, len(points.target)))
        self.recipe = np.zeros((0, 0))  # This takes the weighted terms to the basis.
        self._add(terms)

    def _add(self, terms: Sequence[Term]) -> None:
        values = evaluate(terms, self.points.v) * self.root_weights
        recipe = np.eye(len(terms), len(self.terms) + len(terms), len(self.terms))
        for _ in range(2 if self.terms else 1):  # A second pass mends the rounding of the first.
            overlap = values @ self.basis.T
            values -= overlap @ self.basis
            recipe[:, : len(self.terms)] -= overlap @ self.recipe
            gram = values @ values.T
            inverse = np.linalg.inv(np.linalg.cholesky(gram + np.diag(1e-13 * np.diag(gram))))
            values, recipe = inverse @ values, inverse @ recipe
        self.basis = np.vstack([self.basis, values])
        self.recipe = np.vstack([np.pad(self.recipe, ((0, 0), (0, len(terms)))), recipe])
        self.terms = [*self.terms, *terms]
        self.residual, components = (
            self.points.target * self.root_weights,
            np.zeros(len(self.terms)),
        )
        for _ in range(2):
            step = self.basis @ self.residual
            self.residual, components = self.residual - step @ self.basis, components + step
        self.coefficients = components @ self.recipe

    def add_best(self, candidates: Sequence[Term], most: int) -> bool:
        """Returns whether any candidate was worth adding."""
        values = evaluate(candidates, self.points.v) * self.root_weights
        values /= np.linalg.norm(values, axis=1)[:, None]
        shared = values @ self.basis.T
        overlap = values @ self.residual / np.linalg.norm(self.residual)
        gram = values @ values.T - shared @ shared.T
        if chosen := forward_selection(gram, overlap, len(self.residual), most):
            self._add([candidates[k] for k in chosen])
        return bool(chosen)


def _monomials(fit: _LeastSquares, degree: int) -> list[Term]:
    """The fit's monomials times a variable or its square, shortlisted by a quick score."""
    v = fit.points.v
    factors, basis = np.vstack([v, v**2 - 1]).astype("f"), fit.basis.astype("f")
    score = (basis @ (factors * fit.residual.astype("f")).T) ** 2 / (basis**2 @ (factors**2).T)
    children: dict[Term, None] = {}
    have = set(fit.terms)
    for place in np.argsort(-score, axis=None)[: 8 * _SHORTLIST].tolist():
        index, factor = divmod(place, len(factors))
        parent, (squared, j) = fit.terms[index], divmod(factor, len(v))
        if isinstance(parent, Dip):
            continue
        for power in range(1, 2 + squared):
            child = tuple(sorted((*parent, *[j] * power)))
            if len(child) <= degree and child not in have:
                children[child] = None
        if len(children) >= _SHORTLIST:
            break
    return list(children)


def _dips(fit: _LeastSquares, bounds: Array) -> list[Term]:
    """Dips and cusps in the one parameter that on its own explains most of the residual."""
    raw, weights = fit.points.v[: bounds.shape[1]], fit.points.weights
    places = (raw - raw.min(axis=1)[:, None]) / np.ptp(raw, axis=1)[:, None]
    explained = [
        np.bincount(bins, fit.residual * fit.root_weights, _BINS) ** 2
        / (np.bincount(bins, weights, _BINS) + 3 * weights.mean())
        for bins in np.minimum(_BINS * places, _BINS - 1).astype(int)
    ]
    j = int(np.sum(explained, axis=1).argmax())
    if explained[j].sum() < 0.1 * fit.residual @ fit.residual:
        return []
    worst = np.argsort(-explained[j])[:5, None] + np.array([0.0, 0.5])
    centres = raw[j].min() + np.unique(worst) / _BINS * np.ptp(raw[j])
    # Densities often fall as a power of the distance to a bound, or have a cusp there.
    ends = [bound for bound in bounds[:, j].tolist() if abs(bound) < 20]
    return [
        *(Dip(j, centre, width) for centre in centres.tolist() for width in _DIP_WIDTHS),
        *(Dip(j, 0.0, width) for width in _TAIL_WIDTHS),
        *(Dip(j, end, width) for end in ends for width in (0.0, 0.01)),
    ]
