"""The interface that each format implements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import Root
from .run import Run

NAMES_OPTION = "--names a,b,c (Python: names=[...])"
WEIGHTS_OPTION = "--weights NAME or --weights 'exp(NAME)' (Python: weights=)"
NO_WEIGHTS = "none"
SIDECAR = r"\.(?!(?:txt|dat|csv|tsv|npy|npz|h5|hdf5?|nc|json)$)\w+"
"""The ending of any file beside a run that cannot itself hold samples."""
WHOLE_NAME = (r"(?<=.)",)
"""The endings of a format in which one file is a run, and so its own root."""


@dataclass(frozen=True)
class Options:
    """What the user states about a source."""

    names: Sequence[str] | None = None
    weights: Any = None  # This is a column's name or, beside arrays, the values.
    log_posterior: Any = None
    group: str | None = None
    prior_draws: bool = False  # Read the draws from the prior, where PolyChord or ArviZ kept some.
    log_likelihood: Any = None
    temperature: float | None = None

    @property
    def values(self) -> dict[str, Any]:
        """The columns that are given as values, not by name."""
        given = {key: getattr(self, key) for key in ("weights", "log_posterior", "log_likelihood")}
        return {key: value for key, value in given.items() if not isinstance(value, str | None)}


@dataclass(frozen=True)
class FileFormat:
    """Runs on disk."""

    looks_for: str  # This is shown when no format fits.
    endings: tuple[str, ...]  # Cutting one of these from a file's name leaves a possible root.
    claims: Callable[[Root], Sequence[Path]]  # It lists the run's files, if there is a run.
    read: Callable[[Root, Options], Run]


@dataclass(frozen=True)
class ObjectFormat:
    """Runs in memory."""

    looks_for: str
    claims: Callable[[Any], object]
    read: Callable[[Any, Options], Run]


def is_instance(source: object, package: str, *classes: str) -> bool:
    """`isinstance`, without importing the package."""
    return any(
        base.__module__.partition(".")[0] == package and base.__name__ in classes
        for base in type(source).__mro__
    )
