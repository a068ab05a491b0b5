"""The ratio itself: the posterior and the prior at the test point."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from .. import typeset
from ..ask import ask
from ..chains import load
from ..chains.names import short_name
from ..estimators import Estimator, density_on, fit
from ..options import LOAD_OPTIONS, PRIOR_OPTIONS
from ..progress import with_progress
from ..ratio import Test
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
    finite = {name: chain[name][0] if x == -math.inf else x for name, x in result.point.items()}
    test, ax = canvas.posed(chain, finite, options), canvas.axes(ax)
    if len(finite) == 2 and not log:
        _contours(ax, test, result)
    else:
        _profile(ax, test, result, log, fit(chain, test.question, method=method, rng=rng))
    ax.set_title(canvas.headline(result))
    return ax


def _profile(ax: Axes, test: Test, result: Result, log: bool | None, chosen: Estimator) -> None:
    x, points, at = _line(ax, test)
    smooth = fit(test.chain, test.question, method="smooth")
    ln_prior = test.ln_prior(points)
    value, error = _heights(smooth, test, points, np.isfinite(ln_prior))
    ax.plot(x, np.exp(value), color="C0", label=r"posterior $\pm 1\sigma$")
    ax.fill_between(x, np.exp(value - error), np.exp(value + error), color="C0", alpha=0.3, lw=0)
    ax.plot(x, np.exp(ln_prior), color="C1", label="prior")
    ln_height = result.ln_prior + result.figure.central
    if -math.inf in result.point.values():
        ln_height = np.nanmax(level := ln_prior + result.figure.central)
        ax.plot(
            x,
            np.exp(level),
            color=canvas.ink(),
            ls="--",
            lw=1,
            label=r"shelf: prior $\times B_{01}$",
        )
    else:
        _mark_heights(ax, at, result)
    in_tail = not ln_height > np.nanmax([*value, -np.inf]) - math.log(50)
    if in_tail and not result.figure.bound and result.method != "smooth":
        _extend(ax, test, result, chosen, x, points, at, error)
    if in_tail if log is None else log:
        heights = [ln_height, result.ln_prior, *value]
        lowest = np.nanmin([ln_height, result.ln_prior, np.nanmax(value) - 5])
        top = np.nanmax(heights)
        ax.set_yscale("log")
        ax.set_ylim(*np.exp([max(lowest - 0.2 * (top - lowest), -700), top + 0.1 * (top - lowest)]))
    else:
        ax.set_ylim(bottom=0)
    ax.margins(x=0.02)
    ax.set_ylabel("probability density")
    ax.legend(frameon=False)


def _line(ax: Axes, test: Test) -> tuple[Array, Array, float]:
    """Label the horizontal axis; return places along it, their points, and the test's place."""
    samples, weights = _samples(test), test.chain.weights
    if len(test.point) == 1:
        axis = test.question.axes[0]
        ax.set_xlabel(_label(test, 0))
        if axis.logarithmic and test.point[0] > 0:
            ax.set_xscale("log")
            low, high = _extent(np.log(samples[:, 0]), weights, math.log(test.point[0]))
            x = np.exp(np.linspace(low, high, CURVE_POINTS)).clip(axis.low, axis.high)
        else:
            x = _ticks(test, samples, 0, CURVE_POINTS)
        return x, x[:, None], float(test.point[0])
    mean, covariance = weights @ samples, np.cov(samples.T, aweights=weights)
    offset = test.point - mean
    distance = math.sqrt(offset @ np.linalg.solve(covariance, offset))
    x = np.linspace(-3, max(3, 1.1 * distance), CURVE_POINTS)
    ax.set_xlabel(r"distance from the posterior mean towards the test point [$\sigma$]")
    return x, mean + np.outer(x, offset / distance), distance


def _heights(estimator: Estimator, test: Test, points: Array, wanted: Array) -> Array:
    """ln density and its error at the wanted points; NaN elsewhere, and for a bound."""
    heights = np.full((2, len(points)), np.nan)
    for index in with_progress(np.flatnonzero(wanted), "densities"):
        if not (estimate := estimator.at(points[index], test.denominator)).bound:
            heights[:, index] = estimate.value, estimate.error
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
    line = points[start] + np.outer(steps, test.point - points[start])
    value, _ = _heights(chosen, test, line, np.isfinite(test.ln_prior(line)))
    along = x[start] + steps * (at - x[start])
    ax.plot(along, np.exp(value), color="C0", ls=":", label=canvas.plain(result.method))


