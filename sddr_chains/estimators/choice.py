"""Choosing an estimator by name, and remembering its fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..chains import Chain
from ..errors import Refusal
from ..types import Array
from . import gaussian, histogram, kde
from .base import Estimate, Estimator, Question, Reweighting
from .combined import Combined
from .positions import CrossCheck, Positions

MOST_TESTED = 6
_REMEMBERED = 8  # fits to the positions, per chain
_CROSS_CHECKS = {"kde": kde, "histogram": histogram, "gaussian": gaussian}
METHODS = ("auto", "surrogate", "smooth", *_CROSS_CHECKS)


def fit(chain: Chain, question: Question, *, method: str = "auto", rng: Any = None) -> Estimator:
    """An estimator for the question. What it fits stays on the chain for later tests."""
    if method not in METHODS:
        raise Refusal(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    positions, order = _positions(chain, question)
    if method in _CROSS_CHECKS:
        return _Sorted(CrossCheck(positions, method, _CROSS_CHECKS[method].ln_density), order)
    if method == "smooth":
        return _Sorted(positions, order)
    return _Sorted(Combined(positions, _seed(rng), insist=method == "surrogate"), order)


def density_on(chain: Chain, question: Question, points: Array) -> Array:
    """The smooth fit's ln density at (n, d) points, for drawing; −inf outside what it covers."""
    positions, order = _positions(chain, question)
    points = positions.sample.wrap(points[:, order])
    values = positions.smooth.ln_density(points) + positions.sample.ln_mass
    return np.where(positions.smooth.frame.sample.contains(points), values, -np.inf)


def _positions(chain: Chain, question: Question) -> tuple[Positions, Array]:
    """The fit with the axes sorted by name, so that their order cannot matter, and that order."""
    if not 1 <= len(question.axes) <= MOST_TESTED:
        raise Refusal(f"Test from 1 to {MOST_TESTED} parameters, not {len(question.axes)}.")
    order = np.argsort(question.names)
    question = replace(question, axes=tuple(question.axes[i] for i in order))
    recent = chain.cache.setdefault("positions", {})
    recent[question] = recent.pop(question, None) or Positions(chain, question)
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
    return recent[question], order


@dataclass(frozen=True)
class _Sorted:
    """Hands points to an estimator in the order of its own axes."""

    estimator: Estimator
    order: Array

    def at(self, point: Array, denominator: Reweighting | None = None) -> Estimate:
        return self.estimator.at(point[self.order], denominator)


def _seed(rng: Any) -> int:
    try:
        return 0 if rng is None else int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise Refusal(
            f"A seed is a whole number from 0 or a NumPy Generator, not {rng!r}."
        ) from None
