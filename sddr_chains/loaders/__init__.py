"""Reading samplers' files and objects into a `Run`. Loaders know no statistics."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import Refusal
from .base import NAMES_OPTION, Options
from .columns import with_named_columns
from .formats import IN_MEMORY, ON_DISK
from .formats.arrays import run_from_arrays
from .parameters import check_distinct, in_order, with_names
from .run import Run
from .search import find_run, roots_in
from .tables import RowSubset
from .temperature import check_temperature, with_stated_temperature

__all__ = ["read_run", "run_from_arrays", "runs_in"]
_SAME_IN_ONE_RUN = (
    *("format", "kind", "walkers", "parameters", "weight", "log_weight", "log_posterior"),
    *("log_likelihood", "divergent", "temperature", "prior", "fixed"),
)


def read_run(source: Any, names: Any = None, **stated: Any) -> Run:
    """Recognise a run and describe it. `sddr.load` explains the source and the `Options`."""
    options = Options(in_order(names), **stated)
    check_temperature(options.temperature)
    run = with_stated_temperature(_read(source, options), options.temperature)
    check_distinct(run)
    takes_values = run.format == "emcee" or (run.format in ("arrays", "table") and not run.files)
    if options.values and not takes_values:
        raise Refusal(
            f"{min(options.values)}= takes values only with arrays, data frames and emcee. For "
            f"{run.source}, give the name of one of its columns."
        )
    return run


def runs_in(path: str) -> list[str]:
    """The roots of the runs in a folder. Anything else, or an unreadable folder, has none."""
    try:
        return roots_in(Path(path), ON_DISK) if Path(path).is_dir() else []
    except (OSError, Refusal):
        return []


def _read(source: Any, options: Options) -> Run:
    if isinstance(source, Run):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            format, root = find_run(Path(source).expanduser(), ON_DISK)
        except OSError as error:
            raise Refusal(f"Cannot look for a run at {source}: {error.strerror}.") from None
        run = format.read(root, options)
    elif isinstance(source, list | tuple) and source and all(map(_is_whole_source, source)):
        return _joined([_read(each, options) for each in source])
    elif found := next((format for format in IN_MEMORY if format.claims(source)), None):
        run = found.read(source, options)
    else:
        known = "; ".join(format.looks_for for format in IN_MEMORY)
        raise Refusal(f"Cannot read a {type(source).__name__}. Pass a path, or one of: {known}.")
    run = with_names(run, options.names)
    if run.format not in ("table", "arrays", "anesthetic"):  # The others already have.
        run = with_named_columns(run, options)
    if all(re.fullmatch(r"param\d+", p.name) for p in run.sampled):
        return run.noting(f"The parameters have no names on record. Give them with {NAMES_OPTION}.")
    return run


def _is_whole_source(item: Any) -> bool:
    """As opposed to an array, or the settings that ``cobaya.run`` returns beside its sampler."""
    if isinstance(item, str | os.PathLike):
        return True
    if isinstance(item, dict):
        return "params" not in item
    return any(format.claims(item) for format in IN_MEMORY[:-1])


def _joined(runs: Sequence[Run]) -> Run:
    """One run with all their chains. Paths that mean the same run count once."""
    first, *others = {run.files or id(run): run for run in runs}.values()
    for other in others:
        for field in _SAME_IN_ONE_RUN:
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
        tables = [RowSubset(t, np.arange(len(t)), f"chain {i + 1}") for i, t in enumerate(tables)]
    marks = [row for run in runs for row in run.marked_burn_in or [0] * len(run.tables)]
    return replace(
        first,
        source=f"{first.source} and {len(others)} more",
        tables=tuple(tables),
        files=tuple(file for run in runs for file in run.files),
        burn_in_removed=all(run.burn_in_removed for run in runs),
        marked_burn_in=tuple(marks) if any(marks) else (),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
    )
