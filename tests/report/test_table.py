import csv
import io
import json
import math
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from toy_runs import result

from sddr_chains import Estimate, Refusal, Row, Table

AWKWARD = r"=a_b & 5% #1 $x$ {y} ~^ \par <|> ΛCDM é 中"
CURVATURE = {"point": {"omk": 0}, "labels": {"omk": r"\Omega_k"}}
MATRIX = Table(
    [
        Row("BAO", "wCDM", result(1.9841, 0.004)),
        Row("BAO", "oCDM", result(0.931, 0.05, **CURVATURE)),
        Row("SN", "wCDM", result(-5.25, 0, "upper")),
    ],
    caption="Evidence.",
    latex={"wCDM": "$w$CDM"},
)
LIST = Table(
    [
        Row(AWKWARD, result=result(-3, 0.2, point={"a_b": 1e-9}, labels={"a_b": r"\undefined"})),
        Row("[first]", failure=f"Found no run at {AWKWARD}.\n  Looked for: more"),
        Row("*", result=result(point={"log10_A": -math.inf})),
        Row("region", result=result(4, 0.3, "lower", kind="region", point={}, base_model="w > -1")),
    ],
    caption=AWKWARD,
)
BEST_FIT = {"delta_chi2": -4.2, "delta_chi2_error": 0.1, "sigma": 2.05}
OWN_LN_Z = {"alternatives": [Estimate(0.7, 0.2, "evidence ratio")]}
FULL = Table(
    [
        Row("BAO", "wCDM", result(math.log(2), **BEST_FIT, **OWN_LN_Z)),
        Row("BAO", "oCDM", result(0, **CURVATURE, prior=["omk ~ normal(0, 1e-05)"])),
        Row("SN", "wCDM", result(-5.25, 0, "upper", prior=["w ~ uniform(-20, 10) (new)"])),
        Row("SN", "oCDM", failure="Found no run at /home/me/chains/sn_omk. Give its root."),
    ],
    columns=["ln_b10", "delta_chi2", "sigma", "delta_ln_z", "probability"],
    base_name="ΛCDM",
)


def cells(table, count):
    lines = table.to_markdown().replace("\\", "").splitlines()[2 : 2 + count]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_chosen_columns_share_one_sign_and_a_failure_is_one_cell():
    assert cells(FULL, 11) == [
        ["Base model (ΛCDM)", "", "w = -1", "omk = 0"],
        ["BAO", "ln B10", "-0.693 ± 0.020 [1]", "+0.000 ± 0.020"],
        ["", "Δχ²", "-4.20 ± 0.10", "–"],
        ["", "σ", "2.0", "–"],
        ["", "Δln Z", "-0.70 ± 0.20", "–"],
        ["", "P", "0.20", "0.40"],
        ["SN", "ln B10", "> +5.2 [2]", "– [3]"],
        *(["", name, "–", "–"] for name in ("Δχ²", "σ", "Δln Z", "P")),
    ]
    assert "favours the extended model, and negative ΛCDM" in FULL.to_markdown()
    first = FULL.to_frame().iloc[0]
    assert (first.delta_chi2, first.delta_ln_z) == (-4.2, -0.7)
    assert first.probability == pytest.approx(0.2)


def test_priors_are_stated_and_a_mixture_of_them_is_marked():
    text = FULL.to_markdown().replace("\\", "")
    assert "Priors for oCDM: omk ~ normal(0, 1e-05)." in text
    assert "wCDM mix different priors" in text
    assert "[1] Priors: w ~ uniform(-3, 1)." in text
    assert "[2] Priors: w ~ uniform(-20, 10)." in text
    assert r"${\Omega_k}$ $\sim$ normal($0$, $1\times10^{-5}$)" in FULL.to_latex()
    assert "mix" not in str(Table(MATRIX.rows))


@pytest.mark.parametrize("form", ["to_text", "to_markdown", "to_latex", "_repr_html_"])
def test_printed_tables_hold_no_folders_and_no_estimators(form):
    text = getattr(FULL, form)()
    assert "Found no run at sn" in text and "home" not in text and "smooth" not in text


def test_columns_that_cannot_be_given_are_refused():
    with pytest.raises(Refusal, match="Did you mean 'delta_chi2'"):
        replace(FULL, columns="ln_b01, dchi2")
    with pytest.raises(Refusal, match="one base model"):
        replace(FULL, base_name="")


