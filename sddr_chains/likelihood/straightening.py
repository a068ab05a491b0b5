"""Coordinates in which curved degeneracies are straight, learnt from the samples' positions."""

from itertools import combinations_with_replacement

import numpy as np

from ..common.arrays import Array
from .selection import forward_selection
from .space import Space, principal_axes
from .terms import Monomial, evaluate

_LOGS_WORTH = 0.05  # nats per sample by which logarithms must improve a Gaussian's fit
_BENT = 0.75  # a trend is removed if it leaves less than this of a component's variance
_LEADING = {2: 20, 3: 6, 4: 4}  # how many of the widest components a trend of each degree may use


class Straightening:
    """Logarithms where they help, then principal components less their trends with wider ones."""

    def __init__(self, space: Space) -> None:
        u, d = space.typical, space.dimension
        zero = -space.mean / space.sd  # the u at which each parameter vanishes
        self._floor = (space.u.min(axis=0) - zero) / 2
        positive = (self._floor > 0.02) & ~space.logarithmic  # and not pressed against zero
        self.zero = _logarithms(u, np.where(positive, zero, -np.inf))
        y = self._logs(u)
        self._mean = y.mean(axis=0)
        self._axes = principal_axes(np.atleast_2d(np.corrcoef(y.T))) / y.std(axis=0)[:, None]
        terms: list[Monomial] = [(j,) for j in range(d)]
        terms += [()] + [
            term
            for degree, count in _LEADING.items()
            for term in combinations_with_replacement(range(min(count, d - 1)), degree)
        ]
        values = evaluate(terms, self._components(u))
        n_eff = min(2 * space.n_eff, len(np.unique(u[:, 0])))
        recipe = _detrend(values @ values.T / len(u), terms, d, n_eff)
        used = np.flatnonzero(recipe.any(axis=0))
        self._terms, self._recipe = [terms[i] for i in used], recipe[:, used]
        self.linear = len(used) == d and not np.isfinite(self.zero).any()

    def __call__(self, u: Array) -> Array:
        """A (2d, n) array: the parameters, then the straightened coordinates.

        Terms are few in the first where the physics couples few parameters, and in the second
        where many share a degeneracy.
        """
        return np.vstack([u.T, self._recipe @ evaluate(self._terms, self._components(u))])

    def _logs(self, u: Array) -> Array:
        y, logged = u.copy(), np.isfinite(self.zero)
        y[:, logged] = np.log(np.maximum(u[:, logged] - self.zero[logged], self._floor[logged]))
        return y

    def _components(self, u: Array) -> Array:
        return self._axes.T @ (self._logs(u) - self._mean).T


def _logarithms(u: Array, zero: Array) -> Array:
    """`zero` for the positive parameters whose logarithms are nearer Gaussian, else −inf."""
    d, possible = len(zero), np.flatnonzero(zero > -100)
    logs = np.log(u[:, possible] - zero[possible])
    covariance = np.atleast_2d(np.cov(np.hstack([u, logs]).T))
    ln_jacobians = logs.mean(axis=0)

    def cost(logged: Array) -> float:
        columns = np.arange(d)
        columns[possible[logged]] = d + np.flatnonzero(logged)
        return (
            np.linalg.slogdet(covariance[np.ix_(columns, columns)])[1] / 2 + ln_jacobians @ logged
        )

    def descend(logged: Array) -> Array:
        for flip in np.tile(np.eye(len(possible), dtype=bool), (2, 1)):
            logged = min(logged, logged ^ flip, key=cost)
        return logged

    none = np.zeros(len(possible), bool)
    best = min(descend(none), descend(~none), key=cost)
    chosen = possible[best] if cost(best) < cost(none) - _LOGS_WORTH else []
    return np.where(np.isin(np.arange(d), chosen), zero, -np.inf)


def _detrend(gram: Array, terms: list[Monomial], d: int, n_eff: float) -> Array:
    """Each component's coefficients on the terms, of which the first d are the components."""
    recipe = np.eye(d, len(terms))
    last = np.array([max(term, default=-1) for term in terms])
    for j in range(1, d):
        allowed = np.flatnonzero(last < j)
        own = gram[np.ix_(allowed, allowed)]
        chosen = allowed[forward_selection(own, gram[allowed, j], 1.0, size=n_eff, most=80)]
        trend = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, j])
        left = 1 - trend @ gram[chosen, j]
        if left < _BENT:
            recipe[j, chosen] = -trend
            recipe[j] /= max(left, 1e-12) ** 0.5
    return recipe
