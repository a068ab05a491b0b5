"""CosmoSIS's text output, from any of its samplers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from ...common.arrays import Array
from ...common.errors import Doubt, Refusal
from ...priors import Prior
from ..base import FileFormat, Options
from ..files import Root, decode, first_bytes, plain_name
from ..nested import check_whole, evidence
from ..parameters import with_prior
from ..row_order import as_ensemble, with_row_order
from ..run import Parameter, RowKind, Run, SampleTable, column_sum
from ..tables import RowSubset, open_chains, sample_rows
from ..text import TextTable
from ..theory import with_theory_cuts
from .cosmosis_settings import Settings, metadata

_KINDS: dict[str, RowKind] = {
    **dict.fromkeys(("metropolis", "pymc", "nuts", "importance", ""), "series"),
    **dict.fromkeys(("emcee", "zeus", "kombine"), "ensemble"),
    **dict.fromkeys(("multinest", "polychord", "dynesty"), "nested"),
    **dict.fromkeys(("nautilus", "poco", "pocomc", "pmc"), "independent"),
}
_ONE_FILE_PER_PROCESS = ("metropolis", "pymc", "nuts")
_BOOKKEEPING = r"(old_)*(prior|like|post|weight|log_weight)|component"
_BOOSTED = "_boosted.txt"
_WHOLE = 1e-3  # The weights of one dump of nested samples add up to 1 this nearly.
_FAILED = -1e29  # A log-posterior below this stands for an evaluation that failed.


def _head(path: Path | None) -> list[str]:
    """The first lines of a CosmoSIS file; none for any other."""
    lines = decode(first_bytes(path)).splitlines()
    names = next((line for line in lines if line.strip()), "")
    is_ours = "sampler" in metadata(lines) or {"post", "like"} & set(names.lower().split())
    return lines if is_ours and "--" in names else []


def _is_one_of_several(path: Path) -> bool:
    """Whether CosmoSIS added the file's number, rather than the user."""
    head = _head(path)
    if not head:
        return not first_bytes(path, 1)  # Its process has written nothing yet.
    declared = PurePosixPath(Settings.parse(head).option("output", "filename")).name
    parallel = metadata(head).get("sampler") in _ONE_FILE_PER_PROCESS
    return parallel and declared.removesuffix(".txt") != plain_name(path).removesuffix(".txt")


def _families(root: Root) -> list[list[Path]]:
    single = root.file(".txt", "")
    numbered = [path for path in root.matching(r"_\d+\.txt") if _is_one_of_several(path)]
    return [family for family in ([single], numbered) if any(map(_head, family))]  # type: ignore[misc]


def _claims(root: Root) -> list[Path]:
    files = [path for family in _families(root) for path in family]
    return files + root.matching(re.escape(_BOOSTED)) if files else []


