"""The priors of the two models, each as a reweighting of the run's.

With f for an unnormalised prior, p for the run's posterior and φ* for the test point,

    B01 = ∫ δ(φ − φ*) p f0/f_run  /  ∫ p f1/f_run  ×  ∫ f1  /  ∫ δ(φ − φ*) f0.

The plain ratio has f0 = f1 = f_run. Every other variant changes f0, f1 or both, or multiplies p
by the likelihood of added data.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ..chains import Chain, load
from ..chains.chain import cuts_listed
from ..chains.prior_check import named_priors
from ..chains.prior_column import at_odds
from ..chains.target import Reweighting
from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from ..common.options import TestOptions
from ..expressions import Expression
from ..loaders import read_run
from ..priors import Distribution, Factor, Prior, uniform
from ..priors.distributions import number
from .added_data import read_data
from .base_run import BaseRun, read_base_run
from .quantities import Quantity, brief, find


@dataclass(frozen=True)
class Models:
    """The base and extended models' priors. The base one counts only on the tested slice."""

    base: Prior
    extended: Prior
    numerator: Reweighting  # This is f0 / f_run, times any added likelihood.
    denominator: Reweighting  # This is f1 / f_run, times the same.
    stated: tuple[str, ...]  # These parameters' base priors were given.
    solved: str | None  # The base model computes this parameter from those and the test.
    base_run: BaseRun | None
    prior_samples: Chain | None
    options: TestOptions  # These make the same models again, without reading any file.

    @property
    def new_cuts(self) -> list[str]:
        """The cuts that only the extended model has, as they were written."""
        return list(self.options.get("new_cuts") or ())

    @property
    def extended_is_run(self) -> bool:
        """Whether the run's own evidence is the extended model's."""
        return not (self.denominator or self.options.get("within"))

    def lines(self, run: Prior, used: Sequence[str]) -> list[str]:
        """The extended model's prior as far as it matters, then where the base model's differs."""
        new = self.extended.without(run).lines()
        extended = [
            f"{line} (new)" if line in new else line for line in dict.fromkeys([*used, *new])
        ]
        lifted = [
            factor
            for factor in self.extended.without(self.base).factors
            if not set(factor.names or ()).isdisjoint(self.stated)
        ]
        differing = {*self.base.without(self.extended).marginals, *Prior({}, tuple(lifted)).names}
        own = {n: self.base.marginals[n] for n in self.stated if n in differing or self.solved}
        added = tuple(factor for factor in self.base.without(run).factors if factor.formula)
        base = [*Prior(own, added).lines(), *(f"without {factor}" for factor in lifted)]
        within = [f"{name} = {number(x)}" for name, x in (self.options.get("within") or {}).items()]
        return [
            *extended,
            *(f"conditioned on {value}" for value in within),
            *(f"base model: {line}" for line in base),
            *(f"added data: {factor.name}" for factor in self.denominator.data),
        ]


