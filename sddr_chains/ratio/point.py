"""The Savage-Dickey ratio at a point."""

import math
from collections.abc import Iterator, Mapping
from inspect import unwrap
from typing import Any

from ..chains import load
from ..errors import warns_of_doubts
from ..result import Result
from ..weighted import quantile
from . import report
from .induced import Declared
from .posing import Test, pose
from .quantities import read_point
from .shelves import shelf
from .theory import counted_as_prior


@warns_of_doubts
def savage_dickey(
    source: Any,
    point: Mapping[str, Any],
    *,
    method: str = "auto",
    rng: Any = None,
    prior_odds: float = 1.0,
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base: Any = None,
    prior_samples: Any = None,
    **load_options: Any,
) -> Result:
    """The Bayes factor of a base model against the extended model that a chain samples.

    Parameters
    ----------
    source
        A `Chain`, or anything that `load` takes.
    point
        The values that the base model fixes, such as ``{"w": -1, "wa": 0}``. A key may be a
        derived column or an expression, such as ``"om + ol"``. A lone log-amplitude at ``-inf``
        is passed on to `shelf`, which counts samples and uses neither `method` nor `rng`.
    method
        "auto", "surrogate", "smooth", "kde", "histogram" or "gaussian".
    rng
        A seed for the estimators that draw points. The default gives the same digits each time.
    prior_odds
        P(base) / P(extended) before the data. It changes the odds, not the Bayes factor.
    new_priors
        Priors to use instead of the run's, by name, in both models.
    base_priors
        The base model's priors on shared parameters, where they differ from the extended one's.
    base
        The base model's own run, to take those priors from and to compare ln Z with.
    prior_samples
        A prior-only run, for a prior that cannot be worked out from the files.
    **load_options
        Passed to `load`: `names`, `priors`, `cuts`, `burn_in` and so on.

    Returns
    -------
    Result
        ln B01 with its error, or a bound. Positive values favour the base model.

    Raises
    ------
    Refusal
        If no honest answer can be given. The message names the cause and the remedy.

    Examples
    --------
    >>> savage_dickey("chains/desi_w0wa", {"w": -1, "wa": 0}).ln_b01  # doctest: +SKIP
    """
    chain = load(source, **load_options)
    options: dict[str, Any] = {
        "new_priors": new_priors,
        "base_priors": base_priors,
        "base": base,
        "prior_samples": prior_samples,
    }
    if list(read_point(chain, point)[1]) == [-math.inf]:
        return unwrap(shelf)(chain, *dict(point), prior_odds=prior_odds, **options)
    test = pose(chain, point, **options)
    estimate = test.estimate(method, rng)
    figure = test.as_figure(estimate)
    with_cut, cut_notes = counted_as_prior(
        chain,
        test.quantities,
        test.models,
        test.prior,
        figure,
        lambda prior: prior.ln_divisor(test.question, test.inner).value,
    )
    values = dict(zip(test.question.names, test.point, strict=True))
    return report.conclude(
        chain,
        test.quantities,
        test.models,
        test.prior,
        figure,
        remarks=[*estimate.notes, *_implied_base(test), *cut_notes],
        base_run=test.base_run,
        alternatives=[*map(test.as_figure, estimate.parts), *with_cut],
        point=values,
        hypothesis=test.hypothesis,
        ln_prior=test.prior.ln_density(test.question, test.inner),
        prior_odds=prior_odds,
        provenance=report.provenance(
            "savage_dickey",
            chain,
            point=values,
            method=method,
            rng=rng,
            prior_odds=prior_odds,
            **options,
        ),
    )


def _implied_base(test: Test) -> Iterator[str]:
    """The base model's prior, wherever it is not simply the run's on the other parameters."""
    prior, models = test.prior, test.models
    if models.solved:
        yield f"The base model computes {models.solved} from {test.hypothesis}."
        return
    conditioned = (
        f"The base model's prior is the extended model's, conditioned on {test.hypothesis}"
    )
    if not isinstance(prior, Declared):
        yield f"{conditioned}. The error includes that of the prior samples."
        yield from (f"Prior samples: {note}" for note in prior.chain.rows.selection.notes)
        return
    tested = [name for quantity in test.quantities for name in quantity.parameters]
    free = [n for n in prior.base.block(tested)[0] if n not in test.question.names]
    if len(free) <= sum(not q.is_parameter for q in test.quantities):
        return
    if not set(free).isdisjoint(models.stated):
        conditioned = f"The base model's stated priors are conditioned on {test.hypothesis}"
    columns, weights = prior.base_draws(test.inner)
    spans = [
        "{} from {:.3g} to {:.3g}".format(name, *quantile(columns[name], [0.025, 0.975], weights))
        for name in free
        if len(columns.get(name, ()))
    ]
    central = f": its central 95% has {', '.join(spans)}" if spans else ""
    yield f"{conditioned}{central}. For another, give --base-prior (Python: base_priors=)."
