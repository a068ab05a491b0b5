"""The settings and priors that CosmoSIS writes above its samples."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...priors import Distribution, from_scipy, loguniform, normal, uniform
from .. import theory
from ..text import to_number

Ini = dict[str, dict[str, str]]


def metadata(lines: Iterable[str]) -> dict[str, str]:
    """The ``#key=value`` lines. The last of each key counts."""
    matches = (re.match(r"#\s?(\w+)=([^#]*)", line) for line in lines)
    return {match[1]: match[2].strip() for match in matches if match}


@dataclass(frozen=True)
class Settings:
    """The embedded ini files; None where one was not written."""

    params: Ini | None
    values: Ini | None
    priors: Ini | None

    @classmethod
    def parse(cls, header: Sequence[str]) -> "Settings":
        lines = [line.lstrip("#").strip() for line in header]
        return cls(*(_embedded(lines, name) for name in ("PARAMS", "VALUES", "PRIORS")))

    def option(self, section: str, key: str) -> str:
        return _entry(self.params, f"{section}--{key}")

    def limits(self, name: str) -> tuple[float, float] | None:
        numbers = [to_number(word) for word in _entry(self.values, name).split()]
        match numbers:
            case [float(low), float(high)] | [float(low), float(), float(high)] if low < high:
                return low, high
        return None

    def fixed(self) -> dict[str, float]:
        sections = (self.values or {}).items()
        names = (f"{section}--{key}" for section, keys in sections for key in keys)
        numbers = {name: to_number(_entry(self.values, name)) for name in names}
        return {name: number for name, number in numbers.items() if number is not None}

    def prior(self, name: str) -> Distribution | None:
        """Truncated to the values' range. None for a tabulated or unrecorded one."""
        limits = self.limits(name)
        all_flat = self.params is not None and not self.option("pipeline", "priors")
        if limits is None or (self.priors is None and not all_flat):
            return None
        kind, *words = _entry(self.priors, name).lower().split() or ["none"]
        with suppress(KeyError, TypeError, ValueError):
            numbers = limits if kind == "none" else map(float, words)
            return _SHAPES[kind[:3]](*numbers).truncated(*limits)
        return None

    def likelihoods(self) -> tuple[str, ...]:
        """The pipeline's modules whose files are likelihoods, to judge by their paths."""
        modules = self.option("pipeline", "modules").split()
        return tuple(module for module in modules if "like" in self.option(module, "file").lower())

    def theory_conditions(self) -> list[str]:
        conditions: list[str] = []
        for module in self.option("pipeline", "modules").lower().split():
            file = PurePosixPath(self.option(module, "file")).name
            if file in ("w0wa_sum_prior.py", "camb_interface.py"):
                conditions += theory.EARLY_MATTER
            uses_ppf = self.option(module, "use_ppf_w").lower().startswith(("t", "y", "1"))
            if file == "camb_interface.py" and not uses_ppf:
                conditions += theory.CAMB_FLUID
            if file == "class_interface.py":
                spectra = (self.option(module, key) for key in ("cmb", "lensing", "mpk"))
                conditions += theory.class_conditions(
                    perturbations=any(wanted[:1] not in [*"FfNn0"] for wanted in spectra),
                    use_ppf=self.option(module, "class_use_ppf"),
                )
        return conditions


_SHAPES: dict[str, Callable[..., Distribution]] = {
    "non": uniform,
    "uni": uniform,
    "gau": normal,
    "nor": normal,
    "exp": lambda scale: from_scipy("expon", scale=scale),
    "one": lambda low, high: loguniform(max(low, 5e-324), high),
}


def _embedded(lines: list[str], name: str) -> Ini | None:
    first, last = f"START_OF_{name}_INI", f"END_OF_{name}_INI"
    if first not in lines or last not in lines:
        return None
    ini: Ini = {}
    section: dict[str, str] = {}
    for line in lines[lines.index(first) + 1 : lines.index(last)]:
        if title := re.fullmatch(r"\[(.+)\]", line):
            section = ini.setdefault(title[1].strip().lower(), {})
        elif entry := re.match(r"([^=:;#]+)[=:]([^;#]*)", line):
            section[entry[1].strip().lower()] = entry[2].strip()
    return ini


def _entry(ini: Ini | None, name: str) -> str:
    """The value of ``section--key``, with ``%(name)s`` filled in; empty if there is none."""
    section, _, key = name.lower().partition("--")
    entries = (ini or {}).get("default", {}) | (ini or {}).get(section, {})
    return re.sub(r"%\((\w+)\)s", lambda m: entries.get(m[1].lower(), m[0]), entries.get(key, ""))
