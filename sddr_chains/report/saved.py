"""Answers as JSON, and back."""

import json
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from ..common import markup
from ..common.errors import Refusal
from ..common.frozen import freeze
from ..loaders.overwriting import refuse_overwrite
from ..uncertainty import Estimate

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Saved(ABC):
    """An answer that cannot be changed, prints as a short report, and goes to JSON and back."""

    def __post_init__(self) -> None:
        for item in fields(self):
            object.__setattr__(self, item.name, freeze(getattr(self, item.name)))

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _rebuilt(cls, saved: Any) -> Self: ...

    @abstractmethod
    def _report(self) -> markup.Fields: ...

    def to_json(self) -> str:
        """The JSON text that the command prints with ``--json``."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as JSON."""
        refuse_overwrite(path, getattr(self, "inputs", ()))
        Path(path).write_text(self.to_json() + "\n", encoding="utf-8")

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """Rebuild a result from what `to_dict` gave."""
        check_version(saved)
        try:
            return cls._rebuilt(saved)
        except (AttributeError, KeyError, TypeError, ValueError) as fault:
            raise Refusal(f"This is not a whole saved result ({fault!r}).") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a result that `save` or ``--json`` wrote."""
        return cls.from_dict(read_json(path))

    def __eq__(self, other: object) -> bool:
        # Through the saved form, so that a NaN equals itself after pickling or loading.
        return isinstance(other, Saved) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return markup.text_fields(self._report())

    def _repr_html_(self) -> str:
        return markup.html_fields(self._report())


def read_json(path: str | os.PathLike[str]) -> Any:
    """The contents of a file of saved results."""
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as fault:
        raise Refusal(f"Cannot read saved results from {path}: {fault}") from None


def check_version(saved: Any) -> None:
    """Refuse data that is not in a format that this release can read."""
    if not isinstance(saved, Mapping) or "format_version" not in saved:
        raise Refusal("This JSON has no format_version, so it is not a saved sddr result.")
    if saved["format_version"] != FORMAT_VERSION:
        raise Refusal(
            f"These results are in format {saved['format_version']}, and this release reads "
            f"format {FORMAT_VERSION}. Upgrade sddr_chains."
        )


def number_from(saved: Any, null: float = math.nan) -> float:
    return null if saved is None else float(saved)


def estimate_from(saved: Mapping[str, Any]) -> Estimate:
    value, error = number_from(saved["value"]), number_from(saved["error"])
    return Estimate(value, error, saved["method"], saved["bound"])
