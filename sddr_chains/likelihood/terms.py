"""The terms of a polynomial, and how the best few of many are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ..common.arrays import Array

_SIGNIFICANT = 12  # This fall in chi-squared earns a term its place among hundreds tried.

Monomial = tuple[int, ...]
"""A product of variables, by their sorted indices. The empty one is the constant."""


@dataclass(frozen=True)
class Dip:
    """ln(1 + ((v − centre) / width)²) in one variable or, with no width, the cusp √|v − centre|.

    A density that is zero at a complex v has this term in its logarithm, so a few of them
    follow valleys, shelves and heavy tails where no polynomial can.
    """

    variable: int
    centre: float
    width: float


Term = Monomial | Dip


def quadratic(dimension: int, first: int = 0) -> list[Monomial]:
    """Every monomial up to degree two in consecutive variables."""
    chosen = range(first, first + dimension)
    return [m for degree in range(3) for m in combinations_with_replacement(chosen, degree)]


def evaluate(terms: Sequence[Term], v: Array) -> Array:
    """Each term at each of the (variables, n) points, as a (terms, n) array."""
    values = np.empty((len(terms), v.shape[1]))
    for row, term in zip(values, terms, strict=True):
        if isinstance(term, Dip):
            offset = np.abs(v[term.variable] - term.centre)
            row[:] = np.log1p((offset / term.width) ** 2) if term.width else np.sqrt(offset)
        else:
            row[:] = v[term[0]] if term else 1
            for j in term[1:]:
                row *= v[j]
    return values


def forward_selection(gram: Array, overlap: Array, size: float, most: int) -> list[int]:
    """The terms to add to a fit to `size` independent points, best first.

    `gram` and `overlap` are the terms' products with each other and with the residual. The
    residual has unit norm, as each term had before the fit's own terms were taken out of it.
    """
    left, squares = np.diag(gram), 1.0
    chosen: list[int] = []
    taken = np.zeros((most, len(gram)))  # This is a Cholesky factor, pivoted by gain.
    while len(chosen) < min(most, len(gram)) and squares > 1e-6:
        gain = overlap**2 / np.where(left > 1e-9, left, np.inf)  # Less is rounding.
        k = int(gain.argmax())
        if gain[k] < _SIGNIFICANT * squares / size:
            break
        row = (gram[k] - taken[: len(chosen), k] @ taken[: len(chosen)]) / left[k] ** 0.5
        overlap, left = overlap - row * overlap[k] / left[k] ** 0.5, left - row**2
        taken[len(chosen)], squares = row, squares - gain[k]
        chosen.append(k)
    return chosen
