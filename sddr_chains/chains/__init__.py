"""A run made ready for inference: its burn-in is removed and its prior is settled."""

from .chain import Chain, load
from .samples import Segment

__all__ = ["Chain", "Segment", "load"]
