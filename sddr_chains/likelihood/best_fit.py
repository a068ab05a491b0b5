"""The highest point of the fitted likelihood in each of two models."""

import ast
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from ..common.arrays import Array, Columns, quantile, std
from ..expressions import Expression, syntax
from ..uncertainty import Estimate
from ..uncertainty.estimate import by_chance
from .posterior import Posterior
from .section import Section
from .space import Untrusted

_STARTS, _SEARCHES = 300, 4  # Of so many rows, the best few each start a search for the peak.
_SAME_HEIGHT = 1e-3  # Once two searches end this near in ln L, the rest are skipped.
_NEARBY_ROWS = 100  # The misfit of so many of the nearest rows stands for that at a peak.
_NUDGE = 1e-4  # This is the step for derivatives, in standard deviations.
_TOUCHING = 1e-3  # A point so many standard deviations from a limit is on it.
# A peak may lie so many standard deviations beyond the rows: hardly any, unless a test drags it.
_BEYOND, _BEYOND_ON_SLICE = 0.3, 3.0
# A parameter matters if ln L varies by the first over its range, and is constrained by the second.
_FELT, _CONSTRAINED = 0.3, 1.5
_DORMANT = 0.2  # It is dormant where it is unconstrained, with under this share of its effect.


@dataclass(frozen=True)
class Domain:
    """Where one model's parameters may lie: within some limits, with some formulas at values."""

    limits: tuple[Expression, ...]
    formulas: Sequence[Expression]
    values: Array


class BestFits:
    """Both models' peaks of the fitted ln L plus `ln_data`, which is known exactly."""

    def __init__(
        self,
        posterior: Posterior,
        ln_data: Callable[[Columns], Array],
        base: Domain,
        extended: Domain,
    ) -> None:
        self.posterior, self.space, self._ln_data = posterior, posterior.space, ln_data
        self._domains = base, extended
        first = self._peak(base, np.zeros((0, self.space.dimension)))
        self.peaks = np.array([first, self._peak(extended, first[None])])

    @property
    def delta_chi2(self) -> Estimate:
        """The extended model's least χ² less the base model's."""
        space, posterior = self.space, self.posterior
        each = -2 * np.diff(self._ln_l(self.peaks))[:, 0]  # There is one for each of the two fits.
        whiten = np.linalg.inv(np.linalg.cholesky(space.covariance)).T
        distances = (np.linalg.norm((space.u - u) @ whiten, axis=1) for u in self.peaks)
        misfits = [np.mean(posterior.misfit[np.argsort(d)[:_NEARBY_ROWS]] ** 2) for d in distances]
        found = Estimate(each.mean(), np.ptp(each)).widened(*2 * np.sqrt(misfits))
        for omission, chance in posterior.undecided.items():
            found += by_chance(-2 * np.diff(omission.at(self.peaks))[0], chance)
        return found

    def on_a_limit(self, tested: Collection[str]) -> Array:
        """Whether each peak touches or breaks a limit on these, or one that only one model has."""
        base, extended = ({*domain.limits} for domain in self._domains)
        telling = [x for x in base | extended if x not in base & extended or {*x.names} & {*tested}]
        is_tested = np.isin(self.space.names, list(tested))
        inside = np.minimum(
            self.peaks - self.posterior.bounds[0], self.posterior.bounds[1] - self.peaks
        )
        slack = np.hstack([self._slack(telling)(self.peaks), inside[:, is_tested]])
        return slack.min(axis=1) < _TOUCHING

    @property
    def dormant(self) -> list[str]:
        """The parameters that matter at the extended model's peak, but not at the base model's."""
        space, names = self.space, []
        for j, name in enumerate(space.names):
            along = quantile(space.u[:, j], np.linspace(0.02, 0.98, 9), space.weights)
            moved = np.repeat(self.peaks, len(along), axis=0)
            moved[:, j] = np.tile(along, 2)
            base, extended = np.ptp(self._ln_l(moved).mean(axis=0).reshape(2, -1), axis=1)
            if extended > _FELT and base < min(_DORMANT * extended, _CONSTRAINED):
                names.append(name)
        return names

    def _ln_l(self, u: Array) -> Array:
        """By each fit, as a (2, n) array."""
        restored = sum(omission.at(u) for omission in self.posterior.restored)
        return self.posterior.model(u) + restored + self._ln_data(self.space.columns(u, clip=False))

    def _slack(self, limits: Sequence[Expression]) -> Callable[[Array], Array]:
        """How far (n, d) points lie inside each limit and each wall, in standard deviations."""
        space, margins = self.space, [_margin(syntax.read(limit.text)) for limit in limits]
        rows = space.columns(space.u)
        units = [float(std(margin(rows), space.weights)) or 1.0 for margin in margins]

        def slack(u: Array) -> Array:
            columns = space.columns(u, clip=False)
            own = [margin(columns) / unit for margin, unit in zip(margins, units, strict=True)]
            walls = [wall.clearance(u).mean(axis=0) + wall.blur for wall in self.posterior.walls]
            return np.reshape(own + walls, (-1, len(u))).T

        return slack

    def _peak(self, domain: Domain, also: Array) -> Array:
        """Climb from the best of the likeliest rows and of the points in `also`."""
        space, bounds = self.space, self.posterior.bounds
        beyond = _BEYOND_ON_SLICE if domain.formulas else _BEYOND
        far = np.array([space.u.min(axis=0) - beyond, space.u.max(axis=0) + beyond])
        low, high = np.maximum(bounds[0], far[0]), np.minimum(bounds[1], far[1])
        limits, offset = self._slack(domain.limits), self._offset(domain)

        def slack(u: Array) -> Array:
            # A little room keeps a limit from coinciding with a fixed value, which stalls a search.
            return np.hstack([limits(u), u - low, high - u]) + _NUDGE

        def height(u: Array) -> Array:
            return self._ln_l(u).mean(axis=0)

        starts = np.vstack([self._starts(offset, limits).clip(low, high), also])
        allowed = (slack(starts) > -_TOUCHING).all(1) & (np.abs(offset(starts)) < 0.5).all(1)
        starts = starts[np.argsort(1e3 * ~allowed - height(starts))[:_SEARCHES]]
        root = np.linalg.cholesky(space.covariance)
        peak, top = None, -np.inf
        for start in starts:
            found = _climb(height, slack, offset, start, _rounding(height, start, root))
            if found is not None:
                before, reached = top, height(found[None]).item()
                peak, top = (found, reached) if reached > top else (peak, top)
                if abs(reached - before) < _SAME_HEIGHT:
                    break
        if peak is None:
            raise Untrusted("the search for its highest point did not settle")
        if (np.abs(peak - far) < _TOUCHING).any():
            raise Untrusted("the likelihood goes on rising beyond the samples")
        return peak

    def _offset(self, domain: Domain) -> Callable[[Array], Array]:
        """How far (n, d) points lie from each of a model's fixed values, in standard deviations."""
        if not domain.formulas:
            return lambda u: u[:, :0]
        section = Section(self.posterior, domain.formulas)
        t, _ = section.standardise(domain.values)
        return lambda u: section(u) - t

    def _starts(self, offset: Callable[[Array], Array], limits: Callable[[Array], Array]) -> Array:
        """The likeliest allowed rows near the fixed values, moved onto them along a trend."""
        space, offsets = self.space, offset(self.space.u)
        ln_l = space.log_likelihood + self._ln_data(space.columns(space.u))
        ln_l = ln_l + sum(omission.at_rows for omission in self.posterior.restored)
        merit = ln_l - 10 * np.sum(offsets**2, axis=1) - 1e3 * (limits(space.u) < 0).any(axis=1)
        rows = np.argsort(-merit)[:_STARTS]
        return space.u[rows] - offsets[rows] @ space.trend(offsets)


