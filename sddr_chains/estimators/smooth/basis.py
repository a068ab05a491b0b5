"""The functions that a log-density is built from, and the priors on their coefficients."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import factorial

import numpy as np

from ...types import Array
import os, json
P = dict(clip=6., width=.9, eps=1., q=1., decay=[.25,.6], pg=.4, k=2., margin=1.5, amp0=.03, pp=.3, tops=3, lin=0., deg=4, hi=1.)
P.update(json.loads(os.environ.get("P", "{}")))

_FREE_SD = 30.0  # of the quadratic's coefficients: in effect unconstrained


@dataclass(frozen=True)
class Bumps:
    """Gaussian bumps of one width, in a projection of z."""

    projection: Array  # (d, k), in units of the bumps' spacing
    centres: Array  # (m, k)
    level: int  # each level halves the spacing
    joint: bool  # in all dimensions, or along one parameter

    def __call__(self, z: Array) -> Array:
        y = z @ self.projection
        exponent = y @ self.centres.T - 0.5 * (y**2).sum(axis=1)[:, None]
        exponent -= 0.5 * (self.centres**2).sum(axis=1)
        return np.exp(np.maximum(exponent / P["width"] ** 2, -30))


def _ladder(z: Array, weights: Array, projection: Array, most: int, joint: bool) -> list[Bumps]:
    """Ever finer grids of bumps, for as long as `most` of them can cover the samples."""
    ladder = []
    for level in range(12):
        scaled = projection * 2.0 ** (level - 1)
        cells = np.round(z @ scaled)
        first, cell = group(cells)
        mass = np.bincount(cell, weights)
        fullest = np.argsort(-mass, kind="stable")[:most]
        if level and mass[fullest].sum() < 0.75:
            break
        ladder.append(Bumps(scaled, cells[first[fullest]], level, joint))
    return ladder


def group(cells: Array) -> tuple[Array, Array]:
    """Of (n, k) whole numbers: one row from each set of equal rows, and each row's set."""
    key = np.zeros(len(cells))
    for column in cells.T:
        key = key * (np.ptp(column) + 1) + column - column.min()
    _, first, cell = np.unique(key, return_index=True, return_inverse=True)
    return first, cell


class Basis:
    """Polynomials up to degree four, then bumps on several scales."""

    def __init__(self, z: Array, weights: Array, axes: Array) -> None:
        """`axes` holds, in its columns, the direction in z of each tested parameter."""
        d = z.shape[1]
        self.powers = np.array(
            [
                np.bincount(term, minlength=d)
                for degree in range(1, (P["deg"] if d < 3 else 4) + 1)
                for term in combinations_with_replacement(range(d), degree)
            ]
        )
        self.bumps = _ladder(z, weights, np.eye(d), 24 if d == 1 else 90, joint=True)
        if d > 1:
            for axis in axes.T:
                self.bumps += _ladder(z, weights, axis[:, None], 14, joint=False)
        sizes = [len(bumps.centres) for bumps in self.bumps]
        blank = np.zeros(len(self.powers), int)
        self.degree = np.append(self.powers.sum(axis=1), np.zeros(sum(sizes), int))
        self.level = np.append(blank - 1, np.repeat([b.level for b in self.bumps], sizes))
        self.joint = np.append(blank, np.repeat([b.joint for b in self.bumps], sizes)) > 0
        self.free = (self.degree == 1) | (self.degree == 2)

    def __call__(self, z: Array) -> Array:
        """Every function at each of the (n, d) points."""
        quadratic = self.powers.sum(axis=1) <= 2
        tamed = P["clip"] * np.arcsinh(z / P["clip"])  # keeps heavy tails from ruling the fit
        polynomials = [_hermite(z, self.powers[quadratic]), _hermite(tamed, self.powers[~quadratic])]
        return np.hstack([*polynomials, *(bumps(z) for bumps in self.bumps)])

    def shapes(self) -> list[tuple[Array, Array, float]]:
        """Families of priors: the coefficients' relative sd, the amplitudes, the family's weight."""
        families = []
        d = self.powers.shape[1]
        poly = lambda r: np.where(self.degree > 2, r ** (self.degree - 3.0), 0.0)
        for ratio in (0.15 * P["q"], 0.6 * P["q"]):
            families.append((poly(ratio), P["eps"] * np.geomspace(0.01, 1, 9), P["pp"] / 2))
        bumpy = []
        for joint in {bumps.joint for bumps in self.bumps}:
            ours = (self.level >= 0) & (self.joint == joint)
            finest = self.level[ours].max()
            for top in range(0, max(finest - 1, 1)):
                for decay in P["decay"]:
                    sd = np.where(ours, decay ** np.abs(self.level - top) , 0.0)
                    sd = np.where(ours & (self.level < top), P["hi"], sd)
                    sd = np.where(sd > 0.003, sd, 0) + P["lin"] * poly(0.3)
                    bumpy.append((sd, np.geomspace(P["amp0"], 30, 13), 0.5**top))
        total = sum(weight for _, _, weight in bumpy)
        return families + [(sd, a, w / total * (1 - P["pg"] - P["pp"])) for sd, a, w in bumpy]


def _hermite(z: Array, powers: Array) -> Array:
    """Products of Hermite polynomials, orthonormal under a standard normal."""
    top = powers.max()
    norms = np.sqrt([factorial(k) for k in range(top + 1)])
    values = np.ones((len(z), len(powers)))
    for column, power in zip(z.T, powers.T, strict=True):
        values *= (np.polynomial.hermite_e.hermevander(column, top) / norms)[:, power]
    return values
