"""The tested quantities at each row, as the positions-only estimators see them."""

from copy import copy
from functools import cached_property

import numpy as np

from ..chains import Chain
from ..errors import Refusal
from ..priors.distributions import SciPyDistribution
from ..types import Array
from ..weighted import spread
from .base import Question, Reweighting
from .rounding import unround


def factor(chain: Chain, reweighting: Reweighting | None) -> tuple[Array, float]:
    """A reweighting at each row, scaled to a posterior mean of one, and ln of that scale."""
    if reweighting is None:
        return np.ones(len(chain)), 0.0
    log = np.broadcast_to(reweighting.log(chain.columns(reweighting.names)), len(chain))
    if not np.isfinite(top := log.max()):
        raise Refusal("No sample lies inside the requested prior. Run the sampler with that prior.")
    ratio = np.exp(log - top)
    mean = chain.weights @ ratio
    return ratio / mean, float(top + np.log(mean))


def stops_dead(heights: Array, weights: Array, bounds: Array) -> Array:
    """Which columns, in standard deviations, end as at a wall short of their upper bound."""
    top = heights.max(axis=0)
    return (bounds > top + 0.05) & (weights @ (heights > top - 0.2) > 0.015)


class Sample:
    """Weighted positions, with the support that they lie in."""

    def __init__(self, chain: Chain, question: Question) -> None:
        self.chain, self.question = chain, question
        axes = question.axes
        columns = chain.columns(
            name for a in axes for name in (a.expression.names if a.expression else [a.name])
        )
        self.x = np.column_stack(
            [a.expression.evaluate(columns) if a.expression else columns[a.name] for a in axes]
        )
        for seed, (axis, x) in enumerate(zip(axes, self.x.T, strict=True)):
            x[:] = unround(axis.name, x, chain.weights, axis.low, axis.high, seed)
        self.factor, self.ln_mass = factor(chain, question.numerator)
        self.weights = chain.weights * self.factor
        self.low, self.high = np.array([(a.low, a.high) for a in axes], float).T
        self._period = np.where([a.periodic for a in axes], self.high - self.low, 0.0)
        self._start = self.low.copy()
        for j in np.flatnonzero(self._period):  # open the circle opposite the samples' mean
            turn = 2 * np.pi / self._period[j]
            self.low[j] = np.angle(self.weights @ np.exp(1j * turn * self.x[:, j])) / turn
            self.low[j] -= self._period[j] / 2
            self.high[j] = self.low[j] + self._period[j]
        self.x = self.wrap(self.x)

    @property
    def dimension(self) -> int:
        return len(self.low)

    @property
    def sd(self) -> Array:
        return spread(self.x, self.weights)

    @property
    def kish(self) -> float:
        """The effective size that the weights alone leave."""
        return 1 / float(self.weights @ self.weights)

    def within(self, low: Array, high: Array) -> "Sample":
        """The samples in a box, as if the posterior ended there. `ln_mass` gains their share."""
        part = copy(self)
        part.low, part.high = np.maximum(self.low, low), np.minimum(self.high, high)
        inside = np.all((self.x >= low) & (self.x <= high), axis=1)
        share = self.weights @ inside
        part.factor, part.weights = self.factor * inside / share, self.weights * inside / share
        part.ln_mass += float(np.log(share))
        return part

    def trimmed(self) -> "Sample":
        """With the support cut back to wherever the samples stop dead, short of its bounds."""
        x, weights = self.x[self.weights > 0], self.weights[self.weights > 0]
        low, high, sd = x.min(axis=0), x.max(axis=0), self.sd
        return self.within(
            np.where(stops_dead(-x / sd, weights, -self.low / sd), low, -np.inf),
            np.where(stops_dead(x / sd, weights, self.high / sd), high, np.inf),
        )

    def wrap(self, x: Array, low: Array | None = None) -> Array:
        """Points with their periodic coordinates brought into the range that starts at `low`."""
        x, low = np.array(x, float), self.low if low is None else low
        for j in np.flatnonzero(self._period):
            x[..., j] = low[j] + (x[..., j] - low[j]) % self._period[j]
        return x

    def contains(self, x: Array) -> Array:
        """Which of the (n, d) points lie in the support."""
        inside = np.all((x >= self.low) & (x <= self.high), axis=1)
        columns = dict(zip(self.question.names, self.wrap(x, self._start).T, strict=True))
        for cut in self.question.cuts:
            inside &= np.asarray(cut.evaluate(columns), bool)
        return inside

    def ln_shape(self, x: Array) -> Array:
        """ln of those tested priors that no quadratic describes, at (n, d) points.

        The posterior inherits their kinks and cusps, so only the rest of it is smoothed.
        """
        total = np.zeros(len(x))
        for axis, column in zip(self.question.axes, x.T, strict=True):
            shape = self.chain.prior.marginals.get(axis.name)
            if isinstance(shape, SciPyDistribution) and not (axis.periodic or axis.logarithmic):
                total += np.clip(shape.logpdf(column), -700, 700)
        return total

    def base_influence(self, influence: Array) -> Array:
        """An influence under these weights, as one under the chain's."""
        return self.factor * (influence - self.weights @ influence)

    def n_eff(self, values: Array) -> float:
        """How many independent samples would measure the mean of `values` as well."""
        error = self.chain.bootstrap.error(self.base_influence(values))
        size = float(spread(values, self.weights) / error) ** 2 if error > 0 else np.inf
        return min(size, self.kish)

    @cached_property
    def size(self) -> float:
        """The effective sample size of the slowest tested quantity."""
        return min(self.n_eff(column) for column in self.x.T)
