"""A further measurement, as factors on the likelihood of both models."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..chains import Chain
from ..chains.target import BY_ROW
from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from ..expressions import Expression
from ..priors import Distribution, Factor, as_distribution
from .quantities import Quantity, find

_HOW = (
    "Give add_data= as distributions by name, such as {'H0': 'normal(73, 1.04)'}, as a function "
    "of columns that returns ln L, such as lambda H0: ..., or as an array of ln L."
)


@dataclass(frozen=True)
class Measurement:
    """ln L as a distribution, or as a user's function, of some columns or expressions."""

    shape: Distribution | Callable[..., Array]
    arguments: tuple[Expression, ...]

    def __call__(self, columns: Columns) -> Array:
        ln_l = self.shape.logpdf if isinstance(self.shape, Distribution) else self.shape
        return ln_l(*(argument(columns) for argument in self.arguments))


def read_data(chain: Chain, given: Any) -> tuple[Factor, ...]:
    """One factor for each measurement in `add_data`. Its name describes it."""
    if given is None:
        return ()
    if isinstance(given, Mapping):
        return tuple(_factor(chain, shape, [name]) for name, shape in given.items())
    if callable(given):
        arguments = inspect.signature(given).parameters.values()
        names = [argument.name for argument in arguments if argument.default is argument.empty]
        return (_factor(chain, given, names),)
    ln_l = _checked(chain, given)
    return (Factor(BY_ROW, (BY_ROW,), lambda _: ln_l),)


def _factor(chain: Chain, shape: Any, names: list[str]) -> Factor:
    try:
        quantities = [find(chain, name) for name in names]
        shape = shape if callable(shape) else as_distribution(shape)
    except Refusal as refusal:
        raise Refusal(f"In the added data: {refusal} {_HOW}") from None
    measurement = Measurement(shape, tuple(_in_sampled(chain, q) for q in quantities))
    needed = tuple(dict.fromkeys(name for x in measurement.arguments for name in x.names))
    _checked(chain, measurement(chain.columns(needed)))
    measured = ", ".join(quantity.name for quantity in quantities)
    words = f"{measured} ~ {shape}" if isinstance(shape, Distribution) else f"ln L({measured})"
    return Factor(words, needed, measurement)


def _in_sampled(chain: Chain, quantity: Quantity) -> Expression:
    """Its formula in the sampled parameters if there is one, since the fit knows only those."""
    known = set(quantity.parameters) <= set(chain.sampled)
    return quantity.formula if quantity.formula and known else quantity.in_columns


def _checked(chain: Chain, values: Any) -> Array:
    ln_l = np.array(values)
    if ln_l.dtype.kind not in "fiu" or not ln_l.ndim:
        raise Refusal(_HOW)
    if ln_l.shape != (len(chain),):
        raise Refusal(
            f"The added ln L has the shape {ln_l.shape}, but the chain keeps {len(chain)} rows "
            "after burn-in. Compute it from the loaded chain's columns, such as chain['H0']."
        )
    if not (usable := ln_l < np.inf).all():
        row = int(usable.argmin())
        raise Refusal(f"The added ln L is {ln_l[row]} at {chain.locate(row)}. Give a number there.")
    return ln_l
