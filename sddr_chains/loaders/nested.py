"""What nested samplers' files have in common: dead points, live points and their weights."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from .fields import to_number
from .files import listed, read_text
from .naming import unnamed
from .run import ArrayTable, Run, SampleTable
from .tables import Joined, Part, open_chains
from .text import TextTable


def from_contours(tables: Sequence[SampleTable], width: int, death: Array, birth: Array) -> Run:
    """A run of `width` unnamed parameters, weighted by each point's two ln L contours."""
    valid = np.flatnonzero(death > birth)
    order = valid[np.argsort(death[valid], kind="stable")]
    alive = np.searchsorted(np.sort(birth[order]), death[order]) - np.arange(len(order))
    log_weights = np.full(len(death), -np.inf)
    log_weights[order] = death[order] + _log_shells(alive)
    return _weighted_points(tables, width, np.column_stack([log_weights, death, birth]))


def _log_shells(alive: Array) -> Array:
    """The expected ln prior volume around each death, given the live points just before it."""
    volumes = np.r_[0, -np.cumsum(np.log1p(1 / alive)), -np.inf]
    return volumes[:-2] + np.log(-np.expm1(volumes[2:] - volumes[:-2]) / 2)


def _weighted_points(tables: Sequence[SampleTable], width: int, extra: Array) -> Run:
    """`extra` holds the ln weight, ln L and, if known, the birth contour."""
    return Run(
        format="nested samples",
        source=tables[0].name,
        tables=(Joined(tuple(tables), width, extra),),
        parameters=tuple(unnamed(width)),
        kind="nested",
        log_weight={width: 1.0},
        log_likelihood={width + 1: 1.0},
        birth={width + 2: 1.0} if extra.shape[1] > 2 else None,
    )


def read_dead_points(dead_file: Path, live_file: Path | None, *, births: bool, after: int) -> Run:
    """Rows of parameters, ln L, the birth contour if `births`, and `after` other columns."""
    (dead,), notes = open_chains([dead_file], dead_file)
    width = dead.width - after - 1 - births
    logs = range(width, width + 1 + births)
    tables: list[SampleTable] = [dead]
    contours = dead.read(logs)
    live = TextTable(live_file) if live_file else None
    if live:
        if live.width != dead.width - bool(after):
            raise Refusal(f"The columns of {live_file} do not match those of {dead.name}.")
        remaining = live.read(logs)
        new = np.flatnonzero(~np.isin(remaining[:, 0], contours[:, 0]))  # a finished run has none
        tables.append(Part(live, new))
        contours = np.vstack([contours, remaining[new]])
    death = contours[:, 0]
    if np.isnan(contours).any():
        row = int(np.isnan(contours).any(axis=1).argmax())
        where = Joined(tuple(tables), 0, contours).locate(row)
        raise Refusal(f"The likelihood at {where} is not a number. Repair or delete that line.")
    if not (live or (births and _has_final_points(death, contours[:, 1]))):
        raise Refusal(
            f"{dead_file} lacks the run's last live points. Put the phys_live file that was "
            "written with it in the same folder, or let the run finish."
        )
    if births:
        run = from_contours(tables, width, death, contours[:, 1])
    else:
        ranks = np.argsort(np.argsort(death, kind="stable"))
        alive = np.minimum(np.arange(len(death), 0, -1), len(live or ()))
        shells = _log_shells(alive)[ranks]
        run = _weighted_points(tables, width, np.column_stack([death + shells, death]))
    return replace(run, files=listed(dead_file, live_file), notes=tuple(notes))


def _has_final_points(death: Array, birth: Array) -> bool:
    """A whole run ends with all its live points dying after the last birth."""
    middle = np.median(death)
    alive = np.count_nonzero((birth < middle) & (death >= middle))
    return bool(np.count_nonzero(death > birth.max()) >= alive / 2)


def read_weighted(path: Path, *, normalised: bool) -> Run:
    """Rows of weight, −2 ln L and parameters."""
    (table,), notes = open_chains([path], path)
    check_whole(table.read([0])[:, 0], path, normalised=normalised)
    return Run(
        format="nested samples",
        source=str(path),
        tables=(table,),
        parameters=tuple(unnamed(table.width - 2, start=2)),
        kind="nested",
        files=listed(path),
        weight=0,
        log_likelihood={1: -0.5},
        notes=tuple(notes),
    )


def check_whole(weights: Array, source: object, *, normalised: bool) -> None:
    """Refuse a file cut short: nested samples are in order, so it would lack the peak."""
    tail = weights[-max(len(weights) // 100, 3) :].mean()
    if abs(weights.sum() - 1) > 0.01 and (normalised or tail > 0.5 * weights.max()):
        raise Refusal(
            f"The weights in {source} show that it is not one whole set of nested samples, and "
            "a part is biased. Let the run finish, or copy the file again."
        )


def equally_weighted(values: Array, name: str, *, log_likelihood: int | None, factor: float) -> Run:
    """Resampled rows. Repeats become weights, as they are not independent draws."""
    rows, counts = distinct_rows(values)
    width = values.shape[1]
    columns = [column for column in range(width) if column != log_likelihood]
    return Run(
        format="nested samples",
        source=name,
        tables=(Joined((Part(ArrayTable(name, values), rows),), width, counts[:, None]),),
        parameters=tuple(
            replace(p, column=column)
            for p, column in zip(unnamed(len(columns)), columns, strict=True)
        ),
        kind="independent",
        weight=width,
        log_likelihood=None if log_likelihood is None else {log_likelihood: factor},
    )


def read_equal_weights(path: Path, *, skip: int, log_likelihood: int | None, factor: float) -> Run:
    """The same from a file, without its first `skip` columns."""
    (table,), notes = open_chains([path], path)
    values = table.read(range(skip, table.width))
    column = None if log_likelihood is None else log_likelihood % values.shape[1]
    run = equally_weighted(values, table.name, log_likelihood=column, factor=factor)
    return replace(run, files=listed(path), notes=tuple(notes))


def distinct_rows(values: Array) -> tuple[Array, Array]:
    """Where each different row first occurs, in order, and how often it does."""
    whole_rows = np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}")
    _, rows, counts = np.unique(whole_rows.ravel(), return_index=True, return_counts=True)
    return np.sort(rows), counts[np.argsort(rows)].astype(float)


def read_evidence(path: Path | None, label: str) -> tuple[float, float] | None:
    """The first ``LABEL value +/- error`` in a summary file."""
    found = (
        re.search(rf"{label}\s*([-+.\d]\S*)(?:\s*\+/-\s*(\S+))?", read_text(path)) if path else None
    )
    return evidence(found[1], found[2]) if found else None


def evidence(value: object, error: object) -> tuple[float, float] | None:
    """ln Z and its error, from numbers or text that may be missing."""
    ln_z, spread = to_number(str(value)), to_number(str(error))
    if ln_z is None or not np.isfinite(ln_z):
        return None
    return ln_z, np.nan if spread is None else spread
