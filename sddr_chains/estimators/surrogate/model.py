"""The surrogate itself: two independent fits to the log-posterior, on alternate blocks of rows."""

import numpy as np

from ...types import Array
from .candidates import quadratic
from .regression import Points, grow, P
from .space import Space, Untrusted
from .terms import evaluate, variables

LARGEST_SCATTER = 0.5  # one dropped column leaves 0.7
_BLOCK_STEPS = 32
_CHUNK = 2048


class Model:
    """ln posterior at any point, with the variants that show how uncertain it is."""

    def __init__(self, space: Space) -> None:
        self.space = space
        weights, level = space.weights, space.level
        step, walker = space.rows.steps_and_walkers
        fold = (step // _BLOCK_STEPS + walker) % 2
        # Rows far below the bulk, as nested runs have, count for less and less.
        order = np.argsort(level)
        edge, middle = level[order][np.searchsorted(np.cumsum(weights[order]), [0.01, 0.5])]
        depth = np.maximum(edge - level, 0)
        usable = np.isfinite(level) & (depth < 15 + 0.5 * (middle - edge))
        root_weights = np.exp(-depth / 6) * (1 + P['up'] * np.clip(np.abs(space.u).max(axis=1) - 2, 0, 2))
        self.offset = float(weights @ space.target)
        self.ceiling = float(level.max()) - self.offset + 3

        terms = len(quadratic(space.dimension))
        halves = [_spread(space, usable & (fold == k), 2500 + 3 * terms) for k in (0, 1)]
        if (fewest := min(map(len, halves))) < 1.5 * terms + 50:
            raise Untrusted(
                f"{2 * fewest} distinct rows are too few to fit it in {space.dimension} parameters"
            )
        points = [
            Points(variables(space.u[i], space.principal), space.target[i] - self.offset, root_weights[i])
            for i in halves
        ]
        bounds = np.array([space.low, space.high])
        fits = [grow(points[k], points[1 - k], bounds, k) for k in (0, 1)]
        self.terms = list(dict.fromkeys(term for fit in fits for term in fit.terms))
        place = {term: i for i, term in enumerate(self.terms)}
        self.coefficients = np.zeros((4, len(place)))  # both best fits, then both rough ones
        for k, fit in enumerate(fits):
            self.coefficients[np.ix_([k, k + 2], [place[t] for t in fit.terms])] = fit.best, fit.rough

        # Each row's residual, from the fit that did not see it.
        predicted = self.fits(space.u)[1 - fold, np.arange(len(fold))]
        self.residual = np.clip(space.target - self.offset - predicted, -3, 3)
        self.scatter = float(weights @ self.residual**2) ** 0.5
        if not self.scatter <= LARGEST_SCATTER:
            raise Untrusted(
                f"it scatters by {self.scatter:.2f} about the best fit to the sampled columns, "
                "as it does when it is noisy, too far from Gaussian, or columns were dropped"
            )

    def fits(self, u: Array) -> Array:
        pieces = (variables(u[i : i + _CHUNK], self.space.principal) for i in range(0, len(u), _CHUNK))
        return np.hstack([np.zeros((4, 0)), *(self.coefficients @ evaluate(self.terms, v) for v in pieces)])

    def __call__(self, u: Array) -> tuple[Array, Array]:
        """ln posterior at (n, d) points, and each of four variants' departure from it.

        Polynomials run away where no row holds them down. There the lower fit is taken, and
        a point far above every row counts for nothing.
        """
        value = self.space.ln_prior(u)
        inside = np.isfinite(value)
        fits = self.fits(u[inside])
        centre = np.minimum(fits[:2].mean(axis=0), fits[:2].min(axis=0) + 0.25)
        value[inside] += centre
        departures = np.zeros((4, len(u)))
        departures[:, inside] = np.clip(fits - centre, -5, 5)
        return np.where(value < self.ceiling, value, -np.inf), departures


def _spread(space: Space, eligible: Array, most: int) -> Array:
    """Up to `most` distinct rows, favouring the outskirts, in an order that files do not affect."""
    rows = np.flatnonzero(eligible)
    radius = np.abs(space.u[rows]).max(axis=1) + 1e-3 * np.linalg.norm(space.u[rows], axis=1)
    rows = rows[np.unique(-radius, return_index=True)[1]]
    if len(rows) <= most:
        return rows
    share = np.linspace(0, 1, most)
    return rows[np.round(share * (most - 1) + share**2 * (len(rows) - most)).astype(int)]
