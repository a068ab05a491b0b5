"""Finding limits that no file declares: surfaces where the rows end and the fit goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from ..common.arrays import Array, quantile
from .integration import Integral
from .space import TINY, Space, evenly
from .terms import Monomial, evaluate

_FEWEST_VISITS = 12  # Where so many visits are expected, chance gives none once in 160,000 times.
_THICKEST_LAYER = 0.1  # The layer inside a wall holds as much mass as lies beyond, up to this.
_LEAST_FILLED = 0.7  # The rows must hold this share of the fit's mass in that layer,
_MOST_LEAKED = 0.15  # and held-out rows no more than this share of its mass beyond the wall.
_MARGIN = 4  # A tilted wall is moved in by this many times the held-out rows that lay beyond it.
_FIRST_STEEPNESS = 5.0  # The search for a plane starts from a step this steep, per σ.
_SEARCH_DRAWS = 10_000  # The search uses about so many rows and draws.
_NEARLY_ALL = 0.995  # It starts where the fit has most mass beyond this share of the rows.
_MOST_BENT = 3  # A theory code's limit bends in few parameters, and more would blur it.


@dataclass(frozen=True)
class Wall:
    """Each fit is zero where a sum of terms, such as u₀ or u₀u₁, exceeds its limit."""

    terms: Sequence[Monomial]
    normals: Array  # These are the terms' coefficients, with one row for each fit.
    limits: Array
    blur: float  # The true wall may be this far from there.

    def clearance(self, u: Array) -> Array:
        """How far (n, d) points lie inside each fit's wall, as a (2, n) array."""
        return self.limits - self.normals @ evaluate(self.terms, u.T)

    @property
    def parameters(self) -> set[int]:
        """Those in its leading terms."""
        sizes = np.abs(self.normals[0])
        return {j for i in np.flatnonzero(sizes > sizes.max() / 2) for j in self.terms[i]}

    def uncertain_share(self, integral: Integral) -> float:
        """The relative error in an integral, from where the wall lies."""
        return float(integral.weights @ (self.clearance(integral.u) < self.blur).mean(axis=0)) / 2


def ln_inside(walls: Sequence[Wall], u: Array) -> Array:
    """0 or −inf for each fit at (n, d) points."""
    beyond = sum((wall.clearance(u) < 0 for wall in walls), np.zeros((2, len(u))))
    return np.where(beyond, -np.inf, 0.0)


def undeclared_bounds(space: Space, draws: Integral) -> list[Wall]:
    """Single parameters whose rows stop dead, short of any known bound."""
    sides = np.vstack([np.eye(space.dimension), -np.eye(space.dimension)])
    heights, drawn = sides @ space.u.T, sides @ draws.u.T
    outside = drawn > heights.max(axis=1)[:, None]
    crossed, walls = outside.sum(axis=0), []
    for side, height, there, beyond in zip(sides, heights, drawn, outside, strict=True):
        (j,) = np.flatnonzero(side).tolist()
        masses = draws.weights * (crossed == beyond)  # These cross no other parameter's range.
        if _filling(space, space.weights, height, there, masses, height.max()) > _LEAST_FILLED:
            blur = height.max() - quantile(height, 1 - min(1 / space.n_eff, 0.5), space.weights)
            normals, limits = np.full((2, 1), side[j]), np.full((2, 1), height.max())
            walls.append(Wall([(j,)], normals, limits, float(blur)))
    return walls


def next_wall(space: Space, draws: Integral, inside: Array) -> Wall | None:
    """A plane or, failing that, a surface that bends in the parameters that fit worst.

    `inside` marks the rows within the walls that are already known.
    """
    flat: list[Monomial] = [(j,) for j in range(space.dimension)]
    weights = space.weights * inside / (space.weights @ inside)
    gaps = (draws.weights @ draws.u**n - weights @ space.u**n for n in (1, 2))
    worst = np.sort(np.argsort(-np.hypot(*gaps))[:_MOST_BENT]).tolist()
    bent = [*flat, *combinations_with_replacement(worst, 2)]
    return _confirmed(space, draws, inside, flat) or _confirmed(space, draws, inside, bent)


