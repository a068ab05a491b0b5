"""The calls that integrate whole runs: one run's evidence, and Bayes factors between runs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..chains import Chain, load
from ..chains.chain import cuts_listed
from ..chains.normalisation import true_log_likelihood
from ..chains.prior_check import in_columns
from ..common.arrays import std
from ..common.errors import Refusal, doubts_among
from ..common.options import LoadOptions, public
from ..estimators.fit import Fit, fit_of
from ..questions.comparison import ln_bayes_factor
from ..questions.evidence import ln_evidence
from ..questions.quantities import as_number, shortened
from ..report.conclusion import all_notes, provenance
from ..report.evidence import Comparison, Evidence
from ..report.result import Result


@public
def evidence(source: Any, *, rng: Any = None, **options: Unpack[LoadOptions]) -> Evidence:
    """The evidence of a model, from one run of any kind and with no new likelihood call.

    Parameters
    ----------
    source : Chain, path or object
        A `Chain`, or anything that `load` takes. It needs ln L, and every prior.
    rng : int or numpy.random.Generator, optional
        A seed for the integration. The default gives the same digits each time.
    names, priors, cuts, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`.

    Returns
    -------
    Evidence
        ln Z with its error, the mean ln L, the Occam penalty and the number of parameters.

    Raises
    ------
    Refusal
        If a constant in ln(L × prior) cannot be known, or the rows do not follow that column.

    References
    ----------
    .. [1] A. E. Gelfand and D. K. Dey, J. R. Stat. Soc. B 56, 501 (1994).
    .. [2] W. Handley and P. Lemos, Phys. Rev. D 100, 023512 (2019), arXiv:1903.06682.

    Examples
    --------
    >>> print(f"{sddr.evidence(sddr.demo.ROOT).ln_z:.1f}")
    -36.4
    """
    chain = load(source, **options)
    fit = fit_of(chain, rng)
    found, ln_l, weights = ln_evidence(fit), true_log_likelihood(chain), chain.weights
    if chain.modes is not None:
        mode = np.unique(chain.modes, return_inverse=True)[1]
        shares = np.exp([share.value for share in fit.ln_mode_shares])
        weights = weights * (shares / np.bincount(mode, weights))[mode]
    notes = all_notes(chain, found.notes)
    return Evidence(
        found.bare(),
        math.nan if ln_l is None else float(weights @ ln_l),
        math.nan if ln_l is None else 2 * float(std(ln_l, weights)) ** 2,
        tuple(shortened(chain, line) for line in chain.prior.lines()),
        tuple(other.bare() for other in found.alternatives),
        notes,
        doubts_among(notes),
        provenance("evidence", chain, {"rng": rng}),
        chain.inputs,
    )


@public
def compare(
    first: Any,
    second: Any,
    *more: Any,
    labels: Sequence[str] | None = None,
    apart: bool = False,
    prior_odds: float = 1.0,
    rng: Any = None,
    **options: Unpack[LoadOptions],
) -> Any:
    """The Bayes factors between runs of different models on the same data, nested or not.

    Priors and constants that the runs share cancel, and need not be known. Where the models
    meet, the Savage-Dickey ratio checks that the runs have the same likelihood.

    Parameters
    ----------
    first, second, *more : Chain, path or object
        Each is a `Chain`, or anything that `load` takes.
    labels : sequence of str, optional
        The models' names. By default they are the runs' own.
    apart : bool, optional
        Whether the theories differ even where the parameters agree, so that they never meet.
    prior_odds : float, optional
        For two runs, P(first) / P(second) before the data.
    rng : int or numpy.random.Generator, optional
        As for `evidence`.
    priors, cuts : optional
        As for `load`. Each applies to the runs that have its parameters.
    names, burn_in, weights, log_posterior, log_likelihood, temperature, group
        As for `load`, and for every run. Runs that differ in these must be loaded first.

    Returns
    -------
    Result or Comparison
        For two runs, a `Result` whose `ln_b01` is the first one's ln Z less the second's. For
        more, a `Comparison`, which holds one for each later run and the models' probabilities.

    Raises
    ------
    Refusal
        If the likelihoods differ, or a prior that is unknown does not cancel.

    Examples
    --------
    >>> def run(width):
    ...     x = np.random.default_rng(0).normal(size=(4000, 1))
    ...     ln_l, priors = -x[:, 0] ** 2 / 2, {"x": (-width, width)}
    ...     return sddr.Chain.from_arrays(x, ["x"], log_likelihood=ln_l, priors=priors)
    >>> result = sddr.compare(run(10), run(40), labels=["narrow", "wide"])
    >>> print(f"{np.exp(result.ln_b01):.1f}, {result.probability:.2f}")
    4.0, 0.80
    """
    sources = first, second, *more
    return compare_runs(
        *sources, labels=labels, apart=apart, prior_odds=prior_odds, rng=rng, **options
    )


def compare_runs(
    *sources: Any,
    labels: Sequence[str] | None = None,
    apart: bool = False,
    prior_odds: float = 1.0,
    rng: Any = None,
    **options: Any,
) -> Result | Comparison:
    """`compare` without its warnings, as tables need it."""
    chains, more = _load_each(sources, options), len(sources) > 2
    labels = _labels(chains) if labels is None else list(map(str, labels))
    if len(set(labels)) != len(labels) or len(labels) != len(chains):
        raise Refusal(f"Give {len(chains)} different labels, one for each run.")
    if more and prior_odds != 1:
        raise Refusal("Prior odds are for two runs. Leave out --prior-odds (Python: prior_odds=).")
    head, *others = zip(labels, [fit_of(chain, rng) for chain in chains], strict=True)
    given = {"apart": apart, "prior_odds": as_number(prior_odds, "prior_odds"), "rng": rng}
    results = tuple(_result(dict([head, other]), given) for other in others)
    return Comparison(results) if more else results[0]


def _result(fits: Mapping[str, Fit], options: Mapping[str, Any]) -> Result:
    first, second = fits
    found, point = ln_bayes_factor(fits[first], fits[second], apart=options["apart"])
    one, other = fits[first].chain, fits[second].chain
    noticed = [type(n)(f"{label}: {n}") for label, fit in fits.items() for n in fit.chain.notes]
    notes = tuple(dict.fromkeys([*noticed, *found.notes]))
    differing = [
        shortened(chain, f"{label}: {line}")
        for label, chain, rival in ((first, one, other), (second, other, one))
        for line in chain.prior.lines()
        if line not in rival.prior.lines()
    ]
    record = provenance("compare", one, options)
    record |= {"second": other.provenance(), "burn_in": ()}
    return Result(
        found.bare(),
        first,
        second,
        "runs",
        point,
        math.nan,
        tuple(differing),
        alternatives=tuple(alternative.bare() for alternative in found.alternatives),
        prior_odds=options["prior_odds"],
        notes=notes,
        provenance=record | {"files": (*record["files"], *record["second"]["files"])},
        doubts=doubts_among(notes),
        inputs=one.inputs + other.inputs,
    )


def _load_each(sources: Sequence[Any], options: dict[str, Any]) -> list[Chain]:
    """The runs, each with those of the stated priors and cuts that concern it."""
    priors, cuts = options.pop("priors", None) or {}, cuts_listed(options.pop("cuts", None))
    if not isinstance(priors, Mapping):
        raise Refusal("Give priors= by name, such as {'w': (-3, 1)}.")
    chains = [load(source, **options) for source in sources]
    for text in (*priors, *cuts):
        if not any(_concerns(chain, text) for chain in chains):
            raise Refusal(f"No run has the parameters of {text!r}. Check the names.")
    return [
        load(
            chain,
            priors={name: priors[name] for name in priors if _concerns(chain, name)} or None,
            cuts=[cut for cut in cuts if _concerns(chain, cut)] or None,
        )
        for chain in chains
    ]


def _concerns(chain: Chain, text: str) -> bool:
    try:
        return text in chain or bool(in_columns(chain, text).names)
    except Refusal:
        return False


def _labels(chains: Sequence[Chain]) -> list[str]:
    """The shortest names that tell the runs apart."""
    numbered = [f"run {i}" for i in range(1, len(chains) + 1)]
    if not all(chain.inputs for chain in chains):
        return numbered
    paths = [chain.source for chain in chains]
    names = [Path(path).name.partition(".txt")[0] for path in paths]
    return next(labels for labels in (names, paths, numbered) if len(set(labels)) == len(chains))
