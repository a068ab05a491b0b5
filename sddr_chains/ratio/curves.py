"""How the Bayes factor changes with the prior's width, and with the test point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..chains import load
from ..chains.prior_check import named_priors
from ..errors import Refusal, warns_of_doubts
from ..progress import with_progress
from ..result import Figure
from ..weighted import spread
from . import report
from .curve import Curve, Kind, find_flips
from .families import default_widths, family_of
from .posing import Test, pose
from .quantities import as_number, find, spelled

_POINTS = 41
_MOST_POINTS = 10_000


@warns_of_doubts
def sensitivity(
    source: Any,
    point: Mapping[str, Any],
    *,
    vary: str | None = None,
    widths: Iterable[float] | None = None,
    family: str | Callable[[float], Any] | None = None,
    method: str = "auto",
    rng: Any = None,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Curve:
    """ln B01 against the width of one prior, and the width at which the preference flips.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    vary
        The parameter whose prior changes; by default the first one tested.
    widths
        By default, from below the posterior's width to ten times the prior's, or past the flip.
    family
        The prior at each width: text such as ``"normal(-1, width)"``, or a function of the
        width. By default a uniform or log-uniform prior is stretched about the test point, and
        a Gaussian keeps its mean and limits.
    method, rng, new_priors, base_priors, base, prior_samples, **load_options
        As for `savage_dickey`.

    Returns
    -------
    Curve
        It has no answer at widths that the chain cannot speak for.
    """
    chain = load(source, **load_options)
    options = {"base_priors": base_priors, "base": base, "prior_samples": prior_samples}
    test = pose(chain, point, new_priors=new_priors, **options)
    estimate = test.estimate(method, rng)
    tested = [name for quantity in test.quantities for name in quantity.parameters]
    if vary is None and not tested:
        raise Refusal("Say which sampled parameter's prior to change with --vary (Python: vary=).")
    name = tested[0] if vary is None else chain.resolve(str(vary))
    shapes = family_of(test, name, family)
    grid = (
        default_widths(test, name, shapes, test.as_figure(estimate))
        if widths is None
        else _grid(widths, "widths")
    )
    if grid[0] <= 0:
        raise Refusal(f"A width must be positive, not {grid[0]:g}.")
    others = named_priors(chain.rows, new_priors, "new_priors")

    def answer(width: float) -> Figure:
        return test.with_new_priors(others | {name: shapes.at(width)}).figure(method, rng)

    grid, figures, refused = _answers(grid, answer, "width", refine=widths is None)
    return Curve(
        "width",
        name,
        chain.parameter(name).label,
        shapes.quantity,
        test.hypothesis,
        tuple(grid),
        figures,
        shapes.reference,
        test.labels,
        report.notes(chain, *estimate.notes, *refused),
        report.provenance(
            "sensitivity",
            chain,
            point=dict(zip(test.question.names, test.point, strict=True)),
            vary=name,
            widths=grid,
            family=family,
            method=method,
            rng=rng,
            new_priors=new_priors,
            **options,
        ),
    )


@warns_of_doubts
def scan(
    source: Any,
    point: Mapping[str, Any],
    *,
    vary: str | None = None,
    values: Iterable[float] | None = None,
    method: str = "auto",
    rng: Any = None,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Curve:
    """ln B01 against the test point: which base models the data favour over the extended one.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    vary
        The tested quantity that moves; by default the first. The others keep their values.
    values
        By default, four standard deviations either side of the mean, and out to the point.
    method, rng, new_priors, base_priors, base, prior_samples, **load_options
        As for `savage_dickey`.
    """
    chain = load(source, **load_options)
    options: dict[str, Any] = {
        "new_priors": new_priors,
        "base_priors": base_priors,
        "base": base,
        "prior_samples": prior_samples,
    }
    test = pose(chain, point, **options)
    estimate = test.estimate(method, rng)
    quantity = test.quantities[0] if vary is None else find(chain, vary)
    if quantity not in test.quantities:
        raise Refusal(f"{vary} is not in the test {test.hypothesis}. Vary one that is.")
    index = test.quantities.index(quantity)
    grid = _default_values(test, index) if values is None else _grid(values, "values")

    def answer(value: float) -> Figure:
        moved = np.where(np.arange(len(test.point)) == index, value, test.point)
        return test.moved(moved).figure(method, rng)

    grid, figures, refused = _answers(grid, answer, "point", refine=values is None)
    return Curve(
        "point",
        quantity.name,
        test.labels.get(quantity.name, ""),
        f"tested value of {spelled(chain, quantity)}",
        test.hypothesis,
        tuple(grid),
        figures,
        float(test.point[index]),
        test.labels,
        report.notes(chain, *estimate.notes, *refused),
        report.provenance(
            "scan",
            chain,
            point=dict(zip(test.question.names, test.point, strict=True)),
            vary=quantity.name,
            values=grid,
            method=method,
            rng=rng,
            **options,
        ),
    )


def _default_values(test: Test, index: int) -> list[float]:
    axis, at = test.question.axes[index], test.inner[index]
    forth, back = (np.log, np.exp) if axis.logarithmic else (np.positive, np.positive)
    x = forth(test.quantities[index].values(test.chain))
    ends = back(test.chain.weights @ x + np.array([-4, 4]) * spread(x, test.chain.weights))
    low, high = np.clip([min(ends[0], at), max(ends[1], at)], axis.low, axis.high)
    values = np.clip(back(np.linspace(forth(low), forth(high), _POINTS)), low, high)
    values[np.abs(values - at).argmin()] = at
    return values.tolist()


def _grid(values: Iterable[Any], what: str) -> list[float]:
    if isinstance(values, str):
        values = values.split(",")
    grid = sorted({as_number(x, what) for x in (values if np.iterable(values) else [values])})
    if not 0 < len(grid) <= _MOST_POINTS or not np.isfinite(grid).all():
        raise Refusal(f"Give from 1 to {_MOST_POINTS} finite {what}.")
    return grid


def _answers(
    grid: Sequence[float], answer: Callable[[float], Figure], kind: Kind, *, refine: bool
) -> tuple[list[float], tuple[Figure | None, ...], list[str]]:
    """Each x, its figure, and notes on the gaps. Refining adds an x at each flip."""

    def attempt(x: float) -> Figure | Refusal:
        try:
            return answer(x)
        except Refusal as refusal:
            return refusal

    def in_order() -> tuple[list[float], tuple[Figure | None, ...]]:
        xs = sorted(found)
        return xs, tuple(f if isinstance(f := found[x], Figure) else None for x in xs)

    found = {x: attempt(x) for x in with_progress(grid, f"{kind}s")}
    if not any(in_order()[1]):
        raise Refusal(f"No {kind} can be answered. At {grid[0]:.4g}: {found[grid[0]]}")
    if refine:
        found |= {x: attempt(x) for x, _ in find_flips(kind, *in_order())}
    runs = groupby(sorted(found), key=lambda x: isinstance(found[x], Refusal))
    gaps = [list(xs) for refused, xs in runs if refused]
    return *in_order(), [
        f"No answer from {xs[0]:.4g} to {xs[-1]:.4g}. {found[xs[0]]}" for xs in gaps
    ]
