"""The ratio itself: the posterior and the prior at the test point."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from .. import typeset
from ..ask import ask
from ..chains import load
from ..estimators import Estimator, density_on, fit
from ..options import LOAD_OPTIONS, PRIOR_OPTIONS
from ..progress import with_progress
from ..ratio import Test
from ..ratio.quantities import find
from ..result import Result
from ..types import Array
from . import canvas

CURVE_POINTS = 70
TAIL_POINTS = 6  # each costs an integral of the surrogate
MASSES = (0.997, 0.95, 0.68)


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
    estimation = {} if "below" in options else {"method": method, "rng": rng}
    result = ask(chain, at=point, **options, **estimation)
    options = {key: value for key, value in options.items() if key in PRIOR_OPTIONS}
    # A shelf lies at −∞, so any sample stands in for its point.
    shelf = -math.inf in result.point.values()
    finite = {name: find(chain, name).values(chain)[0] for name in point} if shelf else point
    test, ax = canvas.posed(chain, finite, options), canvas.axes(ax)
    if len(finite) == 2 and not log:
        _contours(ax, test, result)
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
    samples, weights = _samples(test), test.chain.weights
    if len(test.inner) == 1:
        axis = test.question.axes[0]
        ax.set_xlabel(_label(test, 0))
        if axis.logarithmic and test.inner[0] > 0:
            ax.set_xscale("log")
            low, high = _extent(np.log(samples[:, 0]), weights, math.log(test.inner[0]))
            x = np.exp(np.linspace(low, high, CURVE_POINTS)).clip(axis.low, axis.high)
        else:
            x = _ticks(test, samples, 0, CURVE_POINTS)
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


def _contours(ax: Axes, test: Test, result: Result) -> None:
    samples = _samples(test)
    x, y = np.meshgrid(_ticks(test, samples, 0, 160), _ticks(test, samples, 1, 160))
    points = np.column_stack([x.ravel(), y.ravel()])
    posterior = replace(test.question, numerator=test.denominator)  # under any new prior
    ln_density = density_on(test.chain, posterior, points).reshape(x.shape)
    density = np.exp(ln_density - ln_density.max())
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    shades = [to_rgba(canvas.colour(0), alpha) for alpha in (0.15, 0.4, 0.75)]
    ax.contourf(x, y, density, [*levels, 2], colors=shades)
    ax.contour(x, y, density, levels, colors=canvas.colour(0), linewidths=0.8)
    handles: list[Any] = [Patch(color=shades[1], label=canvas.plain("posterior: 68, 95, 99.7%"))]
    fine = np.meshgrid(*(np.linspace(z.min(), z.max(), 700) for z in (x, y)))
    drawn = density > levels[0]
    for cut in test.question.cuts:
        columns = dict(zip(test.question.names, fine, strict=True))
        if (outside := 1.0 - cut.evaluate(columns)).any():
            drawn |= ~cut.evaluate(dict(zip(test.question.names, (x, y), strict=True))).astype(bool)
            grey = to_rgba(canvas.ink(), 0.15)
            ax.contourf(*fine, outside, [0.5, 2], colors=[grey])
            handles.append(
                Patch(
                    color=grey,
                    lw=0,
                    label=f"cut by {typeset.relabelled(cut.text, test.labels, canvas.plain)}",
                )
            )
    named = typeset.hypothesis(result, canvas.plain)
    handles += ax.plot(
        *test.inner,
        "*",
        ms=12,
        color=canvas.colour(1),
        mec=canvas.ink(),
        mew=0.5,
        clip_on=False,
        zorder=4,
        label=named,
    )
    ax.set(xlabel=_label(test, 0), ylabel=_label(test, 1))
    # Points of no size keep the legend off whatever is drawn.
    ax.scatter(x[drawn][::7], y[drawn][::7], s=0)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.legend(handles=handles, frameon=False, loc="best", fontsize="small")


def _samples(test: Test) -> Array:
    """The tested quantities at each row."""
    return np.column_stack([quantity.values(test.chain) for quantity in test.quantities])


def _ticks(test: Test, samples: Array, index: int, count: int) -> Array:
    """Evenly spaced values of one tested quantity, over the posterior and the test point."""
    axis = test.question.axes[index]
    low, high = _extent(samples[:, index], test.chain.weights, test.inner[index])
    return np.linspace(max(low, axis.low), min(high, axis.high), count)


def _extent(values: Array, weights: Array, point: float) -> tuple[float, float]:
    low, high = np.quantile(values, [0.001, 0.999], weights=weights, method="inverted_cdf")
    low, high = min(low, point), max(high, point)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


def _label(test: Test, index: int) -> str:
    name = test.question.names[index]
    return canvas.label(name, test.labels.get(name))
