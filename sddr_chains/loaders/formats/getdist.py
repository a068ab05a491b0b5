"""GetDist's text layout, which CosmoMC writes, and its `MCSamples` objects."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import Refusal
from ..base import NAMES_OPTION, SIDECAR, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root, decode, first_bytes, plain_name
from ..parameters import with_names, with_paramnames, with_ranges, with_ranges_file
from ..row_order import as_ordered, check_not_grid, without_bookkeeping
from ..run import RowKind, Run
from ..tables import open_weighted, sample_rows
from ..temperature import tempered
from ..text import to_number
from . import cosmomc, plain
from .arrays import run_from_arrays

_SIDECARS = (".paramnames", ".ranges", ".properties.ini", ".inputparams")
_KINDS: dict[str, RowKind] = {"nested": "nested", "uncorrelated": "independent"}


def _claims(root: Root) -> list[Path]:
    chains = [path for family in root.chain_families() for path in family]
    has_sidecar = root.file(".paramnames", ".ranges", ".inputparams")
    return chains if has_sidecar or (chains and _has_layout(chains[0])) else []


def _has_layout(path: Path) -> bool:
    """Whether a file has no header, and begins with multiplicities or with dead points."""
    lines = [line.split() for line in decode(first_bytes(path)).splitlines()[:-1] if line.strip()]
    rows = np.array([[to_number(cell) for cell in [*line, "", ""][:3]] for line in lines], float)
    if len(rows) < 5 or np.isnan(rows).any():
        return False
    weights, logs, _ = rows.T
    counts = np.all((weights >= 1) & (weights % 1 == 0)) and np.any(np.diff(weights) <= 0)
    return bool(counts or (np.all((weights >= 0) & (weights <= 1)) and np.all(np.diff(logs) <= 0)))


def _read_files(root: Root, options: Options) -> Run:
    paths = root.choose(root.chain_families())
    run = _read_chains(paths, root, options)
    if run.kind == "nested" and len(run.tables) > 1:  # Each file is a run with its own weights.
        return _read_chains(root.choose([[path] for path in paths]), root, options)
    return run


def _read_chains(paths: list[Path], root: Root, options: Options) -> Run:
    run, tables = open_weighted(paths, root)
    width = tables[0].width
    names, ranges, properties, inputs = map(root.file, _SIDECARS)
    if names is None and len(tables) == 1 and len(options.names or ()) == width:
        return plain.read(root.at(plain_name(tables[0].path)), options)
    if names is None and options.names is None:
        raise Refusal(
            f"{root}.paramnames is missing, and names this run's columns. Restore it, or name the "
            f"{width - 2} that follow the weight and log-posterior with {NAMES_OPTION}."
        )
    run = replace(run, format="GetDist text", log_posterior={1: -1.0})
    run = with_paramnames(run, names) if names else with_names(run, options.names)
    run = with_ranges_file(run, ranges).with_files(properties, inputs)
    settings: dict[str, Any] = cosmomc.read_ini(properties) if properties else {}
    if inputs:
        run = cosmomc.with_inputs(run, inputs)
        settings = {"temperature": run.temperature} | settings
    return _with_properties(run, settings, options)


def _with_properties(run: Run, properties: Mapping[str, Any], options: Options) -> Run:
    """Apply GetDist's record of the sampler, the burn-in and the temperature."""
    run = replace(
        run,
        kind=_KINDS.get(str(properties.get("sampler")).lower(), "series"),
        burn_in_removed=str(properties.get("burn_removed")).upper().startswith("T"),
    )
    if run.log_posterior and np.ptp(sample_rows(run.tables[0], list(run.log_posterior))) == 0:
        run = replace(run, log_posterior=None)  # GetDist fills unknown values with a constant.
    check_not_grid(run)
    if run.kind != "independent":
        run = as_ordered(run, weights_stated=bool(options.weights)) or run
    if run.kind != "series":  # The column may hold -ln L or -2 ln L, with or without the prior.
        is_known = properties.get("sampler") == "uncorrelated"
        return run if is_known else replace(run, log_posterior=None)
    run = without_bookkeeping(run)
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
        kind="series",
    )
    run = replace(run, format="GetDist MCSamples", source=samples.getName() or "MCSamples")
    bounds = samples.ranges
    periodic = getattr(bounds, "periodic", ())
    ranges = {
        name: (bounds.lower.get(name, -np.inf), bounds.upper.get(name, np.inf), name in periodic)
        for name in bounds.lower | bounds.upper
    }
    properties = {"sampler": samples.sampler} | getattr(samples.properties, "params", {})
    return _with_properties(with_ranges(run, ranges), properties, options)


FILES = FileFormat(
    "CosmoMC or GetDist: ROOT.paramnames with ROOT_N.txt or ROOT.txt",
    (r"[._]\d+\.txt", r"\.txt", r"\.properties\.ini", SIDECAR, rf"_\d+{SIDECAR}"),
    _claims,
    _read_files,
)
OBJECTS = ObjectFormat(
    "GetDist MCSamples", lambda source: is_instance(source, "getdist", "MCSamples"), _read_samples
)
