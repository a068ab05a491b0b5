"""Priors as data: 1-D distributions, joint factors, and the expressions that define them."""

from .distributions import Distribution, from_scipy, loguniform, normal, uniform
from .expression import Expression
from .prior import Factor, Prior
from .spelling import as_distribution

__all__ = [
    "Distribution",
    "Expression",
    "Factor",
    "Prior",
    "as_distribution",
    "from_scipy",
    "loguniform",
    "normal",
    "uniform",
]
