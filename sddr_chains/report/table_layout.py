"""What goes in each cell of a printed table, whatever the markup."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common.names import short_name
from ..questions.best_fit import HELD_BACK
from ..questions.two_runs import SAMPLERS
from ..uncertainty import Estimate
from .result import GRADES, SCALE, Result

COLUMNS = {
    "ln_b01": ("ln B01", r"$\ln B_{01}$"),
    "ln_b10": ("ln B10", r"$\ln B_{10}$"),
    "delta_chi2": ("Δχ²", r"$\Delta\chi^2$"),
    "sigma": ("σ", r"$\sigma$"),
    "delta_ln_z": ("Δln Z", r"$\Delta\ln Z$"),
    "probability": ("P", "$P$"),
}
"""What a table can show, with its heading in text and in LaTeX."""

_MEANINGS = {
    "delta_chi2": "{symbol} is the extended model's best-fit {chi2} less that of {base}.",
    "sigma": "{symbol} is the significance, in standard deviations, by Wilks's theorem.",
    "delta_ln_z": "{symbol} comes from the samplers' own evidences, with the sign of {ln_b}.",
    "probability": "{symbol} is a model's posterior probability among those listed for the same "
    "data, at {odds}; {base} has the rest.",
}
_FINEST_CHI2 = 0.01  # No minimiser is run to a finer tolerance, so no finer error is claimed.
_DASH = "–"
_FOLDERS = re.compile(r"(?<![\w.)])(?:/|[A-Z]:\\)(?:[^\s/\\]+[/\\])+")


@dataclass(frozen=True)
class Row:
    """One run of a table: its result, or why it has none.

    Attributes
    ----------
    data, model : str
        The run's names in the table.
    result : Result or None
    failure : str
        The cause, if there is no result.
    """

    data: str
    model: str = ""
    result: Result | None = None
    failure: str = ""

    def __post_init__(self) -> None:
        if not self.model and self.result and self.result.kind == "runs":
            object.__setattr__(self, "model", self.result.extended_model)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.data, self.model]))

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.result.doubts if self.result else ()


def measured(column: str, row: Row, rows: Sequence[Row], *, flipped: bool) -> Estimate | float:
    """One number of a row, or NaN. With `flipped`, positive Δln Z favours the extended model."""
    if not (result := row.result):
        return math.nan
    if column in ("ln_b01", "ln_b10"):
        return result.estimate if column == "ln_b01" else -result.estimate
    if column == "delta_chi2" and result.delta_chi2 is not None:
        return Estimate(result.delta_chi2, max(result.delta_chi2_error or 0.0, _FINEST_CHI2))
    if column == "sigma" and result.sigma is not None:
        return result.sigma
    if column == "probability":
        # One rival that failed or has only a bound makes every probability NaN.
        rivals = [other.result for other in rows if other.data == row.data]
        against = [-rival.ln_odds if rival else math.nan for rival in rivals]
        with np.errstate(invalid="ignore"):
            return math.exp(-result.ln_odds - np.logaddexp.reduce([0.0, *against]))
    own = [found for found in result.alternatives if found.method == SAMPLERS]
    if column == "delta_ln_z" and own:
        return -own[0] if flipped else own[0]
    return math.nan


class Style:
    """How each kind of cell is written; as it stands, in plain text."""

    chi2 = "χ²"

    def text(self, text: str) -> str:
        return " ".join(text.split())

    def name(self, name: str) -> str:
        return self.text(name)

    def heading(self, column: str) -> str:
        return COLUMNS[column][0]

    def number(self, text: str) -> str:
        return text

    def mark(self, numbers: str) -> str:
        """What points from a cell to its footnotes."""
        return self.text(f"[{numbers}]")

    def base_model(self, result: Result) -> str:
        return self.name(result.base_model) if result.kind == "runs" else self.hypothesis(result)

    def hypothesis(self, result: Result) -> str:
        terms = [f"{short_name(name)} = {value:g}" for name, value in result.point.items()]
        return self.text(", ".join(terms) or " against ".join(result.models))

    def formula(self, text: str, result: Result) -> str:
        """A prior, or a phrase that may name the result's parameters."""
        return self.text(text)

    def failure(self, cause: str) -> str:
        return self.text(cause)


