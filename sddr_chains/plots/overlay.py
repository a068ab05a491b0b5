"""A test marked on a figure that GetDist has drawn."""

from typing import Any

from matplotlib.axes import Axes

from ..common.errors import Refusal
from ..common.names import short_name
from ..report.result import Result
from . import canvas


def mark(plotter: Any, result: Result, *, text: bool = True, **style: Any) -> list[Axes]:
    """Mark the test point on every panel of a GetDist plot that shows a tested parameter.

    Parameters
    ----------
    plotter : getdist.plots.GetDistPlotter
        The GetDist plotter, after `plots_1d`, `plot_2d`, `triangle_plot` or the like.
    result : Result
        The test. Panels widen to show its point.
    text : bool, optional
        Whether to write ln B above the plot.
    **style
        For the lines, such as ``color``.

    Returns
    -------
    list of Axes
        The panels that were marked.

    Examples
    --------
    >>> from getdist.plots import get_single_plotter
    >>> chain, plotter = sddr.load(sddr.demo.ROOT), get_single_plotter()
    >>> contours = plotter.plot_2d(chain.to_getdist(), "w", "wa")
    >>> panels = sddr.plots.mark(plotter, sddr.savage_dickey(chain, {"wa": -1}, method="smooth"))
    """
    point = {short_name(name): x for name, x in result.point.items() if result.kind == "point"}
    style = {"color": canvas.ink(), "linestyle": "--", "linewidth": 0.8} | style
    marked = []
    for ax in plotter.fig.axes if plotter.fig else ():
        shown = (
            getattr(parameter, "name", parameter) for parameter in getattr(ax, "getdist_params", ())
        )
        values = [point.get(short_name(name)) for name in shown]
        sides = ((ax.axvline, ax.get_xlim, ax.set_xlim), (ax.axhline, ax.get_ylim, ax.set_ylim))
        for value, (line, limits, set_limits) in zip(values, sides, strict=False):
            if value is not None:
                low, high = limits()
                line(value, **style)
                margin = 0.05 * (high - low)
                set_limits(
                    value - margin if value < low else low, value + margin if value > high else high
                )
        if len(values) == 2 and None not in values:
            ax.plot(*values, marker="*", markersize=10, color=style["color"])
        if any(value is not None for value in values):
            marked.append(ax)
    if not marked:
        raise Refusal(f"No panel of this GetDist plot shows the test {result.base_model}.")
    if text:
        corner = max(plotter.fig.axes, key=lambda ax: (ax.get_position().y1, -ax.get_position().x0))
        corner.set_title(canvas.headline(result), loc="left", size="medium")
    return marked
