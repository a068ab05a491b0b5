"""The log-posterior's precision where it is sound, and the fallback where it is not."""

import numpy as np
import pytest
from samplers import assert_agrees, chain_of, correlated_normals, metropolis, normal_ln_b01
from scipy import special, stats

import sddr_chains as sddr


def normals(seed, dimension=4, rows=2500):
    return correlated_normals(np.random.default_rng(seed), rows, dimension)


def standard_normal(x):
    return -0.5 * (x**2).sum(axis=-1)


def curved(seed, shape=stats.norm, dimension=4):
    """`a` follows `shape`, and the others bend and widen with it."""
    z = normals(seed, dimension)
    x = z.copy()
    x[..., 0] = a = shape.ppf(special.ndtr(z[..., 0]))
    x[..., 1] += 0.7 * a + 0.05 * a**2
    x[..., 2] = 0.5 * x[..., 1] + np.exp(0.05 * a) * z[..., 2]
    return x, shape.logpdf(a) + standard_normal(z[..., 1:]) - 0.05 * a + 700


def fell_back(result):
    return result.method == "smooth" and any("was not used" in note for note in result.notes)


@pytest.mark.parametrize(
    ("shape", "point"),
    [(stats.norm(), 2.0), (stats.t(5), 3.0), (stats.skewnorm(4), -0.3), (stats.logistic(), -4.0)],
    ids=["normal", "heavy", "skewed", "logistic"],
)
def test_it_is_ten_times_as_precise_as_the_positions(shape, point):
    result = sddr.savage_dickey(chain_of(*curved(1, shape), half_width=100), {"a": point})
    assert result.method == "surrogate"
    assert_agrees(result, shape.logpdf(point) + np.log(200), 0.01)
    plain = next(figure for figure in result.alternatives if figure.method == "smooth")
    assert plain.error > 10 * result.error


def test_it_answers_at_five_sigma_but_not_at_nine():
    chain = chain_of(*curved(2))
    assert_agrees(sddr.savage_dickey(chain, {"a": 5}), normal_ln_b01(5), 0.1)
    beyond = sddr.savage_dickey(chain, {"a": 9})
    assert beyond.status == "bound"
    assert any("beyond the last sample" in note for note in beyond.notes)


def test_every_sampled_parameter_can_be_the_tested_ones():
    x = normals(3, 2)
    result = sddr.savage_dickey(chain_of(x, standard_normal(x)), {"a": 3, "b": -2})
    assert_agrees(result, normal_ln_b01(3, -2), 0.01)


def test_many_nuisance_parameters_flat_bounded_and_degenerate():
    x, level = curved(4, dimension=20)
    level -= standard_normal(x[..., 3:6])
    x[..., 3:6] = special.ndtr(x[..., 3:6])
    x[..., 6:9] = np.abs(x[..., 6:9])
    x[..., 10] = x[..., 9] + 0.01 * x[..., 10]
    priors = dict.fromkeys("def", (0, 1)) | dict.fromkeys("ghi", (0, 20))
    result = sddr.savage_dickey(chain_of(x, level, priors=priors), {"a": 2.5})
    assert_agrees(result, normal_ln_b01(2.5), 0.015)


def test_a_thin_power_law_degeneracy():
    z = normals(5, 3)
    x = z.copy()
    x[..., 1] = np.exp(0.3 * (z[..., 1] + z[..., 0]))
    x[..., 2] = x[..., 1] ** -1.5 * np.exp(0.01 * z[..., 2])
    level = standard_normal(z) - np.log(x[..., 1] * x[..., 2])
    priors = {"b": (0, 100), "c": (0, 100)}
    result = sddr.savage_dickey(chain_of(x, level, priors=priors), {"a": 2})
    assert_agrees(result, normal_ln_b01(2), 0.02)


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
    "straight": lambda x: x[..., 0] + x[..., 1] < 2,
    "curved": lambda x: x[..., 1] + 0.3 * x[..., 0] ** 2 < 1.5,
    "ball": lambda x: (x**2).sum(axis=-1) < 6,
    "notch": lambda x: (x[..., 0] < 1) | (x[..., 1] < 0.8),
}


@pytest.mark.parametrize("name", CUTS)
def test_an_undeclared_cut_is_not_integrated_through(name):
    rng, allowed = np.random.default_rng(7), CUTS[name]
    x, level = metropolis(
        lambda x: np.where(allowed(x), standard_normal(x), -np.inf),
        np.zeros((4, 3)),
        1.2,
        6000,
        rng,
    )
    draws = rng.normal(size=(1_000_000, 3))
    overall = allowed(draws).mean()
    draws[:, 0] = 1.6
    change = np.log(allowed(draws).mean() / overall)
    assert change < -0.07  # far more than the surrogate's usual error
    result = sddr.savage_dickey(chain_of(x, level), {"a": 1.6})
    assert_agrees(result, normal_ln_b01(1.6) + change, 0.2)
    assert any("declared" in note or "log-posterior" in note for note in result.notes)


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


def test_slight_noise_widens_the_error_but_still_helps():
    x = normals(9)
    level = standard_normal(x) + 0.2 * np.random.default_rng(0).normal(size=x.shape[:2])
    result = sddr.savage_dickey(chain_of(x, level), {"a": 2.5})
    assert_agrees(result, normal_ln_b01(2.5), 0.04)
    assert result.error > 0.008


def test_digits_repeat_and_a_seed_moves_them_within_the_error():
    first, again, other = (
        sddr.savage_dickey(chain_of(*curved(10)), {"a": 2}, rng=rng) for rng in (None, None, 5)
    )
    assert first.ln_b01 == again.ln_b01 != other.ln_b01
    assert abs(first.ln_b01 - other.ln_b01) < 2 * first.error
