"""Samples that are already arrays."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from ...common.arrays import Array
from ...common.errors import Refusal
from ..base import NAMES_OPTION, ObjectFormat, Options, is_instance
from ..columns import interpret, with_named_columns
from ..parameters import check_distinct, in_order, label, named, unnamed
from ..row_order import has_walkers_first
from ..run import ArrayTable, RowKind, Run
from ..tables import usable, with_columns


def run_from_arrays(
    samples: Any,
    *,
    names: Sequence[str] | None,
    weights: Any = None,
    log_posterior: Any = None,
    log_likelihood: Any = None,
    labels: Sequence[str] | Mapping[str, str] | None = None,
    derived: Iterable[str] | None = None,
    kind: RowKind | None = None,
) -> Run:
    """Describe samples held in memory. They are copied.

    Parameters
    ----------
    samples
        A (row, parameter) array, a list of them with one per chain, or a
        (step, walker, parameter) array, whose first two axes may be the other way round. A 1-D
        array is one parameter.
    names, labels
        One per parameter.
    weights, log_posterior, log_likelihood
        One value per row, arranged like `samples`.
    derived
        The names of parameters that are functions of the others.
    kind
        How rows depend on each other; by default, as the steps of a Markov chain, unless they
        are plainly nested samples or a flattened ensemble. Unless it is given, names such as
        ``weight`` mean what they do in a table.
    """
    if kind not in (None, *get_args(RowKind)):
        raise Refusal(f"kind={kind!r} is not one of {', '.join(get_args(RowKind))}.")
    if names is None and is_instance(samples, "pandas", "Series") and isinstance(samples.name, str):
        names = [samples.name]
    names = in_order(names)
    several = _is_list_of_chains(samples, names)
    chains = [_by_name(chain, names) for chain in (samples if several else [samples])]
    chains = [chain[:, None] if chain.ndim == 1 else chain for chain in chains]
    if any(chain.ndim not in (2, 3) or chain.shape[1:] != chains[0].shape[1:] for chain in chains):
        raise Refusal(
            f"The samples have shape {' and '.join(str(chain.shape) for chain in chains)}. Pass "
            "(row, parameter) or (step, walker, parameter) arrays with the same parameters."
        )
    width = chains[0].shape[-1]
    parameters = unnamed(width) if names is None else named(names)
    if isinstance(labels, Mapping):
        labels = [labels.get(p.name, "") for p in parameters]
    for what, given in (("names", parameters), ("labels", labels)):
        if given is not None and len(given) != width:
            raise Refusal(
                f"{len(given)} {what} were given for samples of shape {chains[0].shape}. The last "
                f"axis must run over parameters, with one name each in {NAMES_OPTION}."
            )
    derived = {*(derived if isinstance(derived, Set) else in_order(derived) or ())}
    if unknown := derived - {p.name for p in parameters}:
        raise Refusal(f"derived= lists {', '.join(sorted(unknown))}, which names= does not.")
    for i, text in enumerate(() if labels is None else labels):
        parameters[i] = replace(parameters[i], label=label(text))

    options = Options(weights=weights, log_posterior=log_posterior, log_likelihood=log_likelihood)
    extras = {
        what: _per_row(values, what, chains, several) for what, values in options.values.items()
    }
    column = {what: width + index for index, what in enumerate(extras)}
    blocks = [
        np.concatenate([chain, *(x.reshape(*chain.shape[:-1], 1) for x in more)], axis=-1)
        for chain, *more in zip(chains, *extras.values(), strict=True)
    ]
    turned = []
    if kind != "ensemble" and len(chains) == 1 and has_walkers_first(chains[0]):
        blocks = [block.swapaxes(0, 1) for block in blocks]
        turned = [f"The array of shape {chains[0].shape} is read as (walker, step, parameter)."]
    tables = [
        ArrayTable(f"chain {number}", block.reshape(-1, block.shape[-1]))
        for number, block in enumerate(blocks, 1)
    ]
    tables, notes = usable(tables, "The array")
    run = Run(
        format="arrays",
        source="arrays",
        tables=tuple(tables),
        parameters=tuple(parameters),
        kind="ensemble" if chains[0].ndim == 3 else kind or "series",
        walkers=blocks[0].shape[1] if chains[0].ndim == 3 else 1,
        weight=column.get("weights"),
        log_posterior={column["log_posterior"]: 1.0} if "log_posterior" in column else None,
        log_likelihood={column["log_likelihood"]: 1.0} if "log_likelihood" in column else None,
        notes=(*turned, *notes),
    ).with_derived(p for p in parameters if p.name in derived)
    check_distinct(run)
    return with_named_columns(run, options) if kind else interpret(run, options)


def nested_from_arrays(
    points: Any,
    names: Sequence[str] | None,
    log_likelihood: Any,
    *,
    sampler: str,
    weights: Any = None,
    log_weights: Any = None,
    birth: Any = None,
) -> Run:
    """A nested sampler's results, with either kind of weight."""
    run = run_from_arrays(points, names=names, weights=weights, kind="nested")
    width = len(run.parameters) + (weights is not None)
    given = {"log_likelihood": log_likelihood, "log_weight": log_weights, "birth": birth}
    columns = {what: _numbers(values, what) for what, values in given.items() if values is not None}
    if any(column.shape != (len(run.tables[0]),) for column in columns.values()):
        raise Refusal(f"The arrays of these {sampler} results differ in length.")
    run = replace(run, format=sampler, source=f"{sampler} results")
    return with_columns(run, width, **columns)