def _rounding(height: Callable[[Array], Array], u: Array, root: Array) -> Array:
    """The posterior's own steps, shortened where the height bends more sharply, as on a ridge."""
    d = len(u)
    steps = _TOUCHING * np.vstack([np.zeros(d), root.T])
    with np.errstate(all="ignore"):
        grid = height(u + (steps[:, None] + steps).reshape(-1, d)).reshape(d + 1, d + 1)
        bends = (grid[1:, 1:] - grid[:1, 1:] - grid[1:, :1] + grid[0, 0]) / _TOUCHING**2
    curvatures, axes = np.linalg.eigh(np.where(np.isfinite(bends), bends, 0))
    return root @ axes / np.sqrt(np.maximum(np.abs(curvatures), 1))


def _climb(
    height: Callable[[Array], Array],
    slack: Callable[[Array], Array],
    offset: Callable[[Array], Array],
    start: Array,
    root: Array,
) -> Array | None:
    """Maximise the height where no slack is negative and every offset is zero, if that succeeds.

    Each is a function of (n, d) points. Steps are in units of `root`, where L is round.
    """
    d = len(start)
    stencil = _NUDGE * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])

    @lru_cache(3)
    def near(function: Callable[[Array], Array], z: tuple[float, ...]) -> tuple[Array, Array]:
        """The values and the slopes, from one call."""
        with np.errstate(all="ignore"):
            values = np.nan_to_num(function(start + (z + stencil) @ root.T), nan=-1e9, neginf=-1e9)
        return values[0], (values[1 : d + 1] - values[d + 1 :]).T / (2 * _NUDGE)

    def constraint(kind: str, function: Callable[[Array], Array]) -> dict[str, object]:
        return {
            "type": kind,
            "fun": lambda z: near(function, tuple(z))[0],
            "jac": lambda z: near(function, tuple(z))[1].copy(),
        }

    top = height(start[None]).item()
    found = minimize(
        lambda z: top - near(height, tuple(z))[0],
        np.zeros(d),
        jac=lambda z: -near(height, tuple(z))[1],
        method="SLSQP",
        constraints=[constraint("ineq", slack), constraint("eq", offset)],
        options={"ftol": 1e-6, "maxiter": 200},
    )
    at_a_cliff = not np.abs(found.jac).max() < 1 / _NUDGE
    return start + root @ found.x if found.success and not at_a_cliff else None


def _margin(node: ast.expr) -> Callable[[Columns], Array]:
    """A function that is positive where a condition holds, and if possible zero on its border."""
    match node:
        case ast.Compare(left=left, ops=ops, comparators=right):
            pairs = zip(pairwise(map(Expression.from_tree, [left, *right])), ops, strict=True)
            sides = [(a, b) if isinstance(op, ast.Gt | ast.GtE) else (b, a) for (a, b), op in pairs]
            return lambda columns: np.min([a(columns) - b(columns) for a, b in sides], axis=0)
        case ast.BoolOp(op=op, values=values):
            parts, join = [*map(_margin, values)], np.min if isinstance(op, ast.And) else np.max
            return lambda columns: join([part(columns) for part in parts], axis=0)
        case ast.BinOp(left=left, op=op, right=right):
            word = ast.And() if isinstance(op, ast.BitAnd) else ast.Or()
            return _margin(ast.BoolOp(word, [left, right]))
        case ast.UnaryOp(operand=operand):
            opposite = _margin(operand)
            return lambda columns: -opposite(columns)
    condition = Expression.from_tree(node)
    return lambda columns: condition(columns) - 0.5
