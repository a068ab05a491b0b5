"""The priors of the two models, each as a reweighting of the run's.

With f for an unnormalised prior, p for the run's posterior and φ* for the test point,

    B01 = ∫ δ(φ − φ*) p f0/f_run  /  ∫ p f1/f_run  ×  ∫ f1  /  ∫ δ(φ − φ*) f0.

The plain ratio has f0 = f1 = f_run. Every other variant changes f0, f1 or both.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.prior_check import aligned, named_priors
from ..chains.prior_column import at_odds
from ..errors import Refusal
from ..estimators import Reweighting
from ..priors import Distribution, Expression, Factor, Prior, uniform
from ..priors.distributions import LogUniform, Uniform
from ..priors.syntax import quote
from ..types import Array, Columns
from .base_run import BaseRun
from .quantities import Quantity, brief

LEVELLING = "(levelling)"  # the name of a factor that is no part of either model


@dataclass(frozen=True)
class Models:
    """The base and extended models' priors. The base one counts only on the tested slice."""

    base: Prior
    extended: Prior
    numerator: Reweighting | None
    denominator: Reweighting | None
    stated: tuple[str, ...] = ()  # parameters whose base priors were given
    solved: str | None = None  # the parameter that the base model computes from those

    def with_factors(self, factors: Sequence[Factor]) -> "Models":
        """Both priors times factors that are constant over the samples, so reweight nothing."""
        base, extended = (
            replace(prior, factors=(*prior.factors, *factors))
            for prior in (self.base, self.extended)
        )
        return replace(self, base=base, extended=extended)


def make_models(
    chain: Chain,
    quantities: Sequence[Quantity],
    new_priors: Mapping[str, Any] | None = None,
    base_priors: Mapping[str, Any] | None = None,
    base_run: BaseRun | None = None,
) -> Models:
    run = chain.prior
    pinned = [quantity.name for quantity in quantities if quantity.is_parameter]
    new = _replacements(chain, new_priors, "new_priors")
    stated = _replacements(chain, base_priors, "base_priors")
    if clash := [name for name in stated if name in pinned]:
        raise Refusal(
            f"The base model fixes {clash[0]}, so it has no prior there. To change the extended "
            "model's, use --new-prior (Python: new_priors=)."
        )
    involved = {*new, *stated, *(name for quantity in quantities for name in quantity.parameters)}
    if involved - set(chain.sampled) and involved & set(chain.sampled):
        raise Refusal(
            f"The prior stated for the derived {min(involved - set(chain.sampled))} does not say "
            f"how it varies with {min(involved & set(chain.sampled))}. Leave it out, and give a "
            "prior-only run with --prior-samples (Python: prior_samples=)."
        )
    extended = _with(run, new)
    # A tested parameter's own prior is constant on the slice, so the base model keeps the run's.
    base = _with(run, {name: shape for name, shape in new.items() if name not in pinned})
    if base_run:
        base, stated = base_run.applied_to(base, pinned), base_run.marginals | stated
    solved = _solved(quantities, stated, pinned)
    base = _with(base, stated, determined=[*pinned, *([solved] if solved else [])], own=base_run)
    slope: tuple[Factor, ...] = ()
    if solved:
        base, slope = _without(base, solved), (_slope(chain, quantities, solved),)
    base = _levelled(chain, base, pinned)
    numerator = _reweighting(replace(base, factors=base.factors + slope), run)
    return Models(base, extended, numerator, _reweighting(extended, run), tuple(stated), solved)


def require_known(chain: Chain, prior: Prior, names: Iterable[str]) -> None:
    """Refuse unless each of these has a prior and every factor of `prior` can be evaluated."""
    if opaque := [factor for factor in prior.factors if not factor.log_density]:
        raise _opaque(chain, opaque[0], [n for n in names if n in (opaque[0].names or ())])
    if unknown := [name for name in names if name not in prior.marginals]:
        raise _unknown(chain, unknown)


