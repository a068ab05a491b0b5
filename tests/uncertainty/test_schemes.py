"""Each scheme's closed form, against real resampling or a known variance."""

import numpy as np
import pytest
from samplers import correlated_normals

from sddr_chains.uncertainty.autocorrelation import autocorrelation_time
from sddr_chains.uncertainty.bootstrap import Blocks, Bootstrap, Independent, Threads


def bootstrap_of(scheme, rows, chains=1):
    weights = np.full(rows * chains, 1 / (rows * chains))
    return Bootstrap(
        weights, tuple((slice(i * rows, (i + 1) * rows), scheme) for i in range(chains))
    )


def series(rows):
    return Blocks(np.arange(rows), np.zeros(rows, int))


@pytest.mark.parametrize("step", [0.0, 0.5, 0.95])
def test_autocorrelation_time_of_a_known_process(step):
    x = correlated_normals(np.random.default_rng(1), 20_000, step=step).swapaxes(0, 1)
    assert autocorrelation_time(x)[0] == pytest.approx((1 + step) / (1 - step), rel=0.15)


def test_blocks_give_the_known_error_of_a_mean():
    x = correlated_normals(np.random.default_rng(2), 10_000, step=0.9).ravel()
    bootstrap = bootstrap_of(series(10_000), 10_000, chains=4)
    assert bootstrap.error(x) == pytest.approx(np.sqrt(19 / 40_000), rel=0.12)
    assert bootstrap.n_eff(x) == pytest.approx(40_000 / 19, rel=0.25)


def test_walkers_that_move_together_count_once():
    x = np.repeat(correlated_normals(np.random.default_rng(3), 5000, chains=1).ravel(), 10)
    step, walker = np.divmod(np.arange(len(x)), 10)
    error = bootstrap_of(Blocks(step, walker), len(x)).error(x)
    assert error == pytest.approx(np.sqrt(9 / 5000), rel=0.2)


def test_chains_that_disagree_widen_the_error():
    x = correlated_normals(np.random.default_rng(4), 5000)[..., 0]
    x[2] += 0.8
    bootstrap = bootstrap_of(series(5000), 5000, chains=4)
    assert bootstrap.error(x.ravel()) == pytest.approx(x.mean(axis=1).std(ddof=1) / 2)
    assert np.abs(bootstrap.z_scores(x.ravel())).argmax() == 2


def test_independent_rows_match_real_resampling():
    rng = np.random.default_rng(5)
    x, weights = rng.normal(size=2000), rng.exponential(size=2000)
    picks = rng.integers(2000, size=(2000, 2000))
    replicates = np.average(x[picks], weights=weights[picks], axis=1)
    bootstrap = Bootstrap(weights / weights.sum(), ((slice(None), Independent()),))
    assert bootstrap.error(x) == pytest.approx(replicates.std(), rel=0.06)


def perfect_nested_run(rng, live=100, dimension=6):
    """A unit Gaussian in a ball of radius 10: weights, ln L, birth contours and radii."""
    ln_volume = -np.cumsum(rng.exponential(size=(live, 40)), axis=1)
    death = -50 * np.exp(2 * ln_volume / dimension)
    birth = np.column_stack([np.full(live, -np.inf), death[:, :-1]])
    order = np.argsort(death, axis=None)[: 22 * live]
    death, birth = death.ravel()[order], birth.ravel()[order]
    weights = np.exp(death - np.arange(len(death)) / live)
    return weights / weights.sum(), death, birth, np.sqrt(-2 * death)


@pytest.mark.parametrize("with_births", [True, False])
def test_threads_match_the_scatter_of_repeated_nested_runs(with_births):
    rng = np.random.default_rng(6)
    means, errors = [], []
    for _ in range(400):
        weights, death, birth, radius = perfect_nested_run(rng)
        scheme = Threads(weights, death, birth if with_births else None)
        means.append(weights @ radius)
        errors.append(Bootstrap(weights, ((slice(None), scheme),)).error(radius))
    assert np.median(errors) == pytest.approx(np.std(means), rel=0.12)
