"""nautilus: its sampler, or the three arrays of its ``posterior()``."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ...common.errors import Refusal
from ...priors import Prior, as_distribution
from ..base import WHOLE_NAME, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root
from ..hdf5 import holding
from ..nested import evidence
from ..parameters import with_prior
from ..run import Run
from .arrays import nested_from_arrays

EXPORTED = ("points", "log_w", "log_l")


def _is_posterior(source: Any) -> bool:
    if isinstance(source, Mapping):
        return all(key in source for key in EXPORTED)
    if isinstance(source, tuple) and len(source) in (3, 4):
        vectors = all(isinstance(each, np.ndarray) and each.ndim == 1 for each in source[1:3])
        return vectors and abs(np.logaddexp.reduce(source[1])) < 1e-6  # The weights sum to 1.
    return is_instance(source, "nautilus", "Sampler")


def read_exported(source: Any, options: Options) -> Run:
    keys = EXPORTED if isinstance(source, Mapping) else range(3)
    points, log_w, log_l = (source[key] for key in keys)
    if len(points) and not isinstance(points, Mapping) and isinstance(points[0], Mapping):
        points = {name: [point[name] for point in points] for name in points[0]}
    names = None
    if isinstance(points, Mapping):
        varying = {name: values for name, values in points.items() if np.ptp(values)}
        names, points = list(varying), np.column_stack(list(varying.values()))
    run = nested_from_arrays(points, names, log_l, log_weights=log_w, sampler="nautilus")
    return replace(run, kind="independent")


def _read_object(source: Any, options: Options) -> Run:
    if isinstance(source, Mapping | tuple):
        return read_exported(source, options)
    if not source.n_like:
        raise Refusal("The nautilus sampler holds no samples. Run it first.")
    declared = not callable(source.prior)
    run = read_exported(source.posterior(return_as_dict=declared or None), options)
    run = replace(run, ln_evidence=evidence(source.log_z, source.n_eff**-0.5))
    if not declared:
        return run
    entries = dict(zip(source.prior.keys, source.prior.dists, strict=True))
    fixed = {name: float(entry) for name, entry in entries.items() if isinstance(entry, Real)}
    shapes = {name: as_distribution(e) for name, e in entries.items() if hasattr(e, "dist")}
    run = run.with_derived(p for p in run.parameters if isinstance(entries.get(p.name), str))
    return with_prior(replace(run, fixed=fixed), Prior(shapes))


def _refuse_checkpoint(root: Root, options: Options) -> Run:
    raise Refusal(
        f"{root} is a nautilus checkpoint, which holds unit-cube points only. Pass the sampler "
        "itself, or export its posterior(): np.savez(FILE, points=..., log_w=..., log_l=...)."
    )


FILES = FileFormat(
    "nautilus: an .npz file of points, log_w and log_l",
    WHOLE_NAME,
    lambda root: holding(root, "sampler", "bound_0") if root.chosen else [],
    _refuse_checkpoint,
)
OBJECTS = ObjectFormat("a nautilus sampler or its posterior()", _is_posterior, _read_object)
