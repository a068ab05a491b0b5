"""The fit's marginal density at a test point, with its error and any conflict with the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..common.arrays import Array, Columns, std
from ..expressions import Expression
from ..uncertainty import Estimate
from .checks import largest_gap, overall_conflict, shape_conflict
from .integration import Integral
from .posterior import Posterior
from .section import Section
from .space import Untrusted, evenly

LnFactor = Callable[[Columns], Array]

_FARTHEST = 2.5  # The fit is followed for so many standard deviations beyond the last row.
_NEARBY_RADIUS = 0.7  # The rows within this distance correct the section, for one tested quantity,
_NEARBY_ROWS = 150  # and so do at least this many.
_MOST_TILT = 1.5  # Their trend is followed this far, in their own standard deviations.
_SECTION_POINTS = 300


@dataclass(frozen=True)
class Measurement:
    """A density from the column, and how far the rows contradict the column.

    `conflict` is the worst disagreement, in standard errors, and `tested_conflict` is that in the
    tested quantities' own distribution. `credibility` falls from 1 to 0 for a column that looks
    too little like a log-posterior to be believed against the rows.
    """

    estimate: Estimate
    conflict: float
    tested_conflict: float
    credibility: float


class Marginal:
    """ln of ∫ δ(φ − φ*) p r0 over ∫ p r1, for some tested formulas φ and a factor r0."""

    def __init__(
        self, posterior: Posterior, formulas: Sequence[Expression], numerator: LnFactor
    ) -> None:
        self.posterior, self.space = posterior, posterior.space
        self.section = Section(posterior, formulas)
        self._numerator = partial(self._ln_factor, numerator)
        self._weights = self._reweighted(numerator)
        self._sampled = self.section(self.space.u)
        self._drawn = np.nan_to_num(self.section(posterior.whole.u))
        covariance = np.atleast_2d(np.cov(self._sampled.T, aweights=self.space.weights, ddof=0))
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        self._tested_conflict = shape_conflict(
            posterior, self._sampled @ self._whiten, self._drawn @ self._whiten
        )
        self._conflict = overall_conflict(posterior, self._sampled, self._drawn)
        self._latest: tuple[tuple[float, ...], Integral] | None = None

    def at(self, point: Array, denominator: LnFactor) -> Measurement:
        posterior, space = self.posterior, self.space
        t, ln_slope = self.section.standardise(point)
        offsets = (self._sampled - t) @ self._whiten
        distance = np.linalg.norm(offsets, axis=1)
        _require_near(distance.min())
        if not self._latest or self._latest[0] != tuple(point):  # Curves over priors reuse it.
            self._latest = tuple(point), self.section.integrate(t, self._numerator)
        section = self._latest[1]
        whole = posterior.whole.times(self._ln_factor(denominator, posterior.whole.u))

        points = section.u[evenly(section.weights, _SECTION_POINTS)]
        nearest = self._nearest(points, distance)
        radius = max(_NEARBY_RADIUS * len(t) ** 0.5, 1.01 * distance[nearest[-1]])
        nearby = self._weights * _kernel(distance / radius)
        above = posterior.normalise(section, _centred(nearby / nearby.sum(), offsets))
        below = posterior.normalise(whole, self._reweighted(denominator))
        influence = above.influence - below.influence
        errors = dict(
            rows=space.bootstrap.error(influence),
            unseen=posterior.unseen,
            fine=self._fine_error(nearest, nearby / nearby.sum()),
            walls=math.hypot(*(wall.uncertain_share(section) for wall in posterior.walls)),
            **self._extrapolation_errors(points, section, whole, nearest[:5], distance, t),
        )
        estimate = above - below + Estimate(ln_slope) + self._undecided(section, whole)
        estimate = estimate.widened(*errors.values())

        drawn = _kernel(np.linalg.norm((self._drawn - t) @ self._whiten, axis=1) / radius)
        local = largest_gap(posterior, _kernel(distance / radius)[:, None], drawn[:, None])
        tested = max(self._tested_conflict, local)
        return Measurement(
            replace(estimate, influence=space.on_chain(influence), notes=_notes(posterior)),
            max(self._conflict, tested),
            tested,
            _credibility(posterior),
        )

    def _ln_factor(self, factor: LnFactor, u: Array) -> Array:
        return factor(self.space.columns(u)) + np.zeros(len(u))

    def _reweighted(self, factor: LnFactor) -> Array:
        ln_factor = self._ln_factor(factor, self.space.u)
        return self.space.weights * np.exp(ln_factor - ln_factor.max())

    def _nearest(self, points: Array, distance: Array) -> Array:
        """The rows nearest the section, without those far less probable than its own points."""
        restored = sum(omission.at_rows for omission in self.posterior.restored)
        floor = np.quantile(self.posterior(points).max(axis=0), 0.1, method="lower") - 2
        rows = np.flatnonzero((self.space.log_posterior + restored > floor) & (self._weights > 0))
        _require_near(distance[rows].min(initial=np.inf))
        return rows[np.argsort(distance[rows])[:_NEARBY_ROWS]]

    def _fine_error(self, nearest: Array, nearby: Array) -> float:
        """From misfit that is confined to the very nearest rows, as at a cusp."""
        misfit = self.posterior.misfit
        excess = abs(np.median(misfit[nearest[:9]]) - nearby @ misfit)
        return max(float(excess - 2 * std(misfit, nearby)), 0.0)

    def _extrapolation_errors(
        self,
        points: Array,
        section: Integral,
        whole: Integral,
        rows: Array,
        distance: Array,
        t: Array,
    ) -> dict[str, float]:
        """From the parts of the section that no rows hold down."""
        space, model, gap = self.space, self.posterior.model, float(distance[rows[-1]])
        both = model(points)
        apart = np.mean(np.clip((both[0] - both[1]) / 2, -3, 3) ** 2)
        usual = model(whole.u[evenly(whole.weights, _SECTION_POINTS)])
        usual = np.mean(np.clip((usual[0] - usual[1]) / 2, -3, 3) ** 2)
        # Across the gap, the fit is compared with a quartic continued from the sampled side.
        weighted = self._sampled.T * space.weights
        slopes = np.linalg.solve(weighted @ self._sampled, weighted @ space.u)
        inward, steps = (self._sampled[rows].mean(axis=0) - t) @ slopes, 1 + np.arange(5) / 2
        path = [np.mean(model(points + step * inward) - both, axis=0) for step in steps]
        d = np.diff(section.values - whole.values)[0] / 2
        return {
            "differ": abs(d) * np.interp(gap, (0, 0.4), (0, 1.4)),
            "apart": apart**0.5 * np.interp(gap, (0.4, 1.2), (0, 1)),
            "second": max(apart - usual, 0),
            "quartic": abs(np.median(np.polyfit(steps, path, 4)[-1])),
            "gap": 0.005 * gap**3,
        }

    def _undecided(self, section: Integral, whole: Integral) -> Estimate:
        """What the terms that the column may lack would add, weighed by their chances."""
        total = Estimate(0.0)
        for omission, chance in self.posterior.undecided.items():
            if chance > 0.01:
                above, below = (
                    x.times(omission.at(x.u)).values - x.values for x in (section, whole)
                )
                change = np.mean(above - below)
                total += Estimate(chance * change, (chance * (1 - chance)) ** 0.5 * abs(change))
        return total


def _kernel(distance: Array) -> Array:
    return np.maximum(1 - distance**2, 0)


def _centred(weights: Array, offsets: Array) -> Array:
    """Weights tilted so that their mean offset is zero, as in local linear regression."""
    mean = weights @ offsets
    covariance = (offsets - mean).T * weights @ (offsets - mean)
    slope = np.linalg.lstsq(covariance, mean, rcond=None)[0]
    slope *= _MOST_TILT / max(abs(slope @ mean) ** 0.5, _MOST_TILT)
    return weights * (1 - (offsets - mean) @ slope)


def _require_near(gap: float) -> None:
    if gap > _FARTHEST:
        raise Untrusted(f"the test point is {gap:.1f}σ beyond the last sample, too far for a fit")


def _credibility(posterior: Posterior) -> float:
    """A column is not believed if it is noisy, or does not fall away from the rows' centre."""
    space = posterior.space
    radii = np.sum(space.u @ np.linalg.inv(space.covariance) * space.u, axis=1)
    fall = space.weights @ ((radii - space.dimension) * space.log_posterior)
    return float(np.interp(posterior.scatter, (0.2, 0.35), (1, 0))) if fall < -0.01 else 0.0


def _notes(posterior: Posterior) -> tuple[str, ...]:
    notes = []
    if posterior.restored:
        lacked = ", ".join(omission.name for omission in posterior.restored)
        notes.append(f"The samples show that the log-posterior lacks {lacked}: this was put back.")
    if posterior.walls:
        sizes = np.abs([wall.normals[0] for wall in posterior.walls])
        leading = (sizes > 0.5 * sizes.max(axis=1, keepdims=True)).any(axis=0)
        names = ", ".join(np.array(posterior.space.names)[leading])
        notes.append(
            f"The surrogate was cut off where the samples end, in {names}, as if at limits that "
            "were not declared. The prior is as declared."
        )
    return tuple(notes)
