"""Tables in text files: checked once, then parsed by NumPy a few columns at a time."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .files import Rereadable, decode

_BLOCK = 1 << 18  # This many bytes are handled at once, so they stay in the processor's cache.
_LONGEST_LINE = 1 << 24
_FIRST_ROWS = 100  # These are enough to show how a table spells its numbers.
_LAST_ROWS = 500  # These are enough to show how its lines end.
_LARGE_SHARE = 0.25  # Asking for a larger share of the rows reads and keeps whole columns.
_WORTH_CUTTING = 15  # NumPy passes over this many cells in the time that cutting a line takes.
_FORTRAN = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+))(?:[dD]([-+]?\d+)|([-+]\d{3}))")
_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "--", "-"}


class TextTable:
    """Rows of numbers, with comments anywhere and any lines of text above the first row.

    Whitespace parts the columns, unless one of `delimiters` parts the first row. The cells of
    every line are counted at the start, so that a column is never taken from a damaged line.
    Rows that are appended later are not seen.
    """

    def __init__(self, path: Path, delimiters: str = "") -> None:
        self.path, self.name, self.width = path, path.name, 0
        self.delimiter: str | None = None
        self.header: list[str] = []  # These are the lines above the first row.
        self.comments: list[tuple[int, str]] = []  # Each comes with the count of rows above it.
        self.notes: tuple[str, ...] = ()
        self._columns: dict[int, Array] = {}
        self._file = Rereadable(path)
        with self._file.open() as stream:
            self._read_header(stream, delimiters)
            self._offsets, counts, self._plain = self._scan(stream)
        self._lines = np.flatnonzero(counts)  # These lines below the header are the rows.
        self._check_rows(counts[self._lines])
        # Beside decimal points, a comma could only be parting thousands.
        first = b"".join(self._texts(np.arange(min(len(self), _FIRST_ROWS))))
        self._decimal_mark = "," if self.delimiter and b"." not in first else "."

    def __len__(self) -> int:
        return len(self._lines)

    def locate(self, row: int) -> str:
        return f"{self.name}, line {len(self.header) + self._lines[row] + 1}"

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        """A (rows, columns) array. Whole columns are parsed once; a few rows are not kept."""
        rows = np.arange(len(self)) if rows is None else np.asarray(rows, int)
        if len(rows) > _LARGE_SHARE * len(self):
            self.remember(columns)
        found = self._parse(sorted(set(columns) - set(self._columns)), rows)
        values = [found[c] if c in found else self._columns[c][rows] for c in columns]
        return np.reshape(values, (len(columns), len(rows))).T

    def remember(self, columns: Sequence[int]) -> None:
        """Keep these columns in memory, reading all that are missing in one pass."""
        missing = sorted(set(columns) - set(self._columns))
        self._columns |= self._parse(missing, np.arange(len(self)))

    def first_rows(self) -> list[list[str]]:
        """The cells of the first rows, with decimal points for decimal commas."""
        return [self._cells(line) for line in self._texts(np.arange(min(len(self), _FIRST_ROWS)))]

    def _read_header(self, stream: IO[bytes], delimiters: str) -> None:
        """Collect the lines above the first row, and leave the stream at that row."""
        while line := stream.readline(_LONGEST_LINE):
            text = decode(line).lstrip("\0")
            if "\0" in text or len(line) == _LONGEST_LINE:
                raise Refusal(f"{self.path} is not a table in UTF-8 text. Save it as one.")
            for delimiter in (*(mark for mark in delimiters if mark in text), None):
                cells = split_cells(text, delimiter)
                if _is_delimited_row(cells) if delimiter else is_row(cells):
                    self.delimiter, self.width = delimiter, len(cells)
                    stream.seek(stream.tell() - len(line))
                    return
            self.header.append(text.rstrip())

    def _scan(self, stream: IO[bytes]) -> tuple[Array, Array, Array]:
        """The offsets that bound the lines, each one's number of cells, and whether it is plain."""
        # Once it has freed a large array, glibc reuses each block's memory, which halves the time.
        np.empty(64 * _BLOCK, np.uint8)
        sizes, counts, plain = [np.array([stream.tell()])], [np.zeros(0, int)], [np.ones(0, bool)]
        rows = 0
        while block := stream.read(_BLOCK) + stream.readline(_LONGEST_LINE):
            lines = BytesIO(block).readlines()
            if len(lines[-1]) >= _LONGEST_LINE:
                raise Refusal(f"{self.path} has a line of over 16 MB, so is not a table.")
            sizes.append(np.fromiter(map(len, lines), int))
            counts.append(_count_cells(block, sizes[-1], self.delimiter))
            plain.append(np.full(len(lines), _is_plain(block) or list(map(_is_plain, lines))))
            for index in np.flatnonzero(~plain[-1]):
                line = decode(lines[index])
                counts[-1][index] = len(split_cells(line, self.delimiter))
                if "#" in line:
                    above = rows + int(np.count_nonzero(counts[-1][: index + 1]))
                    self.comments.append((above, line[line.index("#") :].rstrip()))
            rows += int(np.count_nonzero(counts[-1]))
            if not block.endswith(b"\n"):  # This was the end, even if a sampler has written more.
                break
        return np.cumsum(np.concatenate(sizes)), np.concatenate(counts), np.concatenate(plain)

    def _check_rows(self, counts: Array) -> None:
        """Leave out a last row that was cut short, and refuse any other of the wrong width."""
        if len(self) and (counts[-1] < self.width or self._stops_in_a_number()):
            self._lines, counts = self._lines[:-1], counts[:-1]
            self.notes = (f"The last line of {self.name} is incomplete and was left out.",)
        if len(damaged := np.flatnonzero(counts != self.width)):
            raise Refusal(
                f"{self.locate(damaged[0])} has {counts[damaged[0]]} columns where the first row "
                f"has {self.width}. Repair or delete the damaged line."
            )

    def _stops_in_a_number(self) -> bool:
        """Whether a last row without a newline looks shorter than the rows above it."""
        *above, last = map(decode, self._texts(np.arange(len(self))[-_LAST_ROWS:]))
        last = last.rstrip("\0")
        if not above or "#" in last or last[-1].isspace():
            return False
        rows = (split_cells(line, self.delimiter) for line in (*above, last))
        *endings, ending = (cells[-1].replace(",", ".") for cells in rows)
        if to_number(ending) is None and to_number(endings[-1]) is not None:
            return True
        lengths = {len(line.rstrip()) for line in above[1:]}
        if len(above) > 9 and len(lengths) == 1:  # The columns have fixed widths.
            return len(last) < lengths.pop()
        shapes, shape = set(map(_shape, endings)), _shape(ending)
        return shape not in shapes and any(each.startswith(shape) for each in shapes)

    def _texts(self, rows: Array) -> list[bytes]:
        """The lines that hold these rows. Neighbouring lines are read together."""
        starts, ends = self._offsets[self._lines[rows]], self._offsets[self._lines[rows] + 1]
        firsts, lasts = starts != np.roll(ends, 1), ends != np.roll(starts, -1)
        lines: list[bytes] = []
        with self._file.open() as stream:
            for start, end in zip(starts[firsts].tolist(), ends[lasts].tolist(), strict=True):
                stream.seek(start)
                lines += BytesIO(stream.read(end - start))
        if list(map(len, lines)) != (ends - starts).tolist():
            raise Refusal(f"{self.path} was rewritten after it was opened. Load it again.")
        return lines

    def _parse(self, columns: list[int], rows: Array) -> dict[int, Array]:
        """These columns, in increasing order, at these rows. Parsed a block at a time."""
        values = np.empty((len(columns), len(rows)))
        step = 8 * _BLOCK * len(self) // (self._offsets[-1] + 1) + 1
        for start in range(0, len(rows) if columns else 0, step):
            block = slice(start, start + step)
            values[:, block] = self._parse_block(columns, rows[block]).T
        return dict(zip(columns, values, strict=True))

    def _parse_block(self, columns: list[int], rows: Array) -> Array:
        lines = self._texts(rows)
        if self._plain[self._lines[rows]].all():
            with suppress(ValueError):  # NumPy stops at a gap, a word or a Fortran exponent.
                return self._with_numpy(lines, columns)
        values = []
        for row, cells in zip(rows, map(self._cells, lines), strict=True):
            values.append([to_number(cells[column]) for column in columns])
            if None in values[-1]:
                column = columns[values[-1].index(None)]
                raise Refusal(
                    f"{self.locate(row)}, column {column + 1}: {cells[column]!r} is not a number. "
                    "Repair or delete that line."
                )
        return np.array(values)

    def _with_numpy(self, lines: list[bytes], columns: list[int]) -> Array:
        """Parse plain lines, or raise ValueError.

        NumPy looks at every cell, so a wide line is first cut down to the span of these columns,
        splitting it from the nearer end. That is up to three times as fast.
        """
        mark = self.delimiter.encode() if self.delimiter else None
        join, first, stop = (mark or b" ").join, columns[0], columns[-1] + 1
        kept = stop - first
        if self.width - kept < _WORTH_CUTTING:
            first = 0
        elif stop <= self.width - first:
            lines = [join(line.split(mark, stop)[first:stop]) for line in lines]
        else:
            lines = [join(line.rsplit(mark, self.width - first)[1 : kept + 1]) for line in lines]
        if self.delimiter and not all(map(bytes.strip, lines)):
            raise ValueError("NumPy would skip a line that holds only a gap.")
        if self._decimal_mark == "," and self.delimiter != ",":
            lines = [line.replace(b",", b".") for line in lines]
        usecols = [column - first for column in columns]
        return np.loadtxt(lines, delimiter=self.delimiter, usecols=usecols, comments=None, ndmin=2)

    def _cells(self, line: bytes) -> list[str]:
        cells = split_cells(decode(line), self.delimiter)
        if self.delimiter is None:
            return cells
        return ["nan" if cell in _GAPS else cell.replace(self._decimal_mark, ".") for cell in cells]


