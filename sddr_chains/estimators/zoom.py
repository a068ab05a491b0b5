"""Checking the smooth fit around the test point, and refitting closer in where it fails.

One fit cannot resolve everything: a narrow spike, a thin ridge, or a core that is tiny beside a
heavy tail. The samples in a window around the point are then fitted on their own.
"""

import math
from collections.abc import Callable

import numpy as np

from ..types import Array
from ..weighted import quantile
from . import reach
from .frame import Frame
from .smooth import Reading, Smooth

_BALL_MASSES = (0.003, 0.01, 0.03, 0.1, 0.3)
_MISFIT_SIGMAS = 4.0
_WINDOW_MASS = 0.35
_FEWEST_IN_WINDOW = 100  # effective samples
_CRAMPED = 0.1  # standard deviations; a window this small holds structure too fine for the fit


def read(frame: Frame, fit: Callable[[], Smooth], point: Array) -> Reading | None:
    """The density at a point, or None if the samples do not reach it.

    The value and influence are those of the question, under the chain's own weights.
    """
    sample = frame.sample
    if not reach.reaches(frame, point):
        return None
    distance = (np.abs(sample.x - point) / sample.sd).max(axis=1)
    half = quantile(distance, _WINDOW_MASS, sample.weights)
    distinct = len(np.unique(distance[distance <= half]))
    can_zoom = min(distinct, _WINDOW_MASS * sample.kish) > _FEWEST_IN_WINDOW
    if not (can_zoom and half < _CRAMPED):
        smooth = fit()
        reading, misfit = smooth.read(point), _misfit(smooth, point)
        if not (can_zoom and (misfit or not reading.smoothing < 1)):
            influence = sample.base_influence(reading.influence) + sample.factor
            return Reading(
                reading.value + sample.ln_mass, influence, math.hypot(reading.smoothing, misfit)
            )
    closer = Frame(sample.within(point - half * sample.sd, point + half * sample.sd))
    return read(closer, lambda: Smooth(closer), point)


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
        rough = 0.01 * sample.dimension  # the error of the ball's integral
        # Only a ratio too large even for the finest structure's sample size needs the bootstrap.
        if ratio > _MISFIT_SIGMAS * math.hypot((mass * smooth.n_eff) ** -0.5 / 1.3, rough):
            error = sample.chain.bootstrap.error(sample.base_influence(inside)) / mass
            worst = max(worst, ratio if ratio > _MISFIT_SIGMAS * math.hypot(error, rough) else 0)
    return worst
