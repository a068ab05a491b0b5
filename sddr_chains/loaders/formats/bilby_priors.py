"""bilby's priors, from the JSON that its results hold. No class named in a file is imported."""

import ast
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ...common.arrays import Array, Columns
from ...expressions import Expression
from ...expressions.syntax import quote, read
from ...priors import Distribution, Factor, Prior, from_scipy, loguniform, normal, uniform

Entry = tuple[str, Mapping[str, Any]]
"""A prior's class name and arguments."""
_FINE_TABLE = 0.05  # A fine table's density changes by at most this share of its peak per step.
_ROWS = 1000  # These are enough to tell whether a formula is exact.
_ROWS_PER_TERM = 3
_EXACT = 1e-7  # A formula may miss by this share of the column's standard deviation.
_IMPOSSIBLE = -1e100  # A nested point with a lower ln L broke a constraint.
_BINARY_MASSES = (
    "chirp_mass * (1 + mass_ratio) ** 0.2 / mass_ratio ** 0.6",
    "chirp_mass * (1 + mass_ratio) ** 0.2 * mass_ratio ** 0.4",
    "chirp_mass * (1 + mass_ratio) ** 1.2 / mass_ratio ** 0.6",
    "(mass_1 * mass_2) ** 0.6 / (mass_1 + mass_2) ** 0.2",
)


@dataclass(frozen=True)
class Tabulated(Distribution):
    """A density that is linear between points. A point that is listed twice makes a step."""

    points: tuple[float, ...]
    heights: tuple[float, ...]

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """The points between the limits, and the normalised density and distribution at them."""
        x, y = np.array(self.points), np.array(self.heights)
        inside = (x > self.low) & (x < self.high)
        first, last = np.interp([self.low, self.high], x, y)
        x, y = np.r_[self.low, x[inside], self.high], np.r_[first, y[inside], last]
        mass = np.r_[0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2)]
        return x, y / mass[-1], mass / mass[-1]

    def _logpdf(self, x: Array) -> Array:
        return np.log(np.interp(x, *self._table[:2]))

    def _cdf(self, x: Array) -> Array:
        points, density, mass = self._table
        left = np.searchsorted(points, x, side="right") - 1
        return mass[left] + (x - points[left]) * (density[left] + np.interp(x, points, density)) / 2

    def _ppf(self, q: Array) -> Array:
        points, density, mass = self._table
        left = np.clip(np.searchsorted(mass, q) - 1, 0, len(points) - 2)
        rest, height = q - mass[left], density[left]
        slope = (density[left + 1] - height) / (points[left + 1] - points[left])
        reached = np.sqrt(np.maximum(height**2 + 2 * slope * rest, 0))
        return points[left] + 2 * rest / np.maximum(height + reached, np.finfo(float).tiny)

    def __str__(self) -> str:
        return f"tabulated from {self.low:g} to {self.high:g}"


def _tabulated(xx: Any, yy: Any, nested: bool, **_: Any) -> Distribution:
    """bilby's nested samplers draw evenly within each step of a table, unlike its chains."""
    x, y = np.array(xx, float), np.array(yy, float)
    if x.shape != y.shape or not (np.all(np.diff(x) > 0) and np.all(y >= 0) and y[1:].size):
        raise ValueError
    if nested and abs(np.diff(y)).max() > _FINE_TABLE * y.max():
        x, y = np.repeat(x, 2)[1:-1], np.repeat((y[1:] + y[:-1]) / 2, 2)
    return Tabulated(float(x[0]), float(x[-1]), tuple(x.tolist()), tuple(y.tolist()))


def has_steps(shape: Distribution) -> bool:
    """Whether this prior is not the one that bilby's log_prior column follows."""
    return isinstance(shape, Tabulated) and len(set(shape.points)) < len(shape.points)


def _power_law(alpha: float, minimum: float, maximum: float, **_: Any) -> Distribution:
    if alpha == -1:
        return loguniform(minimum, maximum)
    if alpha < -1:
        return from_scipy("truncpareto", -alpha - 1, maximum / minimum, scale=minimum)
    return from_scipy("powerlaw", alpha + 1, scale=maximum).truncated(minimum, maximum)


def _cosine(centre: float, minimum: float, maximum: float) -> Distribution:
    return from_scipy("anglit", loc=centre, scale=2).truncated(minimum, maximum)


def _triangle(mode: float, minimum: float, maximum: float, **_: Any) -> Distribution:
    width = maximum - minimum
    return from_scipy("triang", (mode - minimum) / width, loc=minimum, scale=width)


