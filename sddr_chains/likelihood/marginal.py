"""The fit's marginal density at a test point, with its error and any conflict with the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..common.arrays import Array, Columns, covariance
from ..common.errors import doubts_among
from ..expressions import Expression
from ..uncertainty import Estimate
from ..uncertainty.estimate import PLAIN, by_chance
from .checks import local_conflict, parameter_conflict, shape_conflict
from .extrapolation import GAP_ROWS, Extrapolation, typical_points
from .integration import Integral
from .posterior import Posterior
from .section import Section
from .space import TINY, Untrusted
from .voids import Void

LnFactor = Callable[[Columns], Array]

_FARTHEST = 2.5  # The fit is followed for so many standard deviations beyond the last row.
# The rows near the section correct it. Each neighbourhood has a radius in standard deviations, for
# one tested quantity, and a least number of rows. The rows' trend is followed for some of their
# own standard deviations.
_NEIGHBOURHOODS = ((1.2, 400, 2.0), (0.4, 100, 1.0), (0.13, 25, 1.0), (0.04, 25, 1.0))
_COUNTED = 2  # So many of the widest hold enough rows for their mass to check the fit.
_MARGIN = 3.0  # The section goes so many σ past each parameter's rows, and more for each σ of gap.
_DEPTH = 2.0  # Rows with a log-posterior so far below most of the section's say nothing of it.
_CREDIBLE = (0.2, 0.35)  # Over these scatters, a column loses its say against the rows.
_FLAT = 0.01  # A column that falls by less from the centre is constant. A Gaussian falls by d.
_NEGLIGIBLE = 0.01  # A reading of the column with a smaller chance is ignored.


@dataclass(frozen=True)
class Measurement:
    """A density from the column, and how far the rows contradict the column.

    `conflict` is the worst disagreement, in standard errors, and `tested_conflict` is that in the
    tested quantities' own distribution. `credibility` falls from 1 to 0 for a column that looks
    too little like a log-posterior to be believed against the rows. `detail` is a further error,
    from a narrow feature or a void at the point, which the positions smooth over too.
    """

    estimate: Estimate
    conflict: float
    tested_conflict: float
    credibility: float
    detail: float

    @property
    def is_sound(self) -> bool:
        """Whether the rows give no reason to doubt the fit."""
        doubted = self.conflict > PLAIN or doubts_among(self.estimate.notes)
        return self.credibility > 0 and not doubted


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
        root = np.linalg.cholesky(covariance(self._sampled, self.space.weights))
        self._whiten = np.linalg.inv(root).T
        self._tested_conflict = shape_conflict(
            posterior, self._sampled @ self._whiten, self._drawn @ self._whiten
        )
        self._void = Void(posterior, self._sampled, self._drawn)
        self._conflict = parameter_conflict(posterior)
        self._extrapolation = Extrapolation(posterior)
        self._latest: tuple[tuple[float, ...], Integral] | None = None

    def at(self, point: Array, denominator: LnFactor) -> Measurement:
        posterior, space = self.posterior, self.space
        t, ln_slope = self.section.standardise(point)
        offsets = (self._sampled - t) @ self._whiten
        distance = np.linalg.norm(offsets, axis=1)
        _require_near(distance.min())
        margin = _MARGIN * (1 + np.partition(distance, GAP_ROWS)[:GAP_ROWS].max())
        if not self._latest or self._latest[0] != tuple(point):  # Curves over priors reuse it.
            self._latest = tuple(point), self.section.integrate(t, self._numerator, margin)
        section = self._latest[1]
        whole = posterior.whole.times(self._ln_factor(denominator, posterior.whole.u))

        points = typical_points(section)
        nearest = self._nearest(points, distance)
        radii = [
            max(radius * len(t) ** 0.5, 1.01 * distance[nearest[:rows][-1]])
            for radius, rows, _ in _NEIGHBOURHOODS
        ]
        kernels = _kernels(distance, radii)
        above, step = self._corrected(section, kernels, offsets)
        below = posterior.normalise(whole, self._reweighted(denominator))
        influence = above.influence - below.influence
        errors = (
            space.bootstrap.error(influence),
            self._extrapolation.error(points, offsets, nearest),
            *(wall.share_beyond(section, wall.blur) / 2 for wall in posterior.walls),
            posterior.unseen,
        )
        void = self._void.change(section, t)
        estimate = above - below + Estimate(ln_slope + void.value) + self._undecided(section, whole)
        notes = (*_notes(posterior), *self._void.doubts)
        estimate = replace(estimate, influence=space.on_chain(influence), notes=notes)

        drawn = _kernels(np.linalg.norm((self._drawn - t) @ self._whiten, axis=1), radii)
        local = local_conflict(posterior, kernels[:, :_COUNTED], drawn[:, :_COUNTED])
        tested = max(self._tested_conflict, local)
        return Measurement(
            estimate.widened(*errors),
            conflict=max(self._conflict, tested),
            tested_conflict=tested,
            credibility=_credibility(posterior),
            detail=np.hypot(step, void.error),  # A step may go on growing as the section nears.
        )

    def _corrected(
        self, section: Integral, kernels: Array, offsets: Array
    ) -> tuple[Estimate, float]:
        """The section, normalised by the widest neighbourhood that no smaller one contradicts.

        Also gives how far the smaller ones have moved it.
        """
        found, *finer = (
            self.posterior.normalise(
                section, _centred(self._weights * kernel, offsets, tilt), is_section=True
            )
            for kernel, (*_, tilt) in zip(kernels.T, _NEIGHBOURHOODS, strict=True)
        )
        first = found.value
        for closer in finer:
            step, change = closer.value - found.value, closer.influence - found.influence
            noise = PLAIN * self.space.bootstrap.error(change)
            share = max(1 - noise**2 / (step**2 + TINY), 0)
            found = replace(found, influence=found.influence + share * change)
            found += Estimate(share * step)
        return found, abs(found.value - first)

    def _ln_factor(self, factor: LnFactor, u: Array) -> Array:
        return factor(self.space.columns(u)) + np.zeros(len(u))

    def _reweighted(self, factor: LnFactor) -> Array:
        ln_factor = self._ln_factor(factor, self.space.u)
        return self.space.weights * np.exp(ln_factor - ln_factor.max())

    def _nearest(self, points: Array, distance: Array) -> Array:
        """The rows nearest the section, without those far less probable than its own points."""
        heights = self.posterior(points, np.inf).max(axis=0)
        floor = np.quantile(heights, 0.1, method="lower") - _DEPTH
        rows = np.flatnonzero((self.posterior.log_posterior > floor) & (self._weights > 0))
        if not len(rows):
            raise Untrusted("its fit runs away at the test point, to above every sample")
        _require_near(distance[rows].min())
        return rows[np.argsort(distance[rows])]

    def _undecided(self, section: Integral, whole: Integral) -> Estimate:
        """What the terms that the column may lack would add, weighed by their chances."""
        total = Estimate(0.0)
        for omission, chance in self.posterior.undecided.items():
            if chance > _NEGLIGIBLE:
                above, below = (
                    x.times(omission.at(x.u)).values - x.values for x in (section, whole)
                )
                total += by_chance(np.mean(above - below), chance)
        return total


def _kernels(distance: Array, radii: Sequence[float]) -> Array:
    return np.maximum(1 - (distance[:, None] / radii) ** 2, 0)


def _centred(weights: Array, offsets: Array, most: float) -> Array:
    """Weights tilted so that their mean offset is zero, as in local linear regression."""
    weights = weights / weights.sum()
    mean = weights @ offsets
    covariance = (offsets - mean).T * weights @ (offsets - mean)
    slope = np.linalg.lstsq(covariance, mean, rcond=None)[0]
    slope *= most / max(abs(slope @ mean) ** 0.5, most)
    return weights * (1 - (offsets - mean) @ slope)


def _require_near(gap: float) -> None:
    if gap > _FARTHEST:
        raise Untrusted(f"the test point is {gap:.1f}σ beyond the last sample, too far for a fit")


def _credibility(posterior: Posterior) -> float:
    """A column is not believed if it is noisy, or does not fall away from the rows' centre."""
    space = posterior.space
    radii = np.sum(space.u @ np.linalg.inv(space.covariance) * space.u, axis=1)
    fall = space.weights @ ((radii - space.dimension) * space.log_posterior)
    return float(np.interp(posterior.scatter, _CREDIBLE, (1, 0))) if fall < -_FLAT else 0.0


def _notes(posterior: Posterior) -> tuple[str, ...]:
    notes = []
    if posterior.restored:
        lacked = ", ".join(omission.name for omission in posterior.restored)
        notes.append(f"The samples show that the log-posterior lacks {lacked}: this was put back.")
    if posterior.walls:
        leading = {j for wall in posterior.walls for j in wall.parameters}
        names = ", ".join(posterior.space.names[j] for j in sorted(leading))
        notes.append(
            f"The surrogate was cut off where the samples end, in {names}, as if at limits that "
            "were not declared. The prior is as declared."
        )
    return tuple(notes)
