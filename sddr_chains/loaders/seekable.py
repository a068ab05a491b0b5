"""A file's bytes at any offset, even if they must first be decompressed or converted."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import RLock
from typing import IO, Any
from weakref import finalize

from .files import is_compressed, opened

Converter = Callable[[IO[bytes], IO[bytes]], None]
"""Writes the first stream to the second, line for line. It must pickle."""

_IN_MEMORY = 1 << 24  # a larger copy goes to a nameless file in the system's temporary folder


class Seekable:
    """Plain files are read in place. Others are copied once in each process that reads them."""

    def __init__(self, path: Path, convert: Converter | None = None) -> None:
        self.path, self._convert = path.absolute(), convert
        self._copy: IO[bytes] | None = None
        self._lock = RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Seekable, (self.path, self._convert)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self._convert is None and not is_compressed(self.path):
            with opened(self.path) as stream:
                yield stream
            return
        with self._lock:
            self._copy = self._copy or self._copied()
            self._copy.seek(0)
            yield self._copy

    def _copied(self) -> IO[bytes]:
        copy = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        finalize(self, copy.close)
        with opened(self.path) as stream:
            (self._convert or shutil.copyfileobj)(stream, copy)
        return copy
