"""ln Z from one run, and Bayes factors between runs, against closed forms."""

import json
import pickle
from dataclasses import replace

import bilby
import numpy as np
import pandas
import pytest
import yaml
from samplers import ensemble
from scipy import integrate, stats

import sddr_chains as sddr
from sddr_chains import Refusal
from sddr_chains.cli import main

LN_PEAK = -7.0
SD = {"x": 0.2, "w": 0.1, "omk": 0.05, "cal": 0.3}
MEAN = {"x": 0.5, "w": -0.9, "omk": 0.02, "cal": 1.0}
BOX = {"x": (-2.0, 2.0), "w": (-3.0, 1.0), "omk": (-0.5, 0.5), "cal": (-1.0, 3.0)}
CAL = stats.norm(1, 0.4)  # This Gaussian multiplies the box of `cal` in the formats' tests.


def ln_like(values, mean=MEAN):
    return LN_PEAK - sum(((x - mean[n]) / SD[n]) ** 2 for n, x in values.items()) / 2


def ln_z(names, fixed=None, mean=MEAN):
    """The evidence under the flat priors."""
    widths = [SD[n] * np.sqrt(2 * np.pi) / np.ptp(BOX[n]) for n in names]
    return ln_like(fixed or {}, mean) + np.log(widths).sum()


def run(names, fixed=None, mean=MEAN, *, seed=0, offset=0.0, known=None, **described):
    rng = np.random.default_rng([seed, len(names)])
    values = {name: rng.normal(mean[name], SD[name], 3000) for name in names}
    logs = ln_like(values | (fixed or {}), mean) + offset
    chain = sddr.Chain.from_arrays(np.column_stack([*values.values()]), names, log_likelihood=logs)
    priors = {name: BOX[name] for name in (names if known is None else known)}
    return sddr.load(replace(chain.run, fixed=fixed or {}, **described), priors=priors, burn_in=0)


def assert_near(value, error, truth, largest_error=0.01):
    assert error < largest_error
    assert abs(value - truth) < 3 * error


def test_a_gaussian_mean_from_a_real_emcee_run(tmp_path):
    n, mu0, lambda0 = 30, 0.3, 0.25
    y = np.random.default_rng(1).normal(0.4, 1, n)
    prior = stats.norm(mu0, lambda0**-0.5)
    sampler = ensemble(
        lambda x: stats.norm.logpdf(y - x).sum(axis=1) + prior.logpdf(x[:, 0]), [0.0], 600, seed=2
    )
    given = {"names": ["mu"], "priors": {"mu": prior}}
    with pytest.raises(Refusal, match="--log-likelihood"):
        sddr.evidence(sampler, **given)
    logs = sampler.get_log_prob() - prior.logpdf(sampler.get_chain()[..., 0])
    z = sddr.evidence(sampler, log_likelihood=logs, **given)
    truth = stats.multivariate_normal(np.full(n, mu0), np.eye(n) + 1 / lambda0).logpdf(y)
    assert_near(z.ln_z, z.error, truth, 0.02)
    precision = lambda0 + n
    shift = (y.sum() - n * mu0) / precision
    kl = (np.log(precision / lambda0) + lambda0 / precision + lambda0 * shift**2 - 1) / 2
    assert z.kl_divergence == pytest.approx(kl, abs=0.1)
    assert z.dimensionality == pytest.approx(1, abs=0.3)
    z.save(tmp_path / "z.json")
    assert sddr.Evidence.load(tmp_path / "z.json") == z == pickle.loads(pickle.dumps(z))
    with pytest.raises(Refusal, match="do not account"):
        sddr.evidence(sampler, log_likelihood=logs, names=["mu"], priors={"mu": "normal(0, 0.3)"})


def cosmomc(folder, x, cal, ln_l):
    np.savetxt(folder / "run_1.txt", np.c_[x**0, (cal - 1) ** 2 / 0.32 - ln_l, x, cal])
    (folder / "run.paramnames").write_text("x\ncal\n")
    lines = "param[x] = 0 -2 2 0.1 0.1\nparam[cal] = 1 -1 3 0.1 0.1\nprior[cal] = 1 0.4\n"
    (folder / "run.inputparams").write_text(lines)
    return folder / "run"


def montepython(folder, x, cal, ln_l):
    (folder / "log.param").write_text(
        "data.experiments = ['toy']\n"
        "data.parameters['x'] = [0, -200, 200, 10, 0.01, 'cosmo']\n"
        "data.parameters['cal'] = [1, -1.0, 3, 0.1, 1, 'nuisance']\n"
        "toy.cal_prior_center = 1\ntoy.cal_prior_variance = 0.4\n"
    )
    rows = np.c_[x**0, (cal - 1) ** 2 / 0.32 - ln_l, 100 * x, cal]
    np.savetxt(folder / "2024-01-01_3000__1.txt", rows, "%.6g")
    return folder


