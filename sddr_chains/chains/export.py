"""Handing kept rows back to GetDist."""

import math
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from getdist import MCSamples

from ..common.arrays import Array
from ..common.names import short_name, usual_label
from ..priors import Prior
from .samples import Samples


def to_mcsamples(samples: Samples, prior: Prior, log_posterior: Array | None) -> MCSamples:
    """The rows as `MCSamples`, chains kept apart. Columns that hold a NaN are left out."""
    columns = samples.unchecked(samples.names)
    parameters = [p for p in samples.run.parameters if np.isfinite(columns[p.name]).all()]
    ranges = {}
    for parameter in parameters:
        limits = prior.marginals.get(parameter.name, parameter)
        ends: list[Any] = [x if math.isfinite(x) else None for x in (limits.low, limits.high)]
        ranges[parameter.name] = [*ends, True] if parameter.periodic else ends

    def by_chain(values: Array) -> Any:
        chains = [values[segment.slice].copy() for segment in samples.segments]
        return chains if len(chains) > 1 else chains[0]

    with redirect_stdout(None):  # GetDist reports on burn-in there.
        return MCSamples(
            samples=by_chain(np.column_stack([columns[p.name] for p in parameters])),
            weights=by_chain(samples.multiplicities * samples.importance_weights),
            loglikes=None if log_posterior is None else by_chain(-log_posterior),
            names=[p.name + "*" * p.derived for p in parameters],
            labels=[p.label or usual_label(p.name) or _upright(p.name) for p in parameters],
            ranges=ranges,
            sampler="mcmc" if samples.is_markov else "nested",
            ignore_rows=0,
        )


def _upright(name: str) -> str:
    return r"\mathrm{" + short_name(name).replace("_", r"\_") + "}"
