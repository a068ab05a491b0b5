"""Two closed forms, from real emcee runs that start on the test point, with default settings."""

import numpy as np
import pytest
from samplers import assert_agrees, ensemble
from scipy import stats

import sddr_chains as sddr


@pytest.mark.parametrize("true_mean", [0.0, 0.35, 0.6])
def test_a_gaussian_mean_of_known_precision(true_mean):
    n, tau, mu0, lambda0 = 30, 1.0, 0.3, 0.25
    y = np.random.default_rng(1).normal(size=n)
    y += true_mean - y.mean()
    prior = stats.norm(mu0, lambda0**-0.5)

    def log_posterior(x):
        return -0.5 * tau * ((y - x) ** 2).sum(axis=1) - 0.5 * lambda0 * (x[:, 0] - mu0) ** 2

    lambda_n = lambda0 + tau * n
    mu_n = (lambda0 * mu0 + tau * y.sum()) / lambda_n
    ln_b10 = 0.5 * np.log(lambda0 / lambda_n) - 0.5 * (lambda0 * mu0**2 - lambda_n * mu_n**2)
    sampler = ensemble(log_posterior, np.zeros(1), 1200, seed=2)
    result = sddr.savage_dickey(sampler, {"mu": 0}, names=["mu"], priors={"mu": prior})
    assert_agrees(result, -ln_b10, 0.02)
    assert result.ln_b10 == -result.ln_b01


@pytest.mark.parametrize("point", [0.3, -0.999])
def test_an_unconstrained_parameter_leaves_the_evidence_unchanged(point):
    def log_posterior(x):
        return np.where(np.abs(x[:, 0]) <= 1, -0.5 * x[:, 1] ** 2, -np.inf)

    sampler = ensemble(log_posterior, np.array([point, 0.0]), 1500, seed=3)
    result = sddr.savage_dickey(
        sampler, {"phi": point}, names=["phi", "x"], priors={"phi": (-1, 1)}
    )
    assert_agrees(result, 0.0, 0.02)
    assert result.unconstrained
