"""MontePython: a folder of Metropolis chains, of CosmoHammer's walkers, or of a nested run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...common.arrays import Array
from ...common.errors import Doubt, Refusal
from ...priors import Prior
from .. import theory
from ..base import NAMES_OPTION, SIDECAR, FileFormat, Options
from ..files import Root
from ..nested import read_evidence
from ..parameters import paramnames, with_prior
from ..row_order import as_ensemble
from ..run import Parameter, Run, SampleTable
from ..tables import RowSubset, open_chains, open_weighted, sample_rows, with_columns
from ..text import TextTable
from . import multinest, polychord
from .montepython_settings import Entry, Settings
from .montepython_temperature import with_checked_temperature

_CHAINS = r"(.*__\d+|\d{4}-.*__\w+)\.txt"
_EXPORTS = r"chain_(NS|PC)__accepted\.txt"
_WALKERS = r"chain_CH__sampling\.txt"
_COLUMN_ORDER = ("varying", "derived", "derived_lkl")
_SHARED_ROWS = 10  # Chains that agree this far come from one restarted chain.
_FEWEST_ROWS = 100  # Fewer rows after the last change of the proposal are not worth keeping.
_ENSEMBLE_ROWS = 20_000  # These are enough to show how many walkers there are.


def _home(root: Root) -> Root:
    """The top folder of the run. The copies of log.param in mode folders have cropped limits."""
    folder = root.folder.absolute()
    above = Root.of(folder.parent) if re.fullmatch(r"NS|PC|CH|mode_\d+", folder.name) else root
    return above if above.file("log.param") else root


def _claims(root: Root) -> list[Path]:
    if _home(root) is not root:
        return root.matching(".*")
    chains = root.matching(r"\d{4}-\d\d-\d\d_\d+__\d+\.txt")  # Only MontePython names files so.
    settings = root.matching(r"log\.param")
    samples = f"({_CHAINS}|{_EXPORTS}|{_WALKERS})"
    return settings + root.matching(samples) if settings or chains else []


def _read(given: Root, options: Options) -> Run:
    root = _home(given)
    path = root.file("log.param")
    run = _with_settings(root, given, path) if path else _without_settings(root, options)
    return with_checked_temperature(run, options.temperature) if run.kind == "series" else run


def _with_settings(root: Root, given: Root, path: Path) -> Run:
    settings = Settings.read(path)
    chains = root.matching(_CHAINS) if root is given else []
    nested = root.matching(_EXPORTS) or root.matching(r"NS|PC|mode_\d+")
    walkers = root.matching(_WALKERS) or root.matching("CH")
    if root is not given:
        nested, walkers = ([], walkers) if given.folder.absolute().name == "CH" else (nested, [])
    chosen = root.choose([family for family in (chains, nested, walkers) if family])
    if chosen is chains:
        run, entries = _read_chains(chains, root), settings.with_roles(*_COLUMN_ORDER)
    elif chosen is walkers:
        entries = settings.with_roles("varying")
        run = _read_walkers(root, len(entries))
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
    run = replace(
        run,
        source=str(root.folder),
        parameters=parameters,
        fixed=settings.fixed(),
        # Its "likelihood" includes the Gaussian priors, so is in truth the posterior.
        log_posterior=run.log_posterior or run.log_likelihood,
        log_likelihood=None,
        contours_follow_posterior=True,
        priors_peak_at_one=True,
        likelihoods=settings.experiments(),
    ).with_files(path, *names[-1:])
    run = run.noting(*(p.why_no_prior for p in parameters if p.why_no_prior))
    shapes = {entry.name: settings.prior(entry) for entry in settings.with_roles("varying")}
    run = with_prior(run, Prior({name: shape for name, shape in shapes.items() if shape}))
    return theory.with_theory_cuts(run, settings.theory_conditions(), "w0_fld", "wa_fld")


def _without_settings(root: Root, options: Options) -> Run:
    """Chains that were shared without log.param. Their labels still show the scale factors."""
    run = _read_chains(root.matching(_CHAINS), root)
    files = root.matching(r".*\.paramnames")
    lists = {tuple(paramnames(file)) for file in files}
    if not files and options.names is not None:
        doubt = "Without log.param the scale factors are unknown: give values as they are stored."
        return run.noting(Doubt(doubt))
    if [len(entries) for entries in lists] != [len(run.parameters)]:
        raise Refusal(
            f"{root.folder / 'log.param'} is missing, and no one .paramnames file there names the "
            f"{len(run.parameters)} parameters. Restore either or, if the folder has neither, name "
            f"them with {NAMES_OPTION}."
        )
    parameters = (_labelled(*entry, column) for column, entry in enumerate(lists.pop(), 2))
    return replace(run.with_files(*files), parameters=tuple(parameters)).noting(
        "log.param is missing, so the priors are unknown, and the scale factors come from the "
        "labels, which round them."
    )


def _labelled(name: str, label: str, column: int) -> Parameter:
    """A scale of 0.01 puts ``10^{-2}`` before the label, and one of 10 puts ``10~``."""
    if match := re.match(r"10\^\{([-+]\d\d?)\}|(\d+)~", label):
        scale = float(f"1e{match[1]}" if match[1] else match[2])
        return Parameter(name, column, label[match.end() :], scale=scale)
    return Parameter(name, column, label)


def _read_chains(paths: Sequence[Path], root: Root) -> Run:
    run, tables = open_weighted(paths, root.folder)
    kept: list[SampleTable] = []
    marks = []
    for table, copied in zip(tables, _copied_rows(tables), strict=True):
        updates = [rows for rows, comment in table.comments if "update proposal" in comment]
        if copied:
            run = run.noting(f"{copied} rows of {table.name} recur in a restart, so count once.")
        if len(table) - copied > _SHARED_ROWS or not copied:
            kept.append(RowSubset(table, np.arange(copied, len(table))) if copied else table)
            marks.append(max(max(updates, default=0) - copied, 0))
    left = [len(table) - mark for table, mark in zip(kept, marks, strict=True)]
    if sum(left) < min(_FEWEST_ROWS, sum(marks)):
        raise Refusal(
            f"The chains in {root.folder} have only {sum(left)} rows after their last 'update "
            "proposal' line, and steps taken while the proposal changes are not a Markov chain. "
            "Continue the run with --update 0 or, to use them anyway, delete those lines."
        )
    if ended := [table.name for table, rows in zip(kept, left, strict=True) if not rows]:
        run = run.noting(f"Left out, as they end on an update of the proposal: {', '.join(ended)}.")
    run = replace(run, format="MontePython", tables=tuple(kept), log_posterior={1: -1.0})
    return replace(run, priors_peak_at_one=True, marked_burn_in=tuple(marks) if any(marks) else ())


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


def _read_walkers(root: Root, varying: int) -> Run:
    """CosmoHammer's steps. Any derived columns are left out, since their order is not recorded."""
    folder = Root.of(root.folder / "CH")
    raw = [path for path in folder.matching(r".*prob\.out") if "burnin" not in path.name]
    if exports := root.matching(_WALKERS):
        run, (table, *_) = open_weighted(exports[:1], root.folder)
        log = 1
    elif len(raw) == 1 and (points := folder.file(raw[0].name.replace("prob.out", ".out"))):
        run, (table,) = open_chains([points], points)
        _, (logs,) = open_chains(raw, points)
        rows = np.arange(min(len(table), len(logs)))  # A killed run may have written more of one.
        log = table.width
        run = with_columns(run, log, log_posterior=logs.read([0], rows)).with_files(*raw)
    else:
        raise Refusal(f"{folder.folder} lacks CosmoHammer's NAME.out or NAMEprob.out. Restore it.")
    columns = [p.column for p in run.parameters[:varying]]
    run = replace(
        run,
        format="MontePython CosmoHammer",
        parameters=run.parameters[:varying],
        weight=None,
        log_posterior={log: _sign_of_log(sample_rows(run.tables[0], [log, *columns], 2000))},
        temperature=1.0,
    )
    return as_ensemble(run, _count_walkers(run.tables[0], columns[0]))


