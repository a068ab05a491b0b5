"""Whether the rows are draws from the posterior that the column describes."""

import math

import numpy as np

from ..common.arrays import Array
from .posterior import Posterior
from .space import TINY

LEEWAY = 0.03  # Real samplers miss an untested parameter's mean by about so many of its σ.
_QUIET = 2.0  # No gap of fewer standard errors matters.
_RARER = 3  # Other faults in a column are taken to be so many times rarer than a shift.
_TAIL = 3.0  # Rows beyond so many standard deviations count as there, so that none rules a mean.


def largest_gap(posterior: Posterior, sampled: Array, drawn: Array, leeway: float = 0.0) -> float:
    """How far, in standard errors, the rows' means of some statistics are from the fit's.

    The statistics are columns, with a value for each row and for each of the fit's draws.
    `leeway` is a further error, in each statistic's own standard deviations.
    """
    space, masses = posterior.space, posterior.whole.weights
    expected = masses @ drawn
    variance, noise = np.array([masses, masses**2]) @ (drawn - expected) ** 2
    noise += leeway**2 * variance
    offsets = (sampled - expected) * (
        posterior.whole_ratio / (space.weights @ posterior.whole_ratio)
    )[:, None]
    gaps = np.abs(space.weights @ offsets)
    # Only gaps too large even for independent rows need the bootstrap.
    large = np.flatnonzero(gaps > _QUIET * np.sqrt(noise + variance / space.visits))
    errors = np.array([space.bootstrap.error(offsets[:, j]) for j in large]) ** 2
    # Rows that miss a tail by chance understate its variance, so the fit's own sets a floor.
    errors *= np.maximum(variance[large] / (space.weights @ offsets[:, large] ** 2 + TINY), 1)
    errors = np.maximum(errors, variance[large] / space.visits)
    sigmas = gaps[large] / np.sqrt(noise[large] + errors)
    return float(sigmas.max(initial=0.0))


def shape_conflict(
    posterior: Posterior, sampled: Array, drawn: Array, leeway: float = 0.0
) -> float:
    """The largest gap in the locations or widths of standardised columns."""

    def widths(x: Array) -> Array:
        each = np.exp(-(x**2) / 4)
        return np.column_stack([each, each.mean(axis=1)])

    count = sampled.shape[1]
    shift = largest_gap(posterior, sampled.clip(-_TAIL, _TAIL), drawn.clip(-_TAIL, _TAIL), leeway)
    stretch = largest_gap(posterior, widths(sampled), widths(drawn), leeway)
    return max(discounted(shift, count), discounted(stretch, _RARER * count))


def local_conflict(posterior: Posterior, sampled: Array, drawn: Array) -> float:
    """The largest gap in the mass of some neighbourhoods, given each point's part in them."""
    return discounted(largest_gap(posterior, sampled, drawn), _RARER)


def parameter_conflict(posterior: Posterior) -> float:
    """The largest gap in any sampled parameter's location or width."""
    return shape_conflict(posterior, posterior.space.u, posterior.whole.u, LEEWAY)


def discounted(sigmas: float, trials: int) -> float:
    """The significance of the largest of many gaps."""
    return math.sqrt(max(sigmas**2 - 2 * math.log(max(trials, 1)), 0))
