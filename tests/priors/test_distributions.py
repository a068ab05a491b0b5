import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from sddr_chains import Refusal
from sddr_chains.priors import as_distribution

LEVELS = np.array([0.001, 0.2, 0.5, 0.9, 0.999])


@pytest.mark.parametrize(
    ("spec", "oracle"),
    [
        ((-3, 1), stats.uniform(-3, 4)),
        ("uniform(-3, 1)", stats.uniform(-3, 4)),
        (stats.uniform(-3, 4), stats.uniform(-3, 4)),
        ("uniform(0, 2*np.pi)", stats.uniform(0, 2 * np.pi)),
        ("normal(1, 0.0025)", stats.norm(1, 0.0025)),
        ("normal(1, 2, low=0, high=2)", stats.truncnorm(-0.5, 0.5, 1, 2)),
        ("normal(0, 1, low=12)", stats.truncnorm(12, np.inf)),
        (stats.truncnorm(-1, 3, loc=2, scale=0.5), stats.truncnorm(-1, 3, 2, 0.5)),
        ("loguniform(1e-20, 1e-10)", stats.loguniform(1e-20, 1e-10)),
        (stats.halfnorm(scale=2), stats.halfnorm(scale=2)),
        (stats.beta(2, 5, scale=3), stats.beta(2, 5, scale=3)),
        ("expon(scale=2, high=3)", stats.truncexpon(1.5, scale=2)),
    ],
)
def test_matches_scipy_and_its_own_spelling(spec, oracle):
    first = pickle.loads(pickle.dumps(as_distribution(spec)))
    x = oracle.ppf(LEVELS)
    for shape in (first, as_distribution(str(first))):
        assert shape.ppf(LEVELS) == pytest.approx(x, rel=1e-8, abs=0)
        assert shape.cdf(x) == pytest.approx(LEVELS)
        assert shape.logpdf(x) == pytest.approx(oracle.logpdf(x))
        assert (shape.low, shape.high) == pytest.approx(oracle.support())


@pytest.mark.parametrize(
    "spec",
    [
        (1, 0),
        (0, np.inf),
        (0, 1, 2),
        3,
        None,
        "01",
        "flat",
        "normal(0)",
        "normal(0, -1)",
        "loguniform(0, 1)",
        "beta(-1, 2)",
        "poisson(3)",
        "uniform(a, 1)",
        "uniform(0, 1, low=2)",
        "normal(0, 1, low=50)",
        stats.poisson(3),
        stats.norm([0, 1]),
    ],
)
def test_bad_priors_are_refused(spec):
    with pytest.raises(Refusal):
        as_distribution(spec)


def test_usual_shapes_need_no_scipy_stats():
    code = (
        "import sys; from sddr_chains.priors import *\n"
        "for text in ('uniform(0,1)', 'normal(0,1,low=0)', 'loguniform(1,2)', 'norm(0,1)'):\n"
        "    p = as_distribution(text); p.logpdf(p.ppf(p.cdf([0.5, 1.5])))\n"
        "Factor.parse('f', 'lambda x: stats.norm.logpdf(x, loc=1, scale=2)').log({'x': 1})\n"
        "assert 'scipy.stats' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_other_spellings():
    assert as_distribution("Uniform(-pi, pi)") == as_distribution((-np.pi, np.pi))
    if hasattr(stats, "Normal"):
        assert as_distribution(stats.Normal(mu=1, sigma=2)) == as_distribution("normal(1, 2)")
        assert as_distribution(stats.Uniform(a=1, b=2)) == as_distribution((1, 2))


@pytest.mark.parametrize("text", ["HalfCauchy(5)", "Gamma(2, 3)"])
def test_another_librarys_scale_is_not_read_as_a_location(text):
    with pytest.raises(Refusal, match=r"location.*scale="):
        as_distribution(text)
    assert "loc=" in str(as_distribution(text.lower()))
