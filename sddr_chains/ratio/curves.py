"""How the Bayes factor changes with the prior's width, and with the test point."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..chains import Chain, load
from ..errors import Refusal
from ..priors import Distribution, as_distribution, loguniform, syntax, uniform
from ..priors.distributions import LogUniform, Normal, Uniform
from ..progress import with_progress
from ..result import Figure
from ..types import Array
from . import report
from .curve import Curve
from .models import require_known
from .posing import Test, pose
from .quantities import as_number, brief, find, spelled

_WIDTHS = 17
_POINTS = 41
_MOST_POINTS = 10_000


def sensitivity(
    source: Any,
    point: Mapping[str, Any],
    *,
    vary: str | None = None,
    widths: Iterable[float] | None = None,
    family: str | Callable[[float], Any] | None = None,
    method: str = "auto",
    rng: Any = None,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Curve:
    """ln B01 against the width of one prior, and the width at which the preference flips.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    vary
        The parameter whose prior changes; by default the first one tested.
    widths
        By default, from below the posterior's width to ten times the prior's, or past the flip.
    family
        The prior at each width: text such as ``"normal(-1, width)"``, or a function of the
        width. By default a uniform or log-uniform prior is stretched about the test point, and
        a Gaussian keeps its mean and limits.
    method, rng, new_priors, base_priors, base, prior_samples, **load_options
        As for `savage_dickey`.

    Returns
    -------
    Curve
        It has no answer at widths that the chain cannot speak for.
    """
    chain = load(source, **load_options)
    options = {"base_priors": base_priors, "base": base, "prior_samples": prior_samples}
    test = pose(chain, point, new_priors=new_priors, **options)
    estimate = test.estimate(method, rng)
    tested = [name for quantity in test.quantities for name in quantity.parameters]
    if vary is None and not tested:
        raise Refusal("Say which sampled parameter's prior to change with --vary (Python: vary=).")
    name = tested[0] if vary is None else chain.resolve(vary)
    shapes = _family(test, name, family)
    grid = (
        _default_widths(test, name, shapes, test.as_figure(estimate))
        if widths is None
        else _grid(widths, "widths")
    )
    if grid[0] <= 0:
        raise Refusal(f"A width must be positive, not {grid[0]:g}.")
    others = {key: spec for key, spec in (new_priors or {}).items() if chain.resolve(key) != name}
    priors = {width: as_distribution(shapes.at(width)) for width in grid}

    def answer(width: float) -> Figure:
        return test.with_new_priors(others | {name: priors[width]}).figure(method, rng)

    figures, refused = _answers(grid, answer, "width")
    return Curve(
        "width",
        name,
        chain.parameter(name).label,
        shapes.quantity,
        test.hypothesis,
        tuple(grid),
        figures,
        shapes.reference,
        test.labels,
        report.unique([*chain.notes, *estimate.notes, *refused]),
        report.provenance(
            "sensitivity",
            chain,
            point=dict(zip(test.question.names, test.point, strict=True)),
            vary=name,
            widths=grid,
            family=family,
            method=method,
            rng=rng,
            new_priors=new_priors,
            **options,
        ),
    )


def scan(
    source: Any,
    point: Mapping[str, Any],
    *,
    vary: str | None = None,
    values: Iterable[float] | None = None,
    method: str = "auto",
    rng: Any = None,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Curve:
    """ln B01 against the test point: which base models the data favour over the extended one.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    vary
        The tested quantity that moves; by default the first. The others keep their values.
    values
        By default, four standard deviations either side of the mean, and out to the point.
    method, rng, new_priors, base_priors, base, prior_samples, **load_options
        As for `savage_dickey`.
    """
    chain = load(source, **load_options)
    options: dict[str, Any] = {
        "new_priors": new_priors,
        "base_priors": base_priors,
        "base": base,
        "prior_samples": prior_samples,
    }
    test = pose(chain, point, **options)
    estimate = test.estimate(method, rng)
    quantity = test.quantities[0] if vary is None else find(chain, vary)
    if quantity not in test.quantities:
        raise Refusal(f"{vary} is not in the test {test.hypothesis}. Vary one that is.")
    index = test.quantities.index(quantity)
    grid = _default_values(test, index) if values is None else _grid(values, "values")

    def answer(value: float) -> Figure:
        moved = np.where(np.arange(len(test.point)) == index, value, test.point)
        return replace(test, point=moved).figure(method, rng)

    figures, refused = _answers(grid, answer, "value")
    return Curve(
        "point",
        quantity.name,
        test.labels.get(quantity.name, ""),
        f"tested value of {spelled(chain, quantity)}",
        test.hypothesis,
        tuple(grid),
        figures,
        float(test.point[index]),
        test.labels,
        report.unique([*chain.notes, *estimate.notes, *refused]),
        report.provenance(
            "scan",
            chain,
            point=dict(zip(test.question.names, test.point, strict=True)),
            vary=quantity.name,
            values=grid,
            method=method,
            rng=rng,
            **options,
        ),
    )


@dataclass(frozen=True)
class _Family:
    at: Callable[[float], Any]
    quantity: str
    reference: float  # the width of the starting prior, or NaN
    spread: float  # the posterior's standard deviation, in the units of the width


def _family(test: Test, name: str, given: str | Callable[[float], Any] | None) -> _Family:
    chain, short = test.chain, brief(test.chain, name)
    require_known(chain, replace(test.models.extended, factors=()), [name])
    shape, x = test.models.extended.marginals[name], chain[name]
    if given is not None:
        at = _template(given) if isinstance(given, str) else given
        what = given if isinstance(given, str) else "the given prior"
        return _Family(at, f"width in {what} on {short}", math.nan, _sd(chain, x))
    if isinstance(shape, Normal):
        words = f"standard deviation of the Gaussian prior on {short}"
        return _Family(lambda sd: replace(shape, sd=sd), words, shape.sd, _sd(chain, x))
    if not isinstance(shape, Uniform | LogUniform):
        raise Refusal(
            f"The prior {short} ~ {shape} has no obvious width. Give the priors to try with "
            "--family 'normal(0, width)' (Python: family=)."
        )
    names = test.question.names
    centre = test.inner[names.index(name)] if name in names else chain.weights @ x
    share = float(shape.cdf(centre))
    words = f"the prior on {short}, stretched about {centre:.4g}"
    if isinstance(shape, Uniform):
        return _Family(
            lambda width: uniform(centre - share * width, centre + (1 - share) * width),
            f"width of {words}",
            shape.high - shape.low,
            _sd(chain, x),
        )
    return _Family(
        lambda span: loguniform(
            *centre * 10 ** np.clip(np.array([-share, 1 - share]) * span, -150, 150)
        ),
        f"decades in {words}",
        math.log10(shape.high / shape.low),
        _sd(chain, np.log10(x)),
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


def _sd(chain: Chain, x: Array) -> float:
    return float(chain.weights @ (x - chain.weights @ x) ** 2) ** 0.5


def _default_widths(test: Test, name: str, family: _Family, start: Figure) -> list[float]:
    own = family.reference
    if math.isnan(own):
        own = float(np.ptp(test.models.extended.marginals[name].ppf([0.05, 0.95])))
    # Once the prior is wider than the likelihood, B01 grows in proportion to its width.
    past_flip = 3 * math.exp(min(-start.central, 25))
    widths = np.geomspace(min(family.spread, own) / 2, own * max(10, past_flip), _WIDTHS)
    widths[np.abs(np.log(widths / own)).argmin()] = own
    return widths.tolist()


def _default_values(test: Test, index: int) -> list[float]:
    axis, at = test.question.axes[index], test.inner[index]
    forth, back = (np.log, np.exp) if axis.logarithmic else (np.positive, np.positive)
    x = forth(test.quantities[index].values(test.chain))
    ends = back(test.chain.weights @ x + np.array([-4, 4]) * _sd(test.chain, x))
    low, high = np.clip([min(ends[0], at), max(ends[1], at)], axis.low, axis.high)
    values = np.clip(back(np.linspace(forth(low), forth(high), _POINTS)), low, high)
    values[np.abs(values - at).argmin()] = at
    return values.tolist()


def _grid(values: Iterable[Any], what: str) -> list[float]:
    grid = sorted(
        {
            as_number(value, what)
            for value in np.atleast_1d(list(values) if isinstance(values, Iterable) else values)
        }
    )
    if not 0 < len(grid) <= _MOST_POINTS or not np.isfinite(grid).all():
        raise Refusal(f"Give from 1 to {_MOST_POINTS} finite {what}.")
    return grid


def _answers(
    grid: Sequence[float], answer: Callable[[float], Figure], what: str
) -> tuple[tuple[Figure | None, ...], list[str]]:
    """The figure at each x, and a note on each run of refusals."""
    figures: list[Figure | None] = []
    gaps: list[tuple[list[float], str]] = []
    for x in with_progress(grid, f"{what}s"):
        try:
            figures.append(answer(x))
        except Refusal as refusal:
            if not figures or figures[-1]:
                gaps.append(([], str(refusal)))
            gaps[-1][0].append(x)
            figures.append(None)
    if not any(figures):
        raise Refusal(f"No {what} can be answered. At {grid[0]:.4g}: {gaps[0][1]}")
    notes = [f"No answer for {what}s from {xs[0]:.4g} to {xs[-1]:.4g}. {why}" for xs, why in gaps]
    return tuple(figures), notes
