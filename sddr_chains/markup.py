"""Numbers, reports and tables as text and HTML. Whatever a user wrote stays text."""

import math
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import PurePath
from typing import Any

Fields = Sequence[tuple[str, Sequence[str]]]
"""A report: headings, each with its lines. A heading without lines is left out."""

Cells = Sequence[Sequence[str]]
"""A table whose first row is its header."""

_WIDTH = 100
_OPTION = re.compile(r"--[a-z-]+ '[^']*'")  # kept on one line, to be copied
_LEFT = ' style="text-align:left;vertical-align:top"'


def decimals(error: float) -> int:
    """The decimal places that an error supports: two digits of it up to 35, else one."""
    if not 0 < error < math.inf:
        return 3
    return min(6, max(0, 1 - math.floor(math.log10(error / 0.355))))


def round_to_tenth(value: float, direction: Callable[[float], int]) -> str:
    """One decimal place, rounded by `math.ceil` or `math.floor`."""
    return f"{direction(value * 10) / 10 if math.isfinite(value) else value:+z.1f}"


def exponential(ln_value: float) -> str:
    """exp(ln_value) to about two digits, even where a float would overflow."""
    if ln_value < math.log(1e5):
        value = math.exp(ln_value)
        return f"{value:.1f}" if value < 10 else f"{float(f'{value:.2g}'):.0f}"
    return f"10^{ln_value / math.log(10):.1f}"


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


def chain_text(info: Mapping[str, Any]) -> str:
    """`Chain.info()` as `sddr info` prints it."""
    lines = map(str.rstrip, text_table(_parameter_cells(info)))
    return text_fields(_chain_fields(info)) + "\n\n" + "\n".join(lines)


def chain_html(info: Mapping[str, Any]) -> str:
    """`Chain.info()` for a notebook. A long list of parameters starts folded."""
    cells = _parameter_cells(info)
    return (
        f"{html_fields(_chain_fields(info))}<details{' open' * (len(cells) <= 12)}>"
        f"<summary>{len(cells) - 1} sampled parameters</summary>{html_table(cells)}</details>"
    )


def _chain_fields(info: Mapping[str, Any]) -> Fields:
    chains = info["chains"]
    walkers = f", {info['walkers']} walkers" * (info["walkers"] > 1)
    rows = [f"{info['rows_kept']} kept of {info['rows']}, in {len(chains)} chain(s){walkers}"]
    if info["kind"] in ("series", "ensemble"):
        rows.append("burn-in removed: " + ", ".join(str(chain["burn_in"]) for chain in chains))
    mixing = {"effective samples {:.0f}": info["n_eff"], "R-1 = {:.2g}": info["r_minus_1"]}
    mixed = ", ".join(form.format(value) for form, value in mixing.items() if value is not None)
    evidence = " ± ".join(f"{x:.3f}" for x in info["ln_evidence"] or () if x is not None)
    derived = ", ".join(entry["name"] for entry in info["parameters"] if entry["derived"])
    report = {
        "Format": [f"{info['format']} ({info['kind']})"],
        "Files": [", ".join(PurePath(file).name for file in info["files"]) or info["source"]],
        "Rows": rows,
        "Convergence": [mixed and f"{mixed} (worst parameter)"],
        "Log-posterior": ["stored" if info["log_posterior"] else "not stored"],
        "ln Z": [evidence],
        "Joint priors": info["joint_priors"],
        "Theory cuts": info["theory_cuts"],
        "Derived": [derived],
        "Notes": info["notes"],
    }
    return [(heading, list(filter(None, lines))) for heading, lines in report.items()]


def _parameter_cells(info: Mapping[str, Any]) -> Cells:
    def optional(value: float | None, form: str, missing: str = "") -> str:
        return missing if value is None else format(value, form)

    cells = [["Sampled", "Prior", "Posterior", "n_eff", "R-1"]]
    for entry in (entry for entry in info["parameters"] if not entry["derived"]):
        low, high = entry["limits"]
        limits = f", within [{optional(low, 'g', '-inf')}, {optional(high, 'g', 'inf')}]"
        prior = entry["prior"] or "unknown" + limits * ((low, high) != (None, None))
        cells.append(
            [
                entry["name"],
                prior + ", periodic" * entry["periodic"],
                "" if entry["mean"] is None else f"{entry['mean']:.5g} ± {entry['sd']:.2g}",
                optional(entry["n_eff"], ".0f"),
                optional(entry["r_minus_1"], "z.3f"),
            ]
        )
    return cells
