import numpy as np
import pytest
from scipy import stats

import sddr_chains as sddr
from sddr_chains import Expression, Refusal
from sddr_chains.loaders.run import ArrayTable, Parameter, Run
from sddr_chains.priors import Factor, Prior, normal, uniform

W, WA, CAL = np.random.default_rng(0).normal([-1, -0.5, 1], [0.1, 0.2, 0.0025], (3000, 3)).T
BOXES = {"c--w": uniform(-3, 1), "c--wa": uniform(-3, 2)}
TRUE = BOXES | {"cal": normal(1, 0.0025)}
LOG_PRIOR = stats.norm.logpdf(CAL, 1, 0.0025) - np.log(20)
POINT = {"w": -1, "wa": -0.5}


def make(marginals=TRUE, factors=(), limits=(), run=(), **options):
    columns = np.c_[W, WA, CAL, 100 - 30 * np.abs(W + 1), LOG_PRIOR]
    names = ["c--w", "c--wa", "cal", "H0"]
    parameters = tuple(
        Parameter(name, i, derived=name == "H0", **dict(limits).get(name, {}))
        for i, name in enumerate(names)
    )
    table, prior = ArrayTable("run.txt", columns), Prior(marginals, tuple(factors))
    described = Run("test", "run", (table,), parameters, "independent", prior=prior, **dict(run))
    return sddr.load(described, **options)


def ln_prior(chain, point=POINT):
    return sddr.savage_dickey(chain, point).ln_prior


def test_short_names_and_fixed_parameters_in_cuts():
    chain = make(cuts=["w + wa < omk", "w + wa < omk"], run={"fixed": {"c--omk": 1.0}})
    assert chain.prior.lines()[3:] == ("c--w + c--wa < 1.0",)
    assert ln_prior(chain) == pytest.approx(-np.log(18), abs=5e-4)


def test_cut_on_one_parameter_becomes_its_limit():
    assert make(cuts="w < 0").prior == Prior(TRUE | {"c--w": uniform(-3, 0)})


def test_cut_on_a_derived_formula_couples_its_arguments():
    limits = {"H0": {"expression": Expression.parse("c--w + c--wa")}}
    chain = make(factors=[Factor.cut("early", "H0 < 0")], limits=limits)
    assert ln_prior(chain) == pytest.approx(-np.log(15.5), abs=5e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"w": (-2, 0)}}, r"contradicts the run's files, which give uniform\(-3, 1\)"),
        ({"priors": {"w": (-1, 1)}, "marginals": {}}, r"excludes samples.*run\.txt, row"),
        ({"cuts": "w + wa < -1.5"}, "excludes samples"),
        (
            {"priors": {"w": (-2, 1)}, "marginals": {}, "limits": {"c--w": {"low": -3}}},
            "limit it to",
        ),
        ({"priors": {"w": (-3, 1), "c--w": (-3, 2)}}, "Two different"),
        ({"priors": {"w": "flat"}}, "prior given for w"),
        ({"priors": {"w0": (-3, 1)}}, "Did you mean"),
    ],
)
def test_contradictions(options, message):
    with pytest.raises(Refusal, match=message):
        make(**options)


def test_limits_close_a_stated_gaussian_but_give_no_shape():
    limits = {"cal": {"low": 0.9, "high": 1.1}}
    chain = make(BOXES, limits=limits, priors={"cal": "normal(1, 0.1)"})
    assert chain.prior.marginals["cal"] == normal(1, 0.1).truncated(0.9, 1.1)
    with pytest.raises(Refusal, match=r"--prior 'cal=uniform\(0\.9,1\.1\)'"):
        ln_prior(make(BOXES, limits=limits), {"cal": 1})


COLUMN = {"log_prior": {4: 1.0}}


def test_prior_column_confirms_the_files():
    chain = make(run=COLUMN)
    assert (chain.prior.marginals, chain.notes) == (TRUE, ())


def test_prior_column_discredits_a_wrong_shape_alone():
    wrong = TRUE | {"cal": uniform(0.9, 1.1)}
    assert make(wrong, run=COLUMN).prior.marginals == BOXES
    assert make(wrong, run=COLUMN, priors={"cal": TRUE["cal"]}).prior.marginals == TRUE


def test_prior_column_discredits_a_wrong_width():
    wrong = TRUE | {"c--w": uniform(-2, 0)}
    with pytest.raises(Refusal, match=r"own prior column.*--prior"):
        ln_prior(make(wrong, run=COLUMN))
    assert make(wrong, run=COLUMN, priors={"w": (-3, 1)}).prior.marginals == TRUE
    assert make(wrong, run=COLUMN | {"log_prior_normalised": False}).prior.marginals == wrong


@pytest.mark.parametrize("known", [BOXES, {}])
def test_prior_column_refutes_a_statement(known):
    with pytest.raises(Refusal, match="disagrees with the chain's own prior column"):
        make(known, run=COLUMN, priors={"cal": (0.9, 1.1)})


def test_opaque_prior_matters_only_where_it_may_reach():
    elsewhere = make(factors=[Factor("mine", ("cal",), None)])
    assert ln_prior(elsewhere) == pytest.approx(-np.log(20))
    for names in (None, ("c--w", "c--wa")):
        factors = [Factor("mine", names, None)]
        with pytest.raises(Refusal, match=r"'mine'.*--cut"):
            ln_prior(make(factors=factors))
        assert ln_prior(make(factors=factors, cuts="w + wa < 0")) == pytest.approx(-2.741, abs=1e-3)
    stated = make(factors=[Factor("mine", None, None)], priors={"w": (-3, 1)})
    assert ln_prior(stated, {"w": -1}) == pytest.approx(-np.log(4))


def test_a_cut_cannot_stand_in_for_a_smooth_prior():
    columns = {"log_posterior": {0: 1.0, 4: 1.0}, "log_likelihood": {0: 0.5}} | COLUMN
    with pytest.raises(Refusal, match="'mine'"):
        ln_prior(make(factors=[Factor("mine", None, None)], run=columns, cuts="w + wa < 0"))


@pytest.mark.parametrize(("high", "pressed"), [(100, True), (200, False)])
def test_derived_limit_is_noted_when_pressed(high, pressed):
    chain = make(limits={"H0": {"low": 40, "high": high}})
    assert any("press against" in note for note in chain.notes) == pressed
    assert ln_prior(chain) == pytest.approx(-np.log(20))
