"""The tested quantities at each row, as the positions-only estimators see them."""

from functools import cached_property

import numpy as np

from ..chains import Chain
from ..errors import Refusal
from ..types import Array
from .base import Question, Reweighting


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

    def base_influence(self, influence: Array) -> Array:
        """An influence under these weights, as one under the chain's."""
        return self.factor * (influence - self.weights @ influence)

    def n_eff(self, values: Array) -> float:
        """How many independent samples would measure the mean of `values` as well."""
        error = self.chain.bootstrap.error(self.base_influence(values))
        spread = self.weights @ (values - self.weights @ values) ** 2
        return min(float(spread / error**2), self.kish) if error > 0 else self.kish

    @cached_property
    def kish(self) -> float:
        """The effective size that the weights alone leave."""
        return 1 / float(self.weights @ self.weights)

    @cached_property
    def size(self) -> float:
        """The effective sample size of the slowest tested quantity."""
        return min(self.n_eff(column) for column in self.x.T)
