"""Finding chains and walkers that do not sample the posterior with the rest."""

from collections.abc import Sequence

import numpy as np

from ..types import Array

SLUGGISH = 0.05  # of the typical rate of moves


def frozen(move_rates: Array) -> Array:
    """Which strands hardly move."""
    return move_rates < SLUGGISH * np.median(move_rates)


def arrivals(log_posteriors: Sequence[Array]) -> Array:
    """The step at which each strand reaches the posterior's bulk, or −1 if it ends far below."""
    late = [strand[2 * len(strand) // 3 :] for strand in log_posteriors]
    levels = np.array([np.median(strand) for strand in late])
    level = np.quantile(levels, 0.5, method="higher")
    spread = np.quantile([strand.std() for strand in late], 0.5, method="lower")
    floor = level - 5 * spread - 5
    return np.array(
        [
            -1 if own < floor else 0 if strand[0] >= floor else np.argmax(strand >= level - spread)
            for strand, own in zip(log_posteriors, levels, strict=True)
        ]
    )
