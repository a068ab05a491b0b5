"""Finding holes and notches in the samples, which no straight edge can describe."""

from itertools import product

import numpy as np

from ..common.arrays import Array
from .integration import Integral
from .space import Space, evenly

_CELL_SIZES = (0.12, 0.3, 0.55)  # in standard deviations
_REACH = 6.0
_BLOCKS = 40
_DRAWS = 10_000


def emptiness(space: Space, whole: Integral, tested: Array) -> tuple[float, str]:
    """The worst excess of the surrogate's mass where no sample lies, in σ, and in which plane.

    Planes of a tested parameter and any other are cut into cells. By chance, about as much mass
    lies in empty cells as in those that only one block of the chain visits (Good 1953).
    """
    draws = whole.u[evenly(whole.weights, _DRAWS)]
    rows = np.arange(len(space.u))
    block = rows * _BLOCKS // len(rows) if space.rows.is_markov else rows % _BLOCKS
    visit = 2 / min(3 * space.n_eff, 1 / float(space.weights @ space.weights))  # its mass
    worst = (0.0, "")
    for size in _CELL_SIZES:
        side = int(2 * _REACH / size) + 1
        own, drawn = ((u.T.clip(-_REACH, _REACH) + _REACH) // size for u in (space.u, draws))
        own, drawn = own.astype(int), drawn.astype(int)
        for i, j in product(np.flatnonzero(tested), range(space.dimension)):
            cell = own[i] * side + own[j]
            mass = np.bincount(cell, space.weights, side**2)
            visitor = np.zeros(side**2, int)
            visitor[cell] = block
            lonely = mass[np.bincount(cell, visitor[cell] != block, side**2) == 0].sum()
            empty = np.mean(mass[drawn[i] * side + drawn[j]] == 0)
            pull = (empty - lonely) / np.sqrt((lonely + visit) * visit + empty / _DRAWS)
            plane = " and ".join(dict.fromkeys([space.names[i], space.names[j]]))
            worst = max(worst, (float(pull), plane))
    return worst
