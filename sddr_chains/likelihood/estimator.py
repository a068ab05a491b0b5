"""The surrogate's density at a test point, and its error budget."""

import math
from functools import cached_property, partial

import numpy as np

from ..chains import Chain
from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..uncertainty import Estimate
from .integration import Integral
from .posterior import Posterior
from .space import Space, Untrusted, evenly

FARTHEST = 2.5  # standard deviations from the test point to the nearest sample
LARGEST_ERROR = 0.6


class Surrogate:
    """A chain's fitted log-posterior, which can measure any density."""

    def __init__(self, chain: Chain, seed: int) -> None:
        self.chain, self.seed = chain, seed
        self._section: tuple[object, Integral] | None = None

    @cached_property
    def _posterior(self) -> Posterior | str:
        """The fit, or why it failed."""
        try:
            return Posterior(self.chain, self.seed)
        except Untrusted as failure:
            return str(failure)
        except np.linalg.LinAlgError:
            return "the sampled columns take too few distinct values"

    def measure(
        self, target: Target, point: Array, denominator: Reweighting, influence: Array | None
    ) -> tuple[Estimate, bool]:
        """Measure a density from the log-posterior, or raise `Untrusted`.

        `influence` is that of the positions' answer at the point, where they give one. Also
        returns whether the audit left the column in doubt.
        """
        factors = target.numerator, denominator
        needed = [*target.names, *(name for factor in factors for name in factor.names)]
        if other := [name for name in needed if name not in self.chain.sampled]:
            raise Untrusted(
                f"it is a function of the sampled parameters, and {other[0]} is not one"
            )
        if isinstance(posterior := self._posterior, str):
            raise Untrusted(posterior)
        space = posterior.space
        if constant := [name for name in needed if name not in space.names]:
            raise Untrusted(f"{constant[0]} does not vary")
        x = space.physical(np.zeros(space.dimension))
        x[[space.names.index(name) for name in target.names]] = point
        u, fixed = (
            np.clip(space.standardise(x), space.low, space.high),
            np.isin(space.names, target.names),
        )
        whiten = np.linalg.inv(np.linalg.cholesky(space.covariance[np.ix_(fixed, fixed)])).T
        distance = np.linalg.norm((space.u - u)[:, fixed] @ whiten, axis=1)
        _require_reach(distance.min())
        doubted = posterior.in_doubt(fixed)

        # Only the latest section is kept: it is large, and curves over priors reuse just that one.
        key = (target, tuple(point))
        if self._section is None or self._section[0] != key:
            ln_factor = partial(_ln_factor, space, target.numerator)
            self._section = key, posterior.section(fixed, u, ln_factor)
        section = self._section[1]
        whole = posterior.whole.times(_ln_factor(space, denominator, posterior.whole.u))
        ln_unit = (np.log(space.sd) + np.log(np.where(space.logarithmic, x, 1)))[fixed].sum()
        value = section.value - whole.value - ln_unit
        correction, correction_error = _residual_correction(posterior, influence)
        error = math.hypot(
            section.error,
            whole.error,
            _fit_error(section, whole),
            correction_error,
            _extrapolation_error(posterior, section, fixed, distance),
            _edge_error(posterior, section, whole, float(np.linalg.norm(u[fixed] @ whiten))),
            posterior.unseen,
        )
        if not error <= LARGEST_ERROR:
            raise Untrusted(f"its fit is uncertain by {error:.1f} at the test point")
        notes = (_edges_note(posterior),) if posterior.edges else ()
        return Estimate(float(value + correction), error, "surrogate", notes=notes), doubted


def _require_reach(gap: float) -> None:
    if gap > FARTHEST:
        raise Untrusted(f"the test point is {gap:.1f}σ beyond the last sample, too far for a fit")


def _ln_factor(space: Space, reweighting: Reweighting, u: Array) -> Array:
    if not reweighting:
        return np.zeros(len(u))
    with np.errstate(invalid="ignore"):  # outside the run's prior, a ratio to it is undefined
        log = reweighting.log(space.columns(u))
    return np.where(log < np.inf, log, -np.inf)


def _fit_error(section: Integral, whole: Integral) -> float:
    """From how the answer differs between the fits, moves with their noise, and last moved."""
    shifts = section.departures @ section.weights - whole.departures @ whole.weights
    (first, second), rough, noise = np.split(shifts, [2, 4])
    apart = [i.weights @ (i.departures[0] - i.departures[1]) ** 2 for i in (section, whole)]
    moved = math.hypot(rough[0] - first, rough[1] - second)
    return math.hypot(
        first / 2**0.5,
        second / 2**0.5,
        moved / 2,
        np.sqrt(np.mean(noise**2)),
        (apart[0] - apart[1]) / 4,
    )


def _residual_correction(posterior: Posterior, influence: Array | None) -> tuple[float, float]:
    """What the fit's residuals r add to the answer, and its error.

    Weighted by exp(−r), the rows are draws from the surrogate. So the change that this makes
    in the positions' answer is the surrogate's own error, and is measured with little noise.
    """
    space, model = posterior.space, posterior.model
    if influence is None:
        return 0.0, model.scatter**2
    ratio = np.exp(-model.residual)
    change = (ratio / (space.weights @ ratio) - 1) * influence[space.index]
    error = math.hypot(space.rows.bootstrap.error(change), model.scatter**2 / 4)
    return -float(space.weights @ change), error


def _extrapolation_error(
    posterior: Posterior, section: Integral, fixed: Array, distance: Array
) -> float:
    """From the gap between the section and the nearest rows that are about as probable.

    Across that gap the fit is compared with a quartic continued from its own sampled side.
    """
    space, model = posterior.space, posterior.model
    picks = evenly(section.weights, 200)
    draws = section.u[picks]
    floor = np.quantile(model(draws)[0], 0.1, method="lower")
    nearest = np.argsort(np.where(space.level > floor - 2, distance, np.inf))[:5]
    gap = float(distance[nearest].min())
    _require_reach(gap)
    offset = (space.u[nearest].mean(axis=0) - draws[0])[fixed]
    slopes = np.linalg.solve(space.covariance[np.ix_(fixed, fixed)], space.covariance[fixed])
    steps = 1 + 0.5 * np.arange(5)
    there, *inward = (model.variants(draws + t * offset @ slopes)[:2].mean() for t in (0, *steps))
    continued = np.polyfit(steps, np.subtract(inward, there), 4)[-1]
    misfit = np.sqrt(np.mean(model.residual[nearest] ** 2)) * min(gap / 0.6, 2) ** 2
    return math.hypot(continued, misfit, 0.005 * gap**3)


def _edge_error(posterior: Posterior, section: Integral, whole: Integral, sigmas: float) -> float:
    """From where the undeclared edges lie, which is less sure the further out the point is."""
    return math.hypot(
        *(
            section.weights @ edge.beyond(section.u, edge.blur * (1 + sigmas**2 / 2))
            - whole.weights @ edge.beyond(whole.u, edge.blur) / 2
            for edge in posterior.edges
        )
    )


def _edges_note(posterior: Posterior) -> str:
    leading = (np.argsort(-np.abs(edge.normal))[:2] for edge in posterior.edges)
    names = {
        posterior.space.names[j]: None
        for edge, pair in zip(posterior.edges, leading, strict=True)
        for j in pair
        if abs(edge.normal[j]) > 0.2 * np.abs(edge.normal).max()
    }
    return (
        f"The surrogate was cut off where the samples end, in {', '.join(names)}, as if at "
        "limits that were not declared. The prior is as declared."
    )