def to_number(text: str) -> float | None:
    """A number in Python's or Fortran's spelling (``0.1-308``, ``1.5D0``), or None."""
    if fortran := _FORTRAN.fullmatch(text):
        return float(f"{fortran[1]}e{fortran[2] or fortran[3]}")
    try:
        return None if "_" in text else float(text.replace("−", "-"))
    except ValueError:
        return None


def is_row(cells: Sequence[str]) -> bool:
    """Whether a line's cells are mostly numbers, as a header's and a title's are not."""
    return 2 * sum(to_number(cell) is not None for cell in cells) > len(cells)


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """The cells of a line. A comment and an empty row have none."""
    line = line.strip("\0\r\n")  # Some file systems leave NUL bytes where a write was lost.
    if delimiter is None:
        return line.partition("#")[0].split()
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    cells = [cell.strip() for cell in cells]
    return cells if any(cells) and not re.match(r"\s*#(?!N/A)", line) else []


def _is_delimited_row(cells: Sequence[str]) -> bool:
    """As `is_row`, allowing gaps and decimal commas. 0, 1, 2, ... is pandas's default header."""
    filled = [cell.replace(",", ".") for cell in cells if cell not in _GAPS]
    return is_row(filled) and filled != [str(number) for number in range(len(filled))]


def _is_plain(text: bytes) -> bool:
    """Whether the text can be split into cells at its separators, with nothing else to heed."""
    return text.isascii() and b"#" not in text and b'"' not in text and b"\0" not in text


def _count_cells(block: bytes, sizes: Array, delimiter: str | None) -> Array:
    """The number of cells in each of a block's lines, which is right for plain lines only."""
    codes = np.frombuffer(block + b"\n", np.uint8)

    def per_line(marked: Array) -> Array:
        smallest = np.min_scalar_type(sizes.max() + 1)  # Small integers are the quickest to add.
        return np.add.reduceat(marked.view(np.uint8), np.cumsum(sizes) - sizes, dtype=smallest)

    blank = (codes == ord(" ")) | (codes - ord("\t") < 5)  # Tab to CR are five codes.
    if delimiter is None:
        return per_line(blank[1:] > blank[:-1])
    parts = codes == ord(delimiter)
    return np.where(per_line(~(blank | parts)), per_line(parts) + 1, 0)


def _shape(number: str) -> str:
    """A number with its sign dropped and its digits made alike, as ``0.00e-00``."""
    return re.sub(r"\d", "0", number.lstrip("+-").replace("+", "-"))