def cobaya(folder, x, cal, ln_l):
    """A cut that the posterior never meets removes some of the prior, but not from the columns."""
    params = {"x": {"prior": [-2, 2]}, "cal": {"prior": {"dist": "norm", "loc": 1, "scale": 0.4}}}
    cut = {"cut": "lambda x, cal: 0 if x + cal > -0.5 else -np.inf"}
    settings = {"params": params, "prior": cut, "sampler": {"mcmc": {}}}
    (folder / "run.updated.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    prior = np.log(4) - CAL.logpdf(cal)
    header = "weight minuslogpost x cal minuslogprior minuslogprior__0 chi2"
    rows = np.c_[x**0, prior - ln_l, x, cal, prior, prior, -2 * ln_l]
    np.savetxt(folder / "run.1.txt", rows, header=header)
    return folder / "run"


def cosmosis(folder, x, cal, ln_l):
    ini = {"VALUES": "[p]\nx = -2 0 2\ncal = -1 1 3", "PRIORS": "[p]\ncal = gaussian 1 0.4"}
    blocks = "\n".join(f"START_OF_{k}_INI\n{text}\nEND_OF_{k}_INI" for k, text in ini.items())
    header = "#p--x\tp--cal\tprior\tpost\n#sampler=metropolis\n#n_varied=2\n"
    header += "\n".join(f"## {line}" for line in blocks.splitlines())
    prior = CAL.logpdf(cal) - np.log(4)
    np.savetxt(folder / "run.txt", np.c_[x, cal, prior, prior + ln_l], header=header, comments="")
    return folder / "run.txt"


@pytest.mark.parametrize("write", [cosmomc, montepython, cobaya, cosmosis])
def test_each_format_is_normalised_in_its_own_way(write, tmp_path, capsys):
    rng = np.random.default_rng(0)
    x, cal = rng.normal(0.5, 0.2, 3000), rng.normal(1, 0.24, 3000)
    ln_l = ln_like({"x": x, "cal": cal})
    assert main(["evidence", str(write(tmp_path, x, cal, ln_l)), "--json"]) == 0
    z = json.loads(capsys.readouterr().out)
    truth = ln_z(["x"]) + np.log(0.3 / 0.5)
    if write is cobaya:
        truth -= np.log(integrate.quad(lambda x: CAL.sf(-0.5 - x) / 4, -2, 2)[0])
    assert_near(z["ln_z"], z["error"], truth)
    assert z["mean_ln_likelihood"] == pytest.approx(ln_l.mean(), abs=0.03)


def test_a_bilby_likelihood_ratio_gets_its_noise_evidence_back(tmp_path):
    x, noise = np.random.default_rng(0).normal(0.5, 0.2, 3000), -40.0
    posterior = {
        "x": x,
        "log_likelihood": ln_like({"x": x}) - noise,
        "log_prior": 0 * x - np.log(4),
    }
    bilby.core.result.Result(
        search_parameter_keys=["x"],
        priors={"x": bilby.core.prior.Uniform(-2, 2)},
        posterior=pandas.DataFrame(posterior),
        sampler="dynesty",
        use_ratio=True,
        log_noise_evidence=noise,
    ).save_to_file(str(tmp_path / "run.json"), outdir=tmp_path)
    z = sddr.evidence(tmp_path / "run.json")
    assert_near(z.ln_z, z.error, ln_z(["x"]))


def test_a_samplers_own_value_is_shown_or_stands_in():
    truth = ln_z(["x", "w"])
    z = sddr.evidence(run(["x", "w"], ln_evidence=sddr.Estimate(truth + 0.1, 0.1, "sampler")))
    assert [other.method for other in z.alternatives] == ["rows", "sampler"]
    assert_near(z.ln_z, z.error, truth)
    with pytest.warns(sddr.DoubtWarning, match="sampler's own"):
        sddr.evidence(run(["x", "w"], ln_evidence=sddr.Estimate(truth + 1, 0.1, "sampler")))
    assert (
        sddr.evidence(
            run(["x", "w"], known=[], ln_evidence=sddr.Estimate(3.0, 0.1, "sampler"))
        ).ln_z
        == 3
    )
    with pytest.raises(Refusal, match=r"improper: x\. .*--prior"):
        sddr.evidence(run(["x", "w"], known=["w"]))


def test_cobayas_own_value_is_normalised_over_its_cuts():
    own = sddr.Estimate(ln_z(["x", "w"]), 0.1, "sampler")
    chain = run(["x", "w"], format="Cobaya polychord", ln_evidence=own)
    z = sddr.evidence(chain, cuts="x + w > -3")  # It removes an eighth of the box.
    truth = own.value - np.log(7 / 8)
    assert [other.value for other in z.alternatives] == pytest.approx([truth, truth], abs=0.01)


def test_rows_that_do_not_follow_the_stated_prior_are_refused():
    with pytest.raises(Refusal, match="depart"):
        sddr.evidence(run(["x", "w"], known=["w"]), priors={"x": "normal(0.5, 0.2)"})


@pytest.fixture(scope="module")
def models():
    return {
        "lcdm": run(["x"], {"w": -1.0, "omk": 0.0}),
        "wcdm": run(["x", "w"], {"omk": 0.0}),
        "ocdm": run(["x", "omk"], {"w": -1.0}, seed=1),
    }


def test_any_two_models_compare_in_either_order(models):
    truths = {name: ln_z(chain.sampled, chain.fixed) for name, chain in models.items()}
    for pair in (("lcdm", "wcdm"), ("wcdm", "lcdm"), ("ocdm", "wcdm")):
        result = sddr.compare(*map(models.get, pair), labels=pair)
        truth = truths[pair[0]] - truths[pair[1]]
        assert_near(result.ln_b01, result.error, truth)
        assert result.point["w"] == -1
        for other in result.alternatives:
            assert_near(other.value, other.error, truth, 0.3)
        assert sddr.Result.from_dict(result.to_dict()) == result
    found = sddr.compare(*models.values(), labels=list(models))
    shares = np.exp(list(truths.values()))
    assert list(found.probabilities.values()) == pytest.approx(shares / shares.sum(), abs=0.005)
    assert sddr.Comparison.from_dict(json.loads(found.to_json())) == found
    assert len(sddr.table(found).rows) == 2


def test_unknown_priors_cancel_only_if_shared():
    base, extended = run(["x"], {"w": -1.0}, known=[]), run(["x", "w"], known=[])
    result = sddr.compare(base, extended, priors={"w": BOX["w"]})
    assert_near(result.ln_b01, result.error, ln_z(["x"], {"w": -1}) - ln_z(["x", "w"]))
    with pytest.raises(Refusal, match="--prior 'w="):
        sddr.compare(base, extended)


def test_two_cosmomc_runs_need_only_the_priors_in_which_they_differ(tmp_path):
    rng = np.random.default_rng(0)
    for root, w in (("lcdm", np.full(3000, -1.0)), ("wcdm", rng.normal(-0.9, 0.1, 3000))):
        cal = rng.normal(1, 0.24, 3000)
        prior, limits = (cal - 1) ** 2 / 0.16, "-3 1" if root == "wcdm" else "-1 -1"
        rows = np.c_[w**0, prior / 2 - ln_like({"w": w, "cal": cal}), cal, w, prior]
        np.savetxt(tmp_path / f"{root}_1.txt", rows)
        (tmp_path / f"{root}.paramnames").write_text("cal\nw\nchi2_prior*\n")
        (tmp_path / f"{root}.ranges").write_text(f"cal -1 3\nw {limits}\n")
    result = sddr.compare(tmp_path / "lcdm", tmp_path / "wcdm", priors={"w": BOX["w"]})
    assert_near(result.ln_b01, result.error, ln_z([], {"w": -1}) - ln_z(["w"]))
    assert (result.base_model, result.point) == ("lcdm", {"w": -1})


FAR = MEAN | {"w": 0.0}
FAR_TRUTH = ln_z(["x"], {"w": -1}, FAR) - ln_z(["x", "w"], mean=FAR)


@pytest.fixture(scope="module")
def far_pair():
    return run(["x"], {"w": -1.0}, FAR), run(["x", "w"], mean=FAR)


def test_a_base_run_turns_a_bound_into_a_number(far_pair):
    (base, extended), truth = far_pair, FAR_TRUTH
    assert sddr.savage_dickey(extended, {"w": -1}).status == "bound"
    result = sddr.savage_dickey(extended, {"w": -1}, base=base)
    assert_near(result.ln_b01, result.error, truth)
    result = sddr.savage_dickey(extended, {"w": -1}, base=base, new_priors={"w": (-1, 1)})
    assert_near(result.ln_b01, result.error, truth - np.log(2))
    bare = run(["x"], {"w": -1.0}, FAR, known=[])
    assert sddr.savage_dickey(extended, {"w": -1}, base=bare).ln_b01 == pytest.approx(
        truth, abs=0.02
    )
    larger = run(["x", "w", "omk"], mean=FAR)
    assert sddr.savage_dickey(larger, {"w": -1}, base=base).status == "bound"
    with pytest.raises(Refusal, match="at least"):
        sddr.savage_dickey(extended, {"w": -1}, base=run(["x"], {"w": -1.0}))


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"new_cuts": "w + x > -1"}, np.log(0.5)),
        ({"new_priors": {"x": (-1, 2)}}, np.log(3 / 4)),
        ({"base_priors": {"x": (0.5, 1.5)}}, np.log(4 * 0.5)),
        ({"add_data": {"x": "normal(0.6, 0.3)"}}, 0.0),
    ],
    ids=["cut", "extended prior", "base prior", "data"],
)
def test_a_base_run_follows_changes_to_either_model(far_pair, options, change):
    result = sddr.savage_dickey(far_pair[1], {"w": -1}, base=far_pair[0], **options)
    assert_near(result.ln_b01, result.error, FAR_TRUTH + change, 0.04)


