"""The prior's side of the ratio: worked out where it can be, else measured on prior samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..chains import Chain
from ..chains.target import Axis, Reweighting, Target
from ..common.arrays import Array, Columns, kish_size, quantile
from ..common.errors import Refusal
from ..density.counting import ln_ratio, ln_share
from ..estimators.fit import fit_of
from ..priors import Factor, Prior
from ..priors.integrals import draws, ln_integral
from ..priors.roots import Constraint, interval
from ..uncertainty import Estimate
from .models import Models, require_known
from .quantities import Quantity, brief
from .reweighting_checks import widened_names

_PLAIN_SHARE = 0.01  # Beside a smaller stretch, one too narrow to be seen could matter.

Cdf = Callable[[Array], Array]


@dataclass(frozen=True)
class DeclaredPrior:
    """Integrals of the declared priors, over the parameters that the test involves."""

    quantities: tuple[Quantity, ...]
    base: Prior
    extended: Prior
    solved: str | None

    @cached_property
    def _ln_norm(self) -> Estimate:
        norm = ln_integral(self.extended)
        if not math.isfinite(norm.value):
            raise Refusal(f"The prior {'; '.join(self.extended.lines())} allows no values at all.")
        return norm

    def ln_divisor(self, target: Target, point: Array, *, rough: bool = False) -> Estimate:
        """What the posterior's side is divided by: ∫ δ(φ − φ*) f0 / ∫ f1."""
        return self._slice(self.base, point, rough) - self._ln_norm

    def ln_density(self, target: Target, point: Array) -> float:
        """The extended model's marginal prior density."""
        return (self._slice(self.extended, point, False) - self._ln_norm).value

    def ln_mass(self, condition: Quantity, *, base: bool) -> Estimate:
        """One model's prior integral over a region, over that of the whole extended model."""
        assert condition.formula is not None
        prior = self.base if base else self.extended
        name, *others = condition.formula.names
        if not others and name not in Prior({}, prior.factors).names:
            shape = prior.marginals[name]
            share = float(np.ptp(shape.cdf(interval(condition.formula, shape) or (0, 0))))
            if share > _PLAIN_SHARE:
                return ln_integral(prior) + Estimate(math.log(share)) - self._ln_norm
        within = prior.times(Factor.cut("", condition.formula.text))
        return ln_integral(within) - self._ln_norm

    def cdf(self, quantity: Quantity, *, base: bool = False) -> Cdf:
        assert quantity.formula is not None
        _, prior = (self.base if base else self.extended).block(quantity.parameters)
        if quantity.is_parameter and not prior.factors:
            return prior.marginals[quantity.name].cdf
        columns, weights = draws(prior)
        return _interpolated_cdf(quantity.formula.evaluate(columns), weights)

    def limits(self, quantity: Quantity, run: Prior) -> tuple[float, float]:
        """The range of an induced quantity under both the run's prior and the base model's."""
        assert quantity.formula is not None
        names, prior = run.block(quantity.parameters)
        shapes = {name: prior.marginals[name] for name in names}
        for name in shapes.keys() & self.base.marginals.keys():
            other = self.base.marginals[name]
            shapes[name] = shapes[name].truncated(other.low, other.high)
        prior = Prior(shapes, tuple(f for f in prior.factors if f.condition))
        values = quantity.formula.evaluate(draws(prior)[0])
        if len(names) <= 12:
            corners = np.array(list(product(*((s.low, s.high) for s in shapes.values())))).T
            at = dict(zip(names, corners, strict=True))
            allowed = np.broadcast_to(
                np.isfinite(Prior({}, prior.factors).log(at)), corners.shape[1]
            )
            values = np.append(values, quantity.formula.evaluate(at)[allowed])
        return float(np.nanmin(values)), float(np.nanmax(values))

    def base_draws(self, point: Array) -> tuple[Columns, Array]:
        """Points that fill the base model's prior; empty where the slice cannot be solved for."""
        fixed, constraints = self._split(point, self.base)
        return draws(self.base, fixed, *constraints) if len(constraints) < 2 else ({}, np.zeros(0))

    def _split(self, point: Array, prior: Prior) -> tuple[dict[str, float], list[Constraint]]:
        pairs = list(zip(self.quantities, map(float, point), strict=True))
        fixed = {q.name: value for q, value in pairs if q.is_parameter}
        if self.solved and self.solved not in prior.marginals:
            return fixed, []
        return fixed, [
            Constraint(q.formula, x) for q, x in pairs if q.formula and not q.is_parameter
        ]

    def _slice(self, prior: Prior, point: Array, rough: bool) -> Estimate:
        fixed, constraints = self._split(point, prior)
        if len(constraints) < 2:
            return ln_integral(prior, fixed, *constraints, rough=rough)
        columns, weights = draws(prior)
        points = np.column_stack(list(columns.values()))
        chain = Chain.from_arrays(points, list(columns), weights=weights, kind="independent")
        axes = [
            Axis(q.name, q.formula, None, *self.limits(q, prior))
            for q in self.quantities
            if q.formula
        ]
        return _measured(chain, Target(tuple(axes)), point, Reweighting()) + ln_integral(prior)


