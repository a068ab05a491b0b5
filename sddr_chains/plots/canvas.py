"""What all the figures share: axes, colours, text and the marks for ln B."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from .. import jeffreys, typeset
from ..chains import load
from ..options import LOAD_OPTIONS
from ..ratio import Test, pose
from ..result import Figure, Result

LN_B = r"$\ln B_{01}$"
SIGNED_LN_B = f"{LN_B} (positive favours the base model)"
_FAR = 1000.0  # the outer bands reach this far, in case the user widens the axis


def axes(ax: Axes | None, height: float | None = None, least_width: float = 0) -> Axes:
    """The user's axes, or new ones of the style's size."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, usual = mpl.rcParams["figure.figsize"]
    return pyplot.subplots(
        figsize=(max(width, least_width), height or usual), layout="constrained"
    )[1]


def posed(source: Any, point: Mapping[str, float], options: Mapping[str, Any]) -> Test:
    """The test that `savage_dickey` would make of these load and prior options."""
    chain = load(source, **{key: value for key, value in options.items() if key in LOAD_OPTIONS})
    return pose(chain, point, **{k: value for k, value in options.items() if k not in LOAD_OPTIONS})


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
    relation = "" if result.figure.bound else "= "
    return rf"$\ln B_{{01}} {relation}{typeset.number(result.figure)}$: {result.evidence}"


def mark_figure(ax: Axes, at: float, figure: Figure, *, upright: bool, **style: Any) -> Any:
    """An estimate with its error bar, or a bound with an arrow towards what it allows."""
    value = figure.central
    x, y = (at, value) if upright else (value, at)
    style["ls"] = ""
    if figure.bound is None:
        style["yerr" if upright else "xerr"] = figure.error
        return ax.errorbar(x, y, marker="o", capsize=2.5, **style)
    reach = -18 if figure.bound == "upper" else 18
    (end,) = ax.plot(x, y, marker="_" if upright else "|", ms=9, **style)
    arrow = {"arrowstyle": "<|-", "color": end.get_color(), "shrinkA": 0, "shrinkB": 0}
    offset = (0, reach) if upright else (reach, 0)
    ax.annotate("", (x, y), offset, textcoords="offset points", arrowprops=arrow)
    return end


def span(figures: Iterable[Figure | None], including: Sequence[float] = ()) -> tuple[float, float]:
    """Axis limits that hold every error bar and arrow."""
    shown = [figure for figure in figures if figure]
    ends = [f.central + side * f.error * (not f.bound) for f in shown for side in (-1, 1)]
    ends = [end for end in (*ends, *including) if math.isfinite(end)] or [0.0]
    width = max(ends) - min(ends) or 1.0
    bounds = {figure.bound for figure in shown}
    below, above = (0.2 if side in bounds else 0.08 for side in ("upper", "lower"))
    return min(ends) - below * width, max(ends) + above * width


def list_figures(
    ax: Axes, named: Sequence[tuple[str, Figure | None]], missing: str, colours: Sequence[Any] = ()
) -> None:
    """One line per figure, from the top down; `missing` stands in where there is none."""
    for place, (_, figure) in enumerate(named):
        if figure:
            mark_figure(
                ax, place, figure, upright=False, color=colours[place] if colours else colour(0)
            )
        else:
            across = ax.get_yaxis_transform()
            ax.text(
                0.02, place, missing, transform=across, va="center", style="italic", size="small"
            )
    ax.set_yticks(range(len(named)), [name for name, _ in named])
    ax.tick_params(axis="y", which="both", length=0)
    ax.set(ylim=(len(named) - 0.5, -0.5), xlim=span(figure for _, figure in named), xlabel=LN_B)


def jeffreys_bands(ax: Axes, *, upright: bool) -> None:
    """Shade the grades, and name those within the current limits."""
    limits = low, high = ax.get_ylim() if upright else ax.get_xlim()
    starts = list(jeffreys.GRADES.values())
    edges = [-_FAR, *(-start for start in starts[:0:-1]), *starts[1:], _FAR]
    names = {}
    for start, end in pairwise(edges):
        grade = jeffreys.grade((start + end) / 2)
        shade = 0.05 * list(jeffreys.GRADES).index(grade)
        (ax.axhspan if upright else ax.axvspan)(
            start, end, color=ink(), alpha=shade, lw=0, zorder=0
        )
        start, end = max(start, low), min(end, high)
        if end - start > 0.022 * len(grade) * (high - low):  # the name fits
            names[(start + end) / 2] = grade
    (ax.axhline if upright else ax.axvline)(0, color=ink(), lw=0.6, zorder=1)
    (ax.set_ylim if upright else ax.set_xlim)(*limits)
    side = ax.secondary_yaxis("right") if upright else ax.secondary_xaxis("top")
    turned: dict[str, Any] = {"rotation": 90, "va": "center"} if upright else {}
    side.set_ticks(list(names), list(names.values()), size="small", **turned)
    side.tick_params(which="both", length=0)
