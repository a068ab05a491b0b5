"""dynesty's samplers and results, and the arrays exported from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import Refusal
from ..base import ObjectFormat, Options, is_instance
from ..nested import evidence
from ..run import Run
from .arrays import nested_from_arrays


def is_result(source: Any) -> bool:
    if isinstance(source, Mapping):
        return all(key in source for key in ("samples", "logwt", "logl"))
    return is_instance(source, "dynesty", "Results", "Sampler", "DynamicSampler")


def read(source: Any, options: Options) -> Run:
    if not isinstance(source, Mapping):
        if not getattr(source, "saved_run", {"logl": [0]})["logl"]:
            raise Refusal("The dynesty sampler holds no samples. Run it first.")
        source = getattr(source, "results", source).asdict()
    run = nested_from_arrays(
        source["samples"],
        None,
        source["logl"],
        log_weights=source["logwt"],
        birth=_births(source) if "samples_id" in source else None,
        sampler="dynesty",
    )
    last = (np.ravel(source.get(key, np.nan))[-1] for key in ("logz", "logzerr"))
    return replace(run, ln_evidence=evidence(*last))


def _births(result: Mapping[str, Any]) -> Array:
    """Each point is born where the last one of its thread died, or where its batch began."""
    death, threads = np.asarray(result["logl"]), np.asarray(result["samples_id"])
    birth = np.full(len(death), -np.inf)
    for key in ("batch_logl_bounds", "batch_bounds"):
        if key in result and "samples_batch" in result:
            birth = np.asarray(result[key], float)[result["samples_batch"], 0]
    order = np.lexsort((death, threads))
    follows = threads[order[1:]] == threads[order[:-1]]
    birth[order[1:][follows]] = death[order[:-1][follows]]
    return birth


OBJECTS = ObjectFormat("a dynesty sampler or its results", is_result, read)