@dataclass(frozen=True)
class SampledPrior:
    """The same figures from a prior-only run, which is asked what the posterior is asked."""

    chain: Chain
    models: Models

    def ln_divisor(self, target: Target, point: Array, *, rough: bool = False) -> Estimate:
        target = replace(target, numerator=target.numerator.of_priors)
        return _measured(self.chain, target, point, self.models.denominator)

    def ln_density(self, target: Target, point: Array) -> float:
        return self.ln_divisor(replace(target, numerator=self.models.denominator), point).value

    def ln_mass(self, condition: Quantity, *, base: bool) -> Estimate:
        reweighting = self.models.numerator if base else self.models.denominator
        inside = ln_share(self.chain, reweighting, condition.values(self.chain))
        if inside.bound:
            return Estimate(-math.inf)
        return ln_ratio(self.chain, inside, ln_share(self.chain, self.models.denominator))

    def limits(self, quantity: Quantity, run: Prior) -> tuple[float, float]:
        values = quantity.values(self.chain)[self.models.numerator.at_rows(self.chain)[0] > 0]
        return float(values.min()), float(values.max())

    def cdf(self, quantity: Quantity, *, base: bool = False) -> Cdf:
        ratio, _ = (self.models.numerator if base else self.models.denominator).at_rows(self.chain)
        return _interpolated_cdf(quantity.values(self.chain), self.chain.weights * ratio)


PriorSide = DeclaredPrior | SampledPrior


def prior_side(chain: Chain, quantities: Sequence[Quantity], models: Models) -> PriorSide:
    if samples := models.prior_samples:
        above, below = models.numerator.of_priors, models.denominator.of_priors
        models = replace(models, numerator=above, denominator=below)
        _check_prior_run(samples, chain, quantities, models)
        return SampledPrior(samples, models)
    for quantity in quantities:
        if quantity.formula is None:
            raise Refusal(
                f"{quantity.name} is derived, and the files do not say how, so its prior is "
                "unknown. Give a prior-only run with --prior-samples RUN (Python: prior_samples=), "
                "or test its formula in the sampled parameters, such as 'om + ol=1', or state the "
                f"induced prior with --prior '{brief(chain, quantity.name)}=...' (Python: priors=)."
            )
    base, extended = models.base, models.extended
    names = [name for quantity in quantities for name in quantity.parameters]
    names += Reweighting.between(base, extended).names
    scope, _ = base.times(*extended.factors).block(names)
    base, extended = base.block(scope)[1], extended.block(scope)[1]
    require_known(chain, extended, scope)
    return DeclaredPrior(tuple(quantities), base, extended, models.solved)


def _measured(prior: Chain, target: Target, point: Array, denominator: Reweighting) -> Estimate:
    """ln of a density among samples of a prior; −inf if too few of them lie at the point."""
    found = fit_of(prior).density(target, point, denominator, "smooth")
    return Estimate(-math.inf) if found.bound else found.bare()


def _check_prior_run(
    prior: Chain, chain: Chain, quantities: Sequence[Quantity], models: Models
) -> None:
    first = prior.names[0]
    if first in chain.names and len(prior) == len(chain) and (prior[first] == chain[first]).all():
        raise Refusal("The prior samples are the posterior's own. Give a run with no likelihood.")
    needed = [name for quantity in quantities for name in quantity.in_columns.names]
    try:
        prior.columns([*needed, *models.numerator.names, *models.denominator.names])
    except Refusal as refusal:
        raise Refusal(f"In the prior samples: {refusal}") from None
    for name, shape in prior.prior.marginals.items():
        if not shape.resembles(ours := chain.prior.marginals.get(name, shape)):
            raise Refusal(
                f"The prior samples have {name} ~ {shape}, but the run has {ours}. Give samples "
                "of the run's own prior."
            )
    wider = widened_names(chain.prior, models.base) + widened_names(chain.prior, models.extended)
    if wider:
        raise Refusal(
            f"The prior samples cannot describe a prior on {wider[0]} that is wider than the "
            "run's. Keep within the run's, or leave out --prior-samples (Python: prior_samples=)."
        )


def _interpolated_cdf(values: Array, weights: Array) -> Cdf:
    """Linear between quantiles that each hold some tens of effective points."""
    defined = np.isfinite(values) & (weights > 0)
    count = int(np.clip(kish_size(weights) / 100, 10, 200))
    shares = np.linspace(0, 1, count + 1)
    knots = quantile(values[defined], shares, weights[defined])
    return lambda x: np.interp(x, knots, shares)