def _read(root: Root, options: Options) -> Run:
    boosted = root.file(_BOOSTED)
    paths = [boosted] if boosted and boosted == root.chosen else root.choose(_families(root))
    run, tables = open_chains(paths, root)
    if boosted and boosted not in paths:
        run = run.noting(f"{boosted.name} adds correlated rows, and is read only if named.")
    first = tables[0]
    names, settings = _column_names(first), Settings.parse(first.header)
    for table in tables[1:]:
        other = Settings.parse(table.header)
        if (_column_names(table), other.values, other.priors) != (
            (names, settings.values, settings.priors)
        ) or other.option("pipeline", "modules") != settings.option("pipeline", "modules"):
            raise Refusal(
                f"{first.path} and {table.name} differ in their columns, priors or modules, so "
                "they are not chains of one run. Move or rename one of them."
            )
    info = metadata([*first.header, *(comment for _, comment in first.comments)])
    sampler = info.get("sampler", "importance" if "old_post" in names else "").lower()
    if sampler not in _KINDS:
        raise Refusal(
            f"{first.path} is the output of CosmoSIS's {sampler} sampler, whose rows are not draws "
            "from a posterior. Pass the output of an MCMC or nested sampler."
        )
    parameters = _parameters(names, info, settings, options)
    run = replace(
        run,
        format=f"CosmoSIS {sampler}".strip(),
        source=str(first.path if len(tables) == 1 else root),
        parameters=parameters,
        kind=_KINDS[sampler],
        fixed={k: v for k, v in settings.fixed().items() if k not in names},
        ln_evidence=evidence(info.get("log_z"), info.get("log_z_error")),
        likelihoods=settings.likelihoods(),
        temperature=1.0,
    )
    shapes = {p.name: settings.prior(p.name) for p in run.sampled}
    run = with_prior(run, Prior({name: shape for name, shape in shapes.items() if shape}))
    if "weight" in names and {"old_weight", "log_weight"} & set(names) and options.weights is None:
        raise Refusal(
            f"{first.path} has a weight column beside CosmoSIS's importance weights. "
            "Name the final weights with --weights (Python: weights=)."
        )
    run = _with_logs(run, names, sampler, any((settings.priors or {}).values()))
    if sampler == "importance":
        run = _importance(run, names, info)
    elif not sampler:  # Its metadata were stripped.
        run = with_row_order(run)
    elif run.kind == "ensemble":
        walkers = info.get("walkers") or settings.option(sampler, "walkers")
        if not walkers.isdecimal() or not 0 < int(walkers) <= min(map(len, tables)):
            raise Refusal(f"{run.source} has no '#walkers=' line, or fewer rows than walkers.")
        run = as_ensemble(run, int(walkers))
    elif sampler == "polychord" and _is_boosted(first):
        run = _boosted(run, names)
    elif run.kind != "series":
        run = replace(run, tables=(_last_dump(first, run, sampler),))
    section = "cosmological_parameters"
    return with_theory_cuts(run, settings.theory_conditions(), f"{section}--w", f"{section}--wa")


def _column_names(table: TextTable) -> list[str]:
    names = next(line for line in [*table.header, "#"] if line.strip()).lstrip("# ").split()
    if len(names) != table.width:
        raise Refusal(
            f"The first line of {table.path} names {len(names)} columns, but its rows have "
            f"{table.width}. Restore the file that CosmoSIS wrote."
        )
    return names


def _parameters(
    names: list[str], info: Mapping[str, str], settings: Settings, options: Options
) -> tuple[Parameter, ...]:
    """The first `n_varied` are sampled. Derived ones are in upper case, and may repeat them."""
    varied = info.get("n_varied", "")
    parameters: dict[str, Parameter] = {}
    for column, name in enumerate(names):
        asked_for = str(options.weights) in (name, f"exp({name})")
        if asked_for or not re.fullmatch(_BOOKKEEPING, name, re.IGNORECASE):
            derived = column >= int(varied) if varied.isdecimal() else name.isupper()
            low, high = (not derived and settings.limits(name)) or (-np.inf, np.inf)
            parameters.setdefault(name, Parameter(name, column, "", derived, low=low, high=high))
    return tuple(parameters.values())


def _with_logs(run: Run, names: list[str], sampler: str, has_priors: bool) -> Run:
    last = {name.lower(): column for column, name in enumerate(names)}
    prior, like, post = (last.get(name) for name in ("prior", "like", "post"))
    log_weights = [i for i, name in enumerate(names) if name.lower().endswith("log_weight")]
    run = replace(
        run,
        weight=last.get("old_weight", last.get("weight")),
        log_weight=dict.fromkeys(log_weights, 1.0) or None,
    )
    if run.kind in ("nested", "independent") and run.weight is None and not log_weights:
        raise Refusal(f"{run.source} is {sampler} output without its weight column. Restore it.")
    if prior is not None and post is not None:
        own = like is not None and sampler != "importance"  # That keeps its parent's column.
        likelihood = {like: 1.0} if like is not None and own else {post: 1.0, prior: -1.0}
        return replace(
            run, log_posterior={post: 1.0}, log_likelihood=likelihood, log_prior={prior: 1.0}
        )
    # Old versions wrote one column, under either name: for nested runs, with or without the prior.
    only = like if post is None else post
    if only is None or (run.kind == "nested" and has_priors):
        return run
    if run.kind == "nested":
        return replace(run, log_likelihood={only: 1.0})
    return replace(run, log_posterior={only: 1.0})


