import numpy as np
import pytest
from loaded import (
    check_answer,
    column,
    ln_likelihood,
    names,
    parameter,
    perfect_nested_run,
    total,
    write_rows,
)
from samplers import ensemble

from sddr_chains import Estimate, Refusal
from sddr_chains.loaders import read_run

SETTINGS = """
data.experiments = ['Planck']
data.parameters['H0'] = [0, 50, 60, 0, 10, 'derived']
data.parameters['chi'] = [0, None, None, 0, 10, 'derived_lkl']
#data.parameters['gone'] = [0, 0, 1, 1, 1, 'cosmo']
data.parameters['omega_b'] = [2.2, -1, 3, 0.1, 0.01, 'cosmo']  # [no lower limit]
data.parameters['wa_fld'] = [1./4, -1, -1, 0, 1, 'cosmo']
data.parameters["w0_fld"] = [-0.9, -1.0, 1.0,
                             0.05, 1, 'cosmo']
data.parameters['A_planck'] = [100, 90, 110, 0.25, 0.01, 'nuisance']
data.parameters['fork'] = [0, 0, 1, 0.1, 1, 'nuisance', 'gaussian', 0.5, 0.1]
Planck.A_planck_prior_center = 1
Planck.A_planck_prior_variance = 0.0025
unused.w0_fld_prior_center = 0
unused.w0_fld_prior_variance = 1
open('made', 'w')
"""
ROWS = np.c_[np.ones(80), np.random.default_rng(0).uniform(size=(80, 7))]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "log.param").write_text(SETTINGS)
    return tmp_path


def chain(folder, name, rows):
    return write_rows(folder / f"2024-01-0{name}.txt", rows, number="%.17g")


def test_columns_scales_and_priors(folder):
    path = chain(folder, "1_80__1", ROWS)
    for source in (folder, path, folder / "log.param", folder / "2024-01-01_80_"):
        run = read_run(source)
        assert names(run) == ["omega_b", "w0_fld", "A_planck", "fork", "H0", "chi"]
    scaled = np.column_stack([column(run, name) for name in names(run)])
    assert np.allclose(scaled, ROWS[:, 2:] * [0.01, 1, 0.01, 1, 10, 1])
    assert np.array_equal(total(run, run.log_posterior), -ROWS[:, 1])
    assert run.prior.lines() == (
        "w0_fld ~ uniform(-1, 1)",
        "A_planck ~ normal(1, 0.0025, low=0.9, high=1.1)",
    )
    assert (parameter(run, "omega_b").low, parameter(run, "omega_b").high) == (-np.inf, 0.03)
    assert parameter(run, "H0").high == np.inf
    assert list(map(str, run.theory_cuts)) == ["w0_fld + 0.25 < 1 / 3"]


def test_burn_in_is_marked_by_position_and_restarts_count_once(folder):
    chain(folder, "1_50__1", ROWS[:50])
    restart = chain(folder, "2_80__1", ROWS)
    lines = restart.read_text().splitlines(keepends=True)
    lines.insert(70, "# After 20 accepted steps: update jumping factor\n")
    lines.insert(60, "# After 10 accepted steps: update proposal\n")
    restart.write_text("".join(lines))
    chain(folder, "2_80__2", np.r_[ROWS[:1], ROWS[:0:-1]])
    run = read_run(folder)
    assert [table.name[-9:] for table in run.tables] == ["80__1.txt", "80__2.txt"]
    assert run.marked_burn_in == (60, 0) and "50 rows of 2024-01-01_50__1.txt" in run.notes[0]


def test_settings_must_exist_and_fit(folder):
    chain(folder, "1_80__1", ROWS[:, :-1])
    with pytest.raises(Refusal, match=r"lists 6 .* have 5"):
        read_run(folder)
    (folder / "log.param").unlink()
    with pytest.raises(Refusal, match=r"log\.param is missing"):
        read_run(folder)


