"""Tables as text, Markdown, LaTeX and CSV."""

import csv
import io
import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..common import markup
from ..common.errors import Refusal
from ..uncertainty import Estimate
from . import typeset
from .result import Result
from .table_layout import COLUMNS, Layout, Row, Style, measured

ROWS_PER_PAGE = 30  # LaTeX would drop what does not fit in one float.


class Markdown(Style):
    def text(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", super().text(text))


@dataclass
class Latex(Style):
    typeset_as: Mapping[str, str]
    chi2 = r"$\chi^2$"

    def text(self, text: str) -> str:
        return typeset.escape(text)

    def name(self, name: str) -> str:
        if name in self.typeset_as:
            return typeset.with_math(self.typeset_as[name], typeset.escape)
        return self.text(name)

    def heading(self, column: str) -> str:
        return COLUMNS[column][1]

    def number(self, text: str) -> str:
        return f"${typeset.number(text)}$"

    def mark(self, numbers: str) -> str:
        return f"$^{{({numbers})}}$"

    def hypothesis(self, result: Result) -> str:
        return typeset.hypothesis(result, typeset.escape)

    def formula(self, text: str, result: Result) -> str:
        return typeset.formula(text, result, typeset.escape)

    def failure(self, cause: str) -> str:
        """The cause alone, since a paper's reader has no use for the remedy that follows it."""
        return self.text(re.split(r"(?<=\.)\s", cause)[0])


def text(layout: Layout) -> str:
    lines, below = markup.text_table(layout.cells()), [layout.caption(), *layout.footnotes()]
    return "\n".join([*map(str.rstrip, lines), "", *(textwrap.fill(text, 100) for text in below)])


def html(layout: Layout) -> str:
    return markup.html_table(layout.cells(), " ".join([layout.caption(), *layout.footnotes()]))


def markdown(layout: Layout) -> str:
    header, *body = layout.cells()
    lines = markup.text_table([header, ["---"] * len(header), *body], " | ")
    table = "\n".join(f"| {line} |" for line in lines)
    return "\n\n".join([table, layout.caption(), *layout.footnotes()])


def latex(layout: Layout) -> str:
    cells = layout.cells()
    lines = [" & ".join(line) + r" \\" for line in cells]
    header, body = lines[: 1 + layout.is_grid], lines[1 + layout.is_grid :]
    columns = "l" + ("c" if layout.is_grid else "l") * (len(cells[0]) - 1)
    together = len(layout.columns) if layout.is_grid else 1  # A data set has so many lines.
    if together > 1:  # A rule then parts the data sets.
        body[together::together] = [rf"\hline {line}" for line in body[together::together]]
    floats, length = [], ROWS_PER_PAGE - ROWS_PER_PAGE % together
    for start in range(0, len(body), length):
        floats += [
            r"\begin{table*}",
            r"\centering\small\renewcommand{\arraystretch}{1.2}\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{'Continued.' if start else layout.caption()}}}\smallskip",
            rf"\makebox[\linewidth]{{\begin{{tabular}}{{{columns}}}",
            r"\hline\hline",
            *header,
            r"\hline",
            *body[start : start + length],
            r"\hline",
            r"\end{tabular}}\smallskip",
            r"\end{table*}",
        ]
    floats[-1:-1] = [rf"\par{{\raggedright {note}\par}}" for note in layout.footnotes()]
    return "\n".join(floats)


def data_frame(records: Iterable[Mapping[str, Any]]) -> Any:
    try:
        import pandas
    except ImportError:
        raise Refusal("Data frames need pandas: install the extra 'frames' or 'all'.") from None
    return pandas.DataFrame(records)


def record(row: Row, layout: Layout) -> dict[str, Any]:
    """A row's columns in a data frame: the usual ones, and then any others that were chosen."""
    chosen = {}
    for column in (column for column in layout.columns if column != "ln_b01"):
        value = measured(column, row, layout.rows, flipped=layout.flipped)
        found = value if isinstance(value, Estimate) else Estimate(value, math.nan)
        chosen[column] = math.nan if found.bound else found.value
        if column in ("delta_chi2", "delta_ln_z"):
            chosen[f"{column}_error"] = found.error
    result = row.result
    low, high = result.interval() if result else (math.nan, math.nan)
    return {
        "data": row.data,
        "model": row.model,
        "base_model": getattr(result, "base_model", ""),
        **{name: getattr(result, name, math.nan) for name in ("ln_b01", "error")},
        "low": low,
        "high": high,
        "status": getattr(result, "status", "failed"),
        **{name: getattr(result, name, "") for name in ("favours", "strength", "method")},
        "prior": "; ".join(getattr(result, "prior", ())),
        "notes": " ".join(result.notes) if result else row.failure,
        "doubts": " ".join(row.doubts),
        **chosen,
    }


def comma_separated(layout: Layout) -> str:
    records = [record(row, layout) for row in layout.rows]
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows([list(records[0]), *(map(_inert, entry.values()) for entry in records)])
    return out.getvalue().rstrip("\n")


def _inert(value: str | float) -> str | float:
    """A cell that a spreadsheet will not evaluate."""
    if not isinstance(value, str):
        return value if math.isfinite(value) else ""
    value = " ".join(value.split())
    return "'" * value.startswith(tuple("=+-@")) + value
