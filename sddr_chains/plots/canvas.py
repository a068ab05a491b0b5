"""What all the figures share: axes, colours, text and the marks for ln B."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import FuncFormatter

from ..common.arrays import Array, quantile
from ..expressions import Expression
from ..questions import PointQuestion
from ..report import typeset
from ..report.result import GRADES, Result, grade_of
from ..uncertainty import Estimate

LN_B = r"$\ln B_{01}$"
SHARED = "shared"  # An artist with this id keeps its place in a legend of several data sets.
_FAR = 1000.0  # The outer bands extend this far, in case the user widens the axis.
_TIGHT: dict[str, Any] = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 0.8}
_TIGHT |= {"labelspacing": 0.2, "borderaxespad": 0.2}
_TINTS = ("gold", "mediumpurple")  # These shade a region and the one that it is set against.


@dataclass(frozen=True)
class DataSet:
    """One of the data sets on an axis. The first has the figure to itself unless it is named."""

    ax: Axes
    colour: Any
    first: bool
    alone: bool

    @classmethod
    def on(cls, ax: Axes, label: str | None, color: Any, number: str = "") -> "DataSet":
        """Give it the next colour, and an entry for the legend."""
        earlier = len(_with_id(ax, "data-set"))
        color = colour(earlier) if color is None else color
        name = typeset.with_math(label or f"run {earlier + 1}", plain)
        ax.plot([], [], color=color, label=f"{name}: {number}" if number else name, gid="data-set")
        return cls(ax, color, not earlier, not earlier and not label)

    def show(self, side: str, low: float, high: float) -> None:
        """Set the limits of side "x" or "y", keeping the earlier data sets in view."""
        if not self.first:
            before = getattr(self.ax, f"get_{side}lim")()
            low, high = min(low, before[0]), max(high, before[1])
        getattr(self.ax, f"set_{side}lim")(low, high)

    def headroom(self) -> float:
        """The room for a legend of three lines above the curves, as a share of their height."""
        points = self.ax.bbox.height * 72 / self.ax.figure.dpi
        share = min(4.6 * mpl.rcParams["font.size"] / points, 0.5)
        return share / (1 - share)

    def legend(self, *, above: bool = False) -> None:
        """Explain every mark of a lone data set, and of several only what they share."""
        names = _with_id(self.ax, "data-set")
        if self.alone:
            handles = [h for h in self.ax.get_legend_handles_labels()[0] if h not in names]
        else:
            handles = [*names, *{h.get_label(): h for h in _with_id(self.ax, SHARED)}.values()]
        where: dict[str, Any] = {"loc": "upper center", "ncols": 2, "edgecolor": "none"}
        letters = self.ax.bbox.width * 72 / self.ax.figure.dpi / mpl.rcParams["font.size"]
        if not above or len(handles) > 6 or letters < 18:  # Two columns of three would not fit.
            where = {"loc": "best", "frameon": False}
        self.ax.legend(handles=handles, fontsize="small", **_TIGHT | where)


def _with_id(ax: Axes, gid: str) -> list[Any]:
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def axes(ax: Axes | None, height: float | None = None) -> Axes:
    """The user's axes, or new ones of the style's size."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, usual = mpl.rcParams["figure.figsize"]
    return pyplot.subplots(figsize=(width, height or usual), layout="constrained")[1]


def wrapped(write: Callable[..., Any], text: str, **style: Any) -> None:
    """Write a title or an axis label that breaks into lines, outside its mathematics, to fit."""
    unbroken = re.sub(r"(?<!\\)\$.*?\$", lambda formula: formula[0].replace(" ", "{}"), text)
    write(unbroken, wrap=True, **style)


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
    """The number, and on a second line what it favours."""
    number = f"{'' if result.estimate.bound else '= '}{typeset.number(result.estimate)}"
    return f"$\\ln B_{{01}} {number}$\n{typeset.formula(result.evidence, result, plain)}"


def signed(base: str) -> str:
    return f"{LN_B} (positive favours {base})"


