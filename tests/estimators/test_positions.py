"""The estimators that use only where the samples lie, against known densities."""

import contextlib
import io
import re

import getdist
import numpy as np
import pytest
from matplotlib.figure import Figure
from samplers import assert_agrees, chain_of, correlated_normals, normal_ln_b01
from scipy import special, stats

import sddr_chains as sddr

METHODS = ["auto", "kde", "histogram", "gaussian"]


def normals(seed, dimension=1, rows=5000):
    return correlated_normals(np.random.default_rng(seed), rows, dimension)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
def test_inside(method, dimension):
    point = dict.fromkeys("abcdef"[:dimension], 0.5)
    result = sddr.savage_dickey(chain_of(normals(1, dimension, 2500)), point, method=method)
    assert_agrees(result, normal_ln_b01(*point.values()), 0.15 if dimension < 6 else 0.8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_on_a_bound_or_in_a_corner(method, dimension):
    names = "abc"[:dimension]
    chain = chain_of(np.abs(normals(2, dimension)), priors=dict.fromkeys(names, (0, 10)))
    result = sddr.savage_dickey(chain, dict.fromkeys(names, 0), method=method)
    assert_agrees(result, dimension * np.log(20 * stats.norm.pdf(0)), 0.15 * dimension)


@pytest.mark.parametrize("method", METHODS)
def test_beside_a_joint_cut(method):
    x = normals(3, 2)
    x *= -np.sign(x.sum(axis=-1, keepdims=True))
    result = sddr.savage_dickey(chain_of(x, cuts="a + b < 0"), {"a": -0.05, "b": 0}, method=method)
    assert_agrees(result, normal_ln_b01(-0.05, 0), 0.15)


@pytest.mark.parametrize("method", METHODS)
def test_importance_weights(method):
    x = 1.5 * normals(4)
    weights = stats.norm.pdf(x[..., 0]) / stats.norm(0, 1.5).pdf(x[..., 0])
    result = sddr.savage_dickey(chain_of(x, weights=list(weights)), {"a": 2}, method=method)
    assert_agrees(result, normal_ln_b01(2), 0.1)


@pytest.mark.parametrize(
    ("shape", "point"),
    [(stats.gamma(3), 0.6), (stats.t(2), 1.0), (stats.dgamma(1.0), 0.8), (stats.dweibull(3), 1.0)],
    ids=["skewed", "heavy", "cusp", "two-modes"],
)
def test_shapes_far_from_gaussian(shape, point):
    x = shape.ppf(special.ndtr(normals(5)))
    chain = chain_of(x, priors={"a": (max(shape.support()[0], -1e4), 1e4)})
    truth = shape.logpdf(point) - chain.prior.marginals["a"].logpdf(point)
    assert_agrees(sddr.savage_dickey(chain, {"a": point}), truth, 0.1)


def test_a_cross_check_can_disagree_and_says_that_its_error_leaves_out_bias():
    x = stats.dweibull(3).ppf(special.ndtr(normals(6)))
    result = sddr.savage_dickey(chain_of(x), {"a": 1}, method="gaussian")
    assert abs(result.ln_b01 - stats.dweibull(3).logpdf(1) - np.log(40)) > 10 * result.error
    assert any("leaves out its bias" in note for note in result.notes)


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_cross_checks_error_is_its_own_scatter(method):
    chains = (chain_of(normals(seed, rows=600), burn_in=0) for seed in range(25))
    results = [sddr.savage_dickey(chain, {"a": 1.5}, method=method) for chain in chains]
    scatter = np.std([result.ln_b01 for result in results])
    assert np.mean([result.error for result in results]) == pytest.approx(scatter, rel=0.4)


def test_a_log_uniform_prior_over_many_decades():
    x = np.exp(-8 + 2 * normals(7))
    chain = chain_of(x, priors={"a": stats.loguniform(np.exp(-28), np.exp(12))})
    assert_agrees(
        sddr.savage_dickey(chain, {"a": np.exp(-11)}), normal_ln_b01(1.5) - np.log(2), 0.06
    )


@pytest.mark.parametrize("point", [{"a": 0.7}, {"a": 0.7, "b": -1}])
def test_kde_is_getdists(point):
    x = normals(8, 2)
    with contextlib.redirect_stdout(io.StringIO()):
        peer = getdist.MCSamples(samples=list(x), names=["a", "b"])
        density = peer.get1DDensity("a") if len(point) == 1 else peer.get2DDensity("a", "b")
    density.normalize()
    expected = np.log(np.squeeze(density.Prob(*point.values()))) + len(point) * np.log(40)
    result = sddr.savage_dickey(chain_of(x, burn_in=0), point, method="kde")
    assert result.ln_b01 == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("point", [{"a": 6}, {"a": 4, "b": -4}, {"a": 19}])
def test_beyond_the_samples_there_is_only_a_bound(method, point):
    result = sddr.savage_dickey(chain_of(normals(9, 2)), point, method=method)
    assert result.status == "bound"
    assert normal_ln_b01(*point.values()) < result.interval()[1] < 0


def test_an_empty_valley_gives_a_bound():
    x = normals(10)
    x += 9 * np.sign(np.random.default_rng(0).normal(size=x.shape))
    assert sddr.savage_dickey(chain_of(x), {"a": 0}).status == "bound"


def test_intervals_cover_and_are_no_wider_than_they_need_be():
    results = [sddr.savage_dickey(chain_of(normals(s, rows=1500)), {"a": 2}) for s in range(80)]
    pulls = np.array([(result.ln_b01 - normal_ln_b01(2)) / result.error for result in results])
    assert np.mean(np.abs(pulls) < 1.96) >= 0.9
    assert 0.75 < pulls.std() < 1.2


def test_parameters_that_cannot_have_a_density_are_refused():
    x = normals(11, 3, 1000)
    x[..., 1], x[..., 2] = 2 * x[..., 0], 1.0
    with pytest.raises(sddr.Refusal, match="independently"):
        sddr.savage_dickey(chain_of(x), {"a": 0, "b": 0})
    with pytest.raises(sddr.Refusal, match="in every row"):
        sddr.savage_dickey(chain_of(x), {"c": 1})


def test_a_spike_far_narrower_than_the_posterior_is_resolved():
    x = normals(12)
    in_spike = np.random.default_rng(0).random(x.shape) < 0.1
    x = np.where(in_spike, 0.5 + 0.01 * x, x)
    truth = np.log(40 * (0.9 * stats.norm.pdf(0.5) + 0.1 * stats.norm.pdf(0, scale=0.01)))
    assert_agrees(sddr.savage_dickey(chain_of(x), {"a": 0.5}), truth, 0.08)


def test_a_spike_that_too_few_rows_resolve_is_not_smoothed_over():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(250, 1))
    x = np.where(rng.random(x.shape) < 0.3, 0.5 + 0.003 * x, x)
    low, high = sddr.savage_dickey(chain_of([x], burn_in=0), {"a": 0.5}).interval()
    assert low < np.log(40 * 0.3 * stats.norm.pdf(0, scale=0.003)) < high


