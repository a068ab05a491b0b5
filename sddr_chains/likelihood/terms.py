"""The functions that a log-likelihood is built from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array

Monomial = tuple[int, ...]
"""A product of variables, by their sorted indices. The empty one is the constant."""


class Dip(NamedTuple):
    """ln(1 + ((v − centre) / width)²) in one variable.

    A density that is zero at a complex v has this term in its logarithm, so a few of them
    follow valleys, shelves and heavy tails where no polynomial can.
    """

    variable: int
    centre: float
    width: float


Term = Monomial | Dip


def evaluate(terms: Sequence[Term], v: Array) -> Array:
    """Each term at each point, as a (terms, n) array."""
    values = np.empty((len(terms), v.shape[1]))
    known: dict[Monomial, Array] = {(): np.ones(v.shape[1])}

    def product(monomial: Monomial) -> Array:
        if monomial not in known:
            known[monomial] = product(monomial[:-1]) * v[monomial[-1]]
        return known[monomial]

    for row, term in zip(values, terms, strict=True):
        if isinstance(term, Dip):
            np.log1p(((v[term.variable] - term.centre) / term.width) ** 2, out=row)
        elif term:
            known[term] = np.multiply(product(term[:-1]), v[term[-1]], out=row)
        else:
            row[:] = 1
    known.clear()  # `product` refers to itself, which would keep these until a collection
    return values
