"""The tested quantities as a figure's axes."""

import numpy as np

from .. import typeset
from ..ratio import Test
from ..types import Array
from ..weighted import quantile
from . import canvas


def tested_values(test: Test) -> Array:
    """The tested quantities at each row."""
    return np.column_stack([quantity.values(test.chain) for quantity in test.quantities])


def spaced(test: Test, samples: Array, index: int, count: int) -> Array:
    """Evenly spaced values of one tested quantity, over the posterior and the test point."""
    axis = test.question.axes[index]
    low, high = extent(samples[:, index], test.chain.weights, test.inner[index])
    return np.linspace(max(low, axis.low), min(high, axis.high), count)


def extent(values: Array, weights: Array, point: float) -> tuple[float, float]:
    low, high = quantile(values, [0.001, 0.999], weights)
    low, high = min(low, point), max(high, point)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


def axis_label(test: Test, index: int) -> str:
    return typeset.quantity(test.question.names[index], test.labels, canvas.plain)
