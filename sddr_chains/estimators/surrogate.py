"""The fit to the stored log-posterior, refused wherever the default would fall back."""

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..uncertainty import Estimate
from . import auto
from .fit import Fit


def estimate(fit: Fit, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    return auto.estimate(fit, target, point, denominator, insist=True)
