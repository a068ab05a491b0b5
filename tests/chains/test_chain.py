"""What a chain keeps, reads and refuses."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from samplers import assert_agrees, chain_of, correlated_normals
from scipy import stats

import sddr_chains as sddr
from sddr_chains import Expression
from sddr_chains.common.names import resolve
from sddr_chains.priors import Factor, Prior, uniform


@pytest.fixture
def x():
    return correlated_normals(np.random.default_rng(1), 1000, 3, chains=2)


def test_names_are_found_by_their_short_form():
    names = ["cosmo--w", "cosmo--wa", "lens--bias", "source--bias", "H0"]
    assert [resolve(name, names) for name in ("w", "h0", "lens--bias")] == [
        "cosmo--w",
        "H0",
        "lens--bias",
    ]
    with pytest.raises(sddr.Refusal, match="lens--bias or source--bias"):
        resolve("bias", names)
    with pytest.raises(sddr.Refusal, match="Did you mean 'cosmo--w'"):
        resolve("w0", ["cosmo--w", "omega_m"])


def test_a_nan_is_refused_only_where_it_is_needed(x):
    x[1, 41, 2] = np.nan
    chain = chain_of(x, -0.5 * (x[..., :2] ** 2).sum(axis=-1))
    assert sddr.savage_dickey(chain, {"a": 0}).method == "smooth"
    with pytest.raises(sddr.Refusal, match="c is NaN at chain 2, row 42"):
        sddr.savage_dickey(chain, {"c": 0})


@pytest.mark.parametrize(("weight", "word"), [(-1, "negative"), (np.nan, "NaN")])
def test_a_bad_weight_is_refused_with_its_row(x, weight, word):
    weights = np.ones((2, 1000))
    weights[0, 6] = weight
    with pytest.raises(sddr.Refusal, match=f"row 7 is {word}"):
        chain_of(x, weights=list(weights))


def test_rows_without_weight_or_probability_are_left_out(x):
    weights, level = np.ones((2, 1000)), -0.5 * (x**2).sum(axis=-1)
    weights[0, 10], level[1, 20] = 0, -np.inf
    x[0, 10] = x[1, 20] = np.nan
    chain = chain_of(x, level, weights=list(weights), burn_in=0)
    assert len(chain["a"]) == 1998
    assert chain.weights.sum() == pytest.approx(1)


def test_rows_that_share_only_a_log_posterior_are_not_merged(x):
    assert len(chain_of(x, np.zeros((2, 1000)), burn_in=0)) == 2000


def test_a_theory_cut_that_the_rows_break_is_forgotten(x):
    cuts = tuple(map(Expression.parse, ["a + b < 0", "a < 15"]))
    assert sddr.load(replace(chain_of(x).run, theory_cuts=cuts)).theory_cuts == cuts[1:]


def test_a_chain_cannot_be_changed(x):
    chain = chain_of(x, -0.5 * (x**2).sum(axis=-1))
    with pytest.raises(AttributeError):
        chain.weights = np.ones(len(chain))
    with pytest.raises(TypeError):
        chain.prior.marginals["a"] = uniform(0, 1)
    for values in (chain["a"], chain.weights, chain.log_posterior, chain.log_likelihood):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0


def test_multiplicities_are_kept_apart_from_importance_weights(x):
    counts, tilt = np.random.default_rng(0).integers(1, 4, 1000), np.exp(0.1 * x[0, :, 0])
    rows, weights = np.repeat(x[0], counts, axis=0), np.repeat(tilt, counts)
    chain = chain_of([rows], weights=[weights], burn_in=0)
    assert chain.multiplicities.tolist() == counts.tolist()
    assert chain.importance_weights == pytest.approx(tilt)
    assert chain.weights == pytest.approx(counts * tilt / (counts @ tilt))


def test_ln_l_is_kept_apart_from_ln_prior(x):
    ln_l, ln_prior = -(x[..., 1] ** 2), stats.norm.logpdf(x[..., 0]) - 2 * np.log(40)
    options = {"priors": {"a": "normal(0, 1)"}, "burn_in": 0}
    apart = chain_of(x, log_likelihood=list(ln_l), **options)
    together = chain_of(x, ln_l + ln_prior + 7, **options)
    assert apart.log_prior == pytest.approx(ln_prior.ravel())
    assert together.log_likelihood == pytest.approx(apart.log_likelihood + 7)


def test_the_prior_prints_readably_and_names_complete(x):
    chain = chain_of(x, cuts="a + b < 15")
    assert repr(chain.prior).splitlines()[2:] == ["c ~ uniform(-20, 20)", "a + b < 15"]
    assert chain._ipython_key_completions_() == ["a", "b", "c"]


def test_a_chain_pickles_and_returns_to_getdist(x):
    chain = chain_of(x, weights=list(np.arange(1.0, 2001).reshape(2, -1)), burn_in=0.1)
    samples = pickle.loads(pickle.dumps(chain)).to_getdist()
    assert samples.mean("b") == pytest.approx(chain.weights @ chain["b"])
    assert samples.ranges.getUpper("b") == 20
    assert list(samples.chain_offsets) == [0, 900, 1800]


def test_physical_and_fractional_densities_are_not_confused():
    with pytest.raises(sddr.Refusal, match="Did you mean 'Omega_m'"):
        resolve("omega_m", ["Omega_m", "h"])


def test_stating_a_cut_keeps_the_rows_of_a_shortened_chain(x):
    half = chain_of(x).head(0.5)
    stated = sddr.load(half, cuts="a + b < 15")
    assert len(stated) == len(half)
    assert (len(stated.prior.factors), len(half.prior.factors)) == (1, 0)


@pytest.mark.parametrize("value", [9e99, 1e308])
def test_a_wild_value_in_an_untested_column_only_costs_the_surrogate(x, value):
    level = -0.5 * (x**2).sum(axis=-1)
    x[0, 500, 2] = value
    chain = sddr.Chain.from_arrays(
        list(x), list("abc"), log_posterior=list(level), priors={"a": (-9, 9)}
    )
    assert sddr.savage_dickey(chain, {"a": 0}).method == "smooth"


def test_a_new_burn_in_does_not_bring_back_the_rest_of_the_run(x):
    chain = chain_of(x, burn_in=0)
    assert sddr.load(chain.only(1), burn_in=100)["a"].tolist() == x[1, 100:, 0].tolist()
    assert (
        sddr.load(chain.head(0.5), burn_in=0.2)["a"].tolist() == x[:, 100:500, 0].ravel().tolist()
    )


def test_ln_l_alone_counts_only_once_every_prior_is_known():
    """y has a Gaussian prior, and the likelihood ties x to it."""
    precision = np.linalg.inv([[1, 0.8], [0.8, 1]])
    covariance = np.linalg.inv(precision + np.diag([0, 1 / 9]))
    centre = covariance @ precision @ [2, 0]
    x = np.random.default_rng(3).multivariate_normal(centre, covariance, 1500)
    ln_l = -0.5 * ((x - [2, 0]) @ precision * (x - [2, 0])).sum(axis=1)
    truth = stats.norm.logpdf(0, centre[0], covariance[0, 0] ** 0.5) + np.log(20)
    chain = sddr.Chain.from_arrays(x, ["x", "y"], log_likelihood=ln_l, priors={"x": (-10, 10)})
    result = sddr.savage_dickey(chain, {"x": 0})
    assert chain.log_posterior is None and "priors on y" in " ".join(result.notes)
    assert_agrees(result, truth, 0.2)
    assert_agrees(sddr.savage_dickey(chain, {"x": 0}, priors={"y": "normal(0, 3)"}), truth, 0.02)


def test_the_log_posterior_includes_joint_priors(x):
    run = sddr.Chain.from_arrays(x[0], list("abc"), log_likelihood=-(x[0, :, 2] ** 2)).run
    tie = Prior(dict.fromkeys("abc", uniform(-9, 9)), (Factor.parse("tie", "-(a - b)**2"),))
    chain = sddr.load(replace(run, prior=tie))
    rest = chain.log_posterior + chain["c"] ** 2 + (chain["a"] - chain["b"]) ** 2
    assert np.ptp(rest) < 1e-9


def test_loaded_chains_cannot_be_joined():
    chain = sddr.Chain.from_arrays(np.random.default_rng(0).normal(size=(500, 1)), ["x"])
    with pytest.raises(sddr.Refusal, match="list of their sources"):
        sddr.load([chain, chain])
