"""What a test is about: columns of the chain, or expressions of them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.prior_check import formulas, in_columns
from ..common.arrays import Array
from ..common.errors import Refusal
from ..common.names import short_name
from ..expressions import Expression
from ..expressions.syntax import quote


@dataclass(frozen=True)
class Quantity:
    """A column or an expression, and its relation to the parameters that have priors."""

    name: str  # This is a column's full name, or an expression's text.
    in_columns: Expression  # This gives its value on each row.
    formula: Expression | None  # This does so from parameters that have priors, if it is known.
    is_column: bool

    @property
    def is_parameter(self) -> bool:
        """Whether it has a prior of its own, not one induced by other parameters."""
        return self.is_column and self.formula == self.in_columns

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.formula.names if self.formula else ()

    def values(self, chain: Chain) -> Array:
        values = self.in_columns.evaluate(chain.columns(self.in_columns.names))
        if not (finite := np.isfinite(values)).all():
            raise Refusal(
                f"{self.name} is undefined at {chain.locate(int(finite.argmin()))}. "
                "Test an expression that is finite for every sample."
            )
        return values


def find(chain: Chain, text: str) -> Quantity:
    """The column with this name or, failing that, the expression that it spells."""
    text = str(text).strip()
    try:
        return _quantity(chain, Expression.parse(quote(chain.resolve(text))))
    except Refusal:
        if fixed := [v for name, v in chain.fixed.items() if text in (name, short_name(name))]:
            raise Refusal(
                f"{text} is fixed at {fixed[0]:g} in this run. Test a parameter that it varied: "
                "the chain must be of the extended model."
            ) from None
        if not any(symbol in text.replace("--", "") for symbol in "+-*/(<>=`"):
            raise
    expression = in_columns(chain, text)
    if not expression.names:
        raise Refusal(f"{text!r} names no parameter that this run varied.")
    return _quantity(chain, expression)


def read_point(
    chain: Chain, point: Mapping[str, Any], what: str = "the base model"
) -> tuple[tuple[Quantity, ...], Array]:
    """The tested quantities and their values."""
    if not hasattr(point, "items") or not len(point):
        raise Refusal(f"Give {what} as values by name, such as {{'w': -1, 'wa': 0}}.")
    quantities = tuple(find(chain, text) for text, _ in point.items())
    for quantity in quantities:
        if quantity.in_columns.is_condition:
            raise Refusal(f"{quantity.name} is a condition: test it with region(), or sddr region.")
        if quantities.count(quantity) > 1:
            raise Refusal(f"{quantity.name} is tested twice. Give it one value.")
    return quantities, np.array([as_number(value, str(name)) for name, value in point.items()])


def as_number(value: Any, what: str) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if math.isnan(result):
        raise Refusal(f"The value of {what} must be a number, not {value!r}.")
    return result


def brief(chain: Chain, name: str) -> str:
    """The shortest name by which a user can ask for a column."""
    short = short_name(name)
    return short if [short_name(other) for other in chain.names].count(short) == 1 else name


def shortened(chain: Chain, text: str) -> str:
    """A line of text with each CosmoSIS name as brief as it can be."""
    return re.sub(r"\w+--\w+", lambda match: brief(chain, match[0]), text)


def _quantity(chain: Chain, expression: Expression) -> Quantity:
    with_priors = {*chain.sampled, *chain.prior.marginals}
    known = {n: f for n, f in formulas(chain).items() if n not in with_priors}
    formula = expression.renamed(known)
    is_column = isinstance(expression.formula, str)
    return Quantity(
        expression.names[0] if is_column else expression.text,
        expression,
        formula if set(formula.names) <= with_priors else None,
        is_column,
    )
