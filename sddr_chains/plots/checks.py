"""Figures that show whether an answer can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from ..api.bayes_factors import prepare
from ..chains import Chain
from ..common.errors import Refusal
from ..common.options import PointOptions, public
from ..common.progress import with_progress
from ..estimators import METHODS
from ..estimators.fit import Fit, fit_of
from ..questions import PointQuestion, point_question
from ..uncertainty import Estimate
from . import canvas

Point = Mapping[str, float]
FRACTIONS = (0.2, 0.4, 0.6, 0.8, 1.0)
MOST_WALKERS = 12  # A trace shows at most so many.


@public
def diagnostics(
    source: Any,
    point: Point,
    *,
    axes: Sequence[Axes] | None = None,
    **options: Unpack[PointOptions],
) -> list[Axes]:
    """`estimators`, `chains`, `length` and `burn_in` in one figure.

    The default method refits for every chain and length, so ``method="smooth"`` is much quicker.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    axes : sequence of matplotlib.axes.Axes, optional
        Four axes to draw on; by default a new figure, with the panels that apply to the run.

    Returns
    -------
    list of matplotlib.axes.Axes

    Examples
    --------
    >>> axes = sddr.plots.diagnostics(sddr.demo.ROOT, {"wa": -1}, method="smooth")
    """
    check = _Check.of(source, point, options)
    panels, chain = [check.estimators, check.chains, check.length, check.burn_in], check.fit.chain
    if axes is None:
        from matplotlib import pyplot

        applies = True, len(chain.segments) > 1, chain.is_markov, chain.is_markov
        panels = [panel for panel, wanted in zip(panels, applies, strict=True) if wanted]
        shape = (2, 2) if len(panels) == 4 else (1, len(panels))
        size = 0.75 * np.multiply(mpl.rcParams["figure.figsize"], shape[::-1])
        axes = pyplot.subplots(*shape, figsize=size, layout="constrained")[1]
    return [draw(ax) for draw, ax in zip(panels, np.ravel(np.array(axes)), strict=True)]


@public
def estimators(
    source: Any, point: Point, *, ax: Axes | None = None, **options: Unpack[PointOptions]
) -> Axes:
    """ln B by every estimator, side by side.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.estimators(sddr.demo.ROOT, {"wa": -1})
    """
    check = _Check.of(source, point, options)
    return check.estimators(canvas.axes(ax))


@public
def chains(
    source: Any, point: Point, *, ax: Axes | None = None, **options: Unpack[PointOptions]
) -> Axes:
    """Each chain's own ln B beside the whole run's.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.chains(sddr.demo.ROOT, {"wa": -1}, method="smooth")
    """
    check = _Check.of(source, point, options)
    return check.chains(canvas.axes(ax))


@public
def length(
    source: Any, point: Point, *, ax: Axes | None = None, **options: Unpack[PointOptions]
) -> Axes:
    """ln B had the run stopped early.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.length(sddr.demo.ROOT, {"wa": -1}, method="smooth")
    """
    check = _Check.of(source, point, options)
    return check.length(canvas.axes(ax))


@public
def burn_in(
    source: Any, point: Point, *, ax: Axes | None = None, **options: Unpack[PointOptions]
) -> Axes:
    """The first tested quantity along each chain, and where burn-in was cut.

    Parameters
    ----------
    source, point, **options
        As for `savage_dickey`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.plots.burn_in(sddr.demo.ROOT, {"wa": -1})
    """
    check = _Check.of(source, point, options)
    return check.burn_in(canvas.axes(ax))


@dataclass(frozen=True)
class _Check:
    """One question, which each panel answers in other ways or on other rows."""

    question: PointQuestion
    fit: Fit
    method: str

    @classmethod
    def of(cls, source: Any, point: Point, keywords: PointOptions) -> "_Check":
        chain, options = prepare(source, keywords)
        check = cls(
            point_question(chain, point, options),
            fit_of(chain, options.get("rng")),
            options.get("method", "auto"),
        )
        check.question.ln_b01(check.fit, "smooth")  # A question that has no answer is refused here.
        return check

    def _attempt(self, chain: Chain, method: str) -> Estimate | None:
        fit = self.fit if chain is self.question.chain else Fit(chain, self.fit.seed)
        try:
            return replace(self.question, chain=chain).ln_b01(fit, method)
        except Refusal:
            return None

    def estimators(self, ax: Axes) -> Axes:
        methods = with_progress(METHODS, "estimators")
        return _beside_first(
            ax, [(m, self._attempt(self.question.chain, m)) for m in methods], "Estimators"
        )

    def chains(self, ax: Axes) -> Axes:
        chain = self.question.chain
        if len(chain.segments) == 1:
            return _blank(ax, "Each chain alone", "the run has\nonly one chain")
        named: list[tuple[str, Estimate | None]] = [
            ("all", self.question.ln_b01(self.fit, self.method))
        ]
        for index, segment in enumerate(with_progress(chain.segments, "chains")):
            name = PurePath(segment.name).name
            name = canvas.plain(name if len(name) < 24 else f"...{name[-16:]}")
            named.append((name, self._attempt(chain.only(index), self.method)))
        return _beside_first(ax, named, "Each chain alone")

    def length(self, ax: Axes) -> Axes:
        whole, title = self.question.chain, "Had the run stopped early"
        if not whole.is_markov:
            return _blank(ax, title, f"{whole.kind} samples\nhave no order in time")
        estimates = []
        for fraction in with_progress(FRACTIONS, "lengths"):
            chain = whole.head(fraction) if fraction < 1 else whole
            estimates.append(estimate := self._attempt(chain, self.method))
            if estimate:
                canvas.mark_estimate(ax, len(chain), estimate, upright=True, color=canvas.colour(0))
            else:
                style: dict[str, Any] = {"rotation": 90, "ha": "center", "style": "italic"}
                along = ax.get_xaxis_transform()
                ax.text(len(chain), 0.04, "too short", transform=along, size="small", **style)
        _shade_error(ax.axhspan, estimates[-1])
        ax.set(xlim=(0, 1.08 * len(whole)), ylim=canvas.span(estimates))
        ax.set(xlabel="rows kept", ylabel=canvas.LN_B, title=title)
        return ax

    def burn_in(self, ax: Axes) -> Axes:
        chain, expression = self.question.chain, self.question.target.axes[0].expression
        if not chain.is_markov:
            return _blank(ax, "Burn-in", f"{chain.kind} samples\nhave no burn-in")
        for number in range(len(chain.segments)):
            steps, cut, columns = chain.trace(number, expression.names)
            trace, colour = expression(columns)[:, :MOST_WALKERS], canvas.colour(number)
            ax.plot(steps, trace, color=colour, lw=0.6, alpha=0.25)
            ax.plot(steps[steps > cut], trace[steps > cut], color=colour, lw=0.6)
            ax.axvline(cut + 1, color=colour, lw=1)
        ax.axhline(self.question.values[0], color=canvas.ink(), ls="--", lw=1, label="test value")
        ax.plot([], [], color=canvas.ink(), marker="|", ms=10, ls="", label="first row kept")
        ax.set(xscale="log", xlabel="step" if chain.kind == "ensemble" else "row", title="Burn-in")
        ax.set_ylabel(canvas.axis_label(self.question, 0))
        ax.legend(fontsize="small")
        return ax


def _beside_first(ax: Axes, named: Sequence[tuple[str, Estimate | None]], title: str) -> Axes:
    canvas.list_estimates(ax, named, "no answer")
    _shade_error(ax.axvspan, named[0][1])
    ax.locator_params(axis="x", nbins=3)
    ax.set_title(title)
    return ax


def _shade_error(span: Any, found: Estimate | None) -> None:
    if found and not found.bound:
        span(
            found.value - found.error,
            found.value + found.error,
            color=canvas.colour(0),
            alpha=0.2,
            lw=0,
        )


def _blank(ax: Axes, title: str, reason: str) -> Axes:
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center", style="italic")
    ax.set(xticks=[], yticks=[], title=title)
    return ax
