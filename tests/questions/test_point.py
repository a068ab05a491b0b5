import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cases import CUT, POSITIVE, TILTED, X0, L, S, mean_over
from scipy import stats

import sddr_chains as sddr
from sddr_chains import Expression, Refusal
from sddr_chains.loaders import run_from_arrays


def independent(priors, **columns):
    samples = np.column_stack(list(columns.values()))
    return sddr.Chain.from_arrays(samples, list(columns), priors=priors, kind="independent")


def assert_near(result, truth):
    assert abs(result.ln_b01 - truth) < 3 * result.error + 0.002


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"xx": 0}, "Did you mean 'x'"),
        ({"x + yy": 0}, "Did you mean 'y'"),
        ({"x": 2.5}, r"outside the run's prior \(x ~ uniform\(-2, 2\)\)"),
        ({"x + y": 6}, "outside the run's prior"),
        ({"x": "zero"}, "must be a number"),
        ({"x": np.nan}, "must be a number"),
        ({"x": np.inf}, "must be finite"),
        ({}, "values by name"),
        ({"x": 0, "X": 1}, "tested twice"),
        ({"x": 0, "2*x": 0}, "already fix"),
        ({"x > 0": 1}, "region"),
        ({"log(x)": 0}, "undefined at"),
        ({"x**2": 0}, "singular"),
        ({"x*y": 0}, "singular"),
        ({"floor(x)": 0}, "singular"),
    ],
)
def test_bad_points(tilted, point, message):
    with pytest.raises(Refusal, match=message):
        sddr.savage_dickey(tilted, point)


def test_only_the_tested_prior_must_be_known(rng):
    chain = independent({"a": (-5, 5)}, a=rng.normal(size=4000), b=rng.normal(size=4000))
    assert_near(sddr.savage_dickey(chain, {"a": 0}), np.log(10 / np.sqrt(2 * np.pi)))
    with pytest.raises(Refusal, match=r"--prior 'b=uniform\(LOW,HIGH\)'"):
        sddr.savage_dickey(chain, {"b": 0})


def test_unconstrained_is_told_from_inconclusive(rng):
    priors = {"free": "normal(1, 0.0025)", "held": "normal(0, 3)"}
    chain = independent(priors, free=rng.normal(1, 0.0025, 8000), held=rng.normal(1.5, 1, 8000))
    free, held = (sddr.savage_dickey(chain, point) for point in ({"free": 1.002}, {"held": 0}))
    assert_near(free, 0)
    assert_near(held, np.log(3) - 1.125)
    assert free.unconstrained and not held.unconstrained
    assert "inconclusive" in held.notes[-1]
    assert held.information["held"] == pytest.approx(np.log(3) + 3.25 / 18 - 0.5, abs=0.05)


def test_periodic_point_wraps(rng):
    run = run_from_arrays(rng.vonmises(0, 4, (5000, 1)) % (2 * np.pi), names=["phase"])
    run = replace(run, parameters=(replace(run.parameters[0], periodic=True),))
    chain = sddr.load(run, priors={"phase": (0, 2 * np.pi)})
    for phase in (-0.2, 0, 2 * np.pi):
        assert_near(
            sddr.savage_dickey(chain, {"phase": phase}), 4 * np.cos(phase) - np.log(np.i0(4))
        )


def test_point_on_a_strict_cut():
    chain = CUT.chain(0)
    assert_near(sddr.savage_dickey(chain, {"x": 0.5, "y": 0.5}), np.log(L(0.5, 0.5) / CUT.evidence))
    on_edge = mean_over(lambda x: L(x, 1 - x), (-2, 2))
    assert_near(sddr.savage_dickey(chain, {"x + y": 1}), np.log(on_edge / CUT.evidence))
    with pytest.raises(Refusal, match="outside"):
        sddr.savage_dickey(chain, {"x": 0.5, "y": 0.51})


