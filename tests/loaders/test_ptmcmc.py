import numpy as np
import pytest
from loaded import CENTRE, SIGMA, check_answer, contents, ln_likelihood, names, write_rows

from sddr_chains import Refusal
from sddr_chains.common.errors import doubts_among
from sddr_chains.loaders import read_run


def rows(temperature=1):
    rng = np.random.default_rng(0)
    x, y = rng.normal([[CENTRE], [0]], SIGMA * temperature**0.5, (2, 2000))
    like, rate = ln_likelihood(x, y), np.linspace(0, 0.3, 2000)
    return np.c_[x, y, like / temperature - np.log(16), like, rate, rate]


@pytest.fixture
def folder(tmp_path):
    write_rows(tmp_path / "chain_1.0.txt", rows(), number="%.17g")
    write_rows(tmp_path / "chain_1.5.txt", rows(1.5))
    write_rows(tmp_path / "chain_hot.txt", rows(9))
    write_rows(tmp_path / "DEJump_jump.txt", np.ones(9))
    (tmp_path / "pars.txt").write_text("x\ny\n")
    (tmp_path / "priors.txt").write_text("x:Uniform(pmin=-2, pmax=2)\ny:Uniform(pmin=-2, pmax=2)\n")
    return tmp_path


def test_the_folder_means_its_cold_chain_however_it_is_packed(folder):
    run = read_run(folder)
    assert names(run) == ["x", "y"] and run.temperature == 1
    check_answer(run)
    expected = contents(run)
    (folder / "chain_1.0.txt").unlink()
    np.savez_compressed(folder / "chain_1.npz", rows())
    for name in ("", "pars.txt", "DEJump_jump.txt", "chain_1.npz"):
        assert contents(read_run(folder / name)) == expected


def test_a_hotter_chain_is_cooled_when_named(folder):
    run = read_run(folder / "chain_1.5.txt")
    assert run.temperature == 1.5
    check_answer(run)
    with pytest.raises(Refusal, match="samples the prior"):
        read_run(folder / "chain_hot.txt")


def test_priors_of_each_class(folder):
    (folder / "pars.txt").write_text("rho_0\nrho_1\n")
    for text, density in [
        ("LinearExp(pmin=-1, pmax=1)", np.log(10) * 10**0.5 / 9.9),
        ("Normal(mu=0.5, sigma=2)", 1 / np.sqrt(8 * np.pi)),
        ("TruncNormal(mu=0.5, sigma=2, pmin=0.5, pmax=inf)", 2 / np.sqrt(8 * np.pi)),
    ]:
        (folder / "priors.txt").write_text(f"rho:{text}[2]\n")
        assert read_run(folder).prior.marginals["rho_1"].logpdf(0.5) == pytest.approx(
            np.log(density)
        )
    (folder / "priors.txt").write_text("rho_0:UserParameter\nrho_1:Normal(mu=m:Normal(), sigma=1)")
    assert not read_run(folder).prior.marginals


def test_several_models_are_a_doubt_and_wrong_names_are_refused(folder):
    (folder / "pars.txt").write_text("x\nnmodel\n")
    assert "mixture" in doubts_among(read_run(folder).notes)[0]
    (folder / "pars.txt").write_text("x\n")
    with pytest.raises(Refusal, match=r"6 columns.*1 names"):
        read_run(folder)
