"""Finding cuts that no file declares: places where the samples end and the surrogate goes on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array, kish_size
from ..density.sample import stops_dead
from .integration import Integral
from .space import Space

_OUTER = 1500  # samples or draws that a search looks at
_STEPS = np.array([1, 0.3, 0.1, 0.03, 0.01])


@dataclass(frozen=True)
class Edge:
    """No sample lies where u · normal exceeds the limit. u · normal has unit variance."""

    normal: Array
    limit: float
    blur: float  # how well the samples place it, near the posterior's centre

    def beyond(self, u: Array, inset: float = 0.0) -> Array:
        return u @ self.normal > self.limit - inset


def ln_inside(edges: Sequence[Edge], u: Array) -> Array:
    return np.where(np.any([edge.beyond(u) for edge in edges], axis=0), -np.inf, 0.0)


def _reach(space: Space, height: Array) -> float:
    """How many independent tries the chain had at its extreme along some direction."""
    rows = space.rows
    return min(3 * rows.bootstrap.n_eff(height), kish_size(rows.weights))


def _edge(space: Space, normal: Array, freedom: int) -> Edge:
    """The edge that touches the samples, blurred by the depth that holds a few of them."""
    height = space.u @ normal
    scale = np.sqrt(space.weights @ height**2)
    height = height / scale
    order = np.argsort(-height)
    share = min((1 + freedom) / _reach(space, height), 0.5)
    inner = height[order[np.searchsorted(np.cumsum(space.weights[order]), share)]]
    return Edge(normal / scale, float(height.max()), float(height.max() - inner))


def abrupt_ends(space: Space) -> list[Edge]:
    """Single parameters whose samples stop dead, well short of any known bound."""
    normals = np.vstack([np.eye(space.dimension), -np.eye(space.dimension)])
    abrupt = stops_dead(space.u @ normals.T, space.weights, np.append(space.high, -space.low))
    return [_edge(space, normal, 0) for normal in normals[abrupt]]


def hidden_edge(space: Space, whole: Integral) -> Edge | None:
    """A half-space without samples in which the surrogate has improbably much of its mass."""
    d, heavy = space.dimension, whole.weights > 0
    draws, masses = whole.u[heavy], whole.weights[heavy]
    moves = np.hstack([np.eye(d), space.principal])
    shift = space.principal @ space.principal.T @ (masses @ draws)
    starts = np.column_stack([moves, -moves, shift])
    missed = masses @ (draws @ starts > (space.u @ starts).max(axis=0))
    for k in dict.fromkeys([*np.argsort(-missed)[:3].tolist(), 4 * d]):
        start = starts[:, k]
        tilted = _climb(start, moves, space.u, draws, masses)
        tries = _reach(space, space.u @ tilted)
        plain, best = (tries * masses @ (draws @ n > (space.u @ n).max()) for n in (start, tilted))
        chance = 2 + 1.5 * d  # what tilting gains with no cut at all
        if best > 12 + chance or (k < 4 * d and plain > 20):
            simple = k < 4 * d and best - plain < chance
            return _edge(space, start, 0) if simple else _edge(space, tilted, min(d, 8))
    return None


def _climb(normal: Array, moves: Array, samples: Array, draws: Array, masses: Array) -> Array:
    """Tilt a plane, always touching the samples, to cut off as much of the draws as it can."""
    tilts = np.hstack([sign * step * moves for step in _STEPS for sign in (1, -1)])
    for _ in range(4):
        normal = normal / max(float((samples @ normal).std()), 1e-300)
        outer = [np.argsort(-(points @ normal))[:_OUTER] for points in (samples, draws)]
        near, far, mass = samples[outer[0]], draws[outer[1]], masses[outer[1]]
        for count in range(6):
            trials = np.column_stack([normal, normal[:, None] + tilts])
            best = int((mass @ (far @ trials > (near @ trials).max(axis=0))).argmax())
            if not best:
                if not count:
                    return normal
                break
            normal = trials[:, best]
    return normal
