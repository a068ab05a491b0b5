"""The formulas behind bilby's constraints. A result keeps their values, but not the user's code."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement

import numpy as np

from ...common.arrays import Array, Columns
from ...expressions import Expression
from ...expressions.syntax import quote
from .bilby_priors import Entry

_ROWS = 1000  # enough to tell an exact formula
_ROWS_PER_TERM = 3
_EXACT = 1e-7  # of a column's standard deviation: results keep every digit
_IMPOSSIBLE = -1e100  # ln L of a nested point that broke a constraint
_BINARY_MASSES = (
    "chirp_mass * (1 + mass_ratio) ** 0.2 / mass_ratio ** 0.6",
    "chirp_mass * (1 + mass_ratio) ** 0.2 * mass_ratio ** 0.4",
    "chirp_mass * (1 + mass_ratio) ** 1.2 / mass_ratio ** 0.6",
    "(mass_1 * mass_2) ** 0.6 / (mass_1 + mass_2) ** 0.2",
)


def constraint_formulas(
    entries: Mapping[str, Entry], sampled: Columns, columns: Columns, nested: Columns
) -> dict[str, Expression]:
    """Each constrained column as a function of the sampled ones, where a simple one is exact.

    The nested samples span the whole prior, so they expose a formula that holds only near the peak.
    """
    formulas = {}
    for name, (kind, limits) in entries.items():
        if kind != "Constraint" or name not in columns:
            continue
        rows = slice(None, None, len(columns[name]) // _ROWS + 1)
        points, values = {key: x[rows] for key, x in sampled.items()}, columns[name][rows]
        with np.errstate(all="ignore"):
            for formula in map(Expression.parse, _guesses(points, values)):
                if (
                    formula.names
                    and set(formula.names) <= set(points)
                    and np.all(abs(formula.evaluate(points) - values) < _EXACT * values.std())
                    and _allows(formula, limits["minimum"], limits["maximum"], nested)
                ):
                    formulas[name] = formula
                    break
    return formulas


def _allows(formula: Expression, low: float, high: float, nested: Columns) -> bool:
    if not {*formula.names, "log_likelihood"} <= set(nested):
        return True
    values = formula.evaluate(nested)[nested["log_likelihood"] > _IMPOSSIBLE]
    return bool(np.all((values >= float(low)) & (values <= float(high))))


def _guesses(points: Columns, values: Array) -> Iterator[str]:
    """Polynomials, products of powers, distances, and the masses of a binary."""
    linear = {quote(name): x for name, x in points.items()}
    pairs = combinations_with_replacement(linear, 2)
    quadratic = linear | {f"{a} * {b}": linear[a] * linear[b] for a, b in pairs}
    yield _sum(_fit(linear, values))
    logs = {name: np.log(abs(x)) for name, x in linear.items()}
    powers = _fit(logs, np.log(abs(values)))
    size = np.exp(powers.pop("1", 0.0))
    if np.isfinite(size):
        factors = " * ".join([f"{size:.10g}", *(f"{x} ** {n:.10g}" for x, n in powers.items())])
        yield from (factors.removeprefix("1 * "), f"-{factors}")
    yield _sum(_fit(quadratic, values))
    yield f"sqrt({_sum(_fit(quadratic, values**2))})"
    yield from _BINARY_MASSES


def _fit(terms: Columns, values: Array) -> dict[str, float]:
    """The least-squares coefficients that matter, of these terms and of "1"."""
    design = np.column_stack([*terms.values(), np.ones(len(values))])
    sizes = np.sqrt(np.mean(design**2, axis=0))
    usable = np.isfinite(design).all() and np.isfinite(values).all() and sizes.all()
    if not usable or len(values) < _ROWS_PER_TERM * len(terms):
        return {}
    effects = np.linalg.lstsq(design / sizes, values, rcond=None)[0]
    found = zip([*terms, "1"], effects, sizes, strict=True)
    return {term: x / size for term, x, size in found if abs(x) > _EXACT * values.std() / 10}


def _sum(coefficients: Mapping[str, float]) -> str:
    terms = (f"{x:+.10g} * {term}".removesuffix(" * 1") for term, x in coefficients.items())
    return " ".join(terms).replace("+1 * ", "+").replace("-1 * ", "-").removeprefix("+") or "0"
