"""The polynomials and bumps that a log-density is built from, and priors on their sizes."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import factorial

import numpy as np

from ..common.arrays import Array

_BUMP_WIDTH = 0.9  # This is in units of the bumps' spacing.
# By dimension: the highest degree, and the σ beyond which high powers stop growing so fast.
_POLYNOMIALS = {1: (7, 6.0), 2: (5, 15.0)}
_CHUNK = 8192
# These are the prior odds against a plain Gaussian of each kind of departure from it.
_POLYNOMIAL_ODDS, _BUMPY_ODDS, _CUSP_ODDS = 0.15, 0.17, 0.03


@dataclass(frozen=True)
class Bumps:
    """A grid of Gaussian bumps in a projection of z."""

    projection: Array  # This (d, k) matrix leads to units of the bumps' spacing.
    centres: Array  # Its shape is (bumps, k).
    octave: int  # The spacing is two standard deviations at octave 0, and halves at each next.
    joint: bool  # The grid fills all dimensions, or else lies along one parameter.

    def __call__(self, z: Array) -> Array:
        y = z @ self.projection
        exponent = y @ self.centres.T - 0.5 * (y**2).sum(axis=1)[:, None]
        exponent -= 0.5 * (self.centres**2).sum(axis=1)
        return np.exp(np.maximum(exponent / _BUMP_WIDTH**2, -30))


class Basis:
    """The functions, and arrays that describe each of them."""

    def __init__(
        self, z: Array, weights: Array, axes: Array, bounds: list[tuple[Array, float]]
    ) -> None:
        """`axes` holds in its columns each tested parameter's direction in z.

        Each of the `bounds` gets a cusp: the square root of the distance from it. A power that
        is sampled in place of an amplitude has one.
        """
        self._bounds = bounds
        self.dimension = d = z.shape[1]
        highest, self._tame = _POLYNOMIALS.get(d, (4, 15.0))
        self._powers = np.array(
            [
                np.bincount(term, minlength=d)
                for degree in range(1, highest + 1)
                for term in combinations_with_replacement(range(d), degree)
            ]
        )
        self._bumps = _ladder(z, weights, np.eye(d), 24 if d == 1 else 90, joint=True)
        if d > 1:
            for axis in axes.T:
                self._bumps += _ladder(z, weights, axis[:, None], 14, joint=False)

        def describe(
            polynomials: Array | float, bumps: list[Array | float], cusps: int = 0
        ) -> Array:
            sizes = [len(self._powers), *(len(b.centres) for b in self._bumps), len(bounds)]
            pairs = zip([polynomials, *bumps, cusps], sizes, strict=True)
            return np.concatenate([np.broadcast_to(value, size) for value, size in pairs])

        self.degree = describe(self._powers.sum(axis=1), [0] * len(self._bumps))
        self.octave = describe(-1, [b.octave for b in self._bumps], -1)
        self.cusp = (self.degree == 0) & (self.octave < 0)
        self.joint = describe(False, [b.joint for b in self._bumps], False)
        self.place = describe(0.0, [b.centres[:, 0] * 2.0 ** (1 - b.octave) for b in self._bumps])
        self.quadratic = (self.degree == 1) | (self.degree == 2)
        squares = (self.degree == 2) & describe(
            self._powers.max(axis=1) == 2, [False] * len(self._bumps), False
        )
        self.standard_normal = -squares.astype(float) / 2**0.5  # These are its coefficients.

    def __call__(self, z: Array) -> Array:
        """Every function at each of the (n, d) points."""
        low = self._powers.sum(axis=1) <= 2
        tamed = self._tame * np.arcsinh(z / self._tame)
        polynomials = [_hermite(z, self._powers[low]), _hermite(tamed, self._powers[~low])]
        cusps = (
            np.sqrt(np.maximum(z @ normal - edge, 0))[:, None] for normal, edge in self._bounds
        )
        return np.hstack([*polynomials, *(bumps(z) for bumps in self._bumps), *cusps])

    def mean(self, z: Array, weights: Array) -> Array:
        """Each function's weighted sum over the points."""
        starts = range(0, len(z), _CHUNK)
        return np.sum([weights[i : i + _CHUNK] @ self(z[i : i + _CHUNK]) for i in starts], axis=0)

    def combine(self, z: Array, coefficients: Array) -> Array:
        """One sum of the functions, at each point."""
        starts = range(0, len(z), _CHUNK)
        return np.concatenate([self(z[i : i + _CHUNK]) @ coefficients for i in starts])


