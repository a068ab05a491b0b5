"""What was understood of a run, as plain data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..priors import Prior
from ..run import Parameter
from ..types import Array
from ..weighted import spread
from .convergence import r_minus_one
from .rows import Rows
from .store import sound


def summarise(rows: Rows, prior: Prior, notes: Sequence[str]) -> dict[str, Any]:
    """Format, files, rows, parameters and convergence. None stands for what is not known."""
    run = rows.run
    sampled = rows.at([p.name for p in run.parameters if not p.derived], np.arange(len(rows)))
    parameters = [_describe(p, rows, prior, sampled.get(p.name)) for p in run.parameters]

    def known(key: str) -> list[float]:
        return [entry[key] for entry in parameters if entry[key] is not None]

    return {
        "format": run.format,
        "source": run.source,
        "files": list(run.files),
        "kind": run.kind,
        "walkers": run.walkers,
        "rows": sum(len(table) for table in run.tables),
        "rows_kept": len(rows),
        "chains": [{"name": s.name, "burn_in": s.removed, "kept": s.kept} for s in rows.segments],
        "parameters": parameters,
        "joint_priors": [str(factor) for factor in prior.factors],
        "theory_cuts": [cut.text for cut in run.theory_cuts],
        "log_posterior": rows.level is not None,
        "ln_evidence": run.ln_evidence and [_finite(value) for value in run.ln_evidence],
        "r_minus_1": max(known("r_minus_1"), default=None),
        "n_eff": min(known("n_eff"), default=None),
        "notes": list(notes),
    }


def _describe(parameter: Parameter, rows: Rows, prior: Prior, x: Array | None) -> dict[str, Any]:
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
    if x is not None and sound(x).all():
        entry["mean"] = float(rows.weights @ x)
        entry["sd"] = float(spread(x, rows.weights))
        entry["n_eff"] = rows.bootstrap.n_eff(x)
        if rows.markov and len(x) > 1:
            entry["r_minus_1"] = _finite(r_minus_one(rows, x))
    return entry


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
