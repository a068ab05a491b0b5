"""The surrogate itself: two independent fits to the log-posterior, each on half of the rows."""

import numpy as np

from ..common.arrays import Array, quantile
from .candidates import Points, quadratic
from .regression import NOISE_DRAWS, grow
from .space import Space, Untrusted
from .straightening import Straightening
from .terms import evaluate

LARGEST_SCATTER = 0.5  # one dropped column leaves 0.7
_BLOCK_STEPS = 32
_CHUNK = 2048


class Model:
    """ln posterior at any point, with the variants that show how uncertain it is."""

    def __init__(self, space: Space) -> None:
        self.space, self.variables = space, Straightening(space)
        self.offset = float(space.weights @ space.target)
        self._ceiling = float(space.level.max()) + 3
        radius = np.abs(space.u).max(axis=1)
        half = _halves(space, radius)
        root_weights = _root_weights(space, radius)
        fewest_terms = len(quadratic(space.dimension))
        points = []
        for k in (0, 1):
            rows = _spread(space, (half == k) & (root_weights > 0), 2200 + 3 * fewest_terms)
            if len(rows) < 1.5 * fewest_terms + 50:
                raise Untrusted(
                    f"about {2 * len(rows)} distinct rows are too few to fit it in "
                    f"{space.dimension} parameters"
                )
            v = self.variables(space.u[rows])
            points.append(Points(v, space.target[rows] - self.offset, root_weights[rows]))
        bounds = np.array([space.low, space.high])
        fits = [
            grow(points[k], points[1 - k], bounds, k, linear=self.variables.linear) for k in (0, 1)
        ]

        self.terms = list(dict.fromkeys(term for fit in fits for term in fit.terms))
        place = {term: i for i, term in enumerate(self.terms)}
        self.coefficients = np.zeros((4 + 2 * NOISE_DRAWS, len(place)))
        for k, fit in enumerate(fits):
            columns = [place[term] for term in fit.terms]
            self.coefficients[k::2, columns] = np.vstack([fit.best, fit.rough, fit.noise])

        # Each row's residual, from the fit that did not see it.
        variants = self.variants(space.u)
        unseen = np.minimum(variants[1 - half, np.arange(len(half))], _centre(variants) + 0.25)
        self.residual = np.clip(space.target - unseen, -3, 3)
        self.scatter = float(space.weights @ self.residual**2) ** 0.5
        if not self.scatter <= LARGEST_SCATTER:
            raise Untrusted(
                f"it scatters by {self.scatter:.2f} about the best fit to the sampled columns, "
                "as it does when it is noisy, too far from Gaussian, or columns were dropped"
            )

    def variants(self, u: Array) -> Array:
        """ln L at (n, d) points by both best fits, then both rough ones, then their noise."""
        values = np.empty((len(self.coefficients), len(u)))
        for i in range(0, len(u), _CHUNK):
            v = self.variables(u[i : i + _CHUNK])
            values[:, i : i + _CHUNK] = self.coefficients @ evaluate(self.terms, v)
        values[:4] += self.offset
        return values

    def __call__(self, u: Array) -> tuple[Array, Array]:
        """ln posterior at (n, d) points, and each variant's departure from it.

        Polynomials run away where no row holds them down. There the value is lowered, and a
        point far above every row counts for nothing.
        """
        value = self.space.ln_prior(u)
        inside = np.isfinite(value)
        variants = self.variants(u[inside])
        centre = _centre(variants)
        value[inside] += centre
        variants[:4] -= centre
        departures = np.zeros((len(variants), len(u)))
        departures[:, inside] = np.clip(variants, -5, 5)
        return np.where(value < self._ceiling, value, -np.inf), departures


def _centre(variants: Array) -> Array:
    """The mean of the two best fits, lowered where they part or their noise is large."""
    doubt = np.sqrt(np.mean(variants[4:] ** 2, axis=0))
    centre = np.minimum(variants[:2].mean(axis=0), variants[:2].min(axis=0) + 0.25)
    return centre - 30 * np.maximum(doubt - 0.4, 0) ** 2


def _halves(space: Space, radius: Array) -> Array:
    """0 or 1 for each row, in alternate blocks. Excursions are few, so each is shared out."""
    step, walker = space.rows.steps_and_walkers
    outskirts = radius > np.sqrt(2 * np.log(50 * space.dimension)) - 0.7
    return (np.where(outskirts, step, step // _BLOCK_STEPS) + walker) % 2


def _root_weights(space: Space, radius: Array) -> Array:
    """Rows far out count for more; rows far below the bulk, as nested runs have, for less."""
    markov = space.rows.is_markov
    edge, middle = quantile(space.level, [0.01 if markov else 0.1, 0.5], space.weights)
    depth = np.maximum(edge - space.level, 0)
    usable = depth < 15 + 0.5 * (middle - edge)
    return np.where(
        usable, np.exp(-depth / (6 if markov else 1.7)) * np.clip(radius - 1, 1, 3), 0.0
    )


def _spread(space: Space, eligible: Array, most: int) -> Array:
    """Up to `most` distinct rows, favouring the outskirts, in an order that files do not affect."""
    rows = np.flatnonzero(eligible)
    radius = np.abs(space.u[rows]).max(axis=1) + 1e-3 * np.linalg.norm(space.u[rows], axis=1)
    rows = rows[np.unique(-radius, return_index=True)[1]]
    if len(rows) <= most:
        return rows
    share = np.linspace(0, 1, most)
    return rows[np.round(share * (most - 1) + share**2 * (len(rows) - most)).astype(int)]
