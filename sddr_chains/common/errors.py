"""The two ways of telling users that something is amiss: a refusal, and a doubt."""

import inspect
import warnings
from collections.abc import Iterable


class Refusal(ValueError):
    """No honest answer can be given. The message names the cause and the remedy."""


class DoubtWarning(UserWarning):
    """An answer was given, but there is a reason to check it before publishing it."""


class Doubt(str):
    """A note that also raises a `DoubtWarning`, and becomes a footnote in tables."""


def doubts_among(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(note) for note in notes if isinstance(note, Doubt))


def warn_of(doubts: Iterable[str]) -> None:
    """Warn of each doubt, at the line where the user called the package."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("sddr_chains."):
        frame, depth = frame.f_back, depth + 1
    for doubt in doubts:
        warnings.warn(doubt, DoubtWarning, stacklevel=depth)
