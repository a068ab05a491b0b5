"""What goes into a result beside the number: the prior in words, and how to repeat the call."""

import math
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._version import __version__
from ..chains import Chain
from ..errors import doubts_among
from ..estimators.sample import factor
from ..frozen import freeze, jsonable
from ..priors import Prior, as_distribution
from ..result import Figure, Result
from ..types import Array
from ..weighted import quantile
from .base_run import BaseRun, agreement
from .induced import Cdf, Declared, PriorSide
from .models import LEVELLING, Models
from .quantities import Quantity, as_number, labels, shortened

UNMOVED = 0.05  # nats; as for a Gaussian prior whose mean moves by a third of its width
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 21)) ** 2  # quantiles that resolve the tails


def conclude(
    chain: Chain,
    quantities: Sequence[Quantity],
    models: Models,
    prior: PriorSide,
    figure: Figure,
    *,
    remarks: Iterable[str],
    prior_odds: float,
    base_run: BaseRun | None = None,
    alternatives: Iterable[Figure] = (),
    **fields: Any,
) -> Result:
    """The result of any kind of test, with the checks that all of them share."""
    ratio, _ = factor(chain, models.denominator)
    moved = {q.name: _information(chain, q.values(chain), ratio, prior.cdf(q)) for q in quantities}
    constrained = [name for name, nats in moved.items() if nats >= UNMOVED]
    size = math.inf if figure.bound else abs(figure.value)
    unconstrained = not constrained and size < 0.1 + 2 * figure.error
    evidence, last = _comparison(chain, models, base_run, figure)
    if unconstrained:
        last.append(f"The data do not constrain {', '.join(moved)}, so ln B is near zero anywhere.")
    elif constrained and size < 1:
        last.append(f"The data constrain {', '.join(constrained)}, but the test is inconclusive.")
    runs = chain, base_run and base_run.chain, None if isinstance(prior, Declared) else prior.chain
    all_notes = notes(chain, *remarks, *last)
    return Result(
        figure=figure,
        prior=tuple(_prior_lines(chain, models, prior)),
        labels=labels(chain, quantities),
        alternatives=(*alternatives, *evidence),
        information=moved,
        unconstrained=unconstrained,
        prior_odds=as_number(prior_odds, "prior_odds"),
        notes=all_notes,
        doubts=doubts_among(all_notes),
        inputs=tuple(path for run in runs if run for path in run.inputs),
        **fields,
    )


def _information(chain: Chain, values: Array, ratio: Array, prior_cdf: Cdf) -> float:
    """The Kullback-Leibler divergence of one quantity's posterior from its prior, in nats."""
    weights = chain.weights * ratio
    knots = np.unique(quantile(values, _LEVELS[1:-1], weights))
    posterior = np.bincount(np.searchsorted(knots, values), weights, len(knots) + 1)
    prior = np.diff(prior_cdf(knots), prepend=0, append=1)
    kept = (posterior > 0) & (prior > 0)
    divergence = posterior[kept] @ np.log(posterior[kept] / prior[kept])
    return max(float(divergence - len(knots) / (2 * chain.bootstrap.n_eff(values))), 0.0)


def _prior_lines(chain: Chain, models: Models, prior: PriorSide) -> list[str]:
    """The extended model's prior as far as it matters, then where the base model's differs."""
    run = chain.prior.lines()
    if isinstance(prior, Declared):
        used = list(prior.extended.lines())
    else:
        used = [f"measured on the prior samples in {prior.chain.run.source}"]
    extended = models.extended.lines()
    used += [line for line in extended if line not in run and line not in used]
    shared = {name: models.base.marginals[name] for name in models.stated}
    factors = tuple(f for f in models.base.factors if f.name != LEVELLING)
    lifted = [f for f in models.extended.factors if f not in factors and f in chain.prior.factors]
    lifted = [f for f in lifted if not set(f.names or ()).isdisjoint(shared)]
    tied = {name for factor in lifted for name in factor.names or ()}
    own = {
        name: shape
        for name, shape in shared.items()
        if shape != models.extended.marginals[name] or name in tied or models.solved
    }
    added = tuple(f for f in factors if f not in chain.prior.factors)
    lines = [
        *(line if line in run or line not in extended else f"{line} (new)" for line in used),
        *(f"base model: {line}" for line in Prior(own, added).lines()),
        *(f"base model: without {factor}" for factor in lifted),
    ]
    return [shortened(chain, line) for line in lines]


def _comparison(
    chain: Chain, models: Models, base_run: BaseRun | None, figure: Figure
) -> tuple[list[Figure], list[str]]:
    """The base run's evidence ratio, where it answers the same question, and notes on that run."""
    if base_run is None:
        return [], []
    evidence = base_run.evidence_ratio(chain)
    as_run = all(models.base.marginals[n] == base_run.marginals.get(n) for n in models.stated)
    if evidence is None:
        return [], list(base_run.notes)
    if models.denominator or not as_run:
        return [], [*base_run.notes, "The runs' own ln Z are for other priors, so check nothing."]
    figures = [evidence] if np.isfinite(evidence.error) else []
    return figures, [*base_run.notes, agreement(figure, evidence)]


def provenance(call: str, chain: Chain, **options: Any) -> dict[str, Any]:
    """`call(source, **options, **load)` repeats the result, if the sources were files."""
    return {
        "call": call,
        "source": chain.run.source,
        "format": chain.run.format,
        "files": list(chain.run.files),
        "load": chain.options,
        "options": {key: _plain(key, value) for key, value in options.items() if value is not None},
        "rows": len(chain),
        "burn_in": [segment.removed for segment in chain.segments],
        "versions": {
            "sddr_chains": __version__,
            "numpy": np.__version__,
            "python": sys.version.split()[0],
        },
    }


def notes(chain: Chain, *more: str) -> tuple[str, ...]:
    """The chain's own notes and these, each once."""
    return tuple(
        dict.fromkeys([*chain.notes, *(type(note)(shortened(chain, note)) for note in more)])
    )


def _plain(key: str, value: Any) -> Any:
    if key.endswith("_priors"):
        return {name: str(as_distribution(spec)) for name, spec in value.items()}
    if isinstance(value, Chain):
        return value.run.source
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key in ("point", "widths", "values") or isinstance(value, str | int | float | np.number):
        return jsonable(freeze(value))
    return f"<{type(value).__name__}>"
