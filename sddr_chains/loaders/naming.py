"""Parameter names: as files give them, and as the user overrides them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import Refusal
from ..priors import Prior
from ..run import Parameter, Run
from .files import read_text

NAMES_OPTION = "--names a,b,c (Python: names=[...])"


def named(names: Iterable[object], *, start: int = 0) -> list[Parameter]:
    """Consecutive columns. As in GetDist, a trailing ``*`` marks a derived parameter."""
    return [
        Parameter(name.removesuffix("*"), column, derived=name.endswith("*"))
        for column, name in enumerate((str(name).strip() for name in names), start)
    ]


def unnamed(count: int, *, start: int = 0) -> list[Parameter]:
    return named((f"param{number + 1}" for number in range(count)), start=start)


def read_paramnames(path: Path | None, count: int, *, start: int = 0) -> list[Parameter]:
    """The `count` parameters in a ``.paramnames`` file, or unnamed ones if there is none."""
    if path is None:
        return unnamed(count, start=start)
    lines = [line.split(None, 1) for line in read_text(path).splitlines()]
    entries = [[*line, ""] for line in lines if line and not line[0].startswith("#")]
    if len(entries) != count:
        raise Refusal(
            f"{path} names {len(entries)} parameters, but the samples have {count}. "
            "Use the .paramnames file that was written with them."
        )
    labels = [label(entry[1].partition("#")[0].replace("!", "\\")) for entry in entries]
    return labelled(named((entry[0] for entry in entries), start=start), labels)


def labelled(parameters: Sequence[Parameter], labels: Iterable[object]) -> list[Parameter]:
    return [replace(p, label=label(text)) for p, text in zip(parameters, labels, strict=True)]


def label(text: object) -> str:
    """LaTeX without its dollars."""
    text = "" if text is None else str(text).strip()
    return re.sub(r"^\$([^$]*)\$$", r"\1", text)


def with_names(run: Run, names: Sequence[str] | None) -> Run:
    """The run under the user's names, given for all its parameters or just the sampled ones."""
    old = run.parameters
    if names is None:
        if [p.name for p in old] != [p.name for p in unnamed(len(old))]:
            return run
        note = f"The parameters have no names on record. Give them with {NAMES_OPTION}."
        return replace(run, notes=(*run.notes, note))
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


def check_distinct(run: Run) -> None:
    counts = Counter(parameter.name for parameter in run.parameters)
    if not counts:
        raise Refusal(f"{run.source} has no parameter columns.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise Refusal(
            f"{run.source} has several columns called {repeated[0]!r}. "
            f"Give each column its own name with {NAMES_OPTION}."
        )
