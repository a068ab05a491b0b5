"""The Gaussian, cut off at the support's edges, that fits the samples best."""

from ..types import Array
from .frame import Frame
from .smooth import Smooth


def ln_density(frame: Frame, point: Array, n_eff: float) -> float:
    return float(Smooth(frame, gaussian=True).ln_density(point[None])[0])
