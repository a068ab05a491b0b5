"""Whether the rows are draws from the posterior that the column describes."""

import math
from itertools import product

import numpy as np

from ..common.arrays import Array
from .posterior import Posterior
from .space import TINY

_QUIET = 2.0  # No gap of fewer standard errors matters.
_LEEWAY = 0.03  # Real samplers miss an untested parameter's mean by about so many of its σ.
_RARER = 3  # Other faults in a column are taken to be so many times rarer than a shift.
_LEAST_VOID = 0.001  # A void with less of the mass moves no answer by more than its error.
_CHANCE_VOID = 0.8  # The emptiest of many planes is about this many standard errors emptier.
_CELL_SIZES = (0.15, 0.3, 0.6)  # These, in standard deviations, find slits, holes and notches.
_GRID_END = 6.0
_BLOCKS = 40  # The rows are dealt to two independent halves in so many blocks.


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
    shift = largest_gap(posterior, sampled.clip(-3, 3), drawn.clip(-3, 3), leeway)
    stretch = largest_gap(posterior, widths(sampled), widths(drawn), leeway)
    return max(_discounted(shift, count), _discounted(stretch, _RARER * count))


def local_conflict(posterior: Posterior, sampled: Array, drawn: Array) -> float:
    """The largest gap in the mass of some neighbourhoods, given each point's part in them."""
    return _discounted(largest_gap(posterior, sampled, drawn), _RARER)


def overall_conflict(posterior: Posterior, tested: Array, drawn_tested: Array) -> float:
    """The worst sign of conflict in any parameter, alone or beside a tested quantity."""
    shapes = shape_conflict(posterior, posterior.space.u, posterior.whole.u, _LEEWAY)
    return max(shapes, emptiness(posterior, tested, drawn_tested)[0])


def emptiness(posterior: Posterior, tested: Array, drawn_tested: Array) -> tuple[float, float]:
    """The worst void among the rows: in standard errors, and as a share of the fit's mass.

    Planes of a tested quantity and any parameter are cut into cells, and the rows into two
    independent halves. Each half scores the cells by how much it shuns them, and the other tells
    whether that was chance. Where the fit is too thin for that, cells that are wholly empty count.
    By chance they hold about as much mass as those that one block alone visits (Good 1953).
    """
    space, whole, count = posterior.space, posterior.whole, len(posterior.space.u)
    rows, draws = np.arange(count), np.arange(len(whole.u))
    blocks = rows * _BLOCKS // count if space.is_markov else rows % _BLOCKS
    halves = blocks % 2, draws * 2 // len(draws)
    masses = (
        space.weights * posterior.whole_ratio / (space.weights @ posterior.whole_ratio),
        whole.weights,
    )
    points = [np.vstack([tested.T, space.u.T]), np.vstack([drawn_tested.T, whole.u.T])]
    points = [x.clip(-_GRID_END, _GRID_END).astype("f") + _GRID_END for x in points]
    # Importance weights grow towards the tails, where one missing row leaves a large void.
    visits = min(space.visits, 1 / space.heaviest_step)
    planes = list(product(range(tested.shape[1]), range(len(points[0]))))
    worst, scores, voids = 0.0, [np.zeros(count), np.zeros(len(draws))], []
    for size in _CELL_SIZES if planes else ():
        side, cells = int(2 * _GRID_END / size) + 1, [(x / size).astype(np.int32) for x in points]
        for i, j in planes:
            places = [2 * (c[i] * side + c[j]) + h for c, h in zip(cells, halves, strict=True)]
            seen, expected = (
                visits * np.bincount(place, mass, 2 * side**2).reshape(-1, 2)
                for place, mass in zip(places, masses, strict=True)
            )
            score = np.maximum((expected - seen) / np.sqrt(expected + 1e-9) - 1, 0)[:, ::-1]
            gap = np.sum((expected - seen) * score) / np.sqrt(np.sum(expected * score**2) + 1e-9)
            if gap > worst:
                worst, scores = gap, [score.ravel()[place] for place in places]

            cell, visitor = places[0] // 2, np.zeros(side**2, int)
            visitor[cell] = blocks
            lonely = seen[np.bincount(cell, visitor[cell] != blocks, side**2) == 0].sum()
            excess = expected[np.bincount(cell, minlength=side**2) == 0].sum() - lonely
            noise = np.sqrt(2 * lonely + 4 + (_LEAST_VOID * visits) ** 2)
            voids.append((excess / noise - _CHANCE_VOID, excess / visits))
    sigmas = largest_gap(posterior, scores[0][:, None], scores[1][:, None], _LEEWAY / 2)
    share = masses[1] @ (scores[1] > 0) - masses[0] @ (scores[0] > 0)
    return max([(_discounted(sigmas, len(voids)), float(share)), *voids])


def _discounted(sigmas: float, trials: int) -> float:
    """The significance of the largest of many gaps."""
    return math.sqrt(max(sigmas**2 - 2 * math.log(max(trials, 1)), 0))
