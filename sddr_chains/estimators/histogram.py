"""The weight in one bin centred on the point, over the bin's volume inside the allowed region."""

import numpy as np

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..density.frame import Frame
from ..uncertainty import Estimate
from .fit import Fit

_FEWEST_ROWS = 10


def estimate(fit: Fit, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    return fit.positions(target).cross_check(_ln_density, point, denominator)


def _ln_density(frame: Frame, point: Array) -> Estimate:
    centre, weights = frame.whiten(point), frame.sample.weights
    distance = np.abs(frame.z - centre).max(axis=1)
    half = 1.5 * frame.sample.size ** (-1 / (2 + len(point)))  # This is close to Scott's rule.
    half = max(half, np.sort(distance[weights > 0])[:_FEWEST_ROWS][-1])
    _, volume = frame.nodes(centre - half, centre + half, 4000, around=centre)
    mass = weights @ (inside := distance <= half)
    value = np.log(mass / volume.sum()) + frame.ln_jacobian(point)
    return Estimate(value, method="histogram", influence=inside / mass)
