"""Whether a run can stand in for one with another prior."""

import math
from collections.abc import Sequence

import numpy as np

from ..chains import Chain
from ..chains.target import Reweighting
from ..common.arrays import Array, Columns, covariance, kish_size, quantile, std
from ..common.errors import Refusal
from ..priors import Distribution, Prior
from ..priors.distributions import LogUniform
from .models import Models

NEW_PRIOR, BASE_PRIOR = "the new prior", "the base model's prior"
MOST_MISSED = 0.01  # At most this share of an evidence may lie beyond the run's prior.
FEWEST_ROWS = 30  # A reweighting must leave so many effective rows.
_HEAVIEST_TAIL = 0.5  # Weights with a larger Pareto index have no variance.
_HEAVIEST_ROW = 0.1  # Error bars cover while no row could hold more of the evidence than this.
_MILD = 2.0  # A ratio that never exceeds this many times its mean cannot collapse.
_EDGE_SHARE = 0.02  # The strip along an edge holds at most this much of the weight.
_SHARES = np.linspace(0, 1, 1001)  # A density's peak is sought at these quantiles, limits included.
_NEIGHBOURS = 0.25  # This share of the weight stands for the posterior at the test point.


def checked_factor(chain: Chain, reweighting: Reweighting, model: str) -> Array:
    """The reweighting at each row, with a mean of one. Refuses weights that have collapsed."""
    ratio, ln_mean = reweighting.at_rows(chain)
    if ratio.max() < _MILD:
        return ratio
    weights = chain.weights * ratio
    rows, before = kish_size(weights), kish_size(chain.weights)
    # Nested runs put many light rows in the tails, where a large ratio does no harm.
    tail = min(_tail_index(ratio), _tail_index(weights))
    # Weights with a ceiling have a variance, whatever their tail.
    is_modest = _ln_ceiling(reweighting) - ln_mean < math.log(before * _HEAVIEST_ROW)
    if rows < min(FEWEST_ROWS, before / 2) or (tail > _HEAVIEST_TAIL and not is_modest):
        causes = [model] * bool(reweighting.of_priors) + ["the added data"] * bool(reweighting.data)
        raise Refusal(
            f"The weights collapse under {' and '.join(causes)} on {', '.join(reweighting.names)}: "
            f"{rows:.0f} effective rows of {before:.0f} remain, with a tail index of {tail:.2f} "
            f"(limits {FEWEST_ROWS} and {_HEAVIEST_TAIL}). The change favours values which this "
            "run rarely visits. Run the sampler with it."
        )
    return ratio


def _ln_ceiling(reweighting: Reweighting) -> float:
    """ln of a value that the reweighting nowhere exceeds; inf or NaN if none is known."""
    above, below = reweighting.above, reweighting.below
    measured = [getattr(factor.log_density, "shape", None) for factor in reweighting.data]
    shapes = [shape for shape in measured if isinstance(shape, Distribution)]
    only_cuts = all(factor.condition for factor in (*above.factors, *below.factors))
    if not only_cuts or len(shapes) < len(measured) or {*above.marginals} != {*below.marginals}:
        return math.inf
    total = sum(shape.logpdf(shape.ppf(_SHARES)).max() for shape in shapes)
    for name, new in above.marginals.items():
        old = below.marginals[name]
        x = np.clip(np.append(new.ppf(_SHARES), old.ppf(_SHARES)), old.low, old.high)
        with np.errstate(invalid="ignore"):
            total += (new.logpdf(x) - old.logpdf(x)).max()
    return float(total)


def missed_by_new_prior(chain: Chain, models: Models, within: Array | None = None) -> float:
    """The share of the extended model's evidence, or of a region's, beyond the run's prior."""
    ratio = checked_factor(chain, models.denominator, NEW_PRIOR)
    if within is not None:
        ratio = ratio * within / (chain.weights @ (ratio * within))
    columns = chain.columns(widened_names(chain.prior, models.extended))
    return missed_share(chain, models.extended, ratio, columns, NEW_PRIOR)


def near_slice(
    chain: Chain, offsets: Array, ratio: Array, columns: Columns
) -> tuple[Array, Columns]:
    """Rows that stand for the posterior at the test point: their factor, and their columns.

    They are the nearest by `offsets` from the point, moved onto it along a linear trend.
    """
    weights = chain.weights * ratio
    matrix = covariance(offsets, weights)
    order = np.argsort(np.sum(offsets @ np.linalg.pinv(matrix, 0) * offsets, axis=1))
    ratio = ratio.copy()
    ratio[order[np.searchsorted(np.cumsum(weights[order]), _NEIGHBOURS) + 1 :]] = 0
    ratio /= chain.weights @ ratio
    root = np.sqrt(chain.weights * ratio)[:, None]
    values = np.column_stack(list(columns.values()))
    design = np.column_stack([np.ones(len(chain)), offsets / np.sqrt(np.diag(matrix))])
    trend = np.linalg.lstsq(design * root, values * root)[0][1:]
    return ratio, dict(zip(columns, (values - design[:, 1:] @ trend).T, strict=True))


