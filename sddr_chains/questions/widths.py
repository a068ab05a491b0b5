"""Priors of one shape at many widths."""

import math
from collections.abc import Callable, Sequence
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
from .question import Question
from .reweighting_checks import MOST_MISSED

_WIDTHS = 15
_BESIDE = 0.25  # Rows within so many standard deviations of a limit press on it.

Shapes = str | Callable[[float], Any] | None


@dataclass(frozen=True)
class Family:
    at: Callable[[float], dict[str, Any]]  # This gives the priors by name.
    quantity: str
    reference: float  # This is the width of the starting prior, or NaN.
    posterior_sd: float  # This is in the same units as the width.
    names: tuple[str, ...]


def family_of(question: Question, names: Sequence[str], given: Shapes) -> Family:
    """One parameter's family, or several parameters' as they widen together."""
    each = [_family(question, name, given) for name in names]
    if len(each) == 1:
        return each[0]
    units = [1.0 if given else one.reference for one in each]
    pairs, listed = list(zip(each, units, strict=True)), [brief(question.chain, n) for n in names]
    what = "width of the given prior" if given else "factor on the widths of the priors"
    return Family(
        lambda x: {n: shape for one, unit in pairs for n, shape in one.at(x * unit).items()},
        f"{what} on {', '.join(listed)}",
        math.nan if given else 1.0,
        max(one.posterior_sd / unit for one, unit in pairs),
        tuple(names),
    )


def _family(question: Question, name: str, given: Shapes) -> Family:
    chain, short = question.chain, brief(question.chain, name)
    require_known(chain, replace(question.models.extended, factors=()), [name])
    shape, x = question.models.extended.marginals[name], chain[name]
    sd = float(std(x, chain.weights))

    def family(at: Callable[[float], Any], words: str, reference: float, sd: float = sd) -> Family:
        return Family(lambda width: {name: at(width)}, words, reference, sd, (name,))

    if given is not None:
        if not (isinstance(given, str) or callable(given)):
            raise Refusal("Give family= as a function of the width, or as 'normal(0, width)'.")
        at = _template(given) if isinstance(given, str) else given
        what = given if isinstance(given, str) else "the given prior"
        return family(at, f"width in {what} on {short}", math.nan)
    if isinstance(shape, Normal):
        words = f"standard deviation of the Gaussian prior on {short}"
        return family(lambda width: replace(shape, sd=width), words, shape.sd)
    if not isinstance(shape, Uniform | LogUniform):
        raise Refusal(
            f"The prior {short} ~ {shape} has no obvious width. Give the priors to try with "
            "--family 'normal(0, width)' (Python: family=)."
        )
    centre = _centre(question, name, shape)
    share = float(shape.cdf(centre))
    words = f"the prior on {short}, stretched about {centre:.4g}"
    if isinstance(shape, Uniform):
        return family(
            lambda width: uniform(centre - share * width, centre + (1 - share) * width),
            f"width of {words}",
            shape.high - shape.low,
        )
    return family(
        lambda span: loguniform(
            *centre * 10 ** np.clip(np.array([-share, 1 - share]) * span, -150, 150)
        ),
        f"decades in {words}",
        math.log10(shape.high / shape.low),
        float(std(np.log10(x), chain.weights)),
    )


def _centre(question: Question, name: str, shape: Distribution) -> float:
    """What stays put: the test point, or a limit that the posterior presses on, or its mean."""
    if isinstance(question, PointQuestion) and name in question.target.names:
        at = question.inner[question.target.names.index(name)]
    else:
        x, weights = question.chain[name], question.chain.weights
        shares = shape.cdf(x)
        gaps = np.array([shares, 1 - shares]) / std(shares, weights)
        low, high = (gaps < _BESIDE) @ weights > MOST_MISSED
        at = weights @ x if low == high else shape.low if low else shape.high
    return float(np.clip(at, shape.low, shape.high))


def _template(text: str) -> Callable[[float], Distribution]:
    if "width" not in text:
        raise Refusal(f"The family {text!r} must use the word width, as in 'normal(0, width)'.")

    def at(width: float) -> Distribution:
        tree = syntax.rewrite(
            syntax.read(text), lambda n: syntax.read(repr(width) if n == "width" else n)
        )
        return as_distribution(syntax.write(tree))

    return at


def default_widths(question: Question, family: Family, start: Estimate) -> list[float]:
    own = family.reference
    if math.isnan(own):
        own = float(np.ptp(question.models.extended.marginals[family.names[0]].ppf([0.05, 0.95])))
    # Once the prior is wider than the likelihood, B01 grows in proportion to each width.
    past_flip = 3 * math.exp(min(-start.central / len(family.names), 25))
    widest = own * max(10, past_flip * (question.kind == "point"))
    widths = np.geomspace(min(family.posterior_sd, own) / 2, widest, _WIDTHS)
    widths[np.abs(np.log(widths / own)).argmin()] = own
    return widths.tolist()
