"""Limits that no file declares, and columns that do not describe the rows."""

import numpy as np
import pytest
from samplers import (
    assert_agrees,
    chain_of,
    correlated_normals,
    metropolis,
    normal_ln_b01,
    standard_normal,
)
from scipy import special, stats

import sddr_chains as sddr

pytestmark = pytest.mark.filterwarnings("ignore::sddr_chains.DoubtWarning")


def normals(seed, dimension=4, rows=2500):
    return correlated_normals(np.random.default_rng(seed), rows, dimension)


def test_nuisance_bounds_that_are_not_stated_are_found():
    z = normals(6, 3)
    x = np.concatenate([z[..., :1], special.ndtr(z[..., 1:])], axis=-1)
    chain = sddr.Chain.from_arrays(
        list(x),
        list("abc"),
        log_posterior=list(standard_normal(z[..., :1])),
        priors={"a": (-20, 20)},
    )
    assert_agrees(sddr.savage_dickey(chain, {"a": 2}), normal_ln_b01(2), 0.02)


CUTS = {
    "straight": (lambda x: x[..., 0] + x[..., 1] < 2, 0.04),
    "curved": (lambda x: x[..., 1] + 0.3 * x[..., 0] ** 2 < 1.5, 0.04),
    "ball": (lambda x: (x**2).sum(axis=-1) < 6, 0.04),
    "notch": (lambda x: (x[..., 0] < 1) | (x[..., 1] < 0.8), 0.2),
    "slit": (lambda x: abs(x[..., 1] + 0.5 * x[..., 0] - 1) > 0.15, 0.2),
}


@pytest.mark.parametrize("name", CUTS)
def test_an_undeclared_cut_is_found_or_covered(name):
    rng, (allowed, largest_error) = np.random.default_rng(7), CUTS[name]

    def ln_density(x):
        return np.where(allowed(x), standard_normal(x), -np.inf)

    x, column = metropolis(ln_density, np.zeros((4, 3)), 1.2, 6000, rng)
    draws = rng.normal(size=(1_000_000, 3))
    overall = allowed(draws).mean()
    draws[:, 0] = 1.6
    change = np.log(allowed(draws).mean() / overall)
    assert change < -0.03  # This is far more than the surrogate's usual error.
    result = sddr.savage_dickey(chain_of(x, column), {"a": 1.6})
    assert_agrees(result, normal_ln_b01(1.6) + change, largest_error)


def test_a_limit_that_is_nearly_a_bound_on_one_of_many_parameters():
    x = np.random.default_rng(7).normal(size=(3000, 12))
    x = x[x[:, 0] + 0.05 * x[:, 1] + 0.05 * x[:, 2] < 1.8]
    result = sddr.savage_dickey(chain_of([x], [standard_normal(x)], burn_in=0), {"a": -2})
    assert_agrees(result, normal_ln_b01(2) - stats.norm.logcdf(1.8 / 1.0025), 0.008)


def reweighted(seed, shift, stale):
    x = np.random.default_rng(seed).normal(size=(5000, 2))
    old, new = standard_normal(x), standard_normal(x - [shift, 0])
    return sddr.Chain.from_arrays(
        x,
        ["a", "b"],
        priors={"a": (-20, 20)},
        weights=np.exp(new - old),
        log_posterior=old if stale else new,
    )


@pytest.mark.parametrize("stale", [False, True])
def test_the_rows_tell_whether_the_column_holds_the_importance_weights(stale):
    result = sddr.savage_dickey(reweighted(1, 1.0, stale), {"a": 3})
    assert_agrees(result, normal_ln_b01(2), 0.01)
    assert any("lacks the weights" in note for note in result.notes) == stale
    assert not any("cut off" in note for note in result.notes)


@pytest.mark.parametrize("stale", [False, True])
def test_weights_too_mild_to_tell_are_covered_either_way(stale):
    result = sddr.savage_dickey(reweighted(2, 0.015, stale), {"a": 2.5})
    assert_agrees(result, normal_ln_b01(2.485), 0.03)
    assert result.error > 0.01


