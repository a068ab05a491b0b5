"""The weight in one bin centred on the point, over the bin's volume inside the support."""

import numpy as np

from ..types import Array
from .frame import Frame

_FEWEST_ROWS = 10


def ln_density(frame: Frame, point: Array, n_eff: float) -> float:
    centre, weights = frame.whiten(point), frame.sample.weights
    distance = np.abs(frame.z - centre).max(axis=1)
    half = 1.5 * n_eff ** (-1 / (2 + len(point)))  # close to Scott's rule
    half = max(half, np.sort(distance[weights > 0])[:_FEWEST_ROWS][-1])
    _, volume = frame.nodes(centre - half, centre + half, 4000, around=centre)
    return float(np.log(weights[distance <= half].sum() / volume.sum()) + frame.ln_jacobian(point))