def widened_names(run: Prior, prior: Prior) -> list[str]:
    """The parameters needed to check a prior that allows what the run's did not."""
    wider = [
        name
        for name, old in run.marginals.items()
        if name not in prior.marginals or any(_mass_beyond(old, prior.marginals[name]))
    ]
    lifted = tuple(f for f in run.without(prior).factors if f.condition)
    return list(dict.fromkeys([*wider, *Prior({}, lifted).names]))


def missed_share(chain: Chain, prior: Prior, ratio: Array, columns: Columns, model: str) -> float:
    """An upper estimate of the share of a model's evidence that lies outside the run's prior.

    `ratio` takes the chain to that model's posterior. Refuses if the share is not negligible.
    """
    run, total = chain.prior, 0.0
    for name, x in columns.items():
        old, new = run.marginals.get(name), prior.marginals.get(name)
        if old is None or new is None:
            continue
        for edge, beyond in zip((old.low, old.high), _mass_beyond(old, new), strict=True):
            total += _past_edge(chain, ratio, x, old, new, edge, beyond) if beyond else 0
            if total > MOST_MISSED:
                raise _alive(f"{model} {name} ~ {new}", f"{name} = {edge:g}")
    for edge_name, share in _past_cuts(chain, prior, ratio, columns):
        total += share
        if total > MOST_MISSED:
            raise _alive(model, edge_name)
    return total


def _alive(what: str, edge: str) -> Refusal:
    return Refusal(
        f"{what[0].upper()}{what[1:]} reaches beyond the run's, and the likelihood has not died "
        f"away at the run's edge ({edge}). The chain cannot say what lies past it. Keep within "
        "that edge, or run the sampler with the wider prior."
    )


def _tail_index(values: Array) -> float:
    """Hill's estimate of the Pareto index. A tail that levels off at its very end is no tail."""
    values = values[values > 0]
    count = int(min(len(values) / 5, 3 * len(values) ** 0.5))
    if not count:
        return 0.0
    top = np.log(np.sort(np.partition(values, -count - 1)[-count - 1 :]))
    whole, end = (float(np.mean(x[1:] - x[0])) for x in (top, top[-max(count // 4, 2) :]))
    return end if end < 0.6 * whole else whole


def _mass_beyond(old: Distribution, new: Distribution) -> Sequence[float]:
    """The new prior's mass past each of the old one's limits, ignoring that of rounding."""
    if old is new:
        return 0.0, 0.0
    below, above = new.cdf([old.low, old.high])
    return [float(mass) if mass > 1e-6 else 0.0 for mass in (below, 1 - above)]


def _past_edge(
    chain: Chain,
    ratio: Array,
    x: Array,
    old: Distribution,
    new: Distribution,
    edge: float,
    beyond: float,
) -> float:
    """Continue the posterior past an edge, from its weight in two strips along it.

    It falls on at the rate seen between the strips if that fall is significant. Otherwise the
    likelihood is taken to stay flat for as far as the new prior goes.
    """
    weights, inward = chain.weights * ratio, 1 if edge == old.low else -1
    logarithmic = isinstance(old, LogUniform)
    depth = inward * (np.log(np.maximum(x, 1e-300) / edge) if logarithmic else x - edge)
    width = sd = std(depth, weights)
    if weights @ (depth < sd) > _EDGE_SHARE:
        width = np.maximum(quantile(depth, _EDGE_SHARE, weights), sd / 20)
    strips = np.array([depth <= width, (depth > width) & (depth <= 2 * width)])
    outer, inner = strips @ weights
    if not outer:
        return 0.0
    border = edge * np.exp(inward * width) if logarithmic else edge + inward * width
    if_flat = outer * beyond / max(float(np.ptp(new.cdf([edge, border]))), 1e-300)
    if outer >= inner:
        return float(if_flat)
    doubt = chain.bootstrap.error(ratio * (strips[0] / outer - strips[1] / inner))
    fall = outer / inner * (1 + doubt) ** 2
    return float(min(if_flat, outer * fall / (1 - fall)) if fall < 1 else if_flat)


def _past_cuts(
    chain: Chain, prior: Prior, ratio: Array, columns: Columns
) -> list[tuple[str, float]]:
    """For each other edge that the prior lacks, the weight that crosses it when rows are shaken."""
    run = chain.prior
    cuts = [f for f in run.factors if f.condition and f not in prior.factors]
    edges = {str(cut): Prior({}, (cut,)) for cut in cuts}
    for name in run.marginals.keys() - prior.marginals.keys():
        edges[f"{name} ~ {run.marginals[name]}"] = Prior({name: run.marginals[name]})
    if not edges:
        return []
    weights, values = chain.weights * ratio, np.array(list(columns.values()))
    # A fixed seed: this is a check, and must not move the digits.
    partner = np.random.default_rng(0).choice(len(weights), len(weights), p=weights)
    moved = values + (values[:, partner] - (values @ weights)[:, None]) / 3
    shaken = dict(zip(columns, moved, strict=True))
    own = Prior({name: prior.marginals[name] for name in shaken if name in prior.marginals})
    allowed = weights * np.isfinite(own.log(shaken))
    return [(name, float(allowed @ np.isinf(edge.log(shaken)))) for name, edge in edges.items()]
