"""Autocorrelation of Markov chains, cut off by Geyer's (1992) initial positive sequence."""

import numpy as np

from ..common.arrays import Array


def lagged_products(series: Array) -> Array:
    """Σ_t y[t] y[t + lag] for every lag, along the first axis."""
    n = len(series)
    unit = 1 << max((2 * n).bit_length() - 3, 0)  # A length with small factors is faster.
    size = unit * -(-2 * n // unit)
    spectrum = np.fft.rfft(series, size, axis=0)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size, axis=0)[:n]


def memory(products: Array) -> int:
    """The lag at which the correlation has sunk into its noise."""
    pairs = products[:-1:2] + products[1::2]
    return max(2 * int(np.argmax(np.append(pairs, 0) <= 0)), 1)


def integrated_time(products: Array) -> float:
    """The integrated autocorrelation time, in steps, from one series' lagged products."""
    if products[0] <= 0:
        return 1.0
    return max(float(2 * products[: memory(products)].sum() / products[0] - 1), 1.0)


def autocorrelation_time(series: Array) -> Array:
    """The integrated time of each quantity in a (step, walker, quantity) array."""
    products = lagged_products(series - series.mean(axis=(0, 1))).sum(axis=1)
    return np.array([integrated_time(column) for column in products.T])
