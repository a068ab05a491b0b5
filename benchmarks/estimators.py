"""Time one ratio, error bar included, on chains in memory, beside one GetDist density.

    python benchmarks/estimators.py

Each time is the best of three, on a fresh chain, after the imports. Memory is the peak of a
process that does nothing else.
"""

import contextlib
import io
import logging
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "suite"))

import cases
import draws
import numpy as np

import sddr_chains as sddr

ROWS_PER_SAMPLE = 9.7  # in the suite's chains
ONE = cases.curve("", "", lambda x: x**5 * np.exp(-x), 0, 60, 11.0)
TWO = cases.warped("", "", (1.9, 1.2), -0.85, bend=0.08)
JOBS = [  # case, rows, nuisance parameters (which bring a log-posterior)
    *((case, rows, 0) for case in ("ONE", "TWO") for rows in (10_000, 100_000, 1_000_000)),
    *(("TWO", rows, count) for count in (3, 28) for rows in (20_000, 200_000)),
    ("TWO", 20_000, 48),
]


def best_time(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def measure(name, rows, nuisance):
    case, setting = globals()[name], "many" if nuisance else "positions"
    draws.NUISANCE_COUNT["many"] = nuisance
    drawn = draws.draw(case, round(rows / ROWS_PER_SAMPLE), 77, setting)

    def ours():
        chain = sddr.Chain.from_arrays(
            drawn.samples,
            list(drawn.priors),
            weights=drawn.weights,
            log_posterior=drawn.log_posterior,
            priors=drawn.priors,
        )
        return sddr.savage_dickey(chain, dict(zip(case.names, case.point, strict=True)))

    seconds, result = best_time(ours)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    from score import getdist_ln_b01

    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(io.StringIO()):
        peer, value = best_time(lambda: getdist_ln_b01(case, drawn))
    return (
        f"| {len(case.point)} of {len(drawn.priors)} | {rows:,} | {result.method} | {seconds:.3f} "
        f"| {megabytes:.0f} | {result.ln_b01 - case.ln_b01:+.3f} ± {result.error:.3f} "
        f"| {peer:.3f} | {value - case.ln_b01:+.3f} |"
    )


if __name__ == "__main__":
    print("| Tested | Rows | Method | Seconds | MB | Miss | GetDist seconds | GetDist miss |")
    print("|---" * 8 + "|")
    for job in JOBS:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            print(pool.submit(measure, *job).result(), flush=True)
