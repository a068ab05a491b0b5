"""From a root, a file or a folder to the one run that it means."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..common.errors import Refusal
from .base import FileFormat
from .files import Root, plain_name, refuse_lfs_pointer

Found = tuple[FileFormat, Root]
_MOST_CHOICES = 20


def find_run(path: Path, formats: Sequence[FileFormat]) -> Found:
    """Earlier formats take precedence. The last is the fallback, which any run outranks."""
    if not os.access(path, os.R_OK) and path.exists():
        raise Refusal(f"Cannot read {path}: permission denied.")
    if path.is_file():
        found = _runs(Root.of(path.parent, path), [plain_name(path)], formats)
        return _only(found, path, formats)
    beside = Root.of(path.parent)
    names = [name for name in beside.listing if name.startswith(path.name)] if path.name else []
    near = _runs(beside, names, formats)
    stems = {"", path.name, *(path.name + mark for mark in "_-.")}
    exact = [run for run in near if run[1].prefix in stems or _is_file_of(run[1], path.name)]
    exact = [run for run in exact if run[1].prefix == path.name] or exact
    if path.is_dir():
        exact += _runs_inside(path, formats)
    elif not exact:
        if near:
            raise Refusal(f"No run has the root {path}. Pass one of: {_choices(near)}.")
        if not names:
            raise Refusal(f"There is no file, folder or chain root {path}. Check the path.")
    return _only(_outranking(exact, formats), path, formats)


def roots_in(folder: Path, formats: Sequence[FileFormat]) -> list[str]:
    """The runs among which `find_run` would ask for a choice."""
    return [str(root) for _, root in _outranking(_runs_inside(folder, formats), formats)]


def _runs_inside(folder: Path, formats: Sequence[FileFormat]) -> list[Found]:
    inside = Root.of(folder)
    return _runs(inside, ["", *inside.listing], formats)


def _outranking(found: list[Found], formats: Sequence[FileFormat]) -> list[Found]:
    return [run for run in found if run[0] is not formats[-1]] or found


def _is_file_of(root: Root, name: str) -> bool:
    """Whether the run is one file, named so but for its extension."""
    return root.file("") is not None and Path(root.prefix).stem == name


def _runs(folder: Root, names: Iterable[str], formats: Sequence[FileFormat]) -> list[Found]:
    """The distinct runs that these files belong to. The empty name stands for the folder."""
    claims: dict[tuple[int, str], Sequence[Path]] = {}
    found = set()
    for name in names:
        if name and not folder.listing[name].is_file():
            continue
        for key in _candidates(name, formats):
            if key not in claims:
                claims[key] = formats[key[0]].claims(folder.at(key[1]))
            is_sidecar = not name.endswith((".txt", ".dat"))
            if claims[key] and (is_sidecar or folder.listing[name] in claims[key]):
                found.add(key)
                break
    # Formats can share a root, as PolyChord and GetDist do: it goes to the earliest.
    claimed = sorted(found, reverse=True)
    owners = {prefix: formats[index] for index, prefix in claimed}
    return [(owners[prefix], folder.at(prefix)) for prefix in sorted(owners)]


def _candidates(name: str, formats: Sequence[FileFormat]) -> Iterable[tuple[int, str]]:
    for index, format in enumerate(formats):
        for ending in format.endings:
            if match := re.search(f"(?:{ending})$", name):
                yield index, name[: match.start()]


def _only(found: list[Found], path: Path, formats: Sequence[FileFormat]) -> Found:
    if len(found) > 1:
        raise Refusal(f"{path} holds {len(found)} runs. Pass one of: {_choices(found)}.")
    if not found:
        for file in (*path.parent.glob(f"{glob.escape(path.name)}*"), *path.glob("*")):
            refuse_lfs_pointer(file)
        sought = "".join(f"\n  {format.looks_for}" for format in formats)
        raise Refusal(f"Found no run at {path}. Looked for:{sought}")
    return found[0]


def _choices(found: list[Found]) -> str:
    more = f" and {len(found) - _MOST_CHOICES} more" if len(found) > _MOST_CHOICES else ""
    return ", ".join(str(root) for _, root in found[:_MOST_CHOICES]) + more
