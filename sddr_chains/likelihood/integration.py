"""Integrating the surrogate by adaptive importance sampling on randomly shifted lattices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..common.arrays import Array
from ..common.lattice import lattice
from .proposal import Mixture, Unbounding
from .space import Untrusted

Integrand = Callable[[Array], tuple[Array, Array]]
"""From (n, d) points to ln of the integrand and its variants' departures from that."""

_BATCH = 4000
_FEWEST_BATCHES, _MOST_BATCHES = 5, 12
_GOAL = 0.001


@dataclass(frozen=True)
class Integral:
    """Weighted draws, in equally large independent batches."""

    u: Array
    level: Array  # ln of the integrand
    ln_weights: Array
    departures: Array  # (variants, n)
    batches: int

    @cached_property
    def value(self) -> float:
        """ln of the integral."""
        top = self.ln_weights.max()
        if top == -np.inf:
            raise Untrusted("its fit gives the test point no probability")
        return float(top + np.log(np.exp(self.ln_weights - top).mean()))

    @cached_property
    def weights(self) -> Array:
        """They sum to one."""
        return np.exp(self.ln_weights - self.value) / len(self.ln_weights)

    @property
    def error(self) -> float:
        shares = self.weights.reshape(self.batches, -1).sum(axis=1)
        return float(shares.std(ddof=1) * self.batches**0.5) if self.batches > 1 else 0.0

    def times(self, ln_factor: Array) -> "Integral":
        return replace(self, ln_weights=self.ln_weights + ln_factor)


def integrate(
    integrand: Integrand, mixture: Mixture, unbounding: Unbounding, rng: np.random.Generator
) -> Integral:
    """Adapt the mixture to the integrand, then draw until the noise is negligible."""
    d = mixture.means.shape[1]

    def draw(proposal: Mixture) -> tuple[Array, Integral]:
        y = proposal.draw(lattice(_BATCH, d + 1, rng.random(d + 1)))
        u, ln_jacobian = unbounding.backward(y)
        value, departures = integrand(u)
        return y, Integral(u, value, value + ln_jacobian - proposal.ln_density(y), departures, 1)

    for _ in range(5):
        y, trial = draw(mixture.widened())
        efficiency = 1 / (trial.weights @ trial.weights) / len(y)
        # Capping the largest weights keeps a poor start from collapsing onto one draw.
        cap = np.sort(trial.weights)[-min(10 + d, np.count_nonzero(trial.weights))]
        mixture = mixture.refit(y, np.minimum(trial.weights, cap), 4)
        if efficiency > 0.3:
            break
    proposal, batches = mixture.widened(), []
    while True:
        batches.append(draw(proposal)[1])
        if len(batches) < _FEWEST_BATCHES:
            continue
        integral = Integral(
            np.vstack([batch.u for batch in batches]),
            np.concatenate([batch.level for batch in batches]),
            np.concatenate([batch.ln_weights for batch in batches]),
            np.hstack([batch.departures for batch in batches]),
            len(batches),
        )
        if integral.error < _GOAL or len(batches) == _MOST_BATCHES:
            return integral
