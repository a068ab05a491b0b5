"""The default positions-only estimator: a Gaussian, bent as far as the samples demand."""

from .density import Reading, Smooth

__all__ = ["Reading", "Smooth"]
