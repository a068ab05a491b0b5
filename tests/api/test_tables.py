import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from toy_runs import OMK, W, result, write_run, write_shelf_run

import sddr_chains as sddr

AT = {"w": -1}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [write_run(folder / f"run{seed}", seed, w=W, omk=OMK) for seed in range(3)]


@pytest.fixture(scope="module")
def serial(runs):
    return sddr.table(runs, AT, jobs=1, rng=np.random.default_rng(5))


def test_each_row_is_its_own_runs_answer(runs, serial):
    assert [row.data for row in serial] == ["run0", "run1", "run2"]
    alone = sddr.savage_dickey(runs[2], AT, rng=np.random.default_rng(5))
    assert serial.rows[2].result == alone
    for row in serial:
        assert row.result.ln_b01 == pytest.approx(W.ln_b01(-1), abs=4 * row.result.error)


def test_local_processes_and_threads_give_the_same_digits(runs, serial):
    assert sddr.table(runs, AT, jobs=2, rng=np.random.default_rng(5)) == serial
    with ThreadPoolExecutor(2) as threads:
        assert sddr.table(runs, AT, executor=threads, rng=np.random.default_rng(5)) == serial


def test_a_dask_cluster_gives_the_same_digits(runs, serial, tmp_path):
    from distributed import Client, LocalCluster

    from sddr_chains.cli import main

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        with Client(cluster) as client:
            assert sddr.table(runs, AT, executor=client, rng=np.random.default_rng(5)) == serial
        saved = tmp_path / "table.json"
        command = ["table", str(runs[0]), "--at", "w=-1", "--seed", "5", "--output", str(saved)]
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    assert sddr.Table.load(saved).rows[0].result == sddr.savage_dickey(runs[0], AT, rng=5)


def test_a_script_needs_no_main_guard(runs, tmp_path):
    call = f"sddr.table({list(map(str, runs))}, {AT}, jobs=2, method='smooth')"
    (tmp_path / "paper.py").write_text(f"import sddr_chains as sddr\nassert not {call}.failures")
    subprocess.run([sys.executable, tmp_path / "paper.py"], check=True)


def test_a_broken_run_costs_only_its_own_row(runs, tmp_path):
    grid = sddr.table([runs[0], tmp_path / "absent", runs[1]], AT, jobs=1, method="smooth")
    assert grid.failures == (grid.rows[1],)
    assert "absent" in grid.rows[1].failure


class KillsItsWorker(str):
    def __reduce__(self):
        return os._exit, (1,)


def test_a_worker_that_dies_costs_only_its_own_row(runs):
    entries = [{"source": runs[0], "method": KillsItsWorker()}, runs[1]]
    grid = sddr.table(entries, AT, jobs=2, method="smooth")
    assert [row.result is None for row in grid] == [True, False]


def test_chains_and_samplers_objects_are_runs_too(runs):
    chain = sddr.load(runs[0])
    named = {"chain": chain, "getdist": {"source": chain.to_getdist(), "priors": {"w": (-3, 1)}}}
    first, second = sddr.table(named, AT, method="smooth")
    assert (first.data, second.data) == ("chain", "getdist")
    assert first.result.ln_b01 == pytest.approx(second.result.ln_b01, abs=0.02)


