"""Gaussian mixtures to draw from, in coordinates that have no bounds.

The numbers here and in `integration.py` change only how many draws an integral needs. Its error is
measured, whatever they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..common.arrays import Array
from .straightening import Straightening

_PRESSED = 2.5  # A bound nearer than this many standard deviations shapes the posterior.
_LOOSE = 0.6  # A parameter that stays this wide when the others are held is on no degeneracy.
_WIDTH = 1.6  # Quantiles of a normal distribution of this width stretch a parameter.


class Chart:
    """Coordinates y in which a mixture fits the equally weighted points `u`, and that mixture.

    They are straightened, and a loose parameter that presses on a bound is stretched, so that a
    flat posterior is near normal.
    """

    def __init__(self, u: Array, bounds: Array, straightening: Straightening) -> None:
        loose = np.diag(np.linalg.inv(np.atleast_2d(np.cov(u.T)))) < _LOOSE**-2
        untouched = (straightening.forward(u) == u).all(axis=0)
        self._straightening = straightening
        self._pressed = loose & untouched & (np.abs(bounds) < _PRESSED).any(axis=0)
        self._first, last = ndtr(bounds[:, self._pressed] / _WIDTH)
        self._span = last - self._first
        self.mixture = Mixture.fit(self.coordinates(u), int(np.clip(72 // u.shape[1], 4, 8)))

    def coordinates(self, u: Array) -> Array:
        y = self._straightening.forward(u)
        share = (ndtr(u[:, self._pressed] / _WIDTH) - self._first) / self._span
        y[:, self._pressed] = ndtri(np.clip(share, 1e-5, 1 - 1e-5))
        return y

    def points(self, y: Array) -> tuple[Array, Array]:
        """The points u, and ln |du/dy|."""
        y, stretched = y.copy(), y[:, self._pressed]
        z = ndtri(np.clip(self._first + self._span * ndtr(stretched), 1e-300, 1 - 1e-16))
        y[:, self._pressed] = _WIDTH * z
        u, ln_jacobian = self._straightening.backward(y)
        ln_slopes = np.log(_WIDTH * self._span) + (z**2 - stretched**2) / 2
        return u, ln_jacobian + ln_slopes.sum(axis=1)


@dataclass(frozen=True)
class Mixture:
    """Normal distributions, with one entry of each array for each."""

    shares: Array
    means: Array
    covariances: Array

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    @classmethod
    def fit(cls, y: Array, components: int) -> "Mixture":
        """Fit points, starting from slices across their least normal coordinate."""
        ranks = (np.arange(40) + 0.5) / 40
        quantiles = np.quantile(y, ranks, axis=0)
        normality = ((quantiles - quantiles.mean(0)) / (quantiles.std(0) + 1e-300)).T @ ndtri(ranks)
        column = int(normality.argmin())
        slices = np.searchsorted(quantiles[:, column], y[:, column]) * components // 41
        weights = np.ones(len(y))
        return cls._from_memberships(y, weights, np.eye(components)[slices].T).refit(y, weights, 15)

    @classmethod
    def _from_memberships(cls, y: Array, weights: Array, memberships: Array) -> "Mixture":
        masses = memberships * weights / weights.sum()
        masses = masses[masses.sum(axis=1) > 1e-3]
        shares = masses.sum(axis=1)
        means = masses @ y / shares[:, None]
        scaled = (
            (y - mean) * np.sqrt(mass)[:, None] for mean, mass in zip(means, masses, strict=True)
        )
        own = np.array([offsets.T @ offsets for offsets in scaled]) / shares[:, None, None]
        # A component with few points borrows its shape from the rest.
        counts = shares**2 / (masses**2).sum(axis=1)
        borrowed = (y.shape[1] / (y.shape[1] + counts))[:, None, None]
        pooled = np.tensordot(shares, own, 1) + 1e-12 * np.eye(y.shape[1])
        return cls(shares / shares.sum(), means, (1 - borrowed) * own + borrowed * pooled)

    def refit(self, y: Array, weights: Array, steps: int) -> "Mixture":
        """Expectation-maximisation from this mixture."""
        mixture = self
        for _ in range(steps):
            parts = mixture._ln_parts(y)
            parts = np.exp(parts - parts.max(axis=0))
            mixture = self._from_memberships(y, weights, parts / parts.sum(axis=0))
        return mixture

    def given(self, fixed: Array, values: Array) -> "Mixture":
        """The mixture of the other coordinates, where those in the mask have these values."""
        c = self.covariances
        known = Mixture(self.shares, self.means[:, fixed], c[:, fixed][:, :, fixed])
        cross = c[:, ~fixed][:, :, fixed]
        slope = cross @ np.linalg.inv(known.covariances)
        ln_shares = known._ln_parts(values[None])[:, 0]
        shares = np.exp(ln_shares - ln_shares.max()) + 0.02
        return Mixture(
            shares / shares.sum(),
            self.means[:, ~fixed] + (slope @ (values - known.means)[:, :, None])[:, :, 0],
            c[:, ~fixed][:, :, ~fixed] - slope @ cross.transpose(0, 2, 1),
        )

    def widened(self) -> "Mixture":
        """With heavier tails, which keep importance weights bounded."""
        d = self.dimension
        narrow, wide = 1 + 0.25 / d**0.5, 1 + 5 / (d + 1) ** 0.7
        return Mixture(
            np.concatenate([0.8 * self.shares, 0.2 * self.shares]),
            np.concatenate([self.means, self.means]),
            np.concatenate([narrow * self.covariances, wide * self.covariances]),
        )

    def draw(self, unit: Array) -> Array:
        """Points from the (n, d + 1) unit cube, whose first coordinate picks the component."""
        component = np.searchsorted(np.cumsum(self.shares)[:-1], unit[:, 0])
        y = ndtri(unit[:, 1:])
        for k, root in enumerate(np.linalg.cholesky(self.covariances)):
            y[component == k] = self.means[k] + y[component == k] @ root.T
        return y

    def ln_density(self, y: Array) -> Array:
        parts = self._ln_parts(y)
        top = parts.max(axis=0)
        return top + np.log(np.exp(parts - top).sum(axis=0))

    def _ln_parts(self, y: Array) -> Array:
        roots = np.linalg.cholesky(self.covariances)
        pairs = zip(np.linalg.inv(roots), self.means, strict=True)
        whitened = (inverse @ y.T - (inverse @ mean)[:, None] for inverse, mean in pairs)
        squares = np.array([np.einsum("dn,dn->n", z, z) for z in whitened])
        scale = np.log(self.shares) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        return scale[:, None] - (squares + y.shape[1] * np.log(2 * np.pi)) / 2
