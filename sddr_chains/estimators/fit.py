"""All that has been fitted to one chain."""

from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ..chains import Chain
from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..common.errors import Doubt, Refusal
from ..density import Positions
from ..uncertainty import Estimate
from ..uncertainty.estimate import ln_sum
from . import METHODS

if TYPE_CHECKING:
    from ..likelihood import Measurement, Surrogate

MOST_TESTED = 6
_REMEMBERED = 8  # So many fits to the positions are kept, each for another target.


class Fit:
    """The fits to a chain's positions and to its log-posterior, each made when first needed."""

    def __init__(self, chain: Chain, seed: int) -> None:
        self.chain, self.seed = chain, seed
        self.positions = lru_cache(_REMEMBERED)(partial(Positions, chain))

    @cached_property
    def surrogate(self) -> "Surrogate":
        from ..likelihood import Surrogate  # This imports SciPy, which takes a while.

        return Surrogate(self.chain, self.seed)

    @cached_property
    def modes(self) -> list["Fit"]:
        """A fit to each mode, if the chains sit in separate ones."""
        return [Fit(part, self.seed) for part in self.chain.split_by_mode()]

    @property
    def ln_mode_shares(self) -> list[Estimate]:
        """ln of each mode's share of the posterior, from its own evidence."""
        return [(m.ln_integral - Estimate(self.ln_integral.value)).bare() for m in self.modes]

    @cached_property
    def ln_integral(self) -> Estimate:
        """ln of the integral of the chain's exp(log-posterior)."""
        from ..likelihood import Untrusted
        from ..likelihood.evidence import ln_integral

        if self.modes:
            total = ln_sum([mode.ln_integral for mode in self.modes])
            shares = (f"{np.exp(m.ln_integral.value - total.value):.3g}" for m in self.modes)
            doubt = Doubt(
                "The chains sit in separate modes, so others may have been missed. Each mode is "
                f"weighted by its own evidence: {', '.join(shares)}."
            )
            return total.noting(doubt)
        try:
            return ln_integral(self.surrogate)
        except Untrusted as cause:
            raise Refusal(
                f"ln Z cannot be found from the log-posterior of {self.chain.source}: {cause}."
            ) from None

    def density(
        self, target: Target, point: Array, denominator: Reweighting, method: str
    ) -> Estimate:
        """ln of the target's density at a point, over the posterior mean of the denominator."""
        if method not in METHODS:
            raise Refusal(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
        target, point = _in_order(target, point)
        target, ln_constant = target.without_constants(point)
        estimator = import_module(f".{method}", __package__)
        return estimator.estimate(self, target, point, denominator) + Estimate(ln_constant)

    def measure(self, target: Target, point: Array, denominator: Reweighting) -> "Measurement":
        """What the log-posterior alone says at a point, and how well it agrees with the rows."""
        target, point = _in_order(target, point)
        return self.surrogate.measure(target.without_constants(point)[0], point, denominator)

    def drawn_density(self, target: Target, points: Array) -> Array:
        """The smooth fit's ln density at (n, d) points, without errors."""
        target, points = _in_order(target, points)
        return self.positions(target).ln_density(points)


_FITS: WeakKeyDictionary[Chain, Fit] = WeakKeyDictionary()


def fit_of(chain: Chain, rng: Any = None) -> Fit:
    """The chain's latest fit if that had the same seed, or else a new one.

    This is how a second test reuses the first one's work. A fit lives as long as its chain.
    """
    try:
        seed = 0 if rng is None else int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise Refusal(f"A seed is a whole number or a NumPy Generator, not {rng!r}.") from None
    if (fit := _FITS.get(chain)) is None or fit.seed != seed:
        # The fit gets a shallow copy, since holding the key itself would keep both alive.
        fit = _FITS[chain] = Fit(copy(chain), seed)
    return fit


def living_fits() -> dict[Chain, Fit]:
    """The latest fit of each tested chain that is still in memory."""
    return dict(_FITS)


def _in_order(target: Target, points: Array) -> tuple[Target, Array]:
    """Sort the axes by name, so that the order in which they were given cannot matter."""
    if len(target.axes) > MOST_TESTED:
        raise Refusal(f"Test from 1 to {MOST_TESTED} parameters, not {len(target.axes)}.")
    order = np.argsort(target.names)
    return replace(target, axes=tuple(target.axes[i] for i in order)), points[..., order]
