"""The figure of a result, which holds no samples and so must find its chain again."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..chains import Chain, load
from ..common.errors import DoubtWarning, Refusal
from ..common.frozen import jsonable
from ..common.options import public
from ..estimators.fit import fit_of, living_fits
from ..questions import Question, make_question
from ..report.conclusion import conclude
from ..report.result import Result
from .density import draw
from .summaries import forest


@public
def result(
    result: Result,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: Any = None,
    log: bool | None = None,
) -> Axes:
    """What `Result.plot` draws: the figure of `ratio` or `region`, with this result's number.

    The chain is sought in memory and then in its files. If it is gone or has changed, or the test
    has no such figure, ln B alone is drawn on the Jeffreys scale.

    Parameters
    ----------
    result : Result
    ax, label, color, log : optional
        As for `ratio`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sddr.savage_dickey(sddr.demo.ROOT, {"wa": -1}, method="smooth").plot()
    """
    if result.kind != "runs":
        try:
            question = _asked_again(result)
            fit = living_fits().get(question.chain) or fit_of(question.chain)
            return draw(question, fit, result, ax, label, color, log)
        except Refusal as cause:
            warnings.warn(f"Only ln B is drawn. {cause}", stacklevel=4)
    return forest({label: result} if label else [result], ax=ax)


def _asked_again(result: Result) -> Question:
    """The result's question, on the very samples that answered it."""
    options = jsonable(result.provenance.get("options", {}))
    for name in ("point", "name", "hypothesis", "rng"):  # The seed cannot change the question.
        options.pop(name, None)
    if result.kind == "region":
        options["region"] = result.base_model
    # The base run, which may be gone too, is needed only if it has priors of its own.
    alone: Any = {name: value for name, value in options.items() if name != "base"}
    with suppress(Refusal):
        for chain, given in ((c, o) for c in _candidates(result) for o in (alone, options)):
            question = make_question(chain, result.point, given)
            again = conclude(question, result.estimate)
            # How far the data moved each quantity depends on every row and weight.
            now, then = (list(each.information.values()) for each in (again, result))
            if again.prior == result.prior and np.allclose(now, then, rtol=1e-7, atol=0):
                return question
    raise Refusal(
        "Its chain is gone or has changed, or an option was a function or an array, which a result "
        "does not keep. Give the test's arguments to sddr.plots.ratio or sddr.plots.region."
    )


def _candidates(result: Result) -> Iterator[Chain]:
    """The tested chains that are still in memory and fit the result's record, then its files."""
    record = jsonable(result.provenance)
    for chain in living_fits():
        if jsonable(chain.provenance()).items() <= record.items():
            yield chain
    if record.get("files"):
        with warnings.catch_warnings(action="ignore", category=DoubtWarning):  # They were given.
            chain = load(record["source"], **record["load"])
        yield chain
