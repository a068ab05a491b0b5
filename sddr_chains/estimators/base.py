"""What estimators are asked, and what they answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ..priors import Expression
from ..types import Array, Columns

NORMAL_95 = 1.645  # the one-sided quantile at which limits are calibrated


@dataclass(frozen=True)
class Axis:
    """One tested quantity and the range that the posterior can occupy."""

    name: str  # a column's full name, or an expression's text
    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False
    logarithmic: bool = False  # the prior spreads over decades, so smooth in ln x
    expression: Expression | None = None  # None for a column


@dataclass(frozen=True)
class Reweighting:
    """A factor r on the posterior, such as one prior over another."""

    names: tuple[str, ...]  # the columns that it reads
    log: Callable[[Columns], Array]  # ln r; may be −inf


@dataclass(frozen=True)
class Question:
    """The density of the tested quantities φ under the posterior p times a factor r0:

    ∫ δ(φ(x) − φ*) p(x) r0(x) dx
    """

    axes: tuple[Axis, ...]
    cuts: tuple[Expression, ...] = ()  # further edges of the posterior, in the axes' names alone
    numerator: Reweighting | None = None  # r0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)


@dataclass(frozen=True)
class Estimate:
    """A log-density with its standard error.

    For a bound, the upper limit at one-sided normal quantile z is value + z × error.
    """

    value: float
    error: float
    method: str
    bound: bool = False
    notes: tuple[str, ...] = ()
    parts: tuple["Estimate", ...] = ()  # the separate estimates behind an automatic choice


class Estimator(Protocol):
    """A question fitted to a chain; asking at another point reuses the fit."""

    def at(self, point: Array, denominator: Reweighting | None = None) -> Estimate:
        """ln of the question's density at `point`, over ∫ p(x) r1(x) dx if r1 is given."""