def group(cells: Array) -> tuple[Array, Array]:
    """Of (n, k) whole numbers: one row from each set of equal rows, and each row's set."""
    key = np.zeros(len(cells))
    for column in cells.T:
        key = key * (np.ptp(column) + 1) + column - column.min()
    _, first, cell = np.unique(key, return_index=True, return_inverse=True)
    return first, cell


def _ladder(z: Array, weights: Array, projection: Array, most: int, *, joint: bool) -> list[Bumps]:
    """Ever finer grids of bumps, for as long as `most` of them can cover the samples."""
    ladder = []
    for octave in range(9):
        scaled = projection * 2.0 ** (octave - 1)
        cells = np.round(z @ scaled)
        first, cell = group(cells)
        mass = np.bincount(cell, weights)
        fullest = np.argsort(-mass.round(12), kind="stable")[:most]
        fullest = fullest[mass[fullest] > 0]
        if octave and mass[fullest].sum() < 0.75:
            break
        ladder.append(Bumps(scaled, cells[first[fullest]], octave, joint))
    return ladder


def _hermite(z: Array, powers: Array) -> Array:
    """Products of Hermite polynomials, orthonormal under a standard normal."""
    top = powers.max()
    norms = np.sqrt([factorial(k) for k in range(top + 1)])
    values = np.ones((len(z), len(powers)))
    for column, power in zip(z.T, powers.T, strict=True):
        values *= (np.polynomial.hermite_e.hermevander(column, top) / norms)[:, power]
    return values


@dataclass(frozen=True)
class Shape:
    """Independent normal priors whose widths are `sd` times one of the amplitudes."""

    sd: Array
    amplitudes: Array
    odds: float


def shapes(basis: Basis) -> list[Shape]:
    """Gentle skews and bends, then roughness on each scale."""
    polynomial = [
        Shape(
            np.where(basis.degree > 2, ratio ** (basis.degree - 3.0), 0.0),
            np.geomspace(0.01, 1, 9),
            _POLYNOMIAL_ODDS / 2,
        )
        for ratio in (0.2, 0.7)
    ]
    if basis.cusp.any():  # The slightest skew beside it lets the cusp be told from the tail.
        polynomial.append(
            Shape(basis.cusp + 0.02 * polynomial[0].sd, np.geomspace(1, 4, 3), _CUSP_ODDS)
        )
    bumpy: list[tuple[Array, float]] = []
    for own in (basis.joint, ~basis.joint & (basis.octave >= 0)):
        for top in range(max(basis.octave[own].max() - 1, 1) if own.any() else 0):
            smooth, rough = (
                own * fall ** np.maximum(basis.octave - top, 0) for fall in (0.25, 0.6)
            )
            bumpy += [(smooth, 0.5**top), (rough, 0.5**top)]
            if basis.dimension == 1:  # It may be rough on one side only, as a peak on a shelf is.
                for centre in (-1.5, 0, 1.5):
                    window = np.exp(-((basis.place - centre) ** 2) / 2 * (basis.octave > 0))
                    bumpy.append((rough * window, 0.5 ** (top + 1)))
    scale = _BUMPY_ODDS / sum(odds for _, odds in bumpy)
    amplitudes = np.geomspace(0.03, 30, 13)
    return polynomial + [Shape(sd * (sd > 0.003), amplitudes, odds * scale) for sd, odds in bumpy]
