"""The tested quantities at each row, with their weights and the region that they may occupy."""

from copy import copy
from functools import cached_property

import numpy as np

from ..chains import Chain
from ..chains.target import Target
from ..common.arrays import Array, kish_size, std
from ..common.errors import Refusal
from ..priors.distributions import SciPyDistribution

_NOTICEABLE = 0.001  # Rounding to fewer standard deviations than this does no harm.
_COARSEST = 0.35  # Rounding to more of them than this cannot be undone.
_HEAVIEST = 0.1  # A value that holds this share of the posterior is a point mass.


def stops_dead(heights: Array, weights: Array, bounds: Array) -> Array:
    """Which columns, in standard deviations, end as at a wall short of their upper bound."""
    top = heights.max(axis=0)
    return (bounds > top + 0.05) & (weights @ (heights > top - 0.2) > 0.015)


class Sample:
    """Weighted positions, with the allowed region that they lie in."""

    def __init__(self, chain: Chain, target: Target) -> None:
        self.chain, self.target = chain, target
        axes, self.x = target.axes, target.values(chain)
        for seed, (axis, x) in enumerate(zip(axes, self.x.T, strict=True)):
            x[:] = _unround(axis.name, x, chain.weights, axis.low, axis.high, seed)
        self.factor, self.ln_mass = target.numerator.at_rows(chain)
        self.weights = chain.weights * self.factor
        self.low, self.high = np.array([(a.low, a.high) for a in axes], float).T
        self._period = np.where([a.periodic for a in axes], self.high - self.low, 0.0)
        self._start = self.low.copy()
        for j in np.flatnonzero(self._period):  # Cut the circle opposite the mean.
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
        return std(self.x, self.weights)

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
        """With the bounds moved in to wherever the samples stop dead short of them."""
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
        """Which of the (n, d) points lie in the allowed region."""
        inside = np.all((x >= self.low) & (x <= self.high), axis=1)
        columns = dict(zip(self.target.names, self.wrap(x, self._start).T, strict=True))
        for cut in self.target.cuts:
            inside &= np.asarray(cut.evaluate(columns), bool)
        return inside

    def ln_shape(self, x: Array) -> Array:
        """ln of those tested priors that no quadratic describes, at (n, d) points.

        The posterior inherits their kinks and cusps, so only the rest of it is smoothed.
        """
        total = np.zeros(len(x))
        for axis, column in zip(self.target.axes, x.T, strict=True):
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
        size = float(std(values, self.weights) / error) ** 2 if error > 0 else np.inf
        return min(size, kish_size(self.weights))

    @cached_property
    def size(self) -> float:
        """The effective sample size of the slowest tested quantity."""
        return min(self.n_eff(column) for column in self.x.T)


def _unround(name: str, x: Array, weights: Array, low: float, high: float, seed: int) -> Array:
    """Values on a visible grid, spread evenly over their cells. Others are left as they are."""
    sd, stride = std(x, weights), len(x) // 4000 + 1
    values, cell, counts = np.unique(x[::stride], return_inverse=True, return_counts=True)
    step = np.diff(values).min() if len(values) > 1 else 0.0
    if step < _NOTICEABLE * sd or counts.max() == 1:
        tied = np.bincount(cell, weights[::stride]) * (counts > 1) / weights[::stride].sum()
        if len(values) > 1 and tied.max() > _HEAVIEST:
            raise Refusal(
                f"{tied.max():.0%} of the posterior lies at exactly {name} = "
                f"{values[tied.argmax()]:g}, so it has no density. Check the run for clipped "
                "values or a stuck start, or compare regions."
            )
        return x
    if step > _COARSEST * sd:
        raise Refusal(
            f"{name} comes in steps of {step:g}, too coarse for a density whose width is "
            f"{sd:.2g}. Save the chain with more digits or, if it is discrete, compare regions."
        )
    first, last = np.maximum(x - step / 2, low), np.minimum(x + step / 2, high)
    return first + (last - first) * np.random.default_rng(seed).random(len(x))
