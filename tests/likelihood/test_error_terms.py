"""For each term of the fit's error and each guard, a case that goes wrong without it."""

import numpy as np
import pytest
from samplers import assert_agrees, chain_of, normal_ln_b01, standard_normal
from scipy import special, stats

import sddr_chains as sddr

pytestmark = pytest.mark.filterwarnings("ignore::sddr_chains.DoubtWarning")


def draws(seed, rows, dimension=2):
    return np.random.default_rng(seed).normal(size=(rows, dimension))


def ask(x, column, point, **options):
    chain = chain_of([x], [column], burn_in=0, **options)
    return sddr.savage_dickey(chain, point, best_fit=False)


def kept(allowed, seed, rows):
    """Standard normal rows within a limit on a and b, and the true ln B01 at a = 1.5."""
    x, grid = draws(seed, 2 * rows, 3), special.ndtri((np.arange(2000) + 0.5) / 2000)
    change = np.log(allowed(1.5, grid).mean() / allowed(grid[:, None], grid).mean())
    return x[allowed(*x.T[:2])][:rows], normal_ln_b01(1.5) + change


def test_a_limit_that_hides_too_few_rows_to_be_found():
    x, truth = kept(lambda a, b: a + 0 * b > -2.3, 1, 600)
    assert_agrees(ask(x, standard_normal(x), {"a": 1.5}), truth, 0.02)


def test_a_wall_whose_place_is_uncertain():
    x, truth = kept(lambda a, b: a + 0.1 * b < 1.55, 0, 3000)
    assert_agrees(ask(x, standard_normal(x), {"a": 1.5}), truth, 0.3)


def test_a_void_across_the_section_that_the_positions_smooth_over():
    x, truth = kept(lambda a, b: (a < 1.2) | (abs(abs(b) - 0.7) > 0.15), 2, 8000)
    low, high = ask(x, standard_normal(x), {"a": 1.5}).interval()
    assert low < truth < high < low + 0.8


def test_a_feature_at_the_point_that_is_too_narrow_for_the_fit():
    def ln_dip(total):
        return -0.4 * np.exp(-(((total - 1) / 0.1) ** 2) / 2)

    x, grid = draws(0, 8000), 2**0.5 * special.ndtri((np.arange(9000) + 0.5) / 9000)
    x = x[np.random.default_rng(1).random(len(x)) < np.exp(ln_dip(x.sum(axis=1)))]
    result = ask(x, standard_normal(x) + ln_dip(x.sum(axis=1)), {"a + b": 1})
    ln_density = stats.norm.logpdf(1, 0, 2**0.5) + ln_dip(1) - np.log(np.exp(ln_dip(grid)).mean())
    assert abs(result.ln_b01 + result.ln_prior - ln_density) < result.error < 0.3


def test_a_point_beyond_the_rows_where_both_fits_err_alike():
    z = draws(9, 2000, 4)
    x = z.copy()
    x[:, 1] += 0.5 * z[:, 0] + 0.1 * z[:, 0] ** 2
    x[:, 2] *= np.exp(0.1 * z[:, 0])
    column = standard_normal(z) - 0.1 * z[:, 0] + 0.05 * draws(99, 2000)[:, 0]
    assert_agrees(ask(x, column, {"a": 3.5}), normal_ln_b01(3.5), 0.15)


def test_a_tail_that_steepens_by_less_than_the_noise_shows():
    shape, rng = stats.skewnorm(3), np.random.default_rng(4)
    x = np.column_stack([shape.rvs(1500, random_state=rng), rng.normal(size=(1500, 9))])
    column = shape.logpdf(x[:, 0]) + standard_normal(x[:, 1:]) + 0.03 * rng.normal(size=1500)
    assert_agrees(ask(x, column, {"a": -0.9}), shape.logpdf(-0.9) + np.log(40), 0.3)


def test_an_arm_of_the_section_that_few_rows_visit():
    z = draws(2, 1500, 4)
    x, past = z.copy(), np.maximum(z[:, 0] - 1, 0)
    x[:, 1] += past * z[:, 2] ** 2
    x[:, 3] += 0.7 * past * x[:, 1]
    chain = chain_of([x], [standard_normal(z)], priors=dict.fromkeys("bd", (-1e3, 1e3)), burn_in=0)
    assert_agrees(sddr.savage_dickey(chain, {"a": 2}, method="surrogate"), normal_ln_b01(2), 0.5)


