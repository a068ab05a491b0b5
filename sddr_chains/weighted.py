"""Summaries of values whose weights sum to one."""

import numpy as np
from numpy.typing import ArrayLike

from .types import Array


def spread(values: Array, weights: Array) -> Array:
    """The standard deviation of one value per row, or of each column."""
    return np.sqrt(weights @ (values - weights @ values) ** 2)


def quantile(values: Array, levels: ArrayLike, weights: Array) -> Array:
    return np.quantile(values, np.asarray(levels, float), weights=weights, method="inverted_cdf")
