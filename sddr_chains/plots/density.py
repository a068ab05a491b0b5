"""The ratio itself: the posterior and the prior at the test point."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from ..api.bayes_factors import prepare
from ..common.arrays import Array
from ..common.errors import warn_of
from ..common.options import PointOptions, public
from ..common.progress import with_progress
from ..estimators.fit import Fit, fit_of
from ..questions import PointQuestion, ask
from ..questions.prior_density import DeclaredPrior
from ..report import typeset
from ..report.conclusion import conclude
from ..report.result import Result
from . import canvas
from .canvas import axis_label, extent, spaced
from .contours import contours

CURVE_POINTS = 70
TAIL_POINTS = 6  # Each costs an integral of the surrogate.


@public
def ratio(
    source: Any,
    point: Mapping[str, float],
    *,
    ax: Axes | None = None,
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
        Where to draw; by default a new figure.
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
    chain, given = prepare(source, {"below": below, **options})
    question, fit = ask(chain, point, given), fit_of(chain, given.get("rng"))
    result = conclude(question, question.answer(fit, method := given.get("method", "auto")))
    warn_of(result.doubts)
    if isinstance(question, PointQuestion):
        question.require_drawable()
    else:  # A shelf lies at −∞, so any sample stands in.
        first = question.quantities[0].values(chain)[:1]
        question = PointQuestion(chain, question.quantities, question.models, first)
    ax = canvas.axes(ax)
    if len(question.values) == 2 and not log:
        contours(ax, question, fit, result)
    else:
        _profile(ax, question, fit, result, method, log)
    ax.set_title(canvas.headline(result), size="medium")
    return ax


def _profile(
    ax: Axes, question: PointQuestion, fit: Fit, result: Result, method: str, log: bool | None
) -> None:
    x, points, at = _line(ax, question)
    value, error, ln_prior = _heights(question, fit, "smooth", points)
    ax.plot(x, np.exp(value), color=canvas.colour(0), label=r"posterior $\pm 1\sigma$")
    ax.fill_between(
        x, np.exp(value - error), np.exp(value + error), color=canvas.colour(0), alpha=0.3, lw=0
    )
    ax.plot(x, np.exp(ln_prior), color=canvas.colour(1), label="prior")
    shelf = result.kind == "shelf"
    ln_there = np.max(ln_prior) if shelf else result.ln_prior
    ln_height = ln_there + result.estimate.central
    if shelf:
        height, named = np.exp(ln_prior + result.estimate.central), r"shelf: prior $\times B_{01}$"
        ax.plot(x, height, color=canvas.ink(), ls="--", lw=1, label=named)
    in_tail = not ln_height > np.nanmax([*value, -np.inf]) - math.log(50)
    sure = np.flatnonzero(error < max(0.15, 1.5 * np.nanmin([*error, 1])))
    if in_tail and len(sure) and not (shelf or result.estimate.bound) and result.method != "smooth":
        # Carry the curve from where the samples thin out to the test point.
        start = sure[np.abs(x[sure] - at).argmin()]
        tail = _heights(
            question, fit, method, np.linspace(points[start], question.inner, TAIL_POINTS)
        )
        along, named = np.linspace(x[start], at, TAIL_POINTS), canvas.plain(result.method)
        ax.plot(along, np.exp(tail[0]), color=canvas.colour(0), ls=":", label=named)
    if in_tail if log is None else log:
        heights = [ln_height, ln_there, *value]
        lowest = np.nanmin([ln_height, ln_there, np.nanmax(value) - 5])
        top = np.nanmax(heights)
        ax.set_yscale("log")
        ax.set_ylim(
            *np.exp([max(lowest - 0.2 * (top - lowest), -700), top + 0.15 * (top - lowest)])
        )
    else:
        ax.set_ylim(0, 1.08 * max(ax.get_ylim()[1], np.exp(ln_height)))
    if not shelf:
        _mark_heights(ax, at, result)
    ax.margins(x=0.02)
    ax.set_ylabel("probability density")
    ax.legend(frameon=False, fontsize="small")


def _line(ax: Axes, question: PointQuestion) -> tuple[Array, Array, float]:
    """Label the horizontal axis; return places along it, their points, and the test's place."""
    samples, weights = question.target.values(question.chain), question.chain.weights
    if len(question.inner) == 1:
        axis = question.target.axes[0]
        ax.set_xlabel(axis_label(question, 0))
        if axis.logarithmic and question.inner[0] > 0:
            ax.set_xscale("log")
            low, high = extent(np.log(samples[:, 0]), weights, math.log(question.inner[0]))
            x = np.exp(np.linspace(low, high, CURVE_POINTS)).clip(axis.low, axis.high)
        else:
            x = spaced(question, samples, 0, CURVE_POINTS)
        return x, x[:, None], float(question.inner[0])
    mean, covariance = weights @ samples, np.cov(samples.T, aweights=weights)
    offset = question.inner - mean
    distance = math.sqrt(offset @ np.linalg.solve(covariance, offset))
    x = np.linspace(-3, max(3, 1.1 * distance), CURVE_POINTS)
    ax.set_xlabel(r"distance from the posterior mean towards the test point [$\sigma$]")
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
    for i in with_progress(np.flatnonzero(np.isfinite(divisors)), "densities"):
        if denominator or target.numerator:  # The prior is then not the divisor.
            heights[2, i] = prior.ln_density(target, points[i])
        if not (found := fit.density(target, points[i], denominator, method)).bound:
            heights[:2, i] = found.value - divisors[i] + heights[2, i], found.error
    return heights


def _mark_heights(ax: Axes, at: float, result: Result) -> None:
    estimate, prior = result.estimate, math.exp(result.ln_prior)
    height, named = prior * math.exp(estimate.central), typeset.hypothesis(result, canvas.plain)
    span = ax.get_ylim()[0], max(prior, height)
    ax.plot([at, at], span, color=canvas.ink(), ls="--", lw=1, label=named)
    style: dict[str, Any] = {"zorder": 4, "clip_on": False, "color": canvas.colour(0)}
    if estimate.bound:
        named = f"posterior there $< {typeset.scientific(height, 2)}$"
        limit = replace(estimate, value=height, error=0)
        canvas.mark_estimate(ax, at, limit, upright=True, label=named, **style)
    else:
        named = f"posterior there: ${typeset.scientific(height, 2 + (estimate.error < 0.05))}$"
        ax.plot(at, height, "o", label=named, **style)
        ax.vlines(at, *height * np.exp([-estimate.error, estimate.error]), lw=2, **style)
    named = f"prior there: ${typeset.scientific(prior, 3)}$"
    ax.plot(at, prior, "s", label=named, color=canvas.colour(1), zorder=3, clip_on=False)
