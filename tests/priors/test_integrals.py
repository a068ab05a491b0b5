import numpy as np
import pytest
from scipy import stats

from sddr_chains import Expression
from sddr_chains.priors import Factor, Prior, as_distribution
from sddr_chains.priors.integrals import ln_integral
from sddr_chains.priors.roots import Constraint

UNIT, SIGNED, NORMAL = (0, 1), (-1, 1), "normal(0, 1)"


def prior(shapes, *bodies):
    marginals = dict(zip("abc", map(as_distribution, shapes), strict=False))
    return Prior(marginals, tuple(Factor.parse("f", body) for body in bodies))


@pytest.mark.parametrize(
    ("shapes", "body", "exact"),
    [
        ([(-3, 1), (-3, 2)], "log(a + b < 0)", 15.5 / 20),
        ([UNIT, UNIT], "log(a < b)", 1 / 2),
        ([UNIT, UNIT], "log(a + b < 0.02)", 2e-4),
        ([SIGNED, SIGNED], "log(a*a + b*b < 1)", np.pi / 4),
        ([NORMAL, NORMAL], "log(a + b < 1)", stats.norm.cdf(0.5**0.5)),
        ([UNIT, UNIT, UNIT], "log(a + b + c < 1)", 1 / 6),
        ([(-3, 1)], "log(abs(a + 1) < 1e-3)", 5e-4),
        ([UNIT, (0, 10)], "stats.norm.logpdf(b + 1.6*a, 5, 1e-3)", 0.1),
        (
            [(-100, 100)] * 2,
            "stats.multivariate_normal.logpdf((a, b), [1, 2], [[1e-4, 9e-5], [9e-5, 1e-4]])",
            200**-2,
        ),
    ],
)
def test_normalisation(shapes, body, exact):
    assert ln_integral(prior(shapes, body)).value == pytest.approx(np.log(exact), abs=5e-4)


@pytest.mark.parametrize(
    ("shapes", "text", "value", "exact"),
    [
        ([(0.1, 2)] * 2, "a + b", 1, 0.8 / 1.9**2),
        ([(0.2, 3)] * 2, "a * b", 1, np.log(9) / 2.8**2),
        ([SIGNED] * 2, "a*a + b*b", 0.5, np.pi / 4),
        ([SIGNED] * 2, "a / b", 2, 1 / 16),
        ([NORMAL] * 3, "a + 2*b + c", 1, stats.norm.pdf(1, scale=6**0.5)),
        ([(1, 4)], "1e-10 * exp(a)", 2.1e-9, 1 / 3 / 2.1e-9),
        ([(0, 4)], "2 * a", 0, 1 / 8),
        ([(-1, 4)], "abs(a)", 0.001, 2 / 5),
    ],
)
def test_induced_density(shapes, text, value, exact):
    found = ln_integral(prior(shapes), constraint=Constraint(Expression.parse(text), value))
    assert found.value == pytest.approx(np.log(exact), abs=2e-3)


def test_slice_marginalises_the_coupled_parameter():
    found = ln_integral(prior([(-3, 1), (-3, 2)], "log(a + b < 0)"), {"a": -1})
    assert found.value == pytest.approx(np.log(1 / 4 * 4 / 5), abs=1e-4)
