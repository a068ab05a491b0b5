"""What was understood of a run, as plain data and as it is shown."""

import math
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from ..common.arrays import Array, is_usable, std
from ..common.markup import Cells, Fields, html_fields, html_table, text_fields, text_table
from ..loaders.run import Parameter
from ..priors import Prior
from .convergence import r_minus_one
from .prior_check import SettledPrior
from .samples import Samples


def summarise(samples: Samples, settled: SettledPrior, notes: Sequence[str]) -> dict[str, Any]:
    """Format, files, rows, parameters and convergence. None stands for what is not known."""
    run, prior, own = samples.run, settled.prior, samples.run.ln_evidence
    sampled = samples.unchecked(samples.sampled)
    parameters = [_describe(p, samples, prior, sampled.get(p.name)) for p in run.parameters]

    def known(key: str) -> list[float]:
        return [entry[key] for entry in parameters if entry[key] is not None]

    return {
        "format": run.format,
        "source": run.source,
        "files": list(run.files),
        "kind": run.kind,
        "walkers": run.walkers,
        "rows": sum(len(table) for table in run.tables),
        "rows_kept": len(samples),
        "chains": [
            {"name": s.name, "burn_in": s.removed, "kept": s.kept} for s in samples.segments
        ],
        "parameters": parameters,
        "joint_priors": [str(factor) for factor in prior.factors],
        "theory_cuts": [cut.text for cut in settled.theory_cuts],
        "log_posterior": bool(run.log_posterior or run.log_likelihood),
        "ln_evidence": own and [own.value, _finite(own.error)],
        "r_minus_1": max(known("r_minus_1"), default=None),
        "n_eff": min(known("n_eff"), default=None),
        "notes": list(notes),
    }


def _describe(
    parameter: Parameter, samples: Samples, prior: Prior, x: Array | None
) -> dict[str, Any]:
    marginal = prior.marginals.get(parameter.name)
    entry: dict[str, Any] = {
        "name": parameter.name,
        "label": parameter.label,
        "derived": parameter.derived,
        "periodic": parameter.periodic,
        "prior": None if marginal is None else str(marginal),
        "limits": [_finite(parameter.low), _finite(parameter.high)],
        **dict.fromkeys(["mean", "sd", "n_eff", "r_minus_1"]),
    }
    if x is not None and is_usable(x).all():
        entry["mean"] = float(samples.weights @ x)
        entry["sd"] = float(std(x, samples.weights))
        entry["n_eff"] = samples.bootstrap.n_eff(x)
        if samples.is_markov and len(x) > 1:
            entry["r_minus_1"] = _finite(r_minus_one(samples, x))
    return entry


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def as_text(info: Mapping[str, Any]) -> str:
    """`Chain.info()` as `sddr info` prints it."""
    lines = map(str.rstrip, text_table(_parameter_cells(info)))
    return text_fields(_chain_fields(info)) + "\n\n" + "\n".join(lines)


def as_html(info: Mapping[str, Any]) -> str:
    """`Chain.info()` for a notebook. A long list of parameters starts folded."""
    cells = _parameter_cells(info)
    return (
        f"{html_fields(_chain_fields(info))}<details{' open' * (len(cells) <= 12)}>"
        f"<summary>{len(cells) - 1} sampled parameters</summary>{html_table(cells)}</details>"
    )


def _chain_fields(info: Mapping[str, Any]) -> Fields:
    chains = info["chains"]
    walkers = f", {info['walkers']} walkers" * (info["walkers"] > 1)
    rows = [f"{info['rows_kept']} kept of {info['rows']}, in {len(chains)} chain(s){walkers}"]
    if info["kind"] in ("series", "ensemble"):
        rows.append("burn-in removed: " + ", ".join(str(chain["burn_in"]) for chain in chains))
    mixing = {"effective samples {:.0f}": info["n_eff"], "R-1 = {:.2g}": info["r_minus_1"]}
    mixed = ", ".join(form.format(value) for form, value in mixing.items() if value is not None)
    evidence = " ± ".join(f"{x:.3f}" for x in info["ln_evidence"] or () if x is not None)
    derived = ", ".join(entry["name"] for entry in info["parameters"] if entry["derived"])
    report = {
        "Format": [f"{info['format']} ({info['kind']})"],
        "Files": [", ".join(PurePath(file).name for file in info["files"]) or info["source"]],
        "Rows": rows,
        "Convergence": [mixed and f"{mixed} (worst parameter)"],
        "Log-posterior": ["stored" if info["log_posterior"] else "not stored"],
        "ln Z": [evidence],
        "Joint priors": info["joint_priors"],
        "Theory cuts": info["theory_cuts"],
        "Derived": [derived],
        "Notes": info["notes"],
    }
    return [(heading, list(filter(None, lines))) for heading, lines in report.items()]


def _parameter_cells(info: Mapping[str, Any]) -> Cells:
    def optional(value: float | None, form: str, missing: str = "") -> str:
        return missing if value is None else format(value, form)

    cells = [["Sampled", "Prior", "Posterior", "n_eff", "R-1"]]
    for entry in (entry for entry in info["parameters"] if not entry["derived"]):
        low, high = entry["limits"]
        limits = f", within [{optional(low, 'g', '-inf')}, {optional(high, 'g', 'inf')}]"
        prior = entry["prior"] or "unknown" + limits * ((low, high) != (None, None))
        cells.append(
            [
                entry["name"],
                prior + ", periodic" * entry["periodic"],
                "" if entry["mean"] is None else f"{entry['mean']:.5g} ± {entry['sd']:.2g}",
                optional(entry["n_eff"], ".0f"),
                optional(entry["r_minus_1"], "z.3f"),
            ]
        )
    return cells
