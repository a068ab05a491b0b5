"""A run made ready for inference: burn-in removed, prior settled, dependence known."""

from .chain import Chain, load

__all__ = ["Chain", "load"]
