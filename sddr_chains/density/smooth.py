"""A log-density fitted inside the allowed region, and averaged over how smooth it might be."""

import numpy as np

from ..common.arrays import Array, kish_size
from ..uncertainty import Estimate
from .basis import Basis, group, shapes
from .expansion import FREE_SD, Expansion, Likelihood, Modes
from .frame import Frame

_MARGIN = 2.0  # The fit covers this many standard deviations past the last sample.
_TEMPER = 0.7  # The evidence gets this power, since no shape is exactly right, nor is n_eff.
_SMOOTHING_SCALE = 1.5  # This is for the same reason, and is set by coverage on known densities.
_NODES = {1: 1000, 2: 3000}  # So many integrate the fit, by dimension,
_MANY_NODES = 12_000  # and so many in more dimensions.
# A cut leaves noise in the integral, which must stay below that of the samples.
_SAMPLES_PER_NODE, _MOST_NODES = 4, 60_000
_QUADRATURE_ERROR = 0.0025  # What is left of it adds this for each dimension after the first.


class Smooth:
    """A quadratic plus a random function, or with `gaussian` the quadratic alone."""

    def __init__(self, frame: Frame, *, gaussian: bool = False) -> None:
        self.frame = frame
        self._points, mass, self._cell = _compress(frame.z, frame.sample.weights)
        self._basis = basis = Basis(
            self._points, mass, (frame.root / frame.sd[:, None]).T, frame.touched_bounds()
        )
        seen = self._points[mass > 1e-5 / kish_size(frame.sample.weights)]
        self.n_eff, size = _detail_size(frame), _NODES.get(basis.dimension, _MANY_NODES)
        if frame.sample.target.cuts:
            size = int(np.clip(self.n_eff / _SAMPLES_PER_NODE, size, _MOST_NODES))
        self._low, self._high = seen.min(axis=0) - _MARGIN, seen.max(axis=0) + _MARGIN
        nodes, volume = frame.nodes(self._low, self._high, size)
        if basis.dimension > 2:  # There the quadrature's own noise would pass for structure.
            self.n_eff = 1 / (1 / self.n_eff + 2 / size)
        observed = basis.mean(self._points, mass)
        self._gaussian = gaussian
        ln_volume = np.log(volume) + self._ln_shape(nodes)
        likelihood = Likelihood(observed, basis(nodes), ln_volume, self.n_eff)

        # Fit under one prior, weigh all of them about that fit, and move to the best.
        free, beta = FREE_SD * basis.quadratic, basis.standard_normal
        sd = free if gaussian else free + basis.joint * 0.5**basis.octave
        candidates = [] if gaussian else shapes(basis)
        for _ in range(3):
            beta = likelihood.maximise(beta, sd)
            self._expansion = Expansion(likelihood, beta, basis.quadratic)
            self._modes = [self._expansion.modes(shape) for shape in candidates]
            if gaussian:
                break
            best = max(self._modes, key=lambda modes: _ln_odds(modes).max())
            sd, before = free + best.shape.sd * best.shape.amplitudes[best.ln_evidence.argmax()], sd
            if np.array_equal(sd, before):
                break

    def _ln_shape(self, z: Array) -> Array:
        frame = self.frame
        return np.zeros(len(z)) if self._gaussian else frame.sample.ln_shape(frame.colour(z))

    def ln_density(self, points: Array) -> Array:
        """The most probable fit alone, at many (n, d) points; −inf far from every sample."""
        return self.ln_whitened(self.frame.whiten(points)) + self.frame.ln_jacobian(points)

    def ln_whitened(self, z: Array) -> Array:
        """The same as a density in z."""
        values = self._basis.combine(z, self._expansion.beta) - self._expansion.ln_norm
        values += self._ln_shape(z)
        return np.where(np.all((self._low <= z) & (z <= self._high), axis=1), values, -np.inf)

    def read(self, point: Array) -> Estimate:
        """The average over all priors at one point. Its error is that of the smoothing alone."""
        fit, free = self._expansion, self._basis.quadratic
        contrast = self._basis(self.frame.whiten(point[None]))[0] - fit.mean
        response = np.zeros(len(free))  # The value responds so to the likelihood's gradient.
        response[free] = fit.free_covariance @ contrast[free]
        ln_odds = [_ln_odds(modes) for modes in self._modes]
        ln_total = np.logaddexp.reduce(np.concatenate([[0.0], *ln_odds]))
        shift = shift_squared = bias_squared = 0.0
        for modes, own in zip(self._modes, ln_odds, strict=True):
            chance = np.exp(own - ln_total)
            responses = modes.variance * (contrast @ modes.vectors)
            shifts = responses @ modes.slope
            shift, shift_squared = shift + chance @ shifts, shift_squared + chance @ shifts**2
            bias_squared += chance @ ((responses**2).sum(axis=1) / modes.shape.amplitudes**2)
            response += modes.vectors @ (chance @ responses)
        value = response @ fit.slope + fit.mean @ fit.beta - fit.ln_norm
        value += self.frame.sample.ln_shape(point[None])[0]
        smoothing = np.sqrt(bias_squared + max(shift_squared - shift**2, 0))
        return Estimate(
            value + self.frame.ln_jacobian(point),
            np.hypot(_SMOOTHING_SCALE * smoothing, _QUADRATURE_ERROR * (len(point) - 1)),
            "smooth",
            influence=self.n_eff * self._basis.combine(self._points, response)[self._cell],
        )


def _ln_odds(modes: Modes) -> Array:
    """Of each of a shape's amplitudes against the plain Gaussian, given the samples."""
    return _TEMPER * modes.ln_evidence + np.log(modes.shape.odds / len(modes.ln_evidence))


def _detail_size(frame: Frame) -> float:
    """The effective sample size for fine structure, which a chain forgets sooner than its mean."""
    weights, ripples = frame.sample.weights, np.sin(2.6 * frame.z)
    ripples -= frame.z * (weights @ (ripples * frame.z))
    return float(np.mean([frame.sample.n_eff(ripple) for ripple in ripples.T]))


def _compress(z: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Merge rows far closer than any bump is wide: the centroids, their weights, each row's."""
    cells_per_sd = {1: 300, 2: 20}.get(z.shape[1])
    if cells_per_sd is None:
        return z, weights, np.arange(len(z))
    _, cell = group(np.round(np.arcsinh(z) * cells_per_sd))
    padded = weights + 1e-12 / len(z)
    centroids = np.column_stack([np.bincount(cell, padded * y) for y in z.T])
    return centroids / np.bincount(cell, padded)[:, None], np.bincount(cell, weights), cell
