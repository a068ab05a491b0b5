import shutil

import anesthetic
import dynesty
import nautilus
import numpy as np
import pytest
import ultranest
from loaded import (
    BOX,
    CENTRE,
    HALF_WIDTH,
    LN_Z,
    check_answer,
    column,
    contents,
    ln_likelihood,
    mean,
    names,
    perfect_nested_run,
    total,
    weights,
    write_rows,
)
from scipy import stats

from sddr_chains import Estimate, Refusal
from sddr_chains.loaders import read_run, run_from_arrays

X, Y, DEATH, BIRTH = perfect_nested_run(np.random.default_rng(0))
PEER = anesthetic.NestedSamples(np.c_[X, Y], columns=["x", "y"], logL=DEATH, logL_birth=BIRTH)
WEIGHTS = PEER.get_weights() / PEER.get_weights().sum()
DEAD, LIVE = slice(-60), slice(-60, None)
STATS = """ log(Z) = mu +/- sigma.
log(Z)       =  -0.25E+001 +/-   0.17E+000
log(Z_1)     =  -0.90E+001 +/-   0.50E+000
  1  0.2E+000 +/-   0.3E+000
-------------------------------
  2  0.0E+000 +/-   0.3E+000
"""


def transform(cube):
    return HALF_WIDTH * (2 * cube - 1)


def check(run):
    """Its likelihoods belong to its points, and its weights give the toy posterior."""
    x, y = (column(run, name) for name in names(run)[:2])
    assert np.allclose(total(run, run.log_likelihood), ln_likelihood(x, y), atol=1e-6)
    assert weights(run) @ x == pytest.approx(CENTRE, abs=0.1)
    assert weights(run) @ y**2 == pytest.approx(0.09, rel=0.4)


def live_counts(run):
    death, birth = np.sort(total(run, run.log_likelihood)), np.sort(total(run, run.birth))
    return np.searchsorted(birth, death) - np.arange(len(death))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "run.paramnames").write_text("x x\ny y\n")
    return tmp_path / "run"


def write(root, ending, *columns, rows=slice(None)):
    table = np.column_stack(np.broadcast_arrays(*columns))[rows]
    return write_rows(root.with_name(root.name + ending), table, number="%.17g")


@pytest.mark.parametrize("finished", [True, False])
def test_polychord_matches_anesthetic(root, finished):
    write(root, "_dead-birth.txt", X, Y, DEATH, BIRTH, rows=slice(None) if finished else DEAD)
    write(root, "_phys_live-birth.txt", X, Y, DEATH, BIRTH, rows=LIVE)
    write(root, "_prior.txt", 1, 0, X, Y, rows=slice(9))
    root.with_suffix(".stats").write_text(STATS)
    run = read_run(root)
    assert np.allclose(weights(run), WEIGHTS) and run.ln_evidence == Estimate(-2.5, 0.17, "sampler")
    assert np.array_equal(live_counts(run), anesthetic.read_chains(str(root)).nlive)
    assert names(run, derived=True) == ["y"]
    assert all(contents(read_run(path)) == contents(run) for path in root.parent.iterdir())
    assert np.array_equal(column(read_run(root, prior_draws=True), "y"), Y[:9])


def test_dead_points_without_the_live_ones_are_refused(root):
    write(root, "_dead-birth.txt", X, Y, DEATH, BIRTH, rows=slice(200))
    with pytest.raises(Refusal, match="last live points"):
        read_run(root)


def test_multinest_in_each_of_its_layouts(root):
    def compared():
        run = read_run(root)
        check(run)
        assert run.format == "MultiNest" and run.ln_evidence == Estimate(-2.5, 0.1, "sampler")
        return np.allclose(weights(run), WEIGHTS)

    root.with_name("runstats.dat").write_text("Global Log-Evidence  : -0.25E+01 +/- 0.1\n")
    drawn = np.random.default_rng(0).choice(len(X), 400, p=WEIGHTS)
    write(root, "post_equal_weights.dat", X, Y, DEATH, rows=drawn)
    assert len(read_run(root).tables[0]) == len(set(drawn))
    check(read_run(root))
    write(root, "ev.dat", X, Y, DEATH, -1, 1, rows=DEAD)
    write(root, "phys_live.points", X, Y, DEATH, 1, rows=LIVE)
    assert compared()
    write(root, ".txt", WEIGHTS, -2 * DEATH, X, Y)
    assert compared()
    write(root, "dead-birth.txt", X, Y, DEATH, BIRTH, -1, 1, rows=DEAD)
    write(root, "phys_live-birth.txt", X, Y, DEATH, BIRTH, 1, rows=LIVE)
    assert compared() and read_run(root).birth


def test_a_weighted_file_cut_short_is_refused(root):
    root.with_name("runstats.dat").touch()
    write(root, ".txt", WEIGHTS, -2 * DEATH, X, Y, rows=slice(200))
    with pytest.raises(Refusal, match="not one whole set"):
        read_run(root)


@pytest.mark.parametrize("factor", [-1, -2])
def test_nested_samples_in_getdists_layout_are_recognised(root, factor):
    write(root, ".txt", WEIGHTS, factor * DEATH, X, Y)
    run = read_run(root)
    assert run.kind == "nested" and run.log_posterior is None
    check(run)