def test_a_long_run_beside_a_cut_is_integrated_finely_enough():
    x = np.random.default_rng(0).normal(size=(1_000_000, 2))
    chain = chain_of([x[x.sum(axis=1) < 0]], burn_in=0, kind="independent", cuts="a + b < 0")
    result = sddr.savage_dickey(chain, {"a": -0.6, "b": -0.6})
    assert abs(result.ln_b01 - normal_ln_b01(-0.6, -0.6)) < 0.0025 < result.error < 0.005


def test_a_core_that_is_tiny_beside_the_tail_is_resolved():
    chain = chain_of(np.exp(2 * normals(13)), priors={"a": (0, 1e6)})
    truth = stats.lognorm(2).logpdf(0.2) + np.log(1e6)
    assert_agrees(sddr.savage_dickey(chain, {"a": 0.2}), truth, 0.06)


def test_a_wall_that_no_prior_declares_is_not_smoothed_over():
    chain = chain_of(special.ndtr(normals(14)))
    assert_agrees(sddr.savage_dickey(chain, {"a": 0.98}), np.log(40), 0.08)
    assert sddr.savage_dickey(chain, {"a": 1.02}).status == "bound"


def test_rounded_values_give_the_same_density_until_they_are_too_coarse():
    x = normals(15)
    assert_agrees(
        sddr.savage_dickey(chain_of((x * 7).round() / 7), {"a": 1}), normal_ln_b01(1), 0.04
    )
    with pytest.raises(sddr.Refusal, match="steps of 1"):
        sddr.savage_dickey(chain_of(x.round()), {"a": 1})


