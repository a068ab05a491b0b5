"""Sub-models, new cuts and added data: with each other, and through every interface."""

import json

import numpy as np
import pytest
from cases import BOX, SIGNAL, X0, L, gauss, mean_over, signal
from scipy import stats
from toy_runs import WA, W, write_run

import sddr_chains as sddr
from sddr_chains import Refusal
from sddr_chains.cli import main

DATA = {"y": "normal(0.8, 0.3)"}


def close_to(result, base, other):
    return abs(result.ln_b01 - np.log(base / other)) < 3 * result.error < 1


def standard_normal(rows=20_000, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 1))
    return sddr.Chain.from_arrays(x, ["x"], priors={"x": (-9, 9)}, kind="independent")


def test_every_form_of_data_gives_one_answer(tilted):
    ln_l = stats.norm(0.8, 0.3).logpdf
    forms = {"y": stats.norm(0.8, 0.3)}, {"y": ln_l}, lambda y: ln_l(y), ln_l(tilted["y"]) + 7
    expected = sddr.savage_dickey(tilted, X0, add_data=DATA).ln_b01
    for form in forms:
        assert sddr.savage_dickey(tilted, X0, add_data=form).ln_b01 == pytest.approx(expected)


def test_data_are_in_both_regions(tilted):
    def both(x, y):
        return L(x, y) * gauss(y, 0.8, 0.3)

    evidences = (mean_over(both, side, BOX[1]) for side in ((0.5, 2), (-2, 0.5)))
    assert close_to(sddr.region(tilted, "x > 0.5", add_data=DATA), *evidences)


def test_a_shelf_takes_data_and_a_cut():
    def both(x, y):
        return signal(x, y) * gauss(y, 0, 0.5)

    result = sddr.shelf(SIGNAL.chain(0), "x", add_data={"y": "normal(0, 0.5)"}, new_cuts="x > -3")
    base = mean_over(lambda y: both(-np.inf, y), (-3, 3))
    assert close_to(result, base, mean_over(both, (-3, 0), (-3, 3)))


def test_data_leave_the_prior_samples_alone(tilted):
    prior = np.random.default_rng(0).uniform(*np.transpose(BOX), (20_000, 2))
    prior = sddr.Chain.from_arrays(prior, ["x", "y"], kind="independent")
    data = {"x + y": "normal(1, 0.5)"}
    declared, measured = (
        sddr.savage_dickey(tilted, X0, add_data=data, prior_samples=p) for p in (None, prior)
    )
    assert measured.ln_b01 == pytest.approx(declared.ln_b01, abs=0.05)


def test_two_points_share_their_noise():
    chain = standard_normal()
    alone = sddr.savage_dickey(chain, {"x": 2}).error
    near, opposite = (sddr.savage_dickey(chain, {"x": 2}, within={"x": x}) for x in (1.9, -2))
    assert near.error < opposite.error and near.error < 2**0.5 * alone
    assert close_to(near, gauss(2, 0, 1), gauss(1.9, 0, 1))
    assert (near.base_model, near.extended_model) == ("x = 2", "x = 1.9")


def test_an_unsampled_sub_model_gives_a_bound():
    chain, truth = standard_normal(), -(6**2) / 2
    assert truth < sddr.savage_dickey(chain, {"x": 6}, within=X0).interval()[1] < 0
    assert 0 < sddr.savage_dickey(chain, X0, within={"x": 6}).interval()[0] < -truth
    with pytest.raises(Refusal, match="either"):
        sddr.savage_dickey(chain, {"x": 6}, within={"x": -6})


def test_a_log_prior_needs_rows_at_its_lowest_values():
    x = np.abs(np.random.default_rng(0).normal(size=(20_000, 1)))
    chain = sddr.Chain.from_arrays(x, ["x"], priors={"x": (0, 9)}, kind="independent")
    result = sddr.savage_dickey(chain, X0, new_priors={"x": "loguniform(1e-3, 1)"})
    assert close_to(result, 1, mean_over(lambda u: np.exp(-np.exp(2 * u) / 2), (np.log(1e-3), 0)))
    with pytest.raises(Refusal, match="collapse"):
        sddr.savage_dickey(chain, X0, new_priors={"x": "loguniform(1e-9, 1)"})


@pytest.mark.parametrize("options", [{"within": {"y": 0}}, {"new_cuts": "y > 0"}])
def test_regions_refuse_what_they_cannot_use(tilted, options):
    with pytest.raises(Refusal, match="A region test"):
        sddr.sensitivity(tilted, region="x > 0", **options)


@pytest.mark.parametrize("options", [{"within": {"y": 0}}, {"new_priors": {"x": (0.2, 2)}}])
def test_no_figure_without_two_heights(tilted, options):
    with pytest.raises(Refusal, match="Draw"):
        sddr.plots.ratio(tilted, X0, **options)


def test_all_interfaces_agree_and_repeat(tmp_path, capsys):
    root = str(write_run(tmp_path / "run", w=W, wa=WA))
    flags = ["--within", "wa=0", "--new-cut", "w + wa < -0.8", "--add-data", "w=normal(-1, 0.2)"]
    assert main(["ratio", root, "w=-1", *flags, "--method", "smooth", "--json"]) == 0
    result = sddr.Result.from_dict(json.loads(capsys.readouterr().out))
    assert result.base_model == "w = -1, wa = 0"
    assert result.extended_model == "w free, wa = 0, w + wa < -0.8"
    assert result.prior[-3:] == (
        "w + wa < -0.8 (new)",
        "conditioned on wa = 0",
        "added data: w ~ normal(-1, 0.2)",
    )
    assert sddr.savage_dickey(root, **result.provenance["options"]).ln_b01 == result.ln_b01
    (tmp_path / "runs.toml").write_text(
        '[[run]]\nsource = "run"\nat = { w = -1 }\nmethod = "smooth"\nwithin = { wa = 0 }\n'
        'new_cuts = "w + wa < -0.8"\nadd_data = { w = "normal(-1, 0.2)" }\n'
    )
    assert sddr.table(tmp_path / "runs.toml", jobs=1).rows[0].result.ln_b01 == result.ln_b01
    assert main(["sensitivity", root, "--region", "w > -1", "--vary", "w,wa", "--widths", "1"]) == 0
    assert f"{sddr.region(root, 'w > -1').estimate}" in capsys.readouterr().out
