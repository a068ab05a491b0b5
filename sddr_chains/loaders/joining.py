"""Several files or objects that each hold chains of one posterior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.errors import Refusal
from .run import Run
from .tables import Part

_SHARED = (
    "format",
    "kind",
    "walkers",
    "parameters",
    "weight",
    "log_weight",
    "log_posterior",
    "log_likelihood",
    "divergent",
    "temperature",
    "prior",
    "fixed",
)


def joined(runs: Sequence[Run]) -> Run:
    """One run with all their chains. Paths that mean the same run count once."""
    first, *others = {run.files or id(run): run for run in runs}.values()
    for other in others:
        for field in _SHARED:
            if getattr(other, field) != getattr(first, field):
                raise Refusal(
                    f"{first.source} and {other.source} differ in their {field.replace('_', ' ')}, "
                    "so they are not chains of one run. Load them separately."
                )
    if not others:
        return first
    if first.kind in ("nested", "independent"):
        raise Refusal("Nested runs have weights on scales of their own. Load them separately.")
    runs = [first, *others]
    tables = [table for run in runs for table in run.tables]
    if len({table.name for table in tables}) < len(tables):
        tables = [Part(t, np.arange(len(t)), f"chain {i + 1}") for i, t in enumerate(tables)]
    marks = [row for run in runs for row in run.marked_burn_in or [0] * len(run.tables)]
    return replace(
        first,
        source=f"{first.source} and {len(others)} more",
        tables=tuple(tables),
        files=tuple(file for run in runs for file in run.files),
        burn_in_removed=all(run.burn_in_removed for run in runs),
        marked_burn_in=tuple(marks) if any(marks) else (),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
        doubts=tuple(dict.fromkeys(doubt for run in runs for doubt in run.doubts)),
    )
