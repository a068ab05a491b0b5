"""The share of a posterior in a region, or a limit on it where few samples lie there."""

import math
from dataclasses import dataclass

import numpy as np

from ..chains import Chain
from ..estimators.base import NORMAL_95
from ..types import Array

_FEWEST_ROWS = 10
_LARGEST_ERROR = 0.4  # relative; beyond it ln of the mass is far from normal


@dataclass(frozen=True)
class Mass:
    """The posterior mean of a reweighting that is zero outside a region."""

    value: float
    influence: Array  # per row; ln of the value moves as its weighted mean does
    error: float  # relative
    measured: bool  # whether enough independent rows lie inside

    @property
    def ln_value(self) -> float:
        return math.log(self.value)

    def ln_limit(self, n_eff: float, *, unseen: float) -> tuple[float, float]:
        """The centre and spread of an upper limit; an empty region may hold 3 samples at 95%."""
        centre = math.log(self.value + 1 / n_eff)
        limit = self.value * (1 + NORMAL_95 * self.error) + 3 / n_eff + unseen
        return centre, (math.log(limit) - centre) / NORMAL_95


def measure_mass(chain: Chain, ratio: Array) -> Mass:
    weights = chain.weights * ratio
    if not (value := float(weights.sum())):
        return Mass(0.0, np.zeros(len(chain)), 0.0, False)
    influence, weights = ratio / value, weights / value
    error = chain.bootstrap.error(influence)
    return Mass(
        value, influence, error, weights @ weights < 1 / _FEWEST_ROWS and error < _LARGEST_ERROR
    )
