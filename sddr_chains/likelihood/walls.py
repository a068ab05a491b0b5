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
_MOST_LEAKED = 0.1  # and held-out rows no more than this share of its mass beyond the wall.
_MARGIN = 4  # A tilted wall is moved in by this many times the held-out rows that lay beyond it.
_FIRST_STEEPNESS = 5.0  # The search for a wall starts from a step this steep, per σ.
_SEARCH_DRAWS = 10_000  # The search uses about so many rows and draws.
_NEARLY_ALL = 0.995  # It starts where the fit has most mass beyond this share of the rows.
_MOST_BENT = 4  # A theory code's limit bends in few parameters, and more would blur it.
_BINS_PER_SD, _GRID_END = 2, 4  # Those are picked on a grid that few rows fill, out to so many σ.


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

    def share_beyond(self, integral: Integral, inset: float) -> float:
        """How much of an integral the wall would cut off, if it were moved in so far."""
        return float(integral.weights @ (self.clearance(integral.u) < inset).mean(axis=0))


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
    """The clearest of a blurred bound, a plane and a quadric, if the rows confirm any.

    `inside` marks the rows within the walls that are already known.
    """
    worst = _most_shunned(space, draws, inside)
    bent = [term for n in (1, 2) for term in combinations_with_replacement(sorted(worst), n)]
    shapes: list[list[Monomial]] = [[(worst[0],)], [(j,) for j in range(space.dimension)], bent]
    found = filter(None, (_confirmed(space, draws, inside, terms) for terms in shapes))
    return max(found, key=lambda pair: pair[0], default=(0, None))[1]


def _most_shunned(space: Space, draws: Integral, inside: Array) -> list[int]:
    """The parameter in which the rows fall furthest short of the fit, then its partners in that."""
    side = 2 * _GRID_END * _BINS_PER_SD + 1
    bins = [
        ((u.T.clip(-_GRID_END, _GRID_END) + _GRID_END) * _BINS_PER_SD).astype(int)
        for u in (space.u, draws.u)
    ]

    def shortfall(i: int, j: int) -> float:
        seen, due = (
            np.bincount(b[i] * side + b[j], weights, side**2)
            for b, weights in zip(bins, (space.weights * inside, draws.weights), strict=True)
        )
        return float(np.sum(np.maximum(due - seen, 0) ** 2 / (due + 1 / space.n_eff)))

    lead = max(range(space.dimension), key=lambda j: shortfall(j, j))
    others = sorted({*range(space.dimension)} - {lead}, key=lambda j: -shortfall(lead, j))
    return [lead, *others[: _MOST_BENT - 1]]


def _confirmed(
    space: Space, draws: Integral, inside: Array, terms: list[Monomial]
) -> tuple[float, Wall] | None:
    """A wall in these terms, with its clarity, if each half of the rows confirms the other's."""
    at_rows, at_draws = (evaluate(terms, u.T).T for u in (space.u, draws.u))
    # The small ridge is for a parameter with two values, whose square is linear in it.
    root = np.linalg.cholesky(np.cov(at_rows.T, aweights=space.weights) + 1e-9 * np.eye(len(terms)))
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
    normals, limits, blurs, fillings, clarity = [], [], [], [], 0.0
    for own, other in (halves, halves[::-1]):
        starts = [sides[:, missed.argmax()], masses @ drawn - own @ z]
        rows = np.flatnonzero(own)[:: len(own) // _SEARCH_DRAWS // 2 + 1]
        planes = [
            _sharpest_plane(z[rows], own[rows] / own[rows].sum(), drawn, masses, n) for n in starts
        ]
        normal, place = max(
            planes, key=lambda p: _clarity(own, z @ p[0], masses, drawn @ p[0], p[1])
        )
        height, there = z @ normal, at_draws @ (whiten @ normal)
        fillings.append(_filling(space, other, height, there, draws.weights, place))
        clarity += _clarity(other, height, draws.weights, there, place)
        if not fillings[-1] or clarity < -draws.weights @ (there > place):
            return None
        margin = _MARGIN * max(other @ (height > place), 1 / space.n_eff / 2)
        limit = float(quantile(height, 1 - min(margin, 0.5), own))
        normals.append(whiten @ normal)
        limits.append([limit])
        blurs.append(abs(place - limit))
    wall = Wall(terms, np.array(normals), np.array(limits), float(np.mean(blurs)))
    return (clarity, wall) if clarity > 0 and np.mean(fillings) > _LEAST_FILLED else None


def _clarity(weights: Array, height: Array, masses: Array, drawn: Array, limit: float) -> float:
    """The fit's mass beyond a limit, less a penalty for any rows that lie there."""
    return float(masses @ (drawn > limit) - weights @ (height > limit) / _MOST_LEAKED)


def _filling(
    space: Space, weights: Array, height: Array, drawn: Array, masses: Array, limit: float
) -> float:
    """The rows' mass over the fit's in the layer just inside a limit; 0 if too few were due.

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
    filled = weights @ (in_layer & (height <= limit))
    error = space.bootstrap.error(weights / np.maximum(space.weights, TINY) * (in_layer - filled))
    return float(filled / layer) if filled * beyond > _FEWEST_VISITS * error**2 else 0.0


def _sharpest_plane(
    rows: Array, weights: Array, drawn: Array, masses: Array, start: Array
) -> tuple[Array, float]:
    """The normal and place of the likeliest logistic step between rows and draws."""

    def cost(plane: Array) -> tuple[float, Array]:
        at_rows, kept = plane[0] - rows @ plane[1:], expit(plane[0] - drawn @ plane[1:])
        total = masses @ kept + 1e-300
        by_rows, by_draws = weights * expit(-at_rows), masses * kept * (1 - kept) / total
        slope = np.append(by_draws.sum() - by_rows.sum(), by_rows @ rows - by_draws @ drawn)
        return np.log(total) - weights @ log_expit(at_rows), slope

    normal = _FIRST_STEEPNESS * start / np.linalg.norm(start)
    plane = np.append(quantile(rows @ normal, _NEARLY_ALL, weights), normal)
    best = minimize(cost, plane, jac=True, method="L-BFGS-B", options={"maxfun": 60})
    steepness = np.linalg.norm(best.x[1:])
    return best.x[1:] / steepness, float(best.x[0] / steepness)
