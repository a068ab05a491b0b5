"""Whether the rows are draws from the posterior that the column describes."""

import math
from itertools import product

import numpy as np

from ..common.arrays import Array
from .posterior import Posterior
from .space import evenly

_CELL_SIZES = (0.12, 0.3, 0.55)  # in standard deviations
_GRID_END = 6.0
_BLOCKS = 40
_DRAWS = 10_000
_CHANCE_EMPTINESS = 0.9  # The worst of many planes is about this much emptier than any one.
_LEEWAY = 0.03  # Real samplers miss an untested parameter's mean by about so many of its σ.
_LEAST_VOID = 0.003  # A void with less of the mass moves no answer by more than its error.
_QUIET = 2.5  # No gap of fewer standard errors matters.


def largest_gap(posterior: Posterior, sampled: Array, drawn: Array, leeway: float = 0.0) -> float:
    """How far, in standard errors, the rows' means of some statistics are from the fit's.

    The statistics are columns, with a value for each row and for each of the fit's draws.
    """
    space, masses = posterior.space, posterior.whole.weights
    expected = masses @ drawn
    noise = (masses**2 + leeway**2 * masses) @ (drawn - expected) ** 2
    ratio = posterior.ratio / (space.weights @ posterior.ratio)
    offsets = (sampled - expected) * ratio[:, None]
    gaps = np.abs(space.weights @ offsets)
    # Rows that miss a tail by chance understate its variance, so the fit's own is a floor.
    shortfall = (masses @ (drawn - expected) ** 2) / (space.weights @ offsets**2 + 1e-300)
    # Only gaps too large even for independent rows need the bootstrap.
    large = gaps > _QUIET * np.sqrt(noise + space.weights**2 @ offsets**2 / 2)
    return max(
        (
            gaps[j]
            / np.sqrt(noise[j] + space.bootstrap.error(offsets[:, j]) ** 2 * max(shortfall[j], 1))
            for j in np.flatnonzero(large)
        ),
        default=0.0,
    )


def shape_conflict(posterior: Posterior, sampled: Array, drawn: Array) -> float:
    """The largest gap in the location or width of standardised columns."""
    return largest_gap(posterior, _moments(sampled), _moments(drawn))


def overall_conflict(posterior: Posterior, sampled: Array, drawn: Array) -> float:
    """The worst sign of conflict in any parameter, discounted for the many places looked in."""
    space = posterior.space
    gap = largest_gap(posterior, _moments(space.u), _moments(posterior.whole.u), _LEEWAY)
    gap = math.sqrt(max(gap**2 - 2 * math.log(2 * space.dimension), 0))
    return max(gap, _emptiness(posterior, sampled, drawn) - _CHANCE_EMPTINESS)


def _moments(x: Array) -> Array:
    """Bounded measures of each column's location and width, and of their overall width."""
    widths = np.exp(-(x**2) / 4)
    return np.column_stack([np.tanh(x / 2), widths, widths.mean(axis=1)])


def _emptiness(posterior: Posterior, tested: Array, drawn_tested: Array) -> float:
    """The worst excess of the fit's mass where no row lies, in standard errors.

    Planes of a tested quantity and any parameter are cut into cells. By chance, about as much mass
    lies in empty cells as in those that only one block of the chain visits (Good 1953).
    """
    space, picks = posterior.space, evenly(posterior.whole.weights, _DRAWS)
    points = (
        np.hstack([tested, space.u]),
        np.hstack([drawn_tested[picks], posterior.whole.u[picks]]),
    )
    rows = np.arange(len(space.u))
    block = rows * _BLOCKS // len(rows) if space.is_markov else rows % _BLOCKS
    visit = 2 / min(3 * space.n_eff, 1 / float(space.weights @ space.weights))  # its mass
    worst = 0.0
    for size in _CELL_SIZES:
        side = int(2 * _GRID_END / size) + 1
        own, drawn = (
            ((x.T.clip(-_GRID_END, _GRID_END) + _GRID_END) / size).astype(int) for x in points
        )
        for i, j in product(range(tested.shape[1]), range(len(own))):
            cell = own[i] * side + own[j]
            mass = np.bincount(cell, space.weights, side**2)
            visitor = np.zeros(side**2, int)
            visitor[cell] = block
            lonely = mass[np.bincount(cell, visitor[cell] != block, side**2) == 0].sum()
            empty = np.mean(mass[drawn[i] * side + drawn[j]] == 0)
            worst = max(
                worst, (empty - lonely - _LEAST_VOID) / np.sqrt((lonely + visit) * visit + empty / _DRAWS)
            )
    return float(worst)
