"""Turning a list of runs, or a TOML file, into one job per row."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import TestOptions, refuse_unknown
from ..loaders import runs_in
from ..report.evidence import Comparison
from ..report.result import Result
from ..report.saved import read_json
from ..report.table import Table
from ..report.table_layout import Row

LARGEST_TOML = 2**20  # So many bytes hold some 5000 runs.
_PATHS = ("source", "base", "prior_samples")
_KEYS = ("source", "data", "model", "at", "apart", *TestOptions.__annotations__)
LAYOUT = ("caption", "columns", "base_name")
TESTS = ("at", "region")
_ENDINGS = re.compile(
    r"(\.(updated\.yaml|paramnames|txt|dat|csv|tsv|npy|npz|h5|hdf5|nc|json))?(\.gz|\.xz)?$"
)


@dataclass(frozen=True)
class Job:
    """One row still to be worked out."""

    data: str
    model: str
    source: Any
    options: Mapping[str, Any]  # These are the test and its keywords.
    base_name: str = ""

    @property
    def tests(self) -> int:
        """How many tests it was given. With none, its run is compared with its `base`."""
        return sum(bool(self.options.get(name)) for name in TESTS)


@dataclass
class Plan:
    """A table's rows, some of them known already."""

    rows: list[Job | Row] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)  # The first to be given of each wins.
    latex: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)  # Even a failed run counts.

    def add(self, entry: Any, shared: Mapping[str, Any], folder: Path) -> None:
        """Add a source, a folder of runs, a mapping that describes one, TOML or saved results."""
        described = isinstance(entry, Mapping) and "source" in entry
        settings = _merged(shared, entry if described else {"source": entry})
        for key in _PATHS:
            if _is_path(settings.get(key)):  # Workers may have another working directory.
                settings[key] = os.path.join(folder, os.path.expanduser(settings[key]))  # noqa: PTH111, PTH118
                self.inputs.append(settings[key])
        source = settings.pop("source")
        if _is_path(source) and source.lower().endswith(".toml"):
            return self._add_toml(Path(source), settings)
        data, model = str(settings.pop("data", "")), str(settings.pop("model", ""))
        saved = _saved(source)
        if isinstance(saved, Table):
            self.rows += saved.rows
            self._lay_out({name: getattr(saved, name) for name in LAYOUT})
            self.latex = {**saved.latex, **self.latex}
        elif isinstance(saved, Row):
            self.rows.append(saved)
        elif isinstance(saved, Comparison):
            self.rows += [Row(data, result=result) for result in saved]
        elif isinstance(saved, Result):
            self.rows.append(Row(data, model, saved))
        elif _is_path(source) and not data and len(roots := runs_in(source)) > 1:
            self.rows += [Job(data, model, root, settings) for root in roots]
        else:
            self.rows.append(Job(data, model, source, settings))

    def _lay_out(self, given: Mapping[str, Any]) -> None:
        self.layout = {name: value for name, value in given.items() if value} | self.layout

    def _add_toml(self, path: Path, given: Mapping[str, Any]) -> None:
        shared = _read_toml(path)
        runs, latex = shared.pop("run", None), shared.pop("latex", {})
        if not isinstance(runs, list) or not runs or not isinstance(latex, dict):
            raise Refusal(f"{path} needs a [[run]] section per run; [latex], if there, is a table.")
        self._lay_out({name: shared.pop(name, None) for name in LAYOUT})
        self.latex |= {name: str(text) for name, text in latex.items()}
        for number, run in enumerate(runs, 1):
            source = run.get("source") if isinstance(run, dict) else None
            if not isinstance(source, str) or source.lower().endswith(".toml"):
                raise Refusal(f'Run {number} of {path} needs source = "the path of a chain".')
            self.add(run, _merged(shared, given), path.parent)


def plan(runs: Any, shared: Mapping[str, Any]) -> Plan:
    """What `table` was asked for. Every row gets a name, and every job one test."""
    if isinstance(runs, Mapping) and "source" not in runs:
        runs = [
            {
                "data": name,
                **(run if isinstance(run, Mapping) and "source" in run else {"source": run}),
            }
            for name, run in runs.items()
        ]
    elif _is_path(runs) or isinstance(runs, Mapping) or not _is_collection(runs):
        runs = [runs]
    planned, folder = Plan(), Path.cwd()
    for entry in runs:
        planned.add(entry, shared, folder)
    if not planned.rows:
        raise Refusal("There are no runs to put in the table.")
    names = _names([_origin(row) for row in planned.rows])
    planned.rows = [
        replace(row, data=row.data or name) for row, name in zip(planned.rows, names, strict=True)
    ]
    for row in planned.rows:
        if not isinstance(row, Job):
            continue
        if row.tests > 1 or not (row.tests or "base" in row.options):
            raise Refusal(
                f"{row.data} needs one test: give --at w=-1 (Python: at={{'w': -1}}; TOML: "
                "at = { w = -1 }), or else a region, or a base run to compare it with."
            )
        if row.tests and "apart" in row.options:
            raise Refusal(f"{row.data} has a test, so its models meet: leave out apart.")
    return planned


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A run's own settings over the shared ones. Its own test replaces any shared test."""
    refuse_unknown([*shared, *own], _KEYS, "A run")
    if own.keys() & TESTS:
        shared = {key: value for key, value in shared.items() if key not in TESTS}
    return {**shared, **own}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_TOML:
            raise ValueError(f"it is over the limit of {LARGEST_TOML} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as fault:
        raise Refusal(f"Cannot read {path}: {fault}") from None


def _saved(source: Any) -> Any:
    """The result or table in a file that this package wrote; otherwise the source itself."""
    if not (_is_path(source) and source.endswith(".json") and Path(source).is_file()):
        return source
    with Path(source).open("rb") as file:
        if b'"format_version"' not in file.read(100):
            return source
    saved = read_json(source)
    kind: Any = Table if "rows" in saved else Comparison if "results" in saved else Result
    return kind.from_dict(saved)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_collection(runs: Any) -> bool:
    """Lists and generators of runs, as opposed to one sampler's object."""
    return isinstance(runs, Iterable) and not (hasattr(runs, "shape") or isinstance(runs, Table))


def _origin(row: Job | Row) -> str:
    """The path that a row comes from, if any."""
    if isinstance(row, Row):
        return str(row.result.provenance.get("source", "")) if row.result else ""
    if isinstance(row.source, Chain):
        return row.source.source if row.source.inputs else ""
    return row.source if _is_path(row.source) else ""


def _names(paths: list[str]) -> list[str]:
    """For each path, as few of its last parts as tell it from the others."""
    parts = {path: Path(_ENDINGS.sub("", path)).parts for path in paths}
    tails = Counter(whole[-n:] for whole in set(parts.values()) for n in range(1, len(whole) + 1))

    def name(whole: tuple[str, ...]) -> str:
        unique = (whole[-n:] for n in range(1, len(whole)) if tails[whole[-n:]] == 1)
        return str(Path(*next(unique, whole)))

    return [name(parts[path]) if parts[path] else f"run {n}" for n, path in enumerate(paths, 1)]
