"""What all the figures share: axes, colours, text and the marks for ln B."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from ..common.arrays import Array, quantile
from ..questions import PointQuestion
from ..report import typeset
from ..report.result import GRADES, Result, grade_of
from ..uncertainty import Estimate

LN_B = r"$\ln B_{01}$"
SIGNED_LN_B = f"{LN_B} (positive favours the base model)"
_FAR = 1000.0  # The outer bands extend this far, in case the user widens the axis.


def axes(ax: Axes | None, height: float | None = None, least_width: float = 0) -> Axes:
    """The user's axes, or new ones of the style's size."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, usual = mpl.rcParams["figure.figsize"]
    return pyplot.subplots(
        figsize=(max(width, least_width), height or usual), layout="constrained"
    )[1]


def colour(number: int) -> str:
    """A colour of the current style, which it keeps if the figure is saved under another."""
    return to_hex(f"C{number}")


def ink() -> Any:
    """The colour of text, which shows on any background."""
    return mpl.rcParams["text.color"]


def plain(text: str) -> str:
    """Text that Matplotlib prints as it stands."""
    return typeset.escape(text) if mpl.rcParams["text.usetex"] else text.replace("$", r"\$")


def headline(result: Result) -> str:
    """The number, and in words what it favours."""
    relation = "" if result.estimate.bound else "= "
    return rf"$\ln B_{{01}} {relation}{typeset.number(result.estimate)}$: {result.evidence}"


def mark_estimate(ax: Axes, at: float, estimate: Estimate, *, upright: bool, **style: Any) -> Any:
    """An estimate with its error bar, or a bound with an arrow towards what it allows."""
    value = estimate.central
    x, y = (at, value) if upright else (value, at)
    style["ls"] = ""
    if estimate.bound is None:
        style["yerr" if upright else "xerr"] = estimate.error
        return ax.errorbar(x, y, marker="o", capsize=2.5, **style)
    length = -18 if estimate.bound == "upper" else 18
    (end,) = ax.plot(x, y, marker="_" if upright else "|", ms=9, **style)
    arrow = {"arrowstyle": "<|-", "color": end.get_color(), "shrinkA": 0, "shrinkB": 0}
    offset = (0, length) if upright else (length, 0)
    ax.annotate("", (x, y), offset, textcoords="offset points", arrowprops=arrow)
    return end


def span(
    estimates: Iterable[Estimate | None], including: Sequence[float] = ()
) -> tuple[float, float]:
    """Axis limits that hold every error bar and arrow."""
    shown = [estimate for estimate in estimates if estimate]
    ends = [f.central + side * f.error * (not f.bound) for f in shown for side in (-1, 1)]
    ends = [end for end in (*ends, *including) if math.isfinite(end)] or [0.0]
    width = max(ends) - min(ends) or 1.0
    bounds = {estimate.bound for estimate in shown}
    below, above = (0.2 if side in bounds else 0.08 for side in ("upper", "lower"))
    return min(ends) - below * width, max(ends) + above * width


def list_estimates(
    ax: Axes,
    named: Sequence[tuple[str, Estimate | None]],
    missing: str,
    colours: Sequence[Any] = (),
) -> None:
    """One line per estimate, from the top down; `missing` stands in where there is none."""
    for place, (_, estimate) in enumerate(named):
        if estimate:
            mark_estimate(
                ax, place, estimate, upright=False, color=colours[place] if colours else colour(0)
            )
        else:
            across = ax.get_yaxis_transform()
            ax.text(
                0.02, place, missing, transform=across, va="center", style="italic", size="small"
            )
    ax.set_yticks(range(len(named)), [name for name, _ in named])
    ax.tick_params(axis="y", which="both", length=0)
    ax.set(ylim=(len(named) - 0.5, -0.5), xlim=span(estimate for _, estimate in named), xlabel=LN_B)


def jeffreys_bands(ax: Axes, *, upright: bool) -> None:
    """Shade the grades, and name those within the current limits."""
    limits = low, high = ax.get_ylim() if upright else ax.get_xlim()
    starts = list(GRADES.values())
    edges = [-_FAR, *(-start for start in starts[:0:-1]), *starts[1:], _FAR]
    names = {}
    for start, end in pairwise(edges):
        grade = grade_of((start + end) / 2)
        shade = 0.05 * list(GRADES).index(grade)
        (ax.axhspan if upright else ax.axvspan)(
            start, end, color=ink(), alpha=shade, lw=0, zorder=0
        )
        start, end = max(start, low), min(end, high)
        if end - start > 0.022 * len(grade) * (high - low):  # The name fits.
            names[(start + end) / 2] = grade
    (ax.axhline if upright else ax.axvline)(0, color=ink(), lw=0.6, zorder=1)
    (ax.set_ylim if upright else ax.set_xlim)(*limits)
    side = ax.secondary_yaxis("right") if upright else ax.secondary_xaxis("top")
    turned: dict[str, Any] = {"rotation": 90, "va": "center"} if upright else {}
    side.set_ticks(list(names), list(names.values()), size="small", **turned)
    side.tick_params(which="both", length=0)


def spaced(question: PointQuestion, samples: Array, index: int, count: int) -> Array:
    """Evenly spaced values of one tested quantity, over the posterior and the test point."""
    axis = question.target.axes[index]
    low, high = extent(samples[:, index], question.chain.weights, question.inner[index])
    return np.linspace(max(low, axis.low), min(high, axis.high), count)


def extent(values: Array, weights: Array, point: float) -> tuple[float, float]:
    low, high = quantile(values, [0.001, 0.999], weights)
    low, high = min(low, point), max(high, point)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


def axis_label(question: PointQuestion, index: int) -> str:
    return typeset.quantity(question.target.names[index], question.labels, plain)