@dataclass(frozen=True)
class _Product:
    """Part of a prior, hashable so that a fit under the same reweighting is found again."""

    marginals: tuple[tuple[str, Distribution], ...]
    factors: tuple[Factor, ...]

    @classmethod
    def only_in(cls, prior: Prior, other: Prior) -> "_Product":
        marginals = [(n, s) for n, s in prior.marginals.items() if other.marginals.get(n) != s]
        return cls(tuple(marginals), tuple(f for f in prior.factors if f not in other.factors))

    @property
    def names(self) -> list[str]:
        return [*dict(self.marginals), *(name for f in self.factors for name in f.names or ())]

    def log(self, columns: Columns) -> Array:
        return Prior(dict(self.marginals), self.factors).log(columns)


@dataclass(frozen=True)
class _LogRatio:
    above: _Product
    below: _Product

    def __call__(self, columns: Columns) -> Array:
        below = self.below.log(columns)
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(below), self.above.log(columns) - below, -np.inf)


def ln_constant(reweighting: Reweighting | None) -> float | None:
    """ln of a reweighting that only widens flat priors, and so is the same all over the run's."""
    ratio = reweighting.log if reweighting else None
    if not isinstance(ratio, _LogRatio) or ratio.above.factors or ratio.below.factors:
        return None
    new, old = dict(ratio.above.marginals), dict(ratio.below.marginals)
    for name, was in old.items():
        flat = name in new and isinstance(was, Uniform | LogUniform)
        if not flat or new[name].truncated(was.low, was.high) != was:
            return None
    return float(ratio({name: was.ppf(0.5) for name, was in old.items()}))


def _reweighting(prior: Prior, run: Prior) -> Reweighting | None:
    ratio = _LogRatio(_Product.only_in(prior, run), _Product.only_in(run, prior))
    names = tuple(dict.fromkeys(ratio.above.names + ratio.below.names))
    return Reweighting(names, ratio) if names else None


def _replacements(
    chain: Chain, priors: Mapping[str, Any] | None, option: str
) -> dict[str, Distribution]:
    found = named_priors(chain.rows, priors, option)
    if derived := [name for name in found if name not in {*chain.sampled, *chain.prior.marginals}]:
        raise Refusal(
            f"{derived[0]} is derived, so its prior follows from those of the sampled parameters. "
            "Change theirs instead."
        )
    require_known(chain, Prior(chain.prior.marginals), found)
    return {name: aligned(shape, chain.prior.marginals[name]) for name, shape in found.items()}


def _with(
    prior: Prior,
    marginals: Mapping[str, Distribution],
    determined: Sequence[str] = (),
    own: BaseRun | None = None,
) -> Prior:
    """The prior with these distributions as the whole prior on their parameters.

    A factor goes with the distributions if it shapes one of them alone, or ties them to what
    the test determines. Those of the base model's `own` run stay, as do opaque ones.
    """

    def replaced(factor: Factor) -> bool:
        names = set(factor.names or ())
        shared = names - set(determined)
        covered = bool(shared) and shared <= set(marginals) and (len(names) == 1 or shared != names)
        return covered and bool(factor.log_density) and not (own and factor in own.factors)

    factors = tuple(factor for factor in prior.factors if not replaced(factor))
    return Prior({**prior.marginals, **marginals}, factors)


def _solved(
    quantities: Sequence[Quantity], stated: Mapping[str, Any], pinned: Sequence[str]
) -> str | None:
    """For one tested expression, its last parameter if all its others have base priors."""
    induced = [quantity for quantity in quantities if not quantity.is_parameter]
    if len(induced) != 1 or stated.keys().isdisjoint(induced[0].parameters):
        return None
    left = [name for name in induced[0].parameters if name not in {*stated, *pinned}]
    return left[0] if len(left) == 1 else None


def _without(base: Prior, solved: str) -> Prior:
    if tied := [f for f in base.factors if solved in (f.names or ())]:
        raise Refusal(
            f"The base model computes {solved} from the test, but the prior {tied[0].name!r} "
            "involves it. Give --base-prior (Python: base_priors=) for that prior's other "
            "parameters too, or for none."
        )
    return Prior({n: shape for n, shape in base.marginals.items() if n != solved}, base.factors)


