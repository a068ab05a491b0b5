import lzma

import numpy as np
import pytest
from loaded import column, contents, names, total, weights, write_rows
from scipy import stats

from sddr_chains import Estimate, Refusal
from sddr_chains.loaders import read_run

W, WA = "cosmological_parameters--w", "cosmological_parameters--wa"
INI = """START_OF_PARAMS_INI
[pipeline]
modules = check camb
[output]
filename = out/run.txt
[check]
file = utility/exclude_w0_wa/w0wa_sum_prior.py
[class]
file = boltzmann/class/class_interface.py
END_OF_PARAMS_INI
START_OF_VALUES_INI
[DEFAULT]
edge = 2.0
[cosmological_parameters]
w = -3.0 -1.0 1.0 ; start in the middle
[other]
w = 7
[cosmological_parameters]
wa = 0.1 %(edge)s
END_OF_VALUES_INI
START_OF_PRIORS_INI
[cosmological_parameters]
wa = {}
END_OF_PRIORS_INI"""
RNG = np.random.default_rng(0)
POINTS, LIKE = RNG.uniform(0.2, 0.9, size=(60, 3)), RNG.normal(size=60)
PRIOR, WEIGHT = -POINTS[:, 1], RNG.dirichlet(np.ones(60))


def write(path, sampler, columns=None, *, info="", trailer="", prior="gaussian 0.5 0.2"):
    columns = columns or [("prior", PRIOR), ("post", PRIOR + LIKE)]
    header = "#" + "\t".join([W, WA, W.upper(), *(name for name, _ in columns)])
    header += f"\n#sampler={sampler}\n#n_varied=2\n#log_zero=-1000000.0\n{info}"
    header += "".join(f"## {line}\n" for line in INI.format(prior).splitlines())
    write_rows(path, POINTS, *(values for _, values in columns), header=header, number="%.17g")
    path.write_text(path.read_text() + trailer)
    return path


@pytest.mark.parametrize(
    ("entry", "shape"),
    [
        ("Normal 0.5 0.2", stats.norm(0.5, 0.2)),
        ("uniform -5 1", stats.uniform(-5, 6)),
        ("exponential 0.3", stats.expon(scale=0.3)),
        ("oneoverx 0.01 9", stats.loguniform(0.01, 9)),
    ],
)
def test_priors_are_truncated_to_the_values(tmp_path, entry, shape):
    marginals = read_run(write(tmp_path / "run.txt", "metropolis", prior=entry)).prior.marginals
    expected = shape.logpdf(0.6) - np.log(shape.cdf(2) - shape.cdf(0.1))
    assert marginals[WA].logpdf(0.6) == pytest.approx(expected)
    assert str(marginals[W]) == "uniform(-3, 1)"


def test_a_tabulated_prior_stays_unknown(tmp_path):
    run = read_run(write(tmp_path / "run.txt", "metropolis", prior="tabulated table.txt"))
    assert list(run.prior.marginals) == [W] and run.parameters[1].high == 2


def test_parallel_metropolis(tmp_path):
    for number in (1, 3):
        write(tmp_path / f"run_{number}.txt", "metropolis")
    (tmp_path / "run_2.txt").touch()
    (tmp_path / "run_3.sampler_status").touch()
    write(tmp_path / "run_4.txt", "emcee", info="#walkers=8\n")
    run = read_run(tmp_path / "run_3.sampler_status")
    assert len(run.tables) == 2 and "run_2.txt (empty)" in run.notes[0]
    assert names(run, derived=True) == [W.upper()] and run.fixed["other--w"] == 7
    assert np.allclose(total(run, run.log_likelihood)[:60], LIKE)
    assert list(map(str, run.theory_cuts)) == [f"{W} + {WA} < 0"]
    ensemble = read_run(tmp_path / "run_4")
    assert (ensemble.walkers, len(ensemble.tables[0])) == (8, 56)

    write(tmp_path / "run_3.txt", "metropolis", prior="gaussian 0 1")
    with pytest.raises(Refusal, match="not chains of one run"):
        read_run(tmp_path / "run")


NESTED = [("prior", PRIOR), ("like", LIKE), ("post", PRIOR + LIKE), ("weight", WEIGHT)]