def test_class_is_stricter_once_it_computes_perturbations(folder):
    chain(folder, "1_80__1", ROWS)
    logged = "data.cosmo_arguments.update({'N_ur': 2.03, 'output': ' tCl lCl '})"
    (folder / "log.param").write_text(SETTINGS + logged)
    run = read_run(folder)
    assert list(map(str, run.theory_cuts)) == ["w0_fld + 0.25 < 0"] and run.fixed["N_ur"] == 2.03
    assert "'gaussian' prior on fork" in parameter(run, "fork").why_no_prior


def test_without_settings_the_labels_give_the_scales(tmp_path):
    chain(tmp_path, "1_80__1", ROWS[:, :6])
    labels = r"omega_b 10^{-2}\omega_{b }", "100theta_s 100theta", "A 10~A", "B 10^{+3}B"
    (tmp_path / "2024-01-01_80_.paramnames").write_text("\n".join(labels))
    run = read_run(tmp_path)
    assert [p.scale for p in run.parameters] == [0.01, 1, 10, 1000] and not run.prior.marginals


def test_chains_that_end_on_an_update_name_the_proposal(folder):
    path = chain(folder, "1_80__1", ROWS)
    path.write_text(path.read_text() + "# After 80 accepted steps: update proposal\n")
    with pytest.raises(Refusal, match="only 0 rows after their last 'update proposal'"):
        read_run(folder)


@pytest.mark.parametrize("sign", [1, -1, None], ids=["export", "negated", "raw"])
def test_cosmohammer(tmp_path, sign):
    lines = (f"data.parameters['{name}'] = [0, -2, 2, 1, 1, 'cosmo']\n" for name in "xy")
    (tmp_path / "log.param").write_text("".join(lines))
    sampler = ensemble(lambda p: ln_likelihood(*p.T), [0.2, 0], 300, 0, walkers=10, ball=0.3)
    points, logs = sampler.get_chain(flat=True), sampler.get_log_prob(flat=True)
    if sign:
        write_rows(tmp_path / "chain_CH__sampling.txt", np.ones(len(logs)), sign * logs, points)
    else:
        (tmp_path / "CH").mkdir()
        write_rows(tmp_path / "CH" / "job.out", points, points.sum(axis=1))
        write_rows(tmp_path / "CH" / "jobprob.out", logs)
    run = read_run(tmp_path)
    assert run.walkers == 10 and np.allclose(total(run, run.log_posterior), logs)
    check_answer(run)


def test_nested_export_and_raw_files(tmp_path):
    x, y, death, _ = perfect_nested_run(np.random.default_rng(0))
    weights = np.exp(death - np.arange(len(x)) / 60)
    weights /= weights.sum()
    entries = {"y": "0, 1, 'derived'", "x": "1, 1, 'cosmo'"}
    text = "".join(f"data.parameters['{k}'] = [0, -2, 2, {rest}]\n" for k, rest in entries.items())
    (tmp_path / "log.param").write_text(text)
    write_rows(tmp_path / "chain_NS__accepted.txt", weights, -death, y, x)
    exported = read_run(tmp_path)

    for name in ("NS", "mode_1"):
        (tmp_path / name).mkdir()
    (tmp_path / "mode_1" / "log.param").write_text(text.replace("-2", "0"))
    (tmp_path / "NS" / "job.paramnames").write_text("x\ny")
    (tmp_path / "NS" / "job-stats.dat").write_text("Global Log-Evidence : -2.5 +/- 0.1")
    write_rows(tmp_path / "NS" / "job-.txt", weights, -2 * death, x, y)
    for run in (exported, *(read_run(tmp_path / name) for name in ("", "NS", "mode_1"))):
        assert run.kind == "nested" and run.prior.lines() == ("x ~ uniform(-2, 2)",)
        assert run.contour and run.contour == run.log_posterior and run.log_likelihood is None
        assert np.allclose(column(run, "x"), x)
        assert np.allclose(total(run, run.log_posterior), death)
    assert run.ln_evidence == Estimate(-2.5, 0.1, "sampler")
