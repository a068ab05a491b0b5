"""Many values of ln B at once, on the Jeffreys scale."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from ..api import Curve, Estimate, Row, Table, table
from ..common.options import public
from ..report import typeset
from . import canvas

_LONGEST_BESIDE = 16  # A longer name would leave the axes no room in a journal's column.


@public
def forest(results: Any, *, ax: Axes | None = None) -> Axes:
    """Many results, one to a line, grouped by data set and coloured by model.

    Parameters
    ----------
    results : Table, list or mapping
        A `Table`, a list of results, or a mapping from names to results. A table's `base_name`
        and its choice of sign are followed.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> result = sddr.savage_dickey(sddr.demo.ROOT, {"wa": -1}, method="smooth")
    >>> ax = sddr.plots.forest({"BAO + SN": result})
    """
    grid = results if isinstance(results, Table) else table(results)
    order = list(dict.fromkeys(row.data for row in grid))
    rows = sorted(grid, key=lambda row: order.index(row.data))
    tests = [_test(row, grid) for row in rows]
    colours = {test: canvas.colour(n) for n, test in enumerate(dict.fromkeys(filter(None, tests)))}
    # A data set's name is a heading over its lines, unless it can stand beside its only one.
    headed = len(order) < len(rows) or len(colours) > 1 or max(map(len, order)) > _LONGEST_BESIDE
    places = [n + headed * (order.index(row.data) + 1) for n, row in enumerate(rows)]
    ax = canvas.axes(ax, mpl.rcParams["font.size"] / 10 * (1.4 + 0.25 * places[-1]))
    names = tests if headed else [_name(data, grid) for data in order]
    estimates = [row.result.estimate if row.result else None for row in rows]
    if grid.flipped:
        estimates = [estimate and -estimate for estimate in estimates]
    named = list(zip(names, estimates, strict=True))
    canvas.list_estimates(ax, named, "failed", [*map(colours.get, tests)], places)
    for data in order if headed else ():
        _head(ax, places[[row.data for row in rows].index(data)] - 1, _name(data, grid))
    ax.set_xlim(canvas.span(estimates, including=(-1, 1)))
    sign = canvas.signed(_name(grid.base_name or "the base model", grid))
    if grid.flipped:
        sign = r"$\ln B_{10}$ (positive favours the extended model)"
    canvas.wrapped(ax.set_xlabel, sign)
    canvas.jeffreys_bands(ax, upright=False)
    values = ax.secondary_yaxis("right")
    marks = ["\n(in doubt)" * bool(row.doubts) for row in rows]
    numbers = [
        f"${typeset.number(f)}${m}" if f else "" for f, m in zip(estimates, marks, strict=True)
    ]
    values.set_ticks(places, numbers, size="small", linespacing=0.9)
    values.tick_params(which="both", length=0)
    if colours and not headed:
        canvas.wrapped(ax.set_title, next(iter(colours)), size="medium")
    return ax


@public
def curve(
    curve: Curve, *, ax: Axes | None = None, label: str | None = None, color: Any = None
) -> Axes:
    """ln B against prior width or against the test point, with its error band.

    Parameters
    ----------
    curve : Curve
        What `sensitivity` or `scan` returned.
    ax, label, color : optional
        As for `ratio`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.curve(sddr.scan(sddr.demo.ROOT, {"wa": -1}, method="smooth"))
    """
    data = canvas.DataSet.on(ax := canvas.axes(ax), label, color)
    x, colour, limits = np.array(curve.x), data.colour, ax.get_ylim()
    if np.isfinite(curve.ln_b01).any():
        ax.plot(x, curve.ln_b01, color=colour, label=r"estimate $\pm 1\sigma$")
    ax.fill_between(x, *(curve.ln_b01 + [[-1], [1]] * curve.error), color=colour, alpha=0.3, lw=0)
    bounds = [(at, f) for at, f in zip(x, curve.estimates, strict=True) if f and f.bound]
    for number, (at, estimate) in enumerate(bounds[:: len(bounds) // 20 + 1]):
        named = "" if number else canvas.plain("95% bound")
        canvas.mark_estimate(ax, at, estimate, upright=True, color=colour, label=named)
    if x.min() <= curve.reference <= x.max():
        own = "the run's prior" if curve.kind == "width" else "the test point"
        heights = [estimate.central if estimate else math.nan for estimate in curve.estimates]
        height = np.interp(curve.reference, x, heights)
        ax.plot(
            curve.reference, height, "s", ms=5, color=canvas.ink(), label=own, gid=canvas.SHARED
        )
    for at, error in curve.flips:
        places = Estimate(at, error).decimals
        flip = rf"sign changes at ${at:.{places}f} \pm {error:.{places}f}$"
        ax.errorbar(at, 0, xerr=error, color=colour, marker="o", ls="", capsize=2.5, label=flip)
    ax.set(xscale="log" if curve.kind == "width" else "linear", ylim=limits)
    data.show("y", *canvas.span(curve.estimates, including=(-1, 1)))
    quantity = typeset.relabelled(curve.quantity, {curve.name: curve.label}, canvas.plain)
    canvas.wrapped(ax.set_xlabel, quantity)
    ax.set_ylabel(canvas.LN_B)
    sign = f"positive {canvas.LN_B} favours the base model"
    before, base = ax.get_title(), typeset.relabelled(curve.hypothesis, curve.labels, canvas.plain)
    canvas.wrapped(ax.set_title, f"base model: {base}\n{sign}", size="medium")
    if not data.first and ax.get_title() != before:  # The curves have different base models.
        ax.set_title(sign, size="medium")
    canvas.jeffreys_bands(ax, upright=True)
    data.legend()
    return ax


def _head(ax: Axes, place: float, name: str) -> None:
    """Start a group under a rule. Its name begins where the longest label of a line does."""
    ax.axhline(place - 0.5, color=canvas.ink(), lw=0.6)
    behind = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1}
    start: Any = (ax.yaxis.get_tightbbox, "data")
    heading = ax.annotate(name, (0, place), xycoords=start, va="center", weight="bold", bbox=behind)
    heading.set(in_layout=False, wrap=True)


def _name(name: str, grid: Table) -> str:
    if name in grid.latex:
        return typeset.with_math(grid.latex[name], canvas.plain)
    return canvas.plain(name)


def _test(row: Row, grid: Table) -> str:
    if row.result and row.result.kind == "runs" and not grid.base_name:
        return f"{_name(row.result.base_model, grid)}\nagainst {_name(row.model, grid)}"
    if row.model or not row.result:
        return _name(row.model, grid)
    return typeset.hypothesis(row.result, canvas.plain, "\nagainst ")
