"""Two independent fits to one value per row, each made on half of the rows."""

import numpy as np

from ..common.arrays import Array, quantile
from .network import Network, fit_network
from .polynomial import Points, Polynomial, fit_polynomial
from .space import Space, Untrusted
from .straightening import Straightening
from .terms import quadratic

_GOOD_ENOUGH = 0.015  # Where a polynomial misses held-out rows by less, no network is tried.
_SHARES = (0.0, 0.3, 0.5, 0.65, 1.0)  # A smaller share of either would not repay its time.
_POLYNOMIAL_ROWS = 2200  # A polynomial is fitted to these, and three more for each quadratic term.
_ROWS_PER_TERM, _SPARE_ROWS = (
    1.5,
    50,
)  # With fewer rows in each half, even a quadratic is overfitted.
_HIGHEST_DEGREE = 10  # Held-out rows usually stop the growth well before this.
_MOST_STRESS = 3.0  # A row's weight grows as the square of its σ beyond the first, up to this.
# Rows below a quantile of the column lose their weight, by a factor e for each so many nats. A
# Markov chain's lowest rows are still typical of its tails, and a nested run's are not.
_MARKOV_FADE, _WEIGHTED_FADE = (0.01, 3.0), (0.1, 1.0)
_DEEPEST = 15  # Rows so far below that quantile are left out: no test within reach lies there.
_CHUNK = 2048  # So many points are evaluated at once.


class Model:
    """Each fit is a polynomial, a network, or the mean of the two that its held-out rows favour."""

    def __init__(self, space: Space, coordinates: Straightening, target: Array) -> None:
        self._coordinates, self._offset = coordinates, float(space.weights @ target)
        y = coordinates.forward(space.typical)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(y.T)))
        self._centre = y.mean(axis=0)
        self._axes = axes / np.sqrt(variances) / y.std(axis=0)[:, None]
        target, weights = target - self._offset, _fitting_weights(space)
        d = space.dimension
        starts = [quadratic(d), quadratic(d, first=d)]
        terms = len(starts[0])
        rows = [_distinct(space, (space.halves == k) & (weights > 0)) for k in (0, 1)]
        if min(map(len, rows)) < _ROWS_PER_TERM * terms + _SPARE_ROWS:
            raise Untrusted(
                f"about {sum(map(len, rows))} distinct rows are too few to fit it in "
                f"{space.dimension} parameters"
            )
        some = [_outermost(own, _POLYNOMIAL_ROWS + 3 * terms) for own in rows]
        points = [Points(self._variables(space.u[i]), target[i], weights[i]) for i in some]
        z = self._variables(space.u)[d:].T

        def polynomial(k: int) -> Polynomial:
            return fit_polynomial(points[k], points[1 - k], starts, _HIGHEST_DEGREE, space.bounds)

        def network(k: int) -> Network:
            return fit_network(z[rows[k]], target[rows[k]], weights[rows[k]])

        # The first half's fits settle the networks' share, so the second makes only what is used.
        self._polynomials, self._share, held_out = [polynomial(0)], 0.0, points[1]
        by_polynomial = self._polynomials[0](held_out.v)
        if held_out.miss(by_polynomial) > _GOOD_ENOUGH:
            self._networks = [network(0)]
            change = self._networks[0](z[some[1]]) - by_polynomial
            self._share = min(_SHARES, key=lambda s: held_out.miss(by_polynomial + s * change))
        if self._share < 1:
            self._polynomials.append(polynomial(1))
        if self._share > 0:
            self._networks.append(network(1))

    def __call__(self, u: Array) -> Array:
        """Both fits at (n, d) points, as a (2, n) array."""
        values = np.zeros((2, len(u)))
        for start in range(0, len(u), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            v = self._variables(u[chunk])
            if self._share < 1:
                values[:, chunk] += (1 - self._share) * np.array([f(v) for f in self._polynomials])
            if self._share > 0:
                z = v[len(v) // 2 :].T
                values[:, chunk] += self._share * np.array([f(z) for f in self._networks])
        return values + self._offset

    def _variables(self, u: Array) -> Array:
        """A (2d, n) array: the parameters, then the straightened coordinates' principal components.

        Terms are few in the first where the physics couples few parameters, and in the second
        where many share a degeneracy.
        """
        z = (self._coordinates.forward(u) - self._centre) @ self._axes
        return np.ascontiguousarray(np.hstack([u, z.clip(-50, 50)]).T)


def _fitting_weights(space: Space) -> Array:
    """Rows far out in some parameter count for more, since that is where tests are made.

    Rows far below the bulk, as nested runs have, count for less.
    """
    share, fall = _MARKOV_FADE if space.is_markov else _WEIGHTED_FADE
    edge, middle = quantile(space.log_posterior, [share, 0.5], space.weights)
    depth = np.maximum(edge - space.log_posterior, 0)
    stress = np.clip(np.abs(space.u).max(axis=1) - 1, 1, _MOST_STRESS) ** 2
    return np.where(depth < _DEEPEST + (middle - edge) / 2, np.exp(-depth / fall) * stress, 0.0)


def _distinct(space: Space, eligible: Array) -> Array:
    """The eligible rows without repeats, outermost first: an order that files do not affect."""
    rows = np.flatnonzero(eligible)
    radius = np.abs(space.u[rows]).max(axis=1) + 1e-3 * np.linalg.norm(space.u[rows], axis=1)
    return rows[np.unique(-radius, return_index=True)[1]]


def _outermost(rows: Array, most: int) -> Array:
    """Up to `most` of the rows: all of the first, and ever fewer of the later ones."""
    if len(rows) <= most:
        return rows
    share = np.linspace(0, 1, most)
    return rows[np.round(share * (most - 1) + share**2 * (len(rows) - most)).astype(int)]
