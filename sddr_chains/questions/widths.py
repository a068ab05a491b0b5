"""Priors of one shape at many widths."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..common.arrays import std
from ..common.errors import Refusal
from ..expressions import syntax
from ..priors import Distribution, as_distribution, loguniform, uniform
from ..priors.distributions import LogUniform, Normal, Uniform
from ..uncertainty import Estimate
from .models import require_known
from .point import PointQuestion
from .quantities import brief

_WIDTHS = 15


@dataclass(frozen=True)
class Family:
    at: Callable[[float], Any]
    quantity: str
    reference: float  # This is the width of the starting prior, or NaN.
    posterior_sd: float  # This is in the same units as the width.


def family_of(
    question: PointQuestion, name: str, given: str | Callable[[float], Any] | None
) -> Family:
    chain, short = question.chain, brief(question.chain, name)
    require_known(chain, replace(question.models.extended, factors=()), [name])
    shape, x = question.models.extended.marginals[name], chain[name]
    sd = float(std(x, chain.weights))
    if given is not None:
        if not (isinstance(given, str) or callable(given)):
            raise Refusal("Give family= as a function of the width, or as 'normal(0, width)'.")
        at = _template(given) if isinstance(given, str) else given
        what = given if isinstance(given, str) else "the given prior"
        return Family(at, f"width in {what} on {short}", math.nan, sd)
    if isinstance(shape, Normal):
        words = f"standard deviation of the Gaussian prior on {short}"
        return Family(lambda width: replace(shape, sd=width), words, shape.sd, sd)
    if not isinstance(shape, Uniform | LogUniform):
        raise Refusal(
            f"The prior {short} ~ {shape} has no obvious width. Give the priors to try with "
            "--family 'normal(0, width)' (Python: family=)."
        )
    names = question.target.names
    centre = question.inner[names.index(name)] if name in names else chain.weights @ x
    share = float(shape.cdf(centre))
    words = f"the prior on {short}, stretched about {centre:.4g}"
    if isinstance(shape, Uniform):
        return Family(
            lambda width: uniform(centre - share * width, centre + (1 - share) * width),
            f"width of {words}",
            shape.high - shape.low,
            sd,
        )
    return Family(
        lambda span: loguniform(
            *centre * 10 ** np.clip(np.array([-share, 1 - share]) * span, -150, 150)
        ),
        f"decades in {words}",
        math.log10(shape.high / shape.low),
        float(std(np.log10(x), chain.weights)),
    )


def _template(text: str) -> Callable[[float], Distribution]:
    if "width" not in text:
        raise Refusal(f"The family {text!r} must use the word width, as in 'normal(0, width)'.")

    def at(width: float) -> Distribution:
        tree = syntax.rewrite(
            syntax.read(text), lambda n: syntax.read(repr(width) if n == "width" else n)
        )
        return as_distribution(syntax.write(tree))

    return at


def default_widths(
    question: PointQuestion, name: str, family: Family, start: Estimate
) -> list[float]:
    own = family.reference
    if math.isnan(own):
        own = float(np.ptp(question.models.extended.marginals[name].ppf([0.05, 0.95])))
    # Once the prior is wider than the likelihood, B01 grows in proportion to its width.
    past_flip = 3 * math.exp(min(-start.central, 25))
    widths = np.geomspace(min(family.posterior_sd, own) / 2, own * max(10, past_flip), _WIDTHS)
    widths[np.abs(np.log(widths / own)).argmin()] = own
    return widths.tolist()