_SHAPES: dict[str, Callable[..., Distribution]] = {
    "Uniform": lambda minimum, maximum, **_: uniform(minimum, maximum),
    "LogUniform": lambda minimum, maximum, **_: loguniform(minimum, maximum),
    "PowerLaw": _power_law,
    "Gaussian": lambda mu, sigma, **_: normal(mu, sigma),
    "TruncatedGaussian": lambda mu, sigma, minimum, maximum, **_: normal(mu, sigma).truncated(
        minimum, maximum
    ),
    "HalfGaussian": lambda sigma, **_: normal(0, sigma).truncated(0, math.inf),
    "LogGaussian": lambda mu, sigma, **_: from_scipy("lognorm", sigma, scale=math.exp(mu)),
    "Exponential": lambda mu, **_: from_scipy("expon", scale=mu),
    "Cosine": lambda minimum=-math.pi / 2, maximum=math.pi / 2, **_: _cosine(0, minimum, maximum),
    "Sine": lambda minimum=0, maximum=math.pi, **_: _cosine(math.pi / 2, minimum, maximum),
    "StudentT": lambda df, mu=0, scale=1, **_: from_scipy("t", df, loc=mu, scale=scale),
    "Beta": lambda alpha, beta, minimum=0, maximum=1, **_: from_scipy(
        "beta", alpha, beta, loc=minimum, scale=maximum - minimum
    ),
    "Logistic": lambda mu, scale, **_: from_scipy("logistic", loc=mu, scale=scale),
    "Cauchy": lambda alpha, beta, **_: from_scipy("cauchy", loc=alpha, scale=beta),
    "Gamma": lambda k, theta=1, **_: from_scipy("gamma", k, scale=theta),
    "ChiSquared": lambda nu, **_: from_scipy("chi2", nu),
    "Triangular": _triangle,
    "Interped": _tabulated,
    "UniformInComponentsChirpMass": lambda minimum, maximum, **_: _power_law(1, minimum, maximum),
}


def entries_of(priors: Mapping[str, Any]) -> dict[str, Entry]:
    """Each parameter's prior, whether stored as an object or as a constructor's text."""
    entries = {}
    for name, prior in priors.get("content", priors).items():
        if isinstance(prior, Mapping) and "__name__" in prior:
            ours = str(prior.get("__module__", "bilby")).startswith("bilby")
            entries[name] = (prior["__name__"] if ours else "", prior.get("kwargs", {}))
        elif isinstance(prior, str) and not name.startswith("__"):
            entries[name] = _from_text(prior)
    return entries


def _from_text(text: str) -> Entry:
    with suppress(ValueError, SyntaxError):
        if isinstance(call := read(text), ast.Call) and not call.args:
            kind = ast.unparse(call.func).rpartition(".")[2]
            return kind, {str(key.arg): ast.literal_eval(key.value) for key in call.keywords}
    return "", {}


def prior_of(
    entries: Mapping[str, Entry],
    sampled: Collection[str],
    formulas: Mapping[str, Expression],
    *,
    nested: bool = False,
) -> Prior:
    """A class that is not listed here leaves its parameter without a known prior.

    `formulas` gives the constrained quantities in terms of the sampled parameters, where known.
    """
    marginals: dict[str, Distribution] = {}
    factors: dict[object, Factor] = {}
    for name, (kind, arguments) in entries.items():
        if kind == "Constraint" and name in formulas:
            limits = float(arguments["minimum"]), float(arguments["maximum"])
            factors[name] = Factor.cut(name, f"{limits[0]} < {formulas[name]} < {limits[1]}")
        elif kind.startswith(("Constraint", "Conditional", "Dirichlet", "EOSCheck")):
            factors[name] = Factor(name, None, None)
        elif joint := arguments.get("dist"):
            shapes, factor = _joint(joint.get("__name__", ""), joint.get("kwargs", {}))
            marginals |= shapes
            factors[factor.names] = factor
        elif name in sampled:
            kind = kind.replace("Normal", "Gaussian").replace("Lorentzian", "Cauchy")
            with suppress(KeyError, TypeError, ValueError, ArithmeticError):
                marginals[name] = _SHAPES[kind](**arguments, nested=nested)
    return Prior(marginals, tuple(factors.values()))


def _joint(kind: str, arguments: Mapping[str, Any]) -> tuple[dict[str, Distribution], Factor]:
    """A single multivariate Gaussian is its marginals times a factor for their correlation."""
    names = tuple(arguments.get("names", ()))
    if not kind.startswith("Multivariate") or arguments.get("nmodes") != 1:
        return {}, Factor("joint prior", names or None, None)
    means, covariance = np.array(arguments["mus"][0]), np.array(arguments["covs"][0])
    widths = np.sqrt(np.diag(covariance))
    bounds = arguments.get("bounds") or [(-math.inf, math.inf)] * len(names)
    bounds = [bounds[name] for name in names] if isinstance(bounds, Mapping) else bounds
    shapes = {
        name: normal(mean, width).truncated(*limits)
        for name, mean, width, limits in zip(names, means, widths, bounds, strict=True)
    }
    coupling = np.diag(widths**-2.0) - np.linalg.inv(covariance)
    offsets = [f"({quote(name)} - {mean})" for name, mean in zip(names, means, strict=True)]
    terms = (
        f"{coupling[i, j] / (1 + (i == j))} * {offsets[i]} * {offsets[j]}"
        for i, j in zip(*np.triu_indices(len(names)), strict=True)
    )
    return shapes, Factor.parse("joint prior", " + ".join(terms))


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
