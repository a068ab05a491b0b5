"""MontePython: a folder of Metropolis chains, or of a nested run and its export."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import Refusal
from ...priors import Prior
from ...run import Run, Table
from .. import theory
from ..base import SIDECAR, FileFormat, Options
from ..files import Root, listed
from ..naming import paramnames, unnamed, with_prior
from ..nested import read_evidence
from ..tables import Part, open_chains
from ..text import TextTable
from . import multinest, polychord
from .montepython_settings import Entry, Settings

_CHAINS = r"(.*__\d+|\d{4}-.*__\w+)\.txt"
_EXPORTS = r"chain_(NS|PC)__accepted\.txt"
_COLUMN_ORDER = ("varying", "derived", "derived_lkl")
_SHARED_ROWS = 10  # chains that agree this far come from one restarted chain


def _home(root: Root) -> Root:
    """The top folder of the run. The copies of log.param in mode folders have cropped limits."""
    folder = root.folder.absolute()
    if re.fullmatch(r"NS|PC|mode_\d+", folder.name) and (above := Root.of(folder.parent)).file(
        "log.param"
    ):
        return above
    return root


def _claims(root: Root) -> list[Path]:
    if _home(root) is not root:
        return root.matching(".*")
    chains = root.matching(r"\d{4}-\d\d-\d\d_\d+__\d+\.txt")  # surely MontePython's
    settings = root.matching(r"log\.param")
    return settings + root.matching(f"({_CHAINS}|{_EXPORTS})") if settings or chains else []


def _read(given: Root, options: Options) -> Run:
    root = _home(given)
    if (path := root.file("log.param")) is None:
        raise Refusal(
            f"{root.folder / 'log.param'} is missing. It holds the names, scale factors and limits "
            "of this MontePython run, so restore it."
        )
    settings = Settings.read(path)
    chains = root.matching(_CHAINS) if root is given else []
    nested = root.matching(_EXPORTS) or root.matching(r"NS|PC|mode_\d+")
    if chains and root.choose([chains, nested] if nested else [chains]) is chains:
        run, entries = _read_chains(chains, root), settings.with_roles(*_COLUMN_ORDER)
    else:
        run, entries = _read_nested(root, settings)
    if len(entries) != len(run.parameters):
        raise Refusal(
            f"{path} lists {len(entries)} varying and derived parameters, but the samples have "
            f"{len(run.parameters)}. Restore the log.param that was written with them."
        )
    names = root.matching(r".*\.paramnames")
    labels = dict(paramnames(names[-1])) if names else {}
    parameters = tuple(
        entry.parameter(p.column, labels.get(entry.name.replace("*", ""), ""))
        for entry, p in zip(entries, run.parameters, strict=True)
    )
    fixed = {entry.name: entry.start for entry in settings.with_roles("fixed")}
    run = replace(
        run,
        source=str(root.folder),
        parameters=parameters,
        files=run.files + listed(path),
        fixed={k: v for k, v in settings.arguments.items() if k not in settings.entries} | fixed,
        log_posterior=run.log_posterior or run.log_likelihood,  # its Gaussians are likelihoods
    )
    shapes = {entry.name: settings.prior(entry) for entry in settings.with_roles("varying")}
    run = with_prior(run, Prior({name: shape for name, shape in shapes.items() if shape}))
    return theory.with_theory_cuts(run, theory.CLASS, "w0_fld", "wa_fld")


def _read_chains(paths: Sequence[Path], root: Root) -> Run:
    tables, notes = open_chains(paths, root.folder)
    kept: list[Table] = []
    marks = []
    for table, copied in zip(tables, _copied_rows(tables), strict=True):
        updates = [rows for rows, comment in table.comments if "update proposal" in comment]
        if copied:
            notes.append(f"{copied} rows of {table.name} recur in a restart, so count once.")
        if len(table) - copied > _SHARED_ROWS or not copied:
            kept.append(Part(table, np.arange(copied, len(table))) if copied else table)
            marks.append(max(max(updates, default=0) - copied, 0))
    return Run(
        format="MontePython",
        source=str(root),
        tables=tuple(kept),
        parameters=tuple(unnamed(tables[0].width - 2, start=2)),
        files=listed(*(table.path for table in tables)),
        weight=0,
        log_posterior={1: -1.0},
        marked_burn_in=tuple(marks) if any(marks) else (),
        notes=tuple(notes),
    )


def _copied_rows(tables: Sequence[TextTable]) -> list[int]:
    """How many of each chain's first rows are also those of a longer one."""
    copied = [0] * len(tables)
    seen: dict[bytes, list[TextTable]] = {}
    for index in sorted(range(len(tables)), key=lambda index: -len(tables[index])):
        table = tables[index]
        start = table.read(range(1, table.width), np.arange(min(_SHARED_ROWS, len(table))))
        for longer in seen.setdefault(start.tobytes(), []):
            same = (table.read([1, 2]) == longer.read([1, 2], np.arange(len(table)))).all(axis=1)
            copied[index] = max(copied[index], int(np.append(same, False).argmin()))
        seen[start.tobytes()].append(table)
    return copied


def _read_nested(root: Root, settings: Settings) -> tuple[Run, list[Entry]]:
    """The sampler's own files if they were kept, as they have ln Z and every mode."""
    order = settings.with_roles("varying", "derived")
    for name, sampler, joint in (("NS", multinest, "-"), ("PC", polychord, "")):
        folder = Root.of(root.folder / name)
        for names in folder.matching(r".*\.paramnames"):
            listed_names = [name for name, _ in paramnames(names)]
            if set(listed_names) <= set(settings.entries):
                order = [settings.entries[name] for name in listed_names]
            raw = folder.at(names.name.partition(".paramnames")[0] + joint)
            if raw.file(".txt") and sampler.FILES.claims(raw):
                run = sampler.read(raw, Options())
                return replace(run, format=f"MontePython {run.format}"), order
    modes = [Root.of(folder) for folder in root.matching(r"mode_\d+")]
    exports = root.matching(_EXPORTS) or [
        path for mode in modes for path in mode.matching(_EXPORTS)
    ]
    if len(exports) != 1:
        raise Refusal(
            f"{root.folder} holds no chains (DATE_STEPS__N.txt), and no single export of a nested "
            "run. For a nested run, restore its NS or PC folder, which covers all modes."
        )
    if "NS" in exports[0].name:
        order = [entry for entry in settings.entries.values() if entry in order]
    run = _read_chains(exports, root)
    stats = Root.of(root.folder / "NS").matching(r".*stats\.dat")
    return replace(
        run,
        format="MontePython nested",
        kind="nested",
        log_likelihood=run.log_posterior,
        ln_evidence=read_evidence(stats[0] if stats else None, multinest.EVIDENCE),
    ), order


FILES = FileFormat(
    "MontePython: a folder with log.param and DATE_STEPS__N.txt",
    (rf"^(.*\.txt|.*{SIDECAR}|.*\.dat|)",),
    _claims,
    _read,
)
