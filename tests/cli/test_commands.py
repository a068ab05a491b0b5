import inspect
import json
import subprocess
import sys

import numpy as np
import pytest
from toy_runs import MNU, OMEGAM, W, write_run, write_shelf_run

import sddr_chains as sddr
from sddr_chains.cli import main, parser


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return str(write_run(tmp_path_factory.mktemp("cli") / "run", w=W, omegam=OMEGAM, mnu=MNU))


@pytest.fixture
def as_json(capsys):
    def call(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return call


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sddr_chains", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_no_numpy():
    imported = imported_by("--help")
    assert "sddr_chains.cli" in imported and "numpy" not in imported


def test_a_ratio_from_positions_imports_no_heavy_library():
    imported = imported_by("ratio", str(sddr.demo.ROOT), "w=-1", "wa=0", "--method", "smooth")
    assert "numpy" in imported
    assert imported & {"scipy.stats", "getdist", "matplotlib", "pandas", "h5py"} == set()


def test_every_public_name_exists():
    assert all(getattr(sddr, name) for name in sddr.__all__)


@pytest.mark.parametrize(
    ("command", "call"),
    [("info", "load"), ("ratio", "savage_dickey"), ("ratio", "shelf"), ("region", "region")],
)
def test_every_python_keyword_has_an_option(command, call):
    (commands,) = (action.choices for action in parser.build()._actions if action.choices)
    parameters = inspect.signature(getattr(sddr, call)).parameters.values()
    keywords = {p.name for p in parameters if p.kind == p.KEYWORD_ONLY}
    assert keywords <= {action.dest for action in commands[command]._actions}


def test_the_demo_agrees_with_quadrature(as_json):
    answer = as_json("demo")
    assert answer["ln_b01"] == pytest.approx(-0.488, abs=3 * np.hypot(answer["error"], 0.002))
    assert answer["ln_prior"] == pytest.approx(-np.log(15.5), abs=1e-3)


def test_info_shows_priors_and_burn_in(capsys, as_json):
    assert main(["info", str(sddr.demo.ROOT), "--burn-in", "100"]) == 0
    text = capsys.readouterr().out
    for phrase in ("Cobaya", "100, 100, 100, 100", "uniform(-3, 2)", "w + wa < 0", "R-1"):
        assert phrase in text
    assert len(as_json("info", sddr.demo.ROOT)["chains"]) == 4


def test_options_reach_the_python_call_and_provenance_repeats_it(run, as_json):
    flags = ["--method", "smooth", "--seed", 3, "--burn-in", 0.1, "--prior-odds", 2]
    flags += ["--new-prior", "w=normal(-1, 0.3, low=-3)", "--base-prior", "omegam=uniform(0.2,0.4)"]
    answer = sddr.Result.from_dict(as_json("ratio", run, "w=-1", *flags))
    assert answer == sddr.savage_dickey(
        run,
        {"w": -1},
        method="smooth",
        rng=3,
        burn_in=0.1,
        prior_odds=2.0,
        new_priors={"w": "normal(-1, 0.3, low=-3)"},
        base_priors={"omegam": (0.2, 0.4)},
    )
    record = answer.provenance
    assert (
        getattr(sddr, record["call"])(record["source"], **record["options"], **record["load"])
        == answer
    )


def test_a_plain_table_is_described_by_options(tmp_path, as_json):
    x = np.random.default_rng(0).uniform(-5, 5, 4000)
    np.savetxt(tmp_path / "run.csv", np.c_[x, np.exp(-(x**2) / 2)], delimiter=",")
    flags = ["--names", "x,p", "--weights", "p", "--prior", "x=uniform(-5,5)", "--burn-in", 0]
    answer = as_json("ratio", tmp_path / "run.csv", "x=0", *flags)
    assert answer["ln_b01"] == pytest.approx(np.log(10 / np.sqrt(2 * np.pi)), abs=0.1)


def test_a_bound_is_an_answer(run, as_json):
    answer = as_json("ratio", run, "w=-2.5", "--method", "smooth")
    assert (answer["status"], answer["ln_b01"], answer["interval"][0]) == ("bound", None, None)


def test_regions_and_shelves(run, tmp_path, as_json):
    odds = MNU.posterior.sf(0.1) / (4.9 / 5)
    answer = as_json("region", run, "mnu > 0.1", "--against", "all", "--plot", tmp_path / "r.svg")
    assert "<svg" in (tmp_path / "r.svg").read_text(encoding="utf-8")
    assert answer["ln_b01"] == pytest.approx(np.log(odds), abs=4 * answer["error"])
    shelf = write_shelf_run(tmp_path / "pta")
    answer = as_json("ratio", shelf, "log10_A=-inf", "--below", -15, "--plot", tmp_path / "a.png")
    assert answer["ln_b01"] == pytest.approx(np.log(7 / 4.03), abs=4 * answer["error"])


def test_curves(run, tmp_path, as_json):
    test = [run, "w=-1", "--method", "smooth", "--plot", tmp_path / "curve.svg"]
    curve = as_json("sensitivity", *test, "--widths", "2,4")
    assert np.diff(curve["ln_b01"]) == pytest.approx(np.log(2), abs=0.01)
    curve = as_json("scan", *test, "--values=-1,-0.9")
    assert curve["ln_b01"] == pytest.approx(W.ln_b01(np.array([-1, -0.9])), abs=0.15)
    assert (tmp_path / "curve.svg").stat().st_size


def test_a_table_with_a_broken_run_is_written_and_exits_1(run, tmp_path, capsys):
    files = ["--output", str(tmp_path / "t.tex"), "--plot", str(tmp_path / "t.pdf")]
    flags = ["--at", "w=-1", "--method", "smooth", "--format", "csv", "--jobs", "1"]
    assert main(["table", run, str(tmp_path / "absent"), *flags, *files]) == 1
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 3 and "absent failed" in printed.err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["t.pdf", "t.tex"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["omega=0.3"], "Did you mean 'omegam'"),
        (["w=-4"], "prior"),
        (["w"], "NAME=NUMBER"),
        (["w=-1", "w=0"], "twice"),
        (["w=-1", "--prior", "uniform(0,1)"], "NAME=PRIOR"),
        (["w=-1", "--method", "best"], "kde"),
        (["w=-1", "--below", "3"], "shelf"),
        (["w=-1", "--seed", "-1"], "whole number"),
        (["w=-1", "--plot", "figure.docx"], ".pdf"),
        (["w=-1", "--plot", "absent/figure.pdf"], "no folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(["ratio", run, *arguments]))
    printed = capsys.readouterr()
    assert cause in printed.err and not printed.out
