"""The sampled parameters in standard units, with all that is known of their prior."""

from functools import cached_property

import numpy as np

from ..chains import Chain
from ..common.arrays import Array, is_usable
from ..priors import Prior
from ..priors.distributions import LogUniform, Uniform

MOST_PARAMETERS = 64
MOST_ROWS = 40_000  # longer Markov chains are thinned to this


class Untrusted(Exception):
    """The log-posterior cannot be relied on here. The message says why."""


def evenly(weights: Array, count: int) -> Array:
    """Indices that stand for the weighted points with equal weights."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)


def principal_axes(covariance: Array) -> Array:
    """The matrix that takes points to their principal components: unit variance, widest first."""
    variances, axes = np.linalg.eigh(covariance)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return (axes / np.sqrt(variances))[:, ::-1]


class Space:
    """A chain's rows as points u, each coordinate of zero mean and unit variance."""

    def __init__(self, chain: Chain) -> None:
        self.rows, self.index = chain.thinned(MOST_ROWS)
        if chain.log_posterior is None and chain.log_likelihood is None:
            raise Untrusted("the chain has no such column")
        if chain.log_posterior is None:
            raise Untrusted(
                "the run stores only ln L, and the priors on "
                f"{', '.join(chain.unknown_priors)} are unknown. Stating them with --prior "
                "(Python: priors=) would sharpen the answer"
            )
        columns = self._sampled(chain)
        # Sorted, so that the answer does not depend on the order of the columns.
        self.names = sorted(columns)
        self.weights = self.rows.weights
        shapes = {name: chain.prior.marginals.get(name) for name in self.names}
        self.logarithmic = np.array([isinstance(shape, LogUniform) for shape in shapes.values()])
        limits = [shape or chain.parameter(name) for name, shape in shapes.items()]
        bounds = np.array([(limit.low, limit.high) for limit in limits]).T
        # Files round their numbers, which can put a row just outside.
        x = np.clip(np.column_stack([columns[name] for name in self.names]), *bounds)
        columns = dict(zip(self.names, x.T, strict=True))

        self.mean, self.sd = np.zeros(self.dimension), np.ones(self.dimension)
        self.mean = self.weights @ self.standardise(x)
        self.sd = np.sqrt(self.weights @ self.standardise(x) ** 2)
        self.u, (self.low, self.high) = self.standardise(x), self.standardise(bounds)
        self.covariance = self.u.T @ (self.u * self.weights[:, None])
        if not np.linalg.eigvalsh(self.covariance)[0] > 1e-9:
            raise Untrusted("some of the columns marked as sampled are sums of the others")
        self.principal = principal_axes(self.covariance)

        # Only the likelihood is fitted; the priors that are known are put back exactly.
        factors = [f for f in chain.prior.factors if {*(f.names or ())} <= columns.keys()]
        self._smooth_prior = Prior(
            {name: s for name, s in shapes.items() if s and not isinstance(s, Uniform)},
            tuple(factor for factor in factors if factor.log_density and not factor.condition),
        )
        self._cuts = [
            cut
            for cut in (*(factor.condition for factor in factors), *chain.theory_cuts)
            if cut and {*cut.names} <= columns.keys()
        ]
        known = self._smooth_prior.log(columns)
        if not is_usable(known).all():
            raise Untrusted("the declared prior vanishes at some of the rows")
        self.target = chain.log_posterior[self.index] - known
        self.level = self.target + known + self._ln_jacobian(self.u)  # ln posterior in u
        self.n_eff = self.rows.bootstrap.n_eff(np.maximum(self.level, self.level.max() - 100))

    def _sampled(self, chain: Chain) -> dict[str, Array]:
        """The columns that the log-posterior is a function of."""
        if dropped := chain.dropped:
            missing = ", ".join(dropped[:3]) + (", ..." if len(dropped) > 3 else "")
            raise Untrusted(f"it depends on sampled parameters that were not kept ({missing})")
        if len(chain.sampled) > MOST_PARAMETERS:
            raise Untrusted(f"the run has more than {MOST_PARAMETERS} sampled parameters")
        columns = self.rows.unchecked(chain.sampled)
        if broken := [name for name, x in columns.items() if not self._regular(x)]:
            raise Untrusted(f"it depends on {broken[0]}, which is NaN or far out in some rows")
        return {name: x for name, x in columns.items() if np.ptp(x) > 0}

    def _regular(self, x: Array) -> bool:
        """Whether a column is all numbers, with no one row that accounts for its whole spread."""
        if not is_usable(x).all():
            return False
        squares = self.rows.weights * (x - self.rows.weights @ x) ** 2
        return bool(squares.max() <= 0.5 * squares.sum() or np.ptp(x) == 0)

    @property
    def dimension(self) -> int:
        return len(self.names)

    @cached_property
    def typical(self) -> Array:
        """Rows picked evenly by weight, in an order that the files' order does not affect."""
        order = np.argsort(np.linalg.norm(self.u, axis=1))
        return self.u[order[evenly(self.weights[order], 3000)]]

    def standardise(self, x: Array) -> Array:
        x = np.array(x, float)
        x[..., self.logarithmic] = np.log(x[..., self.logarithmic])
        return (x - self.mean) / self.sd

    def physical(self, u: Array) -> Array:
        x = u * self.sd + self.mean
        x[..., self.logarithmic] = np.exp(x[..., self.logarithmic])
        return x

    def columns(self, u: Array) -> dict[str, Array]:
        """The physical values of (n, d) points, by name."""
        return dict(zip(self.names, self.physical(u).T, strict=True))

    def ln_prior(self, u: Array) -> Array:
        """ln of the known part of the prior density in u, up to a constant."""
        inside = np.all((u >= self.low) & (u <= self.high), axis=1)
        # A point on a bound must not be rounded off it.
        columns = self.columns(np.clip(u, self.low + 1e-9, self.high - 1e-9))
        for cut in self._cuts:
            inside &= np.asarray(cut.evaluate(columns), bool)
        return np.where(inside, self._smooth_prior.log(columns) + self._ln_jacobian(u), -np.inf)

    def _ln_jacobian(self, u: Array) -> Array:
        return u[:, self.logarithmic] @ self.sd[self.logarithmic]
