"""A whitespace-separated table on disk: checked once, then read by column and row on demand."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .fields import Fields, is_row, to_number, to_numbers
from .files import decode
from .seekable import Converter, Seekable

_BLOCK = 1 << 21  # bytes handled at once: small enough to stay in the processor's cache
_LONGEST_LINE = 1 << 24
_COMMENT = re.compile(rb"#[^\n]*")


class TextTable:
    """Rows of numbers, with comments anywhere and any lines of text above the first row.

    Every line's fields are counted up front, so a column is never taken from a damaged line.
    Only each row's offset stays in memory. Rows appended later are not seen.
    """

    def __init__(self, path: Path, *, convert: Converter | None = None, width: int = 0) -> None:
        """A given `width` says that the converted text has no header."""
        self.path, self.name, self.width = path, path.name, width
        self.header: list[str] = []  # the lines above the first row
        self.comments: list[tuple[int, str]] = []  # later ones, with the number of rows above
        self.notes: tuple[str, ...] = ()
        # Freeing one large array makes glibc reuse later blocks' memory, which halves the time.
        np.empty(8 * _BLOCK, np.uint8)
        self._bytes = Seekable(path, convert)
        with self._bytes.open() as stream:
            if not width:
                self._read_header(stream)
            self._offsets = self._index(stream)  # of each row, then of the end of the last

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def read(self, columns: Sequence[int], rows: Array | None = None) -> Array:
        rows = np.arange(len(self)) if rows is None else np.asarray(rows)
        values = np.empty((len(rows), len(columns)))
        if not values.size:
            return values
        blocks = np.cumsum(self._offsets[rows + 1] - self._offsets[rows]) // _BLOCK
        cuts = [0, *(np.flatnonzero(np.diff(blocks)) + 1), len(rows)]
        with self._bytes.open() as stream:
            for start, stop in pairwise(cuts):
                values[start:stop] = self._parse(stream, rows[start:stop], columns)
        return values

    def first_rows(self, count: int) -> list[list[str]]:
        """The fields of some rows, as text."""
        with self._bytes.open() as stream:
            stream.seek(self._offsets[0])
            text = stream.read(self._offsets[min(count, len(self))] - self._offsets[0])
        lines = (line.split() for line in _without_comments(text).split(b"\n"))
        return [list(map(decode, line)) for line in lines if len(line) == self.width]

    def locate(self, row: int) -> str:
        return self._line_at(int(self._offsets[row]))

    def _read_header(self, stream: IO[bytes]) -> None:
        """Collect the lines above the first row, and leave the stream on that row."""
        stream.seek(3 if stream.read(3) == codecs.BOM_UTF8 else 0)
        while line := stream.readline(_LONGEST_LINE):
            line = line.lstrip(b"\0")  # some file systems leave these where a write was lost
            if b"\0" in line or len(line) == _LONGEST_LINE:
                raise Refusal(f"{self.path} is not a table in UTF-8 text. Save it as one.")
            if b"\r" in line.rstrip():
                raise Refusal(f"{self.path} ends its lines with CR alone. Save it with LF or CRLF.")
            fields = [decode(field) for field in line.partition(b"#")[0].split()]
            if is_row(fields):
                self.width = len(fields)
                stream.seek(-len(line), io.SEEK_CUR)
                return
            self.header.append(decode(line).rstrip())

    def _index(self, stream: IO[bytes]) -> Array:
        offsets: list[Array] = []
        rows, end = 0, stream.tell()
        damaged: tuple[int, int] | None = None  # forgiven only as the last row
        for start, text in self._blocks(stream):
            fields = Fields(_without_comments(text))
            breaks = np.r_[0, np.flatnonzero(fields.bytes == ord("\n")) + 1]
            counts = np.diff(fields.before(breaks))
            lines = np.flatnonzero(counts)
            for comment in _COMMENT.finditer(text) if b"#" in text else ():
                above = rows + int(np.searchsorted(breaks[lines], comment.start()))
                self.comments.append((above, decode(comment[0]).rstrip()))
            if len(lines) and damaged:
                raise self._damage(*damaged)
            if len(odd := lines[counts[lines] != self.width]):
                damaged = start + int(breaks[odd[0]]), int(counts[odd[0]])
                if odd[0] != lines[-1] or damaged[1] > self.width:
                    raise self._damage(*damaged)
                lines = lines[:-1]
                self._note_incomplete()
            if len(lines):
                offsets.append(start + breaks[lines])
                rows, end = rows + len(lines), start + int(breaks[lines[-1] + 1])
        return np.concatenate([*offsets, [end]])

    def _blocks(self, stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        """Whole lines and their offset. A last line with no newline counts if it looks whole."""
        start, previous = stream.tell(), b""
        while text := stream.read(_BLOCK) + stream.readline(_LONGEST_LINE):
            if not text.endswith(b"\n"):
                if stream.read(1):
                    raise Refusal(f"{self.path} has a line of over 16 MB, so is not a table.")
                whole, newline, last = text.rpartition(b"\n")
                if _is_cut_short(last, previous + whole):
                    self._note_incomplete()
                    last = b""
                yield start, whole + newline + last + b"\n"
                return
            yield start, text
            start, previous = start + len(text), text

    def _parse(self, stream: IO[bytes], rows: Array, columns: Sequence[int]) -> Array:
        gaps = np.flatnonzero(np.diff(rows) != 1)
        starts = self._offsets[rows[np.r_[0, gaps + 1]]].tolist()
        stops = self._offsets[rows[np.r_[gaps, -1]] + 1].tolist()
        pieces = []
        for start, stop in zip(starts, stops, strict=True):
            stream.seek(start)
            pieces.append(stream.read(stop - start))
        fields = Fields(_without_comments(b"\n".join(pieces)))
        if len(fields) != len(rows) * self.width:
            raise Refusal(f"{self.path} was rewritten after it was opened. Load it again.")
        picked = np.arange(self.width)[list(columns)]
        texts = fields.texts((self.width * np.arange(len(rows))[:, None] + picked).ravel())
        values, faults = to_numbers(texts)
        if len(faults):
            row, column = divmod(faults[0], len(picked))
            raise Refusal(
                f"{self.locate(rows[row])}, column {picked[column] + 1}: "
                f"{decode(texts[faults[0]])!r} is not a number. Repair or delete that line."
            )
        return values.reshape(len(rows), -1)

    def _note_incomplete(self) -> None:
        self.notes = (f"The last line of {self.name} is incomplete and was left out.",)

    def _damage(self, offset: int, count: int) -> Refusal:
        return Refusal(
            f"{self._line_at(offset)} has {count} columns where the first row has {self.width}. "
            "Repair or delete the damaged line."
        )

    def _line_at(self, offset: int) -> str:
        with self._bytes.open() as stream:
            sizes = (min(_BLOCK, offset - done) for done in range(0, offset, _BLOCK))
            above = sum(stream.read(size).count(b"\n") for size in sizes)
        return f"{self.name}, line {above + 1}"


def _without_comments(text: bytes) -> bytes:
    return _COMMENT.sub(lambda comment: b" " * len(comment[0]), text) if b"#" in text else text


def _is_cut_short(line: bytes, above: bytes) -> bool:
    """Whether a last line stops mid-number, judged by how the rows above it end."""
    if b"#" in line or not line[-1:].strip():
        return False
    last = line.split()[-1]
    if to_number(decode(last)) is None:
        return True
    lines = _without_comments(above[-_BLOCK:]).split(b"\n")[-500:]
    rows = [row.rstrip() for row in lines if is_row(decode(row).split()[:3])]
    if len(rows) > 9 and len(lengths := set(map(len, rows[1:]))) == 1:  # fixed width
        return len(line) < lengths.pop()
    shapes = {_shape(row.rsplit(None, 1)[-1]) for row in rows}
    return _shape(last) not in shapes and any(shape.startswith(_shape(last)) for shape in shapes)


def _shape(number: bytes) -> bytes:
    return re.sub(rb"\d", b"0", number.lstrip(b"+-").replace(b"+", b"-"))
