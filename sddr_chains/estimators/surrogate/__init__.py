"""The estimator that fits the stored log-posterior and integrates the fit."""

from .estimator import measure
from .space import Untrusted

__all__ = ["Untrusted", "measure"]