def make_models(
    chain: Chain, quantities: Sequence[Quantity], point: Array, options: TestOptions
) -> Models:
    """The two models that the options describe. Those in `within` are among the quantities."""
    run, options, base_run, samples = chain.prior, options.copy(), None, None
    if "new_cuts" in options:
        options["new_cuts"] = cuts_listed(options["new_cuts"])
    if "base" in options:
        base_run = read_base_run(options["base"], chain, quantities, point)
        options["base"] = base_run.chain
    if "prior_samples" in options:
        samples = options["prior_samples"] = _prior_run(options["prior_samples"], chain, quantities)
    pinned = [quantity.name for quantity in quantities if quantity.is_parameter]
    new = _replacements(chain, options.get("new_priors"), "new_priors")
    new = {name: shape for name, shape in new.items() if name not in (options.get("within") or ())}
    cuts = [_new_cut(chain, text, options) for text in options.get("new_cuts") or ()]
    stated = _replacements(chain, options.get("base_priors"), "base_priors")
    if clash := [name for name in stated if name in pinned]:
        raise Refusal(
            f"The base model fixes {clash[0]}, so it has no prior there. To change the extended "
            "model's, use --new-prior (Python: new_priors=)."
        )
    involved = {*new, *stated, *(name for quantity in quantities for name in quantity.parameters)}
    involved.update(() if samples else Prior({}, tuple(cuts)).names)
    if involved - set(chain.sampled) and involved & set(chain.sampled):
        raise Refusal(
            f"The prior stated for the derived {min(involved - set(chain.sampled))} does not say "
            f"how it varies with {min(involved & set(chain.sampled))}. Leave it out, and give a "
            "prior-only run with --prior-samples (Python: prior_samples=)."
        )
    extended = _with(run, new).times(*cuts)
    # A tested parameter's own prior is constant on the slice, so the base model keeps the run's.
    base = _with(run, {name: shape for name, shape in new.items() if name not in pinned})
    if base_run:
        base, stated = base_run.applied_to(base, pinned), base_run.marginals | stated
    solved = _solved(quantities, stated, pinned)
    base = _with(base, stated, determined=[*pinned, *([solved] if solved else [])], own=base_run)
    base = _balanced(chain, _without(base, solved) if solved else base, pinned)
    on_slice = base.times(_jacobian(chain, quantities, solved)) if solved else base
    data = read_data(chain, options.get("add_data"))
    numerator, denominator = (Reweighting.between(f, run, data) for f in (on_slice, extended))
    return Models(
        base, extended, numerator, denominator, tuple(stated), solved, base_run, samples, options
    )


def require_known(chain: Chain, prior: Prior, names: Iterable[str]) -> None:
    """Refuse unless each of these has a prior and every factor of `prior` can be evaluated."""
    if opaque := [factor for factor in prior.factors if not factor.log_density]:
        raise _opaque(chain, opaque[0], [n for n in names if n in (opaque[0].names or ())])
    if unknown := [name for name in names if name not in prior.marginals]:
        raise _unknown(chain, unknown)


def _prior_run(source: Any, chain: Chain, quantities: Sequence[Quantity]) -> Chain:
    if isinstance(source, Chain):
        return source
    names = None
    if isinstance(source, np.ndarray):  # It has the run's columns, or just the tested one.
        names = chain.names if source.ndim > 1 else quantities[0].in_columns.names
    return load(read_run(source, names=names, prior_draws=True))


def _replacements(
    chain: Chain, priors: Mapping[str, Any] | None, option: str
) -> dict[str, Distribution]:
    found = named_priors(chain, priors, option)
    if derived := [name for name in found if name not in {*chain.sampled, *chain.prior.marginals}]:
        raise Refusal(
            f"{derived[0]} is derived, so its prior follows from those of the sampled parameters. "
            "Change theirs instead."
        )
    require_known(chain, Prior(chain.prior.marginals), found)
    return {name: shape.aligned_with(chain.prior.marginals[name]) for name, shape in found.items()}


def _new_cut(chain: Chain, text: str, options: TestOptions) -> Factor:
    cut = find(chain, text)
    if not cut.in_columns.is_condition:
        raise Refusal(f"The new cut {text!r} is not a condition, such as 'w + wa < -1'.")
    if not cut.formula and "prior_samples" not in options:
        raise Refusal(
            f"The new cut {text!r} is on a derived column whose formula is not in the files, so "
            "the share of the prior that it keeps is unknown. Write it in the sampled parameters, "
            "or give a prior-only run with --prior-samples (Python: prior_samples=)."
        )
    condition = cut.formula or cut.in_columns
    if set(condition.names) <= set(options.get("within") or ()):
        raise Refusal(f"The new cut {text!r} is on values that --within fixes. Leave it out.")
    return Factor.cut("new cut", condition.text)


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


@dataclass(frozen=True)
class _Slope:
    """The derivative of a formula in one parameter. Called, it gives ln of that slope's size."""

    formula: Expression
    name: str
    step: float

    def signed(self, columns: Columns) -> Array:
        ahead, behind = (
            self.formula({**columns, self.name: columns[self.name] + step})
            for step in (self.step, -self.step)
        )
        return (ahead - behind) / (2 * self.step)

    def __call__(self, columns: Columns) -> Array:
        with np.errstate(all="ignore"):
            return np.log(np.abs(self.signed(columns)))


