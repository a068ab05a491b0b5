"""bilby's priors, from the JSON that its results hold. No class named in a file is imported."""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...priors import Distribution, Factor, Prior, from_scipy, loguniform, normal, uniform
from ...priors.syntax import quote, read

Entry = tuple[str, Mapping[str, Any]]
"""A prior's class name and arguments."""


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
    entries: Mapping[str, Entry], sampled: Collection[str], columns: Collection[str]
) -> Prior:
    """A class that is not listed here leaves its parameter without a known prior."""
    marginals: dict[str, Distribution] = {}
    factors: dict[object, Factor] = {}
    for name, (kind, arguments) in entries.items():
        if kind == "Constraint" and name in columns:
            limits = float(arguments["minimum"]), float(arguments["maximum"])
            factors[name] = Factor.cut(name, f"{limits[0]} < {quote(name)} < {limits[1]}")
        elif kind.startswith(("Constraint", "Conditional", "Dirichlet", "EOSCheck")):
            factors[name] = Factor(name, None, None)
        elif joint := arguments.get("dist"):
            shapes, factor = _joint(joint.get("__name__", ""), joint.get("kwargs", {}))
            marginals |= shapes
            factors[factor.names] = factor
        elif name in sampled:
            kind = kind.replace("Normal", "Gaussian").replace("Lorentzian", "Cauchy")
            with suppress(KeyError, TypeError, ValueError, ArithmeticError):
                marginals[name] = _SHAPES[kind](**arguments)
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
