"""Opening HDF5 files."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from ..common.errors import Refusal
from .files import Root, expecting_layout, first_bytes, is_compressed, opened


def is_hdf5(path: Path | None) -> bool:
    return first_bytes(path, 8) == b"\x89HDF\r\n\x1a\n"


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Read-only and without a lock, so that a running sampler is not disturbed."""
    try:
        import h5py
    except ImportError:
        raise Refusal(
            "Reading this format needs h5py, from the extra sddr-chains[hdf5]. "
            "Install it: pip install h5py"
        ) from None
    # Given a file object, HDF5 cannot follow links to other files either.
    with opened(path) as stream, expecting_layout(path):
        seekable = BytesIO(stream.read()) if is_compressed(path) else stream
        with h5py.File(seekable, "r") as file:
            yield file


def groups_with(file: Any, *members: str) -> list[str]:
    """The names of the groups, at any depth, that hold all of these."""
    names = ["/"]
    file.visit(names.append)
    groups = ((name, file[name]) for name in names)
    return [name for name, g in groups if hasattr(g, "keys") and all(m in g for m in members)]


def holding(root: Root, *members: str) -> list[Path]:
    """The root's file, if it is HDF5 and one of its groups holds all of these."""
    if (path := root.file("")) is None or not is_hdf5(path):
        return []
    with open_hdf5(path) as file:
        return [path] if groups_with(file, *members) else []


def choose_group(file: Any, path: Path, group: str | None, *members: str) -> Any:
    choices = groups_with(file, *members)
    if group is None and len(choices) == 1:
        return file[choices[0]]
    if group is not None and (group.strip("/") or "/") in choices:
        return file[group]
    problem = "holds several runs" if group is None else f"has no run in group {group!r}"
    raise Refusal(
        f"{path} {problem}. Choose with --group (Python: group=) from: {', '.join(choices)}."
    )


def text_of(value: Any) -> str:
    """An attribute or a scalar dataset's value, which h5py may give as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
