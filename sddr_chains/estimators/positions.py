"""Answers from where the samples lie, without the log-posterior."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..chains import Chain
from ..chains.convergence import NEAR_SHARE, judge, refuse_divergent
from ..types import Array
from . import reach, zoom
from .base import Estimate, Question, Reweighting
from .frame import Frame
from .sample import Sample, factor
from .smooth import Reading, Smooth

LARGEST_ERROR = 0.7  # beyond this an estimate is no longer normal, and a bound is given


class Positions:
    """The smooth fit with its bootstrap error, or a bound where too few samples lie."""

    def __init__(self, chain: Chain, question: Question) -> None:
        self.chain = chain
        self.sample = Sample(chain, question)
        self.notes = judge(chain.rows, dict(zip(question.names, self.sample.x.T, strict=True)))
        self.frame = Frame(self.sample)
        self._trimmed = Frame(self.sample.trimmed())
        self._latest: tuple[tuple[float, ...], Reading | None] = (), None

    @cached_property
    def smooth(self) -> Smooth:
        return Smooth(self._trimmed)

    def _read(self, point: Array) -> Reading | None:
        """The fit at a point that the samples reach. Curves over priors ask for one many times."""
        if self._latest[0] != tuple(point):
            self._latest = tuple(point), zoom.read(self._trimmed, lambda: self.smooth, point)
        return self._latest[1]

    def at(self, point: Array, denominator: Reweighting | None = None) -> Estimate:
        return self.with_influence(point, denominator)[0]

    def with_influence(
        self, point: Array, denominator: Reweighting | None
    ) -> tuple[Estimate, Array | None]:
        """The estimate and, unless it is a bound, each row's influence on it."""
        sample, point = self.sample, self.sample.wrap(point)
        if self.chain.run.divergent is not None:
            distance = np.linalg.norm(self.frame.z - self.frame.whiten(point), axis=1)
            refuse_divergent(self.chain.rows, distance <= np.quantile(distance, NEAR_SHARE))
        below, ln_below = factor(self.chain, denominator)
        if reading := self._read(point):
            influence = reading.influence - below
            error = math.hypot(
                self.chain.bootstrap.error(influence),
                reading.smoothing,
                self.chain.rows.selection.stuck_share,
            )
            if error < LARGEST_ERROR:
                return Estimate(
                    reading.value - ln_below, error, "smooth", notes=self.notes
                ), influence
        limit = reach.ln_limit(self.frame, point, sample.size) + sample.ln_mass - ln_below
        note = "Too few independent samples lie near the test point to measure the density there."
        notes = (*self.notes, note)
        return Estimate(limit, reach.LIMIT_SPREAD, "smooth", True, notes), None


@dataclass(frozen=True)
class CrossCheck:
    """A simpler estimator's value.

    Its error is the smooth fit's and its distance from that fit, in quadrature, so that the
    bias of a wide bin or kernel, or of assuming a Gaussian, is counted.
    """

    positions: Positions
    method: str
    ln_density: Callable[[Frame, Array, float], float]

    def at(self, point: Array, denominator: Reweighting | None = None) -> Estimate:
        smooth, sample = self.positions.at(point, denominator), self.positions.sample
        if smooth.bound:
            return replace(smooth, method=self.method)
        value = self.ln_density(self.positions.frame, sample.wrap(point), sample.size)
        value += sample.ln_mass - factor(sample.chain, denominator)[1]
        error = math.hypot(smooth.error, value - smooth.value)
        return replace(smooth, value=value, error=error, method=self.method)
