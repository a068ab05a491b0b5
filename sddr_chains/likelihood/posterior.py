"""A chain's surrogate posterior: fitted, normalised and audited once, for every later test."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ..chains import Chain
from ..common.arrays import Array
from .edges import abrupt_ends, hidden_edge, ln_inside
from .integration import Integral, integrate
from .model import Model
from .proposal import Mixture, Unbounding
from .space import Space, Untrusted, principal_axes
from .voids import emptiness

MOST_HIDDEN_EDGES = 3
REJECTED, DOUBTED = 1e-4, 1e-2  # the chance that a sound surrogate's audit is this bad
_VOID_REJECTED, _VOID_DOUBTED = 4.8, 3.4  # sound surrogates rarely pass 3


class Posterior:
    """The surrogate, within the edges that the samples show. Raises `Untrusted` if it fails."""

    def __init__(self, chain: Chain, seed: int) -> None:
        self.space = space = Space(chain)
        self.model, self.seed = Model(space), seed
        self.edges = abrupt_ends(space)
        low, high = space.low.copy(), space.high.copy()
        for edge in self.edges:
            j = int(np.abs(edge.normal).argmax())
            (high if edge.normal[j] > 0 else low)[j] = edge.limit / edge.normal[j]
        self.unbounding = Unbounding.choose(low, high, space.covariance, self.model.variables.zero)
        components = int(np.clip(72 // space.dimension, 2, 8))
        self.mixture = Mixture.fit(self.unbounding.forward(space.typical), components)
        self.whole = integrate(self, self.mixture, self.unbounding, np.random.default_rng(seed))
        self._find_hidden_edges()
        self._doubted = self._audit()
        self._voids: dict[bytes, tuple[float, str]] = {}
        # The share of the posterior that may lie where no row has been.
        self.unseen = max(4 / space.n_eff, 0.001)

    def __call__(self, u: Array) -> tuple[Array, Array]:
        value, departures = self.model(u)
        return value + ln_inside(self.edges, u), departures

    def section(self, fixed: Array, point: Array, ln_factor: Callable[[Array], Array]) -> Integral:
        """The integral, times a factor, with the masked coordinates held at `point`'s."""

        def complete(free: Array) -> Array:
            u = np.tile(point, (len(free), 1))
            u[:, ~fixed] = free
            return u

        def integrand(free: Array) -> tuple[Array, Array]:
            u = complete(free)
            value, departures = self(u)
            return value + ln_factor(u), departures

        if fixed.all():
            value, departures = integrand(np.zeros((1, 0)))
            return Integral(point[None], value, value, departures, 1)
        start = self.mixture.given(fixed, self.unbounding.forward(point[None])[0, fixed])
        unbounding = self.unbounding.only(~fixed)
        found = integrate(integrand, start, unbounding, np.random.default_rng([self.seed, 1]))
        return replace(found, u=complete(found.u))

    def _find_hidden_edges(self) -> None:
        for _ in range(MOST_HIDDEN_EDGES + 1):
            edge = hidden_edge(self.space, self.whole)
            if edge is None:
                return
            self.edges.append(edge)
            self.whole = self.whole.times(ln_inside([edge], self.whole.u))
        raise Untrusted("the samples avoid regions that it allows, as if a prior were undeclared")

    def in_doubt(self, tested: Array) -> bool:
        """Whether the samples hint at a fault. Raises `Untrusted` at a plain void among them."""
        if tested.tobytes() not in self._voids:
            self._voids[tested.tobytes()] = emptiness(self.space, self.whole, tested)
        pull, plane = self._voids[tested.tobytes()]
        if pull > _VOID_REJECTED:
            raise Untrusted(
                f"the samples avoid a region of {plane} that it allows, as if a prior were "
                "undeclared"
            )
        return self._doubted or pull > _VOID_DOUBTED

    def _audit(self) -> bool:
        """Require the samples' locations, widths and log-posterior to be the surrogate's.

        Returns whether they agree so poorly that a small error in the column is plausible.
        """
        space, whole = self.space, self.whole
        lowest = space.weights @ space.level - 20 - space.dimension

        # The samples' own axes would follow their noise, and so always seem to disagree.
        axes = principal_axes(np.atleast_2d(np.cov(whole.u.T, aweights=whole.weights, ddof=0)))

        def statistics(u: Array, level: Array) -> Array:
            z = np.hstack([u, u @ axes])
            return np.column_stack([np.tanh(z / 2), np.exp(-(z**2) / 4), np.maximum(level, lowest)])

        drawn, sampled = statistics(whole.u, whole.level), statistics(space.u, space.level)
        expected = whole.weights @ drawn
        noise = whole.weights**2 @ (drawn - expected) ** 2
        noise[-1] += self.model.scatter**4 + 1e-6  # misfit moves the mean level at second order
        gaps = np.abs(space.weights @ sampled - expected)
        rejected, doubted = (-NormalDist().inv_cdf(p / 2 / len(gaps)) for p in (REJECTED, DOUBTED))
        # Only gaps too large even for independent rows need the bootstrap.
        independent = noise + space.weights**2 @ (sampled - expected) ** 2 / 2
        pulls = [
            gaps[j] / np.sqrt(noise[j] + space.rows.bootstrap.error(sampled[:, j]) ** 2)
            for j in np.flatnonzero(gaps > doubted * np.sqrt(independent))
        ]
        worst = max(pulls, default=0.0)
        if worst > rejected:
            raise Untrusted(
                f"it describes a posterior that differs from the samples' by {worst:.0f}σ, "
                "as it does when it is stale or tempered, or the run has not converged"
            )
        return bool(worst > doubted)
