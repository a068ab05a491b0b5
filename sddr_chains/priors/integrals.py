"""Integrals of a prior: over everything, or over the slice on which a test holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..common.arrays import Array, Columns
from ..uncertainty import Estimate
from .distributions import Distribution
from .prior import Factor, Prior
from .quadrature import integrate
from .roots import Constraint

_NODES = 16_000
_CONSTRAINED_NODES = 2_000  # Each of these costs a search for roots.
_ROUGH_NODES = 250


@dataclass(frozen=True)
class _Group:
    """Free parameters that factors or a constraint tie together, as a function on the unit cube."""

    marginals: tuple[tuple[str, Distribution], ...]  # A constraint is solved for the last.
    factors: tuple[Factor, ...]
    fixed: tuple[tuple[str, float], ...]
    constraint: Constraint | None

    @property
    def dimension(self) -> int:
        return len(self.marginals) - bool(self.constraint)

    def place(self, unit: Array) -> tuple[dict[str, Array], Array, Array]:
        """Columns and ln f at points of the cube; a point appears once for each of its roots."""
        columns = {n: shape.ppf(u) for (n, shape), u in zip(self.marginals, unit.T, strict=False)}
        columns |= {name: np.full(len(unit), value) for name, value in self.fixed}
        owner, ln_f = np.arange(len(unit)), np.zeros(len(unit))
        if self.constraint:
            name, shape = self.marginals[-1]
            owner, root, slope = self.constraint.roots(name, shape, columns, len(unit))
            columns = {key: x[owner] for key, x in columns.items()} | {name: root}
            with np.errstate(divide="ignore", invalid="ignore"):
                ln_f = shape.logpdf(root) - np.log(slope)
        return columns, ln_f + Prior({}, self.factors).log(columns), owner

    def ln_f(self, unit: Array) -> Array:
        _, terms, owner = self.place(unit)
        if not self.constraint:
            return terms
        total = np.full(len(unit), -np.inf)
        np.logaddexp.at(total, owner, np.nan_to_num(terms, nan=-np.inf, posinf=700, neginf=-np.inf))
        return total


def ln_integral(
    prior: Prior,
    fixed: Mapping[str, float] | None = None,
    constraint: Constraint | None = None,
    *,
    rough: bool = False,
) -> Estimate:
    """ln of the prior's integral with some parameters fixed, times δ(expression − value)."""
    fixed = fixed or {}
    at = {name: np.asarray(value) for name, value in fixed.items()}
    settled = tuple(f for f in prior.factors if set(f.names or ()) <= set(fixed))
    own = {name: prior.marginals[name] for name in fixed}
    total = Estimate(float(Prior(own, settled).log(at)))
    for group in _groups(prior, fixed, constraint) if total.value > -math.inf else ():
        total += _total(group, rough)
    return total


def draws(
    prior: Prior, fixed: Mapping[str, float] | None = None, constraint: Constraint | None = None
) -> tuple[Columns, Array]:
    """Evenly spread points of the prior, or of a slice of it, with weights that sum to one."""
    fixed = fixed or {}
    free = {name: shape for name, shape in prior.marginals.items() if name not in fixed}
    group = _group(Prior(free, prior.factors), fixed, constraint)
    size = _CONSTRAINED_NODES if constraint else _NODES
    nodes = integrate(group.ln_f, group.dimension, size // 4, refine=False)
    columns, ln_f, owner = group.place(nodes.points)
    ln_weight = ln_f + nodes.ln_volume[owner]
    kept = np.isfinite(ln_weight)
    weights = np.exp(ln_weight[kept] - ln_weight[kept].max(initial=-np.inf))
    return {name: x[kept] for name, x in columns.items()}, weights / weights.sum()


@lru_cache(maxsize=256)
def _total(group: _Group, rough: bool) -> Estimate:
    size = _ROUGH_NODES if rough else _CONSTRAINED_NODES if group.constraint else _NODES
    return integrate(group.ln_f, group.dimension, size, refine=not rough).ln_total


def _groups(
    prior: Prior, fixed: Mapping[str, float], constraint: Constraint | None
) -> list[_Group]:
    """The separate integrals. A parameter on its own integrates to one and needs none."""
    ties = [(set(f.names or ()) - set(fixed), [f]) for f in prior.factors]
    constrained = set(constraint.expression.names) - set(fixed) if constraint else set()
    merged: list[tuple[set[str], list[Factor]]] = []
    for names, factors in (*ties, (constrained, [])):
        for other in [entry for entry in merged if entry[0] & names]:
            merged.remove(other)
            names, factors = names | other[0], other[1] + factors
        if names:
            merged.append((names, factors))
    return [
        _group(
            Prior({name: prior.marginals[name] for name in names}, tuple(factors)),
            fixed,
            constraint if names & constrained else None,
        )
        for names, factors in merged
    ]


def _group(free: Prior, fixed: Mapping[str, float], constraint: Constraint | None) -> _Group:
    names = sorted(free.marginals)
    if constraint:  # Solving for the parameter that moves the expression most is smoothest.
        middle = {name: shape.ppf(0.6) for name, shape in free.marginals.items()}
        middle |= {name: np.asarray(value) for name, value in fixed.items()}

        def sway(name: str) -> float:
            span = {name: free.marginals[name].ppf([0.1, 0.4, 0.9])}
            return float(np.ptp(np.nan_to_num(constraint.expression.evaluate(middle | span))))

        names.append(max((n for n in names if n in constraint.expression.names), key=sway))
        names.remove(names[-1])
    marginals = tuple((name, free.marginals[name]) for name in names)
    return _Group(marginals, free.factors, tuple(sorted(fixed.items())), constraint)
