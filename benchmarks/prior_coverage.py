"""Interval coverage and timing of every prior variant, over repeated Metropolis runs.

    python benchmarks/prior_coverage.py [--repeats 200] [--log-posterior] [--only TEXT]

The problems and their exact answers are in tests/cases.py. Each run has four chains of
5,000 steps. `width` is the quoted error over the real one; `naive` is how many error bars the
answer would be off without the treatment. The last lines time a whole sensitivity curve against
one ratio, each on a fresh chain.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import sddr_chains as sddr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cases import CASES, CUT, TILTED, X0, Case

COLUMNS = ("truth", "bias", "rmse", "width", "covered", "answered", "naive", "seconds")


def score(case: Case, runs: list) -> list[float]:
    rows = []
    for seed, run in enumerate(runs):
        chain, start = sddr.load(run, burn_in=0), time.process_time()
        try:
            figure = case.ask(chain, seed)
        except sddr.Refusal:
            continue
        low, high = figure.interval()
        miss = np.nan if figure.bound else figure.value - case.truth
        rows.append((miss, figure.error, low <= case.truth <= high, time.process_time() - start))
    miss, error, covered, seconds = np.array(rows, float).T
    answered = np.isfinite(miss)
    rmse, quoted = (np.sqrt(np.mean(x[answered] ** 2)) for x in (miss, error))
    naive = abs(case.naive(chain) - case.truth) / quoted if case.naive else np.nan
    rates = covered.mean(), answered.sum() / len(runs)
    return [case.truth, np.nanmean(miss), rmse, quoted / rmse, *rates, naive, np.median(seconds)]


def seconds(call, run, point, **options) -> float:
    """The median over fresh chains. The point moves a little, so that no integral is remembered."""
    times = []
    for repeat in range(5):
        chain, start = sddr.load(run, burn_in=0), time.process_time()
        call(chain, {name: x + 1e-6 * repeat for name, x in point.items()}, **options)
        times.append(time.process_time() - start)
    return float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--log-posterior", action="store_true", help="store it in the chains")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    options = parser.parse_args()
    print(f"{'':36}", *(f"{name:>8}" for name in COLUMNS))
    chosen = {name: case for name, case in CASES.items() if options.only in name}
    for key in dict.fromkeys((case.model, case.derived) for case in chosen.values()):
        runs = [
            key[0].run(seed, log_posterior=options.log_posterior, derived=key[1])
            for seed in range(options.repeats)
        ]
        for name, case in chosen.items():
            if (case.model, case.derived) == key:
                print(f"{name:36}", *(f"{x:8.3f}" for x in score(case, runs)), flush=True)
    for name, model, point, family in (
        ("uniform", TILTED, X0, None),
        ("Gaussian", TILTED, X0, "normal(0, width)"),
        ("uniform, under a cut", CUT, {"x": 0, "y": 0}, None),
    ):
        run = model.run(0, log_posterior=options.log_posterior)
        one = seconds(sddr.savage_dickey, run, point)
        curve = seconds(sddr.sensitivity, run, point, family=family)
        print(f"sensitivity, {name}: {curve:.3f} s, or {curve / one:.1f} ratios of {one:.3f} s")


if __name__ == "__main__":
    main()
