"""One resampling scheme per kind of run, and their combination over a run's chains.

Every estimator reports its influence: one number per row, whose weighted mean moves as the
estimate does. The bootstrap variance of a weighted mean has a closed form under each resampling
scheme, so the result is that of infinitely many replicates, with no random numbers drawn.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..common.arrays import Array, std
from .autocorrelation import integrated_time, lagged_products, memory

DISAGREEMENT_SIGMAS = 1.65  # Past this, the scatter between chains replaces that within them.


class Scheme(Protocol):
    """How the rows of one chain are resampled."""

    def variance(self, terms: Array) -> float:
        """The bootstrap variance of a sum of one term per row. The terms sum to zero."""


class Independent:
    """Resample single rows."""

    def variance(self, terms: Array) -> float:
        return float(terms @ terms)


@dataclass(frozen=True)
class Blocks:
    """Resample overlapping blocks of steps, walkers together (Künsch 1989).

    Blocks span the chain's whole memory. Two lengths are combined to cancel the bias that
    their ends leave (Politis and Romano 1995).
    """

    step: Array  # This is each row's step, counted from zero.
    walker: Array

    def grid(self, terms: Array) -> Array:
        """The terms by (step, walker), zero where a row was left out."""
        grid = np.zeros((self.step[-1] + 1, self.walker.max() + 1))
        grid[self.step, self.walker] = terms
        return grid

    def time(self, terms: Array) -> float:
        """The autocorrelation time in steps."""
        return integrated_time(lagged_products(self.grid(terms)).sum(axis=1))

    def variance(self, terms: Array) -> float:
        grid = self.grid(terms)
        steps, walkers = grid.shape
        apart = lagged_products(grid).sum(axis=1)
        longest = max(steps // (6 if walkers == 1 else 3), 1)
        length = min(max(memory(apart), round(2 * integrated_time(apart))), longest)
        window = np.clip(2 - np.arange(min(2 * length, steps)) / length, 0, 1)
        window[1:] *= 2
        lost = min(window.sum() / steps, 0.5)  # Subtracting the chain's mean loses this share.
        variance = window @ apart[: len(window)] / (1 - lost / walkers)
        if walkers > 1:  # Few blocks make this estimate noisy, so the walkers' own is its floor.
            together = lagged_products(grid.sum(axis=1))
            variance = max(variance, window @ together[: len(window)] / (1 - lost))
        return float(max(variance, apart[0]))


class Threads:
    """Resample the live-point threads of a nested run (Higson et al. 2018).

    Resampling changes the prior volumes too, so each death also moves all later weights.
    Without birth contours, deaths are resampled singly and keep that effect.
    """

    def __init__(self, weights: Array, log_likelihood: Array, birth: Array | None) -> None:
        self.order = np.argsort(log_likelihood, kind="stable")
        death = log_likelihood[self.order]
        rows = np.arange(len(death))
        self.thread: Array | None = None
        if birth is None:
            ln_shell = np.log(weights[self.order]) - death
            self.shrinkage = np.exp(ln_shell - np.logaddexp.accumulate(ln_shell[::-1])[::-1])
            return
        self.born = np.minimum(np.searchsorted(death, birth[self.order], side="right"), rows)
        self.shrinkage = 1 / (np.cumsum(np.bincount(self.born, minlength=len(rows))) - rows)
        # The first point born at a death continues that thread; any others start their own.
        after, heirs = np.unique(self.born, return_index=True)
        thread = rows.copy()
        thread[heirs[after > 0]] = after[after > 0] - 1
        for _ in range(len(rows).bit_length()):
            thread = thread[thread]
        self.thread = thread

    def variance(self, terms: Array) -> float:
        terms = terms[self.order]
        effect = terms + np.cumsum(terms) * self.shrinkage
        if self.thread is not None:  # A live point also dilutes every death that it outlives.
            diluted = np.append(0, np.cumsum(effect * self.shrinkage))
            effect = np.bincount(self.thread, effect - diluted[1:] + diluted[self.born])
        return float(effect @ effect)


@dataclass(frozen=True)
class Bootstrap:
    """Standard errors of weighted means over all of a run's chains."""

    weights: Array  # They sum to one.
    chains: tuple[tuple[slice, Scheme], ...]
    modes: Array | None = None  # This is each row's mode, if no chain crosses between them.

    def error(self, values: Array) -> float:
        """The standard error of the weighted mean of one value per row."""
        if self.modes is not None:
            return max(self._error_if_only(values, self.modes == m) for m in np.unique(self.modes))
        variance, z_scores = self._compare(values)
        freedom = len(z_scores) - 1
        if freedom:
            excess = float(z_scores @ z_scores) / freedom
            width = 2 / (9 * freedom)  # This is Wilson and Hilferty's normal form of chi-squared.
            if excess ** (1 / 3) > 1 - width + DISAGREEMENT_SIGMAS * width**0.5:
                variance *= excess
        return variance**0.5

    def _error_if_only(self, values: Array, inside: Array) -> float:
        """The error if one mode held all the posterior, as the chains cannot rule out."""
        share = self.weights @ inside
        mean = self.weights @ (inside * values) / share
        variance, _ = self._compare(inside * (values - mean) / share)
        return float(np.hypot(mean - self.weights @ values, variance**0.5))

    def n_eff(self, values: Array) -> float:
        """How many independent samples would measure the mean as well."""
        error = self.error(values)
        return float(std(values, self.weights) / error) ** 2 if error > 0 else float(len(values))

    def z_scores(self, values: Array) -> Array:
        """How many standard errors each chain's mean lies from the mean of all."""
        return self._compare(values)[1]

    def _compare(self, values: Array) -> tuple[float, Array]:
        """The variance of the mean as seen within the chains, and the chains' z-scores."""
        terms = self.weights * (values - self.weights @ values)
        shares = np.array([self.weights[rows].sum() for rows, _ in self.chains])
        offsets = np.array([terms[rows].sum() for rows, _ in self.chains])
        variance = sum(
            scheme.variance(terms[rows] - self.weights[rows] * offset / share)
            for (rows, scheme), offset, share in zip(self.chains, offsets, shares, strict=True)
        )
        variance = max(variance, 1e-12 * float(offsets @ offsets))
        return variance, offsets / np.sqrt(variance * shares) if variance > 0 else offsets