def test_a_point_mass_is_refused():
    with pytest.raises(sddr.Refusal, match="exactly a = 0"):
        sddr.savage_dickey(chain_of(np.maximum(normals(16, 2), [0, -9])), {"a": 0})


def test_the_order_of_the_tested_parameters_does_not_matter():
    x, point = normals(17, 3, 1000), {"a": 0.3, "b": -1, "c": 0.8}
    forward, backward = (
        sddr.savage_dickey(chain_of(x), dict(p)) for p in (point.items(), reversed(point.items()))
    )
    assert forward.ln_b01 == pytest.approx(backward.ln_b01, abs=1e-9)


def test_the_drawn_density_does_not_run_away_beyond_the_samples():
    x = normals(18, 2)
    x[..., 1] += 0.2 * x[..., 0] ** 2
    ax = sddr.plots.ratio(chain_of(x), {"a": 19, "b": -19}, ax=Figure().subplots(), method="smooth")
    outlines = np.vstack([path.vertices for path in ax.collections[0].get_paths()])
    assert 3 < np.abs(outlines).max() < 7


@pytest.mark.parametrize("prior", [stats.laplace(), stats.gennorm(0.5)], ids=["kink", "cusp"])
def test_a_sharp_peak_of_the_prior_is_not_smoothed_away(prior):
    grid = np.linspace(-6, 8, 140_001)
    density = prior.pdf(grid) * stats.norm.pdf(grid, 1)
    evidence = np.trapezoid(density, grid)
    x = np.interp(special.ndtr(normals(19)), np.cumsum(density) / density.sum(), grid)
    result = sddr.savage_dickey(chain_of(x, priors={"a": prior}), {"a": 0})
    assert_agrees(result, stats.norm.logpdf(0, 1) - np.log(evidence), 0.03)


def test_many_samples_in_five_dimensions_do_not_fit_the_quadratures_noise():
    x = correlated_normals(np.random.default_rng(20), 15_000, 5, step=0)
    result = sddr.savage_dickey(chain_of(x), dict.fromkeys("abcde", 0.9))
    assert_agrees(result, normal_ln_b01(*[0.9] * 5), 0.02)


@pytest.mark.parametrize("dimension", [4, 5, 6])
def test_a_corner_where_the_density_peaks(dimension):
    x, names = (
        np.random.default_rng(21).exponential(size=(1, 4000, dimension)),
        "abcdef"[:dimension],
    )
    chain = chain_of(x, priors=dict.fromkeys(names, (0, 20)))
    assert_agrees(sddr.savage_dickey(chain, dict.fromkeys(names, 0)), dimension * np.log(20), 0.3)


@pytest.mark.parametrize("sigmas", [-1, 1, 2])
def test_a_cusp_at_a_bound(sigmas):
    """The likelihood is Gaussian in an amplitude, whose square is sampled."""
    grid = np.linspace(0, 30, 300_001)
    density = np.exp(sigmas * grid**0.5 - grid / 2)
    x = np.interp(
        np.random.default_rng(22).random((1, 4000, 1)), density.cumsum() / density.sum(), grid
    )
    result = sddr.savage_dickey(chain_of(x, priors={"a": (0, 30)}), {"a": 0})
    assert_agrees(result, -np.log(density.mean()), 0.5)


def test_resampling_adds_no_precision():
    rng = np.random.default_rng(23)
    draws = rng.normal(size=(400, 2))
    own, resampled = (
        sddr.savage_dickey(chain_of([x]), {"a": 1.5}) for x in (draws, rng.choice(draws, 20_000))
    )
    assert resampled.error == pytest.approx(own.error, rel=0.3)


def test_a_bound_says_what_would_settle_it():
    chain = chain_of(normals(24, rows=500))
    near, far = (" ".join(sddr.savage_dickey(chain, {"a": a}).notes) for a in (4.0, 8))
    assert 10 <= int(re.search(r"about (\d+) times as long", near)[1]) <= 1000
    assert "base model would settle it" in far
