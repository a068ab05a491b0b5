"""Integrals of a prior: over everything, or over the slice on which a test holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..priors import Distribution, Factor, Prior
from ..types import Array, Columns
from .quadrature import Nodes, integrate
from .surface import Surface

_NODES = 16_000
_SURFACE_NODES = 2_000  # each costs a search for roots
_ROUGH_NODES = 250


class Measured(NamedTuple):
    """A logarithm and its standard error."""

    value: float
    error: float = 0.0

    def less(self, other: "Measured") -> "Measured":
        return Measured(self.value - other.value, math.hypot(self.error, other.error))


@dataclass(frozen=True)
class _Group:
    """Free parameters that factors or a surface tie together, as a function on the unit cube."""

    marginals: tuple[tuple[str, Distribution], ...]  # with a surface, the last is solved for
    factors: tuple[Factor, ...]
    fixed: tuple[tuple[str, float], ...]
    surface: Surface | None

    @property
    def dimension(self) -> int:
        return len(self.marginals) - bool(self.surface)

    def place(self, unit: Array) -> tuple[dict[str, Array], Array, Array]:
        """Columns and ln f at points of the cube; a point appears once for each of its roots."""
        columns = {n: shape.ppf(u) for (n, shape), u in zip(self.marginals, unit.T, strict=False)}
        columns |= {name: np.full(len(unit), value) for name, value in self.fixed}
        owner, ln_f = np.arange(len(unit)), np.zeros(len(unit))
        if self.surface:
            name, shape = self.marginals[-1]
            owner, root, slope = self.surface.roots(name, shape, columns, len(unit))
            columns = {key: x[owner] for key, x in columns.items()} | {name: root}
            with np.errstate(divide="ignore", invalid="ignore"):
                ln_f = shape.logpdf(root) - np.log(slope)
        return columns, ln_f + Prior({}, self.factors).log(columns), owner

    def ln_f(self, unit: Array) -> Array:
        _, terms, owner = self.place(unit)
        if not self.surface:
            return terms
        total = np.full(len(unit), -np.inf)
        np.logaddexp.at(total, owner, np.nan_to_num(terms, nan=-np.inf, posinf=700, neginf=-np.inf))
        return total


def ln_integral(
    prior: Prior,
    fixed: Mapping[str, float] | None = None,
    surface: Surface | None = None,
    *,
    rough: bool = False,
) -> Measured:
    """ln of the prior's integral with some parameters fixed, times δ(expression − value)."""
    fixed = fixed or {}
    at = {name: np.asarray(value) for name, value in fixed.items()}
    settled = tuple(f for f in prior.factors if set(f.names or ()) <= set(fixed))
    own = {name: prior.marginals[name] for name in fixed}
    value, error = float(Prior(own, settled).log(at)), 0.0
    for group in _groups(prior, fixed, surface) if value > -math.inf else ():
        part = _total(group, rough)
        value, error = value + part.value, math.hypot(error, part.error)
    return Measured(value, error)


def draws(
    prior: Prior, fixed: Mapping[str, float] | None = None, surface: Surface | None = None
) -> tuple[Columns, Array]:
    """Evenly spread points of the prior, or of a slice of it, with weights that sum to one."""
    fixed = fixed or {}
    free = {name: shape for name, shape in prior.marginals.items() if name not in fixed}
    group = _group(Prior(free, prior.factors), fixed, surface)
    nodes = _nodes(group, _SURFACE_NODES // 4 if surface else _NODES // 4, refine=False)
    columns, ln_f, owner = group.place(nodes.points)
    ln_weight = ln_f + nodes.ln_volume[owner]
    kept = np.isfinite(ln_weight)
    weights = np.exp(ln_weight[kept] - ln_weight[kept].max(initial=-np.inf))
    return {name: x[kept] for name, x in columns.items()}, weights / weights.sum()


@lru_cache(maxsize=256)
def _total(group: _Group, rough: bool) -> Measured:
    size = _ROUGH_NODES if rough else _SURFACE_NODES if group.surface else _NODES
    nodes = _nodes(group, size, refine=not rough)
    return Measured(nodes.ln_total, nodes.error)


def _nodes(group: _Group, size: int, *, refine: bool) -> Nodes:
    return integrate(group.ln_f, group.dimension, size, refine=refine)


def _groups(prior: Prior, fixed: Mapping[str, float], surface: Surface | None) -> list[_Group]:
    """The separate integrals. A parameter on its own integrates to one and needs none."""
    ties = [(set(f.names or ()) - set(fixed), [f]) for f in prior.factors]
    on_surface = set(surface.expression.names) - set(fixed) if surface else set()
    merged: list[tuple[set[str], list[Factor]]] = []
    for names, factors in (*ties, (on_surface, [])):
        for other in [entry for entry in merged if entry[0] & names]:
            merged.remove(other)
            names, factors = names | other[0], other[1] + factors
        if names:
            merged.append((names, factors))
    return [
        _group(
            Prior({name: prior.marginals[name] for name in names}, tuple(factors)),
            fixed,
            surface if names & on_surface else None,
        )
        for names, factors in merged
    ]


def _group(free: Prior, fixed: Mapping[str, float], surface: Surface | None) -> _Group:
    names = sorted(free.marginals)
    if surface:  # solve for the parameter that moves the expression most, for a smooth integrand
        middle = {name: shape.ppf(0.6) for name, shape in free.marginals.items()}
        middle |= {name: np.asarray(value) for name, value in fixed.items()}

        def sway(name: str) -> float:
            span = {name: free.marginals[name].ppf([0.1, 0.4, 0.9])}
            return float(np.ptp(np.nan_to_num(surface.expression.evaluate(middle | span))))

        names.append(max((n for n in names if n in surface.expression.names), key=sway))
        names.remove(names[-1])
    marginals = tuple((name, free.marginals[name]) for name in names)
    return _Group(marginals, free.factors, tuple(sorted(fixed.items())), surface)
