"""Working out many runs, here or in parallel."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from copy import deepcopy
from dataclasses import replace
from typing import Any, Unpack

from threadpoolctl import threadpool_limits

from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import LoadOptions, TestOptions, public, refuse_unknown
from ..common.progress import with_progress
from ..report.table import Table, read_columns
from ..report.table_layout import Row
from .bayes_factors import run_test
from .evidences import compare_runs
from .table_plan import Job, plan

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}

Outcomes = Iterator[tuple[int, Row | BaseException]]
"""Each job's number with its row, or with what stopped its worker, as they finish."""


@public
def table(
    runs: Any,
    at: Mapping[str, float] | None = None,
    *,
    caption: str = "",
    columns: Sequence[str] | str = (),
    base_name: str = "",
    latex: Mapping[str, str] | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    **options: Unpack[TestOptions],
) -> Table:
    """Bayes factors of many runs. A run that fails becomes a row that says why.

    Parameters
    ----------
    runs : path, list or mapping
        A TOML file, a list of runs, or a mapping from data set names to runs. A run is whatever
        `load` takes, a result, a file of saved results, or a dict with a ``source`` and any of
        ``data``, ``model``, ``at`` and the keywords below. One with a ``base`` and no test is
        set against that run as by `compare`.
    at : mapping of str to float, optional
        The test point, for runs that have no test of their own.
    caption : str, optional
        The caption's first words.
    columns : sequence of str, optional
        The numbers to show, from "ln_b01" (the default), "ln_b10", "delta_chi2", "sigma",
        "delta_ln_z" and "probability".
    base_name : str, optional
        What to call the base model, such as "ΛCDM". Probabilities need it.
    latex : mapping of str to str, optional
        How to typeset some names, such as ``{"wCDM": "$w$CDM"}``.
    jobs : int, optional
        How many local processes to use. The default is one per core.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Workers to use instead. The digits are the same.
    progress : bool, optional
        Whether to show a bar. By default long work shows one in a terminal or a notebook.
    region, against, below : optional
        A region to test in place of `at`, as for `region`; the end of a shelf, as for `shelf`.
    method, rng, prior_odds, best_fit, new_priors, new_cuts, within, add_data : optional
        As for `savage_dickey`, for runs that do not set them.
    base_priors, base, prior_samples : optional
        Likewise.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`, likewise.

    Returns
    -------
    Table

    Examples
    --------
    >>> runs = {"BAO + SN": sddr.demo.ROOT, "lost": "no/such/run"}
    >>> table = sddr.table(runs, {"w": -1, "wa": 0}, method="smooth", jobs=1)
    >>> [row.data for row in table.failures]
    ['lost']
    """
    if jobs is not None and jobs < 1:
        raise Refusal(f"--jobs (Python: jobs=) must be at least 1, not {jobs}.")
    planned = plan(runs, options if at is None else {"at": at, **options})
    base_name = base_name or str(planned.layout.get("base_name", ""))
    known = [row.result if isinstance(row, Row) else None for row in planned.rows]
    bases = {result.base_model if result and result.kind == "runs" else "" for result in known}
    if not base_name and len(bases) == 1:  # Comparisons with one run already have a name for it.
        base_name = bases.pop()
    columns = read_columns(columns or planned.layout.get("columns", ()), base_name)
    implied = {"best_fit": True} if {"delta_chi2", "sigma"} & set(columns) else {}
    todo = {
        number: replace(job, options={**implied, **job.options}, base_name=base_name)
        for number, job in enumerate(planned.rows)
        if isinstance(job, Job)
    }
    rows = {number: row for number, row in enumerate(planned.rows) if isinstance(row, Row)}
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    with threadpool_limits(1):  # It is set here too, as threads share the setting.
        outcomes = _on(executor, todo) if executor else _locally(todo, jobs)
        for number, outcome in with_progress(outcomes, "runs", total=len(todo), show=progress):
            rows[number] = outcome if isinstance(outcome, Row) else _failed(todo[number], outcome)
    return Table(
        tuple(rows[number] for number in sorted(rows)),
        caption or str(planned.layout.get("caption", "")),
        {**planned.latex, **(latex or {})},
        tuple(planned.inputs),
        columns,
        base_name,
    )


def _work(job: Job) -> Row:
    """One row, the same wherever it is worked out: one BLAS thread, and its own generator."""
    options = {**job.options, "rng": deepcopy(job.options.get("rng"))}
    try:
        with threadpool_limits(1):
            at = options.pop("at", None) or None
            if not job.tests:
                return Row(job.data, job.model, _compared(job, options))
            return Row(job.data, job.model, run_test(job.source, at, **options).result)
    except Exception as fault:  # One broken run must not cost the others.
        return _failed(job, fault)


def _compared(job: Job, options: dict[str, Any]) -> Any:
    """The base run against the job's. A table's method and best fits are for its tests alone."""
    base = options.pop("base")
    given = {key: value for key, value in options.items() if key not in ("method", "best_fit")}
    known = [*LoadOptions.__annotations__, "rng", "prior_odds", "apart"]
    refuse_unknown(given, known, "A comparison of two runs")
    labels = job.base_name or "base model", job.model or "extended model"
    return compare_runs(base, job.source, labels=labels, **given)


def _failed(job: Job, fault: BaseException) -> Row:
    cause = str(fault) if isinstance(fault, Refusal) else f"{type(fault).__name__}: {fault}"
    return Row(job.data, job.model, failure=cause)


def _on(executor: Executor, todo: Mapping[int, Job]) -> Outcomes:
    futures = {executor.submit(_work, job): number for number, job in todo.items()}
    try:
        for future in as_completed(futures):
            yield futures[future], future.exception() or future.result()
    finally:
        for future in futures:
            future.cancel()


def _locally(todo: Mapping[int, Job], jobs: int | None) -> Outcomes:
    """Files and chains go to worker processes; a sampler's live object stays here."""
    from loky import cpu_count

    portable = [n for n, job in todo.items() if isinstance(job.source, str | os.PathLike | Chain)]
    workers = min(jobs or cpu_count(), len(portable))
    away = set(portable if workers > 1 else ())
    if away:
        yield from _in_processes(todo, portable, workers)
    yield from ((number, _work(job)) for number, job in todo.items() if number not in away)


def _in_processes(todo: Mapping[int, Job], numbers: Sequence[int], workers: int) -> Outcomes:
    """A killed worker takes its pool with it, so what was lost is retried in halves."""
    from loky import ProcessPoolExecutor  # With loky, a user's script needs no main guard.

    lost = []
    size, parent = min(workers, len(numbers)), (os.getpid(),)
    with ProcessPoolExecutor(size, env=_ONE_THREAD, initializer=_end_with, initargs=parent) as pool:
        for number, outcome in _on(pool, {number: todo[number] for number in numbers}):
            if isinstance(outcome, BrokenExecutor) and len(numbers) > 1:
                lost.append(number)
            else:
                yield number, outcome
    for half in filter(None, (lost[::2], lost[1::2])):
        yield from _in_processes(todo, half, workers)


def _end_with(parent: int) -> None:
    """Stop this worker as soon as its parent has gone, however that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
