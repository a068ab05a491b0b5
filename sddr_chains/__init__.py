"""Savage-Dickey Bayes factors, with error bars, from the chains you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import demo as demo
    from . import plots as plots
    from .api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import on first use, so that importing the package and `sddr --help` are instant."""
    if name in ("demo", "plots"):
        return import_module(f".{name}", __name__)
    if name == "__all__":
        return [*import_module(".api", __name__).__all__, "demo", "plots"]
    if not name.startswith("_") and name in __getattr__("__all__"):
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __getattr__("__all__")
