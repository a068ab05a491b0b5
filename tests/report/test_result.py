import copy
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from toy_runs import result

from sddr_chains import Estimate, Refusal, Result

VERSION_1 = Path(__file__).parents[1] / "data" / "result_v1.json"


def test_an_estimate_has_both_signs_and_a_normal_interval():
    estimate = result(1.5, 0.1)
    assert (estimate.status, estimate.ln_b01, estimate.ln_b10) == ("estimate", 1.5, -1.5)
    assert estimate.interval() == pytest.approx((1.304, 1.696), abs=1e-3)
    assert estimate.interval(0.6827) == pytest.approx((1.4, 1.6), abs=1e-3)


def test_a_bound_gives_no_number():
    bound = result(-4, 0.5, "upper")
    assert bound.status == "bound"
    assert math.isnan(bound.ln_b01) and math.isnan(bound.error) and math.isnan(bound.ln_odds)
    assert bound.interval() == (-math.inf, pytest.approx(-3.1776, abs=1e-3))
    assert result(4, 0.5, "lower").interval() == (pytest.approx(3.1776, abs=1e-3), math.inf)


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        ((1.23456, 0.0041), "+1.235 ± 0.004"),
        ((-1.23456, 0.014), "-1.235 ± 0.014"),
        ((1.23456, 0.52), "+1.2 ± 0.5"),
        ((-0.001, 0.05), "+0.00 ± 0.05"),
        ((-3.19, 0, "upper"), "< -3.1"),
        ((3.19, 0, "lower"), "> +3.1"),
    ],
)
def test_digits_follow_the_error_and_limits_round_outwards(figure, text):
    assert str(Estimate(*figure[:2], "smooth", *figure[2:])) == text


@pytest.mark.parametrize(
    ("answer", "phrases"),
    [
        (result(1.5), ["favours the base model; weak", "4.5 : 1 for the base", "equal model"]),
        (result(-6), ["favours the extended model; strong", "400 : 1 for the extended"]),
        (result(0.02, 0.1), ["inconclusive: |ln B| is below 1"]),
        (result(1.2, 0.69), ["undetermined"]),
        (
            result(-3, kind="region", point={}, base_model="m < 1", extended_model="m > 2"),
            ["Hypothesis  m < 1", "favours m > 2 over m < 1; moderate", "20 : 1 for m > 2"],
        ),
        (result(0, unconstrained=True), ["unconstrained"]),
        (result(1.5, prior_odds=0.1), ["favours the base", "2.2 : 1 for the extended", "0.1 : 1"]),
        (result(-3, 0, "upper"), ["< -3.0", "at least moderate", "at least 20 : 1 for the ext"]),
        (
            result(2, 0, "upper"),
            ["undetermined", "at most 7.4 : 1 for the base"],
        ),
        (result(-2000, 1), ["10^868.6 : 1"]),
    ],
)
def test_the_report_says_what_is_favoured(answer, phrases):
    for phrase in [*phrases, "Jeffreys", "uniform(-3, 1)", "smooth"]:
        assert phrase in str(answer)


@pytest.mark.parametrize(
    "answer",
    [result(0.5), result(1.2, 0.69), result(-0.5, 0, "upper"), result(0.09, unconstrained=True)],
)
def test_a_verdict_favours_nothing_that_it_calls_undecided(answer):
    assert "favours" not in str(answer)
    assert ", for " not in answer.evidence


def test_nothing_in_a_result_can_change():
    provenance = {"files": ["a"], "load": {"burn_in": np.float64(0.3)}}
    frozen = result(provenance=provenance)
    provenance["files"].append("b")
    assert frozen.provenance["files"] == ("a",)
    with pytest.raises(AttributeError):
        frozen.prior_odds = 2
    for mapping in (frozen.point, frozen.provenance["load"]):
        with pytest.raises(TypeError):
            mapping["w"] = 0


@pytest.mark.parametrize(
    "original",
    [
        result(alternatives=(Estimate(1.4, math.nan, "kde"),), information={"w": np.float32(2)}),
        result(-4, 0.5, "upper", ln_prior=math.nan, notes=["σ"]),
        result(point={"log10_A": -math.inf}),
    ],
)
def test_results_survive_strict_json_and_pickling(original, tmp_path):
    original.save(tmp_path / "saved.json")
    json.loads((tmp_path / "saved.json").read_text(), parse_constant=pytest.fail)
    loaded = Result.load(tmp_path / "saved.json")
    for twin in (loaded, pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
        assert twin == original != result(0.1)
        assert (str(twin), hash(twin), twin.point) == (
            str(original),
            hash(original),
            original.point,
        )


def test_a_version_1_file_still_loads():
    saved, loaded = json.loads(VERSION_1.read_text()), Result.load(VERSION_1)
    assert loaded.point == {"w": -1, "wa": 0}
    assert (loaded.ln_b01, list(loaded.interval())) == (saved["ln_b01"], saved["interval"])
    assert saved.keys() <= loaded.to_dict().keys()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Cannot read"),
        ("[]", "no format_version"),
        ('{"format_version": 99}', "Upgrade"),
        ('{"format_version": 1}', "not a whole"),
    ],
)
def test_other_files_are_refused(text, cause, tmp_path):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(Refusal, match=cause):
        Result.load(tmp_path / "other.json")


def test_impossible_odds_and_levels_are_refused():
    with pytest.raises(Refusal, match="prior-odds"):
        result(prior_odds=0)
    with pytest.raises(Refusal, match="fraction"):
        result().interval(95)
