"""Which new terms are worth trying against a fit's residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ..common.arrays import Array
from .terms import Dip, Monomial, Term

HIGHEST_DEGREE = 10
_MONOMIALS = 400  # tried in each round, from each of the two sets of variables
_DIPS = 40
_BINS = 40


@dataclass(frozen=True)
class Points:
    """Rows to fit."""

    v: Array  # (variables, n)
    target: Array
    root_weights: Array


def quadratic(dimension: int, first: int = 0) -> list[Monomial]:
    """Every monomial up to degree two in consecutive variables."""
    chosen = range(first, first + dimension)
    return [m for degree in range(3) for m in combinations_with_replacement(chosen, degree)]


class Candidates:
    """Proposes terms, each with a handicap: how many times better than a monomial it must be."""

    def __init__(self, points: Points, bounds: Array, seed: int) -> None:
        self.v, self.root_weights = points.v, points.root_weights
        self.dimension, self.bounds = len(self.v) // 2, bounds
        self.rng = np.random.default_rng(seed)
        # What is left of each power of each variable once its lower powers are taken out.
        some = slice(None, None, len(self.root_weights) // 1000 + 1)
        powers = np.polynomial.polynomial.polyvander(self.v[:, some], HIGHEST_DEGREE)
        triangles = np.linalg.qr(powers * self.root_weights[some, None], mode="r")
        norms = np.abs(np.diagonal(triangles, axis1=1, axis2=2))
        self.norms = np.maximum(norms / norms[:, :1], 1e-12)

    def monomials(
        self, parents: Sequence[Monomial], values: Array, residual: Array
    ) -> dict[Term, float]:
        """The parents times one variable or its square, shortlisted by a quick score.

        The parents are all in one of the two sets of variables. `values` are theirs at the
        points; they and the residual carry the root weights.
        """
        d = self.dimension
        first = parents[0][0] // d * d
        v, norms, each = self.v[first : first + d], self.norms[first : first + d], np.arange(d)
        overlaps = np.abs(values @ (np.vstack([v, v**2]) * residual).T).reshape(-1, 2, d)
        overlaps[:, 1] *= 0.3  # a square's lower powers are not yet taken out
        powers = np.array([np.bincount(parent, minlength=first + d)[first:] for parent in parents])
        now = norms[each, powers]
        grown = norms[each, np.minimum(powers[:, None] + [[1], [2]], HIGHEST_DEGREE)]
        score = overlaps * now[:, None] / (grown * now.prod(axis=1)[:, None, None])
        best = np.unravel_index(np.argsort(-score, axis=None)[: 16 * _MONOMIALS], score.shape)
        chosen, have = dict[Term, float](), set(parents)
        for i, squared, j in zip(*(index.tolist() for index in best), strict=True):
            child = parents[i]
            for _ in range(1 + squared):
                child = tuple(sorted((*child, first + j)))
                if len(child) <= HIGHEST_DEGREE and child not in have:
                    chosen[child] = 1.0
            if len(chosen) >= _MONOMIALS:
                break
        return chosen

    def dips(self, residual: Array) -> dict[Term, float]:
        """Dips in the parameters, at most two, that on their own explain much of the residual."""
        weights, raw = self.root_weights**2, self.v[: self.dimension]
        places = (raw - raw.min(axis=1)[:, None]) / np.ptp(raw, axis=1)[:, None]
        misfit = np.array(
            [
                np.bincount(bins, residual * self.root_weights, _BINS) ** 2
                / (np.bincount(bins, weights, _BINS) + 3 * weights.mean())
                for bins in np.minimum(_BINS * places, _BINS - 1).astype(int)
            ]
        )
        total = misfit.sum(axis=1)
        chosen: dict[Term, float] = {}
        for j in np.argsort(-total)[:2].tolist():
            if total[j] > max(0.15 * (residual @ residual), 0.3 * total.max()):
                chosen |= self._dips_along(j, np.sqrt(misfit[j]))
        return chosen

    def _dips_along(self, j: int, chance: Array) -> dict[Term, float]:
        """Narrow dips are handicapped, since they say little of what lies beyond the points."""
        low, high = self.v[j].min(), self.v[j].max()
        place = self.rng.choice(_BINS, _DIPS, p=chance / chance.sum()) + self.rng.random(_DIPS)
        centres = low + place / _BINS * (high - low)
        widths = np.exp(self.rng.uniform(np.log(0.05), np.log(6), _DIPS))
        beyond = np.exp(self.rng.uniform(np.log(2), np.log(8), 3))
        centres = np.concatenate([centres, low - beyond, high + beyond])
        widths = np.concatenate([widths, beyond / 10, beyond / 10])
        dips: dict[Term, float] = {
            Dip(j, centre, width): 1 + 0.3 / width
            for centre, width in zip(centres.tolist(), widths.tolist(), strict=True)
        }
        # Densities often fall as a power of the distance to a bound, so that form is favoured.
        for end, bound in zip((low, high), self.bounds[:, j].tolist(), strict=True):
            if 0.3 < abs(bound - end) < 20:
                dips[Dip(j, bound, 0.01)] = 0.5
        return dips
