"""Tables do not say what they hold: each gives the right answer, or a refusal with the cause."""

import numpy as np
import pandas as pd
import pytest
from loaded import BOX, CENTRE, SIGMA, check_answer, ln_likelihood, perfect_nested_run, write_rows
from samplers import correlated_normals, metropolis

import sddr_chains as sddr
from sddr_chains import Refusal
from sddr_chains.common.errors import doubts_among


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draws(rng, count=3000, temperature=1.0):
    x, y = rng.normal(0, SIGMA * np.sqrt(temperature), (2, count))
    return {"x": x + CENTRE, "y": y}


def importance_sample(rng):
    table = draws(rng, temperature=2)
    return table, ln_likelihood(**table) / 2


def nested_run(rng, live=200, depth=9):
    """Dead points and final live points, with their ln L and normalised weights."""
    x, y, ln_l, _ = perfect_nested_run(rng, live, depth)
    dead = len(x) - live
    ln_volumes = -np.minimum(np.arange(len(x)), dead) / live
    weights = np.exp(ln_l + ln_volumes)
    return pd.DataFrame({"x": x, "y": y, "log_likelihood": ln_l, "weight": weights / weights.sum()})


@pytest.mark.parametrize("name", ["wt", "Wgt", "importance_weight", "sample weights"])
@pytest.mark.parametrize("log", ["{}", "ln{}", ".log_{}", "log({})"])
def test_spellings_of_weights(rng, name, log):
    table, logs = importance_sample(rng)
    chain = sddr.load(table | {log.format(name): np.exp(logs) if log == "{}" else logs})
    assert chain.names == ("x", "y")
    assert np.allclose(chain.weights, np.exp(logs) / np.exp(logs).sum())


def test_parameters_that_are_not_weights(rng):
    values = rng.normal([-1, -1, 0, 3, 3, 2], 0.1, (2000, 6))
    names = ("w", "w0", "wa", "lnA", "beta", "T")
    assert sddr.load(values, names=names).sampled == names
    assert sddr.load(values[:, :2], names=["wt", "logw"], weights="none").sampled == ("wt", "logw")


def test_columns_that_look_like_weights_are_refused(rng):
    table, logs = importance_sample(rng)
    shares = np.exp(logs) / np.exp(logs).sum()
    suspects = {"reweight_factor": np.exp(logs), "w": np.exp(logs), "a": shares}
    suspects |= {"b": np.log(shares), "n": rng.geometric(0.3, len(logs))}
    for name, values in suspects.items():
        with pytest.raises(Refusal, match=f"column {name} .*--weights"):
            sddr.load(table | {name: values})
    check_answer(sddr.load(table | {"b": np.log(shares)}, weights="exp(b)", priors=BOX))


@pytest.mark.parametrize("names", [None, ["a", "b", "x", "y"]])
def test_getdist_layout_without_a_header(rng, tmp_path, names):
    table, logs = importance_sample(rng)
    path = write_rows(tmp_path / "run.dat", np.exp(logs), -2 * logs, *table.values())
    with pytest.raises(Refusal, match="--weights"):
        sddr.load(path, names=names)
    check_answer(sddr.load(path, names=["weight", "minuslogpost", "x", "y"], priors=BOX))


@pytest.mark.parametrize("columns", [["x", "y"], ["x"], ["x", "y", "log_likelihood"]])
@pytest.mark.parametrize("order", [1, -1])
def test_dead_points_need_weights_but_sorted_samples_do_not(rng, columns, order):
    with pytest.raises(Refusal, match="dead points"):
        sddr.load(nested_run(rng)[columns][::order])
    table = pd.DataFrame(draws(rng))
    table["log_likelihood"] = ln_likelihood(table.x, table.y)
    assert len(sddr.load(table.sort_values("log_likelihood")[columns][::order])) == len(table)


def test_rows_sorted_by_a_parameter_are_all_kept(rng):
    chain = sddr.load(pd.DataFrame(draws(rng)).sort_values("x"))
    assert len(chain) == 3000 and chain.sampled == ("x", "y") and doubts_among(chain.notes)


@pytest.mark.parametrize("shape", [(500,), (40, 60), (9, 8, 7, 6)])
def test_grids_are_refused(rng, shape):
    axes = np.meshgrid(*(np.linspace(-1, 2, size) for size in shape))
    nodes = np.column_stack([axis.ravel() for axis in axes])
    table = np.column_stack([nodes, np.sum(nodes**2, axis=1)])
    for rows in (table, rng.permutation(table))[: len(shape)]:
        with pytest.raises(Refusal, match="grid"):
            sddr.load(rows)


def test_rounded_samples_are_no_grid(rng):
    assert len(sddr.load(rng.normal(size=(3000, 2)).round(1))) > 2900


def test_unfinished_and_stacked_nested_runs(rng):
    check_answer(sddr.load(nested_run(rng), priors=BOX))
    check_answer(sddr.load(nested_run(rng, depth=3), priors=BOX))  # with its live points
    whole = nested_run(rng)
    part = whole[:700].assign(weight=whole.weight / whole.weight[:700].sum())
    check_answer(sddr.load(nested_run(rng, depth=3.5)[["x", "y", "weight"]], priors=BOX))
    unnamed = part.rename(columns={"log_likelihood": "logL"})
    for table in (part, unnamed, unnamed[:450], part[["x", "y", "weight"]]):
        with pytest.raises(Refusal, match="unfinished"):
            sddr.load(table)
    with pytest.raises(Refusal, match="several dumps"):
        sddr.load(pd.concat([part, whole]))


