"""From a question and its answer to a `Result`: what is said beside the number."""

import math
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import __version__
from ..chains import Chain
from ..common.arrays import Array, quantile
from ..common.errors import doubts_among
from ..common.options import LoadOptions
from ..priors import as_distribution
from ..questions import Question
from ..questions.best_fit import BestFit
from ..questions.prior_density import Cdf, DeclaredPrior
from ..questions.quantities import as_number, shortened
from ..uncertainty import Estimate
from .result import Result

UNMOVED = 0.05  # A Gaussian prior whose mean moves by a third of its width gains so many nats.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 21)) ** 2  # These quantiles resolve the tails.


def conclude(question: Question, answer: Estimate, best: BestFit | None = None) -> Result:
    best = best or BestFit()
    chain, models, prior = question.chain, question.models, question.prior
    ratio, _ = models.denominator.at_rows(chain)
    moved = {
        q.name: _information(chain, q.values(chain), ratio, prior.cdf(q)) for q in question.measured
    }
    constrained = ", ".join(name for name, nats in moved.items() if nats >= UNMOVED)
    size = math.inf if answer.bound else abs(answer.value)
    if unconstrained := not constrained and size < 0.1 + 2 * answer.error:
        free = ", ".join(moved)
        answer = answer.noting(f"The data do not constrain {free}, so ln B is near zero anywhere.")
    elif constrained and size < 1:
        answer = answer.noting(f"The data constrain {constrained}, but the test is inconclusive.")
    notes = all_notes(chain, [*answer.notes, *best.notes])
    runs = chain, models.prior_samples, models.base_run and models.base_run.chain
    call, arguments = question.call()
    options: dict[str, Any] = {"method": "auto", "prior_odds": 1.0, **models.options}
    if question.kind != "point":  # Only a point's density needs an estimator.
        options |= {"method": None, "rng": None, "region": None}
    return Result(
        answer.bare(),
        question.base_model,
        question.extended_model,
        question.kind,
        question.point,
        question.ln_prior,
        prior_lines(question),
        question.labels,
        tuple(alternative.bare() for alternative in answer.alternatives),
        moved,
        unconstrained,
        as_number(options["prior_odds"], "prior_odds"),
        notes,
        provenance(call, chain, options | arguments),
        doubts_among(notes),
        tuple(path for run in runs if run for path in run.inputs),
        delta_chi2=best.delta_chi2,
        delta_chi2_error=best.error,
        sigma=best.sigma,
    )


def prior_lines(question: Question) -> tuple[str, ...]:
    """Both models' priors as far as they matter, and any added data."""
    chain, prior = question.chain, question.prior
    if isinstance(prior, DeclaredPrior):
        used = prior.extended.lines()
    else:
        used = (f"measured on the prior samples in {prior.chain.source}",)
    return tuple(shortened(chain, line) for line in question.models.lines(chain.prior, used))


def _information(chain: Chain, values: Array, ratio: Array, prior_cdf: Cdf) -> float:
    """The Kullback-Leibler divergence of one quantity's posterior from its prior, in nats."""
    weights = chain.weights * ratio
    knots = np.unique(quantile(values, _SHARES[1:-1], weights))
    posterior = np.bincount(np.searchsorted(knots, values), weights, len(knots) + 1)
    prior = np.diff(prior_cdf(knots), prepend=0, append=1)
    kept = (posterior > 0) & (prior > 0)
    divergence = posterior[kept] @ np.log(posterior[kept] / prior[kept])
    return max(float(divergence - len(knots) / (2 * chain.bootstrap.n_eff(values))), 0.0)


def all_notes(chain: Chain, more: Iterable[str]) -> tuple[str, ...]:
    """The chain's own notes and these, each once. A doubt stays a doubt."""
    return tuple(dict.fromkeys([*chain.notes, *(type(n)(shortened(chain, n)) for n in more)]))


def provenance(call: str, chain: Chain, options: Mapping[str, Any]) -> dict[str, Any]:
    """`call(source, **options, **load)` repeats the result, if the sources were files."""
    given = {
        k: v for k, v in options.items() if v is not None and k not in LoadOptions.__annotations__
    }
    versions = {
        "sddr_chains": __version__,
        "numpy": np.__version__,
        "python": sys.version.split()[0],
    }
    plain = {key: _plain(key, value) for key, value in given.items()}
    return {"call": call, **chain.provenance(), "options": plain, "versions": versions}


def _plain(key: str, value: Any) -> Any:
    if key.endswith("_priors") or (key == "add_data" and isinstance(value, Mapping)):
        return {
            n: "<function>" if callable(x) else str(as_distribution(x)) for n, x in value.items()
        }
    if isinstance(value, Chain | os.PathLike):
        return value.source if isinstance(value, Chain) else os.fspath(value)
    is_plain = key in ("point", "within", "new_cuts", "widths", "values") or isinstance(
        value, str | int | float | np.number
    )
    return value if is_plain else f"<{type(value).__name__}>"
