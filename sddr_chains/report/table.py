"""Many results under one caption."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..common.errors import Refusal
from ..common.frozen import freeze
from ..common.options import TABLE_FORMS
from ..loaders.overwriting import refuse_overwrite
from . import table_formats as formats
from .result import FORMAT_VERSION, Result, check_version, read_json
from .table_layout import Row


@dataclass(frozen=True, repr=False)
class Table:
    """The results of many runs, as `table` returns them.

    If every run names its model, printed forms set data sets against models. Otherwise, and in
    CSV, JSON and data frames, each run has a row.

    Attributes
    ----------
    rows : tuple of Row
        Each has `data` and `model` names, and a `result` or else the `failure` that prevented it.
    caption : str
        Opens the caption, which goes on to state the sign and the scale.
    latex : mapping
        How to typeset some names in LaTeX and figures, such as ``{"wCDM": "$w$CDM"}``.
    inputs : tuple of str
        The paths that the table was made from, which `save` never writes over.
    """

    rows: tuple[Row, ...]
    caption: str = ""
    latex: Mapping[str, str] = field(default_factory=dict)
    inputs: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", tuple(self.rows))
        object.__setattr__(self, "latex", freeze(self.latex))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @property
    def failures(self) -> tuple[Row, ...]:
        """The rows that have no result."""
        return tuple(row for row in self.rows if row.result is None)

    @property
    def doubts(self) -> tuple[str, ...]:
        """Every row's doubts, each after the row's name."""
        return tuple(f"{row.name}: {doubt}" for row in self.rows for doubt in row.doubts)

    def protect(self, path: str | os.PathLike[str]) -> None:
        """Refuse a path that is one of the files behind the table."""
        read = (file for row in self.rows if row.result for file in row.result.inputs)
        refuse_overwrite(path, [*self.inputs, *read])

    def to_frame(self) -> Any:
        """A pandas data frame with one row per run, at full precision."""
        try:
            import pandas
        except ImportError:
            raise Refusal("Data frames need pandas: install the extra 'frames' or 'all'.") from None
        return pandas.DataFrame(map(formats.record, self.rows))

    def to_latex(self) -> str:
        """A `table` environment that needs no packages."""
        return formats.latex(self.rows, self.caption, self.latex)

    def to_markdown(self) -> str:
        """A pipe table, with the caption below."""
        return formats.markdown(self.rows, self.caption)

    def to_csv(self) -> str:
        """The data frame's columns. No name can be taken for a spreadsheet formula."""
        return formats.comma_separated(self.rows)

    def to_json(self) -> str:
        """Every result in full, for `load`."""
        rows = [vars(row) | {"result": row.result and row.result.to_dict()} for row in self.rows]
        saved = {"caption": self.caption, "latex": dict(self.latex), "rows": rows}
        return json.dumps({"format_version": FORMAT_VERSION} | saved, indent=2, allow_nan=False)

    def to_text(self) -> str:
        """Aligned columns, as the table prints."""
        return formats.text(self.rows, self.caption)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .tex, .md, .csv, .json or .txt file."""
        if (ending := Path(path).suffix.lower()) not in TABLE_FORMS:
            raise Refusal(f"Cannot tell a format from {path}. End it in {', '.join(TABLE_FORMS)}.")
        self.protect(path)
        text = getattr(self, f"to_{TABLE_FORMS[ending]}")()
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """Rebuild a table from its parsed JSON."""
        check_version(saved)
        try:
            rows = [
                Row(**row | {"result": row["result"] and Result.from_dict(row["result"])})
                for row in saved["rows"]
            ]
            return cls(tuple(rows), saved["caption"], saved["latex"])
        except (KeyError, TypeError) as fault:
            raise Refusal(f"This is not a whole saved table ({fault!r}).") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a table that was saved as JSON."""
        return cls.from_dict(read_json(path))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return formats.html(self.rows, self.caption)
