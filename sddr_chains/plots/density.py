"""The ratio itself: the posterior and the prior at the test point."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from ..api.bayes_factors import run_test
from ..common.arrays import Array, std
from ..common.errors import Refusal, warn_of
from ..common.options import PointOptions, RegionOptions, public
from ..common.progress import with_progress
from ..estimators.fit import Fit
from ..questions import PointQuestion, Question
from ..questions.prior_density import DeclaredPrior
from ..report import typeset
from ..report.result import Result
from . import canvas
from .canvas import DataSet, axis_label, extent, spaced
from .contours import contours

CURVE_POINTS = 70
# Each error bar takes a pass over the rows, so a long chain gets fewer and the rest interpolate.
ROWS_READ, FEWEST_READINGS = 600_000, 3
_BULK = 5.0  # A chain has samples at least until its ln density has fallen by so much.


@public
def ratio(
    source: Any,
    point: Mapping[str, float],
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: Any = None,
    log: bool | None = None,
    below: float | None = None,
    **options: Unpack[PointOptions],
) -> Axes:
    """The posterior with its error band, the prior, and their heights at the test point.

    Two parameters are drawn as contours. With ``log=True``, or more than two, the densities are
    drawn along the line from the posterior mean through the test point.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure. Further calls add their data sets to it.
    label, color : optional
        This data set's name in the legend, and its colour.
    log : bool, optional
        Whether the density axis is logarithmic. By default it is for a point in the tail.
    below : float, optional
        As for `shelf`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.ratio(sddr.demo.ROOT, {"wa": -1}, method="smooth")
    """
    return _test(source, point, {"below": below, **options}, ax, label, color, log)


@public
def region(
    source: Any,
    hypothesis: str,
    *,
    against: str | None = None,
    ax: Axes | None = None,
    label: str | None = None,
    color: Any = None,
    log: bool | None = None,
    **options: Unpack[RegionOptions],
) -> Axes:
    """The posterior of the one or two parameters that a region test names, with both regions.

    Parameters
    ----------
    source, hypothesis, against, **options
        As for `sddr.region`.
    ax, label, color, log : optional
        As for `ratio`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.region(sddr.demo.ROOT, "wa < 0")
    """
    keywords = {"region": hypothesis, "against": against, **options}
    return _test(source, None, keywords, ax, label, color, log)


def _test(source: Any, point: Any, keywords: Mapping[str, Any], *how: Any) -> Axes:
    test = run_test(source, point, **{**keywords, "best_fit": False})  # No figure shows Δχ².
    warn_of(test.result.doubts)
    return draw(*test, *how)


def draw(
    question: Question,
    fit: Fit,
    result: Result,
    ax: Axes | None = None,
    label: str | None = None,
    color: Any = None,
    log: bool | None = None,
) -> Axes:
    """The figure of a question that has been answered."""
    drawn, view = _as_point(question)
    data = DataSet.on(ax := canvas.axes(ax), label, color, f"${typeset.number(result.estimate)}$")
    if is_curve := len(drawn.values) != 2 or (bool(log) and result.kind == "point"):
        _profile(data, drawn, fit, result, view, log)
    else:
        contours(data, drawn, fit, result, view)
    if result.kind == "region":
        conditions = [condition.in_columns for condition in question.quantities]
        canvas.shade_regions(ax, conditions, drawn.target.names, result)
    data.legend(above=is_curve)
    signed = canvas.signed(typeset.formula(result.models[0], result, canvas.plain))
    canvas.wrapped(ax.set_title, canvas.headline(result) if data.alone else signed, size="medium")
    return ax


def _as_point(question: Question) -> tuple[PointQuestion, Array]:
    """A question that has the densities to be drawn, and a point that must be in view.

    A shelf or a region has no point of its own, so the heaviest sample stands in.
    """
    if isinstance(question, PointQuestion):
        question.require_drawable()
        return question, question.inner
    chain, measured = question.chain, question.measured
    if len(measured) > 2:
        raise Refusal(f"A region in {len(measured)} parameters cannot be drawn; two is the most.")
    samples = np.column_stack([quantity.values(chain) for quantity in measured])
    heaviest = (chain.weights * question.models.denominator.at_rows(chain)[0]).argmax()
    drawn = PointQuestion(chain, measured, question.models, samples[heaviest])
    if question.kind == "shelf":
        low = drawn.target.axes[0].low
        return drawn, np.array([low if math.isfinite(low) else samples.min()])
    # The view takes in the nearest part of the region's border, up to ten standard deviations out.
    steps = np.meshgrid(*[np.linspace(-10, 10, 201)] * len(measured))
    offsets = np.column_stack([step.ravel() for step in steps])
    offsets = offsets[np.argsort(np.linalg.norm(offsets, axis=1))]
    points = chain.weights @ samples + offsets * std(samples, chain.weights)
    inside = question.quantities[0].in_columns(dict(zip(drawn.target.names, points.T, strict=True)))
    return drawn, points[np.argmax(inside != inside[0])]


def _profile(
    data: DataSet, question: PointQuestion, fit: Fit, result: Result, view: Array, log: bool | None
) -> None:
    ax, colour, limits = data.ax, data.colour, data.ax.get_ylim()
    x, points, at = _line(ax, question, view)
    value, error, ln_prior = _heights(question, fit, "smooth", points)
    ax.plot(x, np.exp(value), color=colour, label=r"posterior $\pm 1\sigma$")
    ax.fill_between(x, np.exp(value - error), np.exp(value + error), color=colour, alpha=0.3, lw=0)
    ax.plot(x, np.exp(ln_prior), color=colour, ls="--", lw=1, label="prior", gid=canvas.SHARED)
    ln_peak = np.nanmax([*value, -np.inf])
    ln_there = result.ln_prior if result.kind == "point" else np.max(ln_prior)
    ln_height = ln_peak if result.kind == "region" else ln_there + result.estimate.central
    in_tail = not ln_height > ln_peak - math.log(50)
    if result.kind == "point":
        _mark_heights(data, at, result)
    elif result.kind == "shelf":
        shares = question.prior.cdf(question.quantities[0], base=True)(x)
        end = max(np.count_nonzero(shares <= math.exp(result.ln_prior)), 2)
        _mark_shelf(data, x[:end], np.exp(ln_prior[:end] + result.estimate.central), result)
    sure = np.flatnonzero(error < max(0.15, 1.5 * np.nanmin([*error, 1])))
    fitted = result.kind == "point" and not result.estimate.bound and result.method != "smooth"
    if in_tail and len(sure) and fitted:
        # A parabola carries the curve from where the samples thin out to the test point.
        start = sure[np.abs(x[sure] - at).argmin()]
        middle, method = (points[start] + question.inner) / 2, question.models.options.get("method")
        halfway = _heights(question, fit, method or "auto", middle[None])[0, 0]
        knots, along = np.linspace(x[start], at, 3), np.linspace(x[start], at)
        heights = np.polyval(
            np.polyfit(knots - at, [value[start], halfway, ln_height], 2), along - at
        )
        ax.plot(along, np.exp(heights), color=colour, ls=":", label="fit to the likelihood")
    top = np.nanmax([ln_height, ln_there, ln_peak])
    room = data.headroom()
    if log or (log is None and in_tail) or ax.get_yscale() == "log":
        lowest = np.nanmin([ln_height, ln_there, ln_peak - 5])
        span = top - lowest
        low, high = np.exp([max(lowest - 0.3 * span, -700), min(top + 1.3 * room * span, 700)])
        ax.set(yscale="log", ylim=(limits[0] if limits[0] > 0 else low, limits[1]))
    else:
        low, high = 0, (1 + room) * np.exp(top)
        ax.set_ylim(limits)
    data.show("y", low, high)
    ax.autoscale(axis="x")
    ax.margins(x=0.02)
    ax.set_ylabel("probability density")


def _line(ax: Axes, question: PointQuestion, view: Array) -> tuple[Array, Array, float]:
    """Label the horizontal axis; return places along it, their points, and the test's place."""
    samples, weights = question.target.values(question.chain), question.chain.weights
    if len(question.inner) == 1:
        axis = question.target.axes[0]
        ax.set_xlabel(axis_label(question, 0))
        if axis.logarithmic and view[0] > 0:
            ax.set_xscale("log")
            low, high = extent(np.log(samples[:, 0]), weights, math.log(view[0]))
            x = np.exp(np.linspace(low, high, CURVE_POINTS)).clip(axis.low, axis.high)
        else:
            x = spaced(question, samples, 0, CURVE_POINTS, view)
        return x, x[:, None], float(question.inner[0])
    mean, covariance = weights @ samples, np.cov(samples.T, aweights=weights)
    offset = question.inner - mean
    distance = math.sqrt(offset @ np.linalg.solve(covariance, offset))
    x = np.linspace(-3, max(3, 1.1 * distance), CURVE_POINTS)
    ax.set_xlabel(r"distance towards the test point [$\sigma$]")
    return x, mean + np.outer(x, offset / distance), distance


