"""Parameter names: as files give them, and as the user overrides them."""

import re
from collections import Counter
from collections.abc import Iterable, KeysView, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.errors import Refusal
from ..priors import Prior
from .files import read_text
from .run import Parameter, Run

NAMES_OPTION = "--names a,b,c (Python: names=[...])"


def in_order(names: Any) -> list[str] | None:
    """A user's names as a list, from a sequence or from text with commas between."""
    if names is None:
        return None
    if (isinstance(names, Set) and not isinstance(names, KeysView)) or not isinstance(
        names, Iterable
    ):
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
    names, labels = zip(*entries, strict=True)
    parameters = (
        replace(new, column=old.column)
        for new, old in zip(labelled(named(names), labels), run.parameters, strict=True)
    )
    return replace(run, parameters=tuple(parameters), files=(*run.files, str(path)))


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


def labelled(parameters: Sequence[Parameter], labels: Iterable[object]) -> list[Parameter]:
    return [replace(p, label=label(text)) for p, text in zip(parameters, labels, strict=True)]


def label(text: object) -> str:
    """LaTeX without its dollars."""
    text = "" if text is None else str(text).strip()
    return re.sub(r"^\$([^$]*)\$$", r"\1", text)


def with_names(run: Run, names: Sequence[str] | None) -> Run:
    """The run under other names, given for all its parameters or just the sampled ones."""
    if names is None:
        return run
    old = run.parameters
    new = named(names)
    sampled = tuple(p for p in old if not p.derived)
    if {p.name for p in old} <= {p.name for p in new}:  # the loader has used them already
        flagged = {p.name for p in new if p.derived}
        marked = (replace(p, derived=p.derived or p.name in flagged) for p in old)
        return replace(run, parameters=tuple(marked))
    if len(new) not in (len(old), len(sampled)):
        raise Refusal(
            f"{len(new)} names were given, but {run.source} has {len(old)} parameters. "
            f"Give one for each, in order, with {NAMES_OPTION}."
        )
    pairs = list(zip(old if len(new) == len(old) else sampled, new, strict=True))
    mapping = {was.name: now.name for was, now in pairs}
    flagged = {was.name for was, now in pairs if now.derived}
    parameters = tuple(
        replace(
            p,
            name=mapping.get(p.name, p.name),
            derived=p.derived or p.name in flagged,
            expression=p.expression and p.expression.renamed(mapping),
        )
        for p in old
    )
    prior = Prior(
        {mapping.get(name, name): shape for name, shape in run.prior.marginals.items()},
        tuple(factor.renamed(mapping) for factor in run.prior.factors),
    )
    cuts = tuple(cut.renamed(mapping) for cut in run.theory_cuts)
    return replace(run, parameters=parameters, prior=prior, theory_cuts=cuts)


def noting_unnamed(run: Run) -> Run:
    if not all(re.fullmatch(r"param\d+", p.name) for p in run.parameters if not p.derived):
        return run
    note = f"The parameters have no names on record. Give them with {NAMES_OPTION}."
    return replace(run, notes=(*run.notes, note))


def check_distinct(run: Run) -> None:
    counts = Counter(parameter.name for parameter in run.parameters)
    if not counts:
        raise Refusal(f"{run.source} has no parameter columns.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise Refusal(
            f"{run.source} has several columns called {repeated[0]!r}. "
            f"Give each column its own name with {NAMES_OPTION}."
        )
