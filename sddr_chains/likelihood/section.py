"""The fit's integral over the surface on which the tested quantities have given values."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import qr

from ..common.arrays import Array
from ..expressions import Expression
from .integration import Integral, integrate
from .posterior import Posterior
from .proposal import Chart
from .space import Untrusted
from .straightening import Straightening

_NEWTON_STEPS = 40
_NUDGE = 1e-6  # Derivatives are taken over so many standard deviations.
_SOLVED = 1e-10
_MOST_UNSOLVED = 0.002  # If more of the rows are not recovered, there are several solutions.


class Section:
    """Tested quantities t(u) in standard units: parameters, or formulas in them.

    As many parameters as there are quantities are solved for, and the rest are integrated over.
    """

    def __init__(self, posterior: Posterior, formulas: Sequence[Expression]) -> None:
        self.posterior, self.formulas, space = posterior, formulas, posterior.space
        # A lone parameter is used as it is, which may be in its logarithm.
        self._lone = [
            space.names.index(f.formula) if isinstance(f.formula, str) else None for f in formulas
        ]
        self._mean, self._sd = np.zeros(len(formulas)), np.ones(len(formulas))
        values = self(space.u)
        self._mean = space.weights @ values
        self._sd = np.sqrt(space.weights @ (values - self._mean) ** 2)

        u = space.typical
        slopes = self._slopes(u[::10], np.arange(space.dimension))
        self._solved = qr(np.median(slopes, axis=0), pivoting=True)[2][: len(formulas)]
        self._free = ~np.isin(np.arange(space.dimension), self._solved)
        recovered = np.abs(self._solve(u[:, self._free], self(u))[0] - u).max(axis=1) < 1e-3
        if recovered.mean() < 1 - _MOST_UNSOLVED:
            raise Untrusted("the tested formula does not single out one value of a parameter")
        k, joint = len(formulas), np.hstack([self(u), u[:, self._free]])
        zero = np.append(np.full(k, -np.inf), space.zero[self._free])
        bounds = np.hstack([np.tile([[-np.inf], [np.inf]], k), posterior.bounds[:, self._free]])
        self._chart = Chart(joint, bounds, Straightening(joint, zero, kept=k))

    def __call__(self, u: Array) -> Array:
        """The (n, k) quantities at (n, d) points."""
        columns = self.posterior.space.columns(u, clip=False) if None in self._lone else {}
        pairs = zip(self.formulas, self._lone, strict=True)
        values = [formula(columns) if j is None else u[:, j] for formula, j in pairs]
        return (np.column_stack(values) - self._mean) / self._sd

    def standardise(self, point: Array) -> tuple[Array, float]:
        """A test point as t, and ln |dt / dφ| there."""
        space, t, ln_slope = self.posterior.space, point.astype(float), -np.log(self._sd).sum()
        for i, j in enumerate(self._lone):
            if j is not None:
                if space.logarithmic[j]:
                    t[i] = np.log(t[i])
                    ln_slope -= t[i]
                t[i] = (t[i] - space.mean[j]) / space.sd[j]
                ln_slope -= np.log(space.sd[j])
        return (t - self._mean) / self._sd, float(ln_slope)

    def integrate(self, t: Array, ln_factor: Callable[[Array], Array], margin: float) -> Integral:
        """∫ δ(t(u) − t) q(u) exp(ln_factor(u)) du, up to a margin beyond the rows."""

        def integrand(y: Array) -> tuple[Array, Array]:
            joint, ln_stretch = self._chart.points(np.hstack([np.tile(t, (len(y), 1)), y]))
            u, ln_jacobian = self._solve(joint[:, len(t) :], t)
            return u, self.posterior(u, margin) + ln_factor(u) + ln_stretch + ln_jacobian

        if not self._free.any():
            return Integral(*integrand(np.zeros((1, 0))))
        start = self._chart.mixture.given(np.arange(len(self._free)) < len(t), t)
        return integrate(integrand, start, np.random.default_rng([self.posterior.seed, 1]))[1]

    def _slopes(self, u: Array, parameters: Array) -> Array:
        """The (n, k, parameters) derivatives of t."""
        here, nudges = self(u), _NUDGE * np.eye(u.shape[1])[parameters]
        return np.stack([self(u + nudge) - here for nudge in nudges], axis=-1) / _NUDGE

    def _solve(self, free: Array, t: Array) -> tuple[Array, Array]:
        """Complete points by Newton's method. Also gives ln |du / dt|, or −inf where it fails."""
        u = np.zeros((len(free), len(self._free)))
        u[:, self._free] = free
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                slopes, miss = self._slopes(u, self._solved), self(u) - t
                determinant = np.abs(np.linalg.det(slopes))
                sound = (determinant > 1e-12) & np.isfinite(miss.sum(axis=1) + determinant)
                going = sound & (np.abs(miss).max(axis=1) > _SOLVED)
                if not going.any():
                    break
                step = np.linalg.solve(slopes[going], miss[going, :, None])[..., 0]
                if None in self._lone:  # A long step can leave a formula's domain.
                    step = np.clip(step, -1, 1)
                u[np.ix_(going, self._solved)] -= step
            return u, np.where(sound & ~going, -np.log(determinant), -np.inf)