def shade(
    ax: Axes, condition: Expression, names: Sequence[str], label: str, color: Any, alpha: float
) -> None:
    """Tint the part of the view where a condition holds. `names` are those of the axes."""
    for earlier in _with_id(ax, label):
        earlier.remove()
    limits = ax.get_xlim(), ax.get_ylim()
    along = np.geomspace if ax.get_xscale() == "log" else np.linspace
    x, y = np.meshgrid(along(*limits[0], 800), np.linspace(*limits[1], 800 if names[1:] else 2))
    if (inside := condition.evaluate(dict(zip(names, (x, y), strict=False)))).any():
        tint = ax.contourf(x, y, 1.0 * inside, [0.5, 2], colors=[color], zorder=0)
        tint.set(alpha=alpha, gid=label)
        mixed = alpha * np.array(to_rgb(color)) + (1 - alpha) * np.array(to_rgb(ax.get_facecolor()))
        ax.fill([], [], label=label, gid=SHARED, color=mixed)  # No tint shows through this key.
    ax.set(xlim=limits[0], ylim=limits[1])


def shade_regions(
    ax: Axes, conditions: Sequence[Expression], names: Sequence[str], result: Result
) -> None:
    for condition, words, tint in zip(conditions, result.models, _TINTS, strict=False):
        is_rest = condition == conditions[0].negated()
        label = "the rest" if is_rest else typeset.formula(words, result, plain)
        shade(ax, condition, names, label, color=tint, alpha=0.2)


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
    places: Sequence[float] = (),
) -> None:
    """One line per estimate, from the top down; `missing` stands in where there is none."""
    places = places or range(len(named))
    for number, (place, (_, estimate)) in enumerate(zip(places, named, strict=True)):
        if estimate:
            color = colours[number] if colours else colour(0)
            mark_estimate(ax, place, estimate, upright=False, color=color)
        else:
            across = ax.get_yaxis_transform()
            ax.text(
                0.02, place, missing, transform=across, va="center", style="italic", size="small"
            )
    ax.set_yticks(places, [name for name, _ in named])
    ax.tick_params(axis="y", which="both", length=0)
    ax.set(ylim=(places[-1] + 0.5, -0.5), xlim=span(estimate for _, estimate in named), xlabel=LN_B)


def jeffreys_bands(ax: Axes, *, upright: bool) -> None:
    """Shade the grades, and name those within the current limits."""
    for earlier in _with_id(ax, "grades"):
        earlier.remove()
    limits = low, high = ax.get_ylim() if upright else ax.get_xlim()
    starts = list(GRADES.values())
    edges = [-_FAR, *(-start for start in starts[:0:-1]), *starts[1:], _FAR]
    shares = {}
    for start, end in pairwise(edges):
        shade = 0.05 * list(GRADES).index(grade_of((start + end) / 2))
        (ax.axhspan if upright else ax.axvspan)(
            start, end, color=ink(), alpha=shade, lw=0, zorder=0, gid="grades"
        )
        if (start := max(start, low)) < (end := min(end, high)):
            shares[(start + end) / 2] = (end - start) / (high - low)
    (ax.axhline if upright else ax.axvline)(0, color=ink(), lw=0.6, zorder=1, gid="grades")
    (ax.set_ylim if upright else ax.set_xlim)(*limits)
    letter = 0.52 * mpl.rcParams["font.size"]  # A small letter is about so many points wide.

    def name(middle: float, _: Any) -> str:
        """The band's name if it fits, which is known only once the figure is laid out."""
        points = (ax.bbox.height if upright else ax.bbox.width) * 72 / ax.figure.dpi
        grade = grade_of(middle)
        return grade if shares.get(middle, 0) * points > letter * len(grade) else ""

    side = ax.secondary_yaxis("right") if upright else ax.secondary_xaxis("top")
    turned: dict[str, Any] = {"rotation": 90, "va": "center"} if upright else {}
    side.set_ticks(list(shares), [""] * len(shares), size="small", **turned)
    (side.yaxis if upright else side.xaxis).set_major_formatter(FuncFormatter(name))
    side.tick_params(which="both", length=0)
    side.set_gid("grades")


def spaced(question: PointQuestion, samples: Array, index: int, count: int, view: Array) -> Array:
    """Evenly spaced values of one tested quantity, over the posterior and the point `view`."""
    axis = question.target.axes[index]
    low, high = extent(samples[:, index], question.chain.weights, view[index])
    return np.linspace(max(low, axis.low), min(high, axis.high), count)


def extent(values: Array, weights: Array, point: float) -> tuple[float, float]:
    low, high = quantile(values, [0.001, 0.999], weights)
    low, high = min(low, point), max(high, point)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


def axis_label(question: PointQuestion, index: int) -> str:
    return typeset.quantity(question.target.names[index], question.labels, plain)
