"""The density that an estimator is asked to measure on a chain."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from ..expressions import Expression
from ..priors import Factor, Prior
from ..priors.distributions import LogUniform, Uniform
from .samples import Samples

BY_ROW = "an array of ln L"  # A factor that is known only at the rows has this for its one column.


@dataclass(frozen=True)
class Reweighting:
    """A factor r on the posterior. Empty, it is one.

    It is part of one prior over part of another, times the likelihood of any added data.
    """

    above: Prior = field(default_factory=Prior)
    below: Prior = field(default_factory=Prior)
    data: tuple[Factor, ...] = ()

    @classmethod
    def between(cls, new: Prior, old: Prior, data: tuple[Factor, ...] = ()) -> "Reweighting":
        return cls(new.without(old), old.without(new), data)

    @property
    def of_priors(self) -> "Reweighting":
        """The same without the data."""
        return replace(self, data=())

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.above.times(*self.data).names + self.below.names))

    def __bool__(self) -> bool:
        return bool(self.names)

    def log(self, columns: Columns) -> Array:
        """ln r, which is −inf outside either prior."""
        above, below = self.above.times(*self.data).log(columns), self.below.log(columns)
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(below), above - below, -np.inf)

    def at_rows(self, samples: Samples) -> tuple[Array, float]:
        """r at each row, scaled to a posterior mean of one, and ln of that scale."""
        if not self:
            return np.ones(len(samples)), 0.0
        if any(BY_ROW in (f.names or ()) and len(f.log({})) != len(samples) for f in self.data):
            raise Refusal("An array of ln L holds only for the whole chain. Give a function.")
        log = self.log(samples.columns(name for name in self.names if name != BY_ROW))
        if not np.isfinite(top := log.max()):
            raise Refusal(
                "No sample lies where the new prior or data allow. Run the sampler with them."
            )
        ratio = np.exp(log - top)
        mean = samples.weights @ ratio
        return ratio / mean, float(top + np.log(mean))

    @property
    def ln_constant(self) -> float | None:
        """ln r, if it only widens flat priors and so is the same all over the run's."""
        new, old = self.above.marginals, self.below.marginals
        if self.above.factors or self.below.factors or self.data:
            return None
        for name, was in old.items():
            flat = name in new and isinstance(was, Uniform | LogUniform)
            if not flat or new[name].truncated(was.low, was.high) != was:
                return None
        return float(self.log({name: was.ppf(0.5) for name, was in old.items()}))


@dataclass(frozen=True)
class Axis:
    """One tested quantity, and the range that the posterior can occupy."""

    name: str  # This is a column's full name, or an expression's text.
    expression: Expression  # This gives its value from the columns.
    formula: Expression | None = None  # This does so from the sampled parameters, if known.
    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False
    logarithmic: bool = False  # Its prior covers decades, so its density is smoother in ln x.


@dataclass(frozen=True)
class Target:
    """The density of the tested quantities φ under the posterior p times a factor r0:

    ∫ δ(φ(x) − φ*) p(x) r0(x) dx
    """

    axes: tuple[Axis, ...]
    cuts: tuple[Expression, ...] = ()  # These further edges involve the axes' names alone.
    numerator: Reweighting = field(default_factory=Reweighting)  # This is r0.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def formulas(self) -> list[Expression]:
        """The tested quantities in the sampled parameters, as far as that is known."""
        return [axis.formula or axis.expression for axis in self.axes]

    def without_constants(self, point: Array) -> tuple["Target", float]:
        """Take out of r0 what is constant where φ is at the point, and give ln of that too.

        Weights that did not need to vary would only add noise, or need a fit of their own.
        """
        constant = tuple(f for f in self.numerator.data if set(f.names or ()) <= set(self.names))
        at = dict(zip(self.names, point[:, None], strict=True))
        ln_data = Prior({}, constant).log(at).item()
        rest = replace(
            self.numerator, data=tuple(f for f in self.numerator.data if f not in constant)
        )
        if (ln_prior := rest.ln_constant) is None:
            return replace(self, numerator=rest), ln_data
        return replace(self, numerator=Reweighting()), ln_data + ln_prior

    def values(self, samples: Samples) -> Array:
        """The (row, axis) array of the tested quantities."""
        columns = samples.columns(name for axis in self.axes for name in axis.expression.names)
        return np.column_stack([axis.expression(columns) for axis in self.axes])
