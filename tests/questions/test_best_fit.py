"""Δχ² between the best fits of likelihoods whose peaks are known."""

import numpy as np
import pytest
from cases import TILTED, X0, XY0, Model, gauss
from scipy import stats

import sddr_chains as sddr

MEAN, COVARIANCE = np.array([0.3, 0.4]), np.array([[0.0625, 0.06], [0.06, 0.16]])  # Those of L.
AT_ORIGIN = MEAN @ np.linalg.solve(COVARIANCE, MEAN)


@pytest.fixture(scope="module")
def chain():
    return TILTED.chain(0, rows=1500, log_posterior=True)


def chi2_on_line(normal, value):
    """The least χ² where normal · (x, y) has this value."""
    return (MEAN @ normal - value) ** 2 / (normal @ COVARIANCE @ normal)


@pytest.mark.parametrize(
    ("point", "options", "truth", "freedom"),
    [
        (X0, {}, -1.44, 1),
        (XY0, {}, -AT_ORIGIN, 2),
        ({"x + y": 0}, {}, -chi2_on_line(np.ones(2), 0), 1),
        (X0, {"within": {"y": 0}}, 1 - AT_ORIGIN, 1),
        (X0, {"add_data": {"x": "normal(0.3, 0.25)"}}, -2.88, 1),
        (X0, {"new_priors": {"x": "normal(0, 0.3)"}}, -1.44, 1),
        (X0, {"within": {"x": 0.8}}, 4 - 1.44, None),
        (X0, {"new_priors": {"x": (0.7, 2)}}, 2.56 - 1.44, None),
        (XY0, {"new_cuts": "-5 < x + y < 0.3"}, chi2_on_line(np.ones(2), 0.3) - AT_ORIGIN, 2),
        (X0, {"new_cuts": "x >= 0"}, -1.44, None),
    ],
)
def test_matches_the_exact_peaks(chain, point, options, truth, freedom):
    result = sddr.savage_dickey(chain, point, best_fit=True, **options)
    assert abs(result.delta_chi2 - truth) < 3 * result.delta_chi2_error < 0.3
    assert result.occam_penalty - result.fit_gain == pytest.approx(result.ln_b01)
    sigma = freedom and stats.norm.isf(stats.chi2.sf(-truth, freedom) / 2)
    assert result.sigma == pytest.approx(sigma, abs=0.02)


def test_a_table_says_when_a_limit_holds_the_best_fit_back(chain):
    results = {"data": sddr.savage_dickey(chain, XY0, best_fit=True, new_cuts="x + y < 0.3")}
    assert "lies on a limit" in sddr.table(results, columns=["sigma"]).to_markdown()
    assert "lies on a limit" not in sddr.table(results).to_markdown()


def test_is_not_the_best_row_and_counts_shared_gaussians_as_data():
    """In ten dimensions the best row falls well short of the peak."""
    names = list("xyabcdefgh")
    # The likelihood has unit variances about (2, 0, ...), but for y - x; y's prior is normal(0, 1).
    precision = np.eye(10)
    precision[:2, :2] = [[2, -1], [-1, 2]]
    mean = np.linalg.solve(precision, 2.0 * np.eye(10)[0])
    rows = np.random.default_rng(0).multivariate_normal(mean, np.linalg.inv(precision), 3000)
    x, y = rows.T[:2]
    ln_l = -0.5 * ((x - 2) ** 2 + (y - x) ** 2 + np.sum(rows[:, 2:] ** 2, axis=1))
    priors = dict.fromkeys(names, (-9, 9)) | {"y": "normal(0, 1)"}
    chain = sddr.Chain.from_arrays(rows, names, log_likelihood=ln_l, priors=priors, burn_in=0)
    assert sddr.savage_dickey(chain, X0).delta_chi2 == pytest.approx(-8 / 3, abs=0.02)
    other = sddr.savage_dickey(chain, X0, base_priors={"y": "normal(0, 0.8)"})
    assert other.delta_chi2 is None


def test_no_significance_with_a_dormant_parameter():
    def likelihood(x, y):
        return gauss(x, 2, 1) * gauss(x * y, 0, 1)

    chain = Model(likelihood, ((-6, 8), (-1, 1)), (2, 0), (1.5, 0.6)).chain(0, 1500, True)
    result = sddr.savage_dickey(chain, X0, best_fit=True)
    assert result.delta_chi2 == pytest.approx(-4, abs=0.05)
    assert result.sigma is None


def test_follows_a_thin_curved_ridge():
    """Supernovae measure only one combination of h and their absolute magnitude m."""
    rng = np.random.default_rng(0)
    x, z, h = *rng.normal(size=(2, 4000)), rng.uniform(0.3, 1, 4000)
    chain = sddr.Chain.from_arrays(
        np.c_[x + 1.5, h, 5 * np.log10(h) + 0.01 * z],
        ["x", "h", "m"],
        log_likelihood=-(x**2 + z**2) / 2,
        priors={"x": (-9, 9), "h": (0.3, 1), "m": (-5, 5)},
        burn_in=0,
    )
    result = sddr.savage_dickey(chain, X0, best_fit=True)
    assert abs(result.delta_chi2 + 2.25) < 3 * result.delta_chi2_error < 0.5


def test_no_fit_unless_needed_or_asked_for(chain, tilted):
    assert sddr.savage_dickey(chain, X0).delta_chi2 is not None
    assert sddr.savage_dickey(chain, X0, method="smooth").delta_chi2 is None
    assert sddr.savage_dickey(chain, X0, method="smooth", best_fit=True).delta_chi2 is not None
    without_column = sddr.savage_dickey(tilted, X0, best_fit=True)
    assert without_column.delta_chi2 is without_column.occam_penalty is None


def test_none_from_a_column_that_contradicts_the_rows():
    x = np.random.default_rng(0).normal(size=(5000, 1))
    column = -(x[:, 0] ** 2) / 2 / 1.5
    chain = sddr.Chain.from_arrays(x, ["x"], log_posterior=column, priors={"x": (-9, 9)})
    assert sddr.savage_dickey(chain, {"x": 1}, method="smooth", best_fit=True).delta_chi2 is None


def test_is_printed_and_saved(chain):
    result = sddr.savage_dickey(chain, X0)
    assert "1.2σ" in repr(result)
    assert sddr.Result.from_dict(result.to_dict()).delta_chi2 == result.delta_chi2
