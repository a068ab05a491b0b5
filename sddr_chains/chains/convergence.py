"""Whether a run is long enough, and its chains alike enough, for an honest error bar."""

import numpy as np

from ..bootstrap import Blocks
from ..errors import Doubt, Refusal
from ..types import Array, Columns
from .rows import Rows
from .store import sound

FEWEST_TIMES = {"series": 12, "ensemble": 8}  # autocorrelation times in the longest chain
FEWEST_SAMPLES = 25  # independent ones, in the whole run
NAMED_SIGMAS = 4.0
FEWEST_BETWEEN_CHAINS = 16  # with fewer, even the mean is unknown to a quarter of the width
LARGEST_R_MINUS_1 = 0.1  # the loosest limit in common use
NEAR_SHARE = 0.1  # of the rows count as near a test point
MOST_DIVERGENT = 0.01  # of those rows; past it the sampler visibly avoids their region


def judge(rows: Rows, tested: Columns) -> tuple[str, ...]:
    """Refuse a run that is too short in the tested quantities; name chains that disagree."""
    notes = []
    for name, values in tested.items():
        _require_length(rows, name, values)
        centred = values - rows.weights @ values
        pulls = np.abs([rows.bootstrap.pulls(centred), rows.bootstrap.pulls(np.abs(centred))])
        worst = pulls.max(axis=0)
        if worst.max() > NAMED_SIGMAS:
            odd = [
                s.name for s, p in zip(rows.segments, worst, strict=True) if p > 0.7 * max(worst)
            ]
            notes.append(
                f"The chains disagree on {name}, most of all {', '.join(odd)} "
                f"({worst.max():.1f}σ). The error includes their scatter."
            )
    return tuple(map(Doubt, [*notes, *_unconverged(rows, tested)]))


def _unconverged(rows: Rows, tested: Columns) -> list[str]:
    """A sentence on the parameter with the worst R−1, if that is too large."""
    if not rows.markov:
        return []
    sampled = rows.sketch(p.name for p in rows.run.parameters if not p.derived)
    found = {
        n: r_minus_one(rows, x, rows.sketch_rows) for n, x in sampled.items() if sound(x).all()
    }
    found |= {name: r_minus_one(rows, x) for name, x in tested.items()}
    found = {name: value for name, value in found.items() if value > LARGEST_R_MINUS_1}
    if not found:
        return []
    name = max(found, key=found.__getitem__)
    return [
        f"The run has not converged: R-1 is {found[name]:.2g} for {name}, where at most "
        f"{LARGEST_R_MINUS_1} is usual. Run the sampler for longer."
    ]


def refuse_divergent(rows: Rows, near: Array) -> None:
    """Refuse if a Hamiltonian sampler's divergences gather among the rows marked as near."""
    if rows.run.divergent is None:
        return
    divergent = rows.flags(rows.run.divergent)[near]
    if divergent.sum() > max(MOST_DIVERGENT * len(divergent), 1):  # one alone may be chance
        raise Refusal(
            f"{divergent.sum()} of the {len(divergent)} transitions nearest to the base model "
            "diverged, so the sampler avoids that region and its density there is wrong. "
            "Reparametrise the model or raise the target acceptance rate, and sample again."
        )


def _require_length(rows: Rows, name: str, values: Array) -> None:
    markov = [(part, s) for part, s in rows.bootstrap.chains if isinstance(s, Blocks)]
    samples = 1 / float(rows.weights @ rows.weights)
    if markov:
        steps = np.array([scheme.step[-1] + 1 for _, scheme in markov])
        times = np.array([s.time(values[part] - values[part].mean()) for part, s in markov])
        time = np.average(times, weights=steps)
        samples = min(samples, len(rows) / time)
        needed = FEWEST_TIMES[rows.run.kind]
        if steps.max() < needed * time:
            raise Refusal(
                f"The run is too short for an honest error bar. After burn-in it has {steps.max()} "
                f"steps, only {steps.max() / time:.1f} autocorrelation times of {name} (at least "
                f"{time:.0f} steps each). {needed} are needed, and 50 advisable: "
                "run the sampler for longer."
            )
    if samples < FEWEST_SAMPLES:
        raise Refusal(
            f"The run is too short for an honest error bar. Its {len(rows)} rows are worth "
            f"{samples:.0f} independent samples of {name}, after weights and autocorrelation, "
            f"and {FEWEST_SAMPLES} are needed: run the sampler for longer."
        )
    if len(markov) > 1 and (samples := rows.bootstrap.n_eff(values)) < FEWEST_BETWEEN_CHAINS:
        raise Refusal(
            f"The run has not converged. Its chains disagree on {name} so much (R-1 = "
            f"{r_minus_one(rows, values):.2g}) that together they are worth {samples:.0f} "
            f"independent samples, and {FEWEST_BETWEEN_CHAINS} are needed: run them for longer."
        )


def r_minus_one(rows: Rows, values: Array, at: Array | None = None) -> float:
    """Gelman and Rubin's variance of the chains' means over the mean of their variances.

    The values may be those of only the rows `at`. A lone chain is split into quarters.
    """
    at = np.arange(len(rows)) if at is None else at
    chain = np.searchsorted([s.slice.stop for s in rows.segments], at, side="right")
    if len(rows.segments) == 1:
        chain = np.arange(len(at)) * min(4, len(at)) // len(at)
    weights = rows.weights[at] / np.bincount(chain, rows.weights[at])[chain]
    means = np.bincount(chain, weights * values)
    within = np.bincount(chain, weights * (values - means[chain]) ** 2).mean()
    return float(np.var(means, ddof=1) / within) if within > 0 else np.nan