def test_a_base_run_speaks_in_curves_and_for_sub_models(far_pair):
    base, extended = far_pair
    curve = sddr.sensitivity(extended, {"w": -1}, base=base, widths=[4, 8])
    assert curve.ln_b01 == pytest.approx(FAR_TRUTH + np.log([1, 2]), abs=0.02)
    scanned = sddr.scan(extended, {"w": -1}, base=base, values=[-1, 0])
    assert scanned.ln_b01 == pytest.approx([FAR_TRUTH, FAR_TRUTH + 50], abs=0.02)
    with pytest.raises(Refusal, match="same likelihood"):
        sddr.sensitivity(extended, {"w": -1}, base=run(["x"], {"w": -1.0}))
    flat, curved = run(["x"], {"w": -1.0, "omk": 0.0}, FAR), run(["x", "w", "omk"], mean=FAR)
    result = sddr.savage_dickey(curved, {"w": -1}, within={"omk": 0}, base=flat)
    assert_near(result.ln_b01, result.error, FAR_TRUTH, 0.03)


def test_nested_runs_without_an_evidence_compare_by_the_ratio(models):
    def bare(chain):
        arrays = np.column_stack([chain[name] for name in chain.sampled])
        run = sddr.Chain.from_arrays(arrays, chain.sampled, log_posterior=chain.log_posterior).run
        return sddr.load(replace(run, fixed=chain.fixed), priors=chain.prior.marginals)

    truth = ln_z([], {"w": -1}) - ln_z(["w"])
    result = sddr.compare(bare(models["wcdm"]), bare(models["lcdm"]))
    assert_near(result.ln_b01, result.error, -truth, 0.02)
    assert "taken to meet at w = -1" in str(result.notes)
    with pytest.raises(Refusal, match="--log-likelihood"):
        sddr.compare(bare(run(["x"], {"cal": 1.0})), bare(run(["x", "cal"])))


