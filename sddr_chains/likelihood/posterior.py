"""The posterior that a chain's column describes: fitted and integrated once, for every test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from ..common.arrays import Array
from ..uncertainty import Estimate
from .integration import Integral, draw, integrate
from .model import Model
from .proposal import Chart
from .space import TINY, Space, Untrusted
from .straightening import Straightening
from .walls import Wall, ln_inside, next_wall, undeclared_bounds

_DROPPED_SCATTER = 0.7  # One dropped column leaves this scatter about the fit,
_DROPPED_ERROR = 0.5  # and may move the answer by this much. Less scatter is soon harmless.
_LARGEST_SCATTER = 0.6  # Nearer to that, the fit is not worth integrating.
_UNSEEN_SAMPLES = 3  # A region with no row may be due so many independent ones, at 95%.
_FINEST = 0.001  # The integrals end just beyond the rows, and so are good to about this.
_LARGEST_MISFIT = 2.0  # With more, one row could outweigh its neighbours.
_MOST_APART = 1.0  # A fit that is this far above the other is running away.
_MARGIN = 0.5  # The posterior ends so many standard deviations beyond each parameter's last row.
_HEAVIEST = 40  # No draw weighs more than so many mean draws.
_MOST_TILTED_WALLS = 3  # Theory codes impose few limits, and each search costs time.
_DECISIVE = 4.0  # At these ln odds the rows have decided whether the column lacks a term.


@dataclass(frozen=True, eq=False)
class Omission:
    """A term that the column may lack."""

    name: str
    at_rows: Array
    at: Callable[[Array], Array]  # This gives it at (n, d) points.


class Posterior:
    """Two fits q to the column, with what it lacks put back, within the walls that the rows show.

    `misfit` is q less the column at each row, by the fit that did not see the row. `whole` is
    q's integral. `undecided` holds the terms that the column may still lack, with their chances.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed, self._rng = space, seed, np.random.default_rng(seed)
        self._straightening = Straightening(space.typical, space.zero)
        self.model = Model(space, self._straightening, space.log_likelihood)
        misfit = self._held_out(_restrained(self.model(space.u))) - space.log_likelihood
        self.misfit = np.clip(misfit, -_LARGEST_MISFIT, _LARGEST_MISFIT)
        if not self.scatter <= _LARGEST_SCATTER:
            raise Untrusted(
                f"it scatters by {self.scatter:.2f} about the best fit to the sampled columns, "
                "as it does when it is noisy, too far from Gaussian, or columns were dropped"
            )
        self.walls: list[Wall] = []
        self.restored: list[Omission] = []
        self.undecided: dict[Omission, float] = {}
        self.bounds = space.bounds.copy()
        self._box = space.u.min(axis=0), space.u.max(axis=0)
        self._chart = Chart(space.typical, self.bounds, self._straightening)
        draws = self._read_column(self._find_bounds(self._survey()))
        for _ in range(_MOST_TILTED_WALLS):
            if not (wall := next_wall(space, draws, self.ratio > 0)):
                break
            self.walls.append(wall)
            draws = draws.times(ln_inside([wall], draws.u))
        proposal, whole = integrate(self._integrand, self._chart.mixture, self._rng)
        # Where the proposal falls short of q, as in a far tail, the rows count what it misses.
        self.whole, y = whole.capped(_HEAVIEST), self._chart.coordinates(space.u)
        ln_weights = self.log_posterior + self.misfit + self._chart.points(y)[1]
        excess = np.maximum(ln_weights - proposal.ln_density(y) - self.whole.ln_cap, 0)
        self.whole_ratio = self.ratio * np.exp(-excess)

    def __call__(self, u: Array, margin: float = _MARGIN) -> Array:
        """ln q by each fit at (n, d) points, as a (2, n) array."""
        ln_prior = self.space.ln_prior(u)
        near = (u > self._box[0] - margin) & (u < self._box[1] + margin)
        inside = np.isfinite(ln_prior) & near.all(axis=1)
        values = np.full((2, len(u)), -np.inf)
        fitted = _restrained(self.model(u[inside])) + ln_prior[inside]
        values[:, inside] = fitted + sum(omission.at(u[inside]) for omission in self.restored)
        return values + ln_inside(self.walls, u)

    @property
    def log_posterior(self) -> Array:
        """The column at each row, with what it lacks put back."""
        return self.space.log_posterior + sum(omission.at_rows for omission in self.restored)

    @property
    def scatter(self) -> float:
        return float(self.space.weights @ self.misfit**2) ** 0.5

    @property
    def unseen(self) -> float:
        """The error from what no row can reveal: an empty region, and a dropped column."""
        dropped = _DROPPED_ERROR * (self.scatter / _DROPPED_SCATTER) ** 4
        return float(np.hypot(max(_UNSEEN_SAMPLES / self.space.n_eff, _FINEST), dropped))

    @property
    def ratio(self) -> Array:
        """q over the column's posterior at each row. So weighted, the rows are draws from q."""
        return np.exp(self._held_out(self.misfit + ln_inside(self.walls, self.space.u)))

    def normalise(
        self, integral: Integral, weights: Array, *, is_section: bool = False
    ) -> Estimate:
        """ln of the column's own integral Z, from q's integral Q and the rows that sample it.

        1/Z is the mean of q / (Q L π) over the rows, for any q within the posterior's limits. So a
        poor fit costs noise and not bias. That noise is in the influence, not yet in the error.
        """
        middle = integral.values.mean()
        ratio = (self.ratio if is_section else self.whole_ratio) * self._held_out(
            np.exp(middle - integral.values)[:, None]
        )
        weights = weights / weights.sum()
        if not (mean := weights @ ratio) > 0:
            raise Untrusted("its fit gives the test point no probability")
        influence = weights / np.maximum(self.space.weights, TINY) * (1 - ratio / mean)
        return Estimate(middle - np.log(mean), integral.error, "surrogate", influence=influence)

    def _held_out(self, both: Array) -> Array:
        return np.where(self.space.halves, both[0], both[1])

    def _integrand(self, y: Array) -> tuple[Array, Array]:
        u, ln_jacobian = self._chart.points(y)
        return u, self(u) + ln_jacobian

    def _survey(self) -> Integral:
        """Draws from q that stay near the rows, however wrong the column may be."""
        return draw(self._integrand, self._chart.mixture, self._rng, 4)[1].capped(_HEAVIEST)

    def _find_bounds(self, draws: Integral) -> Integral:
        """Add the walls in single parameters, and return draws from within them."""
        self.walls = undeclared_bounds(self.space, draws)
        if not self.walls:
            return draws
        for wall in self.walls:
            (j,), sign = wall.parameters, wall.normals[0, 0]
            self.bounds[int(sign > 0), j] = sign * wall.limits[0, 0]
        self._chart = Chart(self.space.typical, self.bounds, self._straightening)
        return self._survey()

    def _read_column(self, draws: Integral) -> Integral:
        """Put back what the rows show the column to lack, and return draws from the result."""
        space = self.space
        terms = {f"the prior on {name}": partial(_ln_prior, space, name) for name in space.may_lack}
        left = [Omission(name, at(space.u), at) for name, at in terms.items()]
        if space.ln_importance is not None:
            model = Model(space, self._straightening, space.ln_importance)
            left.append(Omission("the weights", space.ln_importance, lambda u: model(u).mean(0)))
        while left:
            odds = np.array([_ln_odds(space, omission, draws) for omission in left])
            if odds.max() < _DECISIVE:
                # A column that holds the terms which can be checked probably holds the rest.
                odds += np.log((len(self.restored) + 0.5) / (np.sum(odds < -_DECISIVE) + 0.5))
                self.undecided = dict(zip(left, expit(odds).tolist(), strict=True))
                break
            for omission in [left[i] for i in np.flatnonzero(odds >= odds.max() / 2)]:
                left.remove(omission)
                self.restored.append(omission)
                misfit = self.misfit + omission.at(space.u) - omission.at_rows
                self.misfit = np.clip(misfit, -_LARGEST_MISFIT, _LARGEST_MISFIT)
            draws = self._survey()
        return draws


def _restrained(both: Array) -> Array:
    """Two fits, lowered where they part, since there at least one of them is running away."""
    excess = np.maximum(np.abs(both[0] - both[1]) - 2 * _MOST_APART, 0)
    return np.minimum(both, both[::-1] + _MOST_APART) - np.minimum(excess, 100) ** 2


def _ln_prior(space: Space, name: str, u: Array) -> Array:
    return space.may_lack[name].logpdf(space.columns(u)[name])


def _ln_odds(space: Space, omission: Omission, draws: Integral) -> float:
    """That the column lacks a term, from the term's mean over the rows and under each reading."""
    drawn, at_rows = omission.at(draws.u).clip(-1e3, 1e3), omission.at(space.u)
    readings = np.array([draws.weights, draws.times(drawn).weights])
    means = readings @ drawn
    noise = (readings**2 * (drawn - means[:, None]) ** 2).sum(axis=1).max()
    holds, lacks = (space.weights @ at_rows - means) ** 2
    return float((holds - lacks) / (noise + space.bootstrap.error(at_rows) ** 2 + 1e-20) / 2)
