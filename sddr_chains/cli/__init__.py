"""The `sddr` command. Nothing numerical is imported until the arguments are understood."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from ..common.errors import DoubtWarning, Refusal
from .parser import build


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has Greek letters.
    arguments = build().parse_args(argv)
    from . import commands

    try:
        with warnings.catch_warnings(action="ignore", category=DoubtWarning):  # They are printed.
            status = getattr(commands, arguments.command)(arguments)
        if sys.stdout is not None:  # It is None if the shell closed it.
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Refusal, OSError) as refusal:
        print(f"sddr: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status or 0
