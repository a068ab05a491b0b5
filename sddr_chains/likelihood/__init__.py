"""The estimator that fits the stored log-posterior and integrates the fit."""

from .estimator import Surrogate
from .space import Untrusted

__all__ = ["Surrogate", "Untrusted"]