def test_a_toml_file_gives_each_run_its_own_test(runs):
    paper = runs[0].with_name("paper.toml")
    paper.write_text(
        """\ufeffcaption = "Tests."
        columns = ["ln_b10", "probability"]
        base_name = "LCDM"
        at = { w = -1 }
        method = "smooth"
        [[run]]
        source = "run0"
        [[run]]
        source = "run1"
        data = "BAO"
        at = { omk = 0 }
        method = "gaussian"
        [[run]]
        source = "run2"
        new_priors = { omk = "uniform(-1, 1)" }
        at = { omk = 0 }
        """,
        encoding="utf-8",
    )
    grid = sddr.table(paper, jobs=1)
    assert grid.caption == "Tests."
    assert (grid.columns, grid.base_name) == (("ln_b10", "probability"), "LCDM")
    assert sddr.table(grid, columns="ln_b01") == replace(grid, columns=["ln_b01"])
    assert [(row.data, row.result.method) for row in grid][:2] == [
        ("run0", "smooth"),
        ("BAO", "gaussian"),
    ]
    truths = W.ln_b01(-1), OMK.ln_b01(0), OMK.ln_b01(0) + np.log(2 / 0.6)
    assert [row.result.ln_b01 for row in grid] == pytest.approx(truths, abs=0.15)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[run]]\nsource = 'a'\nat = {w = -1}\nburnin = 3", "Did you mean 'burn_in'"),
        ("[[run]]\nsource = 'a'", "needs one test"),
        ("[[run]]\nat = {w = -1}", "needs source"),
        ("[[run]]\nsource = 'paper.toml'", "needs source"),
        ("at = {w = -1}", r"\[\[run\]\]"),
        ("columns = ['chi2']\n[[run]]\nsource = 'a'\nat = {w = -1}", "delta_chi2"),
        ("at = {", "Cannot read"),
        pytest.param("#" * 2**21, "limit", id="huge"),
    ],
)
def test_a_faulty_toml_file_is_refused_before_any_work(text, cause, tmp_path):
    (tmp_path / "paper.toml").write_text(text)
    with pytest.raises(sddr.Refusal, match=cause):
        sddr.table(tmp_path / "paper.toml")


def test_a_run_with_a_base_and_no_test_is_compared_with_it():
    x = np.random.default_rng(0).normal(size=(2000, 1))
    narrow, wide = (
        sddr.Chain.from_arrays(x, ["x"], log_likelihood=-(x[:, 0] ** 2) / 2, priors={"x": (-w, w)})
        for w in (10, 40)
    )
    run = {"source": wide, "base": narrow, "data": "BAO", "model": "wide", "at": {}}
    shared = {"columns": "ln_b01,sigma,probability", "base_name": "narrow", "method": "smooth"}
    grid = sddr.table([run], AT, jobs=1, **shared)
    assert grid["BAO", "wide"].ln_b01 == pytest.approx(np.log(4), abs=0.02)
    assert grid.to_frame().probability[0] == pytest.approx(0.2, abs=0.01)
    assert "narrow: x ~ uniform(-10, 10), wide: x ~ uniform(-40, 40)" in " ".join(str(grid).split())
    reweighted = sddr.table([run], jobs=1, new_priors={"x": (-5, 5)})
    assert "no option 'new_priors'" in reweighted.failures[0].failure


def test_a_comparison_gives_a_column_to_each_model(tmp_path):
    names = {"kind": "runs", "point": {}, "base_model": "LCDM"}
    comparison = sddr.Comparison([result(n, extended_model=f"M{n}", **names) for n in (1, 2)])
    comparison.save(tmp_path / "sn.json")
    grid = sddr.table({"BAO": comparison, "SN": tmp_path / "sn.json"}, columns=["probability"])
    assert (grid["SN", "M2"], grid.base_name) == (comparison[1], "LCDM")
    expected = [comparison.probabilities[name] for name in ("M1", "M2")] * 2
    assert grid.to_frame().probability.tolist() == pytest.approx(expected)


def test_runs_of_one_name_are_told_apart_by_folder():
    paths = ["x/bao/w.txt", "x/sn/w.txt.gz", "x/sn/omk"]
    grid = sddr.table([result(provenance={"source": path}) for path in paths])
    assert [row.data for row in grid] == ["bao/w", "sn/w", "omk"]


def test_saved_results_and_tables_join_a_new_table(serial, tmp_path):
    serial.save(tmp_path / "table.json")
    result().save(tmp_path / "one.json")
    joined = sddr.table([tmp_path / "table.json", tmp_path / "one.json"])
    assert joined.rows[:3] == serial.rows
    assert joined.rows[3].result == result()
    assert sddr.table(joined) == sddr.table(joined.rows) == joined


def test_a_folder_gives_a_row_for_each_run(tmp_path):
    roots = [write_run(tmp_path / name, seed, w=W) for seed, name in enumerate(["bao", "sn"])]
    options = {"jobs": 1, "method": "smooth"}
    assert sddr.table(tmp_path, AT, **options) == sddr.table(roots, AT, **options)


def test_a_shelf_shares_a_tables_seed_and_method(tmp_path):
    run = {"source": write_shelf_run(tmp_path / "pta"), "at": {"log10_A": -np.inf}, "below": -15}
    assert not sddr.table([run], rng=1, method="smooth").failures