def test_theory_cut_is_an_edge_but_not_a_prior():
    run = CUT.run(0)
    run = replace(
        run, prior=replace(run.prior, factors=()), theory_cuts=(Expression.parse("x + y < 1"),)
    )
    chain, point = sddr.load(run), {"x": 0.4, "y": 0.55}
    result, counted = sddr.savage_dickey(chain, point), np.log(L(0.4, 0.55) / CUT.evidence)
    assert_near(result, counted + np.log(24 / 16))
    assert result.alternatives[-1].value == pytest.approx(result.ln_b01 - np.log(24 / 16), abs=1e-3)
    stated = sddr.savage_dickey(chain, point, cuts="x + y < 1")
    assert_near(stated, counted)
    assert not any("theory" in note for note in stated.notes)
    (other,) = sddr.region(chain, "x > 0").alternatives
    assert other.value == pytest.approx(sddr.region(chain, "x > 0", cuts="x + y < 1").ln_b01)
    with pytest.raises(Refusal, match="theory code rejects"):
        sddr.savage_dickey(chain, {"x": 1, "y": 1})


def test_derived_column_needs_a_formula_or_samples(positive):
    with pytest.raises(Refusal, match="--prior-samples"):
        sddr.savage_dickey(positive, {"z": 1})
    x, y, z = positive.run.parameters
    run = replace(positive.run, parameters=(x, y, replace(z, expression=Expression.parse("x * y"))))
    result = sddr.savage_dickey(sddr.load(run, burn_in=0), {"z": 1})
    assert result.ln_b01 == pytest.approx(sddr.savage_dickey(positive, {"x * y": 1}).ln_b01)
    assert "conditioned on z = 1" in " ".join(result.notes)


def test_two_expressions_at_once(positive):
    result = sddr.savage_dickey(positive, {"x + y": 2.1, "y - x": 0.1})
    assert_near(result, np.log(S(1, 1.1) / POSITIVE.evidence))


def test_new_prior_makes_an_edge_in_an_expression(tilted):
    result = sddr.savage_dickey(tilted, {"2 * x": 0.1}, new_priors={"x": (0, 1)})
    base = mean_over(lambda y: L(0.05, y), (-3, 3))
    assert_near(result, np.log(base / mean_over(L, (0, 1), (-3, 3))))


def test_prior_samples_are_reweighted_too(positive, rng):
    x, y = rng.uniform(0.2, 3, (2, 40_000))
    new = {"new_priors": {"x": (0.5, 1.5)}}
    samples = independent({}, x=x, z=x * y)
    result = sddr.savage_dickey(positive, {"z": 1}, prior_samples=samples, **new)
    assert_near(result, sddr.savage_dickey(positive, {"x * y": 1}, **new).ln_b01)
    with pytest.raises(Refusal, match="posterior's own"):
        sddr.savage_dickey(positive, {"z": 1}, prior_samples=positive)
    with pytest.raises(Refusal, match="wider"):
        sddr.savage_dickey(positive, {"z": 1}, prior_samples=samples, new_priors={"x": (0, 9)})


def samplers(ln_z):
    return sddr.Estimate(ln_z, 0.01, "sampler")


def base_run(prior, **changes):
    run = run_from_arrays(np.random.default_rng(0).uniform(0, 1, (50, 1)), names=["y"])
    return sddr.load(replace(run, **changes), priors={"y": prior}, burn_in=0)


def test_base_run_is_compared(tilted):
    chain = sddr.load(replace(tilted.run, ln_evidence=samplers(np.log(TILTED.evidence))), burn_in=0)
    ln_z = np.log(mean_over(lambda y: L(0, y), (-0.3, 1)))
    for shift, verdict in ((0, "agrees"), (1, "disagrees")):
        base = base_run((-0.3, 1), ln_evidence=samplers(ln_z + shift))
        notes = " ".join(sddr.savage_dickey(chain, X0, base=base).notes)
        assert "y is uniform(-0.3, 1) in the base run and uniform(-3, 3)" in notes
        assert f"which {verdict}" in notes


def test_a_restated_prior_changes_nothing(tilted):
    chain = sddr.load(replace(tilted.run, ln_evidence=samplers(np.log(TILTED.evidence))), burn_in=0)
    base = base_run((-3, 3), ln_evidence=samplers(np.log(mean_over(lambda y: L(0, y), (-3, 3)))))
    restated = {"y": (-2.9999999999999996, 3), "x": "uniform(-2, 2.0000000000000004)"}
    plain = sddr.savage_dickey(chain, X0, base=base)
    again = sddr.savage_dickey(chain, X0, base=base, new_priors=restated)
    assert (again.ln_b01, again.notes, again.prior) == (plain.ln_b01, plain.notes, plain.prior)
    assert "which agrees" in " ".join(again.notes)


