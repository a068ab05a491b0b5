"""The prior's side of the ratio: worked out where it can be, else measured on prior samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.prior_check import same_shape
from ..errors import Refusal
from ..estimators import Axis, Question, fit
from ..estimators.sample import factor
from ..loaders import read_run
from ..priors import Factor, Prior
from ..types import Array, Columns
from ..weighted import quantile
from .integrals import Measured, draws, ln_integral
from .masses import measure_mass
from .models import Models, require_known
from .quantities import Quantity, brief
from .surface import Surface
from .validity import reaching_beyond

Cdf = Callable[[Array], Array]


@dataclass(frozen=True)
class Declared:
    """Integrals of the declared priors, over the parameters that the test involves."""

    quantities: tuple[Quantity, ...]
    base: Prior
    extended: Prior
    solved: str | None

    @cached_property
    def _ln_norm(self) -> Measured:
        norm = ln_integral(self.extended)
        if not math.isfinite(norm.value):
            raise Refusal(f"The prior {'; '.join(self.extended.lines())} allows no values at all.")
        return norm

    def ln_divisor(self, question: Question, point: Array, *, rough: bool = False) -> Measured:
        """What the posterior's side is divided by: ∫ δ(φ − φ*) f0 / ∫ f1."""
        return self._slice(self.base, point, rough).less(self._ln_norm)

    def ln_density(self, question: Question, point: Array) -> float:
        """The extended model's marginal prior density."""
        return self._slice(self.extended, point, False).less(self._ln_norm).value

    def ln_mass(self, condition: Quantity, *, base: bool) -> Measured:
        """One model's prior integral over a region, over that of the whole extended model."""
        assert condition.formula is not None
        prior = self.base if base else self.extended
        within = replace(prior, factors=(*prior.factors, Factor.cut("", condition.formula.text)))
        return ln_integral(within).less(self._ln_norm)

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
        fixed, surfaces = self._split(point, self.base)
        return draws(self.base, fixed, *surfaces) if len(surfaces) < 2 else ({}, np.zeros(0))

    def _split(self, point: Array, prior: Prior) -> tuple[dict[str, float], list[Surface]]:
        pairs = list(zip(self.quantities, map(float, point), strict=True))
        fixed = {q.name: value for q, value in pairs if q.is_parameter}
        if self.solved and self.solved not in prior.marginals:
            return fixed, []
        return fixed, [Surface(q.formula, x) for q, x in pairs if q.formula and not q.is_parameter]

    def _slice(self, prior: Prior, point: Array, rough: bool) -> Measured:
        fixed, surfaces = self._split(point, prior)
        if len(surfaces) < 2:
            return ln_integral(prior, fixed, *surfaces, rough=rough)
        columns, weights = draws(prior)
        chain = Chain.from_arrays(
            np.column_stack(list(columns.values())),
            list(columns),
            weights=weights,
            kind="independent",
        )
        axes = [Axis(q.name, *self.limits(q, prior), expression=q.formula) for q in self.quantities]
        density = fit(chain, Question(tuple(axes)), method="smooth").at(point)
        if density.bound:
            return Measured(-math.inf)
        whole = ln_integral(prior)
        return Measured(density.value + whole.value, math.hypot(density.error, whole.error))


@dataclass(frozen=True)
class Sampled:
    """The same figures from a prior-only run, which is asked what the posterior is asked."""

    chain: Chain
    models: Models

    def ln_divisor(self, question: Question, point: Array, *, rough: bool = False) -> Measured:
        estimate = fit(self.chain, question, method="smooth").at(point, self.models.denominator)
        return Measured(-math.inf) if estimate.bound else Measured(estimate.value, estimate.error)

    def ln_density(self, question: Question, point: Array) -> float:
        return self.ln_divisor(replace(question, numerator=self.models.denominator), point).value

    def ln_mass(self, condition: Quantity, *, base: bool) -> Measured:
        above, ln_above = factor(
            self.chain, self.models.numerator if base else self.models.denominator
        )
        below, ln_below = factor(self.chain, self.models.denominator)
        mass = measure_mass(self.chain, above * condition.values(self.chain))
        if not mass.measured:
            return Measured(-math.inf)
        error = self.chain.bootstrap.error(mass.influence - below)
        return Measured(mass.ln_value + ln_above - ln_below, error)

    def limits(self, quantity: Quantity, run: Prior) -> tuple[float, float]:
        values = quantity.values(self.chain)[factor(self.chain, self.models.numerator)[0] > 0]
        return float(values.min()), float(values.max())

    def cdf(self, quantity: Quantity, *, base: bool = False) -> Cdf:
        ratio, _ = factor(self.chain, self.models.numerator if base else self.models.denominator)
        return _interpolated_cdf(quantity.values(self.chain), self.chain.weights * ratio)


PriorSide = Declared | Sampled


def prior_side(
    chain: Chain, quantities: Sequence[Quantity], models: Models, prior_samples: Any
) -> PriorSide:
    if prior_samples is not None:
        return Sampled(_prior_run(chain, quantities, models, prior_samples), models)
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
    names += [name for name, shape in base.marginals.items() if extended.marginals[name] != shape]
    factors = (*base.factors, *extended.factors)
    names += [name for f in factors if factors.count(f) == 1 for name in f.names or ()]
    scope, _ = Prior({}, factors).block(names)
    base, extended = base.block(scope)[1], extended.block(scope)[1]
    require_known(chain, extended, scope)
    return Declared(tuple(quantities), base, extended, models.solved)


def _prior_run(chain: Chain, quantities: Sequence[Quantity], models: Models, source: Any) -> Chain:
    prior = source
    if not isinstance(source, Chain):
        names = None
        if isinstance(source, np.ndarray):  # the run's columns, or draws of the one that is tested
            names = chain.names if source.ndim > 1 else quantities[0].in_columns.names
        prior = Chain(read_run(source, names=names, prior_draws=True))
    first = prior.names[0]
    if first in chain.names and len(prior) == len(chain) and (prior[first] == chain[first]).all():
        raise Refusal("The prior samples are the posterior's own. Give a run with no likelihood.")
    needed = [name for quantity in quantities for name in quantity.in_columns.names]
    needed += [name for r in (models.numerator, models.denominator) if r for name in r.names]
    try:
        prior.columns(needed)
    except Refusal as refusal:
        raise Refusal(f"In the prior samples: {refusal}") from None
    for name, shape in prior.prior.marginals.items():
        if not same_shape(shape, ours := chain.prior.marginals.get(name, shape)):
            raise Refusal(
                f"The prior samples have {name} ~ {shape}, but the run has {ours}. Give samples "
                "of the run's own prior."
            )
    wider = reaching_beyond(chain.prior, models.base) + reaching_beyond(
        chain.prior, models.extended
    )
    if wider:
        raise Refusal(
            f"The prior samples cannot describe a prior on {wider[0]} that is wider than the "
            "run's. Keep within the run's, or leave out --prior-samples (Python: prior_samples=)."
        )
    return prior


def _interpolated_cdf(values: Array, weights: Array) -> Cdf:
    """Linear between quantiles that each hold some tens of effective points."""
    defined = np.isfinite(values) & (weights > 0)
    count = int(np.clip(weights.sum() ** 2 / (weights @ weights) / 100, 10, 200))
    levels = np.linspace(0, 1, count + 1)
    knots = quantile(values[defined], levels, weights[defined])
    return lambda x: np.interp(x, knots, levels)
