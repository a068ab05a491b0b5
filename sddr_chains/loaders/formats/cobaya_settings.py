"""The priors and formulas in Cobaya's settings."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ...common.errors import Refusal
from ...expressions import Expression
from ...expressions.syntax import quote
from ...priors import Distribution, Factor, Prior, from_scipy, normal, uniform
from ..run import Run
from ..text import to_number


@dataclass(frozen=True)
class Declared:
    """What the ``params`` and ``prior`` blocks say."""

    entries: dict[str, Any]
    fixed: dict[str, float]
    formulas: dict[str, Expression]
    prior: Prior


def declared_in(info: Mapping[str, Any], source: str) -> Declared:
    entries = {str(name): _expanded(entry) for name, entry in block(info, "params").items()}
    values = {name: to_number(str(entry.get("value"))) for name, entry in entries.items()}
    fixed = {name: value for name, value in values.items() if value is not None}
    formulas = _formulas(entries, fixed)
    prior = _prior(entries, block(info, "prior"), fixed | formulas, source)
    return Declared(entries, fixed, formulas, prior)


def after_post(info: Mapping[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """The settings of a post-processed run, from its parent's and its ``post`` block.

    Cobaya writes these itself from version 3.1.1 on.
    """
    add, remove = (block(block(info, "post"), key) for key in ("add", "remove"))
    changed = dict(info)
    for kind in ("params", "prior", "theory", "likelihood"):
        kept = {name: e for name, e in block(info, kind).items() if name not in block(remove, kind)}
        changed[kind] = kept | block(add, kind)
    if "minuslogprior__0" in columns:  # A second post run records the first one's `remove`.
        priors = block(info, "prior") | block(add, "prior")
        changed["prior"] = {k: e for k, e in priors.items() if f"minuslogprior__{k}" in columns}
    return changed


def within_parent(run: Run, old: Prior) -> Run:
    """Post-processing adds no samples, so the limits and cuts that it lifts still hold."""
    new = run.prior
    cuts = [f for f in old.factors if f.condition]
    for name, was in old.marginals.items():
        now, x = new.marginals.get(name, was), quote(name)
        limits = {
            f"{x} >= {was.low!r}": now.low < was.low,
            f"{x} <= {was.high!r}": now.high > was.high,
        }
        cuts += [Factor.cut("parent's limit", text) for text, lifted in limits.items() if lifted]
    cuts = [cut for cut in dict.fromkeys(cuts) if cut not in new.factors]
    if not cuts:
        return run
    note = (
        f"Post-processing cannot add samples, so the prior keeps {', '.join(map(str, cuts))}. "
        "--new-prior (Python: new_priors=) widens a prior where that is valid."
    )
    prior = replace(new, factors=(*new.factors, *cuts))
    return replace(run, prior=prior).noting(note)


def block(info: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A block of settings. Cobaya also accepts a name, or a list of names, in place of one."""
    found = info.get(key)
    if isinstance(found, str | list):
        return dict.fromkeys([found] if isinstance(found, str) else map(str, found))
    return found if isinstance(found, dict) else {}


def _expanded(entry: Any) -> dict[str, Any]:
    """A parameter's entry in its long form."""
    if isinstance(entry, list):
        return {"prior": entry[:2]}
    return entry if isinstance(entry, dict) else {"value": entry}


def _prior(
    entries: Mapping[str, Any],
    external: Mapping[str, Any],
    known: Mapping[str, float | Expression],
    source: str,
) -> Prior:
    marginals = {}
    for name, entry in entries.items():
        if entry.get("prior") is not None:
            try:
                marginals[name] = _distribution(entry["prior"])
            except (ValueError, TypeError, KeyError) as error:
                raise Refusal(
                    f"The prior of {name} in the settings of {source} is not one that Cobaya "
                    f"accepts: {error} Restore the file that Cobaya wrote."
                ) from None
    inputs = [
        name for name, e in entries.items() if name in marginals or e.get("value") is not None
    ]
    factors = (
        Factor.parse(str(name), text, given=inputs)
        if isinstance(text, str)
        else Factor(str(name), None, None)
        for name, text in external.items()
    )
    return Prior(marginals, tuple(factor.renamed(known) for factor in factors))


def _distribution(spec: Any) -> Distribution:
    if isinstance(spec, list | tuple):
        return uniform(*map(float, spec))
    family = dict(spec).get("dist", "uniform")
    values = {key: float(value) for key, value in spec.items() if key != "dist"}
    if not values.keys() & {"min", "max"}:
        return from_scipy(family, **values)
    if family == "truncnorm":
        shape = normal(values.get("loc", 0), values.get("scale", 1))
        return shape.truncated(values.get("min", -np.inf), values.get("max", np.inf))
    low, high = values.pop("min", 0.0), values.pop("max", 1.0)
    if family == "uniform" and not values:
        return uniform(low, high)
    return from_scipy(family, loc=low, scale=high - low, **values)


def _formulas(entries: Mapping[str, Any], fixed: Mapping[str, float]) -> dict[str, Expression]:
    """The parameters that a lambda defines, each in terms of ones that no lambda does."""
    pending = {}
    for name, entry in entries.items():
        text = entry.get("value") or entry.get("derived")
        if isinstance(text, str):
            with suppress(Refusal):  # A formula that is not understood is merely unknown.
                pending[name] = Expression.parse(text, given=entries).renamed(fixed)
    order = TopologicalSorter({name: formula.names for name, formula in pending.items()})
    formulas: dict[str, Expression] = {}
    with suppress(CycleError):
        for name in order.static_order():
            with suppress(KeyError, Refusal):
                formulas[name] = pending[name].renamed(formulas)
    return formulas
