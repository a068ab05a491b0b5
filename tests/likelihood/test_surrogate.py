"""The log-posterior's precision where it is sound, and its error where the fit is strained."""

from dataclasses import replace

import numpy as np
import pytest
from samplers import assert_agrees, chain_of, correlated_normals, normal_ln_b01, standard_normal
from scipy import special, stats
from threadpoolctl import threadpool_limits

import sddr_chains as sddr
from sddr_chains.estimators.fit import fit_of


def normals(seed, dimension=4, rows=2500):
    return correlated_normals(np.random.default_rng(seed), rows, dimension)


def curved(seed, shape=stats.norm, dimension=4):
    """`a` follows `shape`, and the others bend and widen with it."""
    z = normals(seed, dimension)
    x = z.copy()
    x[..., 0] = a = shape.ppf(special.ndtr(z[..., 0]))
    x[..., 1] += 0.7 * a + 0.05 * a**2
    x[..., 2] = 0.5 * x[..., 1] + np.exp(0.05 * a) * z[..., 2]
    return x, shape.logpdf(a) + standard_normal(z[..., 1:]) - 0.05 * a + 700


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


def test_a_chi_squared_that_no_short_polynomial_follows():
    z = normals(12, 6)
    x = z.copy()
    for j in range(1, 6):
        x[..., j] += 0.7 * np.sin(1.3 * x[..., j - 1] + j)
    chain = chain_of(x, standard_normal(z))
    assert_agrees(sddr.savage_dickey(chain, {"a": 2}), normal_ln_b01(2), 0.025)


@pytest.mark.parametrize(
    ("point", "ln_density"),
    [
        ({"a + 2 * b": 4}, stats.norm.logpdf(4, 0, 5**0.5)),
        ({"exp(a - b)": 10}, stats.lognorm.logpdf(10, 2**0.5)),
        ({"a + b": 2, "c": 1}, stats.norm.logpdf(2, 0, 2**0.5) + stats.norm.logpdf(1)),
    ],
    ids=["linear", "curved", "joint"],
)
def test_a_formula_of_the_parameters_uses_the_fit(point, ln_density):
    x = normals(13, 3)
    result = sddr.savage_dickey(chain_of(x, standard_normal(x)), point)
    assert result.method == "surrogate"
    assert_agrees(result, ln_density - result.ln_prior, 0.03)


def test_a_formula_with_two_solutions_is_left_to_the_positions():
    x = normals(14, 2)
    result = sddr.savage_dickey(chain_of(x, standard_normal(x)), {"(a - 0.5)**2": 2})
    assert result.method == "smooth"
    assert any("single out" in note for note in result.notes)


def test_a_corner_in_five_parameters():
    x = np.random.default_rng(15).exponential(size=(1, 4000, 6))
    chain = chain_of(x, -x.sum(axis=-1), priors=dict.fromkeys("abcdef", (0, 20)))
    assert_agrees(sddr.savage_dickey(chain, dict.fromkeys("abcde", 0)), 5 * np.log(20), 0.03)


@pytest.mark.parametrize(("power", "largest_error"), [(0.5, 0.2), (0.3, 0.4)])
def test_a_cusp_at_a_bound(power, largest_error):
    rng, grid = np.random.default_rng(16), np.linspace(0, 30, 300_001)
    density = np.exp(2 * grid**power - grid / 2)
    a = np.interp(rng.random(4000), density.cumsum() / density.sum(), grid)
    x = np.column_stack([a, rng.normal(size=4000)])[None]
    column = 2 * a**power - a / 2 + standard_normal(x[..., 1:])
    result = sddr.savage_dickey(chain_of(x, column, priors={"a": (0, 30)}), {"a": 0})
    assert_agrees(result, -np.log(density.mean()), largest_error)


def scores(shape, point, noise, seeds):
    """Each estimate's miss over its error, for two parameters and a column with some noise."""
    found = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        x = np.column_stack([shape.rvs(2000, random_state=rng), rng.normal(size=2000)])[None]
        column = shape.logpdf(x[..., 0]) + standard_normal(x[..., 1:])
        chain = chain_of(x, column + noise * rng.normal(size=2000), half_width=100, burn_in=0)
        result = sddr.savage_dickey(chain, {"a": point})
        if result.status == "estimate":
            found.append((result.ln_b01 - shape.logpdf(point) - np.log(200)) / result.error)
    return np.array(found)


def test_the_error_from_a_noisy_column_is_neither_too_small_nor_too_large():
    assert 0.4 < np.sqrt(np.mean(scores(stats.norm(), 2.3, 0.1, range(5)) ** 2)) < 1.6


@pytest.mark.parametrize(
    ("shape", "point"),
    [(stats.norm(), 5.0), (stats.skewnorm(3), -1.3), (stats.logistic(), 9.0)],
    ids=["normal", "steep", "long"],
)
def test_the_error_holds_beyond_the_last_row(shape, point):
    found = scores(shape, point, 0, range(4))
    assert len(found) >= 2 and np.abs(found).max() < 2.5


def test_the_rows_normalise_the_fit():
    x, column = curved(17)
    found = fit_of(chain_of(x, column)).surrogate.ln_normalisation
    assert abs(found.value - 700 - 1.5 * np.log(2 * np.pi)) < 3 * found.error < 0.02


def test_threads_change_no_digit():
    x, column = curved(18, dimension=3)
    column += 0.05 * np.random.default_rng(0).normal(size=column.shape)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(sddr.savage_dickey(chain_of(x, column), {"a": 2}).ln_b01)
    assert results[0] == pytest.approx(results[1], abs=1e-9)


def test_digits_repeat_and_a_seed_moves_them_within_the_error():
    first, again, other = (
        sddr.savage_dickey(chain_of(*curved(10)), {"a": 2}, rng=rng) for rng in (None, None, 5)
    )
    assert first.ln_b01 == again.ln_b01 != other.ln_b01
    assert abs(first.ln_b01 - other.ln_b01) < 2 * first.error


def test_rows_that_burn_in_removes_change_nothing():
    x, column = curved(21)
    longer = [np.concatenate([3 * each[:, :1500], each], axis=1) for each in (x, column)]
    clean = sddr.savage_dickey(chain_of(x, column), {"a": 2})
    cut = sddr.savage_dickey(chain_of(*longer, burn_in=1500), {"a": 2})
    assert clean.method == "surrogate" and cut.estimate == clean.estimate


def test_a_derived_column_with_a_known_formula_uses_the_fit():
    x = normals(22, 2)
    total = x.sum(axis=-1, keepdims=True)
    run = chain_of(np.concatenate([x, total], axis=-1), standard_normal(x)).run
    *sampled, last = run.parameters
    last = replace(last, derived=True, expression=sddr.Expression.parse("a + b"))
    chain = sddr.load(
        replace(run, parameters=(*sampled, last)), priors=dict.fromkeys("ab", (-9, 9))
    )
    result = sddr.savage_dickey(chain, {"c": 3})
    assert result.method == "surrogate"
    assert_agrees(result, stats.norm.logpdf(3, 0, 2**0.5) - np.log(15 / 18**2), 0.01)
