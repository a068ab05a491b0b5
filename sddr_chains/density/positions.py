"""The density at a point from the samples' positions, with its bootstrap error, or a bound."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..chains import Chain
from ..chains.convergence import check_convergence, refuse_divergent
from ..chains.target import Reweighting, Target
from ..common.arrays import Array, kish_size, quantile
from ..uncertainty import Estimate
from .bounds import is_sampled, upper_limit
from .frame import Frame
from .sample import Sample
from .smooth import Smooth

LARGEST_ERROR = 0.7  # Beyond this an estimate is no longer normal, so a bound is given.
_BALL_MASSES = (0.003, 0.01, 0.03, 0.1, 0.3)  # The fit is checked in balls that hold this much.
_MISFIT_SIGMAS = 4.0
_WINDOW_MASS = 0.35  # A closer fit uses this share of the samples.
_FEWEST_IN_WINDOW = 100  # It needs so many effective samples.
_CRAMPED = 0.1  # A window of fewer standard deviations holds structure too fine for the first fit.


class Positions:
    """The smooth fit to one target's samples, which can be read at any point."""

    def __init__(self, chain: Chain, target: Target) -> None:
        self.chain, self.sample = chain, Sample(chain, target)
        self.doubts = check_convergence(
            chain, dict(zip(target.names, self.sample.x.T, strict=True))
        )
        self.frame = Frame(self.sample)
        self._trimmed = Frame(self.sample.trimmed())
        self._latest: tuple[tuple[float, ...], Estimate | None] = (), None

    @cached_property
    def smooth(self) -> Smooth:
        return Smooth(self._trimmed)

    def at(self, point: Array, denominator: Reweighting) -> Estimate:
        """ln of the target's density, over the posterior mean of the denominator."""
        chain, point = self.chain, self.sample.wrap(point)
        refuse_divergent(chain, np.linalg.norm(self.frame.z - self.frame.whiten(point), axis=1))
        if self._latest[0] != tuple(point):  # A curve over priors asks for one point many times.
            self._latest = tuple(point), _read(self._trimmed, lambda: self.smooth, point)
        found = self._latest[1] and self._with_bootstrap(self._latest[1], denominator)
        if not (found and found.error < LARGEST_ERROR):
            found = upper_limit(self.frame, point) - Estimate(denominator.at_rows(chain)[1])
        return found.noting(*self.doubts)

    def cross_check(
        self, estimator: Callable[[Frame, Array], Estimate], point: Array, denominator: Reweighting
    ) -> Estimate:
        """A simpler estimator's value with its own bootstrap error, unless there is a bound."""
        if (smooth := self.at(point, denominator)).bound:
            return smooth
        found = estimator(self.frame, self.sample.wrap(point))
        found = self._with_bootstrap(_for_chain(found, self.sample), denominator)
        bias = f"The error of {found.method} leaves out its bias. The smooth fit's does not."
        return found.noting(bias, *self.doubts)

    def _with_bootstrap(self, found: Estimate, denominator: Reweighting) -> Estimate:
        below, ln_below = denominator.at_rows(self.chain)
        found = replace(found, influence=found.influence - below) - Estimate(ln_below)
        return found.widened(self.chain.bootstrap.error(found.influence), self.chain.stuck_share)

    def ln_density(self, points: Array) -> Array:
        """The fit at (n, d) points without errors, for drawing; −inf outside what it covers."""
        points = self.sample.wrap(points)
        values = self.smooth.ln_density(points) + self.sample.ln_mass
        return np.where(self._trimmed.sample.contains(points), values, -np.inf)


def _read(frame: Frame, fit: Callable[[], Smooth], point: Array) -> Estimate | None:
    """The density with its influence on the chain's rows, or None if no samples lie there.

    One fit cannot resolve everything: a narrow spike, a thin ridge, or a core that is tiny beside
    a heavy tail. The samples in a window around the point are then fitted on their own.
    """
    sample = frame.sample
    if not is_sampled(frame, point):
        return None
    distance = (np.abs(sample.x - point) / sample.sd).max(axis=1)
    half = quantile(distance, _WINDOW_MASS, sample.weights)
    distinct = len(np.unique(distance[distance <= half]))
    can_refit = min(distinct, _WINDOW_MASS * kish_size(sample.weights)) > _FEWEST_IN_WINDOW
    if not (can_refit and half < _CRAMPED):
        smooth = fit()
        found, misfit = smooth.read(point), _misfit(smooth, point)
        if not (can_refit and (misfit or not found.error < 1)):
            return _for_chain(found.widened(misfit), sample)
    closer = Frame(sample.within(point - half * sample.sd, point + half * sample.sd))
    return _read(closer, lambda: Smooth(closer), point)


def _for_chain(found: Estimate, sample: Sample) -> Estimate:
    """A density among a sample's own weights, as the target's density under the chain's."""
    influence = sample.base_influence(found.influence) + sample.factor
    return replace(found, influence=influence) + Estimate(sample.ln_mass)


def _misfit(smooth: Smooth, point: Array) -> float:
    """The largest significant ln ratio of sampled to fitted mass in balls about the point, or 0."""
    frame, sample = smooth.frame, smooth.frame.sample
    centre = frame.whiten(point)
    distance = np.linalg.norm(frame.z - centre, axis=1)
    worst = 0.0
    for radius in quantile(distance, _BALL_MASSES, sample.weights):
        inside = distance <= radius
        mass = sample.weights @ inside
        z, volume = frame.ball(centre, radius)
        if mass * smooth.n_eff < 20 or not len(z):
            continue
        ratio = abs(np.log(mass) - np.logaddexp.reduce(smooth.ln_whitened(z) + np.log(volume)))
        rough = 0.01 * sample.dimension  # This is the error of the ball's integral.
        # Only a ratio too large even for the finest structure's sample size needs the bootstrap.
        if ratio > _MISFIT_SIGMAS * math.hypot((mass * smooth.n_eff) ** -0.5 / 1.3, rough):
            error = sample.chain.bootstrap.error(sample.base_influence(inside)) / mass
            worst = max(worst, ratio if ratio > _MISFIT_SIGMAS * math.hypot(error, rough) else 0)
    return worst
