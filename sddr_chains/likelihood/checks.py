"""Whether the rows are draws from the posterior that the column describes."""

import math
from itertools import product

import numpy as np

from ..common.arrays import Array, kish_size
from .posterior import Posterior

_QUIET = 2.0  # No gap of fewer standard errors matters.
_LEEWAY = 0.03  # Real samplers miss an untested parameter's mean by about so many of its σ.
_CELL_SIZES = (0.15, 0.4, 0.8)  # These, in standard deviations, find slits, holes and notches.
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
    offsets = (sampled - expected) * (posterior.ratio / (space.weights @ posterior.ratio))[:, None]
    gaps = np.abs(space.weights @ offsets)
    # Rows that miss a tail by chance understate its variance, so the fit's own is a floor.
    shortfall = np.maximum(variance / (space.weights @ offsets**2 + 1e-300), 1)
    # Only gaps too large even for independent rows need the bootstrap.
    large = np.flatnonzero(gaps > _QUIET * np.sqrt(noise + space.weights**2 @ offsets**2 / 2))
    errors = np.array([space.bootstrap.error(offsets[:, j]) for j in large])
    sigmas = gaps[large] / np.sqrt(noise[large] + errors**2 * shortfall[large])
    return float(sigmas.max(initial=0.0))


def shape_conflict(posterior: Posterior, sampled: Array, drawn: Array) -> float:
    """The largest gap in the location or width of standardised columns."""
    return largest_gap(posterior, _moments(sampled), _moments(drawn))


def overall_conflict(posterior: Posterior, tested: Array, drawn_tested: Array) -> float:
    """The worst sign of conflict in any parameter, alone or beside a tested quantity."""
    space = posterior.space
    gap = largest_gap(posterior, _moments(space.u), _moments(posterior.whole.u), _LEEWAY)
    return max(_discounted(gap, 2 * space.dimension), emptiness(posterior, tested, drawn_tested)[0])


def emptiness(posterior: Posterior, tested: Array, drawn_tested: Array) -> tuple[float, float]:
    """The worst void among the rows: in standard errors, and as a share of the fit's mass.

    Planes of a tested quantity and any parameter are cut into cells. Each half of the rows scores
    the cells by how much it shuns them, and the other half tells whether that was chance.
    """
    space, whole, count = posterior.space, posterior.whole, len(posterior.space.u)
    rows, draws = np.arange(count), np.arange(len(whole.u))
    halves = (rows * _BLOCKS // count if space.is_markov else rows) % 2, draws * 2 // len(draws)
    masses = space.weights * posterior.ratio / (space.weights @ posterior.ratio), whole.weights
    points = np.vstack([tested.T, space.u.T]), np.vstack([drawn_tested.T, whole.u.T])
    points = tuple(x.clip(-_GRID_END, _GRID_END).astype("f") + _GRID_END for x in points)
    visits = min(3 * space.n_eff, kish_size(space.weights))  # A chain soon forgets a small cell.
    worst, scores, planes = 0.0, [np.zeros(count), np.zeros(len(draws))], 0
    for size in _CELL_SIZES if tested.size else ():
        side, cells = int(2 * _GRID_END / size) + 1, [(x / size).astype(np.int32) for x in points]
        for i, j in product(range(tested.shape[1]), range(len(points[0]))):
            places = [2 * (c[i] * side + c[j]) + h for c, h in zip(cells, halves, strict=True)]
            seen, expected = (
                visits * np.bincount(place, mass, 2 * side**2)
                for place, mass in zip(places, masses, strict=True)
            )
            shunned = np.maximum((expected - seen) / np.sqrt(expected + 1e-9) - 1, 0)
            by_other = shunned.reshape(-1, 2)[:, ::-1].ravel()
            size_of_gap = (expected - seen) @ by_other / np.sqrt(expected @ by_other**2 + 1e-9)
            planes += 1
            if size_of_gap > worst:
                worst, scores = size_of_gap, [by_other[place] for place in places]
    sigmas = largest_gap(posterior, scores[0][:, None], scores[1][:, None], _LEEWAY / 6)
    share = masses[1] @ (scores[1] > 0) - masses[0] @ (scores[0] > 0)
    return _discounted(sigmas, planes), float(share)


def _moments(x: Array) -> Array:
    """Bounded measures of each column's location and width, and of their overall width."""
    widths = np.exp(-(x**2) / 4)
    return np.column_stack([x.clip(-3, 3), widths, widths.mean(axis=1)])


def _discounted(sigmas: float, trials: int) -> float:
    """The significance of the largest of many gaps."""
    return math.sqrt(max(sigmas**2 - 2 * math.log(max(trials, 1)), 0))
