"""What the base model's own run says: its priors, and whether it is that model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..chains import Chain, load
from ..common.arrays import Array
from ..common.errors import Doubt, Refusal
from ..priors import Distribution, Factor, Prior
from .quantities import Quantity, brief
from .two_runs import ONLY_PRIORS


@dataclass(frozen=True)
class BaseRun:
    """The base model's priors on the parameters that both runs sample."""

    chain: Chain  # It has the extended run's priors where its own are unknown.
    marginals: dict[str, Distribution]
    factors: tuple[Factor, ...]
    notes: tuple[str, ...]

    def applied_to(self, prior: Prior, pinned: Sequence[str]) -> Prior:
        """The prior with this run's joint factors in place of those that it could have had."""
        described = {*self.marginals, *pinned}
        kept = [
            factor
            for factor in prior.factors
            if not (set(factor.names or ()) <= described and factor.log_density)
            or set(factor.names or ()) <= set(pinned)
        ]
        return Prior(prior.marginals, tuple(dict.fromkeys([*kept, *self.factors])))


def read_base_run(
    source: Any, chain: Chain, quantities: Sequence[Quantity], point: Array
) -> BaseRun:
    """Load the base model's run, and refuse one that is not the base model of this test."""
    base = load(source)
    if (column := chain.stated.get("log_likelihood")) and not isinstance(source, Chain):
        with suppress(Refusal):  # A run of another format names its own column.
            base = load(source, log_likelihood=column)
    _require_nested(base, chain, quantities, point)
    declared, base = base.prior.marginals, _completed(base, chain)
    shared = [name for name in chain.sampled if name in base.sampled]
    marginals = {}
    for name in shared:
        ours, theirs = chain.prior.marginals.get(name), base.prior.marginals.get(name)
        if theirs and not ours:
            raise Refusal(
                f"The base run gives {name} the prior {theirs}, but this run's is unknown. State "
                f"it with --prior '{brief(chain, name)}=...' (Python: priors=)."
            )
        if ours and theirs:
            marginals[name] = ours if ours.resembles(theirs) else theirs
    twins = {(str(f), f.names): f for f in chain.prior.factors}
    factors = [twins.get((str(f), f.names), f) for f in base.prior.factors]
    for factor in factors:
        names = set(factor.names or ())
        usable = factor.log_density and names <= set(shared)
        if not usable and factor not in chain.prior.factors and not names.isdisjoint(shared):
            if not factor.log_density and any(f.name == factor.name for f in chain.prior.factors):
                continue
            raise Refusal(
                f"The base run's prior {factor.name!r} cannot be applied to this chain. Leave out "
                "--base and state the base model's priors with --base-prior (Python: base_priors=)."
            )
    factors = [f for f in factors if f.log_density and set(f.names or ()) <= set(shared)]
    known = {name: shape for name, shape in marginals.items() if name in declared}
    return BaseRun(base, marginals, tuple(factors), (*_differences(base, chain, known, factors),))


def _completed(base: Chain, extended: Chain) -> Chain:
    free = [name for name in base.unknown_priors if not extended.prior.block([name])[1].factors]
    shapes = {name: shape for name, shape in extended.prior.marginals.items() if name in free}
    with suppress(Refusal):  # Its rows may show that it had other priors.
        return load(base, priors=shapes or None)
    return base


def _require_nested(
    base: Chain, chain: Chain, quantities: Sequence[Quantity], point: Array
) -> None:
    wrong = f"{base.source} is not the base model of this test"
    for quantity, value in zip(quantities, point, strict=True):
        if quantity.is_parameter and quantity.name in base.sampled:
            raise Refusal(f"{wrong}: it samples {quantity.name}. Give the run that fixes it.")
        fixed = base.fixed.get(quantity.name, value)
        if math.isfinite(value) and not math.isclose(fixed, value, rel_tol=1e-5, abs_tol=1e-300):
            raise Refusal(f"{wrong}: it fixes {quantity.name} at {fixed:g}. Test that value.")
    tested = {name for quantity in quantities for name in quantity.parameters}
    also = [name for name in chain.sampled if name in base.fixed and name not in tested]
    if also and all(q.formula for q in quantities) and all(map(math.isfinite, point)):
        # Testing them too would be wrong if the base run's likelihood marginalises over them.
        raise Refusal(
            f"{wrong}: it also fixes {', '.join(brief(chain, name) for name in also)}, so it is a "
            "smaller model or has another likelihood. `sddr compare` on the two runs (Python: "
            f"compare) finds out which. {ONLY_PRIORS}"
        )


def _differences(
    base: Chain, chain: Chain, marginals: dict[str, Distribution], factors: Sequence[Factor]
) -> Iterator[str]:
    differing = [name for name in marginals if marginals[name] != chain.prior.marginals[name]]
    for name in differing:
        yield (
            f"The prior on {name} is {marginals[name]} in the base run and "
            f"{chain.prior.marginals[name]} in this one; the ratio is corrected for that."
        )
    for factor in factors:
        if factor not in chain.prior.factors:
            yield f"Only the base run has the prior {factor}; the ratio is corrected for that."
    if marginals and not differing:
        yield "The base run has the same 1-D priors on the shared parameters."
    if unknown := [n for n in chain.sampled if n in base.sampled and n not in marginals]:
        yield f"The base run's priors on {', '.join(unknown)} are unknown; they are taken to match."
    if extra := [name for name in base.sampled if name not in chain.sampled]:
        yield (
            f"Only the base run samples {', '.join(extra)}. That changes its evidence only if "
            "its data constrain them, and is not corrected for."
        )
    for name in fixed_apart(base, chain):
        there, here = base.fixed[name], chain.fixed[name]
        yield Doubt(f"{name} is fixed at {there:g} in the base run but at {here:g} here.")


def fixed_apart(first: Chain, second: Chain) -> list[str]:
    """The parameters that both runs fix, but at different values."""
    pairs = ((name, x, second.fixed.get(name, x)) for name, x in first.fixed.items())
    return [name for name, x, y in pairs if not math.isclose(x, y, rel_tol=1e-5)]
