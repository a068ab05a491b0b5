"""Normalised 1-D priors. The three usual shapes avoid `scipy.stats`, which is slow to import."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Array
from ..common.errors import Refusal
from ..expressions.conditions import ROUNDING
from ..expressions.operations import scipy_family

_SEVEN_DIGITS = 1e-6  # Our messages print a limit to this precision.


@dataclass(frozen=True, repr=False)
class Distribution(ABC):
    """A normalised density on [low, high]. `str` gives its ``--prior`` spelling.

    Attributes
    ----------
    low, high : float
        Its limits, which may be infinite.
    """

    low: float
    high: float

    def logpdf(self, x: ArrayLike) -> Array:
        x = np.asarray(x, dtype=float)
        with np.errstate(all="ignore"):
            return np.where((x >= self.low) & (x <= self.high), self._logpdf(x), -np.inf)

    def cdf(self, x: ArrayLike) -> Array:
        return np.clip(self._cdf(np.clip(np.asarray(x, dtype=float), self.low, self.high)), 0, 1)

    def ppf(self, q: ArrayLike) -> Array:
        return np.clip(self._ppf(np.asarray(q, dtype=float)), self.low, self.high)

    def truncated(self, low: float, high: float) -> Self:
        """The same shape, renormalised over its overlap with [low, high]."""
        new = replace(self, low=max(self.low, float(low)), high=min(self.high, float(high)))
        if not (new.low < new.high and np.isfinite(new.logpdf(new.ppf(0.5)))):
            raise Refusal(f"The prior {self} has no mass between {low:g} and {high:g}.")
        return new

    def excludes(self, x: Array) -> Array:
        """Which values lie beyond the limits by more than a file's rounding."""
        slack = ROUNDING * np.abs(x)
        return (x + slack < self.low) | (x - slack > self.high)

    def resembles(self, other: "Distribution") -> bool:
        """Whether the two agree to the digits that files keep."""
        shares = np.array([1e-9, 0.01, 0.2, 0.5, 0.8, 0.99, 1 - 1e-9])
        pairs = (self, other), (other, self)
        return all(np.allclose(a.cdf(b.ppf(shares)), shares, atol=1e-4) for a, b in pairs)

    def aligned_with(self, old: "Distribution") -> "Distribution":
        """This prior, without those of its differences from an old one that are only rounding."""
        noise = 1e-12 * float(np.ptp(old.ppf([0.1, 0.9])))
        low, high = (
            was if math.isclose(now, was, rel_tol=_SEVEN_DIGITS, abs_tol=noise) else now
            for now, was in ((self.low, old.low), (self.high, old.high))
        )
        if (low, high) == (old.low, old.high) and self.resembles(old):
            return old
        return replace(self, low=low, high=high)

    def __repr__(self) -> str:
        return str(self)

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def _logpdf(self, x: Array) -> Array | float: ...

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _ppf(self, q: Array) -> Array: ...

    def _spelled(self, name: str, *arguments: str, natural: tuple[float, float]) -> str:
        limits = zip(("low", "high"), (self.low, self.high), natural, strict=True)
        cuts = [f"{key}={number(limit)}" for key, limit, end in limits if limit != end]
        return f"{name}({', '.join([*arguments, *cuts])})"


@dataclass(frozen=True, repr=False)
class Uniform(Distribution):
    def _logpdf(self, x: Array) -> float:
        return -math.log(self.high - self.low)

    def _cdf(self, x: Array) -> Array:
        return (x - self.low) / (self.high - self.low)

    def _ppf(self, q: Array) -> Array:
        return self.low + q * (self.high - self.low)

    def __str__(self) -> str:
        return f"uniform({number(self.low)}, {number(self.high)})"


@dataclass(frozen=True, repr=False)
class LogUniform(Distribution):
    @property
    def _span(self) -> float:
        return math.log(self.high) - math.log(self.low)

    def _logpdf(self, x: Array) -> Array:
        return -np.log(x) - math.log(self._span)

    def _cdf(self, x: Array) -> Array:
        return (np.log(x) - math.log(self.low)) / self._span

    def _ppf(self, q: Array) -> Array:
        return np.exp(math.log(self.low) + q * self._span)

    def __str__(self) -> str:
        return f"loguniform({number(self.low)}, {number(self.high)})"


