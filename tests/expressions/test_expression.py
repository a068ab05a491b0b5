import pickle
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sddr_chains import Expression, Refusal
from sddr_chains.priors import Factor

A, B = np.random.default_rng(0).uniform(-2, 2, (2, 200))
AT = {"a": A, "b": B}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - -b * 2 / 4", A + B / 2),
        ("-a**2 + np.pi", np.pi - A**2),
        ("lambda a, b: a--b", A + B),
        ("lambda a, m=-2: a * m**2", 4 * A),
        ("math.exp(a) if a < b else max(a, b, 1)", np.where(A < B, np.exp(A), np.maximum(A, 1))),
        ("-1 < a <= b and not b > 1", (A > -1) & (A <= B) & (B <= 1)),
        ("(a > 0) - (b > 0)", 1.0 * (A > 0) - (B > 0)),
        ("stats.norm.logpdf(a + b, loc=1, scale=3)", stats.norm.logpdf(A + B, 1, 3)),
        ("stats.t(4, scale=2).pdf(a)", stats.t(4, scale=2).pdf(A)),
        (
            "stats.multivariate_normal.logpdf([a, b], [0, 1], np.array([[2, 1], [1, 3]]))",
            stats.multivariate_normal.logpdf(np.c_[A, B], [0, 1], [[2, 1], [1, 3]]),
        ),
        (
            "stats.multivariate_normal(mean=(0, 1), cov=[2, 3]).logpdf((a, b))",
            stats.multivariate_normal.logpdf(np.c_[A, B], [0, 1], [2, 3]),
        ),
    ],
)
def test_value(text, expected):
    expression = pickle.loads(pickle.dumps(Expression.parse(text)))
    assert expression.evaluate(AT) == pytest.approx(expected)
    assert Expression.parse(expression.text) == expression


def test_unusual_names_survive_renaming():
    expression = Expression.parse("cosmo--w + `100*theta_s` - wa + log(log)")
    assert expression.names == ("cosmo--w", "100*theta_s", "wa", "log")
    renamed = expression.renamed({"wa": "cosmo--wa", "log": 1, "cosmo--w": Expression.parse("a*2")})
    assert renamed.evaluate({"a": A, "100*theta_s": 1, "cosmo--wa": B}) == pytest.approx(
        2 * A + 1 - B
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a +",
        "open('f')",
        "a.real",
        "[a][0]",
        "a ^ 2",
        "sin(a, b)",
        "'a'",
        "lambda a: a + c",
        "stats.describe.pdf(a)",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(Refusal):
        Expression.parse(text)


@pytest.mark.parametrize(
    "text", ["a+" * 6000 + "a", "-" * 5000 + "a", "(" * 500 + "a" + ")" * 500, "a" + "+a" * 200]
)
def test_limits(text):
    with pytest.raises(Refusal, match="over the limit"):
        Factor.parse("f", text)


def test_huge_powers_do_not_hang():
    start = time.process_time()
    assert Expression.parse("9**9**9**9 + a").evaluate(AT)[0] == np.inf
    assert time.process_time() - start < 1


PIECES = "a b 1 1e400 ( ) [ ] , + - * ** / < == if else not lambda : np. log inf ` -- = max"


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*PIECES.split(), " ", "stats.norm", ".logpdf"]), max_size=10).map(
        "".join
    )
)
def test_damaged_text_gives_a_value_or_a_refusal(text):
    try:
        expression = Expression.parse(text)
    except Refusal:
        return
    assert np.shape(expression.evaluate(dict.fromkeys(["x", *expression.names], A))) == A.shape


@pytest.mark.parametrize(
    "body",
    [
        "0 if a + b < 0 else -np.inf",
        "-np.inf if a + b >= 0 else 0.",
        "np.log(a + b < 0)",
        "np.log(float(a < -b))",
        "np.log(1 if (a + b) < 0 else 0)",
        "np.where(a + b < 0, 0, -np.inf)",
        "1 if a + b < 0 else float('-inf')",
        "-1e30 * (a + b > 0)",
        "0 if not a + b > 0 else -1e10",
        "np.log(np.heaviside(-a - b, 0))",
        "np.log((a + b < 0) * (a < 5))",
    ],
)
def test_spellings_of_a_hard_cut(body):
    factor = Factor.parse("cut", f"lambda a, b: {body}")
    assert np.array_equal(factor.condition.evaluate(AT), A + B < 0)
    assert np.array_equal(factor.log(AT), np.where(A + B < 0, 0, -np.inf))


def test_a_finite_step_is_no_cut():
    assert Factor.parse("f", "lambda a, b: a + b < 0").condition is None
    with pytest.raises(Refusal, match="not a condition"):
        Factor.cut("f", "a + b")


def test_unknown_code_is_opaque():
    assert Factor.parse("f", "lambda a, b: mine(a, b)") == Factor("f", ("a", "b"), None)
    assert Factor.parse("f", "import_module('mine').prior") == Factor("f", None, None)


@pytest.mark.parametrize("text", ["a < 0 & b > -1", "(a < 0) | b > 1"])
def test_unbracketed_comparisons_are_not_misread(text):
    with pytest.raises(Refusal, match="bind more tightly"):
        Expression.parse(text)


def test_typeset_signs():
    assert Expression.parse("`a−b` ≤ −1").text == "`a−b` <= -1"


def test_an_element_of_a_vector_is_a_name():
    assert Expression.parse("theta[0] + m[1,2] < 1").names == ("theta[0]", "m[1,2]")
