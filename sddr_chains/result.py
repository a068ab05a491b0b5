"""The answer to one test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Figure:
    """ln B01 by one route. For a bound, the limit at normal quantile z is value ± z × error."""

    method: str
    value: float
    error: float
    bound: Literal["upper", "lower"] | None = None


@dataclass(frozen=True)
class Result:
    """A Bayes factor of a base model M0 against the extended model M1."""

    figure: Figure  # the answer: gives ln_b01, ln_b10, error, interval(), status and method
    point: Mapping[str, float]  # tested quantities by full name; empty for a region test
    hypothesis: str  # M0 as text, such as "w = -1, wa = 0" or "mnu > 0.1"
    ln_prior: float  # ln of M1's prior density at the point; for a region, ln prior odds
    prior: tuple[str, ...]  # the prior used, one line per distribution or cut
    labels: Mapping[str, str] = field(default_factory=dict)  # LaTeX, by tested name
    alternatives: tuple[Figure, ...] = ()  # shown beside it: each estimator, other conventions
    information: Mapping[str, float] = field(default_factory=dict)  # KL in nats, by tested name
    unconstrained: bool = False
    prior_odds: float = 1.0  # P(M0) / P(M1)
    notes: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)  # JSON-ready; repeats the call
