"""Regions, and the shelves that are built on them."""

from dataclasses import replace

import numpy as np
import pytest
from cases import BOX, L, mean_over

import sddr_chains as sddr
from sddr_chains import Refusal


def test_swapping_regions_flips_the_sign(tilted):
    above = sddr.region(tilted, "x > 0.5", against="x < 0")
    assert above.ln_b01 == pytest.approx(sddr.region(tilted, "x < 0", against="x > 0.5").ln_b10)
    assert above.ln_prior == pytest.approx(np.log(1.5 / 2), abs=1e-3)


def test_region_under_a_new_prior(tilted):
    result = sddr.region(tilted, "x > 0.5", new_priors={"x": (-9, 3)})
    truth = np.log(mean_over(L, (0.5, 3), BOX[1]) / mean_over(L, (-9, 0.5), BOX[1]))
    assert result.ln_b01 == pytest.approx(truth, abs=3 * result.error)


def test_empty_region_gives_a_bound(tilted):
    truth = np.log(mean_over(L, (1.4, 2), BOX[1]) / mean_over(L, (-2, 1.4), BOX[1]))
    empty, full = sddr.region(tilted, "x > 1.4"), sddr.region(tilted, "x < 1.4")
    assert (empty.estimate.bound, full.estimate.bound) == ("upper", "lower")
    assert truth < empty.interval()[1] < -3
    assert full.interval()[0] == pytest.approx(-empty.interval()[1], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x", "not a condition"),
        ("x > 5", "too little"),
        ("x < 5", "too little"),
        ("q > 0", "no parameter"),
    ],
)
def test_bad_regions(tilted, text, message):
    with pytest.raises(Refusal, match=message):
        sddr.region(tilted, text)


def amplitude_chain(likelihood, seed=0, linear=False):
    """Draws of log10 A, uniform on [-6, 0] beforehand, and the exact ln B01."""
    x = np.linspace(-6, 0, 60_001)
    p = likelihood(x)
    draws = np.random.default_rng(seed).choice(x, (5000, 1), p=p / p.sum())
    prior = "loguniform(1e-6, 1)" if linear else (-6, 0)
    samples = 10**draws if linear else draws
    chain = sddr.Chain.from_arrays(samples, ["a"], priors={"a": prior}, kind="independent")
    return chain, np.log(likelihood(-99.0) / p.mean())


def detection(sigmas):
    return lambda x: np.exp(-0.5 * (10**x / 0.02 - sigmas) ** 2)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("sigmas", [0, 2, 3.5])
def test_shelf_height(sigmas, linear):
    chain, truth = amplitude_chain(detection(sigmas), linear=linear)
    result = sddr.shelf(chain, "a")
    assert abs(result.ln_b01 - truth) < 3 * result.error < 0.7


def test_unconstrained_amplitude():
    result = sddr.shelf(amplitude_chain(np.ones_like)[0], "a")
    assert result.unconstrained


def test_empty_shelf_gives_a_bound():
    chain, truth = amplitude_chain(detection(8))
    result = sddr.shelf(chain, "a")
    assert result.status == "bound"
    assert truth < result.interval()[1] < -5


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("slope", [-0.5, 0.2, 0.6])
def test_steady_slope_is_no_shelf(slope, seed):
    chain, _ = amplitude_chain(lambda x: np.exp(slope * x), seed)
    with pytest.raises(Refusal, match="no flat shelf"):
        sddr.shelf(chain, "a")


def test_stated_shelf_is_tested_too():
    chain, truth = amplitude_chain(detection(2))
    result = sddr.shelf(chain, "a", below=-3.5)
    assert abs(result.ln_b01 - truth) < 3 * result.error
    with pytest.raises(Refusal, match="not flat"):
        sddr.shelf(chain, "a", below=-1.5)


def test_a_periodic_region_keeps_within_the_range():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    run = sddr.load(angles, names=["x"]).run
    periodic = (replace(run.parameters[0], low=0, high=2 * np.pi, periodic=True),)
    chain = sddr.load(replace(run, parameters=periodic), priors={"x": (0, 2 * np.pi)})
    with pytest.raises(sddr.Refusal, match="border outside"):
        sddr.region(chain, "-1 < x < 1")
    by_ends = sddr.region(chain, "x < 1 or x > 2 * np.pi - 1")
    assert by_ends.ln_b01 == pytest.approx(sddr.region(chain, "cos(x) > cos(1)").ln_b01)