def _sign_of_log(values: Array) -> float:
    """The export holds ln L where chains hold −ln L, unless mended. ln L falls away outwards."""
    values = values[len(values) // 2 :]
    values = values[np.isfinite(values).all(axis=1)]
    whitened = np.linalg.svd(values[:, 1:] - values[:, 1:].mean(axis=0), full_matrices=False)[0]
    distances = np.sum(whitened**2, axis=1)
    return -1.0 if (distances - distances.mean()) @ values[:, 0].argsort().argsort() > 0 else 1.0


def _count_walkers(table: SampleTable, column: int) -> int:
    """A walker that rejects a move repeats its row exactly one step of the ensemble later."""
    values = table.read([column], np.arange(min(len(table), _ENSEMBLE_ROWS)))[:, 0]
    order = np.argsort(values, kind="stable")
    lags = np.diff(order)[np.diff(values[order]) == 0]
    if not len(lags):
        raise Refusal(
            f"No row of {table.name} repeats, so it does not hold whole steps of walkers."
        )
    return int(np.bincount(lags).argmax())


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
                return replace(run, format=f"MontePython {run.format}").with_files(names), order
    modes = [Root.of(folder).matching(_EXPORTS) for folder in root.matching(r"mode_\d+")]
    exports = root.matching(_EXPORTS) or [path for mode in modes for path in mode]
    if len(exports) != 1:
        raise Refusal(
            f"{root.folder} holds no chains (DATE_STEPS__N.txt), and no single export of a nested "
            "run. For a nested run, restore its NS or PC folder, which covers all modes."
        )
    if "NS" in exports[0].name:
        order = [entry for entry in settings.entries.values() if entry in order]
    stats = Root.of(root.folder / "NS").matching(r".*stats\.dat")[:1]
    ln_evidence = read_evidence(stats[0] if stats else None, multinest.EVIDENCE)
    run = _read_chains(exports, root).with_files(*stats)
    return replace(run, format="MontePython nested", kind="nested", ln_evidence=ln_evidence), order


FILES = FileFormat(
    "MontePython: a folder with log.param and DATE_STEPS__N.txt",
    (rf"^(.*\.txt|.*{SIDECAR}|.*\.dat|)",),
    _claims,
    _read,
)
