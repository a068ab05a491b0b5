"""Undoing the ties that a file's rounding leaves in a tested quantity."""

import numpy as np

from ..errors import Refusal
from ..types import Array
from ..weighted import spread

# In standard deviations.
_NOTICEABLE = 0.001
_COARSEST = 0.35

_HEAVIEST = 0.1  # the share of the posterior on one value that makes it a point mass


def unround(name: str, x: Array, weights: Array, low: float, high: float, seed: int) -> Array:
    """Values on a visible grid, spread evenly over their cells. Others are left as they are."""
    sd, stride = spread(x, weights), len(x) // 4000 + 1
    values, cell, counts = np.unique(x[::stride], return_inverse=True, return_counts=True)
    step = np.diff(values).min() if len(values) > 1 else 0.0
    if step < _NOTICEABLE * sd or counts.max() == 1:
        tied = np.bincount(cell, weights[::stride]) * (counts > 1) / weights[::stride].sum()
        if len(values) > 1 and tied.max() > _HEAVIEST:
            raise Refusal(
                f"{tied.max():.0%} of the posterior lies at exactly {name} = "
                f"{values[tied.argmax()]:g}, so it has no density. Check the run for clipped "
                "values or a stuck start, or compare regions."
            )
        return x
    if step > _COARSEST * sd:
        raise Refusal(
            f"{name} comes in steps of {step:g}, too coarse for a density whose width is "
            f"{sd:.2g}. Save the chain with more digits or, if it is discrete, compare regions."
        )
    first, last = np.maximum(x - step / 2, low), np.minimum(x + step / 2, high)
    return first + (last - first) * np.random.default_rng(seed).random(len(x))
