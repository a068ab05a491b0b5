"""Figures that show whether an answer can be trusted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from ..chains import Chain
from ..errors import Refusal
from ..estimators import METHODS
from ..progress import with_progress
from ..ratio import Test
from ..result import Figure
from . import canvas
from .ranges import axis_label

Point = Mapping[str, float]
FRACTIONS = (0.2, 0.4, 0.6, 0.8, 1.0)
MOST_WALKERS = 12  # drawn in a trace


def diagnostics(
    source: Any,
    point: Point,
    *,
    axes: Sequence[Axes] | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Any,
) -> list[Axes]:
    """`estimators`, `chains`, `length` and `burn_in` in one figure.

    Parameters
    ----------
    source, point, method, rng, **options
        As for `savage_dickey`. ``method="smooth"`` is much quicker than the default.
    axes
        Four axes to draw on; by default a new figure, with the panels that apply to the run.
    """
    test = canvas.posed(source, point, options)
    panels: list[tuple[Callable[[Axes], Axes], bool]] = [
        (lambda ax: _estimators(ax, test, rng), True),
        (lambda ax: _chains(ax, test, method, rng), len(test.chain.segments) > 1),
        (lambda ax: _length(ax, test, method, rng), _ordered(test.chain)),
        (lambda ax: _burn_in(ax, test), _ordered(test.chain)),
    ]
    if axes is None:
        from matplotlib import pyplot

        panels = [panel for panel in panels if panel[1]]
        shape = (2, 2) if len(panels) == 4 else (1, len(panels))
        size = 0.75 * np.multiply(mpl.rcParams["figure.figsize"], shape[::-1])
        axes = pyplot.subplots(*shape, figsize=size, layout="constrained")[1]
    return [draw(ax) for (draw, _), ax in zip(panels, np.ravel(np.array(axes)), strict=True)]


def estimators(
    source: Any, point: Point, *, ax: Axes | None = None, rng: Any = None, **options: Any
) -> Axes:
    """ln B by every estimator, side by side. Takes `ax` and what `savage_dickey` takes."""
    test = canvas.posed(source, point, options)
    return _estimators(canvas.axes(ax), test, rng)


def chains(
    source: Any,
    point: Point,
    *,
    ax: Axes | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Any,
) -> Axes:
    """Each chain's own ln B beside the whole run's. Takes `ax` and what `savage_dickey` takes."""
    test = canvas.posed(source, point, options)
    return _chains(canvas.axes(ax), test, method, rng)


def length(
    source: Any,
    point: Point,
    *,
    ax: Axes | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Any,
) -> Axes:
    """ln B had the run stopped early. Takes `ax` and what `savage_dickey` takes."""
    test = canvas.posed(source, point, options)
    return _length(canvas.axes(ax), test, method, rng)


def burn_in(source: Any, point: Point, *, ax: Axes | None = None, **options: Any) -> Axes:
    """The first tested quantity along each chain, and where burn-in was cut."""
    test = canvas.posed(source, point, options)
    return _burn_in(canvas.axes(ax), test)


def _estimators(ax: Axes, test: Test, rng: Any) -> Axes:
    named = [(name, _figure(test, name, rng)) for name in with_progress(METHODS, "estimators")]
    return _beside_first(ax, named, "Estimators")


def _chains(ax: Axes, test: Test, method: str, rng: Any) -> Axes:
    if len(test.chain.segments) == 1:
        ax.set_title("Each chain alone")
        return _blank(ax, "the run has\nonly one chain")
    named: list[tuple[str, Figure | None]] = [("all", test.figure(method, rng))]
    for index, segment in enumerate(with_progress(test.chain.segments, "chains")):
        figure = _figure(replace(test, chain=test.chain.only(index)), method, rng)
        name = PurePath(segment.name).name
        named.append((canvas.plain(name if len(name) < 24 else f"...{name[-16:]}"), figure))
    return _beside_first(ax, named, "Each chain alone")


def _length(ax: Axes, test: Test, method: str, rng: Any) -> Axes:
    ax.set_title("Had the run stopped early")
    if not _ordered(test.chain):
        return _blank(ax, f"{test.chain.run.kind} samples\nhave no order in time")
    figures = []
    for fraction in with_progress(FRACTIONS, "lengths"):
        chain = test.chain.head(fraction) if fraction < 1 else test.chain
        figures.append(figure := _figure(replace(test, chain=chain), method, rng))
        if figure:
            canvas.mark_figure(ax, len(chain), figure, upright=True, color=canvas.colour(0))
        else:
            along = ax.get_xaxis_transform()
            style: dict[str, Any] = {"rotation": 90, "ha": "center", "style": "italic"}
            ax.text(len(chain), 0.04, "too short", transform=along, size="small", **style)
    if figures[-1] and not figures[-1].bound:
        ax.axhspan(*_one_sigma(figures[-1]), color=canvas.colour(0), alpha=0.2, lw=0)
    ax.set(xlim=(0, 1.08 * len(test.chain)), ylim=canvas.span(figures))
    ax.set(xlabel="rows kept", ylabel=canvas.LN_B)
    return ax


def _burn_in(ax: Axes, test: Test) -> Axes:
    chain, axis = test.chain, test.question.axes[0]
    ax.set_title("Burn-in")
    if not _ordered(chain):
        return _blank(ax, f"{chain.run.kind} samples\nhave no burn-in")
    parameters = {
        n: chain.parameter(n) for n in (axis.expression.names if axis.expression else [axis.name])
    }
    walkers = chain.run.walkers
    for number, part in enumerate(chain.rows.parts):
        table, cut, colour = part.store.table, part.burn_in // walkers, canvas.colour(number)
        steps = np.unique(np.geomspace(1, len(table) // walkers, 800).astype(int))
        rows = (steps[:, None] - 1) * walkers + np.arange(min(walkers, MOST_WALKERS))
        read = table.read([parameter.column for parameter in parameters.values()], rows.ravel())
        columns = {n: x * p.scale for (n, p), x in zip(parameters.items(), read.T, strict=True)}
        values = axis.expression.evaluate(columns) if axis.expression else columns[axis.name]
        trace = values.reshape(rows.shape)
        ax.plot(steps, trace, color=colour, lw=0.6, alpha=0.25)
        ax.plot(steps[steps > cut], trace[steps > cut], color=colour, lw=0.6)
        ax.axvline(cut + 1, color=colour, lw=1)
    ax.axhline(test.point[0], color=canvas.ink(), ls="--", lw=1, label="test value")
    ax.plot([], [], color=canvas.ink(), marker="|", ms=10, ls="", label="first row kept")
    ax.set(xscale="log", xlabel="step" if walkers > 1 else "row")
    ax.set_ylabel(axis_label(test, 0))
    ax.legend(fontsize="small")
    return ax


def _beside_first(ax: Axes, named: Sequence[tuple[str, Figure | None]], title: str) -> Axes:
    canvas.list_figures(ax, named, "no answer")
    if (first := named[0][1]) and not first.bound:
        ax.axvspan(*_one_sigma(first), color=canvas.colour(0), alpha=0.2, lw=0)
    ax.locator_params(axis="x", nbins=5)
    ax.set_title(title)
    return ax


def _figure(test: Test, method: str, rng: Any) -> Figure | None:
    try:
        return test.figure(method, rng)
    except Refusal:
        return None


def _one_sigma(figure: Figure) -> tuple[float, float]:
    return figure.value - figure.error, figure.value + figure.error


def _ordered(chain: Chain) -> bool:
    return chain.run.kind in ("series", "ensemble")


def _blank(ax: Axes, reason: str) -> Axes:
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center", style="italic")
    ax.set(xticks=[], yticks=[])
    return ax