def _slope(chain: Chain, quantities: Sequence[Quantity], solved: str) -> Factor:
    """|∂φ/∂x| for the solved parameter x, which turns δ(φ − φ*) into δ(x − x*)."""
    require_known(chain, Prior(chain.prior.marginals), [solved])
    (formula,) = [q.formula for q in quantities if q.formula and not q.is_parameter]
    step = 1e-5 * float(np.std(chain[solved]))
    ahead, behind = (
        formula.renamed({solved: Expression.parse(f"{quote(solved)} + {shift!r}")})
        for shift in (step, -step)
    )
    slope = Expression.parse(f"(({ahead}) - ({behind})) / {2 * step!r}")
    values = slope.evaluate(chain.columns(slope.names))
    if np.nanmin(values) < 0 < np.nanmax(values):
        raise Refusal(
            f"{formula} does not fix {solved} uniquely, so priors on its other parameters do not "
            "define a base model. Leave out their --base-prior (Python: base_priors=)."
        )
    return Factor("slope", slope.names, Expression.parse(f"log(abs({slope}))"))


def _levelled(chain: Chain, base: Prior, pinned: Sequence[str]) -> Prior:
    """The base prior times a function of the tested parameters alone, chosen to even the weights.

    Such a factor cancels from the answer. Without it, removing a prior that ties φ to other
    parameters would throw the weight to extreme φ, where it is of no use.
    """
    removed = [f for f in chain.prior.factors if f not in base.factors and not f.condition]
    tied = [name for name in pinned if any(name in (f.names or ()) for f in removed)]
    reweighting = _reweighting(base, chain.prior)
    if not tied or reweighting is None:
        return base
    columns = chain.columns(reweighting.names)
    scaled = [f"(({quote(n)} - {columns[n].mean():.6e}) / {columns[n].std():.6e})" for n in tied]
    terms = ["1", *scaled, *(f"{a} * {b}" for a, b in combinations_with_replacement(scaled, 2))]
    log = reweighting.log(columns)
    root = np.sqrt(chain.weights) * np.isfinite(log)
    design = np.array([Expression.parse(term).evaluate(columns) * root for term in terms]).T
    fitted = np.linalg.lstsq(design, np.where(root > 0, log, 0) * root)[0]
    trend = " + ".join(f"{-c:.6e} * {term}" for c, term in zip(fitted[1:], terms[1:], strict=True))
    return replace(base, factors=(*base.factors, Factor.parse(LEVELLING, trend)))


def _unknown(chain: Chain, names: Sequence[str]) -> Refusal:
    specs = {brief(chain, name): _likely(chain, name) for name in names}
    options = " ".join(f"--prior '{name}={spec}'" for name, spec in specs.items())
    doubts = "".join(f" {note}" for note in chain.notes if "own prior column" in note)
    return Refusal(
        f"The prior on {', '.join(names)} is unknown or improper, and the Bayes factor depends on "
        f"it. Limits alone do not give its shape.{doubts} State what the run used, such as "
        f"{options} (Python: priors={specs}). Shapes are uniform(LOW,HIGH), normal(MEAN,SD), "
        "loguniform(LOW,HIGH) and those of scipy.stats."
    )


def _likely(chain: Chain, name: str) -> str:
    """A prior to show in an example: flat between the run's limits, unless the chain says not."""
    if name not in chain.names or not np.isfinite([(p := chain.parameter(name)).low, p.high]).all():
        return "uniform(LOW,HIGH)"
    flat = replace(chain.prior, marginals={**chain.prior.marginals, name: uniform(p.low, p.high)})
    return (
        "normal(MEAN,SD)"
        if at_odds(chain.rows, flat) == [name]
        else f"uniform({p.low:.7g},{p.high:.7g})"
    )


def _opaque(chain: Chain, factor: Factor, names: Sequence[str]) -> Refusal:
    name = brief(chain, names[0])
    shape = chain.prior.marginals.get(names[0], "uniform(LOW,HIGH)")
    return Refusal(
        f"The run's prior {factor.name!r} cannot be evaluated without running code, and may "
        f"involve {names[0]}. If it is a hard cut, state it: --cut 'CONDITION' (Python: cuts=). "
        f"If it leaves {name} alone or shapes only {name}, state the whole prior on that: "
        f"--prior '{name}={shape}' (Python: priors=). Otherwise give a prior-only run: "
        "--prior-samples RUN (Python: prior_samples=)."
    )
