"""Finding chains or walkers that sit in separate modes and never cross."""

import numpy as np

from ..common.arrays import Array

_ENDS = (0.02, 0.98)  # A walker's range leaves out its odd rows, such as those of a burn-in.


def mode_of_each(values: Array, walker: Array) -> dict[int, int]:
    """A mode's number for each walker, given (row, parameter) values and each row's walker.

    Two modes are separate if, along a parameter or along the direction in which the walkers
    differ most, a gap wider than one standard deviation lies between the walkers' ranges.
    """
    numbers, row_walker = np.unique(walker, return_inverse=True)
    order = np.argsort(row_walker, kind="stable")
    rows = np.split(order, np.cumsum(np.bincount(row_walker))[:-1])
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    means = np.array([values[own].mean(axis=0) for own in rows])
    within = np.atleast_2d(np.cov((values - means[row_walker]).T))
    widths, axes = np.linalg.eigh(within)
    whiten = axes / np.sqrt(np.maximum(widths, 1e-9))
    direction = whiten @ np.linalg.svd(means @ whiten, full_matrices=False)[2][0]
    values = np.column_stack([values, values @ direction])
    widths = np.sqrt(np.append(np.diag(within), 1))
    low, high = np.stack([np.quantile(values[own], _ENDS, axis=0) for own in rows], axis=-1)
    sides = []
    for starts, ends, width in zip(low, high, widths, strict=True):
        rank = np.argsort(starts)
        gaps = starts[rank[1:]] > np.maximum.accumulate(ends[rank])[:-1] + width
        sides.append(np.append(0, np.cumsum(gaps))[np.argsort(rank)])
    modes = np.unique(np.transpose(sides), axis=0, return_inverse=True)[1].ravel()
    return dict(zip(numbers.tolist(), modes.tolist(), strict=True))
