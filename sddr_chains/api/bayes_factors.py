"""The calls that give one Bayes factor. Each is the one line from a chain to a result."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Unpack, cast

from ..chains import Chain, load
from ..common.options import LoadOptions, ModelOptions, RegionOptions, TestOptions, public
from ..estimators.fit import Fit, fit_of
from ..questions import Question, make_question
from ..questions.best_fit import compare_best_fits
from ..report.conclusion import conclude
from ..report.result import Result


class Answered(NamedTuple):
    """A result with what gave it, as its figure needs."""

    question: Question
    fit: Fit
    result: Result


def run_test(source: Any, point: Any, **keywords: Any) -> Answered:
    """Chain → question → fit → Result, for every kind of test and every interface."""
    chain, options = prepare(source, keywords)
    question = make_question(chain, point, options)
    fit = fit_of(chain, options.get("rng"))
    answer = question.answer(fit, options.get("method", "auto"))
    result = conclude(question, answer, compare_best_fits(question, answer, fit))
    return Answered(question, fit, result)


def prepare(source: Any, keywords: Mapping[str, Any]) -> tuple[Chain, TestOptions]:
    """Load the chain with the keywords that describe it, and give the others that are set."""
    options = {key: value for key, value in keywords.items() if value is not None}
    loading = {key: options.pop(key) for key in LoadOptions.__annotations__ if key in options}
    return load(source, **loading), cast(TestOptions, options)


@public
def savage_dickey(
    source: Any,
    point: Mapping[str, Any],
    *,
    method: str = "auto",
    rng: Any = None,
    prior_odds: float = 1.0,
    best_fit: bool | None = None,
    **options: Unpack[ModelOptions],
) -> Result:
    """The Bayes factor of a base model against the extended model that a chain samples.

    Parameters
    ----------
    source : Chain, path or object
        A `Chain`, or anything that `load` takes.
    point : mapping of str to float
        The values that the base model fixes, such as ``{"w": -1, "wa": 0}``. A key may be a
        derived column or an expression, such as ``"om + ol"``. A lone log-amplitude at ``-inf``
        is tested as by `shelf`.
    method : {"auto", "surrogate", "smooth", "kde", "histogram", "gaussian"}, optional
        The estimator of the posterior density.
    rng : int or numpy.random.Generator, optional
        A seed for the estimators that draw points. The default gives the same digits each time.
    prior_odds : float, optional
        P(base) / P(extended) before the data. It changes the odds, not the Bayes factor.
    best_fit : bool, optional
        Whether to give Δχ² between the two best fits. By default it is given if the Bayes factor
        needed a fit to the log-posterior anyway.
    new_priors : mapping, optional
        Priors to use instead of the run's, by name. One on a tested parameter is the extended
        model's alone, and may exclude the point.
    new_cuts : str or list of str, optional
        Conditions, such as ``"w + wa < -1"``, that cut the extended model's prior alone.
    within : mapping of str to float, optional
        Values that the extended model fixes, such as ``{"wa": 0}``. So does the base model,
        unless `point` gives it others.
    add_data : mapping, callable or array_like, optional
        One more likelihood, in both models: distributions on any columns or expressions, such as
        ``{"H0": "normal(73, 1.04)"}``; a function that returns ln L, whose arguments are named
        for columns; or ln L at each of the loaded chain's rows.
    base_priors : mapping, optional
        The base model's priors on shared parameters, where they differ from the extended one's.
    base : Chain, path or object, optional
        The base model's own run. It gives those priors, and its evidence checks the answer and
        turns a bound into a number.
    prior_samples : Chain, path or object, optional
        A prior-only run, for a prior that cannot be worked out from the files.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Result
        ln B01 with its error, or a bound. Positive values favour the base model.

    Raises
    ------
    Refusal
        If no honest answer can be given. The message names the cause and the remedy.

    Warns
    -----
    DoubtWarning
        If the answer stands but should be checked, as when the run has not converged.

    References
    ----------
    .. [1] J. M. Dickey, Annals of Mathematical Statistics 42, 204 (1971).
    .. [2] I. Verdinelli and L. Wasserman, J. Am. Stat. Assoc. 90, 614 (1995).
    .. [3] R. Trotta, Contemporary Physics 49, 71 (2008), arXiv:0803.4089.

    Examples
    --------
    >>> result = sddr.savage_dickey(sddr.demo.ROOT, {"w": -1, "wa": 0})
    >>> print(f"{result.ln_b01:.1f}", result.evidence)
    -0.5 inconclusive, leaning to the extended model
    """
    own = {"method": method, "rng": rng, "prior_odds": prior_odds, "best_fit": best_fit}
    return run_test(source, point, **own, **options).result


@public
def shelf(
    source: Any,
    name: str,
    *,
    below: float | None = None,
    prior_odds: float = 1.0,
    **options: Unpack[ModelOptions],
) -> Result:
    """The Bayes factor of no signal against a signal whose amplitude is sampled in its logarithm.

    Parameters
    ----------
    source : Chain, path or object
        A `Chain`, or anything that `load` takes.
    name : str
        The log-amplitude, or an amplitude with a log-uniform prior.
    below : float, optional
        The upper end of the low-amplitude shelf. By default it is found from the chain.
    prior_odds, new_priors, new_cuts, add_data, base_priors, base, prior_samples : optional
        As for `savage_dickey`.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Result
        An upper bound if the signal is so clear that the shelf is empty.

    Raises
    ------
    Refusal
        If the posterior is not flat at the low end of the prior.

    References
    ----------
    .. [1] J. M. Dickey, Annals of Mathematical Statistics 42, 204 (1971).

    Examples
    --------
    Data that rule out the upper half of the prior favour no signal by a factor of two.

    >>> log_a = np.random.default_rng(0).uniform(-18, -14, 20_000)
    >>> result = sddr.shelf({"log_A": log_a}, "log_A", priors={"log_A": (-18, -10)})
    >>> print(f"{np.exp(result.ln_b01):.1f}")
    2.0
    """
    return run_test(source, {name: -math.inf}, below=below, prior_odds=prior_odds, **options).result


@public
def region(
    source: Any,
    hypothesis: str,
    *,
    against: str | None = None,
    prior_odds: float = 1.0,
    **options: Unpack[RegionOptions],
) -> Result:
    """The Bayes factor of one region of a chain's prior against another.

    Each hypothesis has the run's prior, restricted to its region and normalised again. The
    Bayes factor is the posterior odds of the regions over their prior odds.

    Parameters
    ----------
    source : Chain, path or object
        A `Chain`, or anything that `load` takes.
    hypothesis : str
        A condition, such as ``"mnu > 0.1"`` or ``"-1.1 < w < -0.9"``. Positive ln B01 favours it.
    against : str, optional
        Another condition, or "all" for the whole prior. By default, wherever `hypothesis` fails.
    prior_odds, new_priors, add_data, prior_samples : optional
        As for `savage_dickey`.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Result
        A bound if too few samples lie in one of the regions.

    References
    ----------
    .. [1] R. Trotta, Contemporary Physics 49, 71 (2008), arXiv:0803.4089.

    Examples
    --------
    >>> result = sddr.region(sddr.demo.ROOT, "wa < 0")
    >>> result.extended_model, result.favours
    ('wa >= 0', 'base')
    """
    own = {"region": hypothesis, "against": against, "prior_odds": prior_odds}
    return run_test(source, None, **own, **options).result
