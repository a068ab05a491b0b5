"""Burn-in, stuck walkers and runs that are too short."""

import numpy as np
import pytest
from samplers import (
    assert_agrees,
    chain_of,
    correlated_normals,
    ensemble,
    metropolis,
    normal_ln_b01,
    standard_normal,
)

import sddr_chains as sddr


def removed(chain):
    return [segment.removed for segment in chain.segments]


def test_a_start_on_the_test_point_is_removed():
    rng = np.random.default_rng(1)
    x = correlated_normals(rng, 4000, 2)
    x[:, :300] = [3.0, 0.0] + 0.02 * rng.normal(size=(4, 300, 2))
    naive = sddr.savage_dickey(chain_of(x, burn_in=0), {"a": 3})
    assert naive.interval()[1] > normal_ln_b01(3) + 3  # left in, it spoils the answer
    chain = chain_of(x)
    assert all(300 <= rows < 500 for rows in removed(chain))
    result = sddr.savage_dickey(chain, {"a": 3})
    assert_agrees(result, normal_ln_b01(3), 0.25)
    assert f"{removed(chain)[-1]} rows removed" in str(result)


def test_each_chain_loses_only_its_own_burn_in():
    x = correlated_normals(np.random.default_rng(2), 4000, 2)
    x[1, :900, 0] += np.linspace(30, 0, 900)
    x[3, :200, 1] += 5
    first, second, third, fourth = removed(chain_of(x))
    assert first == third == 0
    assert 850 <= second < 1100
    assert 200 <= fourth < 400


def test_clean_chains_are_seldom_cut_and_then_hardly():
    chains = [chain_of(correlated_normals(np.random.default_rng(s), 2000, 5)) for s in range(30)]
    assert sum(any(removed(chain)) for chain in chains) <= 3
    assert min(map(len, chains)) > 0.9 * 8000


def test_a_slow_metropolis_start_is_removed():
    x, level = metropolis(standard_normal, [[2.5, 0]] * 4, 0.5, 6000, np.random.default_rng(3))
    chain = chain_of(x, level)
    assert all(0 < rows < 1000 for rows in removed(chain))
    assert_agrees(sddr.savage_dickey(chain, {"a": 2.5}), normal_ln_b01(2.5), 0.02)


@pytest.mark.parametrize(("burn_in", "rows"), [(0, 0), (0.3, 300), (250, 250), (250.0, 250)])
def test_a_stated_burn_in_is_a_fraction_or_a_count(burn_in, rows):
    chain = chain_of(correlated_normals(np.random.default_rng(4), 1000), burn_in=burn_in)
    assert removed(chain) == [rows] * 4
    assert len(chain) == 4 * (1000 - rows)


@pytest.mark.parametrize("burn_in", [-0.1, 1.5, "half", 5000])
def test_a_senseless_burn_in_is_refused(burn_in):
    with pytest.raises(sddr.Refusal, match=r"[Bb]urn-in"):
        chain_of(correlated_normals(np.random.default_rng(5), 1000), burn_in=burn_in)


def test_a_walker_stuck_on_the_test_point_is_named_and_widens_the_error():
    walkers = correlated_normals(np.random.default_rng(6), 2000, 2, chains=16).swapaxes(0, 1)
    options = {"names": ["a", "b"], "priors": {"a": (-20, 20)}}
    clean = sddr.savage_dickey(sddr.Chain.from_arrays(walkers.copy(), **options), {"a": 1})
    walkers[:, 5] = [1.0, 0.0]
    result = sddr.savage_dickey(sddr.Chain.from_arrays(walkers, **options), {"a": 1})
    assert any("Stuck" in note and "walker 5" in note for note in result.notes)
    assert result.error > 2 * clean.error
    assert_agrees(result, normal_ln_b01(1), 0.1)


def test_a_chain_trapped_far_below_the_rest_is_left_out():
    x = correlated_normals(np.random.default_rng(7), 2000, 2)
    level = standard_normal(x)
    x[2, :, 0] += 8
    level[2] -= 200
    chain = chain_of(x, level)
    assert len(chain.segments) == 3
    assert any("Stuck" in note and "3" in note for note in chain.notes)
    with pytest.warns(sddr.DoubtWarning, match="Stuck"):
        fitted = sddr.savage_dickey(chain, {"a": 2}, method="surrogate")
    assert fitted.error > 0.2  # The lost chain may have been in a mode of its own.


def test_chains_that_disagree_are_named_and_widen_the_error():
    x = correlated_normals(np.random.default_rng(8), 4000)
    clean = sddr.savage_dickey(chain_of(x), {"a": 1.5})
    x[1] += 1
    chain = chain_of(x)
    result = sddr.savage_dickey(chain, {"a": 1.5})
    assert any("disagree" in note and chain.segments[1].name in note for note in result.notes)
    assert result.error > 4 * clean.error
    assert chain.info()["r_minus_1"] == pytest.approx(0.25, abs=0.08)


def test_a_short_ensemble_is_refused_with_the_numbers():
    sampler = ensemble(standard_normal, np.zeros(4), 200, seed=9)
    with pytest.raises(sddr.Refusal, match=r"\d+ steps, only \d\.\d autocorrelation times of a"):
        sddr.savage_dickey(sampler, {"a": 0}, names=list("abcd"), priors={"a": (-20, 20)})


def test_weights_on_a_few_rows_are_refused():
    weights = np.exp(-np.arange(2000.0))
    chain = chain_of(
        correlated_normals(np.random.default_rng(10), 2000, step=0, chains=1),
        weights=[weights],
        kind="independent",
    )
    with pytest.raises(sddr.Refusal, match="independent samples"):
        sddr.savage_dickey(chain, {"a": 0})