def test_only_the_last_dump_counts(tmp_path):
    trailer = "#nsample=45\n#log_z=-8.5\n#log_z_error=0.2\n"
    path = write(tmp_path / "run.txt", "multinest", NESTED, trailer=trailer)
    run = read_run(path)
    assert run.kind == "nested" and run.ln_evidence == Estimate(-8.5, 0.2, "sampler")
    assert np.array_equal(column(run, W), POINTS[-45:, 0])
    (tmp_path / "bare.txt.xz").write_bytes(lzma.compress(path.read_bytes()[1:]))
    assert contents(read_run(tmp_path / "bare")) == contents(run)


def test_without_metadata_the_columns_keep_their_meaning(tmp_path):
    path = write(tmp_path / "run.txt", "multinest", NESTED)
    header, *lines = path.read_text().splitlines(keepends=True)
    path.write_text(header + "".join(line for line in lines if not line.startswith("#")))
    run = read_run(path)
    assert names(run, derived=False) == [W, WA] and not run.prior.marginals
    assert np.allclose(weights(run), WEIGHT)


def test_a_killed_nested_run_must_be_whole(tmp_path):
    columns = [("log_weight", np.log(WEIGHT)), ("prior", PRIOR), ("post", LIKE)]
    path = write(tmp_path / "run.txt", "nautilus", columns)
    assert np.allclose(weights(read_run(path)), WEIGHT)
    path.write_text(path.read_text()[:-2000])
    with pytest.raises(Refusal, match="not one whole set"):
        read_run(path)


@pytest.mark.parametrize(
    "parent",
    [("old_weight", WEIGHT), ("old_log_weight", np.log(WEIGHT)), ("log_weight", np.log(WEIGHT))],
    ids=lambda parent: parent[0],
)
def test_importance_output(tmp_path, parent):
    stale = [("prior", LIKE), ("like", PRIOR), parent, ("old_post", LIKE)]
    columns = [*stale, ("log_weight", PRIOR), ("prior", PRIOR), ("post", PRIOR + LIKE)]
    run = read_run(write(tmp_path / "run.txt", "importance", columns))
    assert run.kind == "independent" and len(run.parameters) == 3
    assert np.allclose(weights(run), WEIGHT * np.exp(PRIOR) / (WEIGHT @ np.exp(PRIOR)))
    assert np.allclose(total(run, run.log_prior), PRIOR)
    assert np.allclose(total(run, run.log_likelihood), LIKE)
    both = write(tmp_path / "run.txt", "importance", columns, info="#add_to_likelihood=True\n")
    assert not read_run(both).prior.marginals


def test_importance_output_keeps_the_parents_last_dump_without_its_failures(tmp_path):
    first, last = (np.exp(-(np.linspace(-6, 4, size) ** 2)) for size in (25, 35))
    old_weight = np.r_[first / first.sum(), last / last.sum()]
    old_post = np.where(np.arange(60) == 26, -1e30, LIKE)
    changed = [("old_post", old_post), ("log_weight", LIKE - old_post), ("post", LIKE)]
    run = read_run(
        write(tmp_path / "run.txt", "importance", [("old_weight", old_weight), *changed])
    )
    assert np.array_equal(column(run, W), POINTS[[25, *range(27, 60)], 0])
    with pytest.raises(Refusal, match=r"failed at run\.txt.*all the weight"):
        read_run(write(tmp_path / "run.txt", "importance", changed))


@pytest.mark.parametrize("factor", [1, -2])
def test_a_boosted_file_is_read_whole_when_named(tmp_path, factor):
    like = np.sort(LIKE)
    columns = [("prior", PRIOR), ("like", factor * like), ("post", PRIOR + factor * like)]
    write(tmp_path / "run.txt", "polychord", NESTED, trailer="#nsample=45\n")
    path = tmp_path / "run_boosted.txt"
    write(path, "polychord", [*columns, ("weight", WEIGHT)], trailer="#nsample=45\n")
    assert np.allclose(total(read_run(path), read_run(path).log_posterior), PRIOR + like)
    assert "run_boosted.txt" in read_run(tmp_path).notes[0]


@pytest.mark.parametrize("sampler", ["grid", "apriori", "list", "maxlike"])
def test_output_that_is_no_posterior_is_refused(tmp_path, sampler):
    with pytest.raises(Refusal, match=f"{sampler} sampler"):
        read_run(write(tmp_path / "run.txt", sampler))