def test_montepythons_nested_ln_z_gets_its_gaussian_priors_normalised(tmp_path):
    rng = np.random.default_rng(0)
    x, cal = rng.normal(0.5, 0.2, 3000), rng.normal(1, 0.24, 3000)
    chain = sddr.load(montepython(tmp_path, x, cal, ln_like({"x": x, "cal": cal})))
    # The sampler takes the Gaussian, with a peak of one, for data on a flat prior.
    own = sddr.Estimate(ln_z(["x"]) + np.log(0.24 * np.sqrt(2 * np.pi) / 4), 0.1, "sampler")
    z = sddr.evidence(sddr.load(replace(chain.run, ln_evidence=own)))
    truth = ln_z(["x"]) + np.log(0.3 / 0.5)
    assert [other.value for other in z.alternatives] == pytest.approx([truth, truth], abs=0.01)


def test_runs_on_other_data_are_refused_whatever_their_names(models):
    named = run(["x", "w"], likelihoods=("bao", "sn"))
    other = run(["x"], {"w": -1.0}, offset=0.5, likelihoods=("bao", "sn"))
    with pytest.raises(Refusal, match=r"ln L differ by 0\.50.*--base-prior"):
        sddr.savage_dickey(named, {"w": -1}, base=other)
    with pytest.raises(Refusal, match=r"ln L differ by 0\.50"):
        sddr.compare(other, named)
    assert not sddr.compare(run(["x"], {"w": -1.0}, likelihoods=("bao", "des")), named).doubts
    with pytest.raises(Refusal, match="lists sn"):
        sddr.compare(run(["x", "cal"], likelihoods=("bao",)), named)
    assert "taken to share their data" in str(sddr.compare(run(["x", "cal"]), named).notes)


