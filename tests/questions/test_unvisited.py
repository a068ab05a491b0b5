"""Parts of the posterior that the chains have not weighed: other modes, and dormant parameters."""

import numpy as np
import pytest
from samplers import assert_agrees, chain_of, correlated_normals, metropolis, normal_ln_b01
from scipy import special

import sddr_chains as sddr

pytestmark = pytest.mark.filterwarnings("ignore::sddr_chains.DoubtWarning")


def one_chain_apart(shift, turned=False):
    x = correlated_normals(np.random.default_rng(0), 4000, 3, step=0.5)
    x[0] += [shift, 12, 0]
    if turned:  # Then the modes overlap in every single parameter.
        x[..., 1:] = x[..., 1:] * [0.1, 1] @ [[1, 1], [1, -1]]
    return chain_of(x, burn_in=0)


@pytest.mark.parametrize("turned", [False, True])
def test_modes_that_differ_in_the_tested_parameter_are_refused(turned):
    with pytest.raises(sddr.Refusal, match="separate modes"):
        sddr.savage_dickey(one_chain_apart(0.6, turned), {"a": 0}, method="smooth")


def test_the_error_covers_any_weighting_of_modes_that_are_alike():
    result = sddr.savage_dickey(one_chain_apart(0.15), {"a": 1.5}, method="smooth")
    low, high = result.interval()
    assert low < normal_ln_b01(1.5) < normal_ln_b01(1.35) < high
    assert "separate modes" in result.doubts[0]


def bump(height, seed, amplitude=lambda a: a, limits=(0, 20), start=None):
    """A run on a signal of amplitude a at the position b, and ln B01 of no signal."""

    def ln_l(a, b):
        return height * amplitude(a) * np.exp(-(b**2) / 4) - amplitude(a) ** 2 / 2

    def ln_p(x):
        inside = (limits[0] <= x[:, 0]) & (x[:, 0] < limits[1]) & (abs(x[:, 1]) < 10)
        return np.where(inside, ln_l(*x.T), -np.inf)

    starts, steps = [[start or height, 0]] * 4, [0.2 if start else 1.7, 0.7]
    x, logs = metropolis(ln_p, starts, np.array(steps), 8000, np.random.default_rng(seed))
    grid = np.meshgrid(np.linspace(*limits, 2000), np.linspace(-10, 10, 400))
    truth = np.log(grid[0].size) - special.logsumexp(ln_l(*grid))
    return x, logs, {"a": limits, "b": (-10, 10)}, truth


def is_honest(chain, point, truth):
    try:
        low, high = sddr.savage_dickey(chain, point, method="smooth").interval()
    except sddr.Refusal as refusal:
        return "lower limit" in str(refusal)
    return low < truth < high


@pytest.mark.parametrize("column", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_detection_is_not_overstated(seed, column):
    x, logs, priors, truth = bump(4, seed)
    assert is_honest(chain_of(x, logs if column else None, priors=priors), {"a": 0}, truth)


@pytest.mark.parametrize("base", [10.0, np.e])
def test_an_empty_shelf_gives_no_upper_limit(base):
    decade = np.log(10) / np.log(base)
    x, logs, priors, _ = bump(6, 0, lambda a: base**a, (-4 * decade, 1.5 * decade), 0.8 * decade)
    with pytest.raises(sddr.Refusal, match="nothing about b"):
        sddr.shelf(chain_of(x, logs, priors=priors), "a")


def test_the_estimate_stands_where_the_rows_fill_the_prior():
    x, logs, priors, truth = bump(2, 0)
    assert_agrees(sddr.savage_dickey(chain_of(x, logs, priors=priors), {"a": 0}), truth, 0.2)


def test_a_parameter_that_only_widens_is_not_dormant():
    x = correlated_normals(np.random.default_rng(1), 4000, 2)
    logs = -0.5 * (x**2).sum(axis=-1) - 0.15 * x[..., 0]
    x[..., 1] *= np.exp(0.15 * x[..., 0])
    result = sddr.savage_dickey(chain_of(x, logs), {"a": 3}, method="smooth")
    assert_agrees(result, normal_ln_b01(3), 0.3)


@pytest.mark.parametrize("seed", range(3))
def test_widening_exponentially_towards_a_far_point_is_not_dormancy(seed):
    z = correlated_normals(np.random.default_rng(seed), 2500, 3)
    a = z[..., 0] - 5
    b = z[..., 1] + 0.8 * z[..., 0] + 0.1 * z[..., 0] ** 2
    c = 0.5 * b + np.exp(0.1 * z[..., 0]) * z[..., 2]
    logs = -0.5 * (z**2).sum(axis=-1) - 0.1 * a
    chain = chain_of(np.stack([a, b, c], axis=-1), logs, half_width=100)
    assert sddr.savage_dickey(chain, {"a": 0}, method="smooth").estimate.bound == "upper"
