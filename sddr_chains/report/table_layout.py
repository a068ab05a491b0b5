"""What goes in each cell of a printed table, whatever the markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..common.names import short_name
from .result import GRADES, SCALE, Result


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

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.data, self.model]))

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.result.doubts if self.result else ()


class Style:
    """How each kind of cell is written; as it stands, in plain text."""

    ln_b = "ln B01"

    def text(self, text: str) -> str:
        return " ".join(text.split())

    def name(self, name: str) -> str:
        return self.text(name)

    def number(self, result: Result) -> str:
        return str(result.estimate)

    def mark(self, numbers: str) -> str:
        """What points from a cell to its footnotes."""
        return self.text(f"[{numbers}]")

    def hypothesis(self, result: Result) -> str:
        terms = [f"{short_name(name)} = {value:g}" for name, value in result.point.items()]
        return self.text(result.base_model if result.kind == "region" else ", ".join(terms))

    def failure(self, cause: str) -> list[str]:
        """What takes the place of a result's four cells."""
        return ["", "failed", "", self.text(cause)]


def cells(rows: Sequence[Row], style: Style) -> list[list[str]]:
    """The header and the body: data sets against models if possible, else a line per run."""
    return matrix(rows, style) or _list(rows, style)


def caption(rows: Sequence[Row], opening: str, style: Style) -> str:
    """The user's opening words, then the sign, the scale and the meaning of errors and bounds."""
    grades = ", ".join(f"{name} from {start:g}" for name, start in GRADES.items() if start)
    sentences = [
        style.name(opening),
        f"Positive {style.ln_b} favours the base model, and negative the extended one.",
        f"On the {SCALE}, evidence of either sign is {grades}.",
        "Errors are one standard error.",
    ]
    if any(row.result and row.result.status == "bound" for row in rows):
        sentences.append(style.text("Bounds hold at 95% confidence."))
    if methods := dict.fromkeys(row.result.method for row in rows if row.result):
        sentences.append(style.text(f"Estimators: {', '.join(methods)}."))
    return " ".join(filter(None, sentences))


def footnotes(rows: Sequence[Row], style: Style) -> list[str]:
    """Each different doubt, after its mark."""
    return [f"{style.mark(n)} {style.text(doubt)}" for doubt, n in _numbered(rows).items()]


def _numbered(rows: Sequence[Row]) -> dict[str, str]:
    doubts = dict.fromkeys(doubt for row in rows for doubt in row.doubts)
    return {doubt: str(number) for number, doubt in enumerate(doubts, 1)}


def _marked(result: Result, numbers: Mapping[str, str], style: Style) -> str:
    own = ",".join(numbers[doubt] for doubt in result.doubts)
    return f"{style.number(result)} {style.mark(own)}" if own else style.number(result)


def matrix(rows: Sequence[Row], style: Style) -> list[list[str]] | None:
    """Data sets against models under a header of two lines, or None if the rows do not allow it."""
    results = {(row.data, row.model): row.result for row in rows if row.model and row.result}
    if len(results) < len(rows):
        return None
    tests: dict[str, str] = {}
    for (_, model), result in results.items():
        test = Style().hypothesis(result)
        if tests.setdefault(model, test) != test:
            return None
    example = {model: result for (_, model), result in results.items()}
    numbers = _numbered(rows)
    body = [
        [style.name(data)]
        + [
            _marked(results[data, model], numbers, style) if (data, model) in results else ""
            for model in tests
        ]
        for data in dict.fromkeys(row.data for row in rows)
    ]
    return [
        ["Extended model", *map(style.name, tests)],
        ["Base model", *(style.hypothesis(example[model]) for model in tests)],
        *body,
    ]


def _list(rows: Sequence[Row], style: Style) -> list[list[str]]:
    models, numbers = any(row.model for row in rows), _numbered(rows)
    lines = [["Data", *["Model"] * models, "Base model", style.ln_b, "Favours", "Evidence"]]
    for row in rows:
        line = [style.name(row.data), *[style.name(row.model)] * models]
        if result := row.result:
            line += [style.hypothesis(result), _marked(result, numbers, style)]
            line += [result.favours, "unconstrained" if result.unconstrained else result.strength]
        else:
            line += style.failure(row.failure)
        lines.append(line)
    return lines