def _confirmed(space: Space, draws: Integral, inside: Array, terms: list[Monomial]) -> Wall | None:
    """A wall in these terms that each half of the rows finds, and the other half confirms."""
    at_rows, at_draws = (evaluate(terms, u.T).T for u in (space.u, draws.u))
    root = np.linalg.cholesky(np.atleast_2d(np.cov(at_rows.T, aweights=space.weights)))
    whiten = np.linalg.inv(root).T
    picks, counts = np.unique(evenly(draws.weights, _SEARCH_DRAWS), return_counts=True)
    z, drawn, masses = at_rows @ whiten, at_draws[picks] @ whiten, counts / _SEARCH_DRAWS
    halves = [space.weights * inside * (space.halves == k) for k in (0, 1)]
    halves = [weights / weights.sum() for weights in halves]
    # The search starts along the term with most mass beyond the rows, and along the
    # step from the rows' mean to the fit's.
    sides = np.hstack([root.T, -root.T])
    last = np.quantile(evaluate(terms, space.typical.T).T @ whiten @ sides, _NEARLY_ALL, axis=0)
    missed = masses @ (drawn @ sides > last)
    normals, limits, blurs, fillings = [], [], [], []
    for own, other in (halves, halves[::-1]):
        starts = [sides[:, missed.argmax()], masses @ drawn - own @ z]
        rows = np.flatnonzero(own)[:: len(own) // _SEARCH_DRAWS // 2 + 1]
        planes = [
            _sharpest_plane(z[rows], own[rows] / own[rows].sum(), drawn, masses, n) for n in starts
        ]
        _, normal, place = min(planes, key=lambda plane: plane[0])
        height, there = z @ normal, at_draws @ (whiten @ normal)
        fillings.append(_filling(space, other, height, there, draws.weights, place))
        if not fillings[-1]:
            return None
        margin = _MARGIN * max(other @ (height > place), 1 / space.n_eff / 2)
        limit = float(quantile(height, 1 - min(margin, 0.5), own))
        normals.append(whiten @ normal)
        limits.append([limit])
        blurs.append(abs(place - limit))
    wall = Wall(terms, np.array(normals), np.array(limits), float(np.mean(blurs)))
    return wall if np.mean(fillings) > _LEAST_FILLED else None


def _filling(
    space: Space, weights: Array, height: Array, drawn: Array, masses: Array, limit: float
) -> float:
    """The rows' mass over the fit's in the layer just inside a limit; 0 unless they stop there.

    It is near one at a wall. Rows that thin out gradually give less, as when the column is too
    wide or the chain has failed to enter a narrow tail.
    """
    inside = drawn <= limit
    if not masses @ inside > 0:
        return 0.0
    masses = masses / (masses @ inside)
    outside = masses[~inside]
    beyond = outside.sum() - 2 * np.linalg.norm(outside)  # A few heavy draws may be noise.
    layer = min(beyond, _THICKEST_LAYER)
    if layer < _FEWEST_VISITS * (weights @ weights) / 4:
        return 0.0
    in_layer = height > quantile(drawn[inside], 1 - layer, masses[inside])
    filled, leaked = weights @ (in_layer & (height <= limit)), weights @ (height > limit)
    if leaked > _MOST_LEAKED * beyond:
        return 0.0
    error = space.bootstrap.error(weights / np.maximum(space.weights, TINY) * (in_layer - filled))
    return float(filled / layer) if filled * beyond > _FEWEST_VISITS * error**2 else 0.0


def _sharpest_plane(
    rows: Array, weights: Array, drawn: Array, masses: Array, start: Array
) -> tuple[float, Array, float]:
    """The cost, normal and place of the likeliest logistic step between rows and draws."""

    def cost(plane: Array) -> tuple[float, Array]:
        at_rows, kept = plane[0] - rows @ plane[1:], expit(plane[0] - drawn @ plane[1:])
        total = masses @ kept + 1e-300
        by_rows, by_draws = weights * expit(-at_rows), masses * kept * (1 - kept) / total
        slope = np.append(by_draws.sum() - by_rows.sum(), by_rows @ rows - by_draws @ drawn)
        return np.log(total) - weights @ log_expit(at_rows), slope

    normal = _FIRST_STEEPNESS * start / np.linalg.norm(start)
    plane = np.append(quantile(rows @ normal, 0.99, weights), normal)
    best = minimize(cost, plane, jac=True, method="L-BFGS-B", options={"maxfun": 60})
    steepness = np.linalg.norm(best.x[1:])
    return float(best.fun), best.x[1:] / steepness, float(best.x[0] / steepness)
