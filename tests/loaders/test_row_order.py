"""emcee's older layout has the walkers first, and each of them has its own burn-in."""

import numpy as np
import pytest
from loaded import contents
from samplers import correlated_normals, ensemble

from sddr_chains.loaders import read_run


@pytest.fixture(scope="module")
def sampler():
    return ensemble(lambda x: -0.5 * np.sum(x**2, axis=1), [3.0, 0.0], 300, seed=0)


def test_walkers_first(sampler):
    steps, levels = sampler.get_chain(), sampler.get_log_prob()
    turned = read_run(steps.swapaxes(0, 1), log_posterior=levels.T)
    assert contents(turned) == contents(read_run(steps, log_posterior=levels))
    assert turned.walkers == read_run(steps[-20:]).walkers == 24


def test_a_few_long_chains_of_independent_draws():
    assert read_run(np.random.default_rng(0).normal(size=(4, 500, 2))).walkers == 4


def test_walkers_laid_end_to_end(sampler):
    run = read_run(sampler.get_chain().swapaxes(0, 1).reshape(-1, 2))
    assert [len(table) for table in run.tables] == [300] * 24


@pytest.mark.parametrize("step", [0, 0.9, 0.999])
def test_one_chain_is_not_split(step):
    chains = correlated_normals(np.random.default_rng(0), 7200, step=step, chains=30)
    assert {len(read_run(chain).tables) for chain in chains} == {1}
