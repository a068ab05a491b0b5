import numpy as np
import pytest
from loaded import CENTRE, SIGMA, check_answer, ln_likelihood, total, write_rows

from sddr_chains import Refusal
from sddr_chains.common.errors import doubts_among
from sddr_chains.loaders import read_run

SETTINGS = """
data.experiments = ['toy']
data.parameters['x'] = [0, -2, 2, 1, 1, 'cosmo']
data.parameters['y'] = [0, -2, 2, 1, 1, 'nuisance']
"""
GAUSSIAN = f"toy.y_prior_center = 0\ntoy.y_prior_variance = {SIGMA}\n"


def draws(temperature, seed=0):
    """Positions from the toy posterior at this temperature, and their untempered ln L."""
    points = np.random.default_rng(seed).normal([CENTRE, 0], SIGMA * temperature**0.5, (3000, 2))
    points = points[np.all(abs(points) < 2, axis=1)]
    return points, ln_likelihood(*points.T) - 500


def montepython(folder, *temperatures, settings=SETTINGS, column_is_tempered=True):
    (folder / "log.param").write_text(settings)
    for number, temperature in enumerate(temperatures, 1):
        points, logs = draws(temperature, number)
        logs = logs / temperature if column_is_tempered else logs
        write_rows(folder / f"2024-01-01_9__{number}.txt", np.ones(len(logs)), -logs, points)
    return folder


def test_any_chain_is_cooled_from_a_stated_temperature():
    points, logs = draws(2)
    run = read_run(points, names=["x", "y"], log_posterior=logs / 2, temperature=2)
    assert np.allclose(total(run, run.log_posterior), logs)
    check_answer(run, priors={"x": (-2, 2), "y": (-2, 2)})
    with pytest.raises(Refusal, match="without its log-posterior"):
        read_run(points, names=["x", "y"], temperature=2)


@pytest.mark.parametrize("stated", [0, -1, np.nan, np.inf, "2", True])
def test_a_temperature_is_a_positive_number(stated):
    with pytest.raises(Refusal, match="positive number"):
        read_run(draws(1)[0], temperature=stated)


def test_nested_samples_have_no_temperature():
    points, logs = draws(1)
    result = {"points": points, "log_w": logs, "log_l": logs}
    with pytest.raises(Refusal, match="only a Markov chain"):
        read_run(result, names=["x", "y"], temperature=2)


def test_montepython_says_what_it_assumes(tmp_path):
    assert "T = 1 is assumed" in read_run(montepython(tmp_path, 2)).notes[0]
    run = read_run(tmp_path, temperature=2)
    assert run.notes == ("Sampled at temperature 2 and cooled to 1.",)
    check_answer(run)


def test_a_parameter_wider_than_its_gaussian_prior_reveals_tempering(tmp_path):
    assert not doubts_among(
        read_run(montepython(tmp_path, 1, 1, settings=SETTINGS + GAUSSIAN)).notes
    )
    with pytest.raises(Refusal, match=r"-T: y has at least 1\.\d times.*--temperature"):
        read_run(montepython(tmp_path, 2, 2, settings=SETTINGS + GAUSSIAN))
    assert doubts_among(read_run(tmp_path, temperature=1).notes) and not doubts_among(
        read_run(tmp_path, temperature=2).notes
    )


def test_chains_at_two_temperatures_are_refused(tmp_path):
    with pytest.raises(Refusal, match="different temperatures"):
        read_run(montepython(tmp_path, 1, 1, 2), temperature=2)


def test_hot_rows_beside_an_untempered_column(tmp_path):
    with pytest.raises(Refusal, match="scatters more"):
        read_run(montepython(tmp_path, 2, 2, column_is_tempered=False))
    check_answer(read_run(tmp_path, temperature=2))


@pytest.mark.parametrize("temperature", [1, 2])
def test_cosmomc_with_a_gaussian_on_a_derived_parameter(tmp_path, temperature):
    points, logs = draws(temperature)
    chi2_h0 = (points[:, 0] / 3) ** 2  # the data are taken to be the rest of the toy likelihood
    chi2_prior = -2 * logs / temperature - (-2 * logs - chi2_h0)
    columns = np.ones(len(logs)), -logs / temperature, points, 70 + points[:, 0], chi2_prior
    write_rows(tmp_path / "run_1.txt", *columns)
    (tmp_path / "run.paramnames").write_text("x\ny\nH0*\nchi2_prior*\n")
    boxes = "".join(f"param[{name}] = 0 -2 2 1 1\n" for name in "xy")
    inputs = f"{boxes}temperature = {temperature}\nH0_prior = 70 3\n"
    (tmp_path / "run.inputparams").write_text(inputs)
    check_answer(read_run(tmp_path, temperature=temperature))
    with pytest.raises(Refusal, match=f"at temperature {temperature}, not 3"):
        read_run(tmp_path, temperature=3)
