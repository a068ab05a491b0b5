"""Every variant against an exact answer that the naive ratio misses."""

from functools import cache

import pytest
from cases import CASES


@cache
def chain_of(model, derived):
    return model.chain(1, derived=derived)


@pytest.mark.parametrize("name", CASES)
def test_matches_the_exact_answer(name):
    case = CASES[name]
    chain = chain_of(case.model, case.derived)
    figure = case.ask(chain)
    assert figure.bound is None
    assert abs(figure.value - case.truth) < 3 * figure.error < 0.7
    if case.naive:
        assert abs(case.naive(chain) - case.truth) > 5 * figure.error


@pytest.mark.parametrize(
    "name",
    ["narrower base prior", "Gaussian coupling, own base prior", "new Gaussian prior", "joint cut"],
)
def test_matches_it_with_the_log_posterior(name):
    case = CASES[name]
    figure = case.ask(case.model.chain(2, rows=1500, log_posterior=True))
    assert abs(figure.value - case.truth) < 3 * figure.error + 0.002
