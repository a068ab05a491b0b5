"""Whitened coordinates for a sample, and quadrature over its allowed region."""

import numpy as np

from ..common.arrays import Array
from ..common.errors import Refusal
from ..common.lattice import lattice
from .sample import Sample

_EVEN_NODES = 0.3  # This share of the nodes ignores the samples, to hold the fit down elsewhere.
_TOUCHING = 0.2  # Samples within so many standard deviations of a bound touch it.
_BINS = 16  # The other nodes follow a histogram of the samples with so many bins.
_NOWHERE = 1e3  # Rows without weight are put here, out of every neighbourhood.


class Frame:
    """Coordinates z in which the sample has zero mean and unit covariance."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        axes = sample.target.axes
        self.log = np.array([a.logarithmic and a.low >= 0 for a in axes])
        u = self._stretch(sample.x)
        self.mean = sample.weights @ u
        covariance = (u - self.mean).T @ ((u - self.mean) * sample.weights[:, None])
        self.sd = np.sqrt(np.diag(covariance))
        if (
            not self.sd.all()
            or np.linalg.eigvalsh(covariance / np.outer(self.sd, self.sd))[0] < 1e-9
        ):
            raise Refusal(
                f"{', '.join(sample.target.names)} do not vary independently in this run, so "
                "they have no joint density. Test fewer of them."
            )
        self.root = np.linalg.cholesky(covariance)
        self._inverse = np.linalg.inv(self.root)
        self.z = self.whiten(sample.x)
        self.z[sample.weights == 0] = _NOWHERE

    def _stretch(self, x: Array) -> Array:
        u = np.array(x, float)
        u[..., self.log] = np.log(np.maximum(u[..., self.log], 1e-300))
        return u

    def whiten(self, x: Array) -> Array:
        return (self._stretch(x) - self.mean) @ self._inverse.T

    def colour(self, z: Array) -> Array:
        """The inverse of `whiten`."""
        x = z @ self.root.T + self.mean
        x[..., self.log] = np.exp(x[..., self.log])
        return x

    def touched_bounds(self) -> list[tuple[Array, float]]:
        """Each prior bound that the samples touch, as the (n, c) of the region z · n > c."""
        found = []
        limits = np.array([(axis.low, axis.high) for axis in self.sample.target.axes]).T
        for sign, bounds in zip(
            (1, -1), (self._stretch(limits) - self.mean) / self.sd, strict=True
        ):
            for normal, bound in zip(
                sign * self.root / self.sd[:, None], sign * bounds, strict=True
            ):
                if (self.z[self.sample.weights > 0] @ normal).min() < bound + _TOUCHING:
                    found.append((normal, float(bound)))
        return found

    def ln_jacobian(self, x: Array) -> Array:
        """What turns a log-density in z into one in x."""
        return -np.log(np.diag(self.root)).sum() - self._stretch(x)[..., self.log].sum(axis=-1)

    def nodes(
        self, low: Array, high: Array, size: int, *, around: Array | None = None
    ) -> tuple[Array, Array]:
        """Points z and their volumes, filling the part of a box in z that is in the allowed region.

        They are densest `around` a point, by default the mean. Each coordinate spans just the
        range that the earlier ones leave it, so the prior's bounds cost no accuracy.
        """
        edges = self._stretch(np.array([self.sample.low, self.sample.high])) - self.mean
        core = 2.5 if len(low) < 3 else 1.5  # Nodes thin out beyond so many standard deviations.
        unit = lattice(size, len(low))
        z, volume = np.zeros_like(unit), np.full(len(unit), 1 / len(unit))
        middle = np.zeros(len(low)) if around is None else around

        def compressed(values: Array, j: int) -> Array:
            offsets = np.clip(values, low[j], high[j]) - middle[j]
            return offsets / np.hypot(offsets, core)

        def span(points: Array, j: int) -> Array:
            ends = (edges[:, j, None] - points[:, :j] @ self.root[j, :j]) / self.root[j, j]
            return compressed(ends, j)

        for j, place in enumerate(unit.T):
            # A small mismatch with the posterior in each of many coordinates wastes most nodes.
            if around is None and len(low) > 2:
                first, last = span(self.z, j)
                seen = (compressed(self.z[:, j], j) - first) / np.maximum(last - first, 1e-300)
                place, stretch = _following(place, seen, self.sample.weights)
                volume *= stretch
            first, last = span(z, j)
            t = first + (last - first) * place
            z[:, j] = middle[j] + core * t / np.sqrt(1 - t**2)
            volume *= (last - first) * core / (1 - t**2) ** 1.5
        inside = (volume > 0) & self.sample.contains(self.colour(z))
        return z[inside], volume[inside]

    def ball(self, centre: Array, radius: float) -> tuple[Array, Array]:
        """Nodes and volumes of the part of a ball in z that is in the allowed region."""
        size = 100 * 3 ** len(centre)
        z, volume = self.nodes(centre - radius, centre + radius, size, around=centre)
        inside = np.linalg.norm(z - centre, axis=1) <= radius
        return z[inside], volume[inside]


def _following(even: Array, seen: Array, weights: Array) -> tuple[Array, Array]:
    """Even places in [0, 1] moved to follow the samples' places, and how each is stretched."""
    knots = np.linspace(0, 1, _BINS + 1)
    held = np.histogram(seen, knots, weights=weights)[0]
    shares = _EVEN_NODES / _BINS + (1 - _EVEN_NODES) * held / held.sum()
    below = np.append(0, np.cumsum(shares))
    return np.interp(even, below, knots), 1 / (_BINS * shares[np.searchsorted(below[1:-1], even)])
