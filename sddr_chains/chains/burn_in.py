"""Finding where each chain or walker has forgotten its start.

A trace is a (step, walker, quantity) array; a single chain has one walker. A clean trace
is not cut: a cut needs evidence, either an untypical start or a drift.
"""

from collections.abc import Sequence
from math import lgamma
from statistics import NormalDist

import numpy as np

from ..common.arrays import Array
from ..uncertainty.autocorrelation import autocorrelation_time

FALSE_ALARM = 0.005  # This is per test. An alarm costs only a few autocorrelation times.
DRIFT_SIGMAS = 4.8
MARGIN = 2  # This many autocorrelation times are removed after the last sign of the start.
SHORTEST = 30  # A trace with fewer steps cannot be judged.


def settling_steps(traces: Sequence[Array]) -> list[int]:
    """The number of leading steps to remove from each trace."""
    cuts = {}
    judged = {i: trace for i, trace in enumerate(traces) if len(trace) >= SHORTEST}
    if judged:
        shared = _share_a_start(list(judged.values()))
        for i, trace in judged.items():
            start = _first_crossing(trace) if shared or _starts_outside(trace, len(judged)) else 0
            cuts[i] = start + _drift(trace[start:])
    return [cuts.get(i, min(max(cuts.values(), default=0), len(t))) for i, t in enumerate(traces)]


def arrival_steps(log_posteriors: Sequence[Array]) -> list[int]:
    """The step at which each walker reaches the posterior's bulk, or −1 if it ends far below."""
    medians = [np.median(_late(trace)) for trace in log_posteriors]
    bulk = np.quantile(medians, 0.5, method="higher")
    width = np.quantile([_late(trace).std() for trace in log_posteriors], 0.5, method="lower")
    floor = bulk - 5 * width - 5
    return [
        -1 if own < floor else 0 if trace[0] >= floor else int(np.argmax(trace >= bulk - width))
        for trace, own in zip(log_posteriors, medians, strict=True)
    ]


def _late(trace: Array) -> Array:
    """The last third, which stands for the posterior."""
    return trace[2 * len(trace) // 3 :]


def _sigmas(tests: int) -> float:
    return -NormalDist().inv_cdf(FALSE_ALARM / (2 * tests))


def _start_scores(trace: Array) -> Array:
    """Each walker's first position, in standard deviations of the late samples."""
    late = _late(trace)
    width = late.std(axis=(0, 1))
    return (trace[0] - late.mean(axis=(0, 1))) / np.where(width > 0, width, np.inf)


def _starts_outside(trace: Array, chains: int) -> bool:
    """Whether the trace starts far out, beyond anywhere that it later goes."""
    rest = trace[len(trace) // 3 :]
    beyond = (trace[0] < rest.min(axis=(0, 1))) | (trace[0] > rest.max(axis=(0, 1)))
    far = np.abs(_start_scores(trace)) > _sigmas(trace[0].size * chains)
    return bool(np.any(beyond & far))


def _share_a_start(traces: Sequence[Array]) -> bool:
    """Whether chains or walkers start bunched, or on one side, as no posterior draws would."""
    scores = np.vstack([_start_scores(trace) for trace in traces])
    first = np.vstack([trace[0] for trace in traces])
    width = np.median([_late(trace).std(axis=(0, 1)) for trace in traces], axis=0)
    walkers, quantities = scores.shape
    if walkers < 2 or not width.any():
        return False
    one_sided = np.abs(np.clip(scores, -3, 3).sum(axis=0)) / walkers**0.5 > _sigmas(quantities)
    # Two upper limits on the chance of so small a variance, for few walkers and for many.
    ratio = np.clip(first.var(axis=0, ddof=1)[width > 0] / width[width > 0] ** 2, 1e-300, 1)
    k = (walkers - 1) / 2
    ln_chance = np.minimum(k * np.log(k * ratio) - lgamma(k + 1), k * (np.log(ratio) + 1 - ratio))
    bunched = (ln_chance < np.log(FALSE_ALARM / quantities)) & (ratio < 0.1)
    return bool(one_sided.any() or bunched.any() or (quantities > 2 and ln_chance.mean() < -4))


def _summaries(trace: Array, reference: Array) -> Array:
    """Each quantity's rank among the reference samples, and its distance from the middle rank."""
    ordered = np.sort(reference.reshape(-1, trace.shape[2]), axis=0)
    ranks = np.stack(
        [np.searchsorted(ordered[:, j], trace[..., j]) for j in range(trace.shape[2])], axis=-1
    ) / len(ordered)
    return np.concatenate([ranks, np.abs(ranks - 0.5)], axis=-1)


def _first_crossing(trace: Array) -> int:
    """A margin past the step by which every summary has crossed its late median."""
    summaries = _summaries(trace, _late(trace))
    path = summaries.mean(axis=1)
    side = np.sign(path - np.median(_late(path), axis=0))
    crossed = int(np.argmax(side * side[0] <= 0, axis=0).max())
    margin = MARGIN * autocorrelation_time(_late(summaries)).max()
    return min(crossed + int(np.ceil(margin)), 2 * len(trace) // 3)


def _drift(trace: Array) -> int:
    """The length of an opening stretch that differs from the second half, or zero."""
    half = len(trace) // 2
    if half < SHORTEST:
        return 0
    summaries = _summaries(trace, trace[half:])
    settled = summaries[half:]
    time = autocorrelation_time(settled)
    steps = np.arange(1, half + 1)[:, None]
    variance = settled.var(axis=(0, 1)) / trace.shape[1] * time * steps * (1 + steps / half)
    excess = np.cumsum(summaries[:half].mean(axis=1) - settled.mean(axis=(0, 1)), axis=0)
    # The autocorrelation time is itself uncertain when the chain holds few of them.
    needed = DRIFT_SIGMAS * (1 + 10 * time / (half * trace.shape[1]))
    alarm = (np.abs(excess) / np.sqrt(np.where(variance > 0, variance, np.inf)) / needed).max(
        axis=1
    )
    if alarm.max() < 1:
        return 0
    return min(int(alarm.argmax() + 1 + MARGIN * time.max()), half)