def test_a_result_is_found_by_its_names():
    assert FULL["BAO", "oCDM"] is FULL.rows[1].result
    assert LIST["region"].kind == "region"
    with pytest.raises(Refusal, match="Found no run"):
        FULL["SN", "oCDM"]
    for names in ("BAO", ("BAO", "w0waCDM")):
        with pytest.raises(KeyError, match="BAO, wCDM"):
            FULL[names]


def test_a_region_shows_both_hypotheses():
    test = result(kind="region", point={}, base_model="m < 1", extended_model="m > 2")
    assert cells(Table([Row("CMB", result=test)]), 1) == [
        ["CMB", "m < 1 against m > 2", "+1.500 ± 0.020", "weak, for m < 1"]
    ]


def test_named_models_become_columns():
    lines = [line.split("  ") for line in str(MATRIX).splitlines()[:4]]
    assert [[cell.strip() for cell in line if cell] for line in lines] == [
        ["Extended model", "wCDM", "oCDM"],
        ["Base model", "w = -1", "omk = 0"],
        ["BAO", "+1.984 ± 0.004", "+0.93 ± 0.05"],
        ["SN", "< -5.2"],
    ]


def test_no_result_is_lost_when_two_share_a_cell():
    text = str(Table([*MATRIX.rows, Row("BAO", "wCDM", result(7.77, 0.05))]))
    assert "+1.984" in text and "+7.77" in text


@pytest.mark.parametrize("form", ["to_text", "to_markdown", "to_latex", "_repr_html_"])
def test_captions_state_sign_and_scale_and_failures_their_cause(form):
    text = " ".join(getattr(LIST, form)().split())
    for phrase in ("favours the base model", "Jeffreys", "Bounds hold", "Found no run"):
        assert phrase in text


def test_latex_uses_labels_and_keeps_names_as_text():
    assert r"Base model & $w_0 = -1$ & $\Omega_k = 0$ \\" in MATRIX.to_latex()
    assert "& $w$CDM &" in MATRIX.to_latex()
    assert r"\undefined" not in LIST.to_latex() and r"\par " not in LIST.to_latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_without_packages(tmp_path):
    body = "\n".join(grid.to_latex() for grid in (MATRIX, LIST, FULL, Table(MATRIX.rows * 40)))
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}", "ascii"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Float too large" not in (tmp_path / "paper.log").read_text()


def test_markdown_rows_keep_their_columns():
    lines = LIST.to_markdown().split("\n\n")[0].splitlines()
    assert [line.replace(r"\|", "").count("|") for line in lines] == [5] * 6


def test_csv_has_numbers_as_numbers_and_no_formulas():
    first, failed, _, bound = csv.DictReader(io.StringIO(LIST.to_csv()))
    assert (first["data"], float(first["ln_b01"])) == (f"'{AWKWARD}", -3)
    assert (failed["status"], failed["ln_b01"]) == ("failed", "")
    assert (bound["ln_b01"], bound["high"]) == ("", "")
    assert float(bound["low"]) == pytest.approx(3.507, abs=1e-3)


def test_the_data_frame_is_numeric_at_full_precision():
    frame = MATRIX.to_frame()
    assert frame.ln_b01[0] == 1.9841
    assert frame.ln_b01.isna().tolist() == [False, False, True]
    assert frame.high[2] == -5.25


@pytest.mark.parametrize("grid", [MATRIX, LIST, FULL])
def test_saved_tables_load_back(grid, tmp_path):
    grid.save(tmp_path / "table.json")
    assert Table.load(tmp_path / "table.json") == grid
    with pytest.raises(Refusal, match=r"\.tex"):
        grid.save(tmp_path / "table.docx")


def test_a_version_1_table_loads_whole():
    path = Path(__file__).parents[1] / "data" / "table_v1.json"
    loaded = Table.load(path)
    assert [row.result and row.result.kind for row in loaded] == ["shelf", "region", "point", None]
    again = json.loads(loaded.to_json())
    saved = json.loads(path.read_text(encoding="utf-8"))
    for row, was in zip(again["rows"][:3], saved["rows"], strict=False):
        row["result"] = {key: row["result"][key] for key in was["result"]}
    assert again == saved | {"columns": ["ln_b01"], "base_name": ""}
