"""Choosing an estimator by name, and remembering its fit."""

from typing import Any

import numpy as np

from ..chains import Chain
from ..errors import Refusal
from ..types import Array
from . import gaussian, histogram, kde
from .base import Estimator, Question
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
    positions = _positions(chain, question)
    if method in _CROSS_CHECKS:
        return CrossCheck(positions, method, _CROSS_CHECKS[method].ln_density)
    if method == "smooth":
        return positions
    seed = 0 if rng is None else int(np.random.default_rng(rng).integers(2**63))
    return Combined(positions, seed, insist=method == "surrogate")


def density_on(chain: Chain, question: Question, points: Array) -> Array:
    """The smooth fit's ln density at (n, d) points, for drawing; −inf outside what it covers."""
    positions = _positions(chain, question)
    points = positions.sample.wrap(points)
    values = positions.smooth.ln_density(points) + positions.sample.ln_mass
    return np.where(positions.smooth.frame.sample.contains(points), values, -np.inf)


def _positions(chain: Chain, question: Question) -> Positions:
    if not 1 <= len(question.axes) <= MOST_TESTED:
        raise Refusal(f"Test from 1 to {MOST_TESTED} parameters, not {len(question.axes)}.")
    recent = chain.cache.setdefault("positions", {})
    recent[question] = recent.pop(question, None) or Positions(chain, question)
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
    return recent[question]
