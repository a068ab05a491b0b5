"""Making sure that no output takes the place of a run's own files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..common.errors import Refusal
from ..common.options import FIGURE_ENDINGS
from .files import first_bytes
from .formats import ON_DISK
from .search import find_run

_NEVER_SAMPLES = (*FIGURE_ENDINGS, ".tex", ".md")
_OUR_OUTPUT = re.compile(rb"Base model|base_model|format_version")  # Our outputs begin so.


def refuse_overwrite(target: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    """Refuse a target that is, under any name, an input or another file of an input's run."""
    if not Path(target).is_file():
        return
    protected = set(map(Path, inputs))
    if not _is_output(Path(target).resolve()):
        protected |= {file for source in protected for file in _sharing_root(source)}
    for file in protected:
        if file.exists() and file.samefile(target):
            raise Refusal(
                f"Writing {target} would destroy {file}, which was read or belongs to a run that "
                "was read. Choose another name for the output."
            )


def _is_output(path: Path) -> bool:
    """Whether a file is a figure, a document or a result, which may be named after its run."""
    if path.suffix.lower() in _NEVER_SAMPLES and path.stat().st_nlink == 1:
        return True
    return bool(_OUR_OUTPUT.search(first_bytes(path, 1000)))


def _sharing_root(source: Path) -> Iterator[Path]:
    """Every file and folder whose name starts as a run's do, with the contents of the folders."""
    try:
        format, root = find_run(source, ON_DISK)
        entries = [*format.claims(root), *root.folder.glob(f"{glob.escape(root.prefix)}*")]
    except Refusal:  # Its files may be too damaged to read, and are worth keeping all the same.
        entries = [*source.parent.glob(f"{glob.escape(source.name)}*")]
    for entry in entries:
        yield from [entry, *entry.glob("*"), *entry.glob("*/*")]
