"""Reports and tables as text and HTML. Whatever a user wrote stays text."""

import re
import textwrap
from collections.abc import Sequence
from html import escape

Fields = Sequence[tuple[str, Sequence[str]]]
"""A report: headings, each with its lines. A heading without lines is left out."""

Cells = Sequence[Sequence[str]]
"""A table whose first row is its header."""

_WIDTH = 100
_OPTION = re.compile(r"--[a-z-]+ '[^']*'")  # An option stays on one line, to be copied.
_LEFT = ' style="text-align:left;vertical-align:top"'


def text_fields(report: Fields) -> str:
    """A report as aligned, wrapped lines."""
    indent = max(len(heading) for heading, _ in report) + 2
    return "\n".join(
        textwrap.fill(
            _OPTION.sub(lambda option: option[0].replace(" ", "\0"), line),
            _WIDTH,
            initial_indent=("" if number else heading).ljust(indent),
            subsequent_indent=" " * (indent + 2),
            break_long_words=False,
            break_on_hyphens=False,
        ).replace("\0", " ")
        for heading, lines in report
        for number, line in enumerate(lines)
    )


def text_table(cells: Cells, separator: str = "  ") -> list[str]:
    """A table's lines, with its columns aligned."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [separator.join(map(str.ljust, row, widths)) for row in cells]


def html_fields(report: Fields) -> str:
    """A report as a two-column HTML table."""
    rows = (
        f"<tr><th{_LEFT}>{escape(heading)}</th>"
        f"<td{_LEFT}>{'<br>'.join(map(escape, lines))}</td></tr>"
        for heading, lines in report
        if lines
    )
    return _html_table("".join(rows))


def html_table(cells: Cells, caption: str = "") -> str:
    """A table as HTML, with its caption below."""
    rows = (
        "".join(f"<{tag}{_LEFT}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th"] + ["td"] * (len(cells) - 1), cells, strict=True)
    )
    below = f'<caption style="caption-side:bottom">{escape(caption)}</caption>' if caption else ""
    return _html_table(below + "".join(f"<tr>{row}</tr>" for row in rows))


def _html_table(body: str) -> str:
    # The classes stop a notebook's MathJax from reading a user's dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
