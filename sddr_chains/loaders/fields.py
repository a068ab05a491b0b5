"""Locating and parsing chosen whitespace-separated fields, without touching the others."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..common.arrays import Array

_LONGEST = 64  # characters in a number; longer fields take the slow path
_FORTRAN = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+))(?:[dD]([-+]?\d+)|([-+]\d{3}))")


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


class Fields:
    """The fields of a block of text, numbered from its start across all its lines.

    One bit per byte marks the edges where blanks turn to text or back. A running count of those
    bits tells how many fields precede any byte, and where the n-th field lies.
    """

    def __init__(self, text: bytes) -> None:
        self.bytes = np.frombuffer(text, np.uint8)
        ink = np.zeros(len(text) // 64 + 1, "<u8")
        packed = np.packbits(self.bytes > ord(" "), bitorder="little")
        ink.view(np.uint8)[: len(packed)] = packed
        self._edges = ink ^ (ink << 1)
        self._edges[1:] ^= ink[:-1] >> 63
        self._edges_before = np.zeros(len(ink) + 1, np.int64)
        np.cumsum(np.bitwise_count(self._edges), dtype=np.int64, out=self._edges_before[1:])

    def __len__(self) -> int:
        return int(self._edges_before[-1]) // 2

    def before(self, offsets: Array) -> Array:
        """How many fields start before each of these bytes."""
        words, bits = offsets >> 6, (offsets & 63).astype(np.uint64)
        within = np.bitwise_count(self._edges[words] & ((np.uint64(1) << bits) - 1))
        return (self._edges_before[words] + within + 1) // 2

    def texts(self, numbers: Array) -> Array:
        """These fields, as an array of byte strings. Overlong ones end in a question mark."""
        starts, ends = self._edge_offsets(2 * numbers + np.array([[0], [1]]))
        lengths = ends - starts
        width = min(int(lengths.max()), _LONGEST)
        last_window = len(self.bytes) - width
        texts = sliding_window_view(self.bytes, width)[np.minimum(starts, last_window)]
        for late in np.flatnonzero(starts > last_window):
            texts[late] = np.roll(texts[late], last_window - starts[late])
        texts *= np.arange(width) < lengths[:, None]
        texts[lengths > width, -1] = ord("?")
        return texts.view(f"S{width}")[:, 0]

    def _edge_offsets(self, numbers: Array) -> Array:
        words = np.searchsorted(self._edges_before, numbers, side="right") - 1
        bits, to_skip = self._edges[words], numbers - self._edges_before[words]
        while to_skip.any():  # clear the lowest set bit until the wanted one is lowest
            pending = to_skip > 0
            bits &= bits - pending
            to_skip -= pending
        return 64 * words + np.bitwise_count(~bits & (bits - 1))


def to_numbers(texts: Array) -> tuple[Array, Array]:
    """The values of an array of byte strings, and the indices of those that are not numbers."""
    if b"_" not in texts.tobytes():  # NumPy would read 1_0 as 10
        try:
            with np.errstate(all="ignore"):
                return texts.astype(float), np.empty(0, int)
        except ValueError:
            pass
    values = [to_number(text.decode(errors="replace")) for text in texts.tolist()]
    return np.array(values, float), np.flatnonzero([value is None for value in values])
