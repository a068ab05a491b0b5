"""The smooth fit to the samples' positions, which needs no log-posterior."""

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..uncertainty import Estimate
from .fit import Fit


def estimate(fit: Fit, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    return fit.positions(target).at(point, denominator)
