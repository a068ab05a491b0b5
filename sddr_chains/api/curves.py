"""How the Bayes factor changes with the prior's width, and with the test point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Unpack

import numpy as np

from ..chains.prior_check import named_priors
from ..common.arrays import std
from ..common.errors import Refusal
from ..common.options import ModelOptions, public
from ..common.progress import with_progress
from ..estimators.fit import fit_of
from ..questions import PointQuestion, Question, make_question, point_question
from ..questions.quantities import as_number, find, shortened
from ..questions.widths import default_widths, family_of
from ..report.conclusion import all_notes, prior_lines, provenance
from ..report.curve import Curve, find_flips
from ..uncertainty import Estimate
from .bayes_factors import prepare

_POINTS = 41
_MOST_POINTS = 10_000


@public
def sensitivity(
    source: Any,
    point: Mapping[str, Any] | None = None,
    *,
    region: str | None = None,
    against: str | None = None,
    vary: str | Sequence[str] | None = None,
    widths: Iterable[float] | None = None,
    family: str | Callable[[float], Any] | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Unpack[ModelOptions],
) -> Curve:
    """ln B01 against the width of a prior, and the width at which the preference flips.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    region, against : str, optional
        A region to test in place of the point, and its alternative, as for `region`.
    vary : str or list of str, optional
        The parameter whose prior changes; by default the first one tested. Several are widened
        together, and each of `widths` is then a factor on all their widths.
    widths : sequence of float, optional
        By default, from below the posterior's width to ten times the prior's, or past the flip.
    family : str or callable, optional
        The prior at each width: text such as ``"normal(-1, width)"``, or a function of the
        width. By default a uniform or log-uniform prior is stretched about the test point, and
        a Gaussian keeps its mean and limits.
    method, rng, new_priors, new_cuts, within, add_data, base_priors, base, prior_samples : optional
        As for `savage_dickey`.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Curve
        It has no answer at widths that the chain cannot speak for.

    References
    ----------
    .. [1] R. Trotta, Contemporary Physics 49, 71 (2008), arXiv:0803.4089.

    Examples
    --------
    Doubling a prior that is already wider than the likelihood doubles B01.

    >>> x = np.random.default_rng(0).normal(1, 1, 5000)
    >>> curve = sddr.sensitivity({"x": x}, {"x": 0}, widths=[20, 40], priors={"x": (-10, 10)})
    >>> print(np.exp(np.diff(curve.ln_b01)).round(2))
    [2.]
    """
    if bool(point) == bool(region):
        raise Refusal("Give either a test point or --region CONDITION (Python: region=).")
    own = {"region": region, "against": against, "rng": rng}
    chain, given = prepare(
        source, {"method": None if method == "auto" else method, **own, **options}
    )
    asked = make_question if region or against else point_question
    question, fit = asked(chain, point, given), fit_of(chain, rng)
    start = question.estimate(fit, method)
    tested = [name for quantity in question.quantities for name in quantity.parameters]
    if vary is None and not tested:
        raise Refusal("Say which sampled parameter's prior to change with --vary (Python: vary=).")
    if isinstance(vary, str):
        vary = [vary] if vary in chain else vary.split(",")
    names = list(dict.fromkeys(chain.resolve(str(name).strip()) for name in vary or tested[:1]))
    shapes = family_of(question, names, family)
    grid = default_widths(question, shapes, start) if widths is None else _grid(widths, "widths")
    if grid[0] <= 0:
        raise Refusal(f"A width must be positive, not {grid[0]:g}.")
    others = named_priors(chain, given.get("new_priors"), "new_priors")

    def answer(width: float) -> Estimate:
        changed = question.models.options.copy()
        changed["new_priors"] = others | shapes.at(width)
        return asked(chain, point, changed).estimate(fit, method)

    found = _answers(grid, answer, "width", refine=widths is None)
    label = chain.parameter(names[0]).label if len(names) == 1 else ""
    axis = ",".join(names), label, shapes.quantity, shapes.reference
    record = {"widths": sorted(found), "family": family}
    return _curve("sensitivity", question, start, axis, found, record)


@public
def scan(
    source: Any,
    point: Mapping[str, Any],
    *,
    vary: str | None = None,
    values: Iterable[float] | None = None,
    method: str = "auto",
    rng: Any = None,
    **options: Unpack[ModelOptions],
) -> Curve:
    """ln B01 against the test point: which base models the data favour over the extended one.

    Parameters
    ----------
    source, point
        As for `savage_dickey`.
    vary : str, optional
        The tested quantity that moves; by default the first. The others keep their values.
    values : sequence of float, optional
        By default, four standard deviations either side of the mean, and out to the point.
    method, rng, new_priors, new_cuts, within, add_data, base_priors, base, prior_samples : optional
        As for `savage_dickey`.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Curve

    References
    ----------
    .. [1] J. M. Dickey, Annals of Mathematical Statistics 42, 204 (1971).

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(1, 1, 5000)
    >>> curve = sddr.scan({"x": x}, {"x": 0}, priors={"x": (-10, 10)})
    >>> [round(where) for where, error in curve.flips]
    [-1, 3]
    """
    chain, given = prepare(source, {"method": method, "rng": rng, **options})
    question, fit = point_question(chain, point, given), fit_of(chain, rng)
    start = question.estimate(fit, method)
    quantity = question.quantities[0] if vary is None else find(chain, vary)
    if quantity not in question.quantities:
        raise Refusal(f"{vary} is not in the test {question.base_model}. Vary one that is.")
    name, index = quantity.name, question.quantities.index(quantity)
    grid = _default_values(question, index) if values is None else _grid(values, "values")
    alone = replace(question.models, base_run=None)

    def answer(value: float) -> Estimate:
        if value == question.point[name]:  # A base run speaks for this point alone.
            return start
        moved = np.array([*(question.point | {name: value}).values()])
        return replace(question, values=moved, models=alone).estimate(fit, method)

    found = _answers(grid, answer, "point", refine=values is None)
    words = f"tested value of {shortened(chain, name)}"
    axis = name, question.labels.get(name, ""), words, question.point[name]
    return _curve("scan", question, start, axis, found, {"values": sorted(found)})


def _default_values(question: PointQuestion, index: int) -> list[float]:
    axis, at = question.target.axes[index], question.inner[index]
    forth, back = (np.log, np.exp) if axis.logarithmic else (np.positive, np.positive)
    x = forth(question.quantities[index].values(question.chain))
    ends = back(question.chain.weights @ x + np.array([-4, 4]) * std(x, question.chain.weights))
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
    grid: list[float], answer: Callable[[float], Estimate], kind: str, *, refine: bool
) -> dict[float, Estimate | Refusal]:
    """The answer at each x in order, or why there is none. Refining adds an x at each flip."""

    def attempt(x: float) -> Estimate | Refusal:
        try:
            return answer(x).bare()
        except Refusal as refusal:
            return refusal

    found = {x: attempt(x) for x in with_progress(grid, f"{kind}s")}
    if not any(estimates := _estimates(found)):
        raise Refusal(f"No {kind} can be answered. At {grid[0]:.4g}: {found[grid[0]]}")
    if refine:
        found |= {x: attempt(x) for x, _ in find_flips(kind, list(found), estimates)}
    return {x: found[x] for x in sorted(found)}


def _estimates(found: Mapping[float, Estimate | Refusal]) -> tuple[Estimate | None, ...]:
    return tuple(each if isinstance(each, Estimate) else None for each in found.values())


def _curve(
    call: str,
    question: Question,
    start: Estimate,
    axis: tuple[str, str, str, float],
    found: Mapping[float, Estimate | Refusal],
    arguments: Mapping[str, Any],
) -> Curve:
    """`axis` holds the varied parameter's name and label, x in words, and the x of the start."""
    name, label, quantity, reference = axis
    stretches = groupby(found, key=lambda x: isinstance(found[x], Refusal))
    gaps = [list(xs) for refused, xs in stretches if refused]
    notes = [f"No answer from {xs[0]:.4g} to {xs[-1]:.4g}. {found[xs[0]]}" for xs in gaps]
    options = {
        "point": question.point or None,
        "vary": name,
        **arguments,
        **question.models.options,
    }
    return Curve(
        "point" if call == "scan" else "width",
        name,
        label,
        quantity,
        question.base_model,
        tuple(found),
        _estimates(found),
        reference,
        question.labels,
        all_notes(question.chain, [*start.notes, *notes]),
        provenance(call, question.chain, options),
        extended_model=question.extended_model,
        prior=prior_lines(question),
    )
