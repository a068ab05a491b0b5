"""Whether a column is a smooth function of others."""

from math import comb

import numpy as np

from .arrays import Array

ROWS_PER_TERM = 4
_HIGHEST_DEGREE = 6
_TERMS = 130  # A fit beyond a quadratic has at most so many, as its time grows with their square.


def affordable_degree(dimension: int, rows: int) -> int:
    """The highest degree of polynomial that these rows can fit, and quickly."""
    most = rows // ROWS_PER_TERM
    degrees = range(3, _HIGHEST_DEGREE + 1)
    affordable = [n for n in degrees if comb(dimension + n, n) <= min(most, _TERMS)]
    return max(affordable, default=2 if comb(dimension + 2, 2) <= most else 1)


def polynomial_residuals(positions: Array, targets: Array, degree: int = _HIGHEST_DEGREE) -> Array:
    """What a polynomial of at most this degree leaves, enlarged to allow for overfitting."""
    count, dimension = positions.shape
    axes = np.linalg.qr(positions - positions.mean(axis=0))[0].T * count**0.5
    latest = [(0, np.ones(count))]  # Each term keeps the first axis that may yet multiply it.
    terms = [np.ones(count)]
    for _ in range(min(degree, affordable_degree(dimension, count))):
        latest = [(i, term * axes[i]) for first, term in latest for i in range(first, dimension)]
        terms += [term for _, term in latest]
    design = np.array(terms)
    design /= np.linalg.norm(design, axis=1, keepdims=True)
    gram = design @ design.T + 1e-12 * np.eye(len(terms))
    residuals = targets - targets.mean(axis=0)
    for _ in range(2):  # The second pass recovers the digits that the normal equations lose.
        residuals = residuals - design.T @ np.linalg.solve(gram, design @ residuals)
    return residuals * count / max(count - len(terms), 1)