@pytest.mark.parametrize(("width", "largest_error"), [(1.5, 0.01), (8, 0.03)])
def test_a_stated_prior_that_the_column_lacks(width, largest_error):
    sd = (1 + width**-2) ** -0.5
    x = np.random.default_rng(3).normal(size=(1, 5000, 2)) * [sd, 1]
    chain = chain_of(x, standard_normal(x), priors={"a": stats.norm(0, width)})
    truth = stats.norm.logpdf(2, 0, sd) - stats.norm.logpdf(2, 0, width)
    assert_agrees(sddr.savage_dickey(chain, {"a": 2}), truth, largest_error)


def test_a_column_that_lacks_the_jacobian_of_a_logarithm():
    z = np.random.default_rng(4).normal(size=(1, 5000, 2))
    x = np.stack([np.exp(0.3 * z[..., 0]), z[..., 1]], axis=-1)
    chain = chain_of(x, standard_normal(z), priors={"a": stats.loguniform(0.1, 10)})
    truth = stats.norm.logpdf(2) + np.log(np.log(100) / 0.3)
    assert_agrees(sddr.savage_dickey(chain, {"a": np.exp(0.6)}), truth, 0.01)


@pytest.mark.parametrize(
    ("shift", "width"), [(0.2, 1.0), (0.4, 1.0), (0.0, 0.85)], ids=["stale", "staler", "tempered"]
)
def test_a_conflict_is_covered_whichever_side_is_wrong(shift, width):
    x = normals(8)
    chain = chain_of(x, standard_normal((x - [shift, 0, 0, 0]) / width))
    with pytest.warns(sddr.DoubtWarning, match="disagrees with the samples"):
        low, high = sddr.savage_dickey(chain, {"a": 2}).interval()
    by_column = stats.norm.logpdf(2, shift, width) + np.log(40)
    assert low <= min(normal_ln_b01(2), by_column) and max(normal_ln_b01(2), by_column) <= high


def test_a_conflict_too_wide_to_cover_is_refused():
    x = normals(8)
    chain = chain_of(x, standard_normal(x - [-1.5, 0, 0, 0]))
    with pytest.raises(sddr.Refusal, match="too far apart"):
        sddr.savage_dickey(chain, {"a": 2})


def fell_back(result):
    return result.method == "smooth" and any("was not used" in note for note in result.notes)


FAULTS = {
    "negated": lambda x, rng: -standard_normal(x),
    "constant": lambda x, rng: np.zeros(x.shape[:2]),
    "noisy": lambda x, rng: standard_normal(x) + rng.normal(size=x.shape[:2]),
    "dropped column": lambda x, rng: standard_normal(x) - rng.normal(size=x.shape[:2]) ** 2 / 2,
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_column_gives_the_positions_answer_and_says_why(name):
    x = normals(8)
    chain = chain_of(x, FAULTS[name](x, np.random.default_rng(0)), burn_in=0)
    result = sddr.savage_dickey(chain, {"a": 2})
    assert fell_back(result)
    assert result.ln_b01 == sddr.savage_dickey(chain, {"a": 2}, method="smooth").ln_b01
    with pytest.raises(sddr.Refusal, match="log-posterior cannot be used"):
        sddr.savage_dickey(chain, {"a": 2}, method="surrogate")


@pytest.mark.parametrize(("noise", "least", "most"), [(0.2, 0.008, 0.04), (0.5, 0.04, 0.13)])
def test_the_answer_moves_to_the_positions_as_noise_grows(noise, least, most):
    x = normals(9)
    level = standard_normal(x) + noise * np.random.default_rng(0).normal(size=x.shape[:2])
    result = sddr.savage_dickey(chain_of(x, level), {"a": 2.5})
    assert_agrees(result, normal_ln_b01(2.5), most)
    assert result.error > least