@dataclass(frozen=True)
class Layout:
    """A table's cells, caption and footnotes in one style."""

    rows: Sequence[Row]
    opening: str
    columns: Sequence[str]
    base_name: str
    flipped: bool
    style: Style

    @cached_property
    def is_grid(self) -> bool:
        """Whether every run has a cell of its own, under a model that has just one test."""
        places = {(row.data, row.model) for row in self.rows if row.model}
        tests = {(row.model, Style().base_model(row.result)) for row in self.rows if row.result}
        return len(places) == len(self.rows) and len(tests) == len(dict(tests))

    def cells(self) -> list[list[str]]:
        """The header, which has two lines in a grid, and then the body."""
        return self._grid() if self.is_grid else self._list()

    def caption(self) -> str:
        """The user's opening words, the meaning of every number, and the priors."""
        style, results = self.style, [row.result for row in self.rows if row.result]
        base = style.name(self.base_name or "the base model")
        ln_b = style.heading("ln_b10" if self.flipped else "ln_b01")
        sides = [base, "the extended model"][:: -1 if self.flipped else 1]
        grades = ", ".join(f"{name} from {start:g}" for name, start in GRADES.items() if start)
        equal = all(result.prior_odds == 1 for result in results)
        words = {"base": base, "chi2": style.chi2, "ln_b": ln_b}
        words["odds"] = "equal prior odds" if equal else "unequal prior odds"
        sentences = [
            style.name(self.opening),
            f"Positive {ln_b} favours {sides[0]}, and negative {sides[1]}.",
            f"On the {SCALE}, evidence of either sign is {grades}.",
            *(
                _MEANINGS[column].format(symbol=style.heading(column), **words)
                for column in self.columns
                if column in _MEANINGS
            ),
            "Errors are one standard error.",
        ]
        if any(result.kind == "region" for result in results):
            sentences.append(
                "Where one region is set against another, the first is the base model."
            )
        if any(result.status == "bound" for result in results):
            sentences.append(style.text("Bounds hold at 95% confidence."))
        if any(self._number(c, row) == _DASH for c in self.columns for row in self.rows):
            sentences.append("A dash marks a value that is not available.")
        added = any("add_data" in result.provenance.get("options", ()) for result in results)
        what = "priors or added data" if added else "priors"
        for model, priors in self._priors.items():
            if len(priors) > 1:
                sentences.append(f"The entries for {model} mix different {what}: see the notes.")
            elif listed := next(iter(priors.values())):
                sentences.append(f"Priors for {model}: {listed}.")
        return " ".join(filter(None, sentences))

    def footnotes(self) -> list[str]:
        """Each different note, after its mark."""
        return [f"{self.style.mark(number)} {note}" for note, number in self._numbers.items()]

    def _grid(self) -> list[list[str]]:
        """Data sets against models, with a line for each of the chosen numbers."""
        style, several = self.style, len(self.columns) > 1
        places = {(row.data, row.model): row for row in self.rows}
        tests = dict.fromkeys((row.model for row in self.rows), "")
        tests |= {row.model: style.base_model(row.result) for row in self.rows if row.result}
        lines = [
            ["Extended model", *[""] * several, *map(style.name, tests)],
            [self._base_heading(), *[""] * several, *tests.values()],
        ]
        for data in dict.fromkeys(row.data for row in self.rows):
            rows = [places.get((data, model)) for model in tests]
            for column in self.columns:
                name = style.name(data) if column == self.columns[0] else ""
                cells = [self._cell(column, row) if row else "" for row in rows]
                lines.append([name, *[style.heading(column)] * several, *cells])
        return lines

    def _list(self) -> list[list[str]]:
        style, models = self.style, any(row.model for row in self.rows)
        headings = map(style.heading, self.columns)
        lines = [["Data", *["Model"] * models, self._base_heading(), *headings, "Evidence"]]
        for row in self.rows:
            names = [style.name(row.data), *[style.name(row.model)] * models]
            cells = [self._cell(column, row) for column in self.columns]
            test = style.base_model(row.result) if row.result else ""
            verdict = style.formula(row.result.evidence, row.result) if row.result else ""
            lines.append([*names, test, *cells, verdict])
        return lines

    def _base_heading(self) -> str:
        return f"Base model ({self.style.name(self.base_name)})" if self.base_name else "Base model"

    def _cell(self, column: str, row: Row) -> str:
        """The number, and in the first column the marks of the row's footnotes."""
        number = self._number(column, row)
        cell = self.style.text(_DASH) if number == _DASH else self.style.number(number)
        marks = ",".join(self._numbers[note] for note in self._notes(row))
        return f"{cell} {self.style.mark(marks)}" if marks and column == self.columns[0] else cell

    def _number(self, column: str, row: Row) -> str:
        value = measured(column, row, self.rows, flipped=self.flipped)
        if isinstance(value, Estimate):
            return str(value)
        if math.isnan(value):
            return _DASH
        if column == "sigma":
            return f"{value:.1f}"
        return "< 0.01" if value < 0.01 else "> 0.99" if value > 0.99 else f"{value:.2f}"

    def _notes(self, row: Row) -> list[str]:
        """Why the run failed; or its priors, where its model's are mixed, and its doubts."""
        if not row.result:
            return [f"No result. {self.style.failure(_FOLDERS.sub('', row.failure))}"]
        priors = self._priors[self._model(row, row.result)]
        own = [f"Priors: {priors[frozenset(_prior(row.result))] or 'not recorded'}."]
        notes = list(row.doubts)
        if HELD_BACK in row.result.notes and {"delta_chi2", "sigma"} & {*self.columns}:
            notes.append(HELD_BACK)
        doubts = [self.style.text(_FOLDERS.sub("", note)) for note in notes]
        return own + doubts if len(priors) > 1 else doubts

    def _model(self, row: Row, result: Result) -> str:
        return self.style.name(row.model) or f"the test of {self.style.hypothesis(result)}"

    @cached_property
    def _priors(self) -> dict[str, dict[frozenset[str], str]]:
        """For each model, every different set of priors that its runs used, in words."""
        priors: dict[str, dict[frozenset[str], str]] = {}
        for row in self.rows:
            if result := row.result:
                words = ", ".join(self.style.formula(line, result) for line in _prior(result))
                priors.setdefault(self._model(row, result), {})[frozenset(_prior(result))] = words
        return priors

    @cached_property
    def _numbers(self) -> dict[str, str]:
        notes = dict.fromkeys(note for row in self.rows for note in self._notes(row))
        return {note: str(number) for number, note in enumerate(notes, 1)}


def _prior(result: Result) -> list[str]:
    """The priors that were used. A reader need not know which of them came by reweighting."""
    lines, own = result.prior, f"{result.extended_model}: "
    if all(line.startswith(own) for line in lines):  # Of two runs, only one has priors of its own.
        lines = tuple(line.removeprefix(own) for line in lines)
    return [_FOLDERS.sub("", line).removesuffix(" (new)") for line in lines]
