"""Tables with a header, separated by whitespace, commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterable
from functools import partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO

from ..common.errors import Refusal
from .fields import is_row, to_number
from .files import decode, first_bytes
from .text import TextTable

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "--", "-"}


def read_table(path: Path) -> tuple[TextTable, list[list[str]]]:
    """The rows, and the cells of each line above them."""
    lines = re.split(r"\r\n|\n|\r", decode(first_bytes(path, 1 << 20)))
    try:
        delimiter = _delimiter(lines)
        if delimiter is None:
            table = TextTable(path)
            return table, [_cells(line, None) for line in table.header]
        start = next(i for i, line in enumerate(lines) if _is_data(line, delimiter))
        rows = "".join(_spaced(line, delimiter) for line in lines[start : start + 100])
        convert = partial(
            _to_whitespace,
            start=start,
            delimiter=delimiter,
            decimal="." if "." in rows else ",",  # beside points, commas could part thousands
            padded=lines[start].endswith(delimiter),
        )
        table = TextTable(path, convert=convert, width=len(_cells(lines[start], delimiter)))
        return table, [_cells(line, delimiter) for line in lines[:start]]
    except csv.Error as error:
        raise Refusal(f"Cannot read {path} as a table: {error}.") from None


def _to_whitespace(
    source: IO[bytes], target: IO[bytes], *, start: int, delimiter: str, decimal: str, padded: bool
) -> None:
    target.write(b"\n" * start)
    with TextIOWrapper(source, "utf-8-sig", errors="replace") as lines:
        for line in islice(lines, start, None):
            cells, newline, _ = line.partition("\n")
            if not (newline or padded):  # cut short after a delimiter, not ending in a gap
                cells = cells.removesuffix(delimiter)
            target.write((_spaced(cells, delimiter).replace(decimal, ".") + newline).encode())


def _delimiter(lines: Iterable[str]) -> str | None:
    """The one that parts the first row of numbers; None for plain whitespace."""
    for line in islice(lines, 10_000):
        for delimiter in "\t;|,":
            if delimiter in line and _is_data(line, delimiter):
                return delimiter
        if is_row(line.partition("#")[0].split()):
            return None
    return None


def _is_data(line: str, delimiter: str) -> bool:
    if line.lstrip().startswith("#") or len(line) > csv.field_size_limit():
        return False
    cells = [cell for cell in _cells(line, delimiter) if cell not in _MISSING]
    numbered = cells == [str(number) for number in range(len(cells))]  # pandas's default header
    return not numbered and is_row([cell.replace(",", ".") for cell in cells])


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = line.lstrip("# ")
    if delimiter is None or delimiter not in line:
        return [cell.strip("\"',") for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _spaced(line: str, delimiter: str) -> str:
    """The line as whitespace-separated fields, with gaps as NaN."""
    plain = not any(mark in line for mark in ('"', " ", "#", "N", "n", "--", 2 * delimiter))
    if plain and delimiter not in (line[:1], line[-1:]):
        return line.replace(delimiter, " ")
    cells = [] if re.match(r"\s*#(?!N/A)", line) else _cells(line, delimiter)
    fields = ("nan" if cell in _MISSING else re.sub(r"[\s#]", "?", cell) for cell in cells)
    return " ".join(fields) if any(cells) else ""


def columns_with_digits(table: TextTable) -> dict[int, bool]:
    """The columns that are not words or blanks at first, and whether they parse as numbers."""
    columns = zip(*table.first_rows(100), strict=True)
    cells = ([cell for cell in column if re.match(r"\W*(\d|inf$)", cell)] for column in columns)
    return {
        index: any(to_number(cell) is not None for cell in column)
        for index, column in enumerate(cells)
        if column
    }
