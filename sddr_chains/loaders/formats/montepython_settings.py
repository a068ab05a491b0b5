"""MontePython's ``log.param``. It is Python, but is parsed here and never run."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.errors import Refusal
from ...expressions import Expression
from ...priors import Distribution, normal, uniform
from .. import theory
from ..files import read_text
from ..run import Parameter
from ..text import to_number

_ENTRY = re.compile(r"""(?m)^\s*data\.parameters\[\s*['"]([^'"]+)['"]\s*\]\s*=\s*[\[(]([^\]\n]*)""")
_ARGUMENT = re.compile(r"""['"](\w+)['"]\s*(?:\]\s*=|:)\s*('[^']*'|"[^"]*"|[^\s,}]+)""")
_SETTING = re.compile(r"(?m)^(\w+)\.(\w+)[ \t]*=[ \t]*(.*)")


@dataclass(frozen=True)
class Entry:
    """One ``data.parameters`` line, with its start and limits in physical units."""

    name: str
    start: float
    low: float
    high: float
    scale: float
    role: str  # It is "varying", "fixed", "derived" or "derived_lkl".
    flat: bool  # It is False if a Gaussian is appended, which only some forks apply.

    def parameter(self, column: int, label: str) -> Parameter:
        label = label if self.scale == 1 else ""  # MontePython's labels include the scale.
        if self.role == "varying":
            varying = Parameter(self.name, column, label, False, self.scale, self.low, self.high)
            doubt = (
                f"log.param declares a 'gaussian' prior on {self.name}, which MontePython itself "
                "ignores but some of its forks apply."
            )
            return varying if self.flat else replace(varying, why_no_prior=doubt)
        scale = self.scale if self.role == "derived" else 1.0
        return Parameter(self.name, column, label, True, scale)


@dataclass(frozen=True)
class Settings:
    """The parameters in file order, and every ``owner.key = value`` line."""

    entries: Mapping[str, Entry]
    values: Mapping[tuple[str, str], str]
    arguments: Mapping[str, str]  # These are passed straight to CLASS.

    @classmethod
    def read(cls, path: Path) -> "Settings":
        text = re.sub(r"#.*", "", read_text(path))
        text = re.sub(r",[ \t\r]*\n", ", ", text)  # A list may continue on the next line.
        entries = {name: _entry(name, fields, path) for name, fields in _ENTRY.findall(text)}
        if not entries:
            raise Refusal(f"{path} lists no data.parameters. Restore the one MontePython wrote.")
        values = {(owner, key): value.strip() for owner, key, value in _SETTING.findall(text)}
        passed = "\n".join(re.findall(r"cosmo_arguments(.*)", text))
        arguments = {key: value.strip("'\" ") for key, value in _ARGUMENT.findall(passed)}
        return cls(entries, values, arguments)

    def with_roles(self, *roles: str) -> list[Entry]:
        return [entry for role in roles for entry in self.entries.values() if entry.role == role]

    def fixed(self) -> dict[str, float]:
        numbers = {k: to_number(v) for k, v in self.arguments.items() if k not in self.entries}
        passed = {name: number for name, number in numbers.items() if number is not None}
        return passed | {entry.name: entry.start for entry in self.with_roles("fixed")}

    def experiments(self) -> tuple[str, ...]:
        return tuple(re.findall(r"\w+", self.values.get(("data", "experiments"), "")))

    def theory_conditions(self) -> tuple[str, ...]:
        """The likelihoods' requests are logged too, so ``output`` lists all that CLASS computed."""
        return theory.class_conditions(
            perturbations=bool(self.arguments.get("output")),
            use_ppf=self.arguments.get("use_ppf", "yes"),
        )

    def prior(self, entry: Entry) -> Distribution | None:
        """Flat between the limits, times any Gaussians that likelihoods add."""
        gaussians = []
        for owner in self.experiments():
            centre, sd = (
                to_number(self.values.get((owner, f"{entry.name}_prior_{key}"), ""))
                for key in ("center", "variance")  # The "variance" is a standard deviation.
            )
            used = self.values.get((owner, "use_nuisance"), repr(entry.name))
            if centre is not None and sd and entry.name in re.findall(r"\w+", used):
                gaussians.append((centre, sd**-2))
        if not entry.flat:
            return None
        if precision := sum(weight for _, weight in gaussians):
            mean = sum(centre * weight for centre, weight in gaussians) / precision
            return normal(mean, precision**-0.5).truncated(entry.low, entry.high)
        return uniform(entry.low, entry.high) if math.isfinite(entry.high - entry.low) else None


def _entry(name: str, text: str, path: Path) -> Entry:
    fields = [field.strip().strip("'\"") for field in text.rstrip(") \t\r").split(",")]
    try:
        start, step, scale = (_number(fields[index]) for index in (0, 3, 4))
        limits = (  # The integer -1 means no limit, but -1.0 is a limit.
            scale
            * (sign * math.inf if field.replace(" ", "") in ("None", "-1") else _number(field))
            for field, sign in zip(fields[1:3], (-1, 1), strict=True)
        )
        low, high = sorted(limits)
        role = fields[5] if fields[5].startswith("derived") else "varying" if step else "fixed"
    except (ValueError, IndexError, KeyError):
        raise Refusal(
            f"The line for {name} in {path} is not [start, min, max, step, scale, role] "
            "in plain numbers. Write its values out."
        ) from None
    return Entry(name, start * scale, low, high, scale, role, "gaussian" not in fields[6:])


def _number(text: str) -> float:
    number = to_number(text)
    return float(Expression.parse(text).evaluate({})) if number is None else number
