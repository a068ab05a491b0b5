"""A prior: independent 1-D distributions times joint factors."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..common.arrays import Array, Columns
from ..common.errors import Refusal
from ..common.frozen import freeze
from ..expressions import Expression, syntax
from ..expressions.conditions import as_hard_cut
from ..expressions.expression import arguments
from .distributions import Distribution


@dataclass(frozen=True)
class Factor:
    """An unnormalised joint factor of a prior.

    Attributes
    ----------
    name : str
    names : tuple of str or None
        The parameters that it involves, if they are known.
    log_density : callable or None
        Its logarithm as a function of the columns by name, if that is known.
    condition : Expression or None
        What must hold, if the factor is a plain hard cut.
    """

    name: str
    names: tuple[str, ...] | None
    log_density: Callable[[Columns], Array] | None
    condition: Expression | None = None

    @property
    def formula(self) -> Expression | None:
        """The log-density, if it was given as text."""
        return self.log_density if isinstance(self.log_density, Expression) else None

    @classmethod
    def cut(cls, name: str, condition: str) -> "Factor":
        """A hard cut, from a condition such as ``w + wa < 0`` or Cobaya's lambda for one."""
        expression = Expression.parse(condition)
        kept = expression if expression.is_condition else as_hard_cut(expression)
        if kept is None or not kept.names:
            raise Refusal(
                f"The cut {syntax.shown(condition)} is not a condition on parameters, "
                "such as 'w + wa < 0'."
            )
        return cls(name, kept.names, Expression.parse(f"0 if {kept} else -inf"), kept)

    @classmethod
    def parse(cls, name: str, text: str, *, given: Collection[str] = ()) -> "Factor":
        """A log-density such as Cobaya's lambdas. What is not understood gives an opaque factor."""
        try:
            tree = syntax.read(text)
        except syntax.TooLarge:
            raise
        except Refusal:
            return cls(name, None, None)
        try:
            expression = Expression.parse(text, given=given)
        except Refusal:
            plain = isinstance(tree, ast.Lambda) and not (tree.args.kwarg or tree.args.vararg)
            return cls(name, arguments(tree) if plain else None, None)  # type: ignore[arg-type]
        if kept := as_hard_cut(expression):
            return cls.cut(name, kept.text)
        return cls(name, expression.names, expression)

    def renamed(self, mapping: Mapping[str, str | float | Expression]) -> "Factor":
        """The same with some names replaced by other names, numbers or expressions."""
        if self.names is None:
            return self
        joined = Expression.parse(f"max(0, {', '.join(map(syntax.quote, self.names))})")
        return replace(
            self,
            names=joined.renamed(mapping).names,
            log_density=self.formula and self.formula.renamed(mapping),
            condition=self.condition and self.condition.renamed(mapping),
        )

    def log(self, columns: Columns) -> Array:
        """ln of the factor on each row; −inf where it is undefined."""
        assert self.log_density is not None
        value = np.asarray(self.log_density(columns), dtype=float)
        return np.where(np.isnan(value), -np.inf, value)

    def __str__(self) -> str:
        if self.condition:
            return self.condition.text
        return f"{self.name}: ln density {self.log_density or 'unknown'}"


@dataclass(frozen=True, repr=False)
class Prior:
    """A prior, as the product of its parts.

    Attributes
    ----------
    marginals : mapping of str to Distribution
        The 1-D priors. A parameter whose prior is unknown or improper has none.
    factors : tuple of Factor
        Joint priors and cuts, which multiply those.
    """

    marginals: Mapping[str, Distribution] = field(default_factory=dict)
    factors: tuple[Factor, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "marginals", freeze(self.marginals))

    @property
    def names(self) -> tuple[str, ...]:
        """Every parameter that the prior is known to involve."""
        joint = (name for factor in self.factors for name in factor.names or ())
        return tuple(dict.fromkeys([*self.marginals, *joint]))

    def times(self, *factors: Factor) -> "Prior":
        return Prior(self.marginals, (*self.factors, *factors))

    def without(self, other: "Prior") -> "Prior":
        """The parts that the other prior does not share."""
        marginals = {n: s for n, s in self.marginals.items() if other.marginals.get(n) != s}
        return Prior(marginals, tuple(f for f in self.factors if f not in other.factors))

    def block(self, names: Iterable[str]) -> tuple[tuple[str, ...], "Prior"]:
        """These names with all that factors tie to them, and the part of the prior on those."""
        tied = dict.fromkeys(names)
        while True:
            factors = [f for f in self.factors if f.names is None or tied.keys() & set(f.names)]
            more = [name for f in factors for name in f.names or () if name not in tied]
            if not more:
                marginals = {name: self.marginals[name] for name in tied if name in self.marginals}
                return tuple(tied), Prior(marginals, tuple(factors))
            tied.update(dict.fromkeys(more))

    def log(self, columns: Columns) -> Array:
        """ln of the product on each row, not normalised for the factors."""
        terms = [shape.logpdf(columns[name]) for name, shape in self.marginals.items()]
        return sum([*terms, *(factor.log(columns) for factor in self.factors)], np.zeros(()))

    def lines(self) -> tuple[str, ...]:
        """One line of text for each distribution and factor."""
        shapes = (f"{name} ~ {shape}" for name, shape in self.marginals.items())
        return (*shapes, *map(str, self.factors))

    def __repr__(self) -> str:
        return "\n".join(self.lines()) or "No prior is known."
