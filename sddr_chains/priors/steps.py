"""Where a formula may jump, found from its syntax."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import deepcopy

from ..errors import Refusal
from . import syntax
from .expression import Expression


def steps(formula: Expression, names: Collection[str]) -> list[Expression]:
    """Conditions on these names alone, at whose borders the formula may jump or stop existing."""
    found = []
    for node in ast.walk(syntax.read(formula.text)):
        for border in _borders(node):
            with suppress(Refusal):  # some parts, such as a list, mean nothing on their own
                found.append(Expression.from_tree(deepcopy(border)))
    return [step for step in dict.fromkeys(found) if step.names and {*step.names} <= {*names}]


def as_comparison(node: ast.AST) -> ast.expr | None:
    """The condition that a call of the step function stands for."""
    match node:
        case ast.Call(func=function, args=[argument, _]):
            if syntax.dotted(function).endswith("heaviside"):
                return ast.Compare(argument, [ast.Gt()], [ast.Constant(0)])
    return None


def _borders(node: ast.AST) -> Iterator[ast.expr]:
    match as_comparison(node) or node:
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
