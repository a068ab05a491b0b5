"""bilby's results, as JSON, as HDF5 or in memory."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import Refusal
from ..base import WHOLE_NAME, FileFormat, ObjectFormat, Options, is_instance
from ..files import Root, expecting_layout, first_bytes, read_json
from ..hdf5 import holding, is_hdf5, open_hdf5, text_of
from ..nested import distinct_rows, evidence
from ..parameters import label, with_prior
from ..run import Run
from .arrays import nested_from_arrays, run_from_arrays
from .bilby_priors import constraint_formulas, entries_of, has_steps, prior_of

_KEYS = (
    "sampler",
    "search_parameter_keys",
    "posterior",
    "nested_samples",
    "sampler_kwargs",
    "log_evidence",
    "log_evidence_err",
    "log_noise_evidence",
    "use_ratio",
)
_REWEIGHTED = "reweighted_using_rejection_sampling"
_NOT_DENSITIES = ("", "DeltaFunction", "Constraint", "EOSCheck")
_MARKOV = ("mcee", "mcmc", "zeus", "kombine", "pymc", "pyro")
_LOGS = ("log_likelihood", "log_prior")


def _claims(root: Root) -> list[Path]:
    path = root.file("")
    if path and root.prefix.endswith(".json"):
        return [path] if b'"log_evidence"' in first_bytes(path) else []
    return holding(root, "search_parameter_keys")


def _read_file(root: Root, options: Options) -> Run:
    path = root.listing[root.prefix]
    if is_hdf5(path):
        with open_hdf5(path) as file:
            result = {key: _from_hdf5(file[key]) for key in (*_KEYS, "priors") if key in file}
            result["meta_data"] = [_REWEIGHTED] if f"meta_data/{_REWEIGHTED}" in file else []
        priors = result.get("priors")
        result["priors"] = _parse(priors) if isinstance(priors, str) else priors
    else:
        result = read_json(path, object_hook=_unwrapped)
    with expecting_layout(path):
        return _describe(result, str(path)).with_files(path)


def _parse(text: str) -> Any:
    try:
        return json.loads(text, object_hook=_unwrapped)
    except ValueError:
        return None


def _unwrapped(item: dict[str, Any]) -> Any:
    return item.get("content") if "__array__" in item or "__dataframe__" in item else item


def _from_hdf5(item: Any) -> Any:
    if hasattr(item, "keys"):
        return {key: _from_hdf5(item[key]) for key in item}
    value = item[()]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OS":
        return [text_of(each) for each in value.ravel()]
    if isinstance(value, bytes):
        return None if value == b"__none__" else text_of(value)
    return value


def _read_object(source: Any, options: Options) -> Run:
    result = {key: vars(source).get(key, vars(source).get(f"_{key}")) for key in _KEYS}
    result["meta_data"] = source.meta_data
    priors = vars(source).get("_priors") or {}
    result["priors"] = {
        name: _parse(prior.to_json()) for name, prior in priors.items() if hasattr(prior, "to_json")
    }
    return _describe(result, "bilby result")


def _describe(result: Mapping[str, Any], source: str) -> Run:
    posterior = _numeric(result.get("posterior"))
    sampled = [name for name in result.get("search_parameter_keys") or () if name in posterior]
    if not sampled:
        raise Refusal(f"{source} holds no posterior samples. Let the bilby run finish.")
    logs = {name: posterior.pop(name) for name in _LOGS if name in posterior}
    logs = {name: column for name, column in logs.items() if np.isfinite(column).any()}
    if reweighted := _REWEIGHTED in (result.get("meta_data") or ()):
        posterior.pop("weights", None)  # Reweighting the nested samples leaves this behind.
    fixed = {
        name: float(column[0])
        for name, column in posterior.items()
        if name not in sampled and np.all(column == column[0])
    }
    columns = {name: column for name, column in posterior.items() if name not in fixed}
    entries = entries_of(result["priors"] if isinstance(result.get("priors"), Mapping) else {})
    nested = {} if reweighted else _numeric(result.get("nested_samples"))
    notes = []
    # After the run, bilby draws any parameters that the likelihood was marginalised over.
    with_a_prior = (name for name in columns if entries.get(name, ("",))[0] not in _NOT_DENSITIES)
    if restored := [name for name in with_a_prior if name not in sampled]:
        logs, sampled = {}, [*sampled, *restored]
        notes.append(f"The likelihood was marginalised over {', '.join(restored)}, so is not used.")
    formulas = constraint_formulas(entries, {n: columns[n] for n in sampled}, columns, nested)
    notes += [f"The constrained {name} is {formula}." for name, formula in formulas.items()]
    sampler = str(result.get("sampler")).lower()
    markov = any(mark in sampler for mark in _MARKOV)
    prior = prior_of(entries, sampled, formulas, nested=not markov)
    if any(map(has_steps, prior.marginals.values())):
        logs.pop("log_prior", None)
    # The nested samples lack the derived columns, and the log_prior that stands in for a prior.
    known = set(columns) == set(prior.marginals) and all(f.log_density for f in prior.factors)
    if known and _is_drawn_from(logs, nested, sampled):
        points = np.column_stack([nested[name] for name in sampled])
        run = nested_from_arrays(
            points, sampled, nested["log_likelihood"], weights=nested["weights"], sampler="bilby"
        )
    else:
        walkers = int((result.get("sampler_kwargs") or {}).get("nwalkers") or 1)
        # Rejection sampling takes rows out of an ensemble, which leaves no whole steps.
        run = _from_posterior(
            columns, logs, sampler if markov else None, 0 if reweighted else walkers
        )
    arguments = {name: entries.get(name, ("", {}))[1] for name in columns}
    parameters = tuple(
        replace(
            p,
            derived=p.name not in sampled,
            label=label(arguments[p.name].get("latex_label")),
            periodic=arguments[p.name].get("boundary") == "periodic",
            expression=formulas.get(p.name),
        )
        for p in run.parameters
    )
    is_ratio = result.get("use_ratio") and result.get("log_noise_evidence") is not None
    run = replace(
        run,
        format=f"bilby {result.get('sampler') or ''}".strip(),
        source=source,
        parameters=parameters,
        fixed=fixed,
        dropped=tuple(name for name in result["search_parameter_keys"] if name not in sampled),
        ln_evidence=evidence(result.get("log_evidence"), result.get("log_evidence_err")),
        log_likelihood_offset=float(result["log_noise_evidence"]) if is_ratio else 0.0,
        temperature=1.0,
    )
    return with_prior(run, prior).noting(*notes)


def _numeric(frame: Any) -> dict[str, Array]:
    columns = {name: np.asarray(frame[name]) for name in frame} if hasattr(frame, "keys") else {}
    real = {name: c for name, c in columns.items() if c.dtype.kind in "fiu" and c.ndim == 1}
    return {str(name): column.astype(float) for name, column in real.items() if len(column)}


def _is_drawn_from(
    logs: Mapping[str, Array], nested: Mapping[str, Array], sampled: list[str]
) -> bool:
    """Whether the posterior is still a fair draw of the nested samples, which say more."""
    if "log_likelihood" not in logs or not {*sampled, "weights", "log_likelihood"} <= set(nested):
        return False
    drawn, kept = logs["log_likelihood"], nested["weights"] > 0
    mean = np.average(nested["log_likelihood"][kept], weights=nested["weights"][kept])
    fair = abs(drawn.mean() - mean) < 4 * drawn.std() / np.sqrt(len(drawn))
    return bool(fair and np.isin(drawn, nested["log_likelihood"]).all())


def _from_posterior(
    columns: Mapping[str, Array], logs: Mapping[str, Array], sampler: str | None, walkers: int
) -> Run:
    """The rows of this Markov-chain sampler or, if it is None, resampled ones."""
    values = np.column_stack([*columns.values(), *logs.values()])
    names = [*columns, *logs]
    if sampler is None:
        rows, counts = distinct_rows(values)
        run = run_from_arrays(values[rows], names=names, weights=counts, kind="independent")
    elif sampler in ("emcee", "zeus") and walkers and len(values) % walkers == 0:
        steps = values.reshape(-1, walkers, len(names))
        if sampler == "emcee":
            steps = _by_step(values, steps, len(columns))
        run = run_from_arrays(steps, names=names, kind="ensemble")
    else:
        run = run_from_arrays(values, names=names, kind="series")
    at = {p.name: {p.column: 1.0} for p in run.parameters[len(columns) :]}
    return replace(
        run,
        parameters=run.parameters[: len(columns)],
        log_likelihood=at.get("log_likelihood"),
        log_posterior=at["log_likelihood"] | at["log_prior"] if len(at) == 2 else None,
    )


def _by_step(values: Array, as_stored: Array, width: int) -> Array:
    """bilby lists emcee's positions walker by walker, but may list their logs step by step."""
    steps = values.reshape(as_stored.shape[1], -1, values.shape[1]).swapaxes(0, 1).copy()
    rejected = steps[1:, :, 0] == steps[:-1, :, 0]
    if not np.array_equal(steps[1:][rejected], steps[:-1][rejected], equal_nan=True):
        steps[..., width:] = as_stored[..., width:]
    return steps


FILES = FileFormat("bilby: a result in JSON or HDF5", WHOLE_NAME, _claims, _read_file)
OBJECTS = ObjectFormat(
    "a bilby Result", lambda source: is_instance(source, "bilby", "Result"), _read_object
)
