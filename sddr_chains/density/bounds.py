"""Whether samples surround a point, and how dense the posterior can be where they do not."""

import math

import numpy as np

from ..common.arrays import Array, kish_size, quantile
from ..uncertainty import NORMAL_95, Estimate
from .frame import Frame

FEWEST_NEARBY = 3.0  # So many effective samples are needed near the point.
_MOST_DECADES = 3  # Nobody would run a sampler for over a thousand times as long.
_POISSON_LIMIT = 7.75  # This is the 95% upper limit on the mean of a count of three.
_LIMIT_SLOPE = 0.42  # ln of that limit grows at this rate with the normal quantile.


def is_sampled(frame: Frame, point: Array) -> bool:
    """Whether the samples surround a point, and enough lie near it for a fit to hold there."""
    sample, centre, d = frame.sample, frame.whiten(point), len(point)
    distance = np.linalg.norm(frame.z - centre, axis=1)
    if np.any((point < sample.low) | (point > sample.high)) or distance.min() > 0.2 * d**1.3:
        return False
    # A fit is not followed past the last sample, where a density can fall without warning,
    # unless the allowed region ends there too.
    outward = centre / max(float(np.linalg.norm(centre)), 1e-300)
    beyond = ((frame.z[sample.weights > 0] - centre) @ outward).max() >= -0.25 * (d - 1)
    if not beyond and sample.contains(frame.colour(centre + 0.2 * outward)[None])[0]:
        return False
    weights = sample.weights[distance < _near(d)]
    mass = weights.sum()
    # Many rows of negligible weight, as a nested run has far out, do not count.
    enough_weight = 10 * mass * kish_size(sample.weights) >= FEWEST_NEARBY
    return bool(enough_weight and mass**2 >= FEWEST_NEARBY * (weights @ weights))


def upper_limit(frame: Frame, point: Array) -> Estimate:
    """An upper bound on ln density.

    Take the ball around the point that holds three effective samples. In a tail or a valley the
    density is convex, so its value at the centre is below its mean over the ball.
    """
    centre, n_eff = frame.whiten(point), frame.sample.size
    distance = np.linalg.norm(frame.z - centre, axis=1)
    radius = float(quantile(distance, min(3 / n_eff, 1), frame.sample.weights))
    ball = frame.ball(centre, radius)[1].sum()
    mean = _POISSON_LIMIT / n_eff / max(ball, 1e-300)
    ln_limit = np.log(mean) + frame.ln_jacobian(point) + frame.sample.ln_mass
    note = "Too few independent samples lie near the test point to measure the density there."
    value = ln_limit - NORMAL_95 * _LIMIT_SLOPE
    return Estimate(value, _LIMIT_SLOPE, "smooth", "upper", (note, _remedy(centre, n_eff)))


def _remedy(centre: Array, n_eff: float) -> str:
    """How much longer the run must be for a Gaussian tail to put enough samples near the point."""
    d = len(centre)
    ln_ball = d * math.log(_near(d) / 2**0.5) - math.lgamma(d / 2 + 1) - centre @ centre / 2
    decades = (math.log(FEWEST_NEARBY / n_eff) - ln_ball) / math.log(10)
    if decades > _MOST_DECADES:
        return "No practical run would put samples there. A run of the base model would settle it."
    times = max(float(f"{10**decades:.1g}"), 3)
    return f"It would take a run about {times:.0f} times as long, or a run of the base model."


def _near(dimension: int) -> float:
    """The distance in standard deviations within which a sample counts as near a point."""
    return 0.6 * dimension**0.7
