"""Many results under one caption."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..common.errors import Refusal
from ..common.frozen import freeze
from ..common.options import TABLE_FORMS, refuse_unknown
from ..loaders.overwriting import refuse_overwrite
from . import table_formats as formats
from .result import Result
from .saved import FORMAT_VERSION, check_version, read_json
from .table_layout import COLUMNS, Layout, Row, Style

_OPTIONAL = ("columns", "base_name")  # Format 1 does not require these keys.


@dataclass(frozen=True, repr=False)
class Table:
    """The results of many runs, as `table` returns them.

    If every run names its model, printed forms set data sets against models. Otherwise, and in
    CSV, JSON and data frames, each run has a row. ``table["BAO", "wCDM"]`` is one run's result.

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
    columns : tuple of str
        The numbers that are shown, as for `table`.
    base_name : str
        What to call the base model, such as "ΛCDM".
    """

    rows: tuple[Row, ...]
    caption: str = ""
    latex: Mapping[str, str] = field(default_factory=dict)
    inputs: tuple[str, ...] = field(default=(), compare=False)
    columns: Sequence[str] = ("ln_b01",)
    base_name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", tuple(self.rows))
        object.__setattr__(self, "latex", freeze(self.latex))
        object.__setattr__(self, "columns", read_columns(self.columns, self.base_name))

    def __getitem__(self, names: str | tuple[str, str]) -> Result:
        """The result for a data set and a model, or for a data set that has just one."""
        rows = [row for row in self.rows if names in (row.data, (row.data, row.model))]
        if len(rows) != 1:
            listed = "; ".join(row.name for row in self.rows)
            raise KeyError(f"{names!r} names {len(rows)} rows, not one. The table has: {listed}.")
        if not rows[0].result:
            raise Refusal(f"{rows[0].name} failed: {rows[0].failure}")
        return rows[0].result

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

    @property
    def flipped(self) -> bool:
        """Whether positive numbers favour the extended model, since only ln B10 was chosen."""
        return "ln_b10" in self.columns and "ln_b01" not in self.columns

    def protect(self, path: str | os.PathLike[str]) -> None:
        """Refuse a path that is one of the files behind the table."""
        read = (file for row in self.rows if row.result for file in row.result.inputs)
        refuse_overwrite(path, [*self.inputs, *read])

    def to_frame(self) -> Any:
        """A pandas data frame with one row per run, at full precision."""
        layout = self._layout(Style())
        return formats.data_frame(formats.record(row, layout) for row in self.rows)

    def to_latex(self) -> str:
        """A `table` environment that needs no packages."""
        return formats.latex(self._layout(formats.Latex(self.latex)))

    def to_markdown(self) -> str:
        """A pipe table, with the caption below."""
        return formats.markdown(self._layout(formats.Markdown()))

    def to_csv(self) -> str:
        """The data frame's columns. No name can be taken for a spreadsheet formula."""
        return formats.comma_separated(self._layout(Style()))

    def to_json(self) -> str:
        """Every result in full, for `load`."""
        rows = [vars(row) | {"result": row.result and row.result.to_dict()} for row in self.rows]
        saved = {"caption": self.caption, "latex": dict(self.latex), "rows": rows}
        saved |= {name: getattr(self, name) for name in _OPTIONAL}
        return json.dumps({"format_version": FORMAT_VERSION} | saved, indent=2, allow_nan=False)

    def to_text(self) -> str:
        """Aligned columns, as the table prints."""
        return formats.text(self._layout(Style()))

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
            chosen = {name: saved[name] for name in _OPTIONAL if name in saved}
            return cls(tuple(rows), saved["caption"], saved["latex"], **chosen)
        except (KeyError, TypeError) as fault:
            raise Refusal(f"This is not a whole saved table ({fault!r}).") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a table that was saved as JSON."""
        return cls.from_dict(read_json(path))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return formats.html(self._layout(Style()))

    def _layout(self, style: Style) -> Layout:
        return Layout(self.rows, self.caption, self.columns, self.base_name, self.flipped, style)


def read_columns(columns: Any, base_name: str) -> tuple[str, ...]:
    """The chosen columns, given as a list or as text with commas."""
    listed = columns if isinstance(columns, list | tuple) else str(columns).split(",")
    names = tuple(dict.fromkeys(str(name).strip() for name in listed)) or ("ln_b01",)
    refuse_unknown(names, COLUMNS, "A table's list of columns")
    if "probability" in names and not base_name:
        raise Refusal(
            "Model probabilities hold only if all of a data set's tests share one base model. If "
            "they do, name it with --base-name (Python and TOML: base_name)."
        )
    return names
