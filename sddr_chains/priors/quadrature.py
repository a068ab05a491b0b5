"""Deterministic integrals over the unit cube, of functions with steps and narrow peaks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..common.arrays import Array, kish_size
from ..uncertainty import Estimate

TOLERANCE = 2e-4  # Past this relative error, the nodes are multiplied once.
_SHIFTS = 4
_GROWTH = 8
_SCOUTS = 1000  # Each shift has so many nodes while a peak is sought.

Integrand = Callable[[Array], Array]
"""ln f at (n, d) points."""


@dataclass(frozen=True)
class Nodes:
    """Points of the cube, with ln of each one's share of the integral."""

    points: Array
    ln_f: Array
    ln_volume: Array
    error: float  # It is relative, and comes from the scatter between shifted lattices.

    @property
    def ln_total(self) -> Estimate:
        terms = self.ln_f + self.ln_volume
        top = terms.max(initial=-np.inf)
        total = top + np.log(np.exp(terms - top).sum()) if np.isfinite(top) else top
        return Estimate(total, self.error)

    def weights(self, power: float = 1.0) -> Array:
        """Normalised weights under f to this power."""
        terms = power * self.ln_f + self.ln_volume
        weights = np.exp(terms - terms.max())
        return weights / weights.sum()

    def count(self, power: float = 1.0) -> float:
        """The effective number of nodes."""
        return kish_size(self.weights(power))


@dataclass(frozen=True)
class _Peak:
    """Correlated logistic variates, whose tails are wider than a Gaussian's."""

    centre: Array
    root: Array

    def place(self, unit: Array) -> Array:
        return self.centre + np.log(unit / (1 - unit)) @ self.root.T

    def ln_density(self, points: Array) -> Array:
        z = np.abs((points - self.centre) @ np.linalg.inv(self.root).T)
        return -(z + 2 * np.log1p(np.exp(-z))).sum(axis=1) - np.log(np.diag(self.root)).sum()


def integrate(ln_f: Integrand, dimension: int, size: int, *, refine: bool = True) -> Nodes:
    """Lattice rules of `size` points each, drawn towards the peak if the function has one."""
    if not dimension:
        return Nodes(np.zeros((1, 0)), ln_f(np.zeros((1, 0))), np.zeros(1), 0.0)
    nodes, peak = _evaluate(ln_f, dimension, size, None), None
    if len(nodes.points) and nodes.count() < 0.1 * _SHIFTS * size:
        peak = _find_peak(ln_f, nodes)
        nodes = _evaluate(ln_f, dimension, size, peak)
    if nodes.error > TOLERANCE and refine:
        nodes = _evaluate(ln_f, dimension, _GROWTH * size, peak)
    return nodes


@lru_cache(maxsize=6)
def _lattices(size: int, dimension: int) -> tuple[Array, Array]:
    """The points of a few shifted lattices, and which one each belongs to.

    One coordinate takes even steps, and the others powers of a generalised golden ratio. Such
    points follow the edge of a cut better than a lattice tuned for smooth functions does.
    """
    golden = 2.0
    for _ in range(60):
        golden = (1 + golden) ** (1 / max(dimension, 2))
    steps = np.append(1 / size, golden ** -np.arange(1.0, dimension))
    shifts = np.random.default_rng(0).random((_SHIFTS, 1, dimension))
    unit = (np.arange(size)[:, None] * steps + shifts).reshape(-1, dimension)
    return np.clip(unit - np.floor(unit), 1e-15, 1 - 1e-15), np.repeat(np.arange(_SHIFTS), size)


def _evaluate(ln_f: Integrand, dimension: int, size: int, peak: _Peak | None) -> Nodes:
    """With a peak, half of the nodes follow it and half stay even, in case there is another."""
    unit, rule = _lattices(size, dimension)
    points, ln_volume = unit, np.full(len(unit), -np.log(len(unit)))
    if peak:
        points, rule = np.vstack([unit, peak.place(unit)]), np.tile(rule, 2)
        inside = np.all((points > 0) & (points < 1), axis=1)
        points, rule = points[inside], rule[inside]
        ln_volume = ln_volume[0] - np.logaddexp(0, peak.ln_density(points))
    values = np.broadcast_to(ln_f(points), len(points))
    kept = np.flatnonzero(values > -np.inf)
    points, values, ln_volume = points.take(kept, axis=0), values[kept], ln_volume[kept]
    if not len(kept):
        return Nodes(points, values, ln_volume, np.inf)
    terms = values + ln_volume
    terms = np.exp(terms - terms.max())
    sums = np.bincount(rule[kept], terms, _SHIFTS)
    # The lattices can agree by chance, so one node's share is the least error that is claimed.
    error = max(sums.std(ddof=1) / sums.mean() / _SHIFTS**0.5, 1 / kish_size(terms))
    return Nodes(points, values, ln_volume, float(error))


def _find_peak(ln_f: Integrand, nodes: Nodes) -> _Peak:
    """Close in on the mass, flattening the function as far as needed to see its shape."""
    dimension, settled = nodes.points.shape[1], 0
    floor = 1 / (_SHIFTS * _SCOUTS) / dimension  # This keeps a fit to few nodes from collapsing.
    for _ in range(30):
        enough = min(40 * dimension, len(nodes.points) / 2)
        power = next((p for p in 0.5 ** np.arange(60) if nodes.count(p) >= enough), 0.0)
        weights = nodes.weights(power)
        centre = weights @ nodes.points
        covariance = (nodes.points - centre).T @ ((nodes.points - centre) * weights[:, None])
        covariance += np.diag(1e-12 * np.diag(covariance) + floor**2)
        peak = _Peak(centre, 0.65 * np.linalg.cholesky(covariance))
        settled += power == 1
        scouted = _evaluate(ln_f, dimension, _SCOUTS, peak)
        if settled == 3 or not len(scouted.points):
            break
        nodes, floor = scouted, floor / 100
    return peak