def test_shells_of_importance_samples_are_not_an_unfinished_run(rng):
    table = nested_run(rng, depth=4)[["x", "y", "weight"]]
    shells = table.groupby(table.index // 200).sample(frac=1, random_state=0)
    options = {"weights": shells.weight, "priors": BOX, "kind": "independent"}
    check_answer(sddr.Chain.from_arrays(shells, ["x", "y"], **options))


def test_a_stated_likelihood_outranks_getdists_second_column(rng, tmp_path):
    x, y = draws(rng).values()
    write_rows(tmp_path / "run.txt", np.ones(3000), x, x, y, -2 * ln_likelihood(x, y))
    (tmp_path / "run.paramnames").write_text("x\ny\nchi2*\n")
    chain = sddr.load(tmp_path / "run", log_likelihood="-0.5*chi2", priors=BOX)
    assert np.ptp(chain.log_posterior - ln_likelihood(x, y)) < 1e-6


@pytest.mark.parametrize("filler", [0, np.nan, -1e30, 1e30])
def test_failed_evaluations_that_hold_the_weight(rng, filler):
    table, logs = importance_sample(rng)
    failed = table["y"] > 0.8
    table["log_likelihood"] = np.where(failed, filler, 2 * logs - 300)
    with pytest.raises(Refusal, match="failed evaluations"):
        sddr.load(table | {"log_weight": np.where(failed, 0, logs - 150)})


@pytest.mark.parametrize("interleaved", [False, True])
def test_several_temperatures(rng, interleaved):
    hot = [pd.DataFrame(draws(rng, temperature=t)).assign(T=t) for t in (1, 2, 4, 8)]
    table = pd.concat(hot).sort_index(kind="stable") if interleaved else pd.concat(hot)
    table["logpost"] = ln_likelihood(table.x, table.y)
    bare = table.drop(columns="T")
    for labelled in (table, bare.assign(beta=1 / table["T"])):
        assert np.array_equal(sddr.load(labelled)["x"], hot[0].x)
    for unclear in (bare, bare.assign(temp_index=np.log2(table["T"]))):
        with pytest.raises(Refusal, match="several temperatures"):
            sddr.load(unclear)


def test_bookkeeping_does_not_drive_the_burn_in(rng):
    (steps,), _ = metropolis(lambda x: -0.5 * np.sum(x**2, axis=1), [[0, 0]], 1.5, 6000, rng)
    count = np.arange(1, len(steps) + 1)
    accepted = np.cumsum(np.diff(steps[:, 0], prepend=0) != 0)
    clock = 1.7e9 + np.cumsum(rng.exponential(size=len(count)))
    books = np.column_stack([10 * count, count % 1500, clock, accepted, accepted / count])
    clean, chain = sddr.load(steps), sddr.load(np.hstack([steps, books]))
    assert chain.sampled == clean.sampled and np.array_equal(chain.weights, clean.weights)


def test_heavy_tails_are_not_walkers(rng):
    assert {sddr.load(rng.standard_cauchy((2000, 2))).run.walkers for _ in range(20)} == {1}


def test_archives_with_pickles_or_damage(rng, tmp_path):
    path, table = tmp_path / "run.npz", draws(rng)
    np.savez_compressed(path, **table, settings={"seed": 1})
    assert np.array_equal(sddr.load(path)["x"], table["x"])
    content = path.read_bytes()
    for start in (10, 70, 100, 5000, len(content) - 60):
        path.write_bytes(content[:start] + b"\xff" * 40 + content[start + 40 :])
        with pytest.raises(Refusal, match="Cannot read"):
            sddr.load(path)
    np.savez(path, **table, weights=np.ones(3000, object))
    with pytest.raises(Refusal, match="not opened: weights"):
        sddr.load(path)


@pytest.mark.parametrize("number", ["%.5e", "%.17e"])
def test_functions_of_other_columns_are_derived(rng, tmp_path, number):
    x, y = draws(rng).values()
    columns = [np.ones(3000), -ln_likelihood(x, y), x, y, x + y, y**2, np.exp(x) * np.cos(y)]
    write_rows(tmp_path / "run.txt", *columns, number=number)
    (tmp_path / "run.paramnames").write_text("x\ny\nsum\nsquare\nwave\n")
    chain = sddr.load(tmp_path / "run", priors=BOX)
    assert chain.sampled == ("x", "y") and sddr.savage_dickey(chain, {"x": 0}).error < 0.01
    result = sddr.savage_dickey(tmp_path / "run", {"sum": CENTRE}, priors={"sum": (-4, 4)})
    assert abs(result.ln_b01 - np.log(8 / np.sqrt(4 * np.pi) / SIGMA)) < 3 * result.error


def test_a_thin_prior_is_not_a_function(rng):
    x = rng.normal(size=3000)
    flat, gaussian = x + rng.uniform(0, 0.01, 3000), x + rng.normal(0, 0.01, 3000)
    assert sddr.load({"x": x, "y": flat, "logpost": -(x**2) / 2}).sampled == ("x", "y")
    assert sddr.load({"x": x, "y": gaussian, "lnlike": -(x**2) / 2}).sampled == ("x", "y")


def test_priors_say_which_columns_were_sampled(rng):
    table = draws(rng)
    table = {"sum": table["x"] + table["y"]} | table
    assert sddr.load(table).sampled == ("sum", "x")
    assert sddr.load(table, priors=BOX).sampled == ("x", "y")


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("ridge", [np.positive, np.square, np.exp, np.abs])
def test_tight_correlations_are_not_derived(rng, width, ridge):
    (z,) = correlated_normals(rng, 3000, 2, chains=1)
    table = {"x": z[:, 0], "y": ridge(z[:, 0]) + width * z[:, 1]}
    for log_posterior in (None, -0.5 * np.sum(z**2, axis=1)):
        assert sddr.load(table, log_posterior=log_posterior).sampled == ("x", "y")
