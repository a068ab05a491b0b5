"""Two tested parameters: the posterior's contours, the test point and any cut."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.patches import Patch
from scipy.ndimage import maximum_filter

from .. import typeset
from ..estimators import density_on
from ..priors import Expression
from ..ratio import Test
from ..result import Result
from ..types import Array
from . import canvas
from .ranges import axis_label, spaced, tested_values

MASSES = (0.997, 0.95, 0.68)


def contours(ax: Axes, test: Test, result: Result) -> None:
    samples = tested_values(test)
    x, y = np.meshgrid(spaced(test, samples, 0, 160), spaced(test, samples, 1, 160))
    points = np.column_stack([x.ravel(), y.ravel()])
    posterior = replace(test.question, numerator=test.denominator)  # under any new prior
    ln_density = density_on(test.chain, posterior, points).reshape(x.shape)
    density = np.exp(ln_density - ln_density.max())
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    levels = levels * (1 - 1e-9 * np.arange(3, 0, -1))  # distinct, even if one cell holds it all
    # Carried one cell past any cut, whose own smooth edge is then drawn on top.
    density = np.where(np.isfinite(ln_density), density, maximum_filter(density, 3))
    shades = [to_rgba(canvas.colour(0), alpha) for alpha in (0.15, 0.4, 0.75)]
    ax.contourf(x, y, density, [*levels, 2], colors=shades)
    ax.contour(x, y, density, levels, colors=canvas.colour(0), linewidths=0.8)
    handles: list[Any] = [Patch(color=shades[1], label=canvas.plain("posterior: 68, 95, 99.7%"))]
    drawn = density > levels[0]
    for cut in test.question.cuts:
        if (outside := _outside(cut, test, x, y)).any():
            handles.append(_shade(ax, cut, test, x, y))
            drawn |= outside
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
    ax.set(xlabel=axis_label(test, 0), ylabel=axis_label(test, 1))
    # Points of no size keep the legend off whatever is drawn.
    ax.scatter(x[drawn][::7], y[drawn][::7], s=0)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.legend(handles=handles, frameon=False, loc="best", fontsize="small")


def _shade(ax: Axes, cut: Expression, test: Test, x: Array, y: Array) -> Patch:
    """Cover what a cut excludes, and return its entry for the legend."""
    fine = np.meshgrid(*(np.linspace(z.min(), z.max(), 1000) for z in (x, y)))
    grey = to_hex(np.dot([0.15, 0.85], [to_rgb(canvas.ink()), to_rgb(ax.get_facecolor())]))
    ax.contourf(*fine, 1.0 * _outside(cut, test, *fine), [0.5, 2], colors=[grey], zorder=2.1)
    labels = dict.fromkeys(cut.names, "") | test.labels
    return Patch(color=grey, label=f"cut by {typeset.relabelled(cut.text, labels, canvas.plain)}")


def _outside(cut: Expression, test: Test, *grids: Array) -> Array:
    return np.logical_not(cut.evaluate(dict(zip(test.question.names, grids, strict=True))))
