"""Savage-Dickey Bayes factors, with error bars, from the chains you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__
from .errors import Refusal

if TYPE_CHECKING:
    from .chains import Chain, load
    from .ratio import savage_dickey
    from .result import Result

__all__ = ["Chain", "Refusal", "Result", "__version__", "load", "savage_dickey"]

# Imported on first use, so that importing the package and `sddr --help` are instant.
_HOMES = {"Chain": "chains", "load": "chains", "savage_dickey": "ratio", "Result": "result"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
