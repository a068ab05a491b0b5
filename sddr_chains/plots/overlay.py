"""A test marked on a figure that GetDist has drawn."""

from typing import Any

from matplotlib.axes import Axes

from ..common.errors import Refusal
from ..common.names import short_name
from ..expressions import Expression
from ..report import typeset
from ..report.result import Result
from . import canvas


def mark(
    plotter: Any, result: Result, *, label: str | None = None, text: bool = True, **style: Any
) -> list[Axes]:
    """Mark the test point, or shade the region, on every panel of a GetDist plot that shows it.

    Parameters
    ----------
    plotter : getdist.plots.GetDistPlotter
        The GetDist plotter, after `plots_1d`, `plot_2d`, `triangle_plot` or the like.
    result : Result
        The test. Panels widen to show its point.
    label : str, optional
        The data set's name. If the plot's legend has that name, the mark takes its colour.
    text : bool, optional
        Whether to write ln B above the plot, over those of earlier marks.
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
    panels = plotter.fig.axes if plotter.fig else []
    earlier = [note for ax in panels for note in ax.texts if note.get_gid() == "ln-b"]
    unmatched = canvas.colour(len(earlier)) if label or earlier else canvas.ink()
    colour = _in_legend(plotter, label) or unmatched
    style = {"color": colour, "linestyle": "--", "linewidth": 0.8} | style
    region = Expression.parse(short_name(result.base_model)) if result.kind == "region" else None
    marked = []
    for ax in panels:
        # GetDist's `plot_1d` records its parameter under the second name alone.
        parameters = getattr(ax, "getdist_params", None) or getattr(ax, "getdist_pars", ())
        shown = [short_name(getattr(parameter, "name", parameter)) for parameter in parameters]
        if region and set(region.names) <= set(shown):
            canvas.shade_regions(ax, [region], shown, result)
            marked.append(ax)
        values = [point.get(name) for name in shown]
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
        corner = max(panels, key=lambda ax: (ax.get_position().y1, -ax.get_position().x0))
        words = canvas.headline(result)
        if region:
            words += f"\nshaded: {typeset.formula(result.base_model, result, canvas.plain)}"
        if label:
            words = f"{typeset.with_math(label, canvas.plain)}: {words}"
        below = earlier[-1] if earlier else corner
        place: dict[str, Any] = {"xycoords": below, "textcoords": "offset points", "va": "bottom"}
        note = corner.annotate(words, (0, 1), (0, 3), color=style["color"], gid="ln-b", **place)
        plotter.extra_artists = [*(plotter.extra_artists or ()), note]  # Its export keeps these.
    return marked


def _in_legend(plotter: Any, label: str | None) -> Any:
    """The colour that the plot's legend gives to this name, if it has it."""
    legend = getattr(plotter, "legend", None)
    for text, key in zip(legend.texts, legend.legend_handles, strict=True) if legend else ():
        if text.get_text() == label:
            return key.get_color() if hasattr(key, "get_color") else key.get_facecolor()
    return None
