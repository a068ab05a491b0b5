"""Coverage of the default method on real samplers, undeclared cuts and faulty log-posteriors.

    python benchmarks/stress.py [--repeats 40]

The posterior is a standard normal in three or four parameters, and the test is on the first.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
from samplers import chain_of, correlated_normals, ensemble, metropolis, normal_ln_b01

import sddr_chains as sddr

CUTS = {
    "straight": lambda a, b: a + b < 2,
    "curved": lambda a, b: b + 0.3 * a**2 < 1.5,
    "notch": lambda a, b: (a < 1) | (b < 1),
    "hole at the point": lambda a, b: (a - 1.5) ** 2 + b**2 > 0.25,
    "slit 0.2σ wide": lambda a, b: abs(b - 0.4 * a - 0.5) > 0.1,
}
FAULTS = {
    "noise of 0.3": lambda x, rng: ln_normal(x) + 0.3 * rng.normal(size=x.shape[:2]),
    "15% too steep": lambda x, rng: 1.15 * ln_normal(x),
    "stale by 0.3σ": lambda x, rng: ln_normal(x - [0.3, 0, 0, 0]),
    "stale by 0.15σ": lambda x, rng: ln_normal(x - [0.15, 0, 0, 0]),
    "stale by 0.05σ": lambda x, rng: ln_normal(x - [0.05, 0, 0, 0]),
}


def ln_normal(x):
    return -0.5 * (x**2).sum(axis=-1)


def metropolis_from_the_point(point, scale, seed):
    x, _ = metropolis(ln_normal, [[point, 0, 0]] * 4, scale, 5000, np.random.default_rng(seed))
    return chain_of(x), point, normal_ln_b01(point)


def emcee_from_the_point(point, steps, seed):
    x = ensemble(ln_normal, np.array([point, 0, 0]), steps, seed).get_chain()
    chain = sddr.Chain.from_arrays(x, list("abc"), priors={"a": (-20, 20)})
    return chain, point, normal_ln_b01(point)


def cut(allowed, seed):
    def ln_density(x):
        return np.where(allowed(x[:, 0], x[:, 1]), ln_normal(x), -np.inf)

    x, level = metropolis(ln_density, np.zeros((4, 4)), 1.1, 4000, np.random.default_rng(seed))
    grid = np.linspace(-6, 6, 2400)
    weights = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
    overall = weights @ allowed(grid[:, None], grid) @ weights
    change = np.log(allowed(1.5, grid) @ weights / overall)
    return chain_of(x, level), 1.5, normal_ln_b01(1.5) + change


def faulty(fault, seed):
    rng = np.random.default_rng(seed)
    x = correlated_normals(rng, 2500, 4)
    return chain_of(x, fault(x, rng)), 2.0, normal_ln_b01(2)


CASES = {
    "Metropolis from the point, 3σ": partial(metropolis_from_the_point, 3.0, 1.0),
    "Metropolis with short steps, 2σ": partial(metropolis_from_the_point, 2.0, 0.3),
    "emcee from the point, 2σ": partial(emcee_from_the_point, 2.0, 1500),
    "emcee, 600 steps, 1σ": partial(emcee_from_the_point, 1.0, 600),
    **{f"Undeclared cut: {name}": partial(cut, allowed) for name, allowed in CUTS.items()},
    **{f"Log-posterior: {name}": partial(faulty, fault) for name, fault in FAULTS.items()},
}


def row(make, seeds):
    found = []
    for seed in seeds:
        chain, point, truth = make(seed)
        try:
            result = sddr.savage_dickey(chain, {"a": point})
        except sddr.Refusal:
            continue
        plain = sddr.savage_dickey(chain, {"a": point}, method="smooth")
        low, high = result.interval()
        misses = result.ln_b01 - truth, plain.ln_b01 - truth
        found.append((low <= truth <= high, result.error, *misses))
    covered, error, *misses = np.array(found, float).T
    rms, plain_rms = np.sqrt(np.nanmean(np.square(misses), axis=1))
    errors = " | ".join(f"{value:.3f}" for value in (np.nanmedian(error), rms, plain_rms))
    return f"{len(found)} | {covered.mean():.2f} | {errors}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=40)
    seeds = range(500, 500 + parser.parse_args().repeats)
    print("| Case | Not refused | Covered | Quoted error | RMS error | RMS, positions alone |")
    print("|---" * 6 + "|")
    for name, make in CASES.items():
        print(f"| {name} | {row(make, seeds)} |", flush=True)
