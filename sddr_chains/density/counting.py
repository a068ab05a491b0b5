"""The share of a posterior in a region, found by counting its samples."""

import math

import numpy as np

from ..chains import Chain
from ..chains.target import Reweighting
from ..common.arrays import Array, kish_size
from ..uncertainty import NORMAL_95, Estimate

_FEWEST_ROWS = 10
_LARGEST_ERROR = 0.4  # With a larger relative error, ln of the share is far from normal.


def ln_share(chain: Chain, reweighting: Reweighting, inside: Array | bool = True) -> Estimate:
    """ln of the posterior mean of a reweighting that is set to zero outside a region.

    It is marked as a bound if too few rows lie inside; `upper_limit` then gives the limit.
    """
    ratio, ln_mean = reweighting.at_rows(chain)
    if not (share := chain.weights @ (ratio * inside)):
        return Estimate(-math.inf, bound="upper", influence=np.zeros(len(chain)))
    influence = ratio * inside / share
    error = chain.bootstrap.error(influence)
    enough = kish_size(chain.weights * influence) > _FEWEST_ROWS and error < _LARGEST_ERROR
    value = math.log(share) + ln_mean
    return Estimate(value, error, bound=None if enough else "upper", influence=influence)


def ln_ratio(chain: Chain, above: Estimate, below: Estimate) -> Estimate:
    """The ratio of two shares, with an error that counts their correlation."""
    error = chain.bootstrap.error(above.influence - below.influence)
    return Estimate(above.value - below.value, error)


def upper_limit(
    chain: Chain, reweighting: Reweighting, sparse: Estimate, n_eff: float, unseen: float
) -> Estimate:
    """A bound on a sparse region's share. Even an empty one may hold 3 samples, at 95%."""
    ratio, ln_mean = reweighting.at_rows(chain)
    share, n_eff = math.exp(sparse.value - ln_mean), n_eff / (chain.weights @ ratio**2)
    centre = math.log(share + 1 / n_eff)
    limit = share * (1 + NORMAL_95 * sparse.error) + 3 / n_eff + unseen
    return Estimate(centre + ln_mean, (math.log(limit) - centre) / NORMAL_95, bound="upper")
