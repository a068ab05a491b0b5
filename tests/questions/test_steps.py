"""Priors that jump or vanish at or near the test point."""

from dataclasses import replace

import numpy as np
import pytest
from cases import TILTED, L, gauss, mean_over
from scipy import stats

import sddr_chains as sddr

STEPS = {
    "stats.uniform.logpdf(x, 0, 2)": lambda x, y: x >= 0,
    "stats.expon.logpdf(x) + stats.norm.logpdf(y)": lambda x, y: (
        (x >= 0) * np.exp(-x) * gauss(y, 0, 1)
    ),
    "-100 * (x < 0)": lambda x, y: x >= 0,
    "0 if x >= 0 and y < 2 * x + 0.5 else -np.inf": lambda x, y: (x >= 0) & (y < 2 * x + 0.5),
    "-1.5 * (x >= 0)": lambda x, y: np.exp(-1.5 * (x >= 0)),
}


def model(text):
    return replace(TILTED, factor=STEPS[text], declared=f"lambda x, y: {text}")


def truth(run, x):
    base = mean_over(lambda y: L(x, y), run.box[1], weight=lambda y: run.factor(x, y))
    return np.log(base / run.evidence)


@pytest.mark.parametrize("text", STEPS)
def test_a_point_on_a_step(text):
    result = sddr.savage_dickey(model(text).chain(0), {"x": 0})
    assert abs(result.ln_b01 - truth(model(text), 0.0)) < 3 * result.error < 0.4


def test_a_scan_across_a_step():
    run = model("-1.5 * (x >= 0)")
    curve = sddr.scan(run.chain(0), {"x": 0.02}, values=[-0.02, 0.02])
    assert np.all(abs(curve.ln_b01 - [truth(run, x) for x in curve.x]) < 3 * curve.error)


def test_a_point_past_a_step_that_no_sample_crosses():
    with pytest.raises(sddr.Refusal, match="no sample crosses"):
        sddr.savage_dickey(model("-100 * (x < 0)").chain(0, rows=1000), {"x": -0.01})


@pytest.mark.parametrize("prior", [stats.beta(0.5, 0.5), stats.beta(2, 2), stats.lognorm(1)])
def test_a_prior_density_of_zero_or_infinity_is_refused(prior):
    samples = prior.rvs(2000, random_state=0)
    with pytest.raises(sddr.Refusal, match=r"vanishes"):
        sddr.savage_dickey(samples, {"x": 0}, names=["x"], priors={"x": prior})
