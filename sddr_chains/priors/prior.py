"""A prior: independent 1-D distributions times joint factors."""

import ast
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from ..errors import Refusal
from ..types import Array, Columns
from . import syntax
from .distributions import Distribution
from .expression import Expression, arguments, is_condition, negate
from .steps import as_comparison

_MOST_CONDITIONS = 4  # with more, a factor is still evaluated, but not described as a cut
_AS_GOOD_AS_ZERO = 700  # a drop in log-density, as from -1e30, that no float survives


@dataclass(frozen=True)
class Factor:
    """An unnormalised joint factor of a prior."""

    name: str
    names: tuple[str, ...] | None  # None if even its arguments are unknown
    log_density: Expression | None  # None if it is not understood
    condition: Expression | None = None  # what must hold, if it is a plain hard cut

    @classmethod
    def cut(cls, name: str, condition: str) -> "Factor":
        """A hard cut, from a condition such as ``w + wa < 0`` or Cobaya's lambda for one."""
        expression = Expression.parse(condition)
        kept = expression if expression.is_condition else _hard_cut(expression)
        if kept is None or not kept.names:
            raise Refusal(
                f"The cut {syntax.shown(condition)} is not a condition on parameters, "
                "such as 'w + wa < 0'."
            )
        return cls(name, kept.names, Expression.parse(f"0 if {kept} else -inf"), kept)

    @classmethod
    def parse(cls, name: str, text: str, *, given: Collection[str] = ()) -> "Factor":
        """A log-density such as Cobaya's lambdas. What is not understood gives an opaque factor."""
        try:
            tree = syntax.read(text)
        except Refusal as refusal:
            if "over the limit" in str(refusal):
                raise
            return cls(name, None, None)
        try:
            expression = Expression.parse(text, given=given)
        except Refusal:
            plain = isinstance(tree, ast.Lambda) and not (tree.args.kwarg or tree.args.vararg)
            return cls(name, arguments(tree) if plain else None, None)  # type: ignore[arg-type]
        if kept := _hard_cut(expression):
            return cls.cut(name, kept.text)
        return cls(name, expression.names, expression)

    def renamed(self, mapping: Mapping[str, str | float | Expression]) -> "Factor":
        """The same with some names replaced by other names, numbers or expressions."""
        if self.names is None:
            return self
        joined = Expression.parse(f"max(0, {', '.join(map(syntax.quote, self.names))})")
        return replace(
            self,
            names=joined.renamed(mapping).names,
            log_density=self.log_density and self.log_density.renamed(mapping),
            condition=self.condition and self.condition.renamed(mapping),
        )

    def log(self, columns: Columns) -> Array:
        """ln of the factor on each row; −inf where it is undefined."""
        assert self.log_density is not None
        value = np.asarray(self.log_density.evaluate(columns), dtype=float)
        return np.where(np.isnan(value), -np.inf, value)

    def __str__(self) -> str:
        if self.condition:
            return self.condition.text
        return f"{self.name}: ln density {self.log_density or 'unknown'}"


@dataclass(frozen=True)
class Prior:
    """The product of its parts. A parameter whose prior is unknown or improper has no marginal."""

    marginals: Mapping[str, Distribution] = field(default_factory=dict)
    factors: tuple[Factor, ...] = ()

    def block(self, names: Iterable[str]) -> tuple[tuple[str, ...], "Prior"]:
        """These names with all that factors tie to them, and the part of the prior on those."""
        tied = dict.fromkeys(names)
        while True:
            factors = [f for f in self.factors if f.names is None or tied.keys() & set(f.names)]
            more = [name for f in factors for name in f.names or () if name not in tied]
            if not more:
                marginals = {name: self.marginals[name] for name in tied if name in self.marginals}
                return tuple(tied), Prior(marginals, tuple(factors))
            tied.update(dict.fromkeys(more))

    def log(self, columns: Columns) -> Array:
        """ln of the product on each row, not normalised for the factors."""
        terms = [shape.logpdf(columns[name]) for name, shape in self.marginals.items()]
        return sum([*terms, *(factor.log(columns) for factor in self.factors)], np.zeros(()))

    def lines(self) -> tuple[str, ...]:
        """One line of text for each distribution and factor."""
        shapes = (f"{name} ~ {shape}" for name, shape in self.marginals.items())
        return (*shapes, *map(str, self.factors))


def _hard_cut(log_density: Expression) -> Expression | None:
    """The condition, if the log-density is one constant where it holds and zero elsewhere."""
    conditions: list[ast.expr] = []

    class Extractor(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if not (condition := _as_condition(node)):
                return self.generic_visit(node)
            conditions.append(condition)
            return ast.Name(f"_{len(conditions)}")

    rest = Expression.from_tree(Extractor().visit(syntax.read(log_density.text)))
    switches = [f"_{number + 1}" for number in range(len(conditions))]
    if not 0 < len(switches) <= _MOST_CONDITIONS or set(rest.names) != set(switches):
        return None
    states = np.array(list(product((1, 0), repeat=len(switches))))
    levels = np.asarray(rest.evaluate(dict(zip(switches, states.T, strict=True))), float)
    levels = np.nan_to_num(levels, nan=-np.inf, neginf=-np.inf)
    kept = levels == levels.max()
    if kept.all() or np.any(levels[~kept] > levels.max() - _AS_GOOD_AS_ZERO):
        return None

    def clause(state: Array) -> ast.expr:
        parts = zip(conditions, state, strict=True)
        return _joined(ast.And(), [part if holds else negate(part) for part, holds in parts])

    whole = Expression.parse(
        syntax.write(_joined(ast.Or(), [deepcopy(clause(s)) for s in states[kept]]))
    )
    return whole if whole.names else None


def _as_condition(node: ast.AST) -> ast.expr | None:
    """The node if it is a condition, or the condition that a step function stands for."""
    return node if isinstance(node, ast.expr) and is_condition(node) else as_comparison(node)


def _joined(operator: ast.boolop, parts: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(operator, parts) if len(parts) > 1 else parts[0]