def _heights(question: PointQuestion, fit: Fit, method: str, points: Array) -> Array:
    """ln posterior, its error and ln prior at each point. The first two are NaN for a bound."""
    target, prior, denominator = question.target, question.prior, question.models.denominator
    if isinstance(prior, DeclaredPrior) and set(prior.base.marginals) == set(target.names):
        values = prior.base.log(
            dict(zip(target.names, np.vstack([question.inner, points]).T, strict=True))
        )
        divisors = values[1:] - values[0] + question.divisor.value
    else:
        divisors = np.array([prior.ln_divisor(target, x, rough=True).value for x in points])
    heights = np.vstack([np.full((2, len(points)), np.nan), divisors])
    allowed = np.flatnonzero(np.isfinite(divisors))
    if denominator or target.numerator:  # The prior is then not the divisor.
        heights[2, allowed] = [prior.ln_density(target, point) for point in points[allowed]]
    read, count = allowed, max(ROWS_READ // len(question.chain), FEWEST_READINGS)
    if count < len(allowed):
        shape = fit.drawn_density(target, points)[allowed]
        bulk = allowed[shape > shape.max() - _BULK]
        even = allowed[np.linspace(0, len(allowed) - 1, count).round().astype(int)]
        read = np.union1d(even, bulk[[0, -1]])
    for i in with_progress(read, "densities"):
        if not (found := fit.density(target, points[i], denominator, method)).bound:
            heights[:2, i] = found.value, found.error
    if count < len(allowed):
        # Between readings the curve follows the smooth fit, and its error that of a count.
        known, noise = np.isin(allowed, read), np.exp(-shape.clip(-700) / 2)
        heights[0, allowed] = shape + np.interp(allowed, read, heights[0, read] - shape[known])
        heights[1, allowed] = noise * np.interp(allowed, read, heights[1, read] / noise[known])
    heights[0, allowed] += heights[2, allowed] - divisors[allowed]
    return heights


def _mark_heights(data: DataSet, at: float, result: Result) -> None:
    ax, estimate, prior = data.ax, result.estimate, math.exp(result.ln_prior)
    height, named = prior * math.exp(estimate.central), typeset.hypothesis(result, canvas.plain)
    ax.plot(
        [at, at],
        [1e-300, max(prior, height)],
        color=canvas.ink(),
        lw=0.8,
        label=named,
        gid=canvas.SHARED,
    )
    style: dict[str, Any] = {"zorder": 4, "clip_on": False, "color": data.colour}
    if estimate.bound:
        named = f"posterior there $< {typeset.scientific(height, 2)}$"
        limit = replace(estimate, value=height, error=0)
        canvas.mark_estimate(ax, at, limit, upright=True, label=named, **style)
    else:
        named = f"posterior there: ${typeset.scientific(height, 2 + (estimate.error < 0.05))}$"
        ax.plot(at, height, "o", ms=5, label=named, **style)
        ax.vlines(at, *height * np.exp([-estimate.error, estimate.error]), lw=2, **style)
    named = f"prior there: ${typeset.scientific(prior, 3)}$"
    ax.plot(at, prior, "s", ms=5, mfc="none", label=named, **style)


def _mark_shelf(data: DataSet, x: Array, heights: Array, result: Result) -> None:
    named = "shelf: upper limit" if result.estimate.bound else r"shelf: prior $\times B_{01}$"
    colour = canvas.ink() if data.alone else data.colour
    data.ax.plot(x, heights, color=colour, ls="-.", label=named, gid=canvas.SHARED)
    if result.estimate.bound:
        limit = replace(result.estimate, value=heights[len(x) // 2], error=0)
        canvas.mark_estimate(data.ax, x[len(x) // 2], limit, upright=True, color=colour)
