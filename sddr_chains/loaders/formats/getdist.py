"""GetDist's text layout, which CosmoMC writes, and its `MCSamples` objects."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Refusal
from ...run import Kind, Parameter, Run
from ..base import SIDECAR, FileFormat, ObjectFormat, Options, is_instance
from ..fields import to_number
from ..files import Root, listed, read_text
from ..naming import read_paramnames, with_names
from ..tables import open_chains, spread
from ..temperature import tempered
from . import cosmomc
from .arrays import run_from_arrays

_KINDS: dict[str, Kind] = {"nested": "nested", "uncorrelated": "independent"}

Ranges = Mapping[str, tuple[float, float, bool]]
"""Lower limit, upper limit, and whether they join."""


def _claims(root: Root) -> bool:
    chains = root.matching(r"([._]\d+)?\.txt")
    own = [path for path in chains if not root.is_sibling(path)]
    return bool(own and root.file(".paramnames", ".ranges", ".inputparams"))


def read(root: Root, options: Options) -> Run:
    tables, notes = open_chains(root.chains(), root)
    names, ranges, properties, inputs = (
        root.file(ending)
        for ending in (".paramnames", ".ranges", ".properties.ini", ".inputparams")
    )
    if names is None and options.names is None:
        raise Refusal(
            f"{root}.paramnames is missing, and names this run's columns. Restore it, or name the "
            f"{tables[0].width - 2} parameters with --names a,b,c (Python: names=[...])."
        )
    run = Run(
        format="GetDist text",
        source=str(root),
        tables=tuple(tables),
        parameters=tuple(read_paramnames(names, tables[0].width - 2, start=2)),
        files=listed(*(table.path for table in tables), names, ranges, properties, inputs),
        weight=0,
        log_posterior={1: -1.0},
        notes=tuple(notes),
    )
    if names is None:
        run = with_names(run, options.names)
    run = _with_ranges(run, _read_ranges(ranges) if ranges else {})
    settings: dict[str, Any] = cosmomc.read_ini(properties) if properties else {}
    if inputs:
        run, temperature = cosmomc.with_inputs(run, inputs)
        settings = {"temperature": temperature} | settings
    return _with_properties(run, settings)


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


def _with_ranges(run: Run, ranges: Ranges) -> Run:
    """Ranges give support, not shape, so they make no prior."""

    def bounded(parameter: Parameter) -> Parameter:
        low, high, periodic = ranges.get(parameter.name, (-math.inf, math.inf, False))
        return replace(parameter, low=low, high=high, periodic=periodic)

    fixed = {name: low for name, (low, high, _) in ranges.items() if low == high}
    parameters = tuple(bounded(p) for p in run.parameters if p.name not in fixed)
    return replace(run, parameters=parameters, fixed=fixed)


def _with_properties(run: Run, properties: Mapping[str, Any]) -> Run:
    """Apply GetDist's record of the sampler, the burn-in and the temperature."""
    run = replace(
        run,
        kind=_KINDS.get(str(properties.get("sampler")).lower(), "series"),
        burn_in_removed=str(properties.get("burn_removed")).upper().startswith("T"),
    )
    if run.log_posterior is None or run.weight is None:
        return run
    (column,) = run.log_posterior
    weights, logs = spread(run.tables[0], [run.weight, column]).T
    if np.all(logs == logs[0]):  # GetDist fills the column with zeros when it has no values
        return replace(run, log_posterior=None)
    in_order = np.all(np.diff(logs[: 2 * len(logs) // 3]) <= 0) and np.any(weights % 1)
    if run.kind == "nested" or (in_order and len(logs) > 30):
        note = "Nested samples whose second column may be -ln L or -2 ln L: it is not used."
        return replace(run, kind="nested", log_posterior=None, notes=(*run.notes, note))
    return tempered(run, to_number(str(properties.get("temperature", 1))) or 1.0)


def _read_samples(samples: Any, options: Options) -> Run:
    if samples.samples is None:
        raise Refusal("These MCSamples hold no samples.")
    cuts = [] if samples.chain_offsets is None else samples.chain_offsets[1:-1]
    names = samples.getParamNames().names
    run = run_from_arrays(
        np.split(samples.samples, cuts),
        names=[p.name for p in names],
        weights=samples.weights,
        log_posterior=None if samples.loglikes is None else -samples.loglikes,
        labels=[p.label for p in names],
        derived=[p.name for p in names if p.isDerived],
    )
    run = replace(run, format="GetDist MCSamples", source=samples.getName() or "MCSamples")
    bounds = samples.ranges
    ranges = {
        name: (
            bounds.lower.get(name, -math.inf),
            bounds.upper.get(name, math.inf),
            name in getattr(bounds, "periodic", ()),
        )
        for name in {*bounds.lower, *bounds.upper}
    }
    properties = {"sampler": samples.sampler} | getattr(samples.properties, "params", {})
    return _with_properties(_with_ranges(run, ranges), properties)


FILES = FileFormat(
    "CosmoMC or GetDist: ROOT.paramnames with ROOT_N.txt or ROOT.txt",
    (r"\.txt", r"[._]\d+\.txt", r"\.properties\.ini", SIDECAR, rf"_\d+{SIDECAR}"),
    _claims,
    read,
)
OBJECTS = ObjectFormat(
    "GetDist MCSamples", lambda source: is_instance(source, "getdist", "MCSamples"), _read_samples
)
