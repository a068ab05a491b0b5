"""Opening a user's files, and finding those that share a root."""

import json
import lzma
import os
import re
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from tokenize import TokenError
from typing import IO, Any, BinaryIO
from weakref import finalize

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal

_DECOMPRESSORS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
_COPY_IN_MEMORY = 1 << 24  # A larger copy goes to a nameless file in the temporary folder.
_CORRUPT = ValueError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def is_compressed(path: Path) -> bool:
    return path.suffix in _DECOMPRESSORS


def plain_name(path: Path) -> str:
    """The file's name without its compression suffix."""
    return path.stem if is_compressed(path) else path.name


def _is_lfs_pointer(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER
    return False


def refuse_lfs_pointer(path: Path) -> None:
    """A repository that is cloned without Git LFS holds a short note in place of a large file."""
    if _is_lfs_pointer(path):
        raise Refusal(
            f"{path} is a Git LFS pointer, not the file itself. Install Git LFS and run "
            "`git lfs pull` in its repository, or download the file that it stands for."
        )


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's decompressed bytes. A failure to read them becomes a refusal."""
    refuse_lfs_pointer(path)
    try:
        with import_module(_DECOMPRESSORS.get(path.suffix, "io")).open(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"Cannot read {path}: {cause}. Check the file, or copy it again.") from None


class Rereadable:
    """A text file to read many times, at any offset.

    One that is compressed, or ends its lines with CR alone, is unpacked once in each process.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._cr_only = re.match(rb"[^\n\r]*\r+[^\n\r]", first_bytes(path)) is not None
        self._copy: IO[bytes] | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Rereadable, (self._path,)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if not (self._cr_only or is_compressed(self._path)):
            with opened(self._path) as stream:
                yield stream
            return
        with self._lock:
            self._copy = self._copy or self._unpacked()
            self._copy.seek(0)
            yield self._copy

    def _unpacked(self) -> IO[bytes]:
        copy = SpooledTemporaryFile(_COPY_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        finalize(self, copy.close)
        with opened(self._path) as stream:
            while block := stream.read(1 << 16):
                copy.write(block.replace(b"\r", b"\n") if self._cr_only else block)
        return copy


@contextmanager
def expecting_layout(source: object) -> Iterator[None]:
    """Refuse structured data in which something is missing or of the wrong type or shape."""
    try:
        yield
    except Refusal:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise Refusal(
            f"{source} is not laid out as its sampler writes it ({type(error).__name__}: {error}). "
            "Restore the original, or pass its samples as a table."
        ) from error


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def read_text(path: Path, *, limit: int = 16_000_000) -> str:
    """A settings file of at most `limit` bytes."""
    with opened(path) as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise Refusal(f"{path} is over the limit of {limit / 1e6:g} MB for this kind of file.")
    return decode(data)


def read_json(path: Path, **options: Any) -> Any:
    with opened(path) as stream:
        try:
            return json.loads(decode(stream.read()), **options)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"Cannot read {path} as JSON: {error}. Copy it again.") from None


def read_numpy(path: Path) -> tuple[Array | dict[str, Array], list[str]]:
    """The array or arrays in a NumPy file, and the names of any entries that are pickles."""
    with opened(path) as stream:
        data = BytesIO(stream.read())
    try:
        content = np.load(data, allow_pickle=False)
        if isinstance(content, np.ndarray):
            return content, []
        arrays = {}
        for key in content:
            try:
                arrays[key] = content[key]
            except ValueError as error:
                if "allow_pickle" not in str(error):  # NumPy has no other way to say so.
                    raise
        return arrays, [key for key in content if key not in arrays]
    except _CORRUPT as error:
        raise Refusal(f"Cannot read {path}: {error}. Save it again as plain arrays.") from None


def first_bytes(path: Path | None, count: int = 65536) -> bytes:
    """Enough of a file to recognise its format; nothing if it is absent.

    A Git LFS pointer counts as absent, so that it does not stop the search for a run beside it.
    """
    if path is None or _is_lfs_pointer(path):
        return b""
    with opened(path) as stream:
        while (start := stream.read(count)).startswith(b"\0"):  # Skip any leading NUL bytes.
            stream.seek(-len(start.lstrip(b"\0")), os.SEEK_CUR)
        return start


@dataclass(frozen=True)
class Root:
    """The files in one folder whose names start with one prefix."""

    folder: Path
    listing: Mapping[str, Path]  # The keys are names without any compression suffix.
    ordered: Sequence[str]  # These are the same names, sorted.
    prefix: str = ""
    chosen: Path | None = None  # The user pointed at this file.

    @classmethod
    def of(cls, folder: Path, chosen: Path | None = None) -> "Root":
        can_list = folder.is_dir() and os.access(folder, os.R_OK)
        paths = sorted(folder.iterdir(), reverse=True) if can_list else []
        # In reverse order, so that a plain file wins over its compressed copy.
        listing = {plain_name(path): path for path in paths if not path.name.startswith("._")}
        listing |= {plain_name(chosen): chosen} if chosen else {}
        return cls(folder, listing, sorted(listing), "", chosen)

    def at(self, prefix: str) -> "Root":
        return replace(self, prefix=prefix)

    def file(self, *endings: str) -> Path | None:
        """The first of these files that exists."""
        paths = (self.listing.get(self.prefix + ending) for ending in endings)
        return next((path for path in paths if path and path.is_file()), None)

    def matching(self, ending: str) -> list[Path]:
        """The files whose whole name is the prefix and this pattern, numbers in numeric order."""
        pattern = re.compile(re.escape(self.prefix) + ending)
        low, high = (bisect_left(self.ordered, self.prefix + end) for end in ("", "\U0010ffff"))
        names = [name for name in self.ordered[low:high] if pattern.fullmatch(name)]
        names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        return [self.listing[name] for name in names]

    def chain_families(self) -> list[list[Path]]:
        """Those that exist of ``root.txt``, every ``root_N.txt`` and every ``root.N.txt``."""
        patterns = (r"\.txt", r"_\d+\.txt", r"\.\d+\.txt") if self.prefix else (r"\d+\.txt",)
        found = ([p for p in self.matching(each) if not self._is_sibling(p)] for each in patterns)
        return [family for family in found if family]

    def choose(self, families: list[list[Path]]) -> list[Path]:
        """The only set of files, or else the one that the user pointed into."""
        families = [family for family in families if self.chosen in family] or families
        if len(families) > 1:
            choices = ", ".join(str(family[0]) for family in families)
            raise Refusal(f"{self} could mean several sets of chains. Pass one of: {choices}.")
        return families[0] if families else []

    def _is_sibling(self, path: Path) -> bool:
        """Whether a numbered file is a run of its own, such as ``root_10.txt`` can be."""
        own = self.at(plain_name(path).removesuffix(".txt"))
        sidecar = own.file(".paramnames", ".updated.yaml", ".stats", "stats.dat", "ev.dat")
        return own.prefix != self.prefix and sidecar is not None

    def __str__(self) -> str:
        return str(self.folder / self.prefix)
