"""A log-likelihood as a sum of squares, each the output of a small neural network.

A χ² has this form, with residuals that are nearly linear in the parameters. So a few hidden
units follow what would take a polynomial thousands of terms, and the fit cannot run away upwards.
"""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array
from .terms import evaluate, quadratic

# These were chosen by the held-out scatter on Planck-like and DES-like runs.
_BATCH = 256
_RATE = 0.2  # This is divided by the number of parameters, counted as at least eight.
_STEPS_PER_PARAMETER, _FEWEST_STEPS = 330, 800
_WORK = 56_000  # With no more steps times parameters than this, a fit takes about a second.
_DECAY = 15.0  # The hidden units are drawn towards zero by so many rows' worth of misfit.
_OUTLIER = 3.0  # A row that is missed by more than so many mean misses counts no more.
_SPARE_SQUARES = 8  # There is also one for each parameter.
_WARM_UP = 30  # The rate rises over so many steps.


@dataclass(frozen=True)
class Network:
    """r₀ − ½ (r₁² + r₂² + ...), where r is linear in the point and in one hidden layer."""

    inner: Array  # Its shape is (1 + d, hidden units).
    outer: Array  # Its shape is (1 + d + hidden units, 1 + squares).

    def __call__(self, z: Array) -> Array:
        return self.layers(_with_ones(z))[0]

    def layers(self, inputs: Array) -> tuple[Array, Array, Array, Array]:
        """The value, r, what r is linear in, and the slope of each hidden unit."""
        linear = inputs @ self.inner
        hidden = np.sqrt(1 + linear * linear)
        features = np.hstack([inputs, hidden - 1])
        r = features @ self.outer
        return r[:, 0] - np.einsum("ij,ij->i", r[:, 1:], r[:, 1:]) / 2, r, features, linear / hidden


def fit_network(z: Array, target: Array, weights: Array) -> Network:
    """Fit whitened (n, d) points by stochastic descent, from the best quadratic."""
    (n, d), rng = z.shape, np.random.default_rng(0)
    steps = min(max(_STEPS_PER_PARAMETER * d, _FEWEST_STEPS), _WORK // d)
    batches = rng.choice(n, (steps, _BATCH), p=weights / weights.sum())
    some = batches[:20].ravel()
    network = _from_quadratic(z[some], target[some], rng)
    inner, outer = _Descent(network.inner), _Descent(network.outer)
    inputs, target, mean_miss = _with_ones(z), target.astype(np.float32), 1.0
    for step, rows in enumerate(batches):
        batch = inputs[rows]
        value, r, features, slopes = network.layers(batch)
        miss = value - target[rows]
        mean_miss += (float(np.abs(miss).mean()) - mean_miss) / _WARM_UP
        r[:, 0] = -1
        by_r = r * np.clip(-miss / mean_miss, -_OUTLIER, _OUTLIER)[:, None] / _BATCH
        by_outer = features.T @ by_r
        by_inner = batch.T @ (by_r @ network.outer[1 + d :].T * slopes)
        by_outer[1 + d :] += _DECAY * mean_miss / n * network.outer[1 + d :]
        by_inner[1:] += _DECAY * mean_miss / n * network.inner[1:]
        rate = _RATE / max(d, 8) * min((step + 1) / _WARM_UP, 1 - step / steps)
        inner.move(by_inner, step, rate)
        outer.move(by_outer, step, rate)
    return network


def _with_ones(z: Array) -> Array:
    return np.column_stack([np.ones(len(z)), z]).astype(np.float32)


def _from_quadratic(z: Array, target: Array, rng: np.random.Generator) -> Network:
    """A network that is nearly the best quadratic, with random hidden units that barely count."""
    d = z.shape[1]
    terms = evaluate(quadratic(d), z.T)
    best = np.linalg.solve(terms @ terms.T + 1e-6 * np.eye(len(terms)), terms @ target)
    hessian = np.zeros((d, d))
    hessian[np.triu_indices(d)] = best[1 + d :]
    curvatures, axes = np.linalg.eigh(-hessian - hessian.T)
    units = int(np.clip(5 * d, 24, 64))
    inner = rng.normal(0, 0.7, (1 + d, units))
    inner[1:] /= d**0.5
    outer = rng.normal(0, 0.01, (1 + d + units, 1 + d + _SPARE_SQUARES))
    outer[: 1 + d, 0] = best[: 1 + d]
    outer[1 : 1 + d, 1 : 1 + d] = axes * np.sqrt(np.maximum(curvatures, 0.05))
    return Network(inner.astype(np.float32), outer.astype(np.float32))


class _Descent:
    """Adam in the principal axes of a matrix's gradients: SOAP (Vyas et al. 2024)."""

    _MOMENTUM_STEPS, _MEMORY_STEPS = 15, 40

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.mean, self.square = np.zeros_like(matrix), np.zeros_like(matrix)
        self.rows, self.columns = (np.zeros((n, n), np.float32) for n in matrix.shape)

    def move(self, gradient: Array, step: int, rate: float) -> None:
        memory = min(step + 1, self._MEMORY_STEPS)
        if step < 8 or step % 2:  # The axes turn slowly, so half of the gradients are enough.
            self.rows += (gradient @ gradient.T - self.rows) * (2 / (memory + 1))
            self.columns += (gradient.T @ gradient - self.columns) * (2 / (memory + 1))
        if step < 8 or step % self._MEMORY_STEPS == 0:
            self.left, self.right = np.linalg.eigh(self.rows)[1], np.linalg.eigh(self.columns)[1]
        self.mean += (gradient - self.mean) / self._MOMENTUM_STEPS
        self.square += ((self.left.T @ gradient @ self.right) ** 2 - self.square) / memory
        turned = self.left.T @ self.mean @ self.right / (np.sqrt(self.square) + 1e-12)
        self.matrix -= rate * (self.left @ turned.clip(-1, 1) @ self.right.T)
