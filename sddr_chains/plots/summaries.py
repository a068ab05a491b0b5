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


@public
def forest(results: Any, *, ax: Axes | None = None) -> Axes:
    """Many results, one to a line, coloured by model.

    Parameters
    ----------
    results : Table, list or mapping
        A `Table`, a list of results, or a mapping from names to results.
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
    tests = [_test(row, grid) for row in grid]
    kinds = {
        test: canvas.colour(number)
        for number, test in enumerate(dict.fromkeys(filter(None, tests)))
    }
    names = [
        ", ".join(filter(None, [_name(row.data, grid), test if len(kinds) > 1 else ""]))
        for row, test in zip(grid, tests, strict=True)
    ]
    scale = mpl.rcParams["font.size"] / 10
    ax = canvas.axes(
        ax, scale * (1.1 + 0.33 * len(grid)), scale * (5 + 0.07 * max(map(len, names)))
    )
    estimates = [row.result.estimate if row.result else None for row in grid]
    canvas.list_estimates(
        ax, list(zip(names, estimates, strict=True)), "failed", [*map(kinds.get, tests)]
    )
    ax.set(xlim=canvas.span(estimates, including=(-1, 1)), xlabel=canvas.SIGNED_LN_B)
    canvas.jeffreys_bands(ax, upright=False)
    values = ax.secondary_yaxis("right")
    marks = [" (in doubt)" * bool(row.doubts) for row in grid]
    numbers = [
        f"${typeset.number(f)}${m}" if f else "" for f, m in zip(estimates, marks, strict=True)
    ]
    values.set_ticks(range(len(grid)), numbers)
    values.tick_params(which="both", length=0)
    if len(kinds) == 1:
        ax.set_title(next(iter(kinds)), size="medium")
    return ax


@public
def curve(curve: Curve, *, ax: Axes | None = None) -> Axes:
    """ln B against prior width or against the test point, with its error band.

    Parameters
    ----------
    curve : Curve
        What `sensitivity` or `scan` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.curve(sddr.scan(sddr.demo.ROOT, {"wa": -1}, method="smooth"))
    """
    ax = canvas.axes(ax)
    x = np.array(curve.x)
    if np.isfinite(curve.ln_b01).any():
        ax.plot(x, curve.ln_b01, color=canvas.colour(0), label=r"estimate $\pm 1\sigma$")
    ax.fill_between(
        x, *(curve.ln_b01 + [[-1], [1]] * curve.error), color=canvas.colour(0), alpha=0.3, lw=0
    )
    bounds = [(at, f) for at, f in zip(x, curve.estimates, strict=True) if f and f.bound]
    for number, (at, estimate) in enumerate(bounds[:: len(bounds) // 20 + 1]):
        named = "" if number else canvas.plain("95% bound")
        canvas.mark_estimate(ax, at, estimate, upright=True, color=canvas.colour(0), label=named)
    if x.min() <= curve.reference <= x.max():
        own = "the run's prior" if curve.kind == "width" else "the test point"
        heights = [estimate.central if estimate else math.nan for estimate in curve.estimates]
        height = np.interp(curve.reference, x, heights)
        ax.plot(curve.reference, height, "s", color=canvas.ink(), label=own)
    for at, error in curve.flips:
        places = Estimate(at, error).decimals
        flip = rf"sign changes at ${at:.{places}f} \pm {error:.{places}f}$"
        ax.errorbar(
            at, 0, xerr=error, color=canvas.colour(1), marker="o", ls="", capsize=2.5, label=flip
        )
    quantity = typeset.relabelled(curve.quantity, {curve.name: curve.label}, canvas.plain)
    ax.set(xscale="log" if curve.kind == "width" else "linear", xlabel=quantity)
    base = typeset.relabelled(curve.hypothesis, curve.labels, canvas.plain)
    ax.set_title(f"base model: {base}", size="medium")
    ax.set(ylim=canvas.span(curve.estimates, including=(-1, 1)), ylabel=canvas.SIGNED_LN_B)
    canvas.jeffreys_bands(ax, upright=True)
    ax.legend(frameon=False, fontsize="small")
    return ax


def _name(name: str, grid: Table) -> str:
    if name in grid.latex:
        return typeset.with_math(grid.latex[name], canvas.plain)
    return canvas.plain(name)


def _test(row: Row, grid: Table) -> str:
    if row.model or not row.result:
        return _name(row.model, grid)
    return typeset.hypothesis(row.result, canvas.plain)
