"""Types for arrays, and summaries of values whose weights sum to one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Columns = Mapping[str, Array]
"""Equally long arrays by parameter name."""

_HUGE = 1e100  # No real value is larger, and the squares of larger ones overflow.


def is_usable(values: Array) -> Array:
    """Which values are numbers that statistics can be computed from."""
    return np.abs(values) < _HUGE


def read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values


def std(values: Array, weights: Array) -> Array:
    """The standard deviation of one value per row, or of each column."""
    return np.sqrt(weights @ (values - weights @ values) ** 2)


def covariance(values: Array, weights: Array) -> Array:
    """The covariance matrix of (n, d) values, even if d is one."""
    return np.atleast_2d(np.cov(values.T, aweights=weights, ddof=0))


def quantile(values: Array, shares: ArrayLike, weights: Array) -> Array:
    return np.quantile(values, np.asarray(shares, float), weights=weights, method="inverted_cdf")


def kish_size(weights: Array) -> float:
    """How many equally weighted, independent rows would be worth as much (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))
