"""Which new terms are worth trying against a fit's residuals."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ...types import Array
from .terms import Dip, Monomial, Term

HIGHEST_DEGREE = 10
_BINS = 40


def quadratic(dimension: int) -> list[Term]:
    """Every monomial up to degree two, in the parameters themselves."""
    return [m for k in range(3) for m in combinations_with_replacement(range(dimension), k)]


class Candidates:
    """Proposes terms on one set of weighted points."""

    def __init__(self, v: Array, root_weights: Array, bounds: Array, seed: int) -> None:
        self.v, self.dimension = v, len(v) // 2
        self.root_weights, self.bounds = root_weights, bounds
        self.rng = np.random.default_rng(seed)
        # What is left of each power of each variable once its lower powers are taken out.
        some = slice(None, None, len(root_weights) // 1000 + 1)
        powers = np.polynomial.polynomial.polyvander(v[:, some], HIGHEST_DEGREE)
        powers *= root_weights[some, None]
        norms = np.abs(np.diagonal(np.linalg.qr(powers, mode="r"), axis1=1, axis2=2))
        self.norms = np.maximum(norms / norms[:, :1], 1e-12).tolist()
        self.bins = (_BINS * 0.999 * (v - v.min(1)[:, None]) / np.ptp(v, axis=1)[:, None]).astype(int)

    def monomials(self, parents: Sequence[Monomial], values: Array, residual: Array, count: int) -> list[Term]:
        """The parents times one variable or its square, best first by a quick score.

        `values` are the parents at the points, and they and the residual carry the root weights.
        """
        own = [m[-1] >= self.dimension for m in parents]
        chosen: dict[Term, None] = {}
        for family in (False, True):
            members = [i for i, flag in enumerate(own) if flag == family]
            offset = family * self.dimension
            v = self.v[offset : offset + self.dimension]
            overlap = np.abs(values[members] @ (np.vstack([v, v**2]) * residual).T)
            counts = np.zeros((len(members), self.dimension), int)
            for row, i in zip(counts, members, strict=True):
                np.add.at(row, np.subtract(parents[i], offset), 1)
            norms = np.array(self.norms[offset : offset + self.dimension])
            each = np.arange(self.dimension)
            base = norms[each, counts]
            grown = [norms[each, np.minimum(counts + k, HIGHEST_DEGREE)] / base for k in (1, 2)]
            score = overlap / (np.hstack(grown) * base.prod(axis=1)[:, None])
            score[:, self.dimension :] *= 0.3  # its lower powers are not yet taken out
            have, goal = set(parents), len(chosen) + count // 2
            for flat in np.argsort(-score, axis=None)[: 8 * count].tolist():
                i, j = divmod(flat, 2 * self.dimension)
                factors = (offset + j % self.dimension,) * (1 + j // self.dimension)
                for k in range(1, len(factors) + 1):
                    child = tuple(sorted(parents[members[i]] + factors[:k]))
                    if 2 < len(child) <= HIGHEST_DEGREE and child not in have:
                        chosen[child] = None
                if len(chosen) >= goal:
                    break
        return list(chosen)

    def dips(self, residual: Array, count: int) -> list[Term]:
        """Dips of many widths in the two parameters along which the residual varies most."""
        weights = self.root_weights**2
        misfit = np.array(
            [
                np.bincount(bins, residual * self.root_weights, _BINS) ** 2
                / (np.bincount(bins, weights, _BINS) + 3 * weights.mean())
                for bins in self.bins[: self.dimension]
            ]
        )
        total = misfit.sum(axis=1)
        dips: list[Term] = []
        for j in np.argsort(-total)[:2].tolist():
            if total[j] < 0.03 * (residual @ residual) or total[j] < 0.3 * total.max():
                break
            chance = np.sqrt(misfit[j])
            place = self.rng.choice(_BINS, count, p=chance / chance.sum()) + self.rng.random(count)
            centres = self.v[j].min() + place / _BINS * np.ptp(self.v[j])
            widths = np.exp(self.rng.uniform(np.log(0.05), np.log(6), count))
            dips += map(Dip, [j] * count, centres.tolist(), widths.tolist())
            dips += self._outlying_dips(j)
        return dips

    def _outlying_dips(self, j: int) -> list[Dip]:
        """Dips beyond the points, for a density that falls as a power towards a bound or a wall."""
        dips = []
        for end, bound, side in zip((self.v[j].min(), self.v[j].max()), self.bounds[:, j], (-1, 1), strict=True):
            if 0.3 < abs(bound - end) < 20:
                dips.append(Dip(j, float(bound), 0.01))
            for distance in np.exp(self.rng.uniform(np.log(2), np.log(8), 3)).tolist():
                dips.append(Dip(j, float(end + side * distance), 0.1 * distance))
        return dips
