"""The default positions-only estimator: a Gaussian, bent as far as the samples demand."""

from .density import Smooth

__all__ = ["Smooth"]
