"""A syntax tree turned into a formula made only of the operations that are allowed."""

import ast
import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from . import operations
from .operations import CONSTANTS, FUNCTIONS, OPERATORS, Operation
from .syntax import dotted, shown


@dataclass(frozen=True)
class Apply:
    operation: Operation
    arguments: tuple["Formula", ...]


Formula = Apply | str | float
"""An operation on formulas, a parameter's name, or a number."""


def compute(formula: Formula, columns: Columns) -> Array:
    if isinstance(formula, Apply):
        value = formula.operation(*(compute(term, columns) for term in formula.arguments))
    else:
        value = columns[formula] if isinstance(formula, str) else formula
    return np.asarray(value, dtype=float)


def variables(formula: Formula) -> tuple[str, ...]:
    """The names that a formula reads, in order of first use."""
    if isinstance(formula, Apply):
        return tuple(dict.fromkeys(name for term in formula.arguments for name in variables(term)))
    return (formula,) if isinstance(formula, str) else ()


def constant(node: ast.expr) -> float:
    formula = compile_tree(node)
    if names := [name for name in variables(formula) if name != "pi"]:
        raise Refusal(f"Expected a number, but found the name {shown(names[0])}.")
    with np.errstate(all="ignore"):
        return float(compute(formula, {"pi": np.asarray(np.pi)}))


def compile_tree(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < 2**1023:
            return float(value)
        case ast.Constant(value=float() as value):
            return value
        case ast.Name(id=name):
            return CONSTANTS["inf"] if name == "inf" else name
        case ast.Attribute() if _bare(node) in CONSTANTS:
            return CONSTANTS[_bare(node)]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
            return _apply(OPERATORS[type(op)], operand)
        case ast.BinOp(op=ast.BitXor()):
            raise Refusal("Write a power as ** rather than ^, or put such a name in backticks.")
        case ast.Compare(left=left, comparators=right) if any(map(_is_bitwise, [left, *right])):
            raise Refusal(
                f"In {shown(ast.unparse(node))}, & and | bind more tightly than the comparisons. "
                "Write 'and' and 'or' instead, or put each comparison in brackets."
            )
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return _apply(OPERATORS[type(op)], left, right)
        case ast.BoolOp(op=op, values=values):
            return _apply(partial(operations.fold, OPERATORS[type(op)]), *values)
        case ast.Compare(ops=ops) if all(type(op) in OPERATORS for op in ops):
            links = tuple(OPERATORS[type(op)] for op in ops)
            return _apply(partial(operations.compare, links), node.left, *node.comparators)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return _apply(np.where, test, body, orelse)
        case ast.Call(func=ast.Attribute(attr="logpdf" | "pdf" as method, value=family)):
            log = _log_density(family, node)
            return log if method == "logpdf" else Apply(np.exp, (log,))
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str() as word)]):
            if re.fullmatch(r"[-+]?inf(inity)?", word.lower()):
                return float(word)
        case ast.Call(func=function, args=arguments, keywords=[]) if _bare(function) in FUNCTIONS:
            operation, count = FUNCTIONS[_bare(function)]
            if count is None and len(arguments) == 1:
                arguments = _items(arguments[0])
            if arguments and count in (None, len(arguments)):
                return _apply(operation, *arguments)
    raise _unknown(node)


def _is_bitwise(node: ast.expr) -> bool:
    """Whether & or | joins plain numbers, as it does in ``a < 0 & b > 1``."""
    match node:
        case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr(), right=right):
            return not (isinstance(left, ast.Compare) and isinstance(right, ast.Compare))
    return False


def _apply(operation: Operation, *nodes: ast.expr) -> Apply:
    return Apply(operation, tuple(compile_tree(node) for node in nodes))


def _bare(node: ast.expr) -> str:
    """A function's or constant's name without its module."""
    return re.sub(r"^(np|numpy|math|(scipy\.)?stats)\.", "", dotted(node))


def _items(node: ast.expr) -> list[ast.expr]:
    """The elements of a list, tuple or np.array; anything else is its own only element."""
    if isinstance(node, ast.Call) and _bare(node.func) in ("array", "asarray") and node.args:
        return _items(node.args[0])
    return list(node.elts) if isinstance(node, ast.List | ast.Tuple) else [node]


def _log_density(family: ast.expr, call: ast.Call) -> Formula:
    """`stats.NAME.logpdf(x, ...)`, or the frozen `stats.NAME(...).logpdf(x)`."""
    arguments, keywords = call.args, call.keywords
    if isinstance(family, ast.Call):
        arguments, keywords = arguments + family.args, keywords + family.keywords
        family = family.func
    named = {str(keyword.arg): keyword.value for keyword in keywords}
    try:
        if _bare(family) == "multivariate_normal":
            return _multinormal(*arguments, **named)
        logpdf = partial(operations.scipy_logpdf, _bare(family), tuple(named))
        formula = _apply(logpdf, *arguments, *named.values())
        with np.errstate(all="ignore"):
            logpdf(*np.ones(len(formula.arguments)))  # This fails now if the signature is wrong.
    except (TypeError, ValueError) as error:
        raise error if isinstance(error, Refusal) else _unknown(call) from None
    return formula


def _multinormal(x: ast.expr, mean: ast.expr, cov: ast.expr) -> Formula:
    coordinates = _items(x)
    centre = np.array([constant(item) for item in _items(mean)]).reshape(len(coordinates))
    matrix = np.array([[constant(item) for item in _items(row)] for row in _items(cov)])
    if matrix.shape[1] == 1:  # SciPy reads a number or a list as the diagonal.
        matrix = np.eye(len(centre)) * matrix
    whiten = np.linalg.inv(np.linalg.cholesky(matrix.reshape(len(centre), len(centre))))
    return _apply(partial(operations.multinormal_logpdf, centre, whiten), *coordinates)


def _unknown(node: ast.expr) -> Refusal:
    return Refusal(
        f"Cannot evaluate {shown(ast.unparse(node))}. Expressions are never run as Python: use "
        "arithmetic, comparisons, 'a if test else b', elementary functions and stats.NAME.logpdf."
    )
