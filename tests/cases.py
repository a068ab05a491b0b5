"""Two-parameter problems with exact Bayes factors, shared by the tests and the coverage benchmark.

Truths are closed forms or plain midpoint sums, and use nothing from the package.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import sddr_chains as sddr
from sddr_chains.loaders import run_from_arrays
from sddr_chains.priors import Factor, Prior, as_distribution


def gauss(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def pair(mean, sd, rho):
    """A correlated Gaussian in (x, y), up to a constant."""

    def density(x, y):
        u, v = (x - mean[0]) / sd[0], (y - mean[1]) / sd[1]
        return np.exp(-0.5 * (u * u - 2 * rho * u * v + v * v) / (1 - rho**2))

    return density


def flat(*_):
    return 1.0


def mean_over(function, *limits, weight=flat):
    """The mean of a function over a box, under a prior proportional to `weight`."""
    sizes = (200_000,) if len(limits) == 1 else (1201, 1200)
    edges = [np.linspace(*ends, n + 1) for ends, n in zip(limits, sizes, strict=True)]
    grid = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), sparse=True)
    values, weights, *_ = np.broadcast_arrays(function(*grid), weight(*grid), *grid)
    return np.sum(values * weights) / np.sum(weights)


def metropolis(density, start, step, rows, rng):
    """Four random-walk chains, as (chain, row, parameter), with their log-densities."""
    x = np.tile(np.array(start, float), (4, 1))
    p = density(*x.T)
    warm = 300
    jumps, dice = rng.normal(size=(rows + warm, *x.shape)) * step, rng.random((rows + warm, 4))
    path, heights = np.empty_like(jumps), np.empty_like(dice)
    for i in range(rows + warm):
        trial = x + jumps[i]
        q = density(*trial.T)
        moved = dice[i] * p < q
        path[i], heights[i] = x, p = np.where(moved[:, None], trial, x), np.where(moved, q, p)
    return path[warm:].swapaxes(0, 1), np.log(heights[warm:].T)


@dataclass(frozen=True)
class Model:
    """A likelihood in (x, y) under a box prior, times an optional joint factor."""

    likelihood: Callable
    box: tuple
    start: tuple
    step: tuple
    factor: Callable = flat
    declared: str | None = None  # the factor, as Cobaya would have it

    def density(self, x, y):
        (a, b), (c, d) = self.box
        return self.likelihood(x, y) * self.factor(x, y) * ((a < x) & (x < b) & (c < y) & (y < d))

    @cached_property
    def evidence(self):
        return mean_over(self.likelihood, *self.box, weight=self.factor)

    def run(self, seed, rows=5000, log_posterior=False, derived=None):
        rng = np.random.default_rng(seed)
        path, ln_p = metropolis(self.density, self.start, self.step, rows, rng)
        if derived:
            path = np.dstack([path, derived(path[..., 0], path[..., 1])])
        run = run_from_arrays(
            list(path),
            names=["x", "y", "z"][: path.shape[2]],
            log_posterior=list(ln_p) if log_posterior else None,
            derived=["z"] if derived else [],
        )
        marginals = dict(zip("xy", map(as_distribution, self.box), strict=True))
        factors = (Factor.parse("joint", self.declared),) if self.declared else ()
        return replace(run, prior=Prior(marginals, factors))

    def chain(self, *args, **options):
        return sddr.load(self.run(*args, **options), burn_in=0)


@dataclass(frozen=True)
class Case:
    model: Model
    ask: Callable  # (chain, seed) -> Estimate
    base_evidence: Callable
    other_evidence: Callable | None = None  # if it is not the run's own
    naive: Callable | None = None  # (chain) -> ln B without the treatment under test
    derived: Callable | None = None  # gives the column z

    @cached_property
    def truth(self):
        other = self.other_evidence() if self.other_evidence else self.model.evidence
        return float(np.log(self.base_evidence() / other))


def ratio(point, **options):
    return lambda chain, seed=0: sddr.savage_dickey(chain, point, **options).estimate


def plain(point):
    return lambda chain: ratio(point)(chain).value


def separable(point, **priors):
    """The plain ratio with only 1-D priors, as if the run had nothing else."""

    def value(chain):
        samples = np.column_stack([chain[name] for name in point])
        bare = sddr.Chain.from_arrays(samples, list(point), weights=chain.weights, priors=priors)
        return sddr.savage_dickey(bare, point).ln_b01

    return value


L = pair((0.3, 0.4), (0.25, 0.4), 0.6)
BOX = ((-2, 2), (-3, 3))
TILTED = Model(L, BOX, (0.3, 0.4), (0.35, 0.55))
CUT = replace(TILTED, factor=lambda x, y: x + y < 1, declared="lambda x, y: np.log(x + y < 1)")
EDGE = replace(TILTED, box=((0, 2), BOX[1]))
TIE = pair((0, 0), (0.5, 0.6), -0.7)
TIED = replace(
    TILTED,
    step=(0.25, 0.35),
    factor=TIE,
    declared="lambda x, y: stats.multivariate_normal.logpdf("
    "(x, y), mean=[0, 0], cov=[[0.25, -0.21], [-0.21, 0.36]])",
)
WEDGE = replace(
    TILTED,
    box=((-2, 2), (-3, 8)),
    factor=lambda x, y: y < 5 - 3 * x,
    declared="lambda x, y: 0 if y < 5 - 3 * x else -np.inf",
)
S = pair((1.0, 1.2), (0.15, 0.2), 0.3)
POSITIVE = Model(S, ((0.2, 3), (0.2, 3)), (1, 1.2), (0.25, 0.3))


def signal(x, y):
    """Data that prefer an amplitude of 10**x at 3σ, and tie y to it."""
    return gauss(10.0**x, 0.03, 0.01) * gauss(y, 10 * 10.0**x, 0.3)


SIGNAL = Model(signal, ((-7, 0), (-3, 3)), (-1.5, 0.3), (1.2, 0.3))


def with_prior_samples(chain, seed=0):
    x, y = np.random.default_rng([seed, 1]).uniform(0.2, 3, (2, 20_000))
    samples = sddr.Chain.from_arrays((x * y)[:, None], ["z"], kind="independent")
    return ratio({"z": 1}, prior_samples=samples)(chain)


def with_base_run(chain, seed=0):
    run = run_from_arrays(np.random.default_rng(seed).uniform(-0.3, 1, (50, 1)), names=["y"])
    base = sddr.load(replace(run, fixed={"x": 0.0}), priors={"y": (-0.3, 1)}, burn_in=0)
    return ratio({"x": 0}, base=base)(chain)


def at_zero(*limits, weight=flat):
    return lambda: mean_over(lambda y: L(0, y), limits, weight=weight)


def on_hyperbola():
    """Conditioning a flat prior on x y = 1 gives x a density proportional to 1/x."""
    return mean_over(lambda x: S(x, 1 / x), (1 / 3, 3), weight=lambda x: 1 / x)


X0, XY0 = {"x": 0}, {"x": 0, "y": 0}
CASES = {
    "narrower base prior": Case(
        TILTED, ratio(X0, base_priors={"y": (-0.3, 1)}), at_zero(-0.3, 1), naive=plain(X0)
    ),
    "wider base prior": Case(
        TILTED, ratio(X0, base_priors={"y": (-20, 20)}), at_zero(-20, 20), naive=plain(X0)
    ),
    "joint cut": Case(CUT, ratio({"y": 0}), lambda: mean_over(lambda x: L(x, 0), (-2, 1))),
    "joint cut, two tested": Case(
        CUT,
        ratio({"x": 0, "y": 0}),
        lambda: L(0, 0),
        naive=separable({"x": 0, "y": 0}, x=BOX[0], y=BOX[1]),
    ),
    "joint cut, lifted in the base model": Case(
        WEDGE, ratio(X0, base_priors={"y": (-3, 20)}), at_zero(-3, 20), naive=plain(X0)
    ),
    "Gaussian coupling": Case(
        TIED, ratio(X0), at_zero(-3, 3, weight=lambda y: TIE(0, y)), naive=separable(X0, x=BOX[0])
    ),
    "Gaussian coupling, own base prior": Case(
        TIED,
        ratio(X0, base_priors={"y": "normal(0.2, 0.2)"}),
        at_zero(-3, 3, weight=lambda y: gauss(y, 0.2, 0.2)),
        naive=plain(X0),
    ),
    "linear expression": Case(
        POSITIVE,
        ratio({"x + y": 2}),
        lambda: mean_over(lambda x: S(x, 2 - x), (0.2, 1.8)),
        naive=separable({"z": 2}, z=(0.4, 6)),
        derived=np.add,
    ),
    "non-linear expression": Case(
        POSITIVE,
        ratio({"x * y": 1}),
        on_hyperbola,
        naive=separable({"z": 1}, z=(0.04, 9)),
        derived=np.multiply,
    ),
    "expression with a base prior": Case(
        POSITIVE,
        ratio({"x * y": 1}, base_priors={"x": (0.7, 1.1)}),
        lambda: mean_over(lambda x: S(x, 1 / x), (0.7, 1.1)),
        naive=plain({"x * y": 1}),
    ),
    "derived column, prior samples": Case(
        POSITIVE,
        with_prior_samples,
        on_hyperbola,
        naive=separable({"z": 1}, z=(0.04, 9)),
        derived=np.multiply,
    ),
    "new Gaussian prior": Case(
        TILTED,
        ratio(X0, new_priors={"x": "normal(0, 0.3)"}),
        at_zero(-3, 3),
        lambda: mean_over(L, *BOX, weight=lambda x, y: gauss(x, 0, 0.3)),
        plain(X0),
    ),
    "new wider prior": Case(
        TILTED,
        ratio(X0, new_priors={"x": (-10, 10)}),
        at_zero(-3, 3),
        lambda: mean_over(L, (-10, 10), BOX[1]),
        plain(X0),
    ),
    "new prior on a shared parameter": Case(
        TILTED,
        ratio(X0, new_priors={"y": (-1, 0.2)}),
        at_zero(-1, 0.2),
        lambda: mean_over(L, BOX[0], (-1, 0.2)),
        plain(X0),
    ),
    "sensitivity curve": Case(
        TILTED,
        lambda chain, seed=0: sddr.sensitivity(chain, X0, widths=[0.6, 4]).estimates[0],
        at_zero(-3, 3),
        lambda: mean_over(L, (-0.3, 0.3), BOX[1]),
        lambda chain: plain(X0)(chain) + np.log(0.6 / 4),
    ),
    "scan of test points": Case(
        TIED,
        lambda chain, seed=0: sddr.scan(chain, X0, values=[0, 0.4]).estimates[1],
        lambda: mean_over(lambda y: L(0.4, y), BOX[1], weight=lambda y: TIE(0.4, y)),
        naive=separable({"x": 0.4}, x=BOX[0]),
    ),
    "shelf": Case(
        SIGNAL,
        ratio({"x": -np.inf}),
        lambda: mean_over(lambda y: signal(-np.inf, y), (-3, 3)),
        naive=plain({"x": -2}),
    ),
    "one-sided region": Case(
        TILTED,
        lambda chain, seed=0: sddr.region(chain, "x > 0.7").estimate,
        lambda: mean_over(L, (0.7, 2), BOX[1]),
        lambda: mean_over(L, (-2, 0.7), BOX[1]),
        lambda chain: np.log(1 / (chain.weights @ (chain["x"] < 0.7)) - 1),
    ),
    "interval under a joint cut": Case(
        CUT,
        lambda chain, seed=0: sddr.region(chain, "-0.2 < x < 0.2", against="all").estimate,
        lambda: mean_over(L, (-0.2, 0.2), BOX[1], weight=CUT.factor),
        naive=lambda chain: np.log(chain.weights @ (abs(chain["x"]) < 0.2)),
    ),
    "alternative without the point": Case(
        TILTED,
        ratio(X0, new_priors={"x": (0.2, 2)}),
        at_zero(-3, 3),
        lambda: mean_over(L, (0.2, 2), BOX[1]),
        plain(X0),
    ),
    "zero against a log prior": Case(
        EDGE,
        ratio(X0, new_priors={"x": "loguniform(1e-3, 1)"}),
        at_zero(-3, 3),
        lambda: mean_over(lambda u, y: L(np.exp(u), y), (np.log(1e-3), 0), BOX[1]),
        plain(X0),
    ),
    "sub-model": Case(
        CUT,
        ratio(X0, within={"y": 0}),
        lambda: L(0, 0),
        lambda: mean_over(lambda x: L(x, 0), (-2, 1)),
        plain({"x": 0, "y": 0}),
    ),
    "one point against another": Case(
        TILTED,
        ratio(X0, within={"x": 0.5}),
        at_zero(-3, 3),
        lambda: mean_over(lambda y: L(0.5, y), BOX[1]),
        plain(X0),
    ),
    "sub-model, new prior and data": Case(
        TILTED,
        ratio(
            X0, within={"y": 0}, new_priors={"x": (0.1, 1)}, add_data={"x + y": "normal(0, 0.5)"}
        ),
        lambda: L(0, 0) * gauss(0, 0, 0.5),
        lambda: mean_over(lambda x: L(x, 0) * gauss(x, 0, 0.5), (0.1, 1)),
        lambda chain: ratio(X0, within={"y": 0})(chain).value,
    ),
    "new cut": Case(
        TILTED,
        ratio(X0, new_cuts="x + y > 0.5"),
        at_zero(-3, 3),
        lambda: mean_over(L, *BOX, weight=lambda x, y: x + y > 0.5),
        plain(X0),
    ),
    "added data": Case(
        TILTED,
        ratio(X0, add_data={"y": "normal(0.8, 0.3)"}),
        lambda: mean_over(lambda y: L(0, y) * gauss(y, 0.8, 0.3), BOX[1]),
        lambda: mean_over(lambda x, y: L(x, y) * gauss(y, 0.8, 0.3), *BOX),
        plain(X0),
    ),
    "added data on the tested parameter": Case(
        TILTED,
        ratio(X0, add_data={"x": "normal(0.4, 0.1)"}),
        lambda: at_zero(-3, 3)() * gauss(0, 0.4, 0.1),
        lambda: mean_over(lambda x, y: L(x, y) * gauss(x, 0.4, 0.1), *BOX),
        plain(X0),
    ),
    "added data on a derived column": Case(
        POSITIVE,
        ratio({"x": 0.9}, add_data={"z": "normal(1.5, 0.2)"}),
        lambda: mean_over(lambda y: S(0.9, y) * gauss(0.9 * y, 1.5, 0.2), (0.2, 3)),
        lambda: mean_over(lambda x, y: S(x, y) * gauss(x * y, 1.5, 0.2), *POSITIVE.box),
        plain({"x": 0.9}),
        np.multiply,
    ),
    "sensitivity of a region": Case(
        EDGE,
        lambda chain, seed=0: sddr.sensitivity(chain, region="x > 0.4", widths=[8]).estimates[0],
        lambda: mean_over(L, (0.4, 8), BOX[1]),
        lambda: mean_over(L, (0, 0.4), BOX[1]),
        lambda chain: sddr.region(chain, "x > 0.4").ln_b01,
    ),
    "two priors widened together": Case(
        TILTED,
        lambda chain, seed=0: sddr.sensitivity(chain, XY0, vary="x,y", widths=[0.25]).estimates[0],
        lambda: L(0, 0),
        lambda: mean_over(L, (-0.5, 0.5), (-0.75, 0.75)),
        lambda chain: plain(XY0)(chain) + 2 * np.log(0.25),
    ),
    "priors from the base run": Case(TILTED, with_base_run, at_zero(-0.3, 1), naive=plain(X0)),
}
