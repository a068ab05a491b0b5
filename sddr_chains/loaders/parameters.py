"""Giving a run's parameters their names, labels, limits and priors."""

import math
import re
from collections import Counter
from collections.abc import Iterable, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.errors import Refusal
from ..priors import Prior
from .base import NAMES_OPTION
from .files import read_text
from .run import Parameter, Run
from .text import to_number

Ranges = Mapping[str, tuple[float, float, bool]]
"""Lower limit, upper limit, and whether they join."""


def in_order(names: Any) -> list[str] | None:
    """A user's names as a list, from a sequence or from text with commas between."""
    if names is None:
        return None
    unordered = isinstance(names, Set) and not isinstance(names, KeysView)
    if unordered or not isinstance(names, Iterable):
        raise Refusal(f"Give the names in the columns' order, with {NAMES_OPTION}.")
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]


def named(names: Iterable[object], *, start: int = 0) -> list[Parameter]:
    """Consecutive columns. As in GetDist, a trailing ``*`` marks a derived parameter."""
    return [
        Parameter(name.removesuffix("*"), column, derived=name.endswith("*"))
        for column, name in enumerate((str(name).strip() for name in names), start)
    ]


def spelling(name: str) -> str:
    """A name in lower case with ``_`` between its words: ``.Log(weight)`` is ``log_weight``."""
    name = re.sub(r"^-", "minus", name.lower())
    return "_".join(re.findall(r"\w+", name)).lstrip("_")


def unnamed(count: int, *, start: int = 0) -> list[Parameter]:
    return named((f"param{number + 1}" for number in range(count)), start=start)


def paramnames(path: Path) -> list[tuple[str, str]]:
    """The names and labels in a ``.paramnames`` file."""
    lines = [line.split(None, 1) for line in read_text(path).splitlines()]
    entries = [[*line, ""] for line in lines if line and not line[0].startswith("#")]
    return [(name, label(rest.partition("#")[0].replace("!", "\\"))) for name, rest, *_ in entries]


def with_paramnames(run: Run, path: Path | None) -> Run:
    """An unnamed run under the names in a ``.paramnames`` file, if there is one."""
    if path is None:
        return run
    entries = paramnames(path)
    if len(entries) != len(run.parameters):
        raise Refusal(
            f"{path} names {len(entries)} parameters, but the samples have {len(run.parameters)}. "
            "Use the .paramnames file that was written with them."
        )
    parameters = (
        replace(named([name])[0], column=old.column, label=text)
        for (name, text), old in zip(entries, run.parameters, strict=True)
    )
    return replace(run, parameters=tuple(parameters)).with_files(path)


def with_prior(run: Run, prior: Prior) -> Run:
    """The run with this prior, and each parameter that it covers limited by it."""
    parameters = (
        replace(p, low=shape.low, high=shape.high, derived=False)
        if (shape := prior.marginals.get(p.name))
        else p
        for p in run.parameters
    )
    columns = {p.name for p in run.parameters}
    dropped = (*run.dropped, *(name for name in prior.marginals if name not in columns))
    return replace(run, prior=prior, parameters=tuple(parameters), dropped=dropped)


def label(text: object) -> str:
    """LaTeX without its dollars."""
    text = "" if text is None else str(text).strip()
    return re.sub(r"^\$([^$]*)\$$", r"\1", text)


def with_names(run: Run, names: Sequence[str] | None) -> Run:
    """The run under other names, given for all its parameters or just the sampled ones."""
    if names is None:
        return run
    old, new = run.parameters, named(names)
    if {p.name for p in old} <= {p.name for p in new}:  # The loader has used them already.
        starred = {p.name for p in new if p.derived}
        return run.with_derived(p for p in old if p.name in starred)
    if len(new) not in (len(old), len(run.sampled)):
        raise Refusal(
            f"{len(new)} names were given, but {run.source} has {len(old)} parameters. "
            f"Give one for each, in order, with {NAMES_OPTION}."
        )
    pairs = list(zip(old if len(new) == len(old) else run.sampled, new, strict=True))
    mapping = {was.name: now.name for was, now in pairs}
    run = run.with_derived(was for was, now in pairs if now.derived)
    formulas = (p.expression and p.expression.renamed(mapping) for p in old)
    parameters = tuple(
        replace(p, name=mapping.get(p.name, p.name), expression=formula)
        for p, formula in zip(run.parameters, formulas, strict=True)
    )
    prior = Prior(
        {mapping.get(name, name): shape for name, shape in run.prior.marginals.items()},
        tuple(factor.renamed(mapping) for factor in run.prior.factors),
    )
    cuts = tuple(cut.renamed(mapping) for cut in run.theory_cuts)
    return replace(run, parameters=parameters, prior=prior, theory_cuts=cuts)


def check_distinct(run: Run) -> None:
    counts = Counter(parameter.name for parameter in run.parameters)
    if not counts:
        raise Refusal(f"{run.source} has no parameter columns.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise Refusal(
            f"{run.source} has several columns called {repeated[0]!r}. "
            f"Give each column its own name with {NAMES_OPTION}."
        )


def with_ranges_file(run: Run, path: Path | None) -> Run:
    """The run within the limits of a ``.ranges`` file, if there is one."""
    ranges = {}
    for number, line in enumerate(read_text(path).splitlines() if path else (), 1):
        if words := line.partition("#")[0].split():
            limits = [
                unbounded if word in ("N", "None") else to_number(word)
                for word, unbounded in zip(words[1:], (-math.inf, math.inf), strict=False)
            ]
            match limits:
                case [float(low), float(high)] if low <= high:
                    periodic = len(words) > 3 and words[3].upper() in ("PERIODIC", "T", "TRUE")
                    ranges[words[0].removesuffix("*")] = low, high, periodic
                case _:
                    raise Refusal(f"{path}, line {number} is not 'name lower upper'. Repair it.")
    return with_ranges(run, ranges).with_files(path)


def with_ranges(run: Run, ranges: Ranges) -> Run:
    """The run within these limits. They say nothing of a shape, so they make no prior.

    A parameter boxed in on both sides was sampled, except for CosmoMC's H0.
    """

    def bounded(parameter: Parameter) -> Parameter:
        low, high, periodic = ranges.get(parameter.name, (-math.inf, math.inf, False))
        return replace(parameter, low=low, high=high, periodic=periodic)

    fixed = {name: low for name, (low, high, _) in ranges.items() if low == high}
    parameters = tuple(bounded(p) for p in run.parameters if p.name not in fixed)
    columns = {p.name: p.column for p in parameters}
    boxed = [name for name, (low, high, _) in ranges.items() if 0 < high - low < math.inf]
    return replace(
        run,
        parameters=parameters,
        fixed=fixed,
        dropped=tuple(name for name in boxed if name not in (*columns, "H0")),
        log_prior={columns["chi2_prior"]: -0.5} if "chi2_prior" in columns else None,
        log_prior_normalised=False,
        priors_peak_at_one="chi2_prior" in columns,  # Only CosmoMC writes that column.
        likelihoods=tuple(n[5:] for n in columns if re.fullmatch(r"chi2_(?!prior$|_).+", n)),
    )
