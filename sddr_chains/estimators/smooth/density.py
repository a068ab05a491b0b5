"""A log-density fitted inside the support, and averaged over how smooth it might be."""

from dataclasses import dataclass

import numpy as np

from ...types import Array
from ..frame import Frame
from .basis import Basis, group, P

_CHUNK = 8192
_FREE_SD = 30.0


@dataclass(frozen=True)
class Reading:
    """A normalised log-density at one point."""

    value: float
    influence: Array  # per row; the value moves as its weighted mean does
    smoothing: float  # the standard error from not knowing how smooth the density is


@dataclass(frozen=True)
class Family:
    """Priors that differ only in amplitude, diagonalised against the likelihood."""

    vectors: Array  # (functions, modes)
    curvature: Array  # (modes,)
    pull: Array  # (modes,)
    amplitudes: Array
    ln_evidence: Array
    sd: Array

    @property
    def variance(self) -> Array:
        """Each mode's posterior variance, by (amplitude, mode)."""
        return 1 / (self.curvature + self.amplitudes[:, None] ** -2)


class Smooth:
    def __init__(self, frame: Frame, *, gaussian: bool = False) -> None:
        self.frame = frame
        sample, z = frame.sample, frame.z
        d = sample.dimension
        self.points, mass, self.cell = _compress(z, sample.weights)
        self.basis = Basis(self.points, mass, (frame.root / frame.sd[:, None]).T)
        seen = self.points[mass > 1e-5 / sample.kish]
        size = {1: 1000, 2: 3000}.get(d, 12000)
        nodes, volume = frame.nodes(seen.min(axis=0) - P["margin"], seen.max(axis=0) + P["margin"], size)
        self.design, self.ln_volume = self.basis(nodes), np.log(volume)
        self.observed = sum(
            mass[i : i + _CHUNK] @ self.basis(self.points[i : i + _CHUNK])
            for i in range(0, len(mass), _CHUNK)
        )
        k = P["k"]
        self.n_eff = float(np.mean([sample.n_eff(np.sin(k * y) - np.polyfit(y, np.sin(k*y), 1)[0] * y) for y in z.T]))
        self._fit(gaussian)

    def _fit(self, gaussian: bool) -> None:
        basis = self.basis
        free = np.where(basis.free, _FREE_SD, 0.0)
        self.beta = np.zeros(len(free))
        self.beta[np.flatnonzero(basis.powers.max(axis=1) == 2)[: basis.powers.shape[1]]] = -0.7
        shapes = [] if gaussian else basis.shapes()
        sd = free if gaussian else free + np.where(basis.level >= 0, 1.0 * 0.5**basis.level, 0) * (basis.joint)
        for _ in range(4):
            self._maximise(sd)
            self._expand(shapes)
            best = max(self.families, key=lambda family: family.ln_evidence.max(), default=None)
            if best is None:
                break
            chosen = free + best.sd * best.amplitudes[best.ln_evidence.argmax()]
            if np.array_equal(chosen, sd):
                break
            sd = chosen

    def _normalise(self, beta: Array) -> tuple[float, Array]:
        exponent = self.design @ beta + self.ln_volume
        top = exponent.max()
        mass = np.exp(exponent - top)
        return top + np.log(mass.sum()), mass / mass.sum()

    def _maximise(self, sd: Array) -> None:
        """Newton's method on the penalised likelihood."""
        used = sd > 0
        design, precision = self.design[:, used], sd[used] ** -2 / self.n_eff

        def score(beta: Array) -> float:
            return self.observed @ beta - self._normalise(beta)[0] - precision @ beta[used] ** 2 / 2

        # Start from the nearest function that this prior allows.
        _, mass = self._normalise(self.beta)
        soft = np.sqrt(mass + 1e-4 / len(mass))
        centred = (design - mass @ design) * soft[:, None]
        old = self.design @ self.beta
        beta = np.zeros_like(self.beta)
        beta[used] = np.linalg.solve(centred.T @ centred + np.diag(precision), centred.T @ ((old - mass @ old) * soft))
        current = score(beta)
        for _ in range(60):
            _, mass = self._normalise(beta)
            mean = mass @ design
            centred = (design - mean) * np.sqrt(mass)[:, None]
            gradient = self.observed[used] - mean - precision * beta[used]
            step = np.zeros_like(beta)
            step[used] = np.linalg.solve(centred.T @ centred + np.diag(precision), gradient)
            promised = self.n_eff * gradient @ step[used]
            for _ in range(30):
                if (trial := score(beta + step)) >= current:
                    beta, current = beta + step, trial
                    break
                step /= 2
            if promised < 0.02:
                break
        self.beta = beta

    def _expand(self, shapes: list[tuple[Array, Array, float]]) -> None:
        """Weigh every prior by its evidence, with the likelihood taken as Gaussian about the fit."""
        self.ln_norm, mass = self._normalise(self.beta)
        self.mean = mass @ self.design
        centred = (self.design - self.mean) * np.sqrt(mass * self.n_eff)[:, None]
        self.hessian = hessian = centred.T @ centred
        self.pull = self.n_eff * (self.observed - self.mean) + hessian @ self.beta
        free = self.basis.free
        self.free_covariance = np.linalg.inv(hessian[np.ix_(free, free)] + np.eye(free.sum()) / _FREE_SD**2)
        absorbed = self.free_covariance @ hessian[free]  # what the quadratic takes of each function
        rest = hessian - hessian[:, free] @ absorbed
        self.families = []
        for sd, amplitudes, weight in shapes:
            used = sd > 0
            curvature, modes = np.linalg.eigh(rest[np.ix_(used, used)] * np.outer(sd[used], sd[used]))
            curvature = np.maximum(curvature, 0)
            vectors = np.zeros((len(sd), len(modes)))
            vectors[used] = sd[used, None] * modes
            vectors[free] = -absorbed[:, used] @ vectors[used]
            pull = self.pull @ vectors
            gain = amplitudes[:, None] ** 2
            ln_evidence = 0.5 * (pull**2 * gain / (1 + gain * curvature) - np.log1p(gain * curvature)).sum(axis=1)
            self.families.append(Family(vectors, curvature, pull, amplitudes, ln_evidence + np.log(weight / len(amplitudes)), sd))

    def ln_density(self, points: Array) -> Array:
        """The most probable fit alone, at many (n, d) points."""
        values = self.basis(self.frame.whiten(points)) @ self.beta - self.ln_norm
        return values + self.frame.ln_jacobian(points)

    def read(self, point: Array) -> Reading:
        free = self.basis.free
        contrast = self.basis(self.frame.whiten(point[None]))[0] - self.mean
        response = np.zeros(len(free))
        response[free] = self.free_covariance @ contrast[free]
        evidence = np.concatenate([[np.log(P["pg"])], *(f.ln_evidence for f in self.families)])
        top = evidence.max()
        total = np.exp(evidence - top).sum()
        first = second = bias = 0.0
        for family in self.families:
            weight = np.exp(family.ln_evidence - top) / total
            modes = family.variance * (contrast @ family.vectors)
            shift = modes @ family.pull
            first, second = first + weight @ shift, second + weight @ shift**2
            bias += weight @ ((modes**2).sum(axis=1) / family.amplitudes**2)
            response += family.vectors @ (weight @ modes)
        value = response @ self.pull + self.mean @ self.beta - self.ln_norm
        influence = np.concatenate(
            [self.basis(self.points[i : i + _CHUNK]) @ response for i in range(0, len(self.points), _CHUNK)]
        )
        self.debug = (bias, second - first**2, response @ self.hessian @ response)
        return Reading(
            float(value + self.frame.ln_jacobian(point)),
            self.n_eff * influence[self.cell],
            float(np.sqrt(bias + max(second - first**2, 0))),
        )


def _compress(z: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Merge rows far closer than any bump is wide: the centroids, their weights, each row's."""
    per_side = {1: 1500, 2: 100}.get(z.shape[1])
    if per_side is None:
        return z, weights, np.arange(len(z))
    spread = np.arcsinh(z)
    _, cell = group(np.round(spread * (per_side / 5)))
    padded = weights + 1e-12 / len(z)
    centroids = np.column_stack([np.bincount(cell, padded * y) for y in z.T])
    return centroids / np.bincount(cell, padded)[:, None], np.bincount(cell, weights), cell
