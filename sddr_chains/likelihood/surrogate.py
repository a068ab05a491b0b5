"""A chain's fitted log-posterior, which is made once and can measure any density."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from ..chains import Chain
from ..chains.target import Reweighting, Target
from ..common.arrays import Array
from ..uncertainty import Estimate
from .marginal import Marginal, Measurement
from .posterior import Posterior
from .space import Space, Untrusted

_REMEMBERED = 2  # So many results are kept, as a test of sub-models alternates between two.


class Surrogate:
    """Everything here raises `Untrusted` where the column cannot be used."""

    def __init__(self, chain: Chain, seed: int) -> None:
        self.chain, self.seed = chain, seed
        self._marginal = lru_cache(_REMEMBERED)(self._new_marginal)
        self._measure = lru_cache(_REMEMBERED)(self._new_measurement)

    @cached_property
    def _fitted(self) -> Posterior | str:
        """The fit, or why it failed."""
        try:
            with repeatably():
                return Posterior(Space(self.chain), self.seed)
        except Untrusted as failure:
            return str(failure)

    @property
    def posterior(self) -> Posterior:
        if isinstance(self._fitted, str):
            raise Untrusted(self._fitted)
        return self._fitted

    @property
    def ln_normalisation(self) -> Estimate:
        """ln ∫ exp(log-posterior) over the sampled parameters: ln Z, if the column is normalised.

        Its influence has one value for each of the chain's rows.
        """
        posterior, space = self.posterior, self.posterior.space
        found = posterior.normalise(posterior.whole, space.weights)
        found = found.widened(space.bootstrap.error(found.influence), posterior.unseen)
        return replace(found, influence=space.on_chain(found.influence)) + Estimate(
            np.log(space.sd).sum()
        )

    def measure(self, target: Target, point: Array, denominator: Reweighting) -> Measurement:
        """ln of the target's density at a point, over the posterior mean of the denominator."""
        needed = [*target.numerator.names, *denominator.names]
        needed += [name for formula in target.formulas for name in formula.names]
        if other := [name for name in needed if name not in self.chain.sampled]:
            raise Untrusted(
                f"it is a function of the sampled parameters, and {other[0]} is not one"
            )
        if constant := [name for name in needed if name not in self.posterior.space.names]:
            raise Untrusted(f"{constant[0]} does not vary")
        return self._measure(target, tuple(point), denominator)

    def _new_marginal(self, target: Target) -> Marginal:
        return Marginal(self.posterior, target.formulas, target.numerator.log)

    def _new_measurement(
        self, target: Target, point: tuple[float, ...], denominator: Reweighting
    ) -> Measurement:
        with repeatably():
            return self._marginal(target).at(np.array(point), denominator.log)


@contextmanager
def repeatably() -> Iterator[None]:
    """Use one thread, since more would round differently and gain nothing on small matrices."""
    try:
        with threadpool_limits(1):
            yield
    except np.linalg.LinAlgError:
        raise Untrusted("the sampled columns take too few distinct values") from None
