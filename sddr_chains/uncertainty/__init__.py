"""One type for a value with its error, and errors that respect how rows depend on each other."""

from .bootstrap import Bootstrap
from .estimate import NORMAL_95, Estimate

__all__ = ["NORMAL_95", "Bootstrap", "Estimate"]
