"""The priors and settings in CosmoMC's ``.inputparams``."""

import re
from dataclasses import replace
from pathlib import Path

from ...common.errors import Refusal
from ...expressions.syntax import quote
from ...priors import Distribution, Factor, Prior, normal, uniform
from .. import theory
from ..files import read_text
from ..parameters import with_prior
from ..run import Parameter, Run
from ..text import to_number

_PRIORS_ON_DERIVED = ("H0_prior", "zre_prior")


def read_ini(path: Path) -> dict[str, str]:
    """``key = value`` lines. As in CosmoMC, the first value of a key counts."""
    lines = (line.partition("#")[0].partition("=") for line in read_text(path).splitlines())
    return {key.strip(): value.strip() for key, equals, value in reversed(list(lines)) if equals}


class _Inputs:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, read_ini(path)

    def tags(self, key: str) -> list[str]:
        """Every x in ``key[x]``, in the file's order."""
        matches = (re.fullmatch(rf"{key}\[(.+)\]", name) for name in reversed(self.values))
        return [match[1] for match in matches if match]

    def numbers(self, key: str, *counts: int) -> list[float]:
        """The key's numbers; none if it is absent or empty."""
        words = self.values.get(key, "").replace(",", " ").split()[: max(counts)]
        numbers = [number for word in words if (number := to_number(word)) is not None]
        if words and (len(numbers) != len(words) or len(numbers) not in counts):
            raise Refusal(
                f"{key} in {self.path} should be {' or '.join(map(str, counts))} numbers, "
                f"not {self.values[key]!r}. Restore the file that CosmoMC wrote."
            )
        return numbers


def with_inputs(run: Run, path: Path) -> Run:
    """The run with its declared priors, and the temperature of its rows."""
    inputs = _Inputs(path)
    marginals: dict[str, Distribution] = {}
    fixed = dict(run.fixed)
    for name in inputs.tags("param"):
        match inputs.numbers(f"param[{name}]", 1, 5):
            case [centre] | [centre, _, _, _, 0]:
                fixed[name] = centre
            case [_, low, high, _, _]:
                match inputs.numbers(f"prior[{name}]", 2):
                    case [mean, sd] if sd:
                        marginals[name] = normal(mean, abs(sd)).truncated(low, high)
                    case _:
                        marginals[name] = uniform(low, high)
    factors = tuple(factor.renamed(fixed) for factor in _factors(inputs))
    factors = tuple(factor for factor in factors if factor.names)
    on_derived = [key for key in _PRIORS_ON_DERIVED if any(inputs.numbers(key, 2)[1:])]
    for key in on_derived:
        run = run.noting(f"{key} is a Gaussian on a derived parameter, so counts as data.")
    importance = inputs.values.get("action") == "1"
    (temperature,) = inputs.numbers("redo_temp" if importance else "temperature", 1) or [1.0]
    run = replace(
        run,
        format="CosmoMC",
        parameters=tuple(_derived(p, inputs) if marginals else p for p in run.parameters),
        log_prior=None if on_derived else run.log_prior,
        priors_peak_at_one=True,
        dropped=(),
        fixed=fixed,
        temperature=temperature,
    )
    run = with_prior(run, Prior(marginals, factors))
    return theory.with_theory_cuts(run, theory.EARLY_MATTER, "w", "wa")


def _factors(inputs: _Inputs) -> list[Factor]:
    """Gaussians on linear combinations."""
    factors = []
    for tag in inputs.tags("linear_combination"):
        names = inputs.values[f"linear_combination[{tag}]"].split()
        weights = inputs.numbers(f"linear_combination_weights[{tag}]", len(names))
        total = " + ".join(f"{x} * {quote(name)}" for x, name in zip(weights, names, strict=False))
        match inputs.numbers(f"prior[{tag}]", 2):
            case [mean, sd] if sd and total:
                factors.append(Factor.parse(tag, f"-0.5 * (({total} - {mean}) / {sd}) ** 2"))
    return factors


def _derived(parameter: Parameter, inputs: _Inputs) -> Parameter:
    """What a column is if no ``param[...]`` line says that it is sampled."""
    keys = {"H0": {"low": "H0_min", "high": "H0_max"}, "zrei": {"low": "use_min_zre"}}
    for side, key in keys.get(parameter.name, {}).items():
        for limit in inputs.numbers(key, 1):
            parameter = replace(parameter, **{side: limit})  # type: ignore[arg-type]
    return replace(parameter, derived=True)
