"""The likelihood of a log-density's coefficients, and its Gaussian approximation."""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array
from .basis import Shape

FREE_SD = 30.0  # So wide a prior leaves the quadratic's coefficients in effect free.
_LOOSEN = 2  # The evidence smooths too much for one point, so fits widen its prior by this.


@dataclass(frozen=True)
class Likelihood:
    """That of `n_eff` independent samples, normalised by quadrature over the allowed region."""

    observed: Array  # This is each basis function's mean over the samples.
    design: Array  # Its shape is (nodes, functions).
    ln_volume: Array  # There is one for each node.
    n_eff: float

    def normalise(self, beta: Array) -> tuple[float, Array]:
        """ln of the density's integral, and each node's share of it."""
        exponent = self.design @ beta + self.ln_volume
        top = exponent.max()
        mass = np.exp(exponent - top)
        return float(top + np.log(mass.sum())), mass / mass.sum()

    def maximise(self, start: Array, sd: Array) -> Array:
        """The most probable coefficients under independent normal priors, by Newton's method."""
        used = sd > 0
        design, precision = self.design[:, used], sd[used] ** -2 / self.n_eff

        def score(beta: Array) -> float:
            return self.observed @ beta - self.normalise(beta)[0] - precision @ beta[used] ** 2 / 2

        def solve(mass: Array, slope: Array) -> Array:
            centred = (design - mass @ design) * np.sqrt(mass)[:, None]
            solution = np.zeros(len(sd))
            solution[used] = np.linalg.solve(centred.T @ centred + np.diag(precision), slope)
            return solution

        # Begin at the function, of those that this prior allows, that is nearest to `start`.
        mass = 0.9999 * self.normalise(start)[1] + 1e-4 / len(design)
        shape = self.design @ start
        beta = solve(mass, (mass * (shape - mass @ shape)) @ design)
        current = score(beta)
        for _ in range(40):
            mass = self.normalise(beta)[1]
            gradient = self.observed[used] - mass @ design - precision * beta[used]
            step = solve(mass, gradient)
            for size in 0.5 ** np.arange(40):
                if (trial := score(beta + size * step)) >= current:
                    beta, current = beta + size * step, trial
                    break
            if self.n_eff * gradient @ step[used] < 0.02:
                break
        return beta


@dataclass(frozen=True)
class Modes:
    """One shape's priors, in the coordinates that make the likelihood diagonal."""

    shape: Shape
    vectors: Array  # Its shape is (functions, modes).
    slope: Array  # This is the likelihood's gradient at zero, by mode.
    variance: Array  # This is the posterior's, by (amplitude, mode).
    ln_evidence: Array  # This is against the plain Gaussian, by amplitude.


class Expansion:
    """The likelihood to second order about one fit, which makes every prior's evidence cheap."""

    def __init__(self, likelihood: Likelihood, beta: Array, free: Array) -> None:
        self.beta, self.free = beta, free
        self.ln_norm, mass = likelihood.normalise(beta)
        self.mean = mass @ likelihood.design
        centred = (likelihood.design - self.mean) * np.sqrt(mass * likelihood.n_eff)[:, None]
        hessian = centred.T @ centred
        self.slope = likelihood.n_eff * (likelihood.observed - self.mean) + hessian @ beta
        own = hessian[np.ix_(free, free)] + np.eye(free.sum()) / FREE_SD**2
        self.free_covariance = np.linalg.inv(own)
        self._absorbed = self.free_covariance @ hessian[free]  # This is the quadratic part.
        self._rest = hessian - hessian[:, free] @ self._absorbed

    def modes(self, shape: Shape) -> Modes:
        used = shape.sd > 0
        sd = shape.sd[used]
        curvature, rotation = np.linalg.eigh(self._rest[np.ix_(used, used)] * np.outer(sd, sd))
        vectors = np.zeros((len(used), len(sd)))
        vectors[used] = sd[:, None] * rotation
        vectors[self.free] = -self._absorbed[:, used] @ vectors[used]
        slope, prior = self.slope @ vectors, shape.amplitudes[:, None] ** 2
        variance = prior / (1 + prior * np.maximum(curvature, 0))
        ln_evidence = (slope**2 * variance + np.log(variance / prior)).sum(axis=1) / 2
        loosened = 1 / (1 / variance - (1 - 1 / _LOOSEN) / prior)
        return Modes(shape, vectors, slope, loosened, ln_evidence)