def test_numbered_nested_files_are_separate_runs(root):
    paths = [write(root, f"_{n}.txt", WEIGHTS, -2 * DEATH, X, n * Y) for n in (1, 2)]
    with pytest.raises(Refusal, match=r"run_1\.txt, .*run_2\.txt"):
        read_run(root)
    assert np.array_equal(column(read_run(paths[1]), "y"), 2 * Y)


def test_nested_arrays_are_not_taken_for_a_markov_chain():
    assert run_from_arrays(np.c_[X, Y], names=["x", "y"], weights=WEIGHTS).kind == "independent"
    tilt = np.exp(np.random.default_rng(0).normal(size=len(X)))
    tilt[:200] = 0
    assert run_from_arrays(np.c_[X, Y], names=["x", "y"], weights=tilt).kind == "series"


def test_anesthetic_objects_and_their_csv(tmp_path):
    labelled = PEER.set_labels(["$x_0$", "y", "L", "b", "n"])
    labelled.to_csv(tmp_path / "labelled.csv")
    PEER.drop_labels().to_csv(tmp_path / "bare.csv")
    for source in (labelled, *tmp_path.iterdir()):
        run = read_run(source)
        assert names(run) == ["x", "y"] and np.array_equal(live_counts(run), PEER.nlive)
        assert np.allclose(weights(run), WEIGHTS)
    assert read_run(labelled).parameters[0].label == "x_0"
    for changed in (PEER.set_beta(0.2), PEER[PEER.x > 0.3]):
        assert mean(read_run(changed), "x") == pytest.approx(changed.x.mean(), abs=1e-9)


@pytest.mark.parametrize("dynamic", [False, True])
def test_dynesty(tmp_path, dynamic):
    kind = dynesty.DynamicNestedSampler if dynamic else dynesty.NestedSampler
    rng = np.random.default_rng(0)
    sampler = kind(lambda p: ln_likelihood(*p), transform, 2, nlive=80, rstate=rng, bootstrap=0)
    sampler.run_nested(print_progress=False, **({"maxbatch": 1} if dynamic else {}))
    results = sampler.results
    np.savez(tmp_path / "run.npz", **results.asdict())
    counts = results.samples_n if dynamic else np.minimum(np.arange(len(results.logl), 0, -1), 80)
    for source in (sampler, results, tmp_path):
        run = read_run(source, names=["x", "y"])
        check(run)
        assert np.allclose(weights(run), results.importance_weights())
        assert np.abs(live_counts(run) - counts).mean() < 0.1
        assert run.ln_evidence == Estimate(results.logz[-1], results.logzerr[-1], "sampler")
    check_answer(run, priors=BOX)


def test_nautilus(tmp_path):
    prior = nautilus.Prior()
    prior.add_parameter("x", dist=(-HALF_WIDTH, HALF_WIDTH))
    prior.add_parameter("k", dist=3.0)
    prior.add_parameter("y", dist=stats.norm(0, 4))
    options = {"n_live": 200, "n_networks": 0, "seed": 0, "filepath": tmp_path / "state.hdf5"}
    sampler = nautilus.Sampler(prior, lambda p: ln_likelihood(p["x"], p["y"]), **options)
    sampler.run(n_eff=500)
    points, log_w, log_l = sampler.posterior()
    np.savez(tmp_path / "run.npz", points=points, log_w=log_w, log_l=log_l)
    for source in (sampler.posterior(), tmp_path / "run.npz", sampler):
        run = read_run(source)
        check(run)
        assert run.kind == "independent" and np.allclose(weights(run), np.exp(log_w))
    assert run.prior.lines() == ("x ~ uniform(-2, 2)", "y ~ normal(0, 4)")
    assert run.fixed == {"k": 3.0} and run.ln_evidence.value == sampler.log_z
    check_answer(run)
    with pytest.raises(Refusal, match="unit-cube"):
        read_run(tmp_path / "state.hdf5")


def test_ultranest(tmp_path):
    np.random.seed(0)  # noqa: NPY002 (UltraNest draws from the global generator)
    sampler = ultranest.ReactiveNestedSampler(
        ["x", "y"],
        lambda p: ln_likelihood(p[:, 0], p[:, 1]),
        lambda cube: np.c_[transform(cube), transform(cube).sum(axis=1)],
        derived_param_names=["sum"],
        log_dir=str(tmp_path),
        vectorized=True,
    )
    results = sampler.run(min_num_live_points=100, show_status=False, viz_callback=False, min_ess=0)
    sampler.pointstore.close()
    home = tmp_path / "run1"
    from_files = read_run(tmp_path)
    assert mean(from_files, "x") == pytest.approx(anesthetic.read_chains(str(home)).x.mean())
    for path in home.rglob("*"):
        assert contents(read_run(path)) == contents(from_files), path
    check_answer(from_files, priors=BOX)
    shutil.rmtree(home / "results")
    for run in (from_files, read_run(home), read_run(sampler), read_run(results)):
        check(run)
        assert names(run, derived=True) == ["sum"]
        assert run.ln_evidence.value == pytest.approx(LN_Z, abs=3 * run.ln_evidence.error)
    assert mean(read_run(home), "x") == pytest.approx(mean(read_run(results), "x"))
