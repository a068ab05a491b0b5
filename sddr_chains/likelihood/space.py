"""A chain as plain arrays: its sampled parameters in standard units, its column and its prior."""

from functools import cached_property

import numpy as np

from ..chains import Chain
from ..common.arrays import Array, is_usable, kish_size
from ..priors import Prior
from ..priors.distributions import LogUniform, Uniform

MOST_PARAMETERS = 64  # A quadratic in more would take minutes to fit.
MOST_ROWS = 60_000  # Longer Markov chains are thinned to this.
_TYPICAL_ROWS = 3000  # So many are enough to learn coordinates and proposals from.
_PRESSING = 0.04  # Rows within so many standard deviations of zero press on it.
_REVISITS = 3  # A chain forgets a small region about so many times sooner than its mean.
_LONGEST_BLOCK = 64  # Longer blocks of steps would leave whole excursions to one half.
TINY = 1e-100  # Nested runs have weights so small that dividing by them overflows.
_ROUNDING = 1e-9
_DEPTH = 100  # Nested runs begin far lower than this below their peak.


class Untrusted(Exception):
    """The log-posterior cannot be relied on here. The message says why."""


def evenly(weights: Array, count: int) -> Array:
    """Indices that stand for the weighted points with equal weights."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())


class Space:
    """A chain's rows as points u, each coordinate of zero mean and unit variance.

    `log_likelihood` is the column less the known priors, which are put back exactly, and
    `log_posterior` is the column as a density in u. A column that the sampler did not write may
    lack the priors in `may_lack`, and the weights in `ln_importance`.
    """

    def __init__(self, chain: Chain) -> None:
        rows, self._index = chain.thinned(MOST_ROWS)
        self.weights, self.bootstrap, self.is_markov = rows.weights, rows.bootstrap, rows.is_markov
        self._chain_weights = chain.weights
        self._steps, self._walkers = rows.steps_and_walkers
        column, columns = _column(chain)[self._index], _varied(rows)
        self.names = sorted(columns)  # So the order of the columns cannot matter.
        self.dimension = len(self.names)
        shapes = {name: chain.prior.marginals.get(name) for name in self.names}
        self.logarithmic = np.array([isinstance(shape, LogUniform) for shape in shapes.values()])
        limits = [shape or chain.parameter(name) for name, shape in shapes.items()]
        bounds = np.array([(limit.low, limit.high) for limit in limits]).T
        # Files round their numbers, which can put a row just outside.
        x = np.clip(np.column_stack([columns[name] for name in self.names]), *bounds)
        for values in (x, bounds):
            values[:, self.logarithmic] = np.log(values[:, self.logarithmic])
        self.mean = self.weights @ x
        self.sd = np.sqrt(self.weights @ (x - self.mean) ** 2)
        self.u, self.bounds = (x - self.mean) / self.sd, (bounds - self.mean) / self.sd
        # This is where each positive parameter vanishes, unless its rows press on zero.
        zero = -self.mean / self.sd
        clear = ~self.logarithmic & (self.u.min(axis=0) > zero + _PRESSING)
        self.zero = np.where(clear, zero, -np.inf)
        self.covariance = self.u.T @ (self.u * self.weights[:, None])
        if not np.linalg.eigvalsh(self.covariance)[0] > _ROUNDING:
            raise Untrusted("some of the columns marked as sampled are sums of the others")

        factors = [f for f in chain.prior.factors if {*(f.names or ())} <= columns.keys()]
        curved = {name: s for name, s in shapes.items() if s and not isinstance(s, Uniform)}
        self._prior = Prior(curved, tuple(f for f in factors if f.log_density and not f.condition))
        cuts = (*(factor.condition for factor in factors), *chain.theory_cuts)
        self._cuts = [cut for cut in cuts if cut and {*cut.names} <= columns.keys()]
        known = self._prior.log(self.columns(self.u))
        if not is_usable(known).all():
            raise Untrusted("the declared prior vanishes at some of the rows")
        self.log_likelihood = column - known
        self.log_posterior = column + self._ln_jacobian(self.u)
        # A flat posterior's column cannot show how well the chain mixes.
        mixing = self.u[:, 0] if np.ptp(self.log_posterior) < _ROUNDING else self.log_posterior
        self.n_eff = self.bootstrap.n_eff(np.maximum(mixing, mixing.max() - _DEPTH))
        self.visits = min(_REVISITS * self.n_eff, kish_size(self.weights))
        self.heaviest_step = float((self.weights / rows.multiplicities).max())

        self.may_lack = curved if "priors" in chain.column_may_lack else {}
        lacks_weights = "weights" in chain.column_may_lack and np.ptp(rows.importance_weights) > 0
        self.ln_importance = np.log(rows.importance_weights) if lacks_weights else None

    @cached_property
    def typical(self) -> Array:
        """Rows picked evenly by weight, in an order that the files' order does not affect."""
        order = np.argsort(np.linalg.norm(self.u, axis=1))
        return self.u[order[evenly(self.weights[order], _TYPICAL_ROWS)]]

    @cached_property
    def halves(self) -> Array:
        """0 or 1 for each row, in alternate blocks that are a few autocorrelation times long."""
        block = np.clip(4 * len(self.u) // self.n_eff, 1, _LONGEST_BLOCK) if self.is_markov else 1
        halves = (self._steps // int(block) + self._walkers) % 2
        _, first, copy_of = np.unique(self.u.sum(axis=1), return_index=True, return_inverse=True)
        return halves[first[copy_of]]  # A repeated row must not be in both.

    def on_chain(self, influence: Array) -> Array:
        """An influence of these rows, as one of all the chain's rows."""
        terms = np.zeros(len(self._chain_weights))
        terms[self._index] = influence * self.weights
        return terms / np.maximum(self._chain_weights, TINY)

    def trend(self, values: Array) -> Array:
        """The (k, d) slopes of u against k quantities that are given at each row."""
        centred = (values - self.weights @ values).T * self.weights
        return np.linalg.solve(centred @ values, centred @ self.u)

    def columns(self, u: Array, *, clip: bool = True) -> dict[str, Array]:
        """The physical values of (n, d) points, by name. Clipping keeps them within the bounds."""
        u = np.clip(u, self.bounds[0] + _ROUNDING, self.bounds[1] - _ROUNDING) if clip else u
        x = u * self.sd + self.mean
        x[:, self.logarithmic] = np.exp(x[:, self.logarithmic])
        return dict(zip(self.names, x.T, strict=True))

    def ln_prior(self, u: Array) -> Array:
        """ln of the known part of the prior density in u, up to a constant."""
        inside = np.all((u >= self.bounds[0] - _ROUNDING) & (u <= self.bounds[1] + _ROUNDING), 1)
        columns = self.columns(u)
        for cut in self._cuts:
            inside &= np.asarray(cut(columns), bool)
        return np.where(inside, self._prior.log(columns) + self._ln_jacobian(u), -np.inf)

    def _ln_jacobian(self, u: Array) -> Array:
        return (u[:, self.logarithmic] * self.sd[self.logarithmic]).sum(axis=1) + (
            self.mean @ self.logarithmic
        )


def _column(chain: Chain) -> Array:
    if chain.log_posterior is not None:
        return chain.log_posterior
    if chain.log_likelihood is None:
        raise Untrusted("the chain has no such column")
    raise Untrusted(
        f"the run stores only ln L, and the priors on {', '.join(chain.unknown_priors)} are "
        "unknown. Stating them with --prior (Python: priors=) would sharpen the answer"
    )


def _varied(rows: Chain) -> dict[str, Array]:
    """The columns that the log-posterior is a function of."""
    if rows.dropped:
        missing = ", ".join(rows.dropped[:3]) + (", ..." if len(rows.dropped) > 3 else "")
        raise Untrusted(f"it depends on sampled parameters that were not kept ({missing})")
    if len(rows.sampled) > MOST_PARAMETERS:
        raise Untrusted(f"the run has more than {MOST_PARAMETERS} sampled parameters")
    columns = {name: x for name, x in rows.unchecked(rows.sampled).items() if np.ptp(x) != 0}
    for name, x in columns.items():
        squares = rows.weights * (x - rows.weights @ x) ** 2 if is_usable(x).all() else None
        if squares is None or squares.max() > squares.sum() / 2:
            raise Untrusted(f"it depends on {name}, which is NaN or far out in some rows")
    return columns
