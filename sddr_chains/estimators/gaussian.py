"""The Gaussian, cut off at the allowed region's edges, that fits the samples best."""

from dataclasses import replace

from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..density.frame import Frame
from ..density.smooth import Smooth
from ..uncertainty import Estimate
from .fit import Fit


def estimate(fit: Fit, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    return fit.positions(target).cross_check(_ln_density, point, denominator)


def _ln_density(frame: Frame, point: Array) -> Estimate:
    return replace(Smooth(frame, gaussian=True).read(point), method="gaussian")