@dataclass(frozen=True, repr=False)
class Normal(Distribution):
    mean: float
    sd: float

    @property
    def _unit(self) -> float:
        """± sd, signed so that a far truncation lies in the lower tail, where floats are dense."""
        return -self.sd if self.low > self.mean else self.sd

    def _tail(self, x: ArrayLike) -> Array:
        from scipy.special import ndtr

        return ndtr((np.asarray(x) - self.mean) / self._unit)

    @property
    def _mass(self) -> Array:
        return self._tail(self.high) - self._tail(self.low)

    def _logpdf(self, x: Array) -> Array:
        scale = self.sd * math.sqrt(2 * math.pi) * abs(self._mass)
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - np.log(scale)

    def _cdf(self, x: Array) -> Array:
        return (self._tail(x) - self._tail(self.low)) / self._mass

    def _ppf(self, q: Array) -> Array:
        from scipy.special import ndtri

        share = np.clip(self._tail(self.low) + q * self._mass, 1e-320, 1 - 1e-16)
        x = self.mean + self._unit * ndtri(share)
        return np.where(q <= 0, self.low, np.where(q >= 1, self.high, x))

    def __str__(self) -> str:
        shape = number(self.mean), number(self.sd)
        return self._spelled("normal", *shape, natural=(-math.inf, math.inf))


@dataclass(frozen=True, repr=False)
class SciPyDistribution(Distribution):
    family: str
    args: tuple[float, ...]
    kwargs: tuple[tuple[str, float], ...]

    @cached_property
    def _frozen(self) -> Any:
        return scipy_family(self.family)(*self.args, **dict(self.kwargs))

    @cached_property
    def _mass(self) -> float:
        return self._frozen.cdf(self.high) - self._frozen.cdf(self.low)

    def _logpdf(self, x: Array) -> Array:
        return self._frozen.logpdf(x) - np.log(self._mass)

    def _cdf(self, x: Array) -> Array:
        return (self._frozen.cdf(x) - self._frozen.cdf(self.low)) / self._mass

    def _ppf(self, q: Array) -> Array:
        return self._frozen.ppf(self._frozen.cdf(self.low) + q * self._mass)

    def __str__(self) -> str:
        count = scipy_family(self.family).numargs  # A location and a scale may follow these.
        keywords = *zip(("loc", "scale"), self.args[count:], strict=False), *self.kwargs
        shape = *map(number, self.args[:count]), *(f"{key}={number(x)}" for key, x in keywords)
        return self._spelled(self.family, *shape, natural=self._frozen.support())


def uniform(low: float, high: float) -> Distribution:
    """Flat between two finite limits."""
    if not (low < high and math.isfinite(high - low)):
        raise Refusal(f"uniform({low:g}, {high:g}) needs finite limits, with the lower one first.")
    return Uniform(float(low), float(high))


def loguniform(low: float, high: float) -> Distribution:
    """Flat in ln x between two positive limits."""
    if not 0 < low < high < math.inf:
        raise Refusal(
            f"loguniform({low:g}, {high:g}) needs positive, finite limits, the lower one first."
        )
    return LogUniform(float(low), float(high))


def normal(mean: float, sd: float) -> Distribution:
    """A Gaussian; give it limits with `truncated`."""
    if not (math.isfinite(mean) and 0 < sd < math.inf):
        raise Refusal(f"normal({mean:g}, {sd:g}) needs a finite mean and a positive, finite width.")
    return Normal(-math.inf, math.inf, float(mean), float(sd))


def from_scipy(name: str, /, *args: float, **kwargs: float) -> Distribution:
    """The distribution ``scipy.stats.NAME(*args, **kwargs)``, with SciPy's meaning of each."""
    try:
        args, kwargs = tuple(map(float, args)), {key: float(kwargs[key]) for key in kwargs}
        if name in _NATIVE and (native := _NATIVE[name](*args, **kwargs)):
            return native
        low, high = map(float, scipy_family(name)(*args, **kwargs).support())
    except Refusal:
        raise
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        given = ", ".join([*map(str, args), *(f"{key}={kwargs[key]}" for key in kwargs)])
        raise Refusal(f"({given}) are not valid arguments for scipy.stats.{name}.")
    return SciPyDistribution(low, high, name, args, tuple(kwargs.items()))


def number(value: float) -> str:
    """A number without the noise of floating-point arithmetic."""
    return f"{value + 0.0:.14g}"


def _truncnorm(a: float, b: float, loc: float = 0, scale: float = 1) -> Distribution:
    return normal(loc, scale).truncated(loc + a * scale, loc + b * scale)


def _reciprocal(a: float, b: float, loc: float = 0, scale: float = 1) -> Distribution | None:
    return None if loc else loguniform(a * scale, b * scale)


_NATIVE: dict[str, Any] = {
    "uniform": lambda loc=0, scale=1: uniform(loc, loc + scale),
    "norm": lambda loc=0, scale=1: normal(loc, scale),
    "halfnorm": lambda loc=0, scale=1: _truncnorm(0, math.inf, loc, scale),
    "truncnorm": _truncnorm,
    "loguniform": _reciprocal,
    "reciprocal": _reciprocal,
}