def test_an_expression_on_cosmosis_names_is_reported_whole(rng):
    names = dict.fromkeys(["cosmo--w", "cosmo--wa"], (-9, 9))
    chain = independent(names, **{name: rng.normal(size=2000) for name in names})
    assert "Data moved  w + abs(wa) by" in str(sddr.savage_dickey(chain, {"w + abs(wa)": 1}))


def test_wrong_base_run_is_refused(tilted):
    with pytest.raises(Refusal, match="samples x"):
        sddr.savage_dickey(tilted, X0, base=tilted)
    with pytest.raises(Refusal, match="fixes x at 1"):
        sddr.savage_dickey(tilted, X0, base=base_run((0, 1), fixed={"x": 1.0}))


def test_provenance_repeats_the_call(tilted, tmp_path):
    np.savetxt(tmp_path / "run.txt", np.c_[tilted["x"], tilted["y"]], header="x y")
    first = sddr.savage_dickey(
        tmp_path / "run.txt",
        X0,
        priors={"x": (-2, 2), "y": (-3, 3)},
        base_priors={"y": "normal(0, 0.5, high=1)"},
        burn_in=0.1,
        rng=4,
    )
    saved = json.loads(first.to_json())["provenance"]
    assert (
        getattr(sddr, saved["call"])(saved["source"], **saved["options"], **saved["load"]) == first
    )


def test_real_cobaya_run_with_a_cut_and_a_coupling(tmp_path):
    cobaya = pytest.importorskip("cobaya")
    box = {"prior": {"min": -2, "max": 2}, "ref": -0.1, "proposal": 0.5}
    cobaya.run(
        {
            "likelihood": {"data": "lambda x, y: -2 * (x - 0.3)**2 - 2 * y**2"},
            "params": {"x": box, "y": dict(box), "total": {"derived": "lambda x, y: x + y"}},
            "prior": {
                "cut": "lambda x, y: 0 if x + y < 1 else -np.inf",
                "tie": "lambda x, y: stats.norm.logpdf(x - y, loc=0, scale=0.7)",
            },
            "sampler": {"mcmc": {"max_samples": 2500, "Rminus1_stop": 0, "seed": 1}},
            "output": str(tmp_path / "run"),
        }
    )

    def likelihood(x, y):
        return np.exp(-2 * (x - 0.3) ** 2 - 2 * y**2)

    def joint(x, y):
        return (x + y < 1) * np.exp(-((x - y) ** 2) / 0.98)

    extended = mean_over(likelihood, (-2, 2), (-2, 2), weight=joint)
    for name, slope in (("x", 0), ("total", -1)):
        base = mean_over(
            lambda y, k=slope: likelihood(k * y, y),
            (-2, 2),
            weight=lambda y, k=slope: joint(k * y, y),
        )
        assert_near(sddr.savage_dickey(tmp_path / "run", {name: 0}), np.log(base / extended))


def test_a_series_serves_as_a_mapping(tilted):
    point, wider = {"x": 0.0}, {"x": (-3, 3)}
    result = sddr.savage_dickey(tilted, pd.Series(point), new_priors=pd.Series(wider))
    assert result == sddr.savage_dickey(tilted, point, new_priors=wider)


def test_an_expression_with_long_tails(rng):
    posterior = stats.halfnorm(scale=0.1)
    chain = independent({"m": (0, 5)}, m=posterior.rvs(8000, random_state=rng))
    result = sddr.savage_dickey(chain, {"1 / m": 10})
    assert_near(result, posterior.logpdf(0.1) + np.log(5))


def test_prior_samples_of_the_tested_column_alone(rng):
    chain = sddr.load(rng.normal(0, 0.2, 4000), names=["z*"])
    result = sddr.savage_dickey(chain, {"z": 0}, prior_samples=rng.normal(size=4000))
    assert_near(result, np.log(5))