def test_a_tail_that_bends_a_little_beyond_the_last_row():
    x = draws(0, 3000)
    column = standard_normal(x) - 0.01 * np.maximum(x[:, 0] - 3.5, 0) ** 3
    assert_agrees(ask(x, column, {"a": 5.5}), normal_ln_b01(5.5) - 0.08, 0.15)


def with_dead_points(ln_change, point):
    """Weighted rows all over the prior, as a nested run has, and a column changed far out."""
    x = np.vstack([draws(0, 3000), np.random.default_rng(0).uniform(-20, 20, (1000, 2))])
    column = standard_normal(x) + ln_change(*x.T)
    drawn_from = 3 * np.exp(standard_normal(x)) / (2 * np.pi) + 1 / 40**2
    return ask(x, column, point, weights=[np.exp(column) / drawn_from], kind="independent")


def test_light_rows_at_the_point_can_contradict_the_fit():
    low, high = with_dead_points(lambda a, b: 0.2 * np.maximum(a - 6, 0) ** 2, {"a": 9}).interval()
    assert low < normal_ln_b01(9) + 1.8 < high


def test_rows_far_below_the_section_cannot():
    result = with_dead_points(lambda a, b: -0.3 * np.maximum(abs(b) - 7, 0) ** 2, {"a": 4.5})
    assert_agrees(result, normal_ln_b01(4.5), 0.01)


def test_rows_that_crowd_the_point_though_the_column_does_not():
    x = draws(0, 6000)
    x[::60, 0] = 2 + 0.1 * x[::60, 0]
    truth = np.log(40 * (stats.norm.pdf(2) * 59 + stats.norm.pdf(0, scale=0.1)) / 60)
    low, high = ask(x, standard_normal(x), {"a": 2}).interval()
    assert low < truth < high


def test_a_conflict_that_shows_only_in_another_parameter():
    mix = np.array([[1, 0], [0.1, 0.99**0.5]])
    x = draws(0, 1500) @ mix.T
    column = standard_normal((x - [0.02, 0.2]) @ np.linalg.inv(mix).T)
    assert_agrees(ask(x, column, {"a": 2}), normal_ln_b01(2), 0.15)


def test_a_noisy_column_has_no_say_against_the_rows():
    x = draws(0, 3000)
    column = standard_normal(x - [0.3, 0]) + 0.4 * draws(9, 3000)[:, 0]
    assert_agrees(ask(x, column, {"a": 2}), normal_ln_b01(2), 0.08)


def test_a_few_wild_rows_do_not_cost_the_fit():
    x = draws(0, 3000)
    column = standard_normal(x)
    column[::600] -= 6
    assert_agrees(ask(x, column, {"a": 2}), normal_ln_b01(2), 0.03)


def test_a_very_long_run_claims_no_more_than_its_integrals_hold():
    x = draws(0, 50_000)
    result = ask(x, standard_normal(x), {"a": 3})
    assert abs(result.ln_b01 - normal_ln_b01(3)) < 0.001 <= result.error < 0.002


def test_rows_that_thin_out_gradually_make_no_wall():
    x = draws(2, 8000)
    result = ask(x, standard_normal(x / [1, 4]), {"a": 2})
    assert result.doubts and "cut off" not in str(result.notes)


def test_a_thin_tail_that_the_chain_never_entered():
    x = draws(0, 6000, 3)
    x[:, 1] *= np.exp(0.3 * x[:, 0])
    column = standard_normal(x[:, [0, 2]]) - (x[:, 1] / np.exp(0.3 * x[:, 0])) ** 2 / 2
    seen = (x[:, 0] < 1) | (abs(x[:, 1]) < 2.5)
    result = ask(x[seen], column[seen] - 0.3 * x[seen, 0], {"a": 2})
    assert "No row lies" in str(result.doubts)
    assert_agrees(result, normal_ln_b01(2), 0.15)
