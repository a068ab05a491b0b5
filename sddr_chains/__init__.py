"""Savage-Dickey Bayes factors, with error bars, from the chains you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__
from .errors import DoubtWarning, Refusal

if TYPE_CHECKING:
    from . import demo, plots
    from .chains import Chain, load
    from .ratio import region, savage_dickey, scan, sensitivity, shelf
    from .result import Result
    from .tables import Table, table

__all__ = [
    "Chain",
    "DoubtWarning",
    "Refusal",
    "Result",
    "Table",
    "__version__",
    "demo",
    "load",
    "plots",
    "region",
    "savage_dickey",
    "scan",
    "sensitivity",
    "shelf",
    "table",
]

# Imported on first use, so that importing the package and `sddr --help` are instant.
_MEMBERS = {
    "chains": ("Chain", "load"),
    "ratio": ("region", "savage_dickey", "scan", "sensitivity", "shelf"),
    "result": ("Result",),
    "tables": ("Table", "table"),
}


def __getattr__(name: str) -> Any:
    if name in ("demo", "plots"):
        return import_module(f".{name}", __name__)
    for module, members in _MEMBERS.items():
        if name in members:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
