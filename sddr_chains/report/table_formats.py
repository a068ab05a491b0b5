"""Tables as text, Markdown, LaTeX and CSV."""

import csv
import io
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..common import markup
from . import typeset
from .result import Result
from .table_layout import Row, Style, caption, cells, footnotes, matrix

ROWS_PER_PAGE = 30  # LaTeX would drop what does not fit in one float.


class _Markdown(Style):
    def text(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", super().text(text))


@dataclass
class _Latex(Style):
    typeset_as: Mapping[str, str]
    ln_b = r"$\ln B_{01}$"

    def text(self, text: str) -> str:
        return typeset.escape(text)

    def name(self, name: str) -> str:
        if name in self.typeset_as:
            return typeset.with_math(self.typeset_as[name], typeset.escape)
        return self.text(name)

    def number(self, result: Result) -> str:
        return f"${typeset.number(result.estimate)}$"

    def mark(self, numbers: str) -> str:
        return f"$^{{({numbers})}}$"

    def hypothesis(self, result: Result) -> str:
        return typeset.hypothesis(result, typeset.escape)

    def failure(self, cause: str) -> list[str]:
        cause = self.text(textwrap.shorten(cause, 400)).replace("/", r"/\allowbreak{}")
        return [rf"\multicolumn{{4}}{{p{{0.55\linewidth}}}}{{\raggedright failed: {cause}}}"]


def text(rows: Sequence[Row], opening: str) -> str:
    lines = markup.text_table(cells(rows, Style()))
    below = [caption(rows, opening, Style()), *footnotes(rows, Style())]
    return "\n".join([*map(str.rstrip, lines), "", *(textwrap.fill(text, 100) for text in below)])


def html(rows: Sequence[Row], opening: str) -> str:
    below = [caption(rows, opening, Style()), *footnotes(rows, Style())]
    return markup.html_table(cells(rows, Style()), " ".join(below))


def markdown(rows: Sequence[Row], opening: str) -> str:
    header, *body = cells(rows, _Markdown())
    lines = markup.text_table([header, ["---"] * len(header), *body], " | ")
    below = [caption(rows, opening, _Markdown()), *footnotes(rows, _Markdown())]
    return "\n\n".join(["\n".join(f"| {line} |" for line in lines), *below])


def latex(rows: Sequence[Row], opening: str, typeset_as: Mapping[str, str]) -> str:
    style = _Latex(typeset_as)
    table = cells(rows, style)
    is_matrix = bool(matrix(rows, style))
    lines = [" & ".join(line) + r" \\" for line in table]
    header, body = lines[: 1 + is_matrix], lines[1 + is_matrix :]
    columns = "l" + ("c" if is_matrix else "l") * (len(table[0]) - 1)
    floats = []
    for start in range(0, len(body), ROWS_PER_PAGE):
        words = "Continued." if start else caption(rows, opening, style)
        floats += [
            r"\begin{table*}",
            r"\centering\small\renewcommand{\arraystretch}{1.2}\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{words}}}\smallskip",
            rf"\makebox[\linewidth]{{\begin{{tabular}}{{{columns}}}",
            r"\hline\hline",
            *header,
            r"\hline",
            *body[start : start + ROWS_PER_PAGE],
            r"\hline",
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    floats[-1:-1] = [rf"\par{{\raggedright {note}\par}}" for note in footnotes(rows, style)]
    return "\n".join(floats)


def record(row: Row) -> dict[str, Any]:
    """A row's columns in a data frame."""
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
    }


def comma_separated(rows: Sequence[Row]) -> str:
    records = [record(row) for row in rows]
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
