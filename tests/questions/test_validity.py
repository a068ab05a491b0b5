"""Priors that a run cannot speak for are refused."""

from dataclasses import replace

import numpy as np
import pytest
from cases import CUT, POSITIVE, X0

import sddr_chains as sddr
from sddr_chains import Refusal

ROWS = 10_000


def ask(x, y, x_prior, y_prior, **options):
    priors = {"x": x_prior, "y": y_prior}
    chain = sddr.Chain.from_arrays(np.c_[x, y], ["x", "y"], priors=priors, kind="independent")
    return sddr.savage_dickey(chain, X0, **options)


@pytest.fixture
def draws():
    return np.random.default_rng(0).normal(size=(2, ROWS))


@pytest.mark.parametrize("option", ["new_priors", "base_priors"])
def test_widening_needs_a_dead_likelihood(draws, option):
    x, y = draws[:, draws[1] < 1.5]
    ask(x, y, (-9, 9), (-9, 1.5), **{option: {"y": (-90, 1.5)}})
    with pytest.raises(Refusal, match=r"not died.*y = 1\.5"):
        ask(x, y, (-9, 9), (-9, 1.5), **{option: {"y": (-9, 9)}})


def test_a_low_floor_counts_when_the_prior_is_much_wider(draws):
    x, y = draws
    x[:50] = np.linspace(-49, 49, 50)
    with pytest.raises(Refusal, match="not died"):
        ask(x, y, (-50, 50), (-9, 9), new_priors={"x": (-5000, 5000)})


def test_base_prior_is_checked_at_the_test_point(draws):
    """The edge is far out in y's marginal, but y lies against it when x is zero."""
    x, y = draws[0] + 2.8, 0.97 * draws[0] + 0.24 * draws[1]
    x, y = x[y > -3.1], y[y > -3.1]
    with pytest.raises(Refusal, match="not died"):
        ask(x, y, (-9, 9), (-3.1, 9), base_priors={"y": (-9, 9)})


def test_widening_a_gaussian_that_dominates_collapses(draws):
    with pytest.raises(Refusal, match="weights collapse"):
        ask(*draws, "normal(0, 1)", (-9, 9), new_priors={"x": "normal(0, 3)"})
    result = ask(*draws, "normal(0, 10)", (-9, 9), new_priors={"x": "normal(0, 1000)"})
    assert result.ln_b01 == pytest.approx(np.log(1000 * 0.99**0.5), abs=3 * result.error)


def test_a_prior_in_the_tail_collapses(draws):
    with pytest.raises(Refusal, match="weights collapse"):
        ask(*draws, (-9, 9), (-9, 9), new_priors={"y": "normal(5, 0.3)"})


def test_lifting_a_cut_that_bites_is_refused():
    with pytest.raises(Refusal, match=r"not died.*x \+ y < 1"):
        sddr.savage_dickey(CUT.chain(0, rows=2000), {"x": 0.4}, base_priors={"y": (-3, 3)})


def test_solved_parameter_must_stay_inside_the_run():
    chain = replace(POSITIVE, box=((0.2, 3), (1, 3))).chain(0, rows=2000)
    with pytest.raises(Refusal, match=r"not died.*y ~"):
        sddr.savage_dickey(chain, {"x + y": 2}, base_priors={"x": (0.2, 1.5)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_priors": {"x": (0, 1)}}, "--new-prior"),
        ({"new_priors": {"z": (0, 1)}}, "derived"),
        ({"new_cuts": "x + y"}, "not a condition"),
        ({"new_cuts": "z < 1"}, "formula is not in the files"),
        ({"new_cuts": "x > 2.9"}, "No sample"),
        ({"within": {"x": 1}}, "the same"),
        ({"within": ["y"]}, "by name"),
        ({"within": {"y": 5}}, "outside"),
        ({"within": {"y": 1}, "new_cuts": "y < 2"}, "--within fixes"),
        ({"add_data": {"y": "normal(2.5, 0.1)"}}, "collapse under the added data"),
        ({"add_data": {"x": (1.1, 2)}}, "rule out x = 1"),
        ({"add_data": {"q": (1, 2)}}, "In the added data"),
        ({"add_data": "y=normal(1, 1)"}, "by name"),
        ({"add_data": np.zeros(7)}, "rows"),
        ({"add_data": lambda y: y * np.nan}, "is nan"),
        ({"new_priors": {"y": (2.9, 3)}}, "No sample"),
        ({"new_priors": ["x"]}, "by name"),
    ],
)
def test_bad_options(positive, options, message):
    with pytest.raises(Refusal, match=message):
        sddr.savage_dickey(positive, {"x": 1}, **options)