def _jacobian(chain: Chain, quantities: Sequence[Quantity], solved: str) -> Factor:
    """|∂φ/∂x| for the solved parameter x, which turns δ(φ − φ*) into δ(x − x*)."""
    require_known(chain, Prior(chain.prior.marginals), [solved])
    (formula,) = [q.formula for q in quantities if q.formula and not q.is_parameter]
    slope = _Slope(formula, solved, 1e-5 * float(np.std(chain[solved])))
    values = slope.signed(chain.columns(formula.names))
    if np.nanmin(values) < 0 < np.nanmax(values):
        raise Refusal(
            f"{formula} does not fix {solved} uniquely, so priors on its other parameters do not "
            "define a base model. Leave out their --base-prior (Python: base_priors=)."
        )
    return Factor("Jacobian", formula.names, slope)


@dataclass(frozen=True)
class _Quadratic:
    """A quadratic in some parameters, each taken from its mean in units of its width."""

    scales: tuple[tuple[str, float, float], ...]
    coefficients: tuple[float, ...] = ()

    def terms(self, columns: Columns) -> list[Array]:
        z = [(columns[name] - mean) / width for name, mean, width in self.scales]
        return [*z, *(a * b for a, b in combinations_with_replacement(z, 2))]

    def __call__(self, columns: Columns) -> Array:
        return np.tensordot(self.coefficients, np.broadcast_arrays(*self.terms(columns)), 1)


def _balanced(chain: Chain, base: Prior, pinned: Sequence[str]) -> Prior:
    """The base prior times a function of the tested parameters alone, chosen to even the weights.

    Such a factor cancels from the answer. Without it, removing a prior that ties φ to other
    parameters would throw the weight to extreme φ, where it is of no use.
    """
    reweighting = Reweighting.between(base, chain.prior)
    removed = Prior({}, tuple(f for f in reweighting.below.factors if not f.condition))
    if not (tied := tuple(name for name in pinned if name in removed.names)):
        return base
    columns = chain.columns(reweighting.names)
    trend = _Quadratic(tuple((name, columns[name].mean(), columns[name].std()) for name in tied))
    log = reweighting.log(columns)
    root = np.sqrt(chain.weights) * np.isfinite(log)
    design = np.column_stack([np.ones(len(chain)), *trend.terms(columns)]) * root[:, None]
    fitted = np.linalg.lstsq(design, np.where(root > 0, log, 0) * root)[0]
    return base.times(Factor("balance", tied, replace(trend, coefficients=tuple(-fitted[1:]))))


def _unknown(chain: Chain, names: Sequence[str]) -> Refusal:
    specs = {brief(chain, name): _likely(chain, name) for name in names}
    options = " ".join(f"--prior '{name}={spec}'" for name, spec in specs.items())
    causes = (chain.parameter(name).why_no_prior for name in names if name in chain)
    why = " ".join(dict.fromkeys(filter(None, causes))) or "Limits alone do not give its shape."
    if not set(names).isdisjoint(chain.settled.discredited):
        why = "The one in the files disagrees with the chain's own prior column."
    return Refusal(
        f"The prior on {', '.join(names)} is unknown or improper, and the Bayes factor depends on "
        f"it. {why} State what the run used, such as "
        f"{options} (Python: priors={specs}). Shapes are uniform(LOW,HIGH), normal(MEAN,SD), "
        "loguniform(LOW,HIGH) and those of scipy.stats."
    )


def _likely(chain: Chain, name: str) -> str:
    """A prior to show in an example: flat between the run's limits, unless the chain says not."""
    if name not in chain.names or not np.isfinite([(p := chain.parameter(name)).low, p.high]).all():
        return "uniform(LOW,HIGH)"
    flat = replace(chain.prior, marginals={**chain.prior.marginals, name: uniform(p.low, p.high)})
    is_flat = at_odds(chain, flat) != [name]
    return f"uniform({p.low:.7g},{p.high:.7g})" if is_flat else "normal(MEAN,SD)"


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
