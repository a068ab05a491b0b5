"""The conditions within a formula: where it jumps, and whether it is just a hard cut."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from . import syntax
from .expression import Expression, is_condition, negate

ROUNDING = 1e-5  # The coarsest samplers write six digits.
_MOST_CONDITIONS = 4  # With more, a factor is still evaluated, but is not described as a cut.
_AS_GOOD_AS_ZERO = 700  # No float survives such a drop in log-density, as -1e30 gives.


def breaks(condition: Expression, columns: Columns) -> Array:
    """Which rows break a condition by more than a file's rounding. Rows with a NaN do not."""
    broken = ~condition.evaluate(columns)
    for name in condition.names if broken.any() else ():
        broken &= ~np.isnan(columns[name])
        for step in (1 - 2 * ROUNDING, 1 + 2 * ROUNDING):
            broken &= ~condition.evaluate({**columns, name: columns[name] * step})
    return broken


def steps(formula: Expression, names: Collection[str]) -> list[Expression]:
    """Conditions on these names alone, at whose borders the formula may jump or stop existing."""
    found = []
    for node in ast.walk(syntax.read(formula.text)):
        for border in _borders(node):
            with suppress(Refusal):  # Some parts, such as a list, mean nothing on their own.
                found.append(Expression.from_tree(deepcopy(border)))
    return [step for step in dict.fromkeys(found) if step.names and {*step.names} <= {*names}]


def _as_comparison(node: ast.AST) -> ast.expr | None:
    """The condition that a call of the step function stands for."""
    match node:
        case ast.Call(func=function, args=[argument, _]):
            if syntax.dotted(function).endswith("heaviside"):
                return ast.Compare(argument, [ast.Gt()], [ast.Constant(0)])
    return None


def _borders(node: ast.AST) -> Iterator[ast.expr]:
    match _as_comparison(node) or node:
        case ast.Compare(left=first, ops=ops, comparators=rest):
            for left, op, right in zip([first, *rest], ops, rest, strict=False):
                if not isinstance(op, ast.Eq | ast.NotEq):
                    yield ast.Compare(left, [op], [right])
        case ast.Call(func=ast.Attribute(value=family, attr="pdf"), args=args, keywords=named):
            yield _exists(ast.Call(ast.Attribute(family, "logpdf"), args, named))
        case ast.Call() | ast.BinOp(op=ast.Pow()) as value:
            yield _exists(value)


def _exists(value: ast.expr) -> ast.expr:
    return ast.Compare(value, [ast.Gt()], [ast.Constant(-1e300)])


def as_hard_cut(log_density: Expression) -> Expression | None:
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
    values = np.asarray(rest.evaluate(dict(zip(switches, states.T, strict=True))), float)
    values = np.nan_to_num(values, nan=-np.inf, neginf=-np.inf)
    kept = values == values.max()
    if kept.all() or np.any(values[~kept] > values.max() - _AS_GOOD_AS_ZERO):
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
    return node if isinstance(node, ast.expr) and is_condition(node) else _as_comparison(node)


def _joined(operator: ast.boolop, parts: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(operator, parts) if len(parts) > 1 else parts[0]
