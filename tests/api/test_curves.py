import json
import pickle

import numpy as np
import pytest
from cases import X0
from scipy import optimize, stats

import sddr_chains as sddr
from sddr_chains import Refusal

MEAN, PRIOR_SD = 2.0, 5.0


@pytest.fixture(scope="module")
def measured():
    """One datum of unit variance, under a Gaussian prior about zero."""
    shrink = PRIOR_SD**2 / (1 + PRIOR_SD**2)
    x = np.random.default_rng(1).normal(shrink * MEAN, shrink**0.5, (20_000, 1))
    return sddr.Chain.from_arrays(x, ["x"], priors={"x": stats.norm(0, PRIOR_SD)}, burn_in=0)


def exact(sd, at=0.0):
    return stats.norm.logpdf(MEAN - at) - stats.norm.logpdf(MEAN, scale=np.hypot(1, sd))


def test_sensitivity_follows_the_closed_form(measured):
    curve = sddr.sensitivity(measured, X0)
    assert np.all(np.abs(curve.ln_b01 - exact(np.array(curve.x))) < 3 * curve.error)
    ((flip, error),) = curve.flips
    assert abs(flip - optimize.brentq(exact, 2, 50)) < 3 * error < 1
    own = curve.ln_b01[curve.x.index(curve.reference)]
    assert own == pytest.approx(sddr.savage_dickey(measured, X0).ln_b01)


def test_family_as_text_or_function(measured):
    text, function = (
        sddr.sensitivity(measured, X0, widths=[1, 4], family=family)
        for family in ("uniform(-width/2, width/2)", lambda width: (-width / 2, width / 2))
    )
    assert text.estimates == function.estimates
    truth = stats.norm.logpdf(MEAN) - np.log((0.5 - stats.norm.cdf(-4)) / 4)
    assert text.ln_b01[1] == pytest.approx(truth, abs=3 * text.error[1])


def test_no_answer_past_a_live_edge():
    x = np.random.default_rng(0).uniform(-1, 1, (5000, 1))
    chain = sddr.Chain.from_arrays(x, ["x"], priors={"x": (-1, 1)}, burn_in=0)
    curve = sddr.sensitivity(chain, X0)
    assert np.array_equal(np.isnan(curve.ln_b01), np.array(curve.x) > 2)
    assert "not died" in curve.notes[-1]
    assert curve.flips == ()


def test_scan_follows_the_closed_form(measured):
    curve = sddr.scan(measured, X0)
    answered = np.isfinite(curve.ln_b01)
    misses = (curve.ln_b01 - exact(PRIOR_SD, np.array(curve.x))) / curve.error
    assert answered.sum() > 30
    assert np.abs(misses[answered]).max() < 3.5
    reach = np.sqrt(2 * exact(PRIOR_SD, MEAN))
    assert [x for x, _ in curve.flips] == pytest.approx([MEAN - reach, MEAN + reach], abs=0.06)


def test_curve_travels(tilted):
    curve = sddr.scan(tilted, X0, values=[0, 0.5, 7])
    assert pickle.loads(pickle.dumps(curve)) == curve
    assert json.loads(curve.to_json())["ln_b01"][2] is None
    assert "no answer" in repr(curve)


@pytest.mark.parametrize(
    "options",
    [
        {"widths": []},
        {"widths": [-1]},
        {"widths": ["wide"]},
        {"family": "normal(0, 1)"},
        {"vary": "q"},
    ],
)
def test_bad_options(tilted, options):
    with pytest.raises(Refusal):
        sddr.sensitivity(tilted, X0, **options)


def test_widening_a_shared_flat_prior_changes_nothing(tilted):
    chain = sddr.load(tilted.run)
    curve = sddr.sensitivity(chain, {"x": 0}, vary="y", widths=[6, 20, 60])
    assert curve.ln_b01 == pytest.approx(sddr.savage_dickey(chain, {"x": 0}).ln_b01)
    wider = sddr.savage_dickey(chain, {"x": 0}, base_priors={"y": (-6, 6)})
    assert wider.ln_b01 == pytest.approx(curve.ln_b01[0] - np.log(2))
