"""Places that the rows shun though the fit has mass there, and that no wall explains.

Planes of a tested quantity and any parameter are cut into cells, and the rows into two
independent halves. Each half scores the cells by how much it shuns them, and the other tells
whether that was chance. Where the fit is too thin for that, cells that are wholly empty count.
By chance they hold about as much mass as those that one block alone visits (Good 1953).
"""

from itertools import product

import numpy as np

from ..common.arrays import Array
from ..common.errors import Doubt
from ..uncertainty import Estimate
from ..uncertainty.estimate import PLAIN, SUSPECT
from .checks import LEEWAY, discounted, largest_gap
from .integration import Integral
from .posterior import Posterior

_LEAST_VOID = 0.001  # A void with less of the mass moves no answer by more than its error.
_CHANCE_VOID = 0.8  # The emptiest of many planes is about this many standard errors emptier.
_CELL_SIZES = (0.15, 0.3, 0.6)  # These, in standard deviations, find slits, holes and notches.
_GRID_END = 6.0  # No chain has rows further out than so many standard deviations.
_BLOCKS = 40  # The rows are dealt to the halves in so many blocks, each longer than their memory.
_SHUNNED = 2.0  # A cell is shunned if it lacks so many standard errors of its visits,
_MOST_FILLED = 0.4  # and has less than this share of them. A column that is stale leaves more.


class Void:
    """The worst one: its significance in `sigmas`, and its `share` of the fit's mass.

    `tested` and `drawn` hold the standardised tested quantities at the rows and at the fit's draws.
    """

    def __init__(self, posterior: Posterior, tested: Array, drawn: Array) -> None:
        space, whole, count = posterior.space, posterior.whole, len(posterior.space.u)
        rows, draws = np.arange(count), np.arange(len(whole.u))
        blocks = rows * _BLOCKS // count if space.is_markov else rows % _BLOCKS
        halves = blocks % 2, draws * 2 // len(draws)
        masses = (
            space.weights * posterior.whole_ratio / (space.weights @ posterior.whole_ratio),
            whole.weights,
        )
        # Importance weights grow towards the tails, where one missing row leaves a large void.
        visits = min(space.visits, 1 / space.heaviest_step)
        planes = list(product(range(tested.shape[1]), range(tested.shape[1] + space.dimension)))
        worst, empty = dict.fromkeys(_CELL_SIZES, -np.inf), []
        self._lacking = {}  # For each size of cell, this has the worst plane and what it lacks.
        for size in _CELL_SIZES:
            side = int(2 * _GRID_END / size) + 1
            cells = _cells(tested, space.u, size), _cells(drawn, whole.u, size)
            for i, j in planes:
                places = [2 * (c[i] * side + c[j]) + h for c, h in zip(cells, halves, strict=True)]
                seen, due = (
                    visits * np.bincount(place, mass, 2 * side**2).reshape(-1, 2)
                    for place, mass in zip(places, masses, strict=True)
                )
                score = np.maximum((due - seen) / np.sqrt(due + 1e-9) - 1, 0)[:, ::-1]
                gap = np.sum((due - seen) * score) / np.sqrt(np.sum(due * score**2) + 1e-9)
                if gap > max(worst.values()):
                    scores = [score.ravel()[place] for place in places]
                if gap > worst[size]:
                    lacking = _lacking(seen.sum(axis=1), due.sum(axis=1)).reshape(side, side)
                    worst[size], self._lacking[size] = gap, (i, j, lacking)
                empty.append(_wholly_empty(places[0] // 2, blocks, seen, due, visits))
        sigmas = largest_gap(posterior, scores[0][:, None], scores[1][:, None], LEEWAY / 2)
        share = masses[1] @ (scores[1] > 0) - masses[0] @ (scores[0] > 0)
        self.sigmas, self.share = max([(discounted(sigmas, len(empty)), float(share)), *empty])
        self._whole_shares = self._shares(whole, drawn)

    @property
    def certainty(self) -> float:
        """This rises from 0 to 1 as the void ceases to look like chance."""
        return float(np.interp(self.sigmas, (SUSPECT, PLAIN), (0, 1)))

    @property
    def doubts(self) -> list[Doubt]:
        if self.sigmas < PLAIN:
            return []
        cause = "the run missed a tail or has a limit that is not declared. The error covers either"
        return [Doubt(f"No row lies where the fit has {self.share:.1%} of its mass, so {cause}.")]

    def change(self, section: Integral, t: Array) -> Estimate:
        """What cutting it out adds to the ln density at t. It may be twice as large as seen."""
        changes = self._whole_shares - self._shares(section, np.tile(t, (len(section.u), 1)))
        change = self.certainty * changes[np.abs(changes).argmax()]
        return Estimate(change).widened(change, self.certainty * self.share)

    def _shares(self, integral: Integral, tested: Array) -> Array:
        """How much of an integral lies where the rows plainly lack it, for each size of cell."""
        shares = []
        for size, (i, j, lacking) in self._lacking.items():
            cells = _cells(tested, integral.u, size)
            shares.append(integral.weights @ lacking[cells[i], cells[j]])
        return np.array(shares)


def _cells(tested: Array, u: Array, size: float) -> Array:
    """Each point's cell along each tested quantity and parameter, as an (axes, n) array."""
    places = np.vstack([tested.T, u.T], dtype="f").clip(-_GRID_END, _GRID_END) + _GRID_END
    return (places / size).astype(np.int32)


def _lacking(seen: Array, due: Array) -> Array:
    """The share of its due visits that each shunned cell lacks."""
    shunned = (due - seen > _SHUNNED * np.sqrt(due)) & (seen < _MOST_FILLED * due)
    return np.where(shunned, 1 - seen / (due + 1e-9), 0)


def _wholly_empty(
    cell: Array, blocks: Array, seen: Array, due: Array, visits: float
) -> tuple[float, float]:
    """The significance and the share of the fit's mass in cells without a row, beyond chance."""
    visitor = np.zeros(len(seen), int)
    visitor[cell] = blocks
    lonely = seen[np.bincount(cell, visitor[cell] != blocks, len(seen)) == 0].sum()
    excess = due[np.bincount(cell, minlength=len(seen)) == 0].sum() - lonely
    noise = np.sqrt(2 * (lonely + 2) + (_LEAST_VOID * visits) ** 2)  # Both counts are Poisson's.
    return excess / noise - _CHANCE_VOID, excess / visits
