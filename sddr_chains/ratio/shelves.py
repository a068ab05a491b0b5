"""Amplitudes sampled in their logarithm, whose base model lies at −∞.

Once an amplitude is too small to matter, the likelihood is the base model's. The posterior over
the prior is then flat, and the height of that shelf is the Bayes factor.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..chains import Chain, load
from ..chains.convergence import judge
from ..errors import Refusal, warns_of_doubts
from ..priors.cuts import bisect
from ..priors.syntax import quote
from ..result import Result
from ..types import Array
from . import report
from .base_run import read_base_run
from .induced import Cdf, prior_side
from .masses import measure_mass
from .models import make_models
from .quantities import as_number, find, spelled
from .regions import region_figure
from .validity import BASE_PRIOR, checked_factor, missed_by_new_prior, missed_share, reaching_beyond

_ENDS = np.geomspace(0.04, 1, 21)  # the shelves tried, as shares of the prior
_MARGIN = 0.7  # of the longest flat stretch is used, since a slope starts before it is seen
_SHORT = 0.25  # of the prior
_SEEN_SIGMAS = 3.5  # for a slope in any of the many stretches tried


@warns_of_doubts
def shelf(
    source: Any,
    name: str,
    *,
    below: float | None = None,
    prior_odds: float = 1.0,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Result:
    """The Bayes factor of no signal against a signal whose amplitude is sampled in its logarithm.

    Parameters
    ----------
    source
        A `Chain`, or anything that `load` takes.
    name
        The log-amplitude, or an amplitude with a log-uniform prior.
    below
        The upper end of the low-amplitude shelf. By default it is found from the chain.
    prior_odds, new_priors, base_priors, base, prior_samples, **load_options
        As for `savage_dickey`.

    Returns
    -------
    Result
        An upper bound if the signal is so clear that the shelf is empty.

    Raises
    ------
    Refusal
        If the posterior is not flat at the low end of the prior.
    """
    chain = load(source, **load_options)
    quantity = find(chain, name)
    base_run = None
    if base is not None:
        base_run = read_base_run(base, chain, [quantity], np.array([-math.inf]))
    models = make_models(chain, [quantity], new_priors, base_priors, base_run)
    if models.solved or quantity.in_columns.is_condition:
        raise Refusal(f"Give the amplitude of the shelf test as a parameter, not as {name!r}.")
    prior = prior_side(chain, [quantity], models, prior_samples)
    x, cdf, short = quantity.values(chain), prior.cdf(quantity, base=True), spelled(chain, quantity)
    notes = judge(chain.rows, {quantity.name: x})
    profile = _Profile(chain, cdf(x), checked_factor(chain, models.numerator, BASE_PRIOR))
    end = profile.find_end() if below is None else float(cdf(np.array(as_number(below, "below"))))
    if not end and below is not None:
        raise Refusal(f"The prior on {short} has nothing below {below}. Give a larger --below.")
    if not end:
        raise _not_flat(short, "the posterior slopes at the very bottom of the prior")
    top = _inverse(cdf, end, x) if below is None else float(below)
    text = quote(quantity.name) if quantity.is_column else quantity.name
    inside = find(chain, f"({text}) <= {top!r}")
    on_shelf = profile.ratio * inside.values(chain)
    missed, slack = missed_by_new_prior(chain, models), 0.0
    if profile.is_measured(end):
        if fault := profile.fault(end):
            raise _not_flat(short, f"below {top:.4g} {fault}")
        columns = chain.columns(reaching_beyond(chain.prior, models.base))
        on_shelf /= chain.weights @ on_shelf
        slack = missed_share(chain, models.base, on_shelf, columns, BASE_PRIOR)
        rise, doubt = profile.rise(end)
        # A trend moves the mean from the low end's value. A short shelf may be all trend.
        slack = math.hypot(slack, rise / 4 if end > _SHORT else math.hypot(rise, doubt) / 2)
        finding = f"is flat: ln density changes by {rise:+.2f} ± {doubt:.2f} along it"
    else:
        finding = "is too empty to measure; the bound assumes the likelihood is no higher at zero"
    error = math.hypot(missed, slack)
    figure, ln_prior = region_figure(chain, models, prior, inside, None, error, "shelf")
    return report.conclude(
        chain,
        [quantity],
        models,
        prior,
        figure,
        remarks=[*notes, f"The shelf below {short} = {top:.4g} {finding}."],
        base_run=base_run,
        point={quantity.name: -math.inf},
        hypothesis=f"{short} at zero amplitude",
        ln_prior=ln_prior,
        prior_odds=prior_odds,
        provenance=report.provenance(
            "shelf",
            chain,
            name=name,
            below=below,
            prior_odds=prior_odds,
            new_priors=new_priors,
            base_priors=base_priors,
            base=base,
            prior_samples=prior_samples,
        ),
    )


@dataclass(frozen=True)
class _Profile:
    """The posterior of u, the prior's cumulative probability, in which a shelf is uniform."""

    chain: Chain
    u: Array
    ratio: Array

    def is_measured(self, end: float) -> bool:
        return measure_mass(self.chain, self.ratio * (self.u <= end)).measured

    def rise(self, end: float, degree: int = 1) -> tuple[float, float]:
        """The change of ln density across [0, end], or its curvature, with the error."""
        inside = self.ratio * (self.u <= end)
        inside /= self.chain.weights @ inside
        v = 2 * self.u / end - 1
        shape = 6 * v if degree == 1 else 5 * (3 * v**2 - 1)
        # The error is the one that a flat shelf would give, which few rows cannot understate.
        mean, weights = self.chain.weights @ (inside * shape), self.chain.weights * inside
        floor = np.sqrt((12 if degree == 1 else 20) * weights @ weights)
        return float(mean), max(self.chain.bootstrap.error(inside * (shape - mean)), float(floor))

    def slopes(self, end: float, sigmas: float) -> bool:
        trends = (self.rise(end, degree) for degree in (1, 2))
        return any(abs(trend) > sigmas * error for trend, error in trends)

    def find_end(self) -> float:
        """Most of the longest flat stretch; else the longest empty one; else zero."""
        flat = empty = 0.0
        for end in _ENDS:
            if not flat and not self.is_measured(end):
                empty = end
            elif not self.slopes(end, _SEEN_SIGMAS):
                flat = end
            elif self.slopes(min(1.5 * end, 1), _SEEN_SIGMAS):  # no fluke
                break
        end = _MARGIN * flat
        if flat and (not empty or (self.is_measured(end) and not self.fault(end))):
            return end
        return empty

    def fault(self, end: float) -> str | None:
        """Why [0, end] cannot be taken for a shelf."""
        rise, error = self.rise(end)
        if self.slopes(end, _SEEN_SIGMAS):
            return f"the posterior is not level (ln density changes by {rise:+.2f} ± {error:.2f})"
        # Any smooth slope looks level over a short stretch, so compare with what lies above it.
        above = min(2 * end, 1.0)
        on, over = self.ratio * (self.u <= end), self.ratio * (self.u > end) * (self.u <= above)
        low, high = measure_mass(self.chain, on), measure_mass(self.chain, over)
        if not high.value:
            return None
        reach = 2 * end / above  # the shelf's length over the distance between the two centres
        steady = reach * np.log(high.value / (above - end) / (low.value / end))
        doubt = reach * self.chain.bootstrap.error(high.influence - low.influence)
        curvature, spread = self.rise(above, degree=2)
        bends = abs(curvature) > steady**2 + _SEEN_SIGMAS * spread
        if abs(steady) > 2.8 * doubt and abs(rise - steady) < _SEEN_SIGMAS * error and not bends:
            return (
                f"the change in ln density, {rise:+.2f} ± {error:.2f}, cannot be told from the "
                f"{steady:+.2f} of a steady slope"
            )
        return None


def _inverse(cdf: Cdf, share: float, x: Array) -> float:
    """The value below which this share of the prior lies."""
    low, high = x.min(), x.max()
    while cdf(np.array(low)) > share:
        low -= high - low
    return float(bisect(lambda value: cdf(value) < share, low, high)[1])


def _not_flat(name: str, fault: str) -> Refusal:
    return Refusal(
        f"There is no flat shelf in {name}: {fault}. The prior must reach amplitudes too small "
        "to affect the likelihood. Run the sampler with a lower limit or for longer, or give the "
        "shelf's upper end with --below (Python: below=)."
    )
