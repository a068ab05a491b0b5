"""Small chains with known answers, for the tests of burn-in, error bars and estimators."""

import emcee
import numpy as np
from scipy import signal, stats

import sddr_chains as sddr


def correlated_normals(rng, rows, dimension=1, step=0.8, chains=4):
    """Stationary chains of standard normals, with autocorrelation time (1 + step) / (1 - step)."""
    noise = rng.standard_normal((chains, rows + 300, dimension))
    return signal.lfilter([np.sqrt(1 - step**2)], [1, -step], noise, axis=1)[:, 300:]


def metropolis(log_density, starts, scale, steps, rng):
    """Random-walk chains, one per start: (chain, step, parameter) positions and their ln p."""
    x = np.array(starts, float)
    level = log_density(x)
    positions, levels = [], []
    for _ in range(steps):
        trial = x + scale * rng.standard_normal(x.shape)
        proposed = log_density(trial)
        accept = np.log(rng.random(len(x))) < proposed - level
        x, level = np.where(accept[:, None], trial, x), np.where(accept, proposed, level)
        positions.append(x)
        levels.append(level)
    return np.swapaxes(positions, 0, 1), np.swapaxes(levels, 0, 1)


def ensemble(log_density, start, steps, seed, walkers=24, ball=1e-4):
    """A real emcee run from a tight ball. `log_density` takes (n, d) points."""
    state = np.random.RandomState(seed)
    sampler = emcee.EnsembleSampler(walkers, len(start), log_density, vectorize=True)
    sampler.random_state = state.get_state()
    sampler.run_mcmc(start + ball * state.standard_normal((walkers, len(start))), steps)
    return sampler


def chain_of(samples, log_posterior=None, half_width=20, **options):
    """Parameters a, b, c, ... with equal uniform priors, from (chain, row, parameter) samples."""
    names = list("abcdefghijklmnopqrstuvwxyz"[: samples[0].shape[-1]])
    priors = dict.fromkeys(names, (-half_width, half_width)) | options.pop("priors", {})
    levels = None if log_posterior is None else list(log_posterior)
    return sddr.Chain.from_arrays(
        list(samples), names, log_posterior=levels, priors=priors, **options
    )


def standard_normal(x):
    """ln of its density, up to a constant."""
    return -0.5 * (x**2).sum(axis=-1)


def normal_ln_b01(*point, half_width=20):
    """The truth for standard normal posteriors under `chain_of`'s priors."""
    return float(np.sum(stats.norm.logpdf(point) + np.log(2 * half_width)))


def assert_agrees(result, truth, largest_error):
    assert result.status == "estimate"
    assert result.error < largest_error
    assert abs(result.ln_b01 - truth) < 3 * result.error
