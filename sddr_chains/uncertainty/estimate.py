"""A value with its standard error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, Literal

from ..common.errors import Refusal

NORMAL_95 = 1.645  # One-sided limits are calibrated at this quantile of the normal distribution.
# These are gaps between two readings, in standard errors. Sound runs seldom pass the first. The
# second is chance once in a thousand times, and the third never is.
SUSPECT, PLAIN, CERTAIN = 2.7, 3.3, 5.0
DOMINANT = 0.9  # Of two estimates that are joined, one with this share of the weight names both.


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, or a one-sided bound. Most are logarithms, such as ln B01.

    Attributes
    ----------
    value, error : float
        For a bound, the limit at the normal quantile z is value ± z × error.
    method : str
        How the value was found.
    bound : {"upper", "lower"} or None
    notes : tuple of str
        What was noticed along the way.
    alternatives : tuple of Estimate
        The same quantity by other routes.
    influence : ndarray or None
        One number per row of a chain, whose weighted mean moves as the value does. The
        bootstrap turns it into an error.

    Examples
    --------
    >>> print(sddr.Estimate(1.2345, 0.03) - sddr.Estimate(0.2, 0.04))
    +1.03 ± 0.05
    """

    value: float
    error: float = 0.0
    method: str = ""
    bound: Literal["upper", "lower"] | None = None
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    alternatives: tuple["Estimate", ...] = field(default=(), repr=False, compare=False)
    influence: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "error", float(self.error))

    def __add__(self, other: "Estimate") -> "Estimate":
        """The sum with an independent estimate, which moves the alternatives too."""
        return replace(
            self,
            value=self.value + other.value,
            error=math.hypot(self.error, other.error),
            alternatives=tuple(alternative + other for alternative in self.alternatives),
        )

    def __neg__(self) -> "Estimate":
        """The opposite sign, in which an upper bound is a lower one."""
        bound = self.bound and ("lower" if self.bound == "upper" else "upper")
        others = tuple(-alternative for alternative in self.alternatives)
        return replace(self, value=-self.value, bound=bound, alternatives=others, influence=None)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + -other

    def widened(self, *errors: float) -> "Estimate":
        """The same value, with further independent errors."""
        return self + Estimate(0.0, math.hypot(*errors))

    def noting(self, *notes: str) -> "Estimate":
        return replace(self, notes=(*self.notes, *notes))

    def bare(self) -> "Estimate":
        """The numbers and the method alone, as results keep them."""
        return Estimate(self.value, self.error, self.method, self.bound)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("method", "value", "error", "bound")}

    def interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """A central interval for an estimate, and a one-sided one for a bound."""
        if not 0 < confidence_level < 1:
            raise Refusal(f"The confidence level must be a fraction, not {confidence_level}.")
        below = confidence_level if self.bound else (1 + confidence_level) / 2
        margin = NormalDist().inv_cdf(below) * self.error
        return (
            -math.inf if self.bound == "upper" else self.value - margin,
            math.inf if self.bound == "lower" else self.value + margin,
        )

    @property
    def central(self) -> float:
        """The value, or a bound's 95% limit."""
        return self.interval()[self.bound == "upper"] if self.bound else self.value

    def __str__(self) -> str:
        """The digits that the error supports. A limit is rounded outwards, to one decimal."""
        if self.bound:
            sign, outwards = ("<", math.ceil) if self.bound == "upper" else (">", math.floor)
            limit = (
                outwards(self.central * 10) / 10 if math.isfinite(self.central) else self.central
            )
            return f"{sign} {limit:+z.1f}"
        return f"{self.value:+z.{self.decimals}f} ± {self.error:.{self.decimals}f}"

    @property
    def decimals(self) -> int:
        """The decimal places that show two digits of the error up to 35, and otherwise one."""
        if not 0 < self.error < math.inf:
            return 3
        return min(6, max(0, 1 - math.floor(math.log10(self.error / 0.355))))


def by_chance(change: float, chance: float) -> Estimate:
    """A change that applies with some probability: its mean and standard deviation."""
    return Estimate(chance * change, (chance * (1 - chance)) ** 0.5 * abs(change))


def ln_sum(terms: Sequence[Estimate]) -> Estimate:
    """ln of a sum, from the independent logarithms of its terms. Some may be upper bounds."""
    largest = max(terms, key=lambda term: term.central)
    top = largest.central
    sizes = [(math.exp(term.central - top), term) for term in terms]
    known = sum(size for size, term in sizes if not term.bound)
    possible = sum(size for size, term in sizes if term.bound)
    noise = math.hypot(*(size * term.error for size, term in sizes if not term.bound))
    notes = tuple(note for term in terms for note in term.notes)
    if possible > known:
        limit = top + math.log(known + possible)
        return Estimate(limit, noise / (known + possible), largest.method, "upper", notes)
    # A bounded term lies anywhere from zero to its limit, which is about two standard errors.
    error = math.hypot(noise, possible / 2) / known
    return Estimate(top + math.log(known), error, largest.method, notes=notes)
