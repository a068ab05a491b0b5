"""Everything that an expression may compute. All of it is on floats, so none of it can hang."""

import ast
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal

Operation = Callable[..., Any]


def both(a: Array, b: Array) -> Array:
    return np.where(a != 0, b, a)


def either(a: Array, b: Array) -> Array:
    return np.where(a != 0, a, b)


def fold(operation: Operation, *terms: Array) -> Array:
    return reduce(operation, terms)


def compare(links: tuple[Operation, ...], *terms: Array) -> Array:
    """A chain such as a < b <= c."""
    return reduce(np.logical_and, (link(*terms[i : i + 2]) for i, link in enumerate(links)))


def normal_logpdf(x: Array, loc: Any = 0.0, scale: Any = 1.0) -> Array:
    return -0.5 * ((x - loc) / scale) ** 2 - np.log(scale * math.sqrt(2 * math.pi))


def multinormal_logpdf(mean: Array, whiten: Array, *coordinates: Array) -> Array:
    """`whiten` is the inverse of the covariance's Cholesky factor."""
    z = (np.stack(np.broadcast_arrays(*coordinates), axis=-1) - mean) @ whiten.T
    return normal_logpdf(z).sum(axis=-1) + np.log(np.diag(whiten)).sum()


def scipy_family(name: str) -> Any:
    from scipy import stats

    family = vars(stats).get(name)
    if not isinstance(family, stats.rv_continuous):
        raise Refusal(
            f"{name!r} is not a known distribution. Use uniform(low, high), normal(mean, sd), "
            "loguniform(low, high) or a continuous distribution of scipy.stats."
        )
    return family


def scipy_logpdf(family: str, keywords: tuple[str, ...], *values: Array) -> Array:
    """The last of `values` are passed by the names in `keywords`."""
    split = len(values) - len(keywords)
    named = dict(zip(keywords, values[split:], strict=True))
    logpdf = normal_logpdf if family == "norm" else scipy_family(family).logpdf
    return logpdf(*values[:split], **named)


OPERATORS: dict[type, Operation] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Invert: np.logical_not,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.And: both,
    ast.Or: either,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}

_UFUNCS = (
    "abs absolute fabs sign sqrt cbrt square exp exp2 expm1 log log2 log10 log1p logaddexp power "
    "sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh arccosh arctanh "
    "asin acos atan atan2 asinh acosh atanh pow hypot floor ceil deg2rad rad2deg radians degrees "
    "minimum maximum heaviside logical_and logical_or logical_not "
    "less less_equal greater greater_equal"
)

FUNCTIONS: dict[str, tuple[Operation, int | None]] = {
    **{name: (getattr(np, name), getattr(np, name).nin) for name in _UFUNCS.split()},
    **dict.fromkeys(("float", "float64", "array", "asarray"), (np.positive, 1)),
    "ln": (np.log, 1),
    "int": (np.trunc, 1),
    "bool": (partial(np.not_equal, 0), 1),
    "where": (np.where, 3),
    "clip": (np.clip, 3),
    "min": (partial(fold, np.minimum), None),
    "max": (partial(fold, np.maximum), None),
    "sum": (partial(fold, np.add), None),
    "all": (partial(fold, np.logical_and), None),
    "any": (partial(fold, np.logical_or), None),
}
"""Each function with its number of arguments; None takes any number, or one list."""

CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "Inf": math.inf, "NINF": -math.inf}
