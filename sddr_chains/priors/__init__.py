"""Priors: 1-D distributions, joint factors, and their integrals."""

from .distributions import Distribution, from_scipy, loguniform, normal, uniform
from .parsing import as_distribution
from .prior import Factor, Prior

__all__ = [
    "Distribution",
    "Factor",
    "Prior",
    "as_distribution",
    "from_scipy",
    "loguniform",
    "normal",
    "uniform",
]
