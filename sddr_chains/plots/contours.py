"""Two tested parameters: the posterior's contours, the test point and any cut."""

from dataclasses import replace

import numpy as np
from matplotlib.colors import to_rgba
from numpy.lib.stride_tricks import sliding_window_view

from ..common.arrays import Array
from ..estimators.fit import Fit
from ..questions import PointQuestion
from ..report import typeset
from ..report.result import Result
from . import canvas
from .canvas import DataSet, axis_label, spaced

MASSES = (0.997, 0.95, 0.68)


def contours(data: DataSet, question: PointQuestion, fit: Fit, result: Result, view: Array) -> None:
    ax, target, samples = data.ax, question.target, question.target.values(question.chain)
    x, y = np.meshgrid(*(spaced(question, samples, index, 160, view) for index in (0, 1)))
    limits = ax.get_xlim(), ax.get_ylim()
    points = np.column_stack([x.ravel(), y.ravel()])
    added = (factor.condition for factor in question.models.denominator.above.factors)
    cuts = [*target.cuts, *(cut for cut in added if cut and set(cut.names) <= set(target.names))]
    target = replace(target, cuts=tuple(cuts), numerator=question.models.denominator)
    ln_density = fit.drawn_density(target, points).reshape(x.shape)
    density = np.exp(ln_density - ln_density.max())
    ranked = np.sort(density, axis=None)[::-1]
    levels = ranked[np.searchsorted(np.cumsum(ranked) / ranked.sum(), MASSES)]
    levels = levels * (1 - 1e-9 * np.arange(3, 0, -1))  # Matplotlib needs them distinct.
    drawn = density > levels[0]
    # The density is carried one cell past any cut, and then clipped to the cut's own smooth edge.
    nearby = sliding_window_view(np.pad(density, 1), (3, 3)).max(axis=(2, 3))
    density = np.where(np.isfinite(ln_density), density, nearby)
    shades = [to_rgba(data.colour, alpha) for alpha in (0.12, 0.35, 0.65)]
    parts = [
        ax.contourf(x, y, density, [*levels, 2], colors=shades),
        ax.contour(x, y, density, levels, colors=[data.colour], linewidths=0.8),
    ]
    if target.cuts:
        fine = np.meshgrid(*(np.linspace(z.min(), z.max(), 800) for z in (x, y)))
        at = dict(zip(target.names, fine, strict=True))
        allowed = np.all([cut.evaluate(at) for cut in target.cuts], axis=0)
        outline = ax.contourf(*fine, 1.0 * allowed, [0.5, 2])
        outline.remove()
        for part in parts:
            part.set_clip_path(outline.get_paths()[0], ax.transData)
    ax.fill([], [], color=shades[1], label=canvas.plain("68, 95, 99.7%"))
    if result.kind == "point":
        named = typeset.hypothesis(result, canvas.plain)
        (star,) = ax.plot(*question.inner, "*", ms=9, color=canvas.ink(), label=named, zorder=4)
        star.set(clip_on=False, gid=canvas.SHARED)
    ax.scatter(x[drawn][::7], y[drawn][::7], s=0)  # Points of no size keep the legend away.
    ax.set(xlabel=axis_label(question, 0), ylabel=axis_label(question, 1))
    ax.set(xlim=limits[0], ylim=limits[1])
    data.show("x", x.min(), x.max())
    data.show("y", y.min(), y.max())
    for cut in target.cuts:
        labels = dict.fromkeys(cut.names, "") | question.labels
        named = f"cut by {typeset.relabelled(cut.text, labels, canvas.plain)}"
        canvas.shade(ax, cut.negated(), target.names, named, color=canvas.ink(), alpha=0.15)
