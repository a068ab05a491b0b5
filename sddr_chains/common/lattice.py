"""Evenly spread points in the unit cube, for integrals in any dimension."""

from functools import lru_cache

import numpy as np

from .arrays import Array

_TRIALS = 24


def lattice(size: int, dimension: int, shift: Array | None = None) -> Array:
    """About `size` points of a Korobov lattice, moved by `shift` and folded by the tent map."""
    size, generator = _generator(size, dimension)
    if shift is None:
        shift = np.full(dimension, 0.25 / size)
    points = (np.outer(np.arange(size), generator) % size / size + shift) % 1
    return np.clip(1 - np.abs(2 * points - 1), 1e-12, 1 - 1e-12)


@lru_cache
def _generator(size: int, dimension: int) -> tuple[int, Array]:
    """A prime size, and the best of a few generators by worst-case error on smooth integrands."""
    while any(size % factor == 0 for factor in range(2, int(size**0.5) + 1)):
        size += 1
    index = np.arange(size)
    penalty = 1 + 2 * np.pi**2 * min(1, 1 / dimension) * ((index / size - 0.5) ** 2 - 1 / 12)
    roots = np.linspace(0.11, 0.49, _TRIALS) ** 1.1 * size
    generators = [np.array([pow(int(r), j, size) for j in range(dimension)]) for r in roots]
    return size, min(generators, key=lambda g: penalty[np.outer(g, index) % size].prod(0).sum())
