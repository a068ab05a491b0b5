"""A chain's surrogate posterior: fitted, normalised and audited once, for every later test."""

from statistics import NormalDist

import numpy as np

from ...chains import Chain
from ...types import Array
from .edges import abrupt_ends, hidden_edge, ln_inside
from .integration import Integral, integrate
from .model import Model
from .proposal import Mixture, Unbounding
from .space import Space, Untrusted

MOST_HIDDEN_EDGES = 3
FALSE_ALARM = 3e-4  # of the audit as a whole


class Posterior:
    """The surrogate within the edges that the samples show. Raises `Untrusted` if it fails them."""

    def __init__(self, chain: Chain, seed: int) -> None:
        self.space = space = Space(chain)
        self.model, self.seed = Model(space), seed
        self.edges = abrupt_ends(space)
        self.low, self.high = space.low.copy(), space.high.copy()
        for edge in self.edges:
            j = int(np.abs(edge.normal).argmax())
            (self.high if edge.normal[j] > 0 else self.low)[j] = edge.limit / edge.normal[j]
        self.unbounding = Unbounding(self.low, self.high)
        rows = _typical_rows(space)
        components = int(np.clip(60 // space.dimension, 2, 6))
        self.mixture = Mixture.fit(self.unbounding.forward(space.u[rows]), np.ones(len(rows)), components)
        self.whole = integrate(self, self.mixture, self.unbounding, np.random.default_rng(seed))
        self._find_hidden_edges()
        self._audit()

    def __call__(self, u: Array) -> tuple[Array, Array]:
        value, departures = self.model(u)
        return value + ln_inside(self.edges, u), departures

    def _find_hidden_edges(self) -> None:
        for _ in range(MOST_HIDDEN_EDGES + 1):
            edge = hidden_edge(self.space, self.whole)
            if edge is None:
                return
            self.edges.append(edge)
            self.whole = self.whole.times(ln_inside([edge], self.whole.u))
        raise Untrusted("the samples avoid regions that it allows, as if cut by an undeclared prior")

    def _audit(self) -> None:
        """Require the samples' locations, widths and log-posterior to be the surrogate's."""
        space, whole = self.space, self.whole
        heavy = whole.weights > 0
        sigmas = -NormalDist().inv_cdf(FALSE_ALARM / (8 * space.dimension + 2))
        centre = space.weights @ self.model(space.u)[0].clip(-1e3)

        def statistics(u: Array) -> Array:
            z = np.hstack([u, u @ space.principal])
            level = np.maximum(self.model(u)[0] - centre, -20 - space.dimension)
            return np.column_stack([np.tanh(z / 2), np.exp(-(z**2) / 4), level])

        drawn, masses = statistics(whole.u[heavy]), whole.weights[heavy]
        expected = masses @ drawn
        noise = masses**2 @ (drawn - expected) ** 2
        for values, mean, variance in zip(statistics(space.u).T, expected, noise, strict=True):
            gap = abs(space.weights @ values - mean)
            if gap**2 < sigmas**2 * (variance + space.weights**2 @ (values - mean) ** 2) + 1e-8:
                continue  # within the error even of independent rows
            pull = gap / np.sqrt(variance + space.rows.bootstrap.error(values) ** 2)
            if pull > sigmas * 1.1:
                raise Untrusted(
                    f"it describes a posterior that differs from the samples' by {pull:.0f}σ, "
                    "as it does when it is stale or tempered, or the run has not converged"
                )

    def through(self, fixed: Array, values: Array, ln_factor=None) -> Integral:
        """The integral over the other coordinates, where those in the mask have these values."""

        def complete(free: Array) -> Array:
            u = np.tile(values, (len(free), 1))
            u[:, ~fixed] = free
            return u

        def integrand(free: Array) -> tuple[Array, Array]:
            u = complete(free)
            value, departures = self(u)
            return value + ln_factor(u), departures

        if fixed.all():
            return Integral(values[None], *integrand(np.zeros((1, 0))), 1)
        start = self.mixture.given(fixed, np.clip(self.unbounding.forward(values[None])[0], -8, 8)[fixed])
        unbounding = Unbounding(self.low[~fixed], self.high[~fixed])
        found = integrate(integrand, start, unbounding, np.random.default_rng([self.seed, 1]))
        return Integral(complete(found.u), found.ln_weights, found.departures, found.batches)


def _typical_rows(space: Space, count: int = 3000) -> Array:
    """Rows drawn evenly by weight, in an order that the files' order does not affect."""
    order = np.argsort(np.linalg.norm(space.u, axis=1))
    return order[np.searchsorted(np.cumsum(space.weights[order]), (np.arange(count) + 0.5) / count)]
