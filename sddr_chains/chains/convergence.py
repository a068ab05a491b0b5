"""Whether a run is long enough, and its chains alike enough, for an honest error bar."""

import numpy as np

from ..bootstrap import Blocks
from ..errors import Refusal
from ..types import Array, Columns
from .rows import Rows

FEWEST_TIMES = {"series": 12, "ensemble": 8}  # autocorrelation times in the longest chain
FEWEST_SAMPLES = 25  # independent ones, in the whole run
NAMED_SIGMAS = 4.0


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
    return tuple(notes)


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


def r_minus_one(rows: Rows, values: Array) -> float:
    """Gelman and Rubin's variance of the chains' means over the mean of their variances.

    A lone chain or ensemble is split into quarters.
    """
    pieces = [np.arange(s.slice.start, s.slice.stop) for s in rows.segments]
    if len(pieces) == 1:
        pieces = np.array_split(pieces[0], min(4, len(values)))
    means = [np.average(values[piece], weights=rows.weights[piece]) for piece in pieces]
    within = np.mean(
        [
            np.average((values[piece] - mean) ** 2, weights=rows.weights[piece])
            for piece, mean in zip(pieces, means, strict=True)
        ]
    )
    return float(np.var(means, ddof=1) / within) if within > 0 else np.nan
