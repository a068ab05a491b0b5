"""The ways in which a user may write a 1-D prior."""

import ast
import math
from collections.abc import Callable
from typing import Any

from ..common.errors import Refusal
from ..expressions import syntax
from ..expressions.compiler import constant
from ..expressions.operations import scipy_family
from .distributions import Distribution, from_scipy, loguniform, normal, uniform

_OURS: dict[str, Callable[..., Distribution]] = {
    "uniform": uniform,
    "loguniform": loguniform,
    "normal": normal,
    "gaussian": normal,
}
_HOW = (
    "Write uniform(low, high), normal(mean, sd), normal(mean, sd, low=0), loguniform(low, high) or "
    "a scipy.stats name such as beta(2, 5); in Python, also (low, high) or scipy.stats.beta(2, 5)."
)


def as_distribution(spec: Any) -> Distribution:
    """Read a prior given as text, a (low, high) pair or a frozen SciPy distribution.

    In text, ``uniform`` takes its two limits, other SciPy names take SciPy's arguments, and
    ``low=`` and ``high=`` truncate any of them.
    """
    if isinstance(spec, Distribution):
        return spec
    if isinstance(spec, str):
        return _from_text(spec)
    if all(hasattr(spec, part) for part in ("dist", "args", "kwds")):
        return from_scipy(spec.dist.name, *spec.args, **spec.kwds)
    if type(spec).__module__.startswith("scipy.stats") and hasattr(spec, "icdf"):
        return _from_random_variable(spec)
    try:
        low, high = map(float, spec)
    except (TypeError, ValueError):
        raise Refusal(f"{syntax.shown(str(spec))} is not a prior. {_HOW}") from None
    return uniform(low, high)


def _from_random_variable(variable: Any) -> Distribution:
    """SciPy's newer classes."""
    match type(variable).__name__:
        case "Uniform":
            return uniform(*map(float, variable.support()))
        case "Normal" | "StandardNormal":
            return normal(float(variable.mean()), float(variable.standard_deviation()))
    raise Refusal(f"SciPy's {syntax.shown(str(variable))} cannot be used as it is. {_HOW}")


def _from_text(text: str) -> Distribution:
    not_a_prior = Refusal(f"{syntax.shown(text)} is not a prior. {_HOW}")
    tree = syntax.read(text)
    if isinstance(tree, ast.Tuple | ast.List):
        return as_distribution([constant(limit) for limit in tree.elts])
    if not isinstance(tree, ast.Call):
        raise not_a_prior
    name = syntax.dotted(tree.func).lower()
    args = [constant(argument) for argument in tree.args]
    kwargs = {str(keyword.arg): constant(keyword.value) for keyword in tree.keywords}
    limits = -math.inf, math.inf
    if args or name not in ("uniform", "loguniform"):
        limits = kwargs.pop("low", -math.inf), kwargs.pop("high", math.inf)
    if name not in _OURS:
        family = name.removeprefix("scipy.").removeprefix("stats.")
        is_scipy_spelling = name == syntax.dotted(tree.func)
        if not is_scipy_spelling and len(args) == scipy_family(family).numargs + 1:
            raise Refusal(
                f"{syntax.shown(text)} is ambiguous: SciPy takes {args[-1]:g} for a location, "
                f"where other libraries mean a scale or a rate. Write {family}(...) with that "
                "number as scale= (which is 1 / rate) or as loc=."
            )
        return from_scipy(family, *args, **kwargs).truncated(*limits)
    try:
        return _OURS[name](*args, **kwargs).truncated(*limits)
    except TypeError:
        raise not_a_prior from None
