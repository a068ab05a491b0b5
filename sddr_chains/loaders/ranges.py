"""GetDist's parameter ranges, which nested samplers' users write too."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..common.errors import Refusal
from .fields import to_number
from .files import read_text
from .run import Parameter, Run

Ranges = Mapping[str, tuple[float, float, bool]]
"""Lower limit, upper limit, and whether they join."""


def with_ranges_file(run: Run, path: Path | None) -> Run:
    if path is None:
        return with_ranges(run, {})
    return with_ranges(replace(run, files=(*run.files, str(path))), _read_ranges(path))


def _read_ranges(path: Path) -> Ranges:
    ranges = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := line.partition("#")[0].split():
            limits = [
                unbounded if word in ("N", "None") else to_number(word)
                for word, unbounded in zip(words[1:], (-math.inf, math.inf), strict=False)
            ]
            match limits:
                case [float(low), float(high)] if low <= high:
                    periodic = len(words) > 3 and words[3].upper() in ("PERIODIC", "T", "TRUE")
                    ranges[words[0].removesuffix("*")] = low, high, periodic
                case _:
                    raise Refusal(f"{path}, line {number} is not 'name lower upper'. Repair it.")
    return ranges


def with_ranges(run: Run, ranges: Ranges) -> Run:
    """Ranges give support, not shape, so they make no prior.

    A parameter boxed in on both sides was sampled, except for CosmoMC's H0.
    """

    def bounded(parameter: Parameter) -> Parameter:
        low, high, periodic = ranges.get(parameter.name, (-math.inf, math.inf, False))
        return replace(parameter, low=low, high=high, periodic=periodic)

    fixed = {name: low for name, (low, high, _) in ranges.items() if low == high}
    parameters = tuple(bounded(p) for p in run.parameters if p.name not in fixed)
    columns = {p.name: p.column for p in parameters}
    boxed = [name for name, (low, high, _) in ranges.items() if 0 < high - low < math.inf]
    return replace(
        run,
        parameters=parameters,
        fixed=fixed,
        dropped=tuple(name for name in boxed if name not in (*columns, "H0")),
        log_prior={columns["chi2_prior"]: -0.5} if "chi2_prior" in columns else None,
        log_prior_normalised=False,
    )
