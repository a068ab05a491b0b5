"""A doubtful run is refused, or its doubt reaches the reader in every form."""

from dataclasses import replace

import numpy as np
import pytest
from samplers import chain_of, correlated_normals
from toy_runs import W, result, write_run

import sddr_chains as sddr
from sddr_chains import Row
from sddr_chains.cli import main

pytestmark = pytest.mark.filterwarnings("error::sddr_chains.DoubtWarning")


def apart(column, shift):
    x = correlated_normals(np.random.default_rng(0), 2000, 2)
    x[:2, :, column] += shift
    return chain_of(x, burn_in=0)


CALLS = {
    "point": lambda chain: sddr.savage_dickey(chain, {"a": 0}),
    "region": lambda chain: sddr.region(chain, "a > 0"),
    "scan": lambda chain: sddr.scan(chain, {"a": 0}, values=[0, 1]),
    "sensitivity": lambda chain: sddr.sensitivity(chain, {"a": 0}, widths=[20, 40]),
    "table": lambda chain: sddr.table([chain], {"a": 0}, jobs=1),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_unconverged_nuisance_parameter_warns_once_at_the_users_line(call):
    assert call(apart(1, 0)).doubts == ()
    with pytest.warns(sddr.DoubtWarning, match=r"R-1 is 0\.[5-9]\d* for b") as caught:
        answer = call(apart(1, 1.4))
    assert [warning.filename for warning in caught] == [__file__]
    assert "not converged" in str(answer)


def test_chains_that_are_worth_a_handful_of_samples_are_refused():
    with pytest.raises(sddr.Refusal, match=r"not converged.*R-1"):
        sddr.savage_dickey(apart(0, 1.4), {"a": 0})


def test_divergences_beside_the_base_model_are_refused():
    x = np.abs(correlated_normals(np.random.default_rng(1), 1000, 2, step=0.2))
    x[..., 0] += 0.5
    x[..., 1] = (x[..., 0] < 0.6) & (x[..., 1] > 1)
    run = chain_of(x, priors={"a": (0, 20)}).run
    run = replace(run, parameters=run.parameters[:1], divergent=1)
    chain = sddr.load(run, priors={"a": (0, 20)})
    assert sddr.savage_dickey(chain, {"a": 2}).status == "estimate"
    with pytest.raises(sddr.Refusal, match="diverged"):
        sddr.savage_dickey(chain, {"a": 0})
    with pytest.raises(sddr.Refusal, match="diverged"):
        sddr.region(chain, "a < 0.3")


@pytest.mark.parametrize("model", ["", "wCDM"])
@pytest.mark.parametrize(
    ("form", "mark"),
    [("to_text", "[1]"), ("to_markdown", r"\[1\]"), ("to_latex", "^{(1)}"), ("_repr_html_", "[1]")],
)
def test_every_form_of_table_has_a_mark_and_a_footnote(model, form, mark):
    doubted = result(doubts=["They clash."])
    grid = sddr.Table([Row("BAO", model, doubted), Row("SN", model, result())])
    text = getattr(grid, form)()
    assert (text.count(mark), text.count("They clash.")) == (2, 1)
    assert grid.to_frame().doubts.tolist() == ["They clash.", ""]


def test_json_output_leaves_the_doubt_on_standard_error(tmp_path, capsys):
    run = write_run(tmp_path / "run", w=W)
    rows = np.loadtxt(tmp_path / "run.2.txt") + np.array([0, 0, 0.045])
    np.savetxt(tmp_path / "run.2.txt", rows, header="weight minuslogpost w")
    assert main(["ratio", str(run), "w=-1", "--method", "smooth", "--json"]) == 0
    assert "warning: The chains disagree" in capsys.readouterr().err
