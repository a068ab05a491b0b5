"""Integrating both fits by adaptive importance sampling on randomly shifted lattices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..common.arrays import Array, kish_size
from ..common.lattice import lattice
from .proposal import Mixture
from .space import Untrusted

Integrand = Callable[[Array], tuple[Array, Array]]
"""From the proposal's (n, k) points to the (n, d) points u and the (2, n) ln of the integrands."""

_BATCH = 4000
_FEWEST_BATCHES, _MOST_BATCHES = 5, 20
_MOST_ADAPTATIONS = 4
_EFFICIENT = 0.3  # With so many effective draws per draw, the proposal is good enough.
_GOAL = 0.001  # This is the error sought in ln of the integral.


@dataclass(frozen=True)
class Integral:
    """Draws in equally large independent batches, with their weights under each fit."""

    u: Array
    ln_weights: Array  # Its shape is (2, n).
    batches: int = 1
    ln_cap: float = np.inf  # No draw weighs more than this.

    @cached_property
    def values(self) -> Array:
        """ln of each fit's integral."""
        top = self.ln_weights.max(axis=1)
        if not np.isfinite(top).all():
            raise Untrusted("its fit gives the test point no probability")
        return top + np.log(np.exp(self.ln_weights - top[:, None]).mean(axis=1))

    @cached_property
    def weights(self) -> Array:
        """Under the mean of the two fits. They sum to one."""
        return np.exp(self.ln_weights - self.values[:, None]).mean(axis=0) / len(self.u)

    @property
    def error(self) -> float:
        shares = self.weights.reshape(self.batches, -1).sum(axis=1)
        return float(shares.std(ddof=1) * self.batches**0.5) if self.batches > 1 else 0.0

    def capped(self, most: float) -> "Integral":
        """With no draw weighing more than so many mean draws."""
        ln_cap = float(self.values.mean() + np.log(most))
        return replace(self, ln_weights=np.minimum(self.ln_weights, ln_cap), ln_cap=ln_cap)

    def times(self, ln_factor: Array) -> "Integral":
        return replace(self, ln_weights=self.ln_weights + ln_factor)


def draw(
    integrand: Integrand, mixture: Mixture, rng: np.random.Generator, batches: int
) -> tuple[Array, Integral]:
    """The proposal's points, and the integral that they give."""
    proposal, size = mixture.widened(), mixture.dimension + 1
    y = [proposal.draw(lattice(_BATCH, size, rng.random(size))) for _ in range(batches)]
    u, values = zip(*map(integrand, y), strict=True)
    ln_weights = np.hstack(values) - np.concatenate([proposal.ln_density(batch) for batch in y])
    return np.vstack(y), Integral(np.vstack(u), ln_weights, batches)


def integrate(
    integrand: Integrand, mixture: Mixture, rng: np.random.Generator
) -> tuple[Mixture, Integral]:
    """Adapt the mixture to the integrand, then draw as much as the noise calls for.

    Returns the proposal that was drawn from, and the integral.
    """
    for count in range(_MOST_ADAPTATIONS):
        y, trial = draw(integrand, mixture, rng, 1 + mixture.dimension // 10)
        weights = trial.weights
        efficient = kish_size(weights) > _EFFICIENT * len(y)
        # Capping the largest weights keeps a poor start from collapsing onto one draw.
        capped = min(3 if efficient else 10 + mixture.dimension, int(np.count_nonzero(weights)))
        mixture = mixture.refit(y, np.minimum(weights, np.sort(weights)[-capped]), 4)
        if efficient and (count or mixture.dimension < 8):
            break
    first = draw(integrand, mixture, rng, _FEWEST_BATCHES)[1]
    batches = min(int(_FEWEST_BATCHES * (first.error / _GOAL) ** 2), _MOST_BATCHES)
    more = draw(integrand, mixture, rng, max(batches - _FEWEST_BATCHES, 1))[1]
    u, ln_weights = np.vstack([first.u, more.u]), np.hstack([first.ln_weights, more.ln_weights])
    return mixture.widened(), Integral(u, ln_weights, first.batches + more.batches)
