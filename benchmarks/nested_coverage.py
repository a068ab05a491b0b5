"""How often the 95% interval holds the truth, over repeated real runs of nested samplers.

    python benchmarks/nested_coverage.py --repeats 200

The likelihood is a curved Gaussian in three parameters, well inside a uniform box, so that x's
posterior is exactly Gaussian. Each run is tested at several points: with positions alone, where
the error bar rests on the resampling scheme, and with the default method.
"""

import argparse
import logging
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import sddr_chains as sddr
from sddr_chains.loaders import read_run

NAMES = ["x", "y", "z"]
HALF_WIDTH = 8.0
POINTS = (0.0, 1.0, 2.0)  # in standard deviations of x


def ln_likelihood(p: np.ndarray) -> np.ndarray:
    x, y, z = np.transpose(p)
    return -0.5 * (x**2 + ((y - 0.15 * x**2) / 0.5) ** 2 + (z - 0.5 * x) ** 2)


def transform(cube: np.ndarray) -> np.ndarray:
    return HALF_WIDTH * (2 * cube - 1)


def run_dynesty(seed: int, live: int, folder: str) -> object:
    import dynesty

    rng = np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(ln_likelihood, transform, 3, live, rstate=rng, bootstrap=0)
    sampler.run_nested(print_progress=False, dlogz=0.1)
    return sampler.results


def run_ultranest(seed: int, live: int, folder: str) -> object:
    import ultranest

    np.random.seed(seed)  # noqa: NPY002 (UltraNest draws from the global generator)
    sampler = ultranest.ReactiveNestedSampler(
        NAMES, ln_likelihood, transform, log_dir=folder, resume="overwrite", vectorized=True
    )
    sampler.run(min_num_live_points=live, show_status=False, viz_callback=False, min_ess=0)
    sampler.pointstore.close()
    return folder


def run_nautilus(seed: int, live: int, folder: str) -> object:
    import nautilus

    sampler = nautilus.Sampler(
        transform, ln_likelihood, 3, n_live=live, n_networks=0, vectorized=True, seed=seed
    )
    sampler.run(n_eff=5 * live, discard_exploration=True)
    return sampler


SAMPLERS = {"dynesty": run_dynesty, "ultranest": run_ultranest, "nautilus": run_nautilus}


def trial(sampler: str, live: int, seed: int) -> dict[str, list[tuple[float, float, bool]]]:
    """For each way of answering: the miss, the error and whether the interval held the truth."""
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    outcomes = defaultdict(list)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        run = read_run(SAMPLERS[sampler](seed, live, folder), names=NAMES)
        # A parameter on record as dropped keeps the estimators from using the log-likelihood.
        positions = replace(run, dropped=("hidden",))
        ways = {"default": run, "positions": positions}
        if run.birth:
            ways["positions, no birth contours"] = replace(positions, birth=None)
        for way, source in ways.items():
            chain = sddr.load(source, priors=dict.fromkeys(NAMES, (-HALF_WIDTH, HALF_WIDTH)))
            for point in POINTS:
                truth = np.log(2 * HALF_WIDTH / np.sqrt(2 * np.pi)) - point**2 / 2
                result = sddr.savage_dickey(chain, {"x": point})
                low, high = result.interval()
                outcomes[way].append((result.ln_b01 - truth, result.error, low <= truth <= high))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samplers", nargs="*", default=list(SAMPLERS))
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--live", type=int, default=200, help="live points")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| Sampler | Answer from | Intervals | Covered | RMS miss | RMS error bar |")
    print("|---" * 6 + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for sampler in options.samplers:
            trials = list(pool.map(partial(trial, sampler, options.live), range(options.repeats)))
            for way in trials[0]:
                miss, error, covered = np.vstack([outcomes[way] for outcomes in trials]).T
                rms = (f"{np.sqrt(np.nanmean(each**2)):.4f}" for each in (miss, error))
                cells = sampler, way, str(len(miss)), f"{covered.mean():.3f}", *rms
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
