"""A progress bar for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def with_progress(
    items: Iterable[Item], what: str, *, total: int | None = None, show: bool | None = None
) -> Iterable[Item]:
    """The items, counted on standard error.

    By default the bar appears only in a terminal or a notebook, and only after a second.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if show is None else show):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, delay=0 if show else 1, leave=False)