def test_a_base_run_that_marginalises_a_parameter_leads_to_no_number(models):
    base = run(["x"], {"w": -1.0}, offset=ln_z(["cal"]) - LN_PEAK)
    base = sddr.load(replace(base.run, fixed={"w": -1.0, "cal": 1.0}), priors={"x": BOX["x"]})
    extended = run(["x", "w", "cal"])
    with pytest.raises(Refusal, match="also fixes cal") as refusal:
        sddr.savage_dickey(extended, {"w": -1}, base=base)
    assert "cal=" not in str(refusal.value)
    with pytest.raises(Refusal, match="same likelihood"):
        sddr.compare(base, extended)


@pytest.mark.filterwarnings("ignore:The chains sit in separate modes")
def test_separate_modes_are_weighted_by_their_own_evidence():
    def density(a):
        return 0.2 * stats.norm.pdf(a, 0) + 0.8 * stats.norm.pdf(a, 12, 0.5)

    rng = np.random.default_rng(0)
    chains = [rng.normal([mean, 0], [sd, 1], (1500, 2)) for mean, sd in [(0, 1)] * 3 + [(12, 0.5)]]
    logs = [np.log(density(x[:, 0])) + stats.norm.logpdf(x[:, 1]) for x in chains]
    priors = {"a": (-20, 20), "b": (-5, 5)}
    chain = sddr.Chain.from_arrays(chains, ["a", "b"], log_likelihood=logs, priors=priors)
    z = sddr.evidence(chain)
    assert_near(z.ln_z, z.error, -np.log(400))
    assert z.mean_ln_likelihood == pytest.approx(0.2 * logs[0].mean() + 0.8 * logs[3].mean(), 0.02)
    result = sddr.savage_dickey(chain, {"a": 0})
    assert_near(result.ln_b01, result.error, np.log(40 * density(0)), 0.05)
    assert "separate modes" in result.doubts[0]


def test_the_error_covers_noise_in_the_column_that_the_sampler_did_not_feel():
    rng = np.random.default_rng(0)
    x, priors = rng.normal(size=(8000, 2)), dict.fromkeys("ab", (-5, 5))
    logs = stats.norm.logpdf(x).sum(axis=1) + 0.2 * rng.normal(size=len(x))
    z = sddr.evidence(sddr.Chain.from_arrays(x, ["a", "b"], log_likelihood=logs, priors=priors))
    assert_near(z.ln_z, z.error, -np.log(100), 0.02)


def cut_normal(allowed):
    """A standard normal in a and b, with a limit that nothing declares, and its ln Z."""
    x = np.random.default_rng(0).normal(size=(1_000_000, 2))
    inside = allowed(*x.T)
    x, priors = x[inside][:8000], dict.fromkeys("ab", (-5, 5))
    logs = stats.norm.logpdf(x).sum(axis=1)
    chain = sddr.Chain.from_arrays(x, ["a", "b"], log_likelihood=logs, priors=priors)
    return chain, np.log(inside.mean() / 100)


@pytest.mark.parametrize(
    "allowed",
    [lambda a, b: a**2 + b**2 > 0.1, lambda a, b: b + 0.3 * a**2 < 1.2],
    ids=["hole", "curve"],
)
def test_a_curved_limit_that_nothing_declares_is_found(allowed):
    chain, truth = cut_normal(allowed)
    z = sddr.evidence(chain)
    assert_near(z.ln_z, z.error, truth, 0.005)


def test_the_error_covers_a_notch_that_no_wall_fits():
    chain, truth = cut_normal(lambda a, b: (abs(a) < 1) | (abs(b - a / 2) > 0.15))
    with pytest.warns(sddr.DoubtWarning, match="No row lies"):
        z = sddr.evidence(chain)
    assert 0.02 < abs(z.ln_z - truth) < 2 * z.error


@pytest.mark.parametrize("seed", range(3))
def test_a_flat_likelihood_is_its_own_evidence(seed):
    x, priors = np.random.default_rng(seed).uniform(0, 3, (2000, 2)), {"a": (0, 3), "b": (0, 3)}
    flat = np.full(len(x), -3.7)
    z = sddr.evidence(sddr.Chain.from_arrays(x, ["a", "b"], log_likelihood=flat, priors=priors))
    assert abs(z.ln_z + 3.7) < 3 * z.error < 0.03
