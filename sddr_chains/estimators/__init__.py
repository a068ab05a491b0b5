"""Estimators of the posterior density at a point."""

from .base import Axis, Estimate, Estimator, Question, Reweighting
from .choice import METHODS, density_on, fit

__all__ = [
    "METHODS",
    "Axis",
    "Estimate",
    "Estimator",
    "Question",
    "Reweighting",
    "density_on",
    "fit",
]
