"""A formula as users and other parts of the package hold it."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from . import syntax
from .compiler import Formula, compile_tree, compute, constant, variables


@dataclass(frozen=True)
class Expression:
    """A function of named parameters. Make one with `parse`.

    Attributes
    ----------
    text : str
        The formula, in the spelling that `parse` reads.
    names : tuple of str
        The parameters that it reads.
    is_condition : bool
        Whether its value is true or false, rather than a number.
    """

    text: str
    names: tuple[str, ...]
    is_condition: bool
    formula: Formula = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str, *, given: Collection[str] = ()) -> "Expression":
        """Read arithmetic, comparisons, conditionals and elementary functions, or a lambda of them.

        CosmoSIS's ``section--name`` is one name; put other unusual names in backticks. A lambda's
        arguments take their default values, unless they are among the names `given` to it.

        Raises
        ------
        Refusal
            If the text is not understood, is over 10,000 characters long or nests over 100 deep.
        """
        tree = syntax.read(text)
        return cls.from_tree(_body(tree, given) if isinstance(tree, ast.Lambda) else tree)

    @classmethod
    def from_tree(cls, tree: ast.expr) -> "Expression":
        formula = compile_tree(tree)
        condition = is_condition(tree)
        return cls(syntax.write(tree), variables(formula), condition, formula)

    def evaluate(self, columns: Columns) -> Array:
        """The value on each row: booleans for a condition, and NaN where it is undefined."""
        with np.errstate(all="ignore"):
            value = compute(self.formula, columns)
        if not self.names and columns:
            value = np.full(np.shape(next(iter(columns.values()))), value)
        return value != 0 if self.is_condition else value

    __call__ = evaluate

    def renamed(self, mapping: Mapping[str, "str | float | Expression"]) -> "Expression":
        """The same with some names replaced by other names, numbers or expressions."""

        def replace(name: str) -> ast.expr:
            new = mapping.get(name, name)
            if isinstance(new, str):
                return ast.Name(new)
            return syntax.read(new.text if isinstance(new, Expression) else repr(float(new)))

        if mapping.keys().isdisjoint(self.names):
            return self
        # Through text again, so that the limits hold for the result too.
        return self.parse(syntax.write(syntax.rewrite(syntax.read(self.text), replace)))

    def negated(self) -> "Expression":
        """The condition that holds wherever this one fails."""
        return self.from_tree(negate(syntax.read(self.text)))

    def __str__(self) -> str:
        return self.text


def is_condition(node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not() | ast.Invert()):
            return True
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case ast.BoolOp(values=values):
            return all(map(is_condition, values))
        case ast.Call(func=function):
            name = syntax.dotted(function).rpartition(".")[2]
            return name.startswith(("logical_", "less", "greater")) or name in ("all", "any")
    return False


def negate(condition: ast.expr) -> ast.expr:
    opposite = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Gt: ast.LtE, ast.GtE: ast.Lt}
    match condition:
        case ast.Compare(left=left, ops=[op], comparators=right) if type(op) in opposite:
            return ast.Compare(left, [opposite[type(op)]()], right)
    return ast.UnaryOp(ast.Not(), condition)


def arguments(function: ast.Lambda) -> tuple[str, ...]:
    return tuple(argument.arg for argument in function.args.args)


def _body(function: ast.Lambda, given: Collection[str]) -> ast.expr:
    """A lambda's body, with defaults for the arguments that are not given."""
    names = arguments(function)
    defaults = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))

    def replace(name: str) -> ast.expr:
        if name not in (*names, "inf"):
            raise Refusal(
                f"The lambda uses {syntax.shown(name)}, which is not among its arguments."
            )
        if name in given or name not in defaults:
            return ast.Name(name)
        return syntax.read(repr(constant(defaults[name])))

    return syntax.rewrite(function.body, replace)