def _mark_heights(ax: Axes, at: float, result: Result) -> None:
    figure, prior = result.figure, math.exp(result.ln_prior)
    height = math.exp(result.ln_prior + figure.central)
    ax.axvline(
        at, color=canvas.ink(), ls="--", lw=1, label=typeset.hypothesis(result, canvas.plain)
    )
    style: dict[str, Any] = {"zorder": 4, "clip_on": False, "color": "C0"}
    if figure.bound:
        named = f"posterior there $< {typeset.scientific(height, 2)}$"
        limit = type(figure)(figure.method, height, 0, figure.bound)
        canvas.mark_figure(ax, at, limit, upright=True, label=named, **style)
    else:
        ax.plot(
            at, height, "o", label=f"posterior there: ${typeset.scientific(height, 3)}$", **style
        )
        ax.vlines(at, *height * np.exp([-figure.error, figure.error]), color="C0", lw=2, zorder=4)
    named = f"prior there: ${typeset.scientific(prior, 3)}$"
    ax.plot(at, prior, "s", label=named, **style | {"color": "C1", "zorder": 3})


def _contours(ax: Axes, test: Test, result: Result) -> None:
    samples = _samples(test)
    x, y = np.meshgrid(_ticks(test, samples, 0, 160), _ticks(test, samples, 1, 160))
    points = np.column_stack([x.ravel(), y.ravel()])
    ln_density = density_on(test.chain, test.question, points).reshape(x.shape)
    density = np.exp(ln_density - ln_density.max())
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    shades = [to_rgba("C0", alpha) for alpha in (0.15, 0.4, 0.75)]
    ax.contourf(x, y, density, [*levels, 2], colors=shades)
    ax.contour(x, y, density, levels, colors="C0", linewidths=0.8)
    handles: list[Any] = [Patch(color=shades[1], label=canvas.plain("posterior: 68, 95, 99.7%"))]
    fine = np.meshgrid(*(np.linspace(z.min(), z.max(), 700) for z in (x, y)))
    for cut in test.question.cuts:
        columns = dict(zip(test.question.names, fine, strict=True))
        if (outside := 1.0 - cut.evaluate(columns)).any():
            grey = to_rgba(canvas.ink(), 0.15)
            ax.contourf(*fine, outside, [0.5, 2], colors=[grey])
            handles.append(Patch(color=grey, lw=0, label=f"cut by {_condition(cut.text, test)}"))
    named = typeset.hypothesis(result, canvas.plain)
    handles += ax.plot(
        *test.point,
        "*",
        ms=12,
        color="C1",
        mec=canvas.ink(),
        mew=0.5,
        clip_on=False,
        zorder=4,
        label=named,
    )
    ax.set(xlabel=_label(test, 0), ylabel=_label(test, 1))
    # The legend goes in a corner that the posterior's tilt leaves free.
    falling = np.cov(samples.T, aweights=test.chain.weights)[0, 1] < 0
    corners = ["upper right", "lower left"] if falling else ["lower right", "upper left"]
    ax.legend(handles=handles, loc=corners[int(test.point[0] > 0.3 * x.min() + 0.7 * x.max())])


def _condition(text: str, test: Test) -> str:
    """A cut in the tested parameters' labels, where they all have one."""
    for name in sorted(test.question.names, key=len, reverse=True):
        text = text.replace(f"`{name}`", short_name(name))
    labels = {short_name(name): test.labels.get(name) for name in test.question.names}
    words = re.findall(r"[A-Za-z_]\w*", text)
    if all(labels.get(word) for word in words):
        math_text = re.sub(r"[A-Za-z_]\w*", lambda word: f"{{{labels[word[0]]}}}", text)
        math_text = math_text.replace("<=", r"\leq ").replace(">=", r"\geq ")
        return typeset.as_math(math_text) or canvas.plain(text)
    return canvas.plain(text)


def _samples(test: Test) -> Array:
    """The tested quantities at each row."""
    chain = test.chain
    return np.column_stack(
        [
            axis.expression.evaluate(chain.columns(axis.expression.names))
            if axis.expression
            else chain[axis.name]
            for axis in test.question.axes
        ]
    )


def _ticks(test: Test, samples: Array, index: int, count: int) -> Array:
    """Evenly spaced values of one tested quantity, over the posterior and the test point."""
    axis = test.question.axes[index]
    low, high = _extent(samples[:, index], test.chain.weights, test.point[index])
    return np.linspace(max(low, axis.low), min(high, axis.high), count)


def _extent(values: Array, weights: Array, point: float) -> tuple[float, float]:
    low, high = np.quantile(values, [0.001, 0.999], weights=weights, method="inverted_cdf")
    low, high = min(low, point), max(high, point)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


def _label(test: Test, index: int) -> str:
    name = test.question.names[index]
    return canvas.label(name, test.labels.get(name))
