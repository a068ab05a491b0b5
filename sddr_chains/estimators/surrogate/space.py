"""The sampled parameters in standard units, with all that is known of their prior."""

import numpy as np

from ...chains import Chain
from ...priors import Prior
from ...priors.distributions import LogUniform, Uniform
from ...types import Array

MOST_PARAMETERS = 64
MOST_ROWS = 40_000  # longer Markov chains are thinned to this


class Untrusted(Exception):
    """The log-posterior cannot be relied on here. The message says why."""


class Space:
    """A chain's rows as points u, each coordinate of zero mean and unit variance."""

    def __init__(self, chain: Chain) -> None:
        run = chain.run
        if run.dropped:
            missing = ", ".join(run.dropped[:3]) + (", ..." if len(run.dropped) > 3 else "")
            raise Untrusted(f"it depends on sampled parameters that were not kept ({missing})")
        if len(chain.sampled) > MOST_PARAMETERS:
            raise Untrusted(f"the run has more than {MOST_PARAMETERS} sampled parameters")
        self.rows = rows = chain.rows.thinned(MOST_ROWS)
        if rows.level is None:
            raise Untrusted("the chain has no such column")
        columns = rows.at(chain.sampled, np.arange(len(rows)))
        if broken := [name for name, x in columns.items() if not np.isfinite(x).all()]:
            raise Untrusted(f"it depends on {broken[0]}, which is not a number in some rows")
        # Sorted, so that the answer does not depend on the order of the columns.
        self.names = sorted(name for name, x in columns.items() if np.ptp(x) > 0)
        marginals = {n: chain.prior.marginals[n] for n in self.names if n in chain.prior.marginals}
        self.logarithmic = np.array([isinstance(marginals.get(n), LogUniform) for n in self.names])
        self._prior = Prior(
            {name: shape for name, shape in marginals.items() if not isinstance(shape, Uniform)},
            tuple(f for f in chain.prior.factors if f.log_density and {*(f.names or ())} <= {*self.names}),
        )
        self._cuts = [cut for cut in run.theory_cuts if {*cut.names} <= {*self.names}]

        self.weights = rows.weights
        x = np.column_stack([columns[name] for name in self.names])
        self.mean, self.sd = np.zeros(x.shape[1]), np.ones(x.shape[1])
        stretched = self.standardise(x)
        self.mean = self.weights @ stretched
        self.sd = np.sqrt(self.weights @ (stretched - self.mean) ** 2)
        self.u = self.standardise(x)
        limits = [marginals.get(name, chain.parameter(name)) for name in self.names]
        self.low, self.high = self.standardise(np.array([(p.low, p.high) for p in limits]).T)
        # Files round their numbers, which can put a row just outside.
        self.low, self.high = np.minimum(self.low, self.u.min(0)), np.maximum(self.high, self.u.max(0))

        variances, axes = np.linalg.eigh(self.u.T @ (self.u * self.weights[:, None]))
        if variances[0] < 1e-9:
            raise Untrusted("some of the columns marked as sampled are sums of the others")
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
        self.principal = axes / np.sqrt(variances)  # u @ principal has unit covariance

        # Only the likelihood is fitted; the priors that are known are put back exactly.
        self.target = rows.level - (self._prior.log(columns) if run.log_posterior else 0)
        self.level = self.target + self.ln_prior(self.u)

    @property
    def dimension(self) -> int:
        return len(self.names)

    def standardise(self, x: Array) -> Array:
        x = np.array(x, float)
        x[..., self.logarithmic] = np.log(x[..., self.logarithmic])
        return (x - self.mean) / self.sd

    def columns(self, u: Array) -> dict[str, Array]:
        """The physical values of (n, d) points."""
        x = u * self.sd + self.mean
        x[:, self.logarithmic] = np.exp(x[:, self.logarithmic])
        return dict(zip(self.names, x.T, strict=True))

    def ln_prior(self, u: Array) -> Array:
        """ln of the known part of the prior density in u, up to a constant."""
        columns = self.columns(u)
        inside = np.all((u >= self.low) & (u <= self.high), axis=1)
        for cut in self._cuts:
            inside &= np.asarray(cut.evaluate(columns), bool)
        jacobian = u[:, self.logarithmic] @ self.sd[self.logarithmic]
        return np.where(inside, self._prior.log(columns) + jacobian, -np.inf)
