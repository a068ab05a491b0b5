"""What nested samplers' files have in common: dead points, live points and their weights."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from ..uncertainty import Estimate
from .files import read_text
from .parameters import unnamed
from .run import Run, Sum
from .tables import Joined, RowSubset, as_items, open_chains, open_weighted, with_columns
from .text import TextTable, to_number


def with_contours(run: Run, width: int, death: Array, birth: Array) -> Run:
    """The run's first `width` columns, weighted by the two ln L contours of each point."""
    valid = np.flatnonzero(death > birth)
    order = valid[np.argsort(death[valid], kind="stable")]
    alive = np.searchsorted(np.sort(birth[order]), death[order]) - np.arange(len(order))
    log_weights = np.full(len(death), -np.inf)
    log_weights[order] = death[order] + _log_shells(alive)
    run = replace(run, kind="nested", weight=None, log_posterior=None)
    return with_columns(run, width, log_weight=log_weights, log_likelihood=death, birth=birth)


def _log_shells(alive: Array) -> Array:
    """The expected ln prior volume around each death, given the live points just before it."""
    volumes = np.r_[0, -np.cumsum(np.log1p(1 / alive)), -np.inf]
    return volumes[:-2] + np.log(-np.expm1(volumes[2:] - volumes[:-2]) / 2)


def read_dead_points(dead_file: Path, live_file: Path | None, *, births: bool, after: int) -> Run:
    """Rows of parameters, ln L, the birth contour if `births`, and `after` other columns."""
    run, (dead,) = open_chains([dead_file], dead_file)
    width = dead.width - after - 1 - births
    logs = range(width, width + 1 + births)
    run = replace(run, parameters=run.parameters[:width], kind="nested").with_files(live_file)
    contours = dead.read(logs)
    live = TextTable(live_file) if live_file else None
    if live:
        if live.width != dead.width - bool(after):
            raise Refusal(f"The columns of {live_file} do not match those of {dead.name}.")
        remaining = live.read(logs)
        new = np.flatnonzero(~np.isin(remaining[:, 0], contours[:, 0]))  # These are not yet dead.
        run = replace(run, tables=(dead, RowSubset(live, new)))
        contours = np.vstack([contours, remaining[new]])
    death = contours[:, 0]
    if (missing := np.isnan(contours).any(axis=1)).any():
        where = Joined(run.tables, 0, contours).locate(int(missing.argmax()))
        raise Refusal(f"The likelihood at {where} is not a number. Repair or delete that line.")
    if not (live or (births and _has_final_points(death, contours[:, 1]))):
        raise Refusal(
            f"{dead_file} lacks the run's last live points. Put the phys_live file that was "
            "written with it in the same folder, or let the run finish."
        )
    if births:
        return with_contours(run, width, death, contours[:, 1])
    ranks = np.argsort(np.argsort(death, kind="stable"))
    alive = np.minimum(np.arange(len(death), 0, -1), len(live or ()))
    log_weights = death + _log_shells(alive)[ranks]
    return with_columns(run, width, log_weight=log_weights, log_likelihood=death)


def _has_final_points(death: Array, birth: Array) -> bool:
    """A whole run ends with all its live points dying after the last birth."""
    middle = np.median(death)
    alive = np.count_nonzero((birth < middle) & (death >= middle))
    return bool(np.count_nonzero(death > birth.max()) >= alive / 2)


def read_weighted(path: Path, *, normalised: bool) -> Run:
    """Rows of weight, −2 ln L and parameters."""
    run, (table,) = open_weighted([path], path)
    check_whole(table.read([0])[:, 0], path, normalised=normalised)
    return replace(run, kind="nested", log_likelihood={1: -0.5})


def check_whole(weights: Array, source: object, *, normalised: bool) -> None:
    """Refuse a file cut short: nested samples are in order, so it would lack the peak."""
    tail = weights[-max(len(weights) // 100, 3) :].mean()
    if abs(weights.sum() - 1) > 0.01 and (normalised or tail > 0.5 * weights.max()):
        raise Refusal(
            f"The weights in {source} show that it is not one whole set of nested samples, and "
            "a part is biased. Let the run finish, or copy the file again."
        )


def read_equal_weights(path: Path, parameters: slice, log_likelihood: Sum) -> Run:
    """Resampled rows. Repeats become weights, as they are not independent draws.

    `parameters` picks their columns. Negative columns count back from the last.
    """
    run, (table,) = open_chains([path], path)
    columns = range(table.width)[parameters]
    logs = {column % table.width: factor for column, factor in log_likelihood.items()}
    rows, counts = distinct_rows(table.read([*columns, *logs]))
    run = replace(
        run,
        tables=(RowSubset(table, rows),),
        parameters=tuple(unnamed(len(columns), start=columns.start)),
        kind="independent",
        log_likelihood=logs or None,
    )
    return with_columns(run, table.width, weight=counts)


def distinct_rows(values: Array) -> tuple[Array, Array]:
    """Where each different row first occurs, in order, and how often it does."""
    _, rows, counts = np.unique(as_items(values), return_index=True, return_counts=True)
    return np.sort(rows), counts[np.argsort(rows)].astype(float)


def read_evidence(path: Path | None, label: str) -> Estimate | None:
    """The first ``LABEL value +/- error`` in a summary file."""
    text = read_text(path) if path else ""
    found = re.search(rf"{label}\s*([-+.\d]\S*)(?:\s*\+/-\s*(\S+))?", text)
    return evidence(found[1], found[2]) if found else None


def evidence(value: object, error: object) -> Estimate | None:
    """ln Z and its error, from numbers or text that may be missing."""
    ln_z, sd = to_number(str(value)), to_number(str(error))
    if ln_z is None or not np.isfinite(ln_z):
        return None
    return Estimate(ln_z, np.nan if sd is None else sd, "sampler")
