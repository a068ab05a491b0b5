"""Growing a sparse fit term by term, for as long as held-out rows say that it improves."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dger

from ...types import Array
from .candidates import Candidates, quadratic
from .terms import Dip, Term, evaluate
import os,json
P=dict(floor=2e-4,cand=240,dips=40,add=60,rounds=14,more=500,tol=1e-9,pen=0.,up=0.,prune=100,bc=.5,nc=.3)
P.update(json.loads(os.environ.get("S", "{}")))


@dataclass(frozen=True)
class Points:
    """Rows to fit."""

    v: Array  # (variables, n)
    target: Array
    root_weights: Array


@dataclass(frozen=True)
class Fit:
    """Coefficients on some terms: the best fit's, and those of a rougher one on the way to it."""

    terms: list[Term]
    best: Array
    rough: Array


class _Growth:
    """A least-squares fit, kept as a QR factorisation that terms are added to."""

    def __init__(self, points: Points, most: int) -> None:
        self.points = points
        self.terms: list[Term] = []
        self.values = np.empty((most, len(points.target)))  # each term, times the root weights
        self.q = np.empty_like(self.values)
        self.r = np.zeros((most, most))
        self.projection = np.zeros(most)
        self.residual = points.target * points.root_weights

    def weighted(self, terms: list[Term]) -> Array:
        values = evaluate(terms, self.points.v)
        values *= self.points.root_weights
        return values

    def add(self, terms: list[Term], values: Array, overlap: Array) -> None:
        """Append terms, given their weighted values and their overlap with the present basis."""
        old, new = len(self.terms), slice(len(self.terms), len(self.terms) + len(terms))
        rest = values - overlap @ self.q[:old]
        if old:  # rounding leaves a little of the old basis in terms that it nearly spans
            again = rest @ self.q[:old].T
            rest -= again @ self.q[:old]
            overlap = overlap + again
        gram = rest @ rest.T
        root = np.linalg.cholesky(gram + np.diag(1e-13 * np.diag(gram)))
        self.q[new] = solve_triangular(root, np.eye(len(root)), lower=True) @ rest
        self.r[:old, new], self.r[new, new] = overlap.T, root.T
        self.values[new] = values
        for _ in range(2):
            step = self.q[new] @ self.residual
            self.projection[new] += step
            self.residual = self.residual - step @ self.q[new]
        self.terms += terms

    def add_best(self, terms: list[Term], most: int) -> int:
        """Forward selection among candidates. Returns how many were worth adding."""
        values = self.weighted(terms)
        overlap = values @ self.q[: len(self.terms)].T
        gram = values @ values.T
        whole = np.diag(gram).copy()
        gram -= overlap @ overlap.T
        left, pull = np.diag(gram).copy(), values @ self.residual
        squares = float(self.residual @ self.residual)
        cost = np.array([(P['bc'] if t.width == .01 else 1 + P['nc'] / t.width) if isinstance(t, Dip) else (1 + P["pen"]) ** (len(t) - 3) for t in terms])
        chosen: list[int] = []
        columns = np.zeros((most, len(terms)))
        while len(chosen) < most:
            gain = pull**2 / np.where(left > P["tol"] * whole, left, np.inf)
            k = int((gain / cost).argmax())
            if gain[k] < 12 * squares / len(self.residual) or squares < 1e-6 * (self.residual @ self.residual):
                break
            column = (gram[k] - columns[: len(chosen), k] @ columns[: len(chosen)]) / left[k] ** 0.5
            pull = pull - column * pull[k] / left[k] ** 0.5
            left = left - column**2
            columns[len(chosen)], squares = column, squares - gain[k]
            chosen.append(k)
        if chosen:
            self.add([terms[k] for k in chosen], values[chosen], overlap[chosen])
        return len(chosen)

    def coefficients(self) -> Array:
        size = len(self.terms)
        return solve_triangular(self.r[:size, :size], self.projection[:size])

    def pruned(self, size: int, kept: int) -> Array:
        """The fit on the first `size` terms, without those after `kept` that later ones made idle.

        Idle terms cancel each other among the rows, but not beyond them.
        """
        spread = solve_triangular(self.r[:size, :size], np.eye(size))
        projection = self.projection[:size]
        squares = self.residual @ self.residual + self.projection[size:] @ self.projection[size:]
        optional = np.arange(size) >= kept
        gone = np.zeros(size, bool)
        while optional.any():
            rows = spread[optional]
            loss = (rows @ projection) ** 2 / np.einsum("ij,ij->i", rows, rows)
            if loss.min() > P["prune"] * squares / len(self.residual):
                break
            k = np.flatnonzero(optional)[loss.argmin()]
            direction = spread[k] / np.linalg.norm(spread[k])
            spread = dger(-1.0, direction, spread @ direction, a=spread.T, overwrite_a=True).T
            optional[k], gone[k] = False, True
        return np.where(gone, 0, spread @ projection)


def grow(points: Points, held_out: Points, bounds: Array, seed: int) -> Fit:
    """Start from the full quadratic, and add the terms that help most."""
    d = len(points.v) // 2
    start = quadratic(d)
    most = max(min(len(start) + P["more"], len(points.target) // 3), len(start))
    growth, candidates = _Growth(points, most), Candidates(points.v, points.root_weights, bounds, seed)
    growth.add(start, growth.weighted(start), np.zeros((len(start), 0)))
    # The principal components' squares and products seed their own family of terms.
    seeds = [tuple(j + d for j in term) for term in start if term]
    seed_values = growth.weighted(seeds)
    tested = np.empty((most, len(held_out.target)))
    stages: list[tuple[float, Array]] = []
    done = 0
    for _ in range(P["rounds"]):
        size = len(growth.terms)
        tested[done:size], done = evaluate(growth.terms[done:], held_out.v), size
        beta = growth.coefficients()
        miss = np.abs(beta @ tested[:size] - held_out.target) * held_out.root_weights
        stages.append((float(np.minimum(miss, np.quantile(miss, 0.99)).mean()), beta))
        losses = [loss for loss, _ in stages]
        if os.environ.get("V"): print("  ",size,f"{losses[-1]:.2g} {growth.residual.std():.2g}",end="")
        stalled = len(losses) > 2 and min(losses[-2:]) > 0.85 * min(losses[:-2])
        if losses[-1] < P["floor"] * max(1, d / 6) ** 1.5 or stalled or size == most:
            break
        own = [i for i, term in enumerate(growth.terms) if term and not isinstance(term, Dip)]
        parents = [growth.terms[i] for i in own] + seeds
        values = np.vstack([growth.values[own], seed_values])
        terms = candidates.monomials(parents, values, growth.residual, P["cand"] + 6 * d)
        terms += candidates.dips(growth.residual, P["dips"])
        if not growth.add_best(terms, min(most - size, max(10 + 10 * len(stages), 4 * d))):
            break
    if os.environ.get("V"): print()
    best = min(range(len(stages)), key=lambda i: stages[i][0])
    beta = growth.pruned(len(stages[best][1]), len(start))
    # An earlier stage shows how far the answer was still moving, unless the last was a leap.
    rough = stages[max(best - 1, 0)]
    share = min(1.0, 3 * stages[best][0] / rough[0]) if rough[0] > 0 else 1.0
    earlier = np.pad(growth.pruned(len(rough[1]), len(start)), (0, len(beta) - len(rough[1])))
    used = np.flatnonzero((beta != 0) | (earlier != 0))
    return Fit([growth.terms[i] for i in used], beta[used], (beta + share * (earlier - beta))[used])
