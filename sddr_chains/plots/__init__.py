"""Figures. Each takes an `ax`, returns it, follows the current style and needs no TeX."""

from .checks import burn_in, chains, diagnostics, estimators, length
from .density import ratio, region
from .overlay import mark
from .results import result
from .summaries import curve, forest

__all__ = [
    "burn_in",
    "chains",
    "curve",
    "diagnostics",
    "estimators",
    "forest",
    "length",
    "mark",
    "ratio",
    "region",
    "result",
]
