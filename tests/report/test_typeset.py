import pytest

from sddr_chains.report import typeset


@pytest.mark.parametrize(
    "label", [r"\Omega_\mathrm{m} h^2", r"{\rm{ln}}(10^{10} A_s)", r"\Sigma m_\nu"]
)
def test_usual_labels_are_mathematics(label):
    assert typeset.as_math(label) == f"${label}$"


@pytest.mark.parametrize(
    "label", [r"\input{other}", "a_b_c", "{a", "a$b", "50%", "a\\", "^^5c", ""]
)
def test_other_labels_are_not(label):
    assert typeset.as_math(label) is None


def test_scripts_get_the_braces_that_latex_needs():
    assert typeset.as_math(r"k_\max") == r"$k_{\max}$"


def test_names_in_formulas_and_phrases_become_labels():
    labels = {"params--w": "w_0", "wa": "w_a"}
    assert typeset.relabelled("`params--w` + wa <= 0", labels, str) == r"${w_0} + {w_a} \leq  0$"
    assert typeset.relabelled("width of w, 1e-3", labels, str) == "width of $w_0$, 1e-3"


def test_well_known_names_without_a_label_get_their_usual_symbol():
    assert typeset.symbol("cosmological_parameters--omega_k", "") == r"\Omega_k"
    assert typeset.symbol("wa", "w_1") == "w_1"
    assert typeset.symbol("omega_m", None) is None


def test_escaping_keeps_spelling():
    assert typeset.escape("ΛCDM_é--5%") == r"$\Lambda$CDM\_\'{e}-{}-5\%"
