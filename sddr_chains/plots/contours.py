"""Two tested parameters: the posterior's contours, the test point and any cut."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.patches import Patch
from scipy.ndimage import maximum_filter

from ..common.arrays import Array
from ..estimators.fit import Fit
from ..expressions import Expression
from ..questions import PointQuestion
from ..report import typeset
from ..report.result import Result
from . import canvas
from .canvas import axis_label, spaced

MASSES = (0.997, 0.95, 0.68)


def contours(ax: Axes, question: PointQuestion, fit: Fit, result: Result) -> None:
    samples = question.target.values(question.chain)
    x, y = np.meshgrid(spaced(question, samples, 0, 160), spaced(question, samples, 1, 160))
    points = np.column_stack([x.ravel(), y.ravel()])
    posterior = replace(question.target, numerator=question.models.denominator)
    ln_density = fit.drawn_density(posterior, points).reshape(x.shape)
    density = np.exp(ln_density - ln_density.max())
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    levels = levels * (1 - 1e-9 * np.arange(3, 0, -1))  # Matplotlib needs them distinct.
    # Carried one cell past any cut, whose own smooth edge is then drawn on top.
    density = np.where(np.isfinite(ln_density), density, maximum_filter(density, 3))
    shades = [to_rgba(canvas.colour(0), alpha) for alpha in (0.15, 0.4, 0.75)]
    ax.contourf(x, y, density, [*levels, 2], colors=shades)
    ax.contour(x, y, density, levels, colors=canvas.colour(0), linewidths=0.8)
    handles: list[Any] = [Patch(color=shades[1], label=canvas.plain("posterior: 68, 95, 99.7%"))]
    drawn = density > levels[0]
    for cut in question.target.cuts:
        if (outside := _outside(cut, question, x, y)).any():
            handles.append(_shade(ax, cut, question, x, y))
            drawn |= outside
    named = typeset.hypothesis(result, canvas.plain)
    style: dict[str, Any] = {
        "ms": 12,
        "mec": canvas.ink(),
        "mew": 0.5,
        "clip_on": False,
        "zorder": 4,
    }
    handles += ax.plot(*question.inner, "*", color=canvas.colour(1), label=named, **style)
    ax.set(xlabel=axis_label(question, 0), ylabel=axis_label(question, 1))
    # Points of no size keep the legend off whatever is drawn.
    ax.scatter(x[drawn][::7], y[drawn][::7], s=0)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.legend(handles=handles, frameon=False, loc="best", fontsize="small")


def _shade(ax: Axes, cut: Expression, question: PointQuestion, x: Array, y: Array) -> Patch:
    """Cover what a cut excludes, and return its entry for the legend."""
    fine = np.meshgrid(*(np.linspace(z.min(), z.max(), 1000) for z in (x, y)))
    grey = to_hex(np.dot([0.15, 0.85], [to_rgb(canvas.ink()), to_rgb(ax.get_facecolor())]))
    ax.contourf(*fine, 1.0 * _outside(cut, question, *fine), [0.5, 2], colors=[grey], zorder=2.1)
    labels = dict.fromkeys(cut.names, "") | question.labels
    return Patch(color=grey, label=f"cut by {typeset.relabelled(cut.text, labels, canvas.plain)}")


def _outside(cut: Expression, question: PointQuestion, *grids: Array) -> Array:
    return np.logical_not(cut.evaluate(dict(zip(question.target.names, grids, strict=True))))
