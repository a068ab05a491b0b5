"""Parameters that mean nothing in the base model, such as the position of a signal that is absent.

The base model spreads such a parameter over its whole prior, where a chain may never go. The
chain then misses part of the base model's evidence, and gives only a lower limit on B01. Such a
parameter shows itself by widening on the way to the base model: its precision is proportional to
the signal's amplitude, and so to the distance that remains.
"""

from dataclasses import replace

import numpy as np

from ..chains import Chain
from ..common.arrays import Array, quantile, std
from ..common.errors import Doubt, Refusal
from ..uncertainty import Estimate

_REMAINING = np.geomspace(0.002, 1, 28)  # These shares of the precision may remain at the point.
_VANISHED = 0.15  # A precision that falls below this share of its mean may be falling to zero.
_SIGMAS = 4.0  # Positions alone must show the fall this clearly, since many parameters are tried.
_HINT_SIGMAS = 2.0  # This is enough to ask the log-posterior, which tells far more sharply.
_UNHARMED = 0.5  # A parameter that keeps this share of its precision is not dormant.
_LARGEST_MISFIT = 0.5  # One missing column leaves 0.7 in ln L.
# A spline with knots at these shares of the rows follows any marginal of the tested quantities.
_KNOTS = (0, 0.002, 0.01, 0.04, 0.12, 0.3, 0.5, 0.7, 0.88, 0.96, 0.99, 0.998)
_NEAR_SHARE, _FEWEST_NEAR = 0.08, 100  # So many rows stand for the posterior at the base model.
_PARTS = 8  # The prior is cut into so many equal parts, to see whether those rows fill it.
_LEAST_FILL = 0.2  # A part that holds less of its due is empty.
_MOST_UNFILLED = 0.25  # Up to this share may be empty, and is added to the error.


def allowing_for_dormant(
    chain: Chain, found: Estimate, tested: Array, *distances: Array, at_zero: bool
) -> Estimate:
    """ln B01, or a lower limit if the rows leave part of a dormant parameter's prior unvisited.

    `tested` holds the tested quantities. Each of the `distances` is a way to measure how far
    every row is from the base model. `at_zero` says whether that could be the absence of a signal.
    """
    empty = {
        name: _share_unfilled(chain, name, distance)
        for distance in distances
        for name in _dormant(chain, distance, tested, at_zero)
    }
    if not (unvisited := [name for name, share in empty.items() if share > _MOST_UNFILLED]):
        return found.widened(*empty.values())
    cause = (
        f"The data seem to say nothing about {', '.join(unvisited)} in the base model, which "
        "spreads it over its whole prior. The chain has not been there, so it gives only a lower "
        "limit on ln B01"
    )
    remedy = "Use a sampler that covers the prior, such as a nested one, or run the base model too."
    if found.bound == "upper":
        raise Refusal(
            f"{cause}, and too few samples lie near the base model even for that. {remedy}"
        )
    return replace(found, bound="lower", alternatives=()).noting(Doubt(f"{cause}. {remedy}"))


def _dormant(chain: Chain, distance: Array, tested: Array, at_zero: bool) -> list[str]:
    """The sampled parameters whose precision falls to nothing at the base model."""
    some, index = chain.subsample, chain.subsample_index
    if not chain.overview:
        return []
    weights, values = some.weights, np.column_stack(list(chain.overview.values()))
    distance = distance[index] / (weights @ distance[index])
    z = (tested[index] - weights @ tested[index]) / std(tested[index], weights)
    # A parameter that merely follows a curve through the tested ones does not widen.
    trend = np.column_stack([np.ones(len(z)), z, z**2, z**3, z * np.roll(z, 1, axis=1)])
    residuals = values - trend @ _regress(trend, values, weights)
    scatter = std(residuals, weights)
    precisions = _REMAINING[:, None] + (1 - _REMAINING[:, None]) * distance
    free = np.flatnonzero(scatter > 1e-3 * std(values, weights)).tolist()  # These are not tested.
    found = []
    for j in free:
        squares = (residuals[:, j] / scatter[j]) ** 2
        # This is twice the Gaussian log-likelihood per row, at the best overall width.
        fit = np.log(precisions) @ weights - np.log(precisions @ (weights * squares))
        gain = fit[_REMAINING < _VANISHED].max() - fit[-1]
        if gain <= 0:
            continue
        size = some.bootstrap.n_eff((np.minimum(squares, 9) - 1) * (distance - 1))
        against = size * (fit.max() - fit[_REMAINING < _VANISHED].max())
        if against > _SIGMAS**2 or size * gain < _HINT_SIGMAS**2:
            continue
        # Removing the trends helps along a curved degeneracy, but elsewhere only adds their noise.
        fits = (
            _curvature_remaining(chain, x[:, free], free.index(j), distance, trend)
            for x in (values, residuals)
        )
        remaining, error = min(fits, key=lambda fit: fit[1])
        # Positions cannot tell a precision that is vanishing from one that falls exponentially.
        is_plain = at_zero and size * gain > _SIGMAS**2 and against < _HINT_SIGMAS**2
        is_sharp = remaining + _SIGMAS * error < _UNHARMED  # Far beyond the rows it seldom is.
        if remaining < 2 * _VANISHED and (is_plain or is_sharp):
            found.append(list(chain.overview)[j])
    return found


