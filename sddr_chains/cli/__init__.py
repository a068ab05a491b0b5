"""The `sddr` command. Nothing numerical is imported until the arguments are understood."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from ..errors import DoubtWarning, Refusal
from .parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has Greek letters
    arguments = parse(argv)
    from . import commands

    try:
        with warnings.catch_warnings(action="ignore", category=DoubtWarning):  # commands print them
            status = getattr(commands, arguments.command)(arguments)
        if sys.stdout is not None:  # it is None if the shell closed it
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Refusal, OSError) as refusal:
        print(f"sddr: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status or 0
