"""The posterior density from where the samples lie: a Gaussian, bent as far as they demand."""

from .positions import Positions

__all__ = ["Positions"]