def _curvature_remaining(
    chain: Chain, values: Array, j: int, distance: Array, trend: Array
) -> tuple[float, float]:
    """The curvature of ln L in one parameter at the base model, over that at the mean distance.

    Also gives its error, which is infinite if no polynomial describes ln L. A run without the
    column gives zero.
    """
    some = chain.subsample
    log = some.log_likelihood if some.log_likelihood is not None else some.log_posterior
    if log is None:
        return 0.0, np.inf
    # Without its trend in the others, the parameter's terms cannot stand in for theirs.
    values = (values - some.weights @ values) / std(values, some.weights)
    rest = np.delete(values, j, axis=1)
    values[:, j] -= rest @ _regress(rest, values[:, [j]], some.weights)[:, 0]
    low, middle, high = np.transpose(
        [quantile(x, [0.16, 0.5, 0.84], some.weights) for x in values.T]
    )
    u = (values - middle) / np.maximum((high - low) / 2, 1e-3 * values.std(axis=0))
    core = np.abs(u[:, j]) < 2.5  # No polynomial follows a signal to where it has faded away.
    first, second = np.triu_indices(u.shape[1])
    others = (first != j) | (second != j)
    own = [u[:, j] ** power * distance**k for power in (2, 1, 3, 4) for k in range(3)]
    knots = quantile(distance, _KNOTS, some.weights)
    along = np.maximum(distance[:, None] - knots, 0) ** 2
    slopes = [u * distance[:, None] ** k for k in range(4)]
    pairs = u[:, first] * u[:, second]
    mixed = pairs[:, (first == j) != (second == j)] * distance[:, None]
    design = np.column_stack([*own, trend, along, *slopes, mixed, pairs[:, others]])
    weights = some.weights * core / (some.weights @ core)
    if core.sum() < 2 * design.shape[1]:
        return 0.0, np.inf
    fitted = _regress(design, log[:, None], weights)[:, 0]
    misfit, remaining = log - design @ fitted, float(fitted[0] / fitted[:3].sum())
    if std(misfit, weights) > _LARGEST_MISFIT:
        return remaining, np.inf
    gradient = np.zeros(len(fitted))
    gradient[:3] = (np.eye(3)[0] - remaining) / fitted[:3].sum()
    leverage = design @ np.linalg.lstsq(design.T * weights @ design, gradient)[0]
    return remaining, some.bootstrap.error(core * leverage * misfit)


def _regress(design: Array, values: Array, weights: Array) -> Array:
    root = np.sqrt(weights)[:, None]
    return np.linalg.lstsq(design * root, values * root)[0]


def _share_unfilled(chain: Chain, name: str, distance: Array) -> float:
    """How much of the prior the near rows leave empty; if it is unknown, of the chain's range."""
    near = np.argsort(distance)[: max(round(_NEAR_SHARE * len(chain)), _FEWEST_NEAR)]
    x, shape = chain[name], chain.prior.marginals.get(name)
    shares = shape.cdf(x[near]) if shape else (x[near] - x.min()) / np.ptp(x)
    held = np.histogram(shares, _PARTS, (0, 1), weights=chain.weights[near])[0]
    return float(np.mean(held < _LEAST_FILL * held.mean()))