def _is_list_of_chains(samples: Any, names: Sequence[str] | None) -> bool:
    """As opposed to one array, or a list of its rows."""
    if not isinstance(samples, list | tuple) or not samples:
        return False
    first = _numbers(samples[0], "samples")
    one_parameter = names is not None and len(names) == 1
    return first.ndim > 1 or (first.ndim == 1 and one_parameter and len(first) != 1)


def _by_name(samples: Any, names: Sequence[str] | None) -> Array:
    """A data frame's own names outrank the order of its columns."""
    own = list(samples) if isinstance(samples, Mapping) else list(getattr(samples, "columns", ()))
    if not any(isinstance(name, str) for name in own):
        return _numbers(samples, "samples")
    if names is None:
        raise Refusal("These columns have names of their own: pass them to load(), or give names=.")
    wanted = [name.removesuffix("*") for name in names]
    if not set(wanted) <= set(own):
        return _numbers(samples, "samples")
    return np.moveaxis(_numbers([samples[name] for name in wanted], "samples"), 0, -1)


def _numbers(values: Any, what: str) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise Refusal(f"The {what} are not a rectangular array of numbers: {error}") from None


def _per_row(values: Any, what: str, chains: list[Array], several: bool) -> list[Array]:
    """One flat array per chain."""
    split = several and isinstance(values, list | tuple | np.ndarray) and len(values) == len(chains)
    parts = [_numbers(part, what) for part in (values if split else [values])]
    shapes = [chain.shape[:-1] for chain in chains]
    sizes = [int(np.prod(shape)) for shape in shapes]
    if [part.shape for part in parts] == [(sum(sizes),)]:
        return np.split(parts[0], np.cumsum(sizes)[:-1])
    if [part.shape for part in parts] != shapes:
        raise Refusal(
            f"{what} has shape {', '.join(str(part.shape) for part in parts)}, but the samples "
            f"need one value per row: {', '.join(map(str, shapes))}."
        )
    return [part.ravel() for part in parts]


def _read(samples: Any, options: Options) -> Run:
    run = run_from_arrays(samples, names=options.names, kind="series", **options.values)
    return interpret(run, options)


OBJECTS = ObjectFormat(
    "arrays", lambda source: isinstance(source, list | tuple) or hasattr(source, "__array__"), _read
)
