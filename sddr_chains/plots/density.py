"""The ratio itself: the posterior and the prior at the test point."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import typeset
from ..ask import ask
from ..chains import load
from ..errors import warn_of
from ..estimators import Estimator, fit
from ..options import LOAD_OPTIONS, PRIOR_OPTIONS
from ..progress import with_progress
from ..ratio import Test
from ..ratio.quantities import find
from ..result import Result
from ..types import Array
from . import canvas
from .contours import contours
from .ranges import axis_label, extent, spaced, tested_values

CURVE_POINTS = 70
TAIL_POINTS = 6  # each costs an integral of the surrogate


def ratio(
    source: Any,
    point: Mapping[str, float],
    *,
    ax: Axes | None = None,
    log: bool | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Any,
) -> Axes:
    """The posterior with its error band, the prior, and their heights at the test point.

    Two parameters are drawn as contours. With ``log=True``, or more than two, the densities are
    drawn along the line from the posterior mean through the test point.

    Parameters
    ----------
    source, point, method, rng, **options
        As for `savage_dickey`.
    ax
        Where to draw; by default a new figure.
    log
        Whether the density axis is logarithmic. By default it is for a point in the tail.
    """
    chain = load(source, **{key: options.pop(key) for key in LOAD_OPTIONS if key in options})
    result = ask(chain, at=point, method=method, rng=rng, **options)
    warn_of(result.doubts)
    options = {key: value for key, value in options.items() if key in PRIOR_OPTIONS}
    # A shelf lies at −∞, so any sample stands in for its point.
    shelf = -math.inf in result.point.values()
    finite = {name: find(chain, name).values(chain)[0] for name in dict(point)} if shelf else point
    test, ax = canvas.posed(chain, finite, options), canvas.axes(ax)
    if len(finite) == 2 and not log:
        contours(ax, test, result)
    else:
        _profile(ax, test, result, log, fit(chain, test.question, method=method, rng=rng))
    ax.set_title(canvas.headline(result), size="medium")
    return ax


def _profile(ax: Axes, test: Test, result: Result, log: bool | None, chosen: Estimator) -> None:
    x, points, at = _line(ax, test)
    smooth = fit(test.chain, test.question, method="smooth")
    value, error, ln_prior = _heights(smooth, test, points)
    ax.plot(x, np.exp(value), color=canvas.colour(0), label=r"posterior $\pm 1\sigma$")
    ax.fill_between(
        x, np.exp(value - error), np.exp(value + error), color=canvas.colour(0), alpha=0.3, lw=0
    )
    ax.plot(x, np.exp(ln_prior), color=canvas.colour(1), label="prior")
    shelf = -math.inf in result.point.values()
    ln_there = np.max(ln_prior) if shelf else result.ln_prior
    ln_height = ln_there + result.figure.central
    if shelf:
        level = ln_prior + result.figure.central
        ax.plot(
            x,
            np.exp(level),
            color=canvas.ink(),
            ls="--",
            lw=1,
            label=r"shelf: prior $\times B_{01}$",
        )
    in_tail = not ln_height > np.nanmax([*value, -np.inf]) - math.log(50)
    if in_tail and not (shelf or result.figure.bound) and result.method != "smooth":
        _extend(ax, test, result, chosen, x, points, at, error)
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


def _line(ax: Axes, test: Test) -> tuple[Array, Array, float]:
    """Label the horizontal axis; return places along it, their points, and the test's place."""
    samples, weights = tested_values(test), test.chain.weights
    if len(test.inner) == 1:
        axis = test.question.axes[0]
        ax.set_xlabel(axis_label(test, 0))
        if axis.logarithmic and test.inner[0] > 0:
            ax.set_xscale("log")
            low, high = extent(np.log(samples[:, 0]), weights, math.log(test.inner[0]))
            x = np.exp(np.linspace(low, high, CURVE_POINTS)).clip(axis.low, axis.high)
        else:
            x = spaced(test, samples, 0, CURVE_POINTS)
        return x, x[:, None], float(test.inner[0])
    mean, covariance = weights @ samples, np.cov(samples.T, aweights=weights)
    offset = test.inner - mean
    distance = math.sqrt(offset @ np.linalg.solve(covariance, offset))
    x = np.linspace(-3, max(3, 1.1 * distance), CURVE_POINTS)
    ax.set_xlabel(r"distance from the posterior mean towards the test point [$\sigma$]")
    return x, mean + np.outer(x, offset / distance), distance


def _heights(estimator: Estimator, test: Test, points: Array) -> Array:
    """ln posterior, its error and ln prior at each point. The first two are NaN for a bound."""
    divisors = test.ln_prior(points)
    heights = np.vstack([np.full((2, len(points)), np.nan), divisors])
    for index in with_progress(np.flatnonzero(np.isfinite(divisors)), "densities"):
        if test.denominator or test.question.numerator:  # the prior is then not the divisor
            heights[2, index] = test.prior.ln_density(test.question, points[index])
        if not (estimate := estimator.at(points[index], test.denominator)).bound:
            heights[:2, index] = (
                estimate.value - divisors[index] + heights[2, index],
                estimate.error,
            )
    return heights


def _extend(
    ax: Axes,
    test: Test,
    result: Result,
    chosen: Estimator,
    x: Array,
    points: Array,
    at: float,
    error: Array,
) -> None:
    """Carry the curve from where the samples thin out to the test point."""
    sure = np.flatnonzero(error < max(0.15, 1.5 * np.nanmin([*error, 1])))
    if not len(sure):
        return
    start = sure[np.abs(x[sure] - at).argmin()]
    steps = np.linspace(0, 1, TAIL_POINTS)
    line = points[start] + np.outer(steps, test.inner - points[start])
    value = _heights(chosen, test, line)[0]
    along = x[start] + steps * (at - x[start])
    ax.plot(along, np.exp(value), color=canvas.colour(0), ls=":", label=canvas.plain(result.method))


def _mark_heights(ax: Axes, at: float, result: Result) -> None:
    figure, prior = result.figure, math.exp(result.ln_prior)
    height = math.exp(result.ln_prior + figure.central)
    test = typeset.hypothesis(result, canvas.plain)
    ax.plot(
        [at, at],
        [ax.get_ylim()[0], max(prior, height)],
        color=canvas.ink(),
        ls="--",
        lw=1,
        label=test,
    )
    style: dict[str, Any] = {"zorder": 4, "clip_on": False, "color": canvas.colour(0)}
    if figure.bound:
        named = f"posterior there $< {typeset.scientific(height, 2)}$"
        limit = replace(figure, value=height, error=0)
        canvas.mark_figure(ax, at, limit, upright=True, label=named, **style)
    else:
        ax.plot(
            at,
            height,
            "o",
            label=f"posterior there: ${typeset.scientific(height, 2 + (figure.error < 0.05))}$",
            **style,
        )
        ax.vlines(
            at,
            *height * np.exp([-figure.error, figure.error]),
            color=canvas.colour(0),
            lw=2,
            zorder=4,
        )
    named = f"prior there: ${typeset.scientific(prior, 3)}$"
    ax.plot(at, prior, "s", label=named, color=canvas.colour(1), zorder=3, clip_on=False)
