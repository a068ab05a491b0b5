"""Whether a run is long enough, and its chains alike enough, for an honest error bar."""

import numpy as np

from ..common.arrays import Array, Columns, kish_size
from ..common.errors import Doubt, Refusal
from ..uncertainty.bootstrap import Blocks
from .samples import Samples

FEWEST_TIMES = {"series": 12, "ensemble": 8}  # The longest chain needs so many correlation times.
FEWEST_SAMPLES = 25  # The whole run needs so many independent samples.
FEWEST_BETWEEN_CHAINS = 16  # With fewer, even the mean is unknown to a quarter of the width.
NAMED_SIGMAS = 4.0  # A chain this far from the others is named.
LARGEST_R_MINUS_1 = 0.1  # This is the loosest limit in common use.
NEAR_SHARE = 0.1  # This share of the rows counts as near the base model.
MOST_DIVERGENT = 0.01  # If more of those rows diverged, the sampler avoids their region.
_APART = "The chains sit in separate modes and never cross, so the modes' weights are unknown."


def check_convergence(samples: Samples, tested: Columns) -> tuple[Doubt, ...]:
    """Refuse a run that is too short in the tested quantities, and give any lesser doubts."""
    doubts = []
    for name, values in tested.items():
        _require_length(samples, name, values)
        centred = values - samples.weights @ values
        scores = np.abs([samples.bootstrap.z_scores(x) for x in (centred, abs(centred))]).max(0)
        if scores.max() > NAMED_SIGMAS:
            odd = [samples.segments[i].name for i in np.flatnonzero(scores > 0.7 * scores.max())]
            doubts.append(
                f"The chains disagree on {name}, most of all {', '.join(odd)} "
                f"({scores.max():.1f}σ). The error includes their scatter."
            )
    if samples.modes is not None:
        doubts.append(f"{_APART} The error covers any weighting of them.")
    elif samples.is_markov:
        found = {name: r_minus_one(samples.subsample, x) for name, x in samples.overview.items()}
        found |= {name: r_minus_one(samples, x) for name, x in tested.items()}
        if large := [(value, name) for name, value in found.items() if value > LARGEST_R_MINUS_1]:
            value, name = max(large)
            doubts.append(
                f"The run has not converged: R-1 is {value:.2g} for {name}, where at most "
                f"{LARGEST_R_MINUS_1} is usual. Run the sampler for longer."
            )
    return tuple(map(Doubt, doubts))


def refuse_divergent(samples: Samples, distance: Array) -> None:
    """Refuse if divergent transitions gather among the rows that are nearest the base model."""
    if samples.run.divergent is None:
        return
    near = distance <= np.quantile(distance, NEAR_SHARE)
    count = np.count_nonzero(samples.sum({samples.run.divergent: 1.0})[near])
    if count > max(MOST_DIVERGENT * near.sum(), 1):  # One alone may be chance.
        raise Refusal(
            f"{count} of the {near.sum()} transitions nearest to the base model diverged, so the "
            "sampler avoids that region and its density there is wrong. Reparametrise the model "
            "or raise the target acceptance rate, and sample again."
        )


def _require_length(samples: Samples, name: str, values: Array) -> None:
    markov = [(rows, s) for rows, s in samples.bootstrap.chains if isinstance(s, Blocks)]
    size = kish_size(samples.weights)
    if markov:
        steps = np.array([scheme.step[-1] + 1 for _, scheme in markov])
        times = np.array([s.time(values[rows] - values[rows].mean()) for rows, s in markov])
        time = np.average(times, weights=steps)
        size = min(size, len(samples) / time)
        needed = FEWEST_TIMES[samples.kind]
        if steps.max() < needed * time:
            raise Refusal(
                f"The run is too short for an honest error bar. After burn-in it has {steps.max()} "
                f"steps, only {steps.max() / time:.1f} autocorrelation times of {name} (at least "
                f"{time:.0f} steps each). {needed} are needed, and 50 advisable: "
                "run the sampler for longer."
            )
    if size < FEWEST_SAMPLES:
        raise Refusal(
            f"The run is too short for an honest error bar. Its {len(samples)} rows are worth "
            f"{size:.0f} independent samples of {name}, after weights and autocorrelation, "
            f"and {FEWEST_SAMPLES} are needed: run the sampler for longer."
        )
    if samples.modes is not None and samples.bootstrap.n_eff(values) < FEWEST_BETWEEN_CHAINS:
        raise Refusal(
            f"{_APART} They differ in {name}, so the answer depends on those weights. Use a "
            "sampler that weighs modes, such as a nested or a tempered one."
        )
    if len(markov) > 1 and (size := samples.bootstrap.n_eff(values)) < FEWEST_BETWEEN_CHAINS:
        raise Refusal(
            f"The run has not converged. Its chains disagree on {name} so much (R-1 = "
            f"{r_minus_one(samples, values):.2g}) that together they are worth {size:.0f} "
            f"independent samples, and {FEWEST_BETWEEN_CHAINS} are needed: run them for longer."
        )


def r_minus_one(samples: Samples, values: Array) -> float:
    """Gelman and Rubin's variance of the chains' means over the mean of their variances.

    A lone chain or ensemble is split into quarters.
    """
    chain = np.repeat(range(len(samples.segments)), [s.kept for s in samples.segments])
    if len(samples.segments) == 1:
        chain = np.arange(len(values)) * min(4, len(values)) // len(values)
    weights = samples.weights / np.bincount(chain, samples.weights)[chain]
    means = np.bincount(chain, weights * values)
    within = np.bincount(chain, weights * (values - means[chain]) ** 2).mean()
    return float(np.var(means, ddof=1) / within) if within > 0 else np.nan