def _importance(run: Run, names: list[str], info: Mapping[str, str]) -> Run:
    """The file does not say what its parent was, but its weights and row order do."""
    if info.get("add_to_likelihood", "").upper().startswith("T"):
        run = replace(run, prior=Prior(), log_prior=None, log_likelihood=None).noting(
            "The parent run's priors apply too but are not in this file: state them with --prior."
        )
    table = run.tables[0]
    inherited = list(run.log_weight or ())[:-1]  # The last is this run's own.
    old_post = {names.index("old_post"): 1.0} if "old_post" in names else {}
    failed = ~(column_sum(table, old_post) > _FAILED)
    if run.weight is None and not inherited:
        if failed.any() and np.any(column_sum(table, run.log_weight or {})[failed] > -_FAILED):
            raise Refusal(
                f"The parent run's evaluation failed at {table.locate(int(failed.argmax()))} but "
                "this one's did not, so such rows hold all the weight. Remove the parent's "
                "burn-in and failed rows, and run the importance sampler again."
            )
        return with_row_order(run)
    kept = ~failed  # The parent gave those no weight, so they are not its samples.
    if run.weight is not None:
        weights = table.read([run.weight])[:, 0]
        start = _start_of_last_dump(weights)
        kept[:start] = False
        if weights.max() < 1:  # These are not a chain's multiplicities.
            check_whole(weights[start:], run.source, normalised=False)
    if not kept.all():
        run = replace(run, tables=(RowSubset(table, np.flatnonzero(kept)),))
    return replace(run, kind="independent")


def _start_of_last_dump(weights: Array) -> int:
    """Old versions appended each dump of a nested run, and the weights of each add up to 1."""
    total = weights.sum()
    if not (weights.max() < 1 and 1.5 < total < np.inf and abs(total - total.round()) < _WHOLE):
        return 0
    remaining = np.cumsum(weights[::-1])[::-1]
    near = np.flatnonzero(abs(remaining - 1) < _WHOLE)
    return int(near[weights[near].argmin()]) if len(near) else 0  # A dump starts with least weight.


def _is_boosted(table: TextTable) -> bool:
    marked = any("Boosted posterior file" in line for line in table.header)
    return marked or plain_name(table.path).endswith(_BOOSTED)


def _boosted(run: Run, names: list[str]) -> Run:
    """PolyChord's own table, restated. Its '#nsample=' line is that of the smaller file.

    CosmoSIS copies PolyChord's −2 ln L into ``like``, and adds the prior to that for ``post``.
    """
    doubt = "Boosted rows are correlated, so an error found from their positions is too small."
    run = run.noting(Doubt(doubt))
    if not {"like", "prior"} <= set(names):
        return run
    like, prior = names.index("like"), names.index("prior")
    early, late = np.array_split(sample_rows(run.tables[0], [like]), 2)
    if np.median(early) < np.median(late):  # The true ln L rises through a nested run.
        return run
    return replace(run, log_likelihood={like: -0.5}, log_posterior={like: -0.5, prior: 1.0})


def _last_dump(table: TextTable, run: Run, sampler: str) -> SampleTable:
    """Samplers restate the whole run as they go, and end each statement with its length."""
    ends = [
        (rows, int(count))
        for rows, comment in table.comments
        if (count := metadata([comment]).get("nsample", "")).isdecimal() and rows
    ]
    if ends:
        end, length = ends[-1]
        rows = np.arange(max(end - length, 0), end)
        return table if len(rows) == len(table) else RowSubset(table, rows)
    if sampler == "pmc":
        raise Refusal(f"{table.path} lacks its '#nsample=' line. Let the pmc run finish.")
    normalised = sampler in ("multinest", "nautilus")
    if run.weight is not None:
        weights = table.read([run.weight])[:, 0]
        if start := _start_of_last_dump(weights):
            return RowSubset(table, np.arange(start, len(table)))
    else:
        logs = column_sum(table, run.log_weight or {})
        weights = np.exp(np.minimum(logs, 1) if normalised else logs - logs.max())
    if not sampler.startswith("poco"):  # Its rows are in no order.
        check_whole(weights, table.path, normalised=normalised)
    return table


FILES = FileFormat(
    "CosmoSIS: NAME.txt or NAME_N.txt, with a '#sampler=' line",
    (
        r"_boosted\.txt",
        r"(_\d+)?\.sampler_status[\w.]*",
        r"_\d+\.txt",
        r"\.txt",
        r"(?<=\.dat)|(?<=\.chain)",
    ),
    _claims,
    _read,
)
