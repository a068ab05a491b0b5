"""Coordinates in which curved degeneracies are straight, learnt from the rows' positions."""

import numpy as np

from ..common.arrays import Array
from .polynomial import Points, Polynomial, fit_polynomial

_LOGS_WORTH = 0.05  # Logarithms must improve a Gaussian's fit by so many nats per row.
_THIN = 0.6  # A parameter that is narrower when the others are held is on a degeneracy.
_BENT = 0.85  # A curved trend is removed if it leaves less than this of what a straight one does.
_HIGHEST_DEGREE = 5  # A trend must still hold a little beyond the rows.


class Straightening:
    """Takes logarithms where they help, then each thin parameter less its trend with the rest.

    `u` are equally weighted, standardised points. `zero` is where each parameter vanishes, or
    −inf if it is not to be logged. The first `kept` coordinates are left as they are.
    """

    def __init__(self, u: Array, zero: Array, kept: int = 0) -> None:
        self._zero = _logarithms(u, zero)
        self.logged = np.isfinite(self._zero)
        self._trends: list[tuple[int, list[int], Polynomial]] = []
        y = self.forward(u[np.unique(u.sum(axis=1), return_index=True)[1]])
        rest = list(range(u.shape[1]))
        while len(rest) > max(kept, 1):
            widths = np.diag(np.linalg.inv(np.cov(y[:, rest].T)))[kept:] ** -0.5
            j = rest.pop(kept + int(widths.argmin()))
            if widths.min() > _THIN:
                break
            own, other = (Points(h[:, rest].T, h[:, j], np.ones(len(h))) for h in (y[::2], y[1::2]))
            line = [(), *((i,) for i in range(len(rest)))]
            trend = fit_polynomial(own, other, [line], _HIGHEST_DEGREE)
            if np.std(other.target - trend(other.v)) > _BENT * widths.min():
                break
            self._trends.append((j, rest.copy(), trend))

    def forward(self, u: Array) -> Array:
        y, scale = u.copy(), -self._zero[self.logged]
        y[:, self.logged] = scale * np.log(np.maximum(1 + u[:, self.logged] / scale, 1e-3))
        for j, others, trend in self._trends:
            y[:, j] -= trend(y.T[others])
        return y

    def backward(self, y: Array) -> tuple[Array, Array]:
        """The points u, and ln |du/dy|."""
        u, scale = y.copy(), -self._zero[self.logged]
        for j, others, trend in self._trends[::-1]:
            u[:, j] += trend(u.T[others])
        logs = np.minimum(u[:, self.logged] / scale, 50)  # A trend may run away.
        u[:, self.logged] = scale * np.expm1(logs)
        return u, logs.sum(axis=1)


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
